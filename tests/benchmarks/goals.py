"""The goals for speed and memory. Those without a limit are figures that the manual quotes."""

import re
from functools import partial
from operator import ge

from .records import over
from .scorecard import Goal, Measure
from .shapes import all_shapes, title_of

CHARTED = "cumsum float32"


def time_over(other, unit=None):
    return Measure(unit or f"x the time of {other}", partial(over, other=other), (other,))


def speed_over(name, *others, if_timed=()):
    """Compare with the fastest of some peers, which is unknown unless all `others` were timed."""
    others = others or (name.lower(),)

    def of(figures):
        if all(over(figures, other) for other in others):
            return 1 / max(over(figures, other) or 0 for other in others + if_timed)
        return None

    return Measure(f"x as fast as {name}", of, others + if_timed, ge)


def _time(unit, scale, of="ours"):
    return Measure(unit, lambda figures: scale * figures["seconds"][of])


def _memory_less_extras(figures):
    if "memory" not in figures:
        return None
    return max(figures["memory"] - figures["extra"], min(figures["memory"], 1))


COPIES = time_over("copy", "copies")
MS, US = _time("ms", 10**3), _time("µs", 10**6)
MEMORY = Measure("x the result", _memory_less_extras)
PANDAS, POLARS, XARRAY = map(speed_over, ("pandas", "polars", "xarray"))
BUILT_IN = time_over("built-in", "x the built-in's time")

_ROW = r"\(\d+,\)"
_SHORT = "of (20|1,000) "


def _three_shapes(engine):
    """Return a pattern for one row and both axes of a matrix, round and ordinary."""
    shapes = all_shapes(engine)
    return f"({'|'.join(re.escape(title_of('', *each)) for each in shapes[:3] + shapes[7:10])})"


def _memory(scans, windows, groups):
    def memory(work, titles):
        return Goal(f"Peak memory of {work}", titles, MEMORY, 1.05, selects=False)

    tenth = time_over("a tenth")
    return [
        memory("scans", scans),
        memory("windows, less four windows for each thread", f"{windows}|ten times the window"),
        memory("groups, less 8 bytes for each row", groups),
        Goal("Ten times the data", "ten times the data", tenth, 11),
        Goal("Ten times the keys", "ten times the keys", tenth, 11),
        Goal("Ten times the window", "ten times the window", tenth, 11),
    ]


_STARTING = [
    Goal("A job's first run with ten operations: cold cache", "ten operations", _time("s", 1)),
    Goal("The same: warm cache", "ten operations", _time("s", 1, "warm")),
]


def _gpu_scans():
    plain = "cum(sum|min) float32 "
    yield Goal("`cumsum`, `cummin` of one row", plain + _ROW, COPIES, 1.05)
    yield Goal("The same", plain + _ROW, speed_over("CUB"), 1.15)
    yield Goal("The same on every shape", plain + r"\(", COPIES, 1.15)
    best = speed_over("the best of CuPy, PyTorch and JAX", "cupy", "torch", "jax")
    yield Goal("`cumsum` on every shape", CHARTED + r" \(", best)
    for work, kind, limit in [
        ("`cumvar`", "cumvar", 2),
        ("`logcumsumexp`", "logcumsumexp", 2),
        ("`cumsum` with both bounds", "lower=, upper=", 1.5),
        ("`cumsum` with a scalar `decay`", "decay=", 1.3),
    ]:
        yield Goal(f"{work}, one row", f"{kind} float32 {_ROW}", COPIES, limit)
        yield Goal("The same on every shape", f"{kind} float32 ", COPIES)
    reductions = "(arg)?min float32" + _three_shapes("cuda")
    yield Goal("`min`, `argmin` of a row and a matrix", reductions, best)
    host = "host data: cumsum float32 " + _ROW
    yield Goal("`cumsum` of one row in host memory", host, speed_over("CuPy"))


