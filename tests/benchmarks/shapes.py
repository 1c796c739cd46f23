"""Round and ordinary shapes, the layouts, random data for them, and a copy to compare with."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np

from cumaccess import _options

FLOATS = ("float32", "float64")
ROUNDING = ("floor", "ceil", "trunc", "round")
BITS = {"cpu": 24, "cuda": 27}  # the exponent of the number of elements in each shape
# Their like with no power of two, on which a peer's strides can make it thrash its cache.
ORDINARY = {
    "cpu": [
        ((16_999_983,), 0),
        ((3653, 4651), 1),
        ((3653, 4651), 0),
        ((365, 181, 360), 1),
        ((2_400_001, 7), 0),
        ((2_400_001, 7), 1),
        ((7, 2_400_001), 1),
    ],
    "cuda": [
        ((120_046_337,), 0),
        ((9001, 13337), 1),
        ((9001, 13337), 0),
        ((113, 721, 1440), 1),
        ((17_000_003, 7), 0),
        ((17_000_003, 7), 1),
        ((7, 17_000_003), 1),
    ],
}
# As a recurrent layer has them. All have about as many elements, so that one goal suits them.
SEQUENCES = [
    ((8, 1536, 4096), 2),
    ((8, 4096, 1536), 1),
    ((12, 1400, 3001), 2),
    ((12, 3001, 1400), 1),
]
_ORDINARY_LENGTHS = {22: 4_200_013, 24: 16_999_983, 27: 120_046_337}
_pool = ThreadPoolExecutor(1024)  # whose threads start only as they are needed


def seven_shapes(bits):
    """Return each shape of `2**bits` elements with the axis to scan."""
    size, side = 2**bits, 2 ** (bits // 2 - (bits % 2 == 0))
    plane = 2 ** ((bits + 3) // 3)
    return [
        ((size,), 0),
        ((side, size // side), 1),
        ((side, size // side), 0),
        ((size // plane**2, plane, plane), 1),
        ((size // 8, 8), 0),
        ((size // 8, 8), 1),
        ((8, size // 8), 1),
    ]


def all_shapes(engine):
    """Return the seven round shapes, then the seven ordinary ones."""
    return seven_shapes(BITS[engine]) + ORDINARY[engine]


def both_lengths(bits):
    return 2**bits, _ORDINARY_LENGTHS[bits]


def is_round(title):
    """Tell whether a title has a shape, with a power of two among its sides."""
    shape = re.search(r" \(([\d, ]+)\)", title)
    return bool(shape) and any(int(side).bit_count() == 1 for side in re.findall(r"\d+", shape[1]))


def title_of(work, shape, axis):
    return f"{work} {shape} axis {axis}"


def work_of(title):
    """Return a title without its shape."""
    return title.partition(" (")[0]


def _head(flat, shape, start=0):
    return flat[start : start + math.prod(shape)].reshape(shape)


def _twice_as_wide(flat, shape):
    return _head(flat, (*shape[:-1], 2 * shape[-1]))


# Views of a flat array, which holds twice as many elements as they do.
LAYOUTS = {
    "C order": _head,
    "Fortran order": lambda flat, shape: _head(flat, shape[::-1]).T,
    "offset by one": lambda flat, shape: _head(flat, shape, 1),
    "reversed": lambda flat, shape: _head(flat, shape)[..., ::-1],
    "column range": lambda flat, shape: _twice_as_wide(flat, shape)[..., 1 : shape[-1] + 1],
    "every second": lambda flat, shape: _twice_as_wide(flat, shape)[..., ::2],
}


def random_data(xp, name, shape, dtype, missing=0.0):
    """Return data for a function. Workloads share them, so they must not be changed."""
    kind = "signed" if name in ROUNDING else "factors" if name == "cumprod" else "positive"
    return _random(xp, kind, math.prod(shape), dtype, missing).reshape(shape)


@lru_cache(maxsize=2)
def _random(xp, kind, size, dtype, missing):
    rng = xp.random.default_rng(0)
    x = rng.random(size)
    if xp.dtype(dtype).kind != "f":
        return (x * 100).astype(dtype) | 1
    if kind == "signed":
        x = x * 20 - 10
    elif kind == "factors":  # products stay in range, so that nobody meets only zeros or inf
        x = xp.exp((x - 0.5) * 1e-3)
    x = x.astype(dtype, copy=False)
    if missing:
        x[rng.random(size) < missing] = xp.nan
    return x


def copy_on_threads(x, threads=None):
    """Copy into a new array, by default on as many threads as our calls may use."""
    x = x.reshape(-1)
    threads = threads or min(_options.threads(), max(x.nbytes >> 20, 1))
    out, share = np.empty_like(x), math.ceil(x.size / threads)
    parts = [slice(start, start + share) for start in range(0, x.size, share)]
    others = [_pool.submit(np.copyto, out[part], x[part]) for part in parts[1:]]
    np.copyto(out[parts[0]], x[parts[0]])
    for each in others:
        each.result()
    return out


def copy_of(xp, nbytes, on_threads=True):
    """Return a call that allocates and copies so many bytes."""
    size = 1 << (nbytes - 1).bit_length()
    if xp is np:
        copy = copy_on_threads if on_threads else np.ndarray.copy
        return lambda: copy(_spare(xp, size)[:nbytes])
    # The driver's own copy is quicker than CuPy's `copy`.
    return lambda: xp.cuda.alloc(nbytes).copy_from_device_async(_spare(xp, size).data, nbytes)


@cache
def _spare(xp, nbytes):
    return xp.random.default_rng(0).random(nbytes // 8 + 1).view("uint8")
