"""How large work on the CPU scales with threads."""

from collections import defaultdict
from functools import lru_cache, partial

import numpy as np

import cumaccess as ca
from cumaccess import _options

from . import frames
from .arrays import Arrays
from .checks import same
from .markdown import number, table
from .measure import Absent, Workload
from .shapes import BITS, copy_on_threads, random_data

CPU = Arrays("numpy", BITS["cpu"])
SIZE = 2**CPU.bits
WORKS = {
    "frame": partial(frames.frame, "min", (SIZE // 16, 16), with_polars=False),
    "one row": partial(CPU.plain, "cumsum", "float64", (SIZE,), 0),
    "leading axis": partial(CPU.plain, "cumsum", "float64", (2048, SIZE // 2048), 0),
    "few columns": partial(CPU.plain, "cumsum", "float64", (SIZE // 8, 8), 0),
    "by=": partial(CPU.running, "by=", "float64", (SIZE,), 0),
    "argmin": partial(CPU.plain, "argmin", "float64", (SIZE,), 0),
    "floor": partial(CPU.plain, "floor", "float64", (SIZE,), 0),
}


def _with_threads(call, threads):
    with ca.set_options(threads=threads):
        return call()


@lru_cache(maxsize=1)
def _checked(work):
    """Return a work's call, with the result that it must give on any number of threads."""
    workload = WORKS[work]()
    workload.check(result := workload.ours())
    return workload.ours, np.asarray(result), random_data(np, "cumsum", (SIZE,), "float64")


def on_threads(work, threads):
    """Return a workload whose copy has as many threads."""
    ours, right, x = _checked(work)
    return Workload(
        ours=partial(_with_threads, ours, threads),
        check=lambda result: same(np.asarray(result), right),
        copy=partial(copy_on_threads, x, threads),
        nbytes=0,
    )


def on_16_cores(length):
    if _options.threads() < 16:
        raise Absent("16 cores")
    work = CPU.plain("cumsum", "float64", (length,), 0)
    copy = partial(copy_on_threads, work.ours.args[0], 16)
    return Workload(partial(_with_threads, work.ours, 16), work.check, copy, 0)


def workloads():
    most = min(16, _options.threads())
    for work in WORKS:
        for threads in [each for each in (1, 2, 3, 4, 6, 8, 12) if each < most] + [most]:
            yield f"{work} ({threads})", partial(on_threads, work, threads)


def report(results):
    works = defaultdict(dict)
    for title, figures in results.items():
        work, threads = title.removesuffix(")").split(" (")
        if "failed" not in figures:
            works[work][threads] = figures["seconds"]
    counts = list(dict.fromkeys(count for each in works.values() for count in each))

    def cell(timed, count):
        if count not in timed:
            return ""
        ours, copies = timed[count]["ours"], [timed.get(each) for each in ("1", count)]
        ratios = "/".join(number(ours / each["copy"]) if each else "?" for each in copies)
        return f"{ours * 1000:.1f} ms, {ratios}"

    rows = [[work, *(cell(timed, count) for count in counts)] for work, timed in works.items()]
    heading = "Our time, and that over a copy's on one thread / on as many threads."
    return f"{heading}\n\n{table(['Threads', *counts], rows)}"