def _gpu_groups():
    row, kept = "one row by ", "kept groupby of "
    yield Goal("`by=` on one row, up to 1,000 keys", row + r"[\d,]+ keys", MS, 2.5)
    yield Goal("The same, a million keys", row + "a million", MS, 15)
    yield Goal("The same, sorted keys, kept or not", f"({row}|{kept})sorted", MS, 1)
    yield Goal("A kept `groupby` of 1,000 keys", kept + "1,000", MS)
    yield Goal("A kept `groupby` of a million keys", kept + "a million", MS)


def _gpu_windows():
    rolling, names = "rolling (sum|mean|max) ", "Rolling `sum`, `mean`, `max`"
    yield Goal(f"{names}, windows of 20 and 1,000", rolling + _SHORT, COPIES, 1.5)
    yield Goal("The same, 5,000 to 10 million", f"{rolling}(?!{_SHORT})of", COPIES, 3)
    yield Goal("Rolling `std`", "rolling std", COPIES, 3)
    yield Goal("Rolling `mean` by time", "rolling mean by time, of", COPIES, 3)
    yield Goal("`ewm` mean", "ewm mean float", COPIES, 1.4)
    yield Goal("The same with `adjust=False`", "ewm mean, adjust", COPIES, 1.4)
    yield Goal("`ffill`", "ffill float32", COPIES, 1.4)
    yield Goal("`diff`", "diff float32", COPIES, 1.4)


def _gpu_training():
    forward = r"decay= for each element float32 \((8|12), \d+, \d+\)"
    step, rival = "training: decay= ", speed_over("accelerated-scan")
    yield Goal("A `decay` for each element, 50 million", forward, MS, 0.24)
    yield Goal("The same, forward and backward", step + "float32", MS, 0.6)
    yield Goal("The same, time last", step + "float32.* axis 2", rival)
    yield Goal("The same, channels last", step + "float32.* axis 1", rival)
    yield Goal("Forward and backward in bfloat16", step + "bfloat16", MS, 0.38)
    yield Goal("Peak memory of both passes", step, MEMORY._replace(unit="x one input"), 3.2)
    yield Goal(
        "`cumprod`, `cummax`, `logcumsumexp`, forward and backward",
        "training: (cumprod|cummax|logcumsumexp) ",
        time_over("torch", "x PyTorch's time"),
        0.5,
    )
    yield Goal("`cumsum` under `jax.jit`", "training: jax.jit, cumsum", MS, 0.5)
    yield Goal("`cumsum` of a tensor of 1,024 or 1,000", "training: cumsum of a tensor", US, 20)


def _gpu():
    yield from _gpu_scans()
    yield from _gpu_groups()
    yield from _gpu_windows()
    yield from _gpu_training()
    yield Goal("Your own `Operator`", r"Operator as \w+ float32", BUILT_IN, 1.1)
    yield Goal("`recurrence` down a cube", "recurrence restock down a cube float32", COPIES, 1.4)
    yield from _memory(
        scans="cum|logcum|lower=|decay=|ffill", windows="rolling|ewm|diff", groups="one row by"
    )
    yield from _STARTING


def _cpu_scans():
    yield Goal("`cumsum` of float64", r"cumsum float64 \(", COPIES, 1.25)
    yield Goal("`cumsum` of float32", r"cumsum float32 \(", COPIES, 1.5)
    yield Goal("The same", CHARTED + r" \(", speed_over("NumPy"))
    yield Goal("`cumvar` of float64", "cumvar float64", COPIES, 2.2)
    yield Goal("`logcumsumexp` of float64", "logcumsumexp float64", COPIES, 5)
    yield Goal("`cumsum` of float64 with a scalar `decay`", "decay= float64", COPIES, 1.5)
    yield Goal("`cumsum` of one row on 16 cores", "on 16 cores", COPIES, 1.3)
    yield Goal(
        "`cumsum` of 100", "cumsum float64 of 100", time_over("numpy", "x NumPy's time"), 1.8
    )
    tiny = r"s.cum.sum\(\) of 100|df.cum.min\(\) 100 x 4"
    yield Goal("A Series of 100, a frame of 100 x 4", tiny, time_over("pandas"), 1.2)
    reductions = "(arg)?min float64" + _three_shapes("cpu")
    yield Goal("`min`, `argmin` of a row and a matrix", reductions, speed_over("NumPy"))


