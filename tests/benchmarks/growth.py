"""Work beside the same with a tenth of the data, the keys or the window."""

from dataclasses import replace
from functools import partial

from . import groups, windows
from .shapes import both_lengths, title_of


def _beside_a_tenth(build, amount):
    tenth = build(amount // 10)
    return replace(build(amount), copy=None, peers={"a tenth": tenth.ours})


def _of_length(arrays, kind, length):
    if kind == "rolling sum":
        return windows.rolling(arrays, "sum", 20, (length,), 0)
    return (arrays.plain if kind == "cumsum" else arrays.running)(kind, "float64", (length,), 0)


def workloads(arrays):
    def row(title, build, amount, length):
        return title_of(f"ten times the {title}", (length,), 0), partial(
            _beside_a_tenth, build, amount
        )

    alone, is_cpu = replace(arrays, peers=()), arrays.library == "numpy"
    for length in both_lengths(22 if is_cpu else 24):  # of the tenth, which is beyond most caches
        for kind in ("cumsum", "by=", "rolling sum"):
            yield row(f"data: {kind}", partial(_of_length, alone, kind), 10 * length, length)
    for length in both_lengths(22 if is_cpu else arrays.bits):
        for count in 10**4, 10**6:
            build = partial(groups.one_row, arrays.library, length=length)
            yield row(f"keys: {count:,}", build, count, length)
        for name in ("sum", "max"):
            build = partial(windows.rolling, alone, name, shape=(length,), axis=0)
            for window in 10**4, 10**5:
                yield row(f"window: rolling {name} of {window:,}", build, window, length)
