"""A block of threads for each tile, with a look-back. This takes any scan, on any GPU."""
