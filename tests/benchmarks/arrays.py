"""The workloads on plain arrays, which both engines share."""

import importlib
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

import cumaccess as ca

from .checks import check, check_running, close, same
from .measure import Workload
from .peers import peers
from .shapes import (
    FLOATS,
    LAYOUTS,
    ROUNDING,
    all_shapes,
    copy_of,
    copy_on_threads,
    random_data,
    seven_shapes,
    title_of,
)

RUNNING = [
    "reset=",
    "reset= for each lane",
    "lower=",
    "lower=, upper=",
    "decay=",
    "decay= for each step",
    "cummean",
    "cumvar",
    "logcumsumexp",
    "drawdown",
    "by=",
    "ffill",
    "ffill limit=",
]
REDUCTIONS = ("min", "argmin", "sum")
CODE_BYTES = 8  # for each key


def result_bytes(name, x, axis):
    wide = "arg" in name or (name in ("cumsum", "cumprod") and x.dtype.kind != "f")
    return (8 if wide else x.itemsize) * x.size // (x.shape[axis] if name in REDUCTIONS else 1)


@dataclass(frozen=True)
class Arrays:
    """Makes workloads on the arrays of NumPy or CuPy, of `2**bits` elements."""

    library: str
    bits: int
    peers: tuple[str, ...] = ()

    @property
    def xp(self):
        return importlib.import_module(self.library)

    def on_seven(self, work, build, *arguments, **keywords):
        """Yield a title and `build(*arguments, shape, axis)` for each of the seven shapes."""
        for shape, axis in seven_shapes(self.bits):
            yield title_of(work, shape, axis), partial(build, *arguments, shape, axis, **keywords)

    def on_all(self, work, build, *arguments, **keywords):
        """Yield the same for the ordinary shapes too."""
        for shape, axis in all_shapes("cpu" if self.library == "numpy" else "cuda"):
            yield title_of(work, shape, axis), partial(build, *arguments, shape, axis, **keywords)

    def of(self, name, x, axis, **keywords):
        """Return the workload for some data. Rounding takes no notice of the axis."""
        axis, nbytes = None if name in ROUNDING else axis, result_bytes(name, x, axis)
        moved = x.nbytes if name in REDUCTIONS else (x.nbytes + nbytes) // 2
        theirs = peers(self.peers, name, x, axis, **keywords)

        def check_all(result):
            check(self.xp, name, x, axis, result, **keywords)
            if "cub" in theirs and not keywords.get("skipna"):  # its float32 sums drift
                (partial(close, rtol=1e-3) if name == "cumsum" else same)(theirs["cub"](), result)

        return Workload(
            ours=partial(getattr(ca, name), x, *[axis] * (axis is not None), **keywords),
            check=check_all,
            copy=partial(copy_on_threads, x)
            if self.xp is np and x.flags.c_contiguous and moved == x.nbytes
            else copy_of(self.xp, moved),
            nbytes=nbytes if nbytes > 2**20 and name not in REDUCTIONS else 0,
            peers=theirs,
        )

    def plain(self, name, dtype, shape, axis, **keywords):
        x = random_data(self.xp, name, shape, dtype, 0.01 * keywords.get("skipna", 0))
        return self.of(name, x, axis, **keywords)

    def running(self, kind, dtype, shape, axis):
        """Return a workload with groups, resets or statistics, beside our plain scan."""
        x = random_data(self.xp, "cumsum", shape, dtype)
        if kind.startswith("lower="):
            x = x - 0.51
        elif kind.startswith("ffill"):
            x = self.xp.where(x < 0.1, x.dtype.type("nan"), x)
        name, keywords = self._keywords(kind, x, axis)
        arrays = *keywords.values(), *keywords.get("by", ())
        beside = sum(each.nbytes for each in arrays if isinstance(each, self.xp.ndarray))
        return Workload(
            ours=partial(getattr(ca, name), x, axis, **keywords),
            check=partial(check_running, name, x, axis, keywords),
            copy=copy_of(self.xp, x.nbytes + beside // 2),
            nbytes=x.nbytes,
            peers={"plain": partial(ca.cumsum, x, axis)},
            extra_bytes=CODE_BYTES * shape[axis] * (kind == "by="),
        )

    def _keywords(self, kind, x, axis):
        rng, length = self.xp.random.default_rng(1), x.shape[axis]
        if kind.startswith("reset="):
            return "cumsum", {"reset": rng.random(length if kind == "reset=" else x.shape) < 0.01}
        if kind == "decay= for each step":
            steps = [size if each == axis else 1 for each, size in enumerate(x.shape)]
            return "cumsum", {"decay": (0.9 * (rng.random(tuple(steps)) > 0.01)).astype(x.dtype)}
        if kind == "decay= for each element":
            return "cumsum", {"decay": rng.random(x.shape).astype(x.dtype)}
        if kind == "by=":
            return "cumsum", {"by": [rng.integers(0, min(1000, length // 4), length)]}
        if kind == "ffill limit=":
            return "ffill", {"limit": 1}
        keywords = {
            "lower=": {"lower": 0},
            "lower=, upper=": {"lower": 0, "upper": 3},
            "decay=": {"decay": 0.9},
        }
        return ("cumsum", keywords[kind]) if kind in keywords else (kind, {})

    def laid_out(self, layout, with_out, shape, axis):
        flat = random_data(self.xp, "cumsum", (2 * math.prod(shape),), "float32")
        work = Arrays(self.library, self.bits).of("cumsum", LAYOUTS[layout](flat, shape), axis)
        if with_out:
            out = LAYOUTS[layout](self.xp.empty_like(flat), shape)
            work.ours, work.copy = partial(work.ours, out=out), None
        return work

    def running_workloads(self):
        for dtype in FLOATS:
            on = self.on_seven if (self.library, dtype) == ("cupy", "float64") else self.on_all
            for kind in RUNNING:
                yield from on(f"{kind} {dtype}", self.running, kind, dtype)

    def memory_workloads(self):
        shapes = seven_shapes(self.bits)
        for layout in LAYOUTS:
            for with_out in False, True:
                work = f"{layout}: cumsum{' out=' * with_out} float32"
                for shape, axis in shapes[2:6]:  # across and along rows, both long and short
                    build = partial(self.laid_out, layout, with_out, shape, axis)
                    yield title_of(work, shape, axis), build
