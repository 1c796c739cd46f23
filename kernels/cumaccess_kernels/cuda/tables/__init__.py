"""Scans of a few groups that interleave, with no sort: each warp has a table of their states."""
