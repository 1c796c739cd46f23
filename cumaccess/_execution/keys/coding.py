"""A code for each key, by a hash table: ours where keys have bits to go by, or else pandas'."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from cumaccess_kernels.cpu import pool

from ... import _options
from ..._arrays.host import cpu_module

_FOR_KERNELS = range(1 << 14, 1 << 31)  # keys. Fewer are not worth compiling one.
_PART = 1 << 18  # keys for a thread to take at a time, at least
_ARROW_STRINGS = "string", "large_string", "binary", "large_binary"


def coded(key: Any) -> tuple[np.ndarray, int]:
    """Return narrow codes, with -1 for a missing key, and how many others there are.

    They count keys as they come. Threads take parts, unless they would hold the GIL.
    """
    if getattr(key.dtype, "storage", None) == "python":
        key = np.asarray(key)
    if len(key) <= _PART or key.dtype == object or (few := _if_few(key[: _PART // 4])) is None:
        codes, distinct = _factorized(key)
    else:  # in parts that are long enough for their distinct keys to be united in little time
        codes, distinct = _in_parts(key, max(_PART, 16 * few))
    return codes, len(distinct)


def _if_few(sample: Any) -> int | None:
    """Return how many keys are distinct, unless nearly all are."""
    count = len(_factorized(sample)[1])
    return count if count <= 0.8 * len(sample) else None


def _in_parts(key: Any, size: int) -> tuple[np.ndarray, Any]:
    """Have threads factorize a part each, and then unite their distinct keys."""
    starts, parts = range(0, len(key), size), dict[int, tuple[np.ndarray, Any]]()

    def hash_part(start: int) -> None:
        parts[start] = _factorized(key[start : start + size])

    def unite(start: int, stop: int) -> None:
        own, its = parts[start]
        table = np.append(united[stop - len(its) : stop], np.int8(-1))
        table.take(own, out=codes[start : start + size], mode="wrap")

    pool.run((partial(hash_part, start) for start in starts), _options.threads())
    united, distinct = _factorized(_joined([parts[start][1] for start in starts]))
    codes = np.empty(len(key), united.dtype)
    stops = accumulate(len(parts[start][1]) for start in starts)
    pool.run(
        (partial(unite, *each) for each in zip(starts, stops, strict=True)), _options.threads()
    )
    return codes, distinct


def _joined(keys: list[Any]) -> Any:
    if isinstance(keys[0], np.ndarray):
        return np.concatenate(keys)
    return pd.concat(map(pd.Series, keys)).array


def _factorized(key: Any) -> tuple[np.ndarray, Any]:
    """Do as `pd.factorize` does, with narrow codes."""
    is_long = len(key) in _FOR_KERNELS
    if is_long and (found := _by_bits(key)):
        numbers, distinct = found[0], key.take(found[1])
        if not (is_missing := pd.isna(distinct)).any():
            return _narrow(numbers, distinct), distinct
        codes, distinct = np.where(is_missing, 0, np.cumsum(~is_missing)) - 1, distinct[~is_missing]
    elif is_long and key.dtype == object and _if_few(_addresses(key[: len(key) // 4])):
        # Equal objects are often the same one, which then has to be hashed only once.
        numbers, firsts = cpu_module("numbering").numbered(_addresses(key))
        codes, distinct = pd.factorize(key[firsts])
    else:
        codes, distinct = pd.factorize(key)
        return _narrow(codes, distinct), distinct
    return _narrow(codes, distinct)[numbers], distinct


def _narrow(codes: np.ndarray, distinct: Any) -> np.ndarray:
    return codes.astype(np.min_scalar_type(-1 - len(distinct)), copy=False)


def _addresses(objects: np.ndarray) -> np.ndarray:
    return np.frombuffer(objects.tobytes(), np.intp)


def _by_bits(key: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each key's number and where each comes first, if a kernel can find those."""
    if isinstance(key, pd.arrays.ArrowExtensionArray):
        return _of_arrow(key.__arrow_array__())
    if not isinstance(key, np.ndarray) or key.dtype.kind not in "iufmMSU":
        return None
    if key.dtype.kind in "SU":
        offsets = np.arange(len(key) + 1) * key.itemsize
        return cpu_module("strings").numbered(offsets, np.ascontiguousarray(key).view(np.uint8))
    if key.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            key = np.add(key, 0.0, dtype=np.float64).view(np.int64)  # which turns -0.0 into 0.0
    return cpu_module("numbering").numbered(key)


def _of_arrow(chunked: Any) -> tuple[np.ndarray, np.ndarray] | None:
    if str(chunked.type) not in _ARROW_STRINGS:
        return None
    chunked = chunked.cast("large_binary")
    array = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    nulls = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    return cpu_module("strings").numbered(offsets, np.frombuffer(data or b"", np.uint8), nulls)
