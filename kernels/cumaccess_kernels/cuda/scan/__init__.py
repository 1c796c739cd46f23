"""Scans: one kernel, whose tiles take the shape of the array."""
