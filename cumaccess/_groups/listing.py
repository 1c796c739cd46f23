"""A chunk's groups by their keys, so that other chunks can tell which are theirs too."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import HALVES, native

from .coding import Coded


class Listing(NamedTuple):
    """The groups that have a key."""

    keys: pd.Index
    slots: np.ndarray  # each element's group, or one past the last if its key is missing
    ends: np.ndarray  # whether an element is the last of its group to be taken


def listed(keys: list[Any], found: Coded, reverse: bool) -> Listing:
    """List the groups of some arrays of keys, given their coding."""
    numbers, count = found.from_zero()
    steps = np.arange(length := len(numbers))
    last = np.full(count, length if reverse else -1)
    (np.minimum if reverse else np.maximum).at(last, numbers, steps)
    last = last[(last >= 0) & (last < length)]
    last = last if found.keyless is None else last[~found.keyless[last]]
    slots, ends = np.full(count, len(last)), np.zeros(length, bool)
    slots[numbers[last]], ends[last] = np.arange(len(last)), True
    levels = [_index(key[last]) for key in keys]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return Listing(index, slots[numbers], ends)


def _index(keys: Any) -> pd.Index:
    if isinstance(keys, pd.Categorical):  # whose categories may differ from chunk to chunk
        keys = keys.categories[keys.codes]
    elif isinstance(keys, np.ndarray):
        keys = np.asarray(keys, np.float32 if keys.dtype in HALVES else None)
        keys = keys.astype(native(keys.dtype) if keys.dtype.char not in "gGVTSUO" else object)
    return pd.Index(keys, tupleize_cols=False)
