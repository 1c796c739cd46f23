"""The goals for speed and memory, and a run's summary against them."""

import re
from collections.abc import Callable
from functools import partial
from operator import ge, le, lt
from typing import NamedTuple

from .markdown import table
from .records import over


class Measure(NamedTuple):
    unit: str
    of: Callable  # takes a workload's figures, and returns a number or None
    peers: tuple[str, ...] = ()  # that it reads


class Goal(NamedTuple):
    work: str
    titles: str  # a pattern for the start of its workloads' titles
    measure: Measure
    holds: Callable
    limit: float

    def covers(self, title):
        return re.match(self.titles, title) is not None


def time_over(other, unit=None):
    return Measure(f"x {unit or other}", partial(over, other=other), (other,))


def speed_over(other):
    def of(figures):
        return (ratio := over(figures, other)) and 1 / ratio

    return Measure(f"x as fast as {other}", of, (other,))


def speed_over_best(*others):
    """Compare with the fastest of some libraries, which is unknown unless all were timed."""

    def of(figures):
        speeds = [speed_over(other).of(figures) for other in others]
        return min(speeds) if all(speeds) else None

    return Measure("x as fast as the best peer", of, others)


def _over_best(figures):
    """Compare with the fastest library, which is unknown without those that do every work."""
    cupy, torch, jax = (over(figures, name) for name in BEST_PEER.peers)
    return torch and jax and max(cupy or 0, torch, jax)


def _over_ideal(figures):
    """Compare with one thread's time shared evenly, or with a copy if memory is the limit."""
    seconds = figures["seconds"]
    if "one thread" not in seconds:
        return None
    return seconds["ours"] / max(seconds["one thread"] / figures["threads"], seconds["copy"])


def _memory_less_extras(figures):
    return figures["memory"] - figures["extra"] if "memory" in figures else None


COPY = time_over("copy", "a copy")
CUB, NUMPY = time_over("cub", "CUB"), time_over("numpy", "NumPy's time")
FORWARD = time_over("forward", "the forward pass")
BEST_PEER = Measure("x the best peer", _over_best, ("cupy", "torch", "jax"))
IDEAL = Measure("x the ideal", _over_ideal, ("one thread",))
SECONDS = Measure(" s", lambda figures: figures["seconds"]["ours"])
MILLISECONDS = Measure(" ms", lambda figures: 1000 * figures["seconds"]["ours"])
_ALONE = "on one thread"
MICROSECONDS = Measure(" us", lambda figures: 10**6 * figures["seconds"]["ours"])
MEMORY = Measure("x the result", _memory_less_extras)

_FLOAT = r" float(32|64) "
_SCANS = rf"cum(sum|min|max)( skipna)?{_FLOAT}\("
_REDUCTIONS = rf"(arg)?min{_FLOAT}\("
_ROUNDING = r"(floor|ceil|round|trunc) \w+ \("
_ONE_ROW = r"\d+,\)"
_FRAME = r"df.cum.(min|sum)\(\) 2\^20 x 16, "
_NUMPY_FRAME = _FRAME + "(one block|a block a column|row by row)"
_ORDINARY = "ordinary: "
_POLARS = f"({_ORDINARY})?polars cum."
_ORDINARY_FRAME = _ORDINARY + "df.cum.*, (one block|a block a column|row by row)"
_SHORT = "of (20|1,000)(?!,)"
_LAYOUT = r"(\w+ order|offset by one|reversed|column range|every second): "


