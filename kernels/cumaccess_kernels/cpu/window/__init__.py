"""Windows: a queue of two stacks moves along each block of a lane."""
