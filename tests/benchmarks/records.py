"""Run workloads and keep their figures, by title: printed, and as JSON with a line for each."""

import json
import statistics
import traceback
from collections import defaultdict

from .measure import Absent
from .shapes import work_of

HEADING = f"""
Ratios are our time over theirs: lower is better. Memory is our peak over the result
(in training, over one input).
{"workload":<76}{"ms":>10} {"copy":>5} {"memory":>6}  peers"""


def run(builds, measure, release):
    """Yield each title with its figures, or with why it failed."""
    work = None
    for title, build in builds.items():
        try:
            if work != (work := work_of(title)):
                release()
            figures = measure(title, build())
        except Exception as error:
            figures = _outcome(error)
        yield title, figures


def _outcome(error):
    if isinstance(error, Absent):
        return {"needs": str(error)}
    if isinstance(error, ModuleNotFoundError) and error.name in ("dask", "jax", "torch"):
        return {"needs": error.name}
    traceback.print_exception(error, limit=-3)
    return {"failed": f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"}


def over(figures, other):
    """Return our time over another call's, or None if that was not timed."""
    seconds = figures.get("seconds", {})
    return seconds["ours"] / seconds[other] if other in seconds else None


def line(title, figures):
    if "failed" in figures:
        return f"{title:<76}FAILED {figures['failed']}"
    if "needs" in figures:
        return f"{title:<76}needs {figures['needs']}"
    seconds = figures["seconds"]
    copy = f"{over(figures, 'copy'):5.2f}" if "copy" in seconds else ""
    memory = f"{figures['memory']:6.3f}" if "memory" in figures else ""
    peers = [
        f"{name} {over(figures, name):.3g}" for name in seconds if name not in ("ours", "copy")
    ]
    peers += [
        f"{name}'s memory {peak:.3g}" for name, peak in figures.get("their memory", {}).items()
    ]
    return f"{title:<76}{seconds['ours'] * 1000:10.3f} {copy:>5} {memory:>6}  {'  '.join(peers)}"


def save(file, suite, title, figures):
    print(json.dumps({"suite": suite, "title": title} | figures), file=file, flush=True)


def load(paths):
    """Return each suite's figures. Where several runs have a workload, its ratios are medians."""
    suites = defaultdict(lambda: defaultdict(list))
    for path in paths:
        with open(path) as file:
            for figures in map(json.loads, file):
                suites[figures.pop("suite")][figures.pop("title")].append(figures)
    return {
        suite: {title: _merged(runs) for title, runs in titles.items()}
        for suite, titles in suites.items()
    }


def _merged(runs):
    if failures := [figures for figures in runs if "failed" in figures]:
        return failures[0]
    runs = [figures for figures in runs if "needs" not in figures] or runs[:1]
    if len(runs) == 1:
        return runs[0]
    ours = statistics.median(figures["seconds"]["ours"] for figures in runs)
    names = dict.fromkeys(name for figures in runs for name in figures["seconds"])
    ratios = {name: filter(None, [over(figures, name) for figures in runs]) for name in names}
    seconds = {name: ours / statistics.median(each) for name, each in ratios.items()}
    return max(runs, key=lambda figures: figures.get("memory", 0)) | {"seconds": seconds}
