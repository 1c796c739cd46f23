"""Reductions: threads take boxes of lanes and steps, and fold them in vector registers."""
