"""Random ways to cut data into chunks, partitions and batches."""

from itertools import pairwise

import numpy as np


def random_edges(rng, length, most=5):
    """Return where chunks start and end. Some are empty."""
    return [0, *np.sort(rng.integers(length + 1, size=rng.integers(most))).tolist(), length]


def random_slices(rng, length, most=5):
    return [slice(*pair) for pair in pairwise(random_edges(rng, length, most))]


def chunked(da, rng, x, most=5):
    chunks = (np.diff(random_edges(rng, size, most)).tolist() for size in x.shape)
    return da.from_array(x, tuple(map(tuple, chunks)), asarray=False)


def of_unknown_sizes(da, x, axis):
    """Return the same chunks, as filtering would leave them."""
    chunks = [(np.nan,) * len(each) if a == axis else each for a, each in enumerate(x.chunks)]
    return da.Array(x.dask, x.name, tuple(chunks), meta=x._meta)


def partitioned(dd, obj, slices):
    return dd.from_map(
        _rows,
        [(each.start, each.stop) for each in slices],
        obj=obj,
        meta=obj.iloc[:0],
        enforce_metadata=False,
    )


def _rows(edges, obj):
    return obj.iloc[slice(*edges)]


def along(values, shape, axis, cut):
    """Return the part of an argument such as `reset` that goes with a cut of the axis."""
    if np.shape(values) == (shape[axis],):
        return values[cut]
    return np.broadcast_to(values, shape)[(slice(None),) * axis + (cut,)]
