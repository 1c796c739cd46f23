"""What can be run: each suite's workloads, how long they are timed, and how it is summed up."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import cliffs, on_cpu, on_gpu, sweeps, threads
from .goals import GOALS
from .measure import Effort
from .scorecard import scorecard


class Suite(NamedTuple):
    library: str  # of its arrays
    effort: Effort
    workloads: Callable  # takes the GPU's peers, and yields titles with what builds each workload
    summary: Callable  # takes the figures by title, and returns Markdown


def _against_goals(engine, results):
    titles = dict(SUITES[engine].workloads(()))
    return scorecard(GOALS[engine], titles, results)


def _sweep(library, effort):
    summary = partial(cliffs.report, peer=library)
    return Suite(library, effort, lambda _: sweeps.workloads(library), summary)


SUITES = {
    "cpu": Suite(
        "numpy",
        Effort(0.12, 1.5, rounds=9),
        lambda _: on_cpu.workloads(),
        partial(_against_goals, "cpu"),
    ),
    "cuda": Suite("cupy", Effort(0.005, 0.02), on_gpu.workloads, partial(_against_goals, "cuda")),
    "cpu --sweep": _sweep("numpy", Effort(0.01, 0.015)),
    "cuda --sweep": _sweep("cupy", Effort(0.0005, 0.001)),
    "cpu --threads": Suite("numpy", Effort(0.06, 1), lambda _: threads.workloads(), threads.report),
}
