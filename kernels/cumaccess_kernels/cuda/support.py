"""Whether the CUDA engine can run here and, if not, what to do about it."""

import importlib.util
import os
from functools import cache

from ..forking import compiling

_INSTALL = (
    "The CUDA engine needs an NVIDIA GPU with its driver, and the CUDA extra. In a clone of "
    'cumaccess, run: pip install ".[cu12]" (or ".[cu13]" for CUDA 13)'
)


@cache
@compiling()
def _problem() -> str | None:
    if importlib.util.find_spec("numba_cuda") is None:
        return "numba-cuda is not installed"
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        return "NUMBA_ENABLE_CUDASIM is set, and Numba's simulator cannot run these kernels"
    try:
        from . import driver

        driver.start()
    except Exception as error:  # whatever a missing or mismatched driver raises
        return f"no GPU was found ({_summary(error)})"
    try:
        from . import toolchain

        toolchain.check()
    except Exception as error:
        return f"the CUDA compiler does not load ({_summary(error)})"
    return None


def _summary(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def describe() -> str:
    """Name the GPU, or say why there is none to use and what to install."""
    if problem := _problem():
        return f"unavailable: {problem}. {_INSTALL}"
    from . import driver

    name, (major, minor), _ = driver.describe(driver.current_device())
    return f"{name} (compute capability {major}.{minor})"


def require() -> None:
    """Raise `RuntimeError`, with the reason and the install command, unless CUDA is usable."""
    if _problem():
        raise RuntimeError(f'engine="cuda" is {describe()}')
