"""From the numbers of periods to the labels that `resample` gives them.

They come from our own grids, since pandas raises where a clock change skips or repeats midnight.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import grids
from .arguments import Grid
from .clocks import NANOSECONDS, is_cftime


class Ordinals(NamedTuple):
    """Some periods, counted from that of the earliest time, so that the empty ones count too."""

    values: np.ndarray
    total: int  # up to the period of the latest time
    labels: Callable[[np.ndarray], pd.Index]  # of any of them, in ascending order


def ordinals_of(grid: Grid, numbers: np.ndarray) -> Ordinals:
    """Count off some of a grid's periods."""
    if not len(times := extremes_of(grid.times)):
        return Ordinals(numbers, 0, lambda _: _like(grid, times))
    if is_cftime(times):
        default, labels = (
            grids.resampled(times.unique().to_numpy(), grid.grouper, label)[0]
            for label in (None, grid.grouper.label)
        )
        return Ordinals(default.asi8.searchsorted(numbers), len(labels), labels.take)
    counted = _divided if grids.has_fixed_length(times, grid.grouper) else _listed
    return counted(grid._replace(times=times), numbers)


def extremes_of(times: pd.Index) -> pd.Index:
    """Return the earliest and the latest of some times, if there are any. They decide the grid."""
    times = times[times.notna()] if times.hasnans else times
    if not len(times):
        return times
    return times[[0, -1] if times.is_monotonic_increasing else [times.argmin(), times.argmax()]]


def _divided(grid: Grid, numbers: np.ndarray) -> Ordinals:
    times, grouper = grid.times, grid.grouper
    length, phase, unit = grids.spacing(times, grouper, times[0])
    scale = 1000 if unit == "ns" and length % 1000 == 0 else 1  # the ticks in a number's unit
    low, high = grids.numbered(times, grouper, times[0]).tolist()
    start = low * scale + phase % scale - length * (grouper.closed == "right")
    start += length * (grouper.label == "right" and not grid.period_dtype)
    step = length // scale
    return Ordinals(
        (numbers - low) // step,
        (high - low) // step + 1,
        lambda ordinals: _as_index(grid, start + ordinals * length, unit),
    )


def _listed(grid: Grid, numbers: np.ndarray) -> Ordinals:
    times, grouper = grid.times, grid.grouper
    first = grids.first_of_periods(times[0], grouper) if grid.period_dtype else times[0]
    edges, labels, unit = grids.listed(grouper, first, times[1])
    own = labels // (1000 // NANOSECONDS[unit])
    every, places = np.unique(own, return_index=True)  # a day that a zone skips is like the next
    low, high = every.searchsorted(grids.looked_up(times, grouper, edges, unit, own)).tolist()
    labels = (edges if grid.period_dtype else labels)[places[low:]]
    return Ordinals(
        every.searchsorted(numbers) - low,
        high - low + 1,
        lambda ordinals: _as_index(grid, labels[ordinals], unit),
    )


def _as_index(grid: Grid, ticks: np.ndarray, unit: str) -> pd.Index:
    """Return labels in the zone of the grid's times, and in their unit if that holds them."""
    times = grid.times
    labels: Any = pd.Index(ticks.view(f"{times.dtype.kind}8[{unit}]"))
    with suppress(ValueError):
        labels = pd.Index(labels.array.as_unit(times.unit, round_ok=False))
    if zone := getattr(times, "tz", None):
        labels = labels.tz_localize("UTC").tz_convert(zone)
    return _like(grid, labels)


def _like(grid: Grid, labels: Any) -> pd.Index:
    """Give labels the frequency if they follow it, and make them periods if the data's were."""
    freq = grid.grouper.freq
    if grid.period_dtype:
        with suppress(TypeError, ValueError, AttributeError):  # no periods have it, as with "MS"
            return labels.to_period(pd.PeriodDtype(freq).freq)
    if isinstance(freq, pd.offsets.BusinessHour) and len(labels) and grid.grouper.label == "left":
        labels = labels[1:].insert(0, labels[0] + 0 * freq)  # the grid may start at a closing time
    if not is_cftime(labels):
        with suppress(Exception):  # pytz has errors of its own for a midnight that is skipped
            return type(labels)(labels, freq=freq)
    return labels
