"""From each stored format to the next. Formats name their methods, so this module does too."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from cumaccess_kernels.dtypes import NAT
from cumaccess_kernels.operators import Element, SplitMean

from ..._chunked import Summary
from ..._chunked.course import Course
from ..._chunked.states import States
from ..._hosts.periods import clock_of, is_frequency, settings_of
from ..._operations.operation import as_float

_RESET = None, None  # the key and the level of the frequency in `reset`


def with_lookups(plain: dict[str, Any]) -> dict[str, Any]:
    """Return a stored track with its labels where format 3 has them."""
    lookup = {"kind": "list", "parts": [plain["positions"], plain["labels"]]}
    return plain | {"lookups": {} if plain["labels"] is None else {None: lookup}}


def from_format_2(container: str | None, summary: Summary) -> Summary:
    """Mark the states of an xarray variable of pandas' dtypes, whose name the next batch tells."""
    if container == "xarray" and (0, "main") in summary.states:
        summary.facts["has unnamed states"] = True
    return summary


def from_format_1(
    method: str, keywords: dict[str, Any], summary: Summary, earliest: dict[Any, Any]
) -> tuple[Summary, dict[Any, Any]]:
    """Return a summary and its anchors with what format 2 adds, as far as format 1 tells it."""
    anchors = dict(earliest)
    states, facts = dict(summary.states), dict(summary.facts)
    mains = {k[0]: v for k, v in states.items() if k[1] == "main" and isinstance(v, States)}
    is_clamped = keywords.get("lower") is not None or keywords.get("upper") is not None
    for owner, main in mains.items():
        if method == "mean" and as_float(main.dtype) == np.float64:
            total, count, *rest = main.run
            with np.errstate(invalid="ignore"):
                high, _, low = SplitMean(np.dtype(float)).lift(Element(total))
            states[owner, "main"] = main._replace(run=(high, count, low, *rest))
        elif method == "drawdown" and main.dtype.kind in "iub":  # its probe has the same state
            states[owner, "overflow"] = main
        elif is_clamped:  # and so has this, but for a flag that only `gaps` needs
            states[owner, "overflow"] = main._replace(run=main.run[: 3 + (main.dtype.kind == "m")])
    if "dims" in facts:
        facts["has metadata"] = True

    course, edges = None, _edges_in_keys(keywords.get("by"), summary.keys)
    if cuts := next((each.cuts for each in mains.values() if len(each.cuts) == 3), None):
        course = _course(*(each.reshape(len(each), -1)[:, 0] for each in cuts[:2]))
        with suppress(TypeError, ValueError):  # a name that only periods have
            if is_frequency(reset := keywords.get("reset")):
                facts["frequency"] = to_offset(reset)
        if course.first.size:
            edges[_RESET] = int(course.first[0].min())
    for name, edge in edges.items():
        if anchors.get(name) is None:
            facts["edge", *name], anchors[name] = edge, np.datetime64(edge, "us")
    for name, anchor in earliest.items():
        if isinstance(anchor, pd.Timestamp):
            facts["clock", *name] = clock_of(pd.DatetimeIndex([anchor]))
    return replace(summary, states=states, facts=facts, course=course), anchors


def _edges_in_keys(by: Any, keys: list[pd.Index] | None) -> dict[Any, int]:
    """Return the earliest period of each `pd.Grouper` whose periods' numbers are midnights."""
    edges: dict[Any, int] = {}
    for key, numbers in zip(by if isinstance(by, list) else [by], keys or [], strict=False):
        is_plain = settings_of(key) and key.closed == key.label and not key.offset
        if is_plain and key.origin == "start_day" and numbers.dtype.kind == "i" and len(numbers):
            edges[key.key, key.level] = int(numbers.min())
    return edges


def _course(first: np.ndarray, last: np.ndarray) -> Course:
    """Return the course of groups of which only the first and the last period are known."""
    course = Course.blank(len(first))
    course.first[0], course.last[0] = first, last
    course.turns[0] = np.where(last > first, last, NAT)
    # A fall may have been a descent or a late row, so the labels may go on either way.
    course.moves[:] = last > first, 2 * (last < first)
    return course
