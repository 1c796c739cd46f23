"""What a goal is, which workloads it needs, and a run's figures against the goals."""

import re
from collections.abc import Callable
from operator import ge, le
from typing import NamedTuple

from .markdown import number, table
from .shapes import is_round


class Measure(NamedTuple):
    unit: str
    of: Callable  # takes a workload's figures, and returns a number or None
    peers: tuple[str, ...] = ()  # that it reads
    holds: Callable = le  # between a figure and its limit


class Goal(NamedTuple):
    work: str
    titles: str  # a pattern for the start of its workloads' titles
    measure: Measure
    limit: float | None = None  # without one, the figures are only shown
    selects: bool = True  # or else it judges only workloads that run for another goal

    def covers(self, title):
        return re.match(self.titles, title) is not None

    def is_missed_by(self, value):
        return self.limit is not None and not self.measure.holds(value, self.limit)


def needs(goals, titles):
    """Return the titles of the goals' workloads, each with the peers that it is compared with."""
    return {
        title: {peer for goal in goals if goal.covers(title) for peer in goal.measure.peers}
        for title in titles
        if any(goal.selects and goal.covers(title) for goal in goals)
    }


def _shown(goal, value):
    """Return a figure, with more decimals if a miss would look like the limit."""
    if not goal.is_missed_by(value):
        return number(value)
    text = number(value)
    return f"**{f'{value:.3f}' if text == number(goal.limit) else text}**"


def _cell(goal, titles, values, results):
    found = [values[title] for title in titles if title in values]
    failed = sum("failed" in results.get(title, {}) for title in titles)
    ends = dict.fromkeys(_shown(goal, end(found)) for end in (min, max) if found)
    parts = [" to ".join(ends), f"**{failed} failed**" * bool(failed)]
    if absent := len(titles) - len(found) - failed:
        parts.append(f"{absent} not measured" if absent < len(titles) else "not measured")
    return "; ".join(filter(None, parts))


def _lines(goal, titles, results):
    """Return a goal's row, and a line about its worst workload."""
    timed = [title for title in titles if "seconds" in results.get(title, {})]
    values = {title: goal.measure.of(results[title]) for title in timed}
    values = {title: value for title, value in values.items() if value is not None}
    kinds = ([each for each in titles if is_round(each) == kind] for kind in (True, False))
    cells = [_cell(goal, each, values, results) for each in kinds]
    bound = "at least" if goal.measure.holds is ge else "at most"
    row = [goal.work, goal.measure.unit, *cells, f"{bound} {goal.limit}" if goal.limit else ""]
    if not values:
        return row, None
    worst = (min if goal.measure.holds is ge else max)(values, key=values.get)
    misses = sum(map(goal.is_missed_by, values.values()))
    verdict = f", MISSED in {misses} of {len(values)}" * bool(misses)
    return row, f"- {worst}: {number(values[worst])} {goal.measure.unit}{verdict}"


def scorecard(goals, titles, results):
    """Return the worst workloads, then a table of the goals that the run touched.

    `titles` is all there are, of which a run may have left some out.
    """
    needed, lines = needs(goals, titles), []
    for goal in goals:
        covered = list(filter(goal.covers, needed))
        if results.keys() & covered:
            lines.append(_lines(goal, covered, results))
    if not lines:
        return ""
    rows, worst = zip(*lines, strict=True)
    listing = "\n".join(["The worst workload of each row:", *filter(None, worst)])
    return f"{listing}\n\n{table(['Work', 'Measure', 'Round', 'Ordinary', 'Goal'], rows)}"
