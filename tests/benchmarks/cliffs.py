"""The sweeps' tables, and the cliffs in them."""

import statistics
from collections import defaultdict
from functools import partial

from .markdown import number, table
from .records import over
from .shapes import work_of

STEEP = 1.8  # times a neighbour's cost
LEAST_SIZE = 10_000  # from which the peer should not be ahead


def _families(results):
    """Return `[family][work][case]`, for titles such as "sizes: min float32 (10,) axis 0"."""
    families = defaultdict(lambda: defaultdict(dict))
    for title, figures in results.items():
        family, work = work_of(title).split(": ")
        families[family][work][title.removeprefix(f"{family}: {work} ")] = figures
    return families


def _steep(family, cases):
    """Yield the cases that cost far more than their neighbours, with how many times more."""
    costs = {case: cost for case, figures in cases.items() if (cost := over(figures, "copy"))}
    values = list(costs.values())
    for index, (case, cost) in enumerate(costs.items()):
        neighbours = values[max(0, index - 1) : index + 1]
        if family != "sizes":  # where fixed costs fade, so that the next is always cheaper
            neighbours += values[index + 1 : index + 2]
        if not family.startswith(("sizes", "windows", "groups")):
            neighbours.append(statistics.median(values))  # several slow shapes in a row count too
        if cost > STEEP * min(neighbours):
            yield case, cost / min(neighbours)


def _behind(family, cases, peer):
    """Yield the cases that take longer than the peer, with how many times as long."""
    for case, figures in cases.items():
        size = int(case[1:].partition(",")[0]) if family == "sizes" else LEAST_SIZE
        if size >= LEAST_SIZE and (ratio := over(figures, peer) or 0) > 1:
            yield case, ratio


def _listed(heading, find, families):
    """Return the cases that `find` yields, with a line for each work and the worst first."""
    lines = []
    for family, works in families.items():
        for work, cases in works.items():
            if found := sorted(find(family, cases), key=lambda each: -each[1]):
                listing = "; ".join(f"{case}: {ratio:.2f}" for case, ratio in found)
                lines.append((found[0][1], f"- {work}, {family}: {listing}"))
    lines = [line for _, line in sorted(lines, reverse=True)]
    return "\n".join([f"{heading}:", *(lines or ["- none"])])


def cliffs(results, peer):
    families = _families(results)
    steep = _listed(f"Over {STEEP} times a neighbour's cost", _steep, families)
    return steep, _listed(f"Slower than {peer}", partial(_behind, peer=peer), families)


def report(results, peer):
    def cell(figures):
        if figures is None or "failed" in figures:
            return "FAILED" if figures else ""
        return "/".join(number(ratio) for each in ("copy", peer) if (ratio := over(figures, each)))

    parts = [f"Our time over that of a copy that moves as many bytes / over {peer}'s."]
    for family, works in _families(results).items():
        cases = dict.fromkeys(case for each in works.values() for case in each)
        rows = [[case, *(cell(each.get(case)) for each in works.values())] for case in cases]
        parts.append(table([family, *works], rows))
    return "\n\n".join([*parts, *cliffs(results, peer)])
