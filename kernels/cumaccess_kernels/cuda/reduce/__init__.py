"""Reductions: threads fold wide loads, warps shuffle, and blocks leave a table of states."""
