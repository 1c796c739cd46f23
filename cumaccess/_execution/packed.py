"""Keys with the data's shape, as in packed sequences, in which each lane's groups are runs."""

from functools import reduce
from typing import Any

import numpy as np

from .._arrays import adapt, is_lazy, is_tensor, shape_of
from .._checks import check_axis, fits
from .._operations.extremes import MAX
from .._operations.runs import CHANGES, HEADS, PERHAPS_NEW
from .._planning import Call
from .elements import per_element
from .keys import keys_in
from .keys.factorize import factorize
from .keys.given import checked, on_the_host
from .tasks import execute
from .transfers import on_host, operand_on_host

NO_MISSING_KEYS = "a by with several axes must have no missing key; give padding its own"


def with_runs(call: Call, x: Any, axis: object) -> Call:
    """Return a call with `reset` in place of any keys that have several axes."""
    if (by := call.inputs.get("by")) is None:
        return call
    keys = keys_in(by)
    is_nested = isinstance(by, list) and len(keys) > 1 and all(type(key) is list for key in keys)
    if not (is_nested or any(len(getattr(key, "shape", ())) > 1 for key in keys)):
        return call
    shape = shape_of(x, "x") or (1,)
    if is_nested:
        if (len(keys), len(keys[0])) == tuple(shape[:2]):
            raise ValueError(
                "a nested list of the data's shape could be meant in two ways: give by one array "
                "for the keys of each lane, or a list of arrays for several keys that all share"
            )
        return call
    axis, reset = check_axis(axis, len(shape)), call.inputs.get("reset")
    if any(map(is_lazy, (*keys, reset))):
        raise TypeError(
            "a by with several axes must be in memory, as must a reset beside it; for lazy keys, "
            "give reset=True wherever they change"
        )
    keys = [_with_all_axes(key, tuple(shape), axis) for key in keys]
    if len(keys) > 1 or np.ma.isMaskedArray(keys[0]) or not _are_integers(keys[0]):
        keys = [numbered(keys)]
    (key,) = keys
    if 0 in key.shape:
        return call.with_inputs(by=None)
    if not adapt(key, "by").is_in_graph():
        changes = execute(Call(CHANGES, exclusive=True), key, axis)
        if on_host(execute(Call(MAX, "reduce", keepdims=True), changes, None), "by") == PERHAPS_NEW:
            _check_adjacent(on_host(key, "by"), on_host(changes, "by") != 0, axis)
    heads = execute(Call(HEADS, exclusive=True), key, axis)
    if reset is not None:
        own = per_element("reset", call.keywords["reset"], reset, tuple(shape), axis)
        heads = on_host(heads, "by") | operand_on_host(own, len(shape))
    return call.with_inputs(by=None, reset=heads)


def _with_all_axes(key: Any, shape: tuple[int, ...], axis: int) -> Any:
    own = tuple(getattr(key, "shape", ()))
    if len(own) <= 1:
        codes = factorize([on_the_host(checked("by", key, shape[axis]))]).as_key()
        return np.expand_dims(codes, tuple(each for each in range(len(shape)) if each != axis))
    check_shape(own, shape, axis)
    return key.detach() if is_tensor(key) else key


def check_shape(own: tuple[int, ...], shape: tuple[int, ...], axis: int) -> None:
    """Raise unless keys that have several axes fit the data."""
    if not (
        len(own) == len(shape) and fits(own, shape, broadcast=True) and own[axis] == shape[axis]
    ):
        raise ValueError(
            f"by must have a key for each of the {shape[axis]} steps along the axis, or the data's "
            f"shape {shape} with a 1 for any axis whose lanes share their keys, not shape {own}"
        )


def _are_integers(key: Any) -> bool:
    return CHANGES.takes(key.dtype if isinstance(key, np.ndarray) else adapt(key, "by").dtype)


def numbered(keys: list[Any]) -> np.ndarray:
    """Return integers that change wherever one of some keys does."""
    keys = [key if isinstance(key, np.ndarray) else on_host(key, "by") for key in keys]
    shape = reduce(np.broadcast_shapes, (key.shape for key in keys))
    if 0 in shape:
        return np.zeros(shape, int)
    found = factorize([np.broadcast_to(key, shape).ravel() for key in keys])
    if found.null_keys is not None or any(map(np.ma.is_masked, keys)):
        raise ValueError(NO_MISSING_KEYS)
    return found.from_zero()[0].reshape(shape)


def _check_adjacent(key: np.ndarray, heads: np.ndarray, axis: int) -> None:
    """Raise if a key has two runs in one lane."""
    key, heads = (np.moveaxis(each, axis, -1) for each in (key, heads))
    *lanes, _ = found = np.nonzero(heads)
    order = np.lexsort(columns := (key[found], *lanes))
    repeats = np.all([each[order[1:]] == each[order[:-1]] for each in columns], 0)
    if repeats.any():
        first = order[1:][repeats][0]
        raise ValueError(
            "a by with several axes must have each lane's groups adjacent, but one comes back at "
            f"step {found[-1][first]} of lane {tuple(int(each[first]) for each in lanes)}. For "
            "groups that interleave, scan each lane with its own 1-D keys"
        )
