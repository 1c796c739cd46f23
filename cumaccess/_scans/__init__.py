"""The way from a scan's arguments to its job."""
