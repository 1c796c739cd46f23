"""References, and the backends that one suite of tests runs on."""
