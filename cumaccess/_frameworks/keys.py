"""A call's keys as a node takes them: a framework's integers along the axis, or else a `reset`."""

from typing import Any

from cumaccess_kernels.dtypes import kind_of

from .._execution.keys import Groups, keys_in
from .._execution.keys.given import check_length
from .._execution.packed import NO_MISSING_KEYS, check_shape, numbered, with_runs
from .._planning import Call
from .library import Library
from .spans import along, beyond


def with_keys(library: Library, call: Call, by: Any, x: Any, axis: int) -> tuple[Call, Any]:
    """Return a call with some keys, and flags for where one is missing, if any is."""
    if isinstance(by, list) and all(type(key) is list for key in by):
        with_runs(call._replace(inputs={"by": by}), x, axis)  # which refuses an ambiguous one
    keys, null_keys = _as_integers(library, keys_in(by), x, axis)
    for key in keys:
        if key.ndim > 1:
            check_shape(tuple(key.shape), tuple(x.shape), axis)
        else:
            check_length("by", tuple(key.shape), x.shape[axis])
    if all(key.ndim == 1 for key in keys):
        return call.with_inputs(by=keys or None), null_keys
    if null_keys is not None:
        raise ValueError(NO_MISSING_KEYS)
    packed = [key if key.ndim > 1 else along(key, axis, x.ndim) for key in keys]
    heads = beyond(library, call._replace(inputs={"by": packed}), x, axis, 1)
    reset = call.inputs.get("reset")
    return call.with_inputs(reset=heads if reset is None else heads | reset), None


def _as_integers(library: Library, given: list[Any], x: Any, axis: int) -> tuple[list[Any], Any]:
    """Factorize the keys that are not the framework's integers, which must have values now."""
    keys, others, null_keys = [], [], None
    for key in given:
        if library.owns(key) and kind_of(dtype := library.dtype_of(key)) in "biu":
            keys.append(key)
        elif library.owns(key) and not library.has_values(key):
            raise TypeError(f"by must be integers where it is traced, not {dtype}")
        elif len(getattr(key, "shape", ())) > 1:
            keys.append(numbered([library.detached(key) if library.owns(key) else key]))
        else:
            others.append(key)
    if others and (groups := Groups(others, int(x.shape[axis]))).length:
        keys.append(groups.factorized.from_zero()[0])
        if (flags := groups.factorized.null_keys) is not None:
            null_keys = along(library.beside(flags, x), axis, x.ndim)
    return [library.beside(key, x) for key in keys], null_keys