def _memory(*others):
    scans = "|".join([r"(cum|logcum|drawdown|lower=|decay=).* (float(32|64)|int\d+) \(", *others])
    groups = "one row by|by= (float|.*, 1,000 integers$)|.*(rolling mean|diff|shift) by 1,000 keys"
    windows = (
        rf"(?!training)(\w+:? )*(rolling (\w+|mean by time,) {_SHORT}|ewm |(diff|shift) float)"
    )
    windows += "|Series rolling mean by time"
    masks = f"reset=|cumsum of a masked|{_FRAME}(Float|Int)64"
    tenth = time_over("a tenth", "a tenth's time")
    return [
        Goal("Memory of scans", scans, MEMORY, le, 1.05),
        Goal("Memory of windows to 1,000", windows, MEMORY, le, 1.05),
        Goal("Memory in any layout", _LAYOUT + "cumsum float", MEMORY, le, 1.05),
        Goal("Memory with `out=`", f"({_LAYOUT})?cumsum out=", MEMORY, le, 0.05),
        Goal("Memory with `by=`, less an int64 for each key", groups, MEMORY, le, 1.05),
        Goal("Memory with masks, less the result's own", masks, MEMORY, le, 1.05),
        Goal("Ten times the data", "ten times|dask: cumsum of 200", tenth, le, 15),
    ]


def _awkward():
    works = {"scans": "cum", "reductions": "(arg)?min", "rounding": "floor"}
    for how in ("off by one", "unaligned"):
        for work, name in works.items():
            measure = time_over("round size", "the round size")
            yield Goal(f"{how.capitalize()}: {work}", f"{how}: {name}", measure, le, 1.3)


def _running():
    for kind in ("reset=", "lower=", "decay=", "mean", "drawdown"):
        titles = f"(cum)?{kind}|Series {kind}$"
        yield Goal(f"`{kind}`", titles, time_over("plain", "our plain scan"), le, 2)


_RESTATED = Goal(
    "A user's `Operator`", "Operator as", time_over("built-in", "the built-in"), le, 1.1
)


def _cpu_recurrences():
    cube, row = (rf"recurrence \w+ {each}" for each in ("down a cube", "along one row"))
    return [
        Goal("`decay=`, against a copy on all threads", "beside a copy", COPY, le, 1.5),
        _RESTATED,
        Goal("`recurrence` down a cube", cube, speed_over("loop"), ge, 1.5),
        Goal("The same along one row", row, time_over("loop", "a loop's time"), le, 1.2),
    ]


def _gpu_recurrences():
    gated, row = r"decay= for each element float32 \(8, \d+, \d+\)", r" float32 \(" + _ONE_ROW
    return [
        Goal("A `decay` for each element", gated, time_over("x + a", "CuPy's `x + a`"), le, 1.2),
        Goal("The same", gated, COPY, le, 1.2),
        Goal("A scalar `decay` on one row", "decay=" + row, COPY, le, 1.3),
        Goal("Both bounds on one row", "lower=, upper=" + row, COPY, le, 1.5),
        _RESTATED,
        Goal("`recurrence` down a cube", "recurrence restock down a cube", COPY, le, 1.4),
    ]


def _gpu_training():
    gated, scans = "training: decay= ", "training: (cumprod|cummax|logcumsumexp) "
    goals = []
    for how in ("", "torch.compile", "jax.jit"):
        for dtype, limit in ("float32", 0.6), ("bfloat16", 0.38):
            work = f"`decay=` in {dtype}, forward and backward" + f", under `{how}`" * bool(how)
            titles = f"training: {how and how + ', '}decay= {dtype}"
            goals.append(Goal(work, titles, MILLISECONDS, le, limit))
    alone = Measure(
        " ms", lambda figures: 1000 * figures["seconds"].get(_ALONE, 0) or None, (_ALONE,)
    )
    return [
        *goals,
        Goal("The same in float32, on one thread", gated + "float32", alone, le, 0.6),
        Goal("The same in bfloat16, on one thread", gated + "bfloat16", alone, le, 0.38),
        Goal("Memory of both passes", gated, MEMORY._replace(unit="x one input"), le, 3.2),
        Goal(
            "`cumprod`, `cummax`, `logcumsumexp`, forward and backward",
            scans,
            time_over("torch", "PyTorch's time"),
            le,
            0.5,
        ),
        Goal("`cumsum` under `jax.jit`", "training: jax.jit, cumsum", MILLISECONDS, le, 0.5),
        Goal("A tensor of 1,024 elements", "training: cumsum of a tensor", MICROSECONDS, le, 20),
    ]


