"""Register with a library once it is imported, which takes long. It has no hook.

A host's package imports its library first, so that none of its modules is half done by then.
"""

import importlib.util
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each library, the module that registers its accessor, or the operation that an exported
# program needs in order to load.
_MODULES = {
    "xarray": ".xarray",
    "dask.dataframe": ".dask",
    "polars": ".polars",
    "torch": ".._frameworks.pytorch.operation",
}


def _register(library: str) -> None:
    try:
        importlib.import_module(_MODULES[library], __package__)
    except (ImportError, AttributeError) as error:  # which must not break the library's import
        warnings.warn(f"this {library} is too old for cumaccess ({error})", stacklevel=2)


class _Loader:
    """Stands in for a module's loader, until it has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _register(self._spec.name)


class _Finder:
    """Lets the other finders find a library, and then wraps its loader."""

    def __init__(self, library: str) -> None:
        self.library = library
        self.is_searching = False  # under the import system's lock for that module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.library or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec)
        return spec


def register_when_imported() -> None:
    """Register now with each library that is there, or else as soon as it is."""
    for library in _MODULES:
        if sys.modules.get(library):
            _register(library)
        else:
            sys.meta_path.insert(0, _Finder(library))
