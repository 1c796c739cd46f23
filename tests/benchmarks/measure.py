"""Check a workload, then time it beside a plain copy and its peers."""

import importlib
import importlib.util
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Workload:
    ours: Callable
    check: Callable  # raises unless it is given the right result
    copy: Callable | None  # moves as many bytes as we must
    nbytes: int  # of the result, or 0 if memory is not of interest
    peers: dict[str, Callable] = field(default_factory=dict)


def installed(name):
    """Return a peer's module, or None."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


class Host:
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


class Device:
    CALLS = 5

    def __init__(self, cupy):
        self.cupy = cupy

    def seconds(self, call):
        """Time calls queued back to back, between two events on the default stream."""
        if getattr(call, "by_wall_clock", False):
            return self._wall_clock(call)
        start, end = self.cupy.cuda.Event(), self.cupy.cuda.Event()
        calls = 1 if self._wall_clock(call, 1) > 0.02 else self.CALLS
        call()
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        return self.cupy.cuda.get_elapsed_time(start, end) / calls / 1000

    def _wall_clock(self, call, calls=CALLS):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        getattr(result, "block_until_ready", self.cupy.cuda.Device().synchronize)()
        return (time.perf_counter() - start) / calls

    def peak_bytes(self, call):
        pool = self.cupy.cuda.MemoryPool()
        with self.cupy.cuda.using_allocator(pool.malloc):
            call()
        self.cupy.cuda.Device().synchronize()
        peak = pool.total_bytes()
        pool.free_all_blocks()
        return peak


def medians(clock, calls, budget):
    """Time the calls in turn, round after round, so that a busy moment hits them all alike."""
    times = {name: [] for name in calls}
    for name, call in calls.items():
        if (first := clock.seconds(call)) > 1 and getattr(clock, "CALLS", 0):
            times[name].append(first)  # too slow for warming up to matter, or to repeat
    while due := [
        name
        for name, seen in times.items()
        if len(seen) < 1001 and (sum(seen) < budget or (len(seen) < 5 and sum(seen) < 20 * budget))
    ]:
        for name in due:
            times[name].append(clock.seconds(calls[name]))
    return {name: statistics.median(seen) for name, seen in times.items()}


def report(clock, title, work, with_peers, budget):
    work.check(work.ours())
    calls = {"ours": work.ours} | ({"copy": work.copy} if work.copy else {})
    times = medians(clock, calls | (work.peers if with_peers else {}), budget)
    ours = times.pop("ours")
    memory = f"{clock.peak_bytes(work.ours) / work.nbytes:6.3f}" if work.nbytes else ""
    copy = f"{ours / times.pop('copy'):5.2f}" if work.copy else ""
    peers = "  ".join(f"{name} {ours / seconds:.3g}" for name, seconds in times.items())
    print(f"{title:<58}{ours * 1000:10.3f} {copy:>5} {memory:>6}  {peers}", flush=True)
