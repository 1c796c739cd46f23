"""The CUDA engine: `@cuda.jit` kernels in which each block of threads takes one tile.

Importing this package costs nothing; its modules need numba-cuda. Ask `support` first.
"""
