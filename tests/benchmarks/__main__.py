"""Check each workload's result, then print our time as a ratio to a copy and to each peer."""

import argparse
import re

from cumaccess import __main__ as about

from .measure import Device, Host, installed, report


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument(
        "engine", choices=["cpu", "cuda", "dask", "cluster"], nargs="?", default="cpu"
    )
    parser.add_argument("-k", default="", metavar="REGEX", help="only workloads that match")
    parser.add_argument("--no-peers", action="store_true", help="compare with a copy only")
    options = parser.parse_args()
    if options.engine == "cluster":
        from . import on_cluster

        print(about._report())
        return on_cluster.report()
    if options.engine == "dask":
        from . import in_chunks

        clock, budget, workloads = Host(), 1, in_chunks.workloads()
    elif options.engine == "cpu":
        from . import on_cpu

        clock, budget, workloads = Host(), 0.3, on_cpu.workloads()
    elif cupy := installed("cupy"):
        from . import on_gpu

        clock, budget, workloads = Device(cupy), 0.005, on_gpu.workloads(not options.no_peers)
    else:
        parser.error("the cuda benchmark needs CuPy: pip install cupy-cuda12x")
    print(about._report())
    print("\nRatios are our time over theirs: lower is better. Memory is our peak over the result.")
    print(f"{'workload':<58}{'ms':>10} {'copy':>5} {'memory':>6}  peers")
    for title, build in workloads:
        if re.search(options.k, title):
            report(clock, title, build(), not options.no_peers, budget)
    return None


if __name__ == "__main__":  # a cluster's workers import this module too
    main()
