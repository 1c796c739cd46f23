"""A chunk's groups by their keys, so that other chunks can tell which are theirs too."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import HALVES, native

from .factorize import Factorized, as_they_come, values_of

Keys: TypeAlias = list[pd.Index]  # for each array in `by`, the key of each group

# These stand for keys that pandas would take for missing, where they are groups.
NO_KEY, NAN_KEY = (), ("NaN",)

_ROUNDED = {"i", "u"}, {"i", "f"}, {"u", "f"}  # the kinds of labels that are joined as floats


class Listing(NamedTuple):
    """The groups that have a key."""

    keys: Keys
    slots: np.ndarray  # each element's group, or one past the last if its key is missing
    ends: np.ndarray  # whether an element is the last of its group to be taken


def listed(keys: list[Any], found: Factorized, reverse: bool) -> Listing:
    """List the groups of some arrays of keys, which are factorized already."""
    last = found.ends(reverse)
    slots = found.slots(last, len(last))
    ends = np.zeros(len(slots), bool)
    ends[last] = True
    return Listing([as_index(key[last]) for key in keys], slots, ends)


def places_among(known: Keys, later: Sequence[Keys]) -> list[np.ndarray]:
    """Return where the groups of each later chunk stand: among the known ones, or in turn after.

    Keys are equal as they are in one chunk. `Index.get_indexer` would find a string among dates,
    and a number among intervals.
    """
    count, sizes = len(known[0]), [len(each[0]) for each in later]
    if np.count_nonzero([count, *sizes]) < 2:
        return [np.arange(size) for size in sizes]
    numbers = as_they_come(list(map(values_of, joined([known, *later]))))
    assert not count or numbers[count - 1] == count - 1  # since the known ones are distinct
    return np.split(numbers[count:].astype(np.intp), np.cumsum(sizes[:-1], dtype=int))


def joined(parts: Sequence[Keys]) -> Keys:
    """Return the keys of some groups after those of others. No key changes its value."""

    def join(keys: Sequence[pd.Index]) -> pd.Index:
        first, *rest = keys = [each for each in keys if len(each)] or keys[:1]
        if not rest:
            return first
        dtypes = {each.dtype for each in keys}
        if (len(dtypes) == 1 and first.dtype != object) or {each.kind for each in dtypes} == {"i"}:
            # `append` takes three times as long.
            if type(first) is pd.Index and all(isinstance(each, np.dtype) for each in dtypes):
                return pd.Index(np.concatenate([each.values for each in keys]), copy=False)
            return first.append(rest)
        return _as_objects(keys)

    return list(map(join, zip(*parts, strict=True)))


def contiguous(keys: pd.Index) -> pd.Index:
    """Return keys in one piece. Arrow would join its pieces each time that a few are taken."""
    if not isinstance(keys.array, pd.arrays.ArrowExtensionArray):
        return keys
    whole = keys.array.__arrow_array__().combine_chunks()
    return pd.Index(pd.array(whole, keys.dtype), copy=False)


def as_index(keys: Any) -> pd.Index:
    """Return an array of any dtype as an index."""
    if isinstance(keys, pd.Categorical):  # whose categories may differ from chunk to chunk
        keys = keys.categories[keys.codes]
    elif isinstance(keys, np.ndarray):
        keys = np.asarray(keys, np.float32 if keys.dtype in HALVES else None)
        keys = keys.astype(native(keys.dtype) if keys.dtype.char not in "gGVTSUO" else object)
    return pd.Index(keys, tupleize_cols=False)


def appended(labels: pd.Index, more: pd.Index) -> pd.Index:
    """Join labels. If either has none, it has no say in the dtype."""
    if not (len(labels) and len(more)):
        return more if len(more) else labels
    pair = labels, more
    if all(isinstance(each, pd.CategoricalIndex) and not each.ordered for each in pair):
        categories = appended(labels.categories, more.categories).unique()
        return labels.set_categories(categories).append(more.set_categories(categories))
    rounds = {labels.dtype.kind, more.dtype.kind} in _ROUNDED and any(
        ((each > 2**53) | (each < -(2**53))).any() for each in pair if each.dtype.kind != "f"
    )
    if rounds or object in (labels.dtype, more.dtype):  # for which `append` infers a dtype
        return _as_objects(pair)
    return labels.append(more)


def _as_objects(parts: Sequence[pd.Index]) -> pd.Index:
    objects = np.concatenate([each.astype(object).to_numpy() for each in parts])
    return pd.Index(objects, object, tupleize_cols=False)
