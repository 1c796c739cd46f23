"""The labels of a reduction by groups, and which group each cell of its result shows.

The kernels have a result for each row of a `Table`. A cell is such a row, or -1 if it is empty.
"""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._execution.keys import Groups, Key
from . import periods

_MOST_EMPTY = 10**8  # cells, which take some gigabytes to list


def as_product(groups: Groups) -> tuple[list[pd.Index], np.ndarray]:
    """Return the labels of each key, with every period, and cells with an axis for each."""
    table, pairs = groups.table, []
    for key, level, own in zip(groups.keys, table.levels, table.codes, strict=True):
        if len(groups.keys) > 1 and groups.factorized.null_keys is not None:
            # A value has a label even if another key is missing wherever it stands.
            (every,) = Groups([key], groups.length).table.levels
            level, own = every, every.get_indexer(level)[own]
        pairs.append(labelled(key, level, own, with_empty=True))
    levels, codes = zip(*pairs, strict=True)
    shape = tuple(map(len, levels))
    _check_size(math.prod(shape), len(table.ends))
    cells = np.full(shape, -1)
    cells[codes] = np.arange(len(table.ends))
    return list(levels), cells


def as_rows(groups: Groups) -> tuple[pd.Index, np.ndarray | None]:
    """Return the index that pandas would, and its cells unless none is empty."""
    keys, table = groups.keys, groups.table
    if len(keys) == 1:
        (index,), cells = as_product(groups)
    else:
        levels, codes, cells = list(table.levels), list(table.codes), np.empty(0, int)
        if resamples := keys[-1].grid is not None and keys[-1].grid.resamples:
            levels[-1], codes, cells = _resampled(keys[-1], levels[-1], codes)
        for at, key in enumerate(keys[: -1 if resamples else None]):
            levels[at], codes[at] = labelled(key, levels[at], codes[at], with_empty=False)
        names: list[Hashable] = [key.name for key in keys]
        index = pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
    return index, cells if len(cells) > len(table.ends) else None


def labelled(
    key: Key, level: pd.Index, codes: np.ndarray, with_empty: bool
) -> tuple[pd.Index, np.ndarray]:
    """Return a key's labels, with each group's place among them."""
    if key.grid is None:
        return level.infer_objects(copy=False).rename(key.name), codes
    ordinals = periods.ordinals_of(key.grid, level.dropna().to_numpy(np.int64))
    wanted = ordinals.values
    if with_empty:
        _check_size(ordinals.total, len(level))
        wanted, codes = np.arange(ordinals.total), np.append(wanted, ordinals.total)[codes]
    labels = ordinals.labels(wanted)
    if level.hasnans:  # as with `dropna=False`
        labels = labels.insert(len(labels), pd.NaT)
    return labels.rename(key.name), codes


def _resampled(
    key: Key, level: pd.Index, codes: list[np.ndarray]
) -> tuple[pd.Index, list[np.ndarray], np.ndarray]:
    """Give each group of the other keys all the periods from its first to its last."""
    ordinals = periods.ordinals_of(key.grid, level.to_numpy(np.int64))
    *others, own = codes
    own, rows = ordinals.values[own], np.arange(len(own))
    goes_on = np.logical_and.reduce([each[1:] == each[:-1] for each in others])
    sizes = np.ones(len(own), np.int64)  # of each row with the empty periods after it
    sizes[:-1][goes_on] = np.diff(own)[goes_on]
    _check_size(int(sizes.sum(dtype=float)), len(own))
    rows = rows.repeat(sizes)
    later = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    places, wanted = pd.factorize(own[rows] + later, sort=True)
    codes = [*(each[rows] for each in others), places]
    return ordinals.labels(wanted), codes, np.where(later, -1, rows)


def _check_size(cells: int, groups: int) -> None:
    if cells - groups > _MOST_EMPTY:
        raise ValueError(
            f"the result would list {cells:,} groups or periods, of which only {groups:,} have "
            "data. Use a longer frequency or fewer keys, or give the rounded times as by"
        )
