"""The CPU engine: `@njit` kernels on vector registers, run on a pool of threads."""
