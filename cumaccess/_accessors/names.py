"""Look up the names in `by` and `reset`, for pandas and xarray alike."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from .._chunks import Link
from .._groups import Groups, several_keys
from .._scans.given import Given
from . import periods


def is_name(key: Any) -> bool:
    """Tell whether an argument could be the name of a column, a level or a variable."""
    if isinstance(key, bool | np.bool_ | range | pd.Grouper | pd.offsets.BaseOffset | None):
        return False
    return pd.api.types.is_hashable(key) and not (getattr(key, "shape", ()) or callable(key))


class AllNames(list):
    """A `by` in which no item is a key itself, even if there are as many as rows."""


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
        link = given.link if given.link and given.link.is_batch else None
        if given.by is not None:
            listed = self._listed(given.by, link.before.facts.get("by", []) if link else [])
            keys = [self._key(key, given) for key in listed]
            given = given._replace(by=Groups(keys, self.length))
            if link:
                _keep_keys(
                    link, [key if self.has(key) else periods.settings_of(key) for key in listed]
                )
        if self.has(given.reset):
            given = given._replace(reset=self._take("reset", given.reset))
        elif periods.is_frequency(given.reset):
            return periods.with_frequency(given, self.labels(), self.sorts)
        if link and self.length:
            periods.keep_frequency(link, None)
        return given

    def _listed(self, by: Any, earlier: list[Any]) -> list[Any]:
        """Return the keys in `by`. As in pandas, a list may also be a single one."""
        if not isinstance(by, list):
            return list(by) if several_keys(by) else [by]
        if isinstance(by, AllNames) or len(by) != self.length:
            return by

        def is_key(key: Any) -> bool:
            was_name = is_name(key) and key in earlier
            return was_name or self.has(key) or isinstance(key, pd.Grouper) or several_keys([key])

        return by if by and all(map(is_key, by)) else [by]

    def _key(self, key: Any, given: Given) -> Any:
        if isinstance(key, pd.Grouper):
            return periods.grouper_keys(key, self._grouped(key), given.link)
        return self._aligned(key)

    def _named(self, name: Any) -> Any:
        """Return the keys that `by` names."""
        if not self.has(name):
            raise ValueError(f"by must name {self.sorts}, but there is no {name!r}")
        return self._take("by", name)


def _keep_keys(link: Link, keys: list[Any]) -> None:
    """Raise if a batch's keys stand for other things than the first one's.

    Each is a name, the settings of a frequency, or None for an array.
    """
    first = link.fact("by", keys)
    for old, new in zip(first, keys, strict=False):  # their number is checked with their values
        if old == new:
            continue
        if isinstance(old, dict) or isinstance(new, dict):
            raise ValueError(f"by must have the same periods in every batch, {old}, not {new}")
        if new is not None and new in first:
            raise ValueError(
                f"by must have its keys in the first batch's order, {first}, not {keys}"
            )