def _cpu_hosts():
    frame = r"df.cum.min\(\), "
    plain, by = frame + "(one block|a block a column|row by row)", "by= sum, 1,000 integers"
    yield Goal("`df.cum.min()`, in three layouts", plain, PANDAS)
    yield Goal("The same", plain, POLARS)
    yield Goal("The same, nullable and Arrow", frame + r"(\w+64|\w+\[pyarrow\]) \(", PANDAS)
    yield Goal("`df.cum.sum(by=)`, 1,000 integer keys", by, PANDAS)
    yield Goal("The same", by, POLARS)
    yield Goal("Six scans through one `groupby` of strings", "six scans", PANDAS, 3)
    yield Goal("polars' `cum.sum(by=)`", r"polars cum.sum\(by", POLARS, 5)
    yield Goal("polars' `cum.max()`", "polars cum.max", POLARS, 2.5)
    yield Goal('`da.cum.sum("time")`', "da.cum.sum", XARRAY)
    yield Goal("The same in dask's chunks", r"dask: da.cum.sum.* \((128|30|365),", XARRAY)
    yield Goal('`reduce.max(reset="MS")` of a cube', "cube reduce.max", XARRAY, 8)
    yield Goal("A dask frame with a million keys", "dask: .*by=a million", speed_over("dask"), 4)
    few = time_over("holding 1,000", "x the time with 1,000")
    yield Goal("`Accumulator.update`, holding a million keys", "holding", few, 2)


def _cpu_windows():
    rolling, names = "Series rolling ", "Rolling `sum`, `mean`, `max`"
    best = partial(speed_over, "the best peer", "pandas", "polars")
    moving = best("bottleneck", if_timed=("numbagg",))  # which has no maximum
    sums = rolling + "(sum|mean|max) of"
    yield Goal(f"{names}, windows of 20 and 1,000", sums, PANDAS, 10)
    yield Goal("The same", sums, moving, 1.2)
    yield Goal("Rolling `std`", rolling + "std", PANDAS, 8)
    yield Goal("The same", rolling + "std", moving, 1)
    yield Goal("Rolling `corr`", rolling + "corr", POLARS, 1.5)
    yield Goal("Rolling `mean` by time", rolling + "mean by time", POLARS, 3)
    yield Goal("Rolling `mean` with 1,000 keys", rolling + "mean by 1,000", POLARS, 3)
    yield Goal("`ewm` mean, `std`", r"Series ewm \w+ \(", best("numbagg"), 1.3)
    yield Goal("`ffill`", r"Series ffill \(", PANDAS, 1.3)
    yield Goal("`diff` with 1,000 keys", "Series diff", PANDAS, 3)
    yield Goal("Rolling `sum`, `max` down a cube", "cube rolling", XARRAY, 5)


def _cpu():
    yield from _cpu_scans()
    yield from _cpu_hosts()
    yield from _cpu_windows()
    passes = time_over("forward", "forward passes")
    yield Goal("`decay` of tensors, forward and backward", "training: decay=", passes, 3.5)
    yield Goal("Your own `Operator`", r"Operator as \w+ float64" + _three_shapes("cpu"), BUILT_IN)
    cube, row = (rf"recurrence \w+ {each}" for each in ("down a cube", "along one row"))
    yield Goal("`recurrence` down a cube", cube, speed_over("a compiled loop", "loop"), 1.5)
    yield Goal("`recurrence` along one row", row, time_over("loop", "x that loop's time"), 1.2)
    yield from _memory(
        scans=r"cum\w+ \w+ \(|logcum|decay=|Series ffill|da.cum|df.cum.min\(\), (?!.*arrow)",
        windows="(Series|cube) (rolling|ewm)(?!.* keys)",
        groups="by=|Series .* keys",
    )
    yield Goal("Ten times the chunks", "dask: .*(of 200|by=a million)", time_over("a tenth"), 11)
    state = Measure("x the size", lambda figures: figures["growth"])
    yield Goal("An `Accumulator`'s state after ten times the rows", "state of", state, 1.05)
    yield from _STARTING


GOALS = {"cuda": list(_gpu()), "cpu": list(_cpu())}