def _gpu_windows():
    short, others = f"rolling (sum|mean|max) {_SHORT} ", "(ewm mean|diff|shift),? "
    pooled = rf"rolling (mean|max) {_SHORT} float32 \((\d+,|8192, 16384)\)"
    return [
        Goal("Rolling `sum`, `mean`, `max`, windows to 1,000", short, COPY, le, 1.5),
        Goal("The same on ordinary shapes", _ORDINARY + short, COPY, le, 1.5),
        Goal("The same, against pooling", pooled, speed_over("torch"), ge, 1),
        Goal("Longer windows", r"rolling \w+ of \d+0,000", COPY, le, 3),
        Goal("Rolling `std`", "rolling std", COPY, le, 3),
        Goal("Rolling `mean` by time", "rolling mean by time", COPY, le, 3),
        Goal("`ewm` mean, `diff`, `shift`", others, COPY, le, 1.4),
        Goal("The same on ordinary shapes", _ORDINARY + others, COPY, le, 1.4),
    ]


def _gpu_groups():
    row, kept = (f"({_ORDINARY})?{each} " for each in ("one row by", "kept groupby of"))
    return [
        Goal("`by=` on one row, up to 1,000 keys", row + r"[\d,]+ keys", MILLISECONDS, le, 2.5),
        Goal("The same, a million keys", row + "a million", MILLISECONDS, le, 15),
        Goal("The same, sorted keys", row + "sorted", MILLISECONDS, le, 1),
        Goal("The same through a kept `groupby`", kept + "sorted", MILLISECONDS, le, 1),
    ]


def _cpu_windows():
    pandas, polars = speed_over("pandas"), speed_over("polars")
    best = partial(speed_over_best, "pandas", "polars")
    rolling, ewm = "Series rolling ", "Series ewm "
    sums, fastest = rolling + "(sum|mean) of", best("bottleneck", "numbagg")
    growth = time_over("a window of 20")
    return [
        Goal("Rolling `sum`, `mean`", sums, pandas, ge, 10),
        Goal("The same", sums, fastest, ge, 1.2),
        Goal("Rolling `max`", rolling + "max", pandas, ge, 10),
        Goal("The same", rolling + "max", best("bottleneck"), ge, 1.2),
        Goal("Rolling `std`", rolling + "std", pandas, ge, 8),
        Goal("The same", rolling + "std", fastest, ge, 1),
        Goal("Rolling `corr`", rolling + "corr", polars, ge, 1.5),
        Goal("Rolling `mean` by time", rolling + "mean by time", polars, ge, 3),
        Goal("Rolling `mean` by 1,000 keys", rolling + "mean by 1,000", polars, ge, 3),
        Goal("`ewm` mean, `std`", ewm + r"\w+$", best("numbagg"), ge, 1.3),
        Goal("The mean with `adjust=False`", ewm + "mean, ", best(), ge, 1.3),
        Goal("`diff`, `shift` by 1,000 keys", "Series (diff|shift)", pandas, ge, 3),
        Goal("Rolling down a cube", f"({_ORDINARY})?cube rolling", speed_over("xarray"), ge, 5),
        Goal("Windows from 2 to a million", "any window", growth, le, 1.5),
    ]


