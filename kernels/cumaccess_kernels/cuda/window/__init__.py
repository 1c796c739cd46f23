"""Windows: each is the end of the steps that leave, a middle, and the start of those that enter."""
