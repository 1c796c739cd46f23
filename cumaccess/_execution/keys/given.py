"""Arrays of keys as they are given: in any container, lazy, or on a device."""

from typing import Any

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import Array, adapt, is_arrow, is_lazy, is_polars, is_tensor
from ..._checks import fits, has_kernel
from .. import transfers
from .factorize import values_of
from .listing import NO_KEY, as_index


def several_keys(by: Any) -> bool:
    """Tell a list of arrays from a list that is the keys."""
    return isinstance(by, list | tuple) and bool(by) and all(map(_is_array, by))


def keys_in(by: Any) -> list[Any]:
    """Return the arrays of keys in an array function's `by`."""
    return list(by) if several_keys(by) else [by]


def _is_array(key: Any) -> bool:
    shape = getattr(key, "shape", None)
    if shape is None:
        return isinstance(key, list | range) or hasattr(key, "__dlpack__") or is_arrow(key)
    return len(shape) > 0


def checked(name: str, key: Any, length: int) -> Any:
    """Return keys as they are if lazy, as an `Array` on a device, or as NumPy's or pandas'."""
    if isinstance(key, list | tuple | range):
        # NumPy would turn [1, "1"] into strings, tuples into rows, and large integers into floats.
        key = np.fromiter(key, object, len(key))
    elif isinstance(key, pd.Series | pd.Index):
        key = values_of(key)
    elif type(key) is pd.arrays.NumpyExtensionArray:  # which pandas 2 factorizes with a warning
        key = key.to_numpy()
    elif is_arrow(key):
        key = pd.arrays.ArrowExtensionArray(key)
    elif is_polars(key):
        from .polars import labels_of

        key = labels_of(key)
    elif not (
        isinstance(key, np.ndarray | pd.api.extensions.ExtensionArray | Array) or is_lazy(key)
    ):
        key = _foreign(name, key)
    check_length(name, (key.array if isinstance(key, Array) else key).shape, length)
    return _by_value(key) if isinstance(key, pd.arrays.ArrowExtensionArray) else key


def _by_value(key: Any) -> Any:
    """Give equal keys of Arrow's one form: pandas goes by a dictionary's codes, and by bits."""
    import pyarrow as pa

    chunked = key.__arrow_array__()
    is_dictionary = pa.types.is_dictionary(chunked.type)
    kind = chunked.type.value_type if is_dictionary else chunked.type
    if pa.types.is_floating(kind):
        floats = (chunked := chunked.cast(kind)).to_numpy()
        with np.errstate(invalid="ignore"):  # adding turns -0.0 into 0.0
            floats = np.where(np.isnan(floats), np.nan, floats + 0)
        return pd.arrays.ArrowExtensionArray(pa.array(floats, kind, chunked.is_null().to_numpy()))
    dictionaries = (chunk.dictionary for chunk in chunked.chunks if is_dictionary)
    if any(each.null_count or len(each.unique()) < len(each) for each in dictionaries):
        return pd.arrays.ArrowExtensionArray(chunked.cast(kind))
    return key  # in its own dtype, which for pandas' strings is not Arrow's


def check_length(name: str, shape: tuple[int, ...], length: int) -> None:
    """Raise unless keys of some shape are one for each step."""
    if not fits(shape, (length,)):
        raise ValueError(
            f"{name} must have a key for each of the {length} steps along the axis, not "
            f"shape {shape}"
        )


def _foreign(name: str, key: Any) -> Array | np.ndarray:
    if not _is_array(key) or hasattr(type(key), "cum"):
        raise TypeError(
            f"{name} must be an array of keys or a list of such arrays, not {type(key).__name__}"
        )
    array = adapt(key.detach() if is_tensor(key) else key, name)
    if array.engine == "cpu":
        return array.array
    if not has_kernel(array.dtype) or kind_of(array.dtype) == "c":
        raise TypeError(f"{name} must be real numbers or dates on a GPU, not {array.dtype}")
    return array


def computed(key: Any) -> Any:
    """Return checked keys that are not lazy."""
    return checked("by", found := key.compute(), len(found)) if is_lazy(key) else key


def on_the_host(key: Any) -> Any:
    """Return checked keys that are not on a device."""
    return transfers.to_numpy(key) if isinstance(key, Array) else key


def copied(key: Any) -> Any:
    """Return a copy, which nobody else can change."""
    if not isinstance(key, Array):
        return key.copy()
    transfers.assign(key, copy := key.like(key, key.dtype))
    return copy


def with_missing(key: Any) -> Any:
    """Return keys in which the missing ones are a value, by which chunks can match them too."""
    if not pd.isna(key := unmasked(key)).any():
        return key
    codes, distinct = pd.factorize(as_index(key) if isinstance(key, np.ndarray) else key)
    # As Python's own scalars, since NumPy's would broadcast when they are compared with a tuple.
    keys = np.fromiter([*distinct.tolist(), NO_KEY], object, len(distinct) + 1)
    return pd.Categorical.from_codes(codes % len(keys), pd.Index(keys, object, tupleize_cols=False))


def unmasked(key: Any) -> Any:
    """Return keys with None in place of any that are masked."""
    if not np.ma.isMaskedArray(key):
        return key
    values = key.data.astype(object)
    values[np.ma.getmaskarray(key)] = None
    return values
