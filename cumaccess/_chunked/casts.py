"""A later batch in the dtype of the earlier ones or, if that loses something, the reverse."""

from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import BOOL, kind_of, native

from .._operations import Operation
from .context import Context
from .states import States, in_finer_unit, widens
from .tails import Tail


def like_earlier(data: Any, context: Context, narrows: bool) -> Any:
    """Return a host array as earlier ones were, if that loses nothing, or else as it is.

    Unless it `narrows`, a wider dtype stays whatever its values, as a user's code may need.
    """
    if not (earlier := context.earlier()) or not isinstance(
        data, np.ndarray | np.generic | list | tuple | range
    ):
        return data
    data, (states,) = np.asanyarray(data), earlier
    if states.dtype is None:  # as `forget_dtype` leaves it
        return data
    own, wanted = kind_of(data.dtype), kind_of(states.dtype)
    if data.size == 0 or (
        own in "biufc" and wanted != "m" and np.can_cast(data.dtype, states.dtype)
    ):
        data = data.astype(states.dtype, copy=False)
    elif own == wanted and own in "mM":
        data = _in_common_unit(data, states.dtype, context)
    elif own == "f" and widens(states.dtype, np.dtype(float)):
        data = data.astype(np.promote_types(data.dtype, float), copy=False)
    elif own in "iuf" and wanted in "iuf" and narrows:
        data = _exactly(data, states.dtype)
    return np.ma.asanyarray(data) if states.masked else data


def _in_common_unit(times: np.ndarray, dtype: np.dtype, context: Context) -> np.ndarray:
    if (finer := np.promote_types(times.dtype, dtype)) != dtype:
        if (cast := _exactly(times, dtype)) is not times:
            return cast
        refine_unit(context, finer)
    return times if native(times.dtype) == finer else in_finer_unit(times, finer)


def _exactly(data: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return data in a dtype if that keeps every value, or else as they are."""
    with np.errstate(all="ignore"):
        cast = data.astype(dtype)
        same = (cast == data) & (cast.astype(data.dtype) == data) | (cast != cast) & (data != data)
    return cast if np.ma.filled(same, True).all() else data


def forget_dtype(operation: Operation, context: Context) -> bool:
    """Let an owner go on in any dtype if it has had no value yet, and tell whether that is so.

    The dtype of a column with nothing in it is only a reader's guess.
    """
    if not (context.excerpt and context.earlier()):
        return False
    (owner,), excerpt = context.owners, context.excerpt
    # The groups that were written last usually show that it is not.
    if not (excerpt.is_whole or excerpt.store.newest.states[owner, "main"].is_blank(operation)):
        return False
    before = context.before_all()
    if not before.states[owner, "main"].is_blank(operation):
        return False
    blank = before.states[owner, "main"].blank()
    before.states[owner, "main"] = before.states[owner, "unseen"] = blank
    before.lookups.pop(owner, None)
    return True


def refine_unit(context: Context, dtype: np.dtype) -> None:
    """Revise an owner's states of dates or durations to a finer unit."""
    states = context.before_all().states
    for name in ((*context.owners, "main"), (*context.owners, "overflow")):
        if name in states:
            states[name] = states[name].in_unit(dtype)


def add_mask(context: Context) -> None:
    """Revise an owner's states to those of masked data, of which none has been masked so far."""
    states, (owner,) = context.before_all().states, context.owners
    if isinstance(main := states[owner, "main"], Tail):
        states[owner, "main"] = main._replace(mask=np.zeros(main.shape, bool))
        return
    none, count = np.zeros(main.run[0].shape, bool), main.run[0]
    for name in ((owner, "main"), (owner, "overflow")):
        if name in states:
            states[name] = states[name]._replace(masked=True, form=None)
    # The scans that find a mask. Only a variance asks for the count, which is its first field.
    for helper, run in ("spoiled", none), ("unseen", none), ("present", count.astype(np.int64)):
        states[owner, helper] = States(BOOL, False, (run,), main.cuts)
