"""Check each workload's result, then print our time as a ratio to a copy and to each peer."""

import argparse
import os
import re
import sys
import time
from functools import cache

from cumaccess import __main__ as about
from cumaccess import _options

from . import records, rehearsal
from .goals import CHARTED, GOALS
from .measure import clock_for, installed
from .peers import ON_GPU
from .scorecard import needs
from .shapes import BITS, work_of
from .suites import SUITES


def _parser():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, what in ("cpu", "the CPU engine"), ("cuda", "the GPU engine"):
        command = commands.add_parser(name, help=f"time {what}")
        command.set_defaults(variant="")
        add = command.add_argument
        add("-k", default="", metavar="REGEX", help="only workloads that match")
        add("--no-peers", action="store_true", help="compare with a copy only")
        add("--json", default=os.devnull, metavar="FILE", help="save the figures, a line for each")
        add("--workers", type=int, metavar="N", help="processes that compile first; 0 for none")
        variant = {"dest": "variant", "action": "store_const"}
        add = command.add_mutually_exclusive_group().add_argument
        add("--goals", action="store_true", help="only what the scorecard and the chart need")
        add(
            "--sweep",
            const=" --sweep",
            help="look for cliffs in sizes, shapes, windows and groups",
            **variant,
        )
        if name == "cpu":
            add("--threads", const=" --threads", help="try from 1 to 16 threads", **variant)
    commands.add_parser("cluster", help="scan more than a local cluster's memory")
    command = commands.add_parser("show", help="print a run's summary from its saved figures")
    command.add_argument("files", nargs="+", metavar="FILE", help="of which medians are taken")
    command.add_argument("--chart", metavar="SVG", help="draw the chart too")
    return parser


def _chosen(name, options):
    """Return the titles to run, each with the peers to time, or None for all."""
    titles = [title for title, _ in SUITES[name].workloads(()) if re.search(options.k, title)]
    needed = needs(GOALS[name], titles) if options.goals else dict.fromkeys(titles)
    if options.no_peers:
        return dict.fromkeys(needed, ())
    return {title: None if work_of(title) == CHARTED else only for title, only in needed.items()}


def _builds(suite, needed, libraries):
    """Return what builds each workload, with those of the GPU's `libraries` that it needs."""
    with_peers = cache(lambda peers: dict(suite.workloads(peers)))
    return {
        title: with_peers(tuple(each for each in libraries if only is None or each in only))[title]
        for title, only in needed.items()
    }


def _run(name, options):
    """Run a suite, and return how many of its workloads failed."""
    suite, start = SUITES[name], time.perf_counter()
    if not (needed := _chosen(name, options)):
        sys.exit(f"no workload matches {options.k!r}")
    builds, clock, results = _builds(suite, needed, ON_GPU), clock_for(suite.library), {}

    def measure(title, work):
        return work.measure(clock, suite.effort, needed[title])

    with open(options.json, "w") as file:
        _rehearse(suite, builds, needed, options.workers)
        print(records.HEADING * (not options.variant))
        for title, figures in records.run(builds, measure, clock.release):
            results[title] = figures | {"threads": _options.threads()}
            records.save(file, name, title, results[title])
            if not options.variant or "failed" in figures:
                print(records.line(title, figures), flush=True)
    failures = sum("failed" in figures for figures in results.values())
    print(f"\n{suite.summary(results)}\n")
    print(f"{len(results)} workloads in {time.perf_counter() - start:.0f} s; {failures} failed")
    return failures


def _rehearse(suite, builds, needed, workers):
    if workers := rehearsal.default_workers(suite.library) if workers is None else workers:
        # The workers' only peer is CuPy, whose kernels are cached on disk.
        alone = _builds(suite, needed, ("cupy",))
        ahead = [build.ahead for build in builds.values() if hasattr(build, "ahead")]
        rehearsal.rehearse(suite.library, alone, needed, ahead, workers)


def _show(files, chart):
    suites = records.load(files)
    for name, results in suites.items():
        print(f"## {name}\n\n{SUITES[name].summary(results)}\n")
    if chart:
        if not suites.keys() & BITS.keys():
            sys.exit("the chart needs the figures of a cpu or cuda run")
        from .chart import draw  # which needs matplotlib

        draw(suites, chart)


def main():
    options = (parser := _parser()).parse_args()
    if options.command == "show":
        return _show(options.files, options.chart)
    if options.command == "cuda" and not installed("cupy"):
        parser.error("the cuda benchmark needs CuPy: pip install cupy-cuda12x")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_ENABLE_X64", "true")
    print(about._report(), flush=True)
    if options.command == "cluster":
        from . import on_cluster

        return on_cluster.report()
    return 1 if _run(options.command + options.variant, options) else 0


if __name__ == "__main__":  # a cluster's workers import this module too
    sys.exit(main())
