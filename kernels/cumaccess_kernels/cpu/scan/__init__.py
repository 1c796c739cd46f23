"""Scans: a lane is cut into blocks, which threads may share."""
