"""Labels in arguments and results, for pandas and xarray alike."""

from typing import Any

import numpy as np
import pandas as pd

from .._chunked import Context
from .._chunked.summary import Lookup
from .._execution.keys.listing import appended


def positions_of(wanted: pd.Index, given: pd.Index, name: str) -> np.ndarray | slice:
    """Return where each wanted label stands among those that the argument `name` has."""
    if given.equals(wanted):
        return slice(None)
    if not given.is_unique:
        raise ValueError(f"{name} must have each label once, or exactly the data's labels")
    found = given.get_indexer(wanted)
    if (found < 0).any():
        raise ValueError(
            f"{name} must have all the data's labels, but lacks {wanted[found < 0].tolist()[0]!r}"
        )
    return found


def order_of(first: pd.Index, labels: pd.Index) -> np.ndarray | None:
    """Return where each of the first labels stands, if these are the same ones in another order."""
    if len(first) != len(labels) or first.equals(labels) or not labels.is_unique:
        return None
    order = labels.get_indexer(first)
    return order if np.array_equal(np.sort(order), np.arange(len(order))) else None


def check_labelled(context: Context) -> None:
    """Raise unless the inputs of a batch whose lanes have moved can move with them."""
    for name in context.by_position:
        raise ValueError(
            "this batch's lanes are in another order than the first one's, so if its "
            f"{name} differs by lane, it must have labels"
        )


def with_missing(labels: Any) -> Any:
    """Return an array of labels with a missing one at the end, for the position -1 to find."""
    if labels.dtype.kind in "SUT" and isinstance(labels, np.ndarray):
        labels = labels.astype(object)
    return pd.api.extensions.take(labels, np.append(np.arange(len(labels)), -1), allow_fill=True)


def fit_floats(labels: np.ndarray) -> bool:
    """Tell whether `with_missing` keeps labels exact. It makes float64 of NumPy's integers."""
    if labels.dtype.kind not in "iu":
        return True
    large = labels[(labels > 2**53) | (labels < -(2**53))]
    return all(float(each) == int(each) for each in large)


def without_na(values: Any, gap: Any) -> np.ndarray:
    """Return pandas' bools or numbers as NumPy's, with `gap` for what is missing."""
    array = np.asarray(values)
    if gap is False and array.dtype.kind == "f" and np.isnan(array).all():  # a blank column
        return np.zeros(array.shape, bool)
    if array.dtype == object:  # as NA makes it
        array = np.array(np.where(pd.isna(array), gap, array).tolist()).reshape(array.shape)
    return array


def in_first_zone(labels: pd.Index, context: Context) -> pd.Index:
    """Return a chunk's labels in the time zone of the first one's, if both have one."""
    if getattr(labels, "tz", None) is None or not len(labels):
        return labels
    return labels.tz_convert(context.fact("zone", labels.tz))


def record_labels(context: Context, labels: pd.Index) -> None:
    """Note those of a chunk's labels that later results may be."""
    if (own := context.own) is not None and own.states:
        positions = own.pointed_at(None)
        positions = positions[positions >= 0]
        found = labels[positions - context.start].to_flat_index()
        own.lookups[None] = Lookup(positions, in_first_zone(found, context))


def among(
    positions: np.ndarray, start: int, own: pd.Index, earlier: Lookup | None
) -> tuple[np.ndarray, pd.Index]:
    """Return positions on the whole axis as those among a chunk's values and some earlier ones."""
    local = positions - start
    elsewhere = ((local < 0) | (local >= len(own))) & (positions >= 0)
    if elsewhere.any():
        assert earlier
        local[elsewhere] = len(own) + earlier.positions.searchsorted(positions[elsewhere])
        own = appended(own.to_flat_index(), earlier.values)
    local[positions < 0] = -1
    return local, own


def among_labels(
    positions: np.ndarray, labels: pd.Index, context: Context
) -> tuple[np.ndarray, pd.Index]:
    """Return positions on the whole axis as those among a chunk's labels and earlier ones."""
    earlier = context.before.lookups.get(None)
    return among(positions, context.start, in_first_zone(labels, context), earlier)
