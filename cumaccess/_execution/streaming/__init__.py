"""Run a job of host data on a GPU, slab by slab, overlapping the transfers with the kernels."""
