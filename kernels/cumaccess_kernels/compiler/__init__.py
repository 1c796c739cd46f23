"""What both engines need of Numba: NumPy-style code inside kernels, and a safe disk cache."""
