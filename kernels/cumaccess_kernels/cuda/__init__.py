"""The CUDA engine: one `@cuda.jit` kernel, whose tiles take the shape of the array.

Importing this package costs nothing; its modules need numba-cuda. Ask `support` first.
"""
