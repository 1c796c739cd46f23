"""Sweeps of sizes, aspect ratios, layouts, windows and groups. `cliffs.py` reads their figures."""

import math
from dataclasses import replace
from functools import lru_cache, partial

from . import groups, windows
from .arrays import Arrays, result_bytes
from .shapes import FLOATS, LAYOUTS, copy_of, seven_shapes, title_of

BITS = {"numpy": 22, "cupy": 26}  # for all but the sweep of sizes, and beyond the caches
NAMES = ("cumsum", "min", "argmin", "floor")
SIZES = (
    *(10, 33, 100, 1000, 4097, 10_000, 2**15, 2**16 + 1, 150_001, 2**18, 2**19 - 1, 2**19),
    *(10**6, 2**21 + 1, 2**22, 10**7 + 1, 2**25 - 1, 2**28),
)
SIDES = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 65, 100, 129, 257, 1000)
WINDOWS = (2, 4, 8, 16, 33, 65, 129, 300, 1000, 2000, 5000, 15_000, 50_000, 200_000, 10**6)
GROUPS = (1, 2, 10, 100, 1000, 3000, 10**4, 30_000, 10**5, 300_000, 10**6, 3 * 10**6)


def _families(bits):
    """Yield each family's name, its functions, and its cases with neighbours next to each other."""
    size = 2**bits
    yield "sizes", NAMES, [((each,), 0, None) for each in SIZES]
    tall = [(size // side, side) for side in (*SIDES, math.isqrt(size))]
    for family, shapes in ("few columns", tall), ("few rows", [each[::-1] for each in tall]):
        for axis in 0, 1:  # rounding has no axis, and sees any dense array as one row
            yield f"{family}, axis {axis}", NAMES[:-1], [(each, axis, None) for each in shapes]
    planes = [(1000, side) for side in (2, 3, 5, 8, 17)] + [(3, 3), (8, 8)]
    planes += [(side, 100) for side in (2, 3, 5, 9, 33)]
    yield "3-D", NAMES[:-1], [((size // math.prod(each), *each), 1, None) for each in planes]
    cases = [
        (shape, axis, layout)
        for shape, axis in seven_shapes(bits)[:-1]
        for layout in LAYOUTS
        if len(shape) == 2 or (len(shape) == 1 and layout not in ("Fortran order", "column range"))
    ]
    yield "layouts", NAMES, cases


@lru_cache(maxsize=1)
def _flat(xp, size, dtype):
    flat = xp.random.default_rng(0).random(size)
    flat *= 20  # for `floor`
    return flat.astype(dtype, copy=False)


def case(arrays, name, dtype, shape, axis, layout):
    """Return a workload whose copy moves as many bytes, so that all shapes can be compared."""
    flat = _flat(arrays.xp, max(2 << arrays.bits, math.prod(shape)), dtype)
    x = LAYOUTS[layout or "C order"](flat, shape)
    read = x.nbytes * (2 if layout == "every second" else 1)  # memory is read in whole lines
    copy = copy_of(arrays.xp, (read + result_bytes(name, x, axis)) // 2, on_threads=False)
    return replace(arrays.of(name, x, axis), copy=copy, nbytes=0)


def _timed_only(build, *arguments):
    return replace(build(*arguments), nbytes=0)


def _windows_and_groups(arrays):
    size = 2**arrays.bits
    side = math.isqrt(size) + 1
    for family, shape in [
        ("windows along a row", (size,)),
        ("windows across many lanes", (side, side)),
        ("windows across four lanes", (size // 4, 4)),
    ]:
        for name in ("sum", "max", "std"):
            title = title_of(f"{family}: rolling {name} float32", shape, 0)
            for window in (each for each in WINDOWS if each < shape[0]):
                build = partial(_timed_only, windows.rolling, arrays, name, window, shape, 0)
                yield f"{title}, window {window:,}", build
    title = title_of("groups: cumsum float32", (size,), 0)
    for count in (*GROUPS, size):
        build = partial(_timed_only, groups.one_row, arrays.library, count, size)
        yield f"{title}, {count:,} groups", build


def workloads(library):
    arrays = Arrays(library, BITS[library], peers=(library,))
    for family, names, cases in _families(arrays.bits):
        for dtype in FLOATS:
            for shape, axis, layout in cases:
                for name in names:
                    title = title_of(f"{family}: {name} {dtype}", shape, axis)
                    build = partial(case, arrays, name, dtype, shape, axis, layout)
                    yield title + (f", {layout}" if layout else ""), build
    yield from _windows_and_groups(arrays)
