"""Compile on every core before anything is timed.

Worker processes make the workloads' real calls, which fills the disk caches of Numba and CuPy.
Whatever fails here is left for the run itself to meet again and report.
"""

import multiprocessing
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

from cumaccess import _options

from .measure import clock_for, installed
from .shapes import work_of

WORKER_BYTES = 6 << 30
FULLY = 4  # of each seven shapes, after which its check and its peers have little left to compile


def default_workers(library):
    cores = _options.threads()
    if library == "cupy":
        return min(cores, installed(library).cuda.Device().mem_info[0] // WORKER_BYTES)
    if cores < 4 or not hasattr(os, "sysconf"):  # making the data twice would cost more
        return 0
    return min(cores, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // WORKER_BYTES)


def rehearse(library, builds, needed, ahead, workers):
    """Rehearse builds and `needed` peers, by title. Meanwhile, threads make the calls `ahead`."""
    works = defaultdict(list)  # the shapes of one work share kernels, so one worker takes them all
    for title, build in builds.items():
        works[work_of(title)].append((build, needed[title]))
    start, spawn = time.perf_counter(), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, spawn) as processes, ThreadPoolExecutor(4) as threads:
        for each in works.values():
            processes.submit(_rehearse_work, library, each)
        if ahead:  # threads cannot safely import JAX together
            with suppress(Exception):
                installed("jax")
        for call in ahead:
            threads.submit(call)
    print(f"{workers} workers compiled for {time.perf_counter() - start:.0f} s", flush=True)


def _rehearse_work(library, builds):
    for index, (build, only) in enumerate(builds):
        with suppress(Exception):
            build().rehearse(fully=index % 7 < FULLY, only=only)
    clock_for(library).release()
