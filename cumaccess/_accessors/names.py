"""Look up the names in `by` and `reset`, for pandas and xarray alike."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from .._groups import Groups, several_keys
from .._scans.given import Given
from . import periods


def is_name(key: Any) -> bool:
    """Tell whether an argument could be the name of a column, a level or a variable."""
    if isinstance(key, bool | np.bool_ | range | pd.Grouper | pd.offsets.BaseOffset | None):
        return False
    return pd.api.types.is_hashable(key) and not (getattr(key, "shape", ()) or callable(key))


class Names(ABC):
    """What has a name along one axis of an object. It notes which of the data have been named."""

    sorts: str  # of what can be named, in words
    length: int

    @abstractmethod
    def labels(self) -> pd.Index:
        """Return the labels along the axis."""

    @abstractmethod
    def has(self, key: Any) -> bool:
        """Tell whether an argument is one of the names."""

    @abstractmethod
    def _take(self, argument: str, name: Any) -> Any:
        """Return what one of the names stands for."""

    @abstractmethod
    def _grouped(self, grouper: pd.Grouper) -> pd.Index:
        """Return the labels that a `pd.Grouper` names."""

    @abstractmethod
    def _aligned(self, key: Any) -> Any:
        """Return keys, which may have labels, in the order of the data."""

    def resolved(self, given: Given) -> Given:
        """Look up `by`, and a `reset` that is a name or a frequency."""
        if given.by is not None:
            keys = [self._key(key, given) for key in self._listed(given.by)]
            given = given._replace(by=Groups(keys, self.length))
        if self.has(given.reset):
            return given._replace(reset=self._take("reset", given.reset))
        if periods.is_frequency(given.reset):
            return periods.with_frequency(given, self.labels(), self.sorts)
        return given

    def _listed(self, by: Any) -> list[Any]:
        """Return the keys in `by`. As in pandas, a list may also be a single one."""
        if not isinstance(by, list):
            return list(by) if several_keys(by) else [by]
        keys = (self.has(key) or isinstance(key, pd.Grouper) or several_keys([key]) for key in by)
        return by if len(by) != self.length or (by and all(keys)) else [by]

    def _key(self, key: Any, given: Given) -> Any:
        if isinstance(key, pd.Grouper):
            return periods.grouper_keys(key, self._grouped(key), given.link)
        return self._aligned(key)

    def _named(self, name: Any) -> Any:
        """Return the keys that `by` names."""
        if not self.has(name):
            raise ValueError(f"by must name {self.sorts}, but there is no {name!r}")
        return self._take("by", name)