GOALS = {
    "cuda": [
        Goal("`cumsum`, `cummin`, `cummax`, skipping or not", _SCANS, COPY, le, 1.3),
        Goal("The same, against CuPy, PyTorch and JAX", _SCANS, BEST_PEER, lt, 1),
        Goal("The same on one row", _SCANS + _ONE_ROW, CUB, le, 1.02),
        Goal("`cumprod`", rf"cumprod{_FLOAT}\(", COPY, le, 1.6),
        Goal("`cumargmax`", "cumargmax", COPY, le, 1.6),
        Goal("`reset=`", "reset=", COPY, le, 1.6),
        Goal("`ffill`", f"ffill{_FLOAT}", COPY, le, 1.4),
        Goal("Scans in half precision", r"cum\w+ b?float16", COPY, le, 1.6),
        Goal("Scans of integers", r"cum\w+ int", COPY, le, 1.6),
        Goal("`min`, `argmin`, against CuPy, PyTorch and JAX", _REDUCTIONS, BEST_PEER, le, 1),
        Goal("The same on one row", _REDUCTIONS + _ONE_ROW, CUB, le, 1),
        Goal("The same, rows of 8 aside", _REDUCTIONS + r"(?!\d+, 8\) axis 1)", COPY, le, 0.6),
        Goal("`floor`, `ceil`, `round`, `trunc`", _ROUNDING, COPY, le, 1.05),
        Goal("The same with decimals", r"(floor|round)\(x, 2\)", COPY, le, 1.05),
        Goal("A call on 1,024 elements", r"\w+ \w+ of 1,024", time_over("cupy.cumsum"), le, 1.5),
        *_gpu_recurrences(),
        *_gpu_training(),
        *_gpu_windows(),
        *_gpu_groups(),
        *_awkward(),
        Goal("Ordinary shapes: scans", _ORDINARY + _SCANS, COPY, le, 1.3),
        Goal("The same, against CuPy, PyTorch and JAX", _ORDINARY + _SCANS, BEST_PEER, lt, 1),
        Goal("The same on one row", _ORDINARY + _SCANS + _ONE_ROW, CUB, le, 1.02),
        Goal("Ordinary shapes: `min`, `argmin`", _ORDINARY + _REDUCTIONS, BEST_PEER, le, 1),
        Goal("The first call ever", "first call ever", SECONDS, le, 5),
        *_memory(),
    ],
    "cpu": [
        Goal("`df.cum.min()`, `.sum()`", _NUMPY_FRAME, speed_over("pandas"), ge, 9),
        Goal("The same", _NUMPY_FRAME, speed_over("polars"), ge, 2.5),
        Goal("The same as `Float64`", _FRAME + "Float64", speed_over("pandas"), ge, 3),
        Goal("The same as Arrow's doubles", _FRAME + "double", speed_over("pandas"), ge, 3),
        Goal("`da.cum.sum()`, `.max()`", "da.cum", speed_over("da.cumsum"), ge, 10),
        Goal("`cumsum`, `cummin`, `cummax`", r"cum(sum|min|max) \w+ \(", COPY, le, 1.3),
        Goal("`cumprod`", r"cumprod \w+ \(", COPY, le, 1.3),
        Goal("`cumargmax`", "cumargmax", COPY, le, 1.3),
        Goal("`cumsum` of 2^15, in cache", r"cumsum float64 2\^15", speed_over("numpy"), ge, 5),
        Goal("`df.cum.min()`: 100 x 4", r"df.cum.min\(\) 100 x 4", time_over("pandas"), le, 1.2),
        Goal("A Series of 100", r"s.cum.sum\(\) of 100", time_over("pandas"), le, 1.2),
        Goal("`cumsum` of 100", "cumsum float64 of 100", NUMPY, le, 1.8),
        Goal("`ffill`", "Series ffill", speed_over("pandas"), ge, 1.3),
        Goal("`min`, `argmin` of floats", _REDUCTIONS, NUMPY, le, 1),
        Goal("`min`, `argmin` of integers", "(arg)?min u?int", NUMPY, le, 1),
        Goal("`floor`", "floor", NUMPY, le, 1),
        Goal("`argmin(skipna=True)`", "argmin skipna", speed_over("numpy"), ge, 4),
        Goal("`round(x, 2)`", "round", speed_over("numpy"), ge, 1.8),
        Goal("`by=`, 1,000 integer keys", r"by= \w+, 1,000 integers", speed_over("pandas"), ge, 4),
        Goal("The same", r"by= \w+, 1,000 integers", time_over("polars", "polars' time"), lt, 1),
        Goal("Six scans through one `groupby`", "six scans", speed_over("pandas"), ge, 3),
        Goal('`reduce.max(reset="MS")`', ".*cube reduce.max", speed_over("xarray"), ge, 8),
        *_running(),
        *_cpu_recurrences(),
        Goal("`decay=`, forward and backward", "training: decay=", FORWARD, le, 3.5),
        *_cpu_windows(),
        Goal("polars: `cum.sum(by=)`", _POLARS + "sum", speed_over("polars"), ge, 5),
        Goal("polars: `cum.max()`", _POLARS + "max", speed_over("polars"), ge, 2.5),
        Goal("Ordinary shapes: frames", _ORDINARY_FRAME, speed_over("pandas"), ge, 9),
        Goal("The same", _ORDINARY_FRAME, speed_over("polars"), ge, 2.5),
        Goal("Ordinary shapes: cubes", _ORDINARY + "da.cum", speed_over("da.cumsum"), ge, 10),
        Goal("Ordinary shapes: `cumsum`", _ORDINARY + "cumsum", COPY, le, 1.3),
        Goal("Ordinary shapes: `by=`", _ORDINARY + "by=", speed_over("pandas"), ge, 4),
        Goal("A new process, warm cache", "new process", time_over("pandas"), le, 3),
        Goal("The first call ever", "first call ever", SECONDS, le, 2),
        Goal("Scaling with cores", "on all threads", IDEAL, le, 1.3),
        *_memory(_NUMPY_FRAME, "da.cum"),
        Goal("Memory of a dask scan", "dask:", MEMORY._replace(unit=" chunks a thread"), le, 5),
    ],
    "dask": [
        Goal("An update, holding a million keys", "holding", time_over("holding 1,000"), le, 2),
        Goal("A frame with a million keys", ".*by=a million", speed_over("dask"), ge, 4),
        Goal("The same, against a tenth", ".*by=a million", time_over("a tenth"), le, 15),
    ],
}


