"""Give dask's frames their accessor once they are imported. dask has no hook for that."""

import importlib.util
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FRAMES = "dask.dataframe"


def _register() -> None:
    try:
        from . import cum  # noqa: F401
    except ImportError as error:  # which must not break the import of dask itself
        warnings.warn(f"this dask is too old for its frames to have .cum ({error})", stacklevel=2)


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
        _register()


class _Finder:
    """Lets the other finders find dask's frames, and then wraps their loader."""

    is_searching = False  # under the import system's lock for that module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _FRAMES or self.is_searching:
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
    """Register the accessor now if dask's frames are there, or else as soon as they are."""
    if sys.modules.get(_FRAMES):
        _register()
    else:
        sys.meta_path.insert(0, _Finder())
