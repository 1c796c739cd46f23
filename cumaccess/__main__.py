"""`python -m cumaccess` prints the versions in use and the state of each engine."""

import platform
from importlib import metadata

from cumaccess_kernels.cuda import support

from . import __version__, _options


def _report() -> str:
    lines = [f"cumaccess {__version__}", f"python {platform.python_version()}"]
    for package in ("numpy", "numba", "numba-cuda", "ml_dtypes", "pandas", "xarray", "dask"):
        try:
            lines.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            lines.append(f"{package} not installed")
    lines.append(f"cpu engine: {_options.threads()} threads")
    lines.append(f"cuda engine: {support.describe()}")
    return "\n".join(lines)


if __name__ == "__main__":
    print(_report())
