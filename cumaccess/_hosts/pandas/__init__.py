"""Series and DataFrames. `host` is the way in."""