def peers_for(goals, title):
    """Return the peers that a workload's goals compare it with."""
    return {peer for goal in goals if goal.covers(title) for peer in goal.measure.peers}


def _row(goal, titles, results):
    cells = {
        title: goal.measure.of(results[title]) if "seconds" in results.get(title, {}) else None
        for title in filter(goal.covers, titles)
    }
    values = {title: value for title, value in cells.items() if value is not None}
    counts = {
        "MISSED": sum(not goal.holds(value, goal.limit) for value in values.values()),
        "FAILED": sum("failed" in results.get(title, {}) for title in cells),
    }
    counts["not measured"] = len(cells) - len(values) - counts["FAILED"]
    faults = [f"{word} in {count}" for word, count in counts.items() if count]
    verdict = f"{', '.join(faults) or f'met in {len(cells)}'} of {len(cells)}"
    bound = {le: "at most", lt: "under", ge: "at least"}[goal.holds]
    ends = [f"{end(values.values()):.4g}" for end in (min, max)] if values else []
    worst = (min if goal.holds is ge else max)(values, key=values.get, default="")
    wanted = f"{bound} {goal.limit}{goal.measure.unit}"
    return [goal.work, " to ".join(dict.fromkeys(ends)), worst, wanted, verdict]


def summary(goals, titles, results):
    """Return a table with a line for each goal that the run touched. `titles` is all there are."""
    rows = [_row(goal, titles, results) for goal in goals if any(map(goal.covers, results))]
    return table(["Work", "Measured", "Worst", "Goal", "Cells"], rows) if rows else ""
