"""Keys of another sort than earlier ones, which would silently open new groups."""

from datetime import date, datetime, timedelta
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .listing import Keys


def check_same_sorts(known: Keys, keys: Keys) -> None:
    """Raise if a key could stand for a known group without being equal to that group's."""
    for old, new in zip(known, keys, strict=True):
        if not (len(old) and len(new)) or _is_mixed(old) or _is_mixed(new):
            continue
        if (first := _sort(old[0])) != (own := _sort(new[0])):
            raise ValueError(
                f"by must keep its sort of keys, {first} such as {old[:1].tolist()[0]!r}, not turn "
                f"into {own} such as {new[:1].tolist()[0]!r}; convert them, or each would be "
                "a new group"
            )
        if first == "numbers" and not (old.dtype == new.dtype != object):
            for pair in product(_by_dtype(old), _by_dtype(new)):
                _check_not_rounded(*pair)
                _check_not_rounded(*pair[::-1])


def _by_dtype(keys: pd.Index) -> list[np.ndarray]:
    """Return numbers as arrays, with the integers among objects apart from the floats."""
    if keys.dtype != object:
        return [keys.to_numpy()]
    whole = np.array([isinstance(each, int | np.integer) for each in keys])
    return [np.array(each.tolist()) for each in (keys[whole], keys[~whole])]


def _is_mixed(keys: pd.Index) -> bool:
    return keys.dtype == object and keys.inferred_type in ("mixed", "mixed-integer")


def _sort(key: Any) -> str:
    if isinstance(key, datetime):
        return "times with a zone" if key.tzinfo else "times with no zone"
    if isinstance(key, np.datetime64):
        return "times with no zone"
    if isinstance(key, pd.Period):
        return f"periods of {key.freqstr!r}"
    sorts = {
        "dates": date,
        "durations": timedelta | np.timedelta64,
        "numbers": Real | np.bool_,
        "strings": str,
        "bytes": bytes,
    }
    return next((name for name, kind in sorts.items() if isinstance(key, kind)), type(key).__name__)


def _check_not_rounded(exact: np.ndarray, floats: np.ndarray) -> None:
    """Raise if one of the floats is what a key would be if it were rounded to their dtype."""
    if floats.dtype.kind != "f" or exact.dtype.kind not in "iuf":
        return
    with np.errstate(all="ignore"):
        rounded = exact.astype(floats.dtype)
        changed = rounded.astype(exact.dtype) != exact
    if (found := exact[changed & np.isin(rounded, floats)]).size:
        raise ValueError(
            f"by has keys in {floats.dtype}, which cannot tell {found[0]} from its neighbours; "
            "give every batch's keys in one dtype"
        )
