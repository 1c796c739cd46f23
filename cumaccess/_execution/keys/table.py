"""The groups in the order of their keys, as the rows of a reduction's result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .factorize import Factorized
from .given import unmasked
from .listing import as_index


class Table(NamedTuple):
    """The groups that have a key. `levels` and `codes` are as in a MultiIndex, one for each key."""

    ends: np.ndarray  # the step that each group takes last
    levels: list[pd.Index]
    codes: list[np.ndarray]


def tabulate(keys: list[Any], found: Factorized) -> Table:
    """Sort the groups of some arrays of keys. Where a missing key is a group, it comes last."""
    ends = found.ends() if len(keys[0]) else np.empty(0, int)
    codes, levels = zip(*(_ranked(key[ends]) for key in keys), strict=True)
    rows = np.lexsort(codes[::-1])
    return Table(ends[rows], list(levels), [each[rows] for each in codes])


def rows_of(table: Table, found: Factorized) -> np.ndarray:
    """Return the row of each step's group, or -1 if its key is missing."""
    if found.heads is None and found.numbers is None:  # there are no steps
        return np.empty(0, np.int64)
    return found.slots(table.ends, -1)


def steps_by_row(table: Table, found: Factorized) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps that have a key, group after group as each takes them, and their rows."""
    rows = rows_of(table, found)
    steps = np.arange(len(rows)) if found.order is None else found.order
    steps = steps[rows[steps].argsort(kind="stable")][np.count_nonzero(rows < 0) :]
    return steps, rows[steps]


def stable_order(keys: list[Any]) -> np.ndarray | None:
    """Return the steps sorted by some arrays, or None if they are so already. Missing is last."""
    plain = [
        k if type(k) is np.ndarray and k.dtype.kind in "biufmM" else _ranked(k)[0] for k in keys
    ]
    order = np.lexsort(plain[::-1])
    return order if (order[1:] < order[:-1]).any() else None


def _ranked(values: Any) -> tuple[np.ndarray, pd.Index]:
    """Return each value's rank among the distinct ones, and those."""
    is_plain = type(values) is np.ndarray and values.dtype.kind in "iumM"
    if is_plain and (values[1:] > values[:-1]).all():  # as periods are, and hashing is slow
        return np.arange(len(values)), as_index(values)
    labels = pd.Index(values) if isinstance(values, pd.Categorical) else as_index(unmasked(values))
    return labels.factorize(sort=True, use_na_sentinel=False)
