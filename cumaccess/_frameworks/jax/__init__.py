"""The primitives `cumaccess` and `cumaccess_tangent`."""
