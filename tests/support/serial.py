"""Every scan with every keyword, as a plain loop over Python's numbers."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

nan, inf = math.nan, math.inf
NEUTRAL = {"cumsum": 0, "cumprod": 1, "cumcount": 0, "streak": 0, "logcumsumexp": -inf}


def runs_of(keys, resets):
    """Return the positions in each run of each group. A key of None is in none."""
    groups = defaultdict(list)
    for position, (key, starts) in enumerate(zip(keys, resets, strict=True)):
        if key is not None:
            if starts or not groups[key]:
                groups[key].append([])
            groups[key][-1].append(position)
    return [run for runs in groups.values() for run in runs]


class Running:
    """What is known of a run so far."""

    def __init__(self, name, ties="first", ddof=0, relative=False):
        self.name, self.ties, self.ddof, self.relative = name, ties, ddof, relative
        self.y, self.where = NEUTRAL.get(name, nan), -1
        self.count = self.total = self.squares = 0

    def begin(self, initial):
        self.y, self.count = initial, 1

    def step(self, x, decay, lower, upper):
        y = decay * self.y + x
        self.y = y if y != y or isinstance(y, complex) else min(max(y, lower), upper)

    def take(self, x, position, rule):
        name, y = self.name, self.y
        if name == "cumsum":
            self.step(x, *rule)
        elif name == "cumprod":
            self.y = y * x
        elif name == "streak":
            self.y = y + 1 if x and x == x else 0
        elif name == "logcumsumexp":
            top = max(x, y)
            self.y = x + y if x != x or y != y else top + math.log1p(math.exp(min(x, y) - top))
        elif not self.count or y == y:
            better = x < y if name.endswith("min") else x > y
            tie = x == y and (position < self.where) == (self.ties == "first")
            if not self.count or x != x or better or tie:
                self.y, self.where = x, position
        self.count, self.total, self.squares = self.count + 1, self.total + x, self.squares + x * x

    def show(self, x):
        name, count = self.name, self.count
        if name == "drawdown":
            fall = 0 if x == self.y else np.float64(x) - self.y
            return fall / abs(self.y) if self.relative and fall else fall
        if name == "cummean":
            return self.total / count if count else nan
        if name in ("cumvar", "cumstd"):  # exact, since the data are small multiples of 1/2
            spread = count * self.squares - self.total**2
            variance = spread / count / (count - self.ddof) if count > self.ddof else nan
            return variance if name == "cumvar" else variance**0.5
        return count if name == "cumcount" else self.where if "arg" in name else self.y


def fill(result, values, run, limit=None):
    last, age = nan, 0
    for position in run:
        last, age = (last, age + 1) if math.isnan(values[position]) else (values[position], 0)
        result[position] = last if age <= (limit or inf) else nan


@np.errstate(all="ignore")
def serial(
    name,
    x,
    axis=0,
    *,
    skipna=False,
    gaps="fill",
    reverse=False,
    exclusive=False,
    initial=None,
    by=None,
    reset=None,
    decay=None,
    lower=-inf,
    upper=inf,
    **others,
):
    """Return a scan as float64 or complex128, with NaN for missing. `by` is a list of arrays."""
    x = np.asarray(x)
    length, missing = x.shape[axis], -1 if "arg" in name else nan
    skips = name == "cumcount" or (skipna and name != "streak")

    def lanes(values):
        if np.shape(values) == (length,):
            values = np.reshape(values, (-1, *[1] * (x.ndim - 1 - axis)))
        return np.moveaxis(np.broadcast_to(values, x.shape), axis, -1).reshape(-1, length).tolist()

    keys = zip(*(np.asarray(key, object) for key in by or [[0] * length]), strict=True)
    keys = [None if any(map(pd.isna, key)) else key for key in keys]
    shape = tuple(np.delete(x.shape, axis))
    if 0 < np.ndim(initial) < x.ndim:
        initial = np.expand_dims(np.broadcast_to(initial, shape), axis)
    starts = lanes(initial)
    rules = map(zip, lanes(1 if decay is None else decay), lanes(lower), lanes(upper))
    given = lanes(x), lanes(reset), map(list, rules), starts
    steps_if_skipped = decay is not None or np.ndim(lower) or np.ndim(upper)
    results = []
    for values, resets, rule, starts in zip(*given, strict=True):
        result = [missing] * length
        for run in runs_of(keys, resets):
            if name.endswith("fill"):
                fill(result, values, run[:: -1 if name == "bfill" else 1], **others)
                continue
            running = Running(name, **others)
            if (start := starts[run[-1 if reverse else 0]]) is not None:
                running.begin(start)
            for position in run[:: -1 if reverse else 1]:
                value = values[position]
                before, skipped = running.show(value), skips and value != value
                if not skipped:
                    running.take(value, position, rule[position])
                elif steps_if_skipped:
                    running.step(0, *rule[position])
                fills = (
                    exclusive
                    or name in ("cumcount", "streak")
                    or (gaps == "fill" and name != "logcumsumexp")
                )
                if not (skipped and gaps == "keep") and (running.count or fills):
                    result[position] = before if exclusive else running.show(value)
        results.append(result)
    dtype = complex if np.iscomplexobj(x) or np.iscomplexobj(decay) else float
    return np.moveaxis(np.array(results, dtype).reshape(*shape, length), -1, axis)
