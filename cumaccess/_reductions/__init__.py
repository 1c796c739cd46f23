"""Reductions: the public functions, and the way from their arguments to a job."""
