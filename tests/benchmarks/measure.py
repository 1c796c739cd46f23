"""Check a workload, then time it beside a plain copy and its peers."""

import importlib
import importlib.util
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

QUEUED = 5  # calls in one timing on a GPU


class Absent(Exception):
    """A workload needs something that this machine lacks."""


class Effort(NamedTuple):
    """How long to go on timing, in seconds."""

    budget: float  # for each call
    slow: float  # a peer that takes longer is timed once, and none goes beyond it after three times
    rounds: int = 3  # at least


@dataclass
class Workload:
    ours: Callable
    check: Callable  # raises unless it is given the right result
    copy: Callable | None  # moves as many bytes as we must
    nbytes: int  # of the result, or 0 if memory is not of interest
    peers: dict[str, Callable] = field(default_factory=dict)
    extra_bytes: int = 0  # of codes, masks and windows, which memory may also hold

    def measure(self, clock, effort, only=None):
        """Return the seconds for each call, and memory over the result's. `only` names peers."""
        self.check(self.ours())
        others = {"copy": self.copy} if self.copy else {}
        others |= {name: call for name, call in self.peers.items() if only is None or name in only}
        figures = {"seconds": medians(clock, effort, self.ours, others)}
        if self.nbytes:
            figures["memory"] = clock.peak_bytes(self.ours) / self.nbytes
            figures["extra"] = self.extra_bytes / self.nbytes
        return figures

    def rehearse(self, fully, only=None):
        """Make the calls that compile, without timing them."""
        result = self.ours()
        if fully:
            self.check(result)
            for name, call in self.peers.items():
                if only is None or name in only:
                    call()


def installed(name):
    """Return a peer's module, or None."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def tagged(call, **tags):
    """Return a call with attributes, such as those that `Device` reads."""
    call = partial(call)
    vars(call).update(tags)
    return call


class Host:
    def warm_up(self, call):
        """Return the least time that the call can take. A first call may compile, so it is 0."""
        call()
        return 0

    def seconds(self, call):
        """Time one call by the wall clock."""
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    def peak_bytes(self, call):
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def release(self):
        """Give back the memory that a pool holds. The host has none."""


class Device:
    """A clock for the default stream.

    A call that works elsewhere is tagged with how many of it to time `by_wall_clock`. Calls that
    do the `same_work` are made only once between them, if that takes seconds.
    """

    def __init__(self, cupy):
        self.cupy = cupy
        self._very_slow = {}

    def warm_up(self, call):
        """Return how long the GPU worked on after the call, which leaves any compiling out."""
        if (work := getattr(call, "same_work", None)) in self._very_slow:
            return self._very_slow[work]
        self._wait()
        result, start = call(), time.perf_counter()
        self._wait(result)
        seconds = 0 if hasattr(call, "by_wall_clock") else time.perf_counter() - start
        if work and seconds > 1:
            self._very_slow[work] = seconds
        return seconds

    def seconds(self, call):
        """Time calls queued back to back, between two events."""
        if hasattr(call, "by_wall_clock"):
            return self._wall_clock(call, call.by_wall_clock)
        start, end = self.cupy.cuda.Event(), self.cupy.cuda.Event()
        call()  # keeps the GPU busy while the first timed call is queued
        start.record()
        for _ in range(QUEUED):
            call()
        end.record()
        end.synchronize()
        return self.cupy.cuda.get_elapsed_time(start, end) / QUEUED / 1000

    def _wall_clock(self, call, calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        self._wait(result)
        return (time.perf_counter() - start) / calls

    def _wait(self, result=None):
        if isinstance(result, tuple):  # the results of one call are ready together
            result = result[-1]
        getattr(result, "block_until_ready", self.cupy.cuda.Device().synchronize)()

    def peak_bytes(self, call):
        pool = self.cupy.cuda.MemoryPool()
        with self.cupy.cuda.using_allocator(pool.malloc):
            call()
        self._wait()
        peak = pool.total_bytes()
        pool.free_all_blocks()
        return peak

    def release(self):
        self.cupy.get_default_memory_pool().free_all_blocks()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()


def clock_for(library):
    """Return the clock for the arrays of NumPy or CuPy."""
    return Device(installed(library)) if library == "cupy" else Host()


def medians(clock, effort, ours, others):
    """Time the calls in turn, round after round, so that a busy moment hits them all alike."""
    calls, times = {"ours": ours} | others, {"ours": []}
    peers = others.keys() - {"copy"}
    for name, call in others.items():
        least = clock.warm_up(call)
        times[name] = [least] if name in peers and least > effort.slow else []

    def is_due(name):
        seen = times[name]
        if name in peers and sum(seen if len(seen) >= 3 else seen[:1]) > effort.slow:
            return False
        return len(seen) < effort.rounds or (len(seen) < 1001 and sum(seen) < effort.budget)

    while due := list(filter(is_due, calls)):
        for name in due:
            times[name].append(clock.seconds(calls[name]))
    return {name: statistics.median(seen) for name, seen in times.items()}
