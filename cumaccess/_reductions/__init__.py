"""The way from a reduction's arguments to its job."""
