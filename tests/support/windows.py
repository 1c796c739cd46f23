"""Windows, exponential weights and shifts, each evaluated directly, and random calls of them.

A call's name is an Accumulator's, such as "rolling.mean", "ewm.var" or "shift", and one dict holds
the keywords of the windows and of their method.
"""

import zlib
from bisect import bisect_left, bisect_right

import numpy as np
import pandas as pd

import cumaccess as ca

from .cases import random_keys
from .serial import runs_of

nan, inf = np.nan, np.inf

STATISTICS = (
    *("count", "sum", "prod", "mean", "var", "std", "sem", "skew", "kurt", "min", "max"),
    *("first", "last", "argmin", "argmax", "logsumexp", "cov", "corr"),
)
WEIGHTED = "sum", "mean", "var", "std", "cov", "corr"
ROLLING, EXPANDING = ([f"{family}.{e}" for e in STATISTICS] for family in ("rolling", "expanding"))
EWM, LAGGED = [f"ewm.{each}" for each in WEIGHTED], ["shift", "diff"]
NAMES = [*ROLLING, *EXPANDING, *EWM, *LAGGED]
OF_METHODS = "other", "ddof", "bias", "ties", "numeric_only"

X = np.array([1.0, 2, 4, 8])
DAYS = np.arange("2020-01-01", "2020-01-05", dtype="M8[D]")


def run(data, name, axis=None, **keywords):
    """Make a call: by `.cum` if the data have it, and then with `axis` as xarray's dimension."""
    family, _, statistic = name.partition(".")
    own = {key: keywords.pop(key) for key in OF_METHODS if statistic and key in keywords}
    if not hasattr(data, "cum"):
        opened = getattr(ca, family)(data, axis=axis, **keywords)
    elif not isinstance(axis, str):
        opened = getattr(data.cum, family)(**keywords)
    elif family == "rolling":
        opened = data.cum.rolling({axis: keywords.pop("window")}, **keywords)
    else:
        opened = getattr(data.cum, family)(axis, **keywords)
    return getattr(opened, statistic)(**own) if statistic else opened


def _deviations(values, weights=None):
    values = values - values[-1]  # so that those of a constant are 0
    return values - np.average(values, weights=weights)


def _of_moments(statistic, x, y, weights, freedom):
    dx, dy = _deviations(x, weights), _deviations(y, weights)
    if statistic == "corr":
        return weights @ (dx * dy) / np.sqrt(weights @ dx**2) / np.sqrt(weights @ dy**2)
    covariance = weights @ (dx * dy) / freedom if freedom > 0 else nan
    return np.sqrt(covariance) if statistic in ("std", "sem") else covariance


def _of_values(statistic, x, y, positions, ddof, ties):
    """Return the statistic of the values that are present in one window."""
    n = len(x)
    if statistic in ("sum", "prod"):
        return getattr(np, statistic)(x)
    if statistic == "logsumexp":
        return np.logaddexp.reduce(x, initial=-inf)
    if n == 0:
        return nan
    if statistic in ("mean", "min", "max"):
        return getattr(np, statistic)(x)
    if statistic in ("first", "last"):
        return x[0 if statistic == "first" else -1]
    if statistic in ("argmin", "argmax"):
        return positions[x == getattr(np, statistic[3:])(x)][0 if ties == "first" else -1]
    if statistic in ("skew", "kurt"):
        m2, m3, m4 = (np.mean(_deviations(x) ** power) for power in (2, 3, 4))
        if statistic == "skew":
            return np.sqrt(n * (n - 1)) / (n - 2) * m3 / m2**1.5 if n > 2 else nan
        return (n - 1) / (n - 2) / (n - 3) * ((n + 1) * m4 / m2**2 - 3 * (n - 1)) if n > 3 else nan
    found = _of_moments(statistic, x, y, np.ones(n), n - ddof)
    return found / np.sqrt(n) if statistic == "sem" else found


def _extent(step, times, window, center, closed):
    """Return the steps of a run that are in one window. `times` ascend, and are in nanoseconds."""
    left, right = closed in ("left", "both"), closed not in ("left", "neither")
    if isinstance(window, int):
        end = step + ((window - 1) // 2 if center else 0)
        return slice(max(end - window + 1 - left, 0), max(end + right, 0))
    now = times[step]
    stop = step + 1 if right else bisect_left(times, now)
    if window is None:
        return slice(0, stop)
    span = pd.Timedelta(window).value
    first = 2 * now - (span if center else 2 * span)  # doubled, since half a span may not be whole
    start = (bisect_left if left else bisect_right)(times, first, key=lambda time: 2 * time)
    if center:
        stop = (bisect_right if right else bisect_left)(times, 2 * now + span, key=lambda t: 2 * t)
    return slice(start, stop)


def _window(statistic, step, x, y, positions, times, window=None, min_periods=None, **keywords):
    held = _extent(step, times, window, keywords.get("center"), keywords.get("closed"))
    fewest = (window if isinstance(window, int) else 1) if min_periods is None else min_periods
    present = ~np.isnan(x[held]) & ~np.isnan(y[held])
    if statistic == "count":
        return present.sum() if len(present) >= fewest else nan
    if present.sum() < fewest:
        return nan
    values = (each[held][present] for each in (x, y, positions))
    return _of_values(statistic, *values, keywords.get("ddof", 0), keywords.get("ties", "first"))


def _alpha(com=None, span=None, halflife=None, alpha=None):
    if com is not None or span is not None:
        return 2 / (1 + span) if com is None else 1 / (1 + com)
    return alpha or 1 - 0.5 ** (1 / halflife)


def _ewm(statistic, step, x, y, times, min_periods=0, adjust=True, ignore_na=False, **keywords):
    bias = keywords.pop("bias", False)
    present = ~np.isnan(x[: step + 1]) & ~np.isnan(y[: step + 1])
    if present.sum() < max(min_periods or 0, 1):
        return nan
    x, y = x[: step + 1][present], y[: step + 1][present]
    if by_time := not isinstance(keywords.get("halflife") or 0, int | float):
        decay, halflife = 0.5, pd.Timedelta(keywords["halflife"]).value
        clock = (np.array(times[: step + 1]) - times[step]) / halflife
    else:
        decay = 1 - _alpha(**keywords)
        clock = np.cumsum(present) if ignore_na else np.arange(step + 1)
    then = clock[present]
    if statistic == "sum":
        return decay ** (clock[-1] - then) @ x
    weights = decay ** (then[-1] - then)
    if not adjust:  # each value takes its share, and leaves the rest to all before it
        old = decay ** np.diff(then)
        past = old if by_time else old / (old + 1 - decay)
        weights = np.append(1, 1 - past) * np.append(np.cumprod(past[::-1])[::-1], 1)
    if statistic == "mean":
        return np.average(x, weights=weights)
    pairs = 2 * weights[1:] @ np.cumsum(weights)[:-1]
    return _of_moments(statistic, x, y, weights, weights.sum() if bias else pairs / weights.sum())


def _lagged(name, step, x, periods=1, fill_value=None):
    inside = 0 <= step - periods < len(x)
    shifted = x[step - periods] if inside else nan if fill_value is None else fill_value
    return shifted if name == "shift" else x[step] - shifted


@np.errstate(all="ignore")
def directly(name, x, axis=0, *, by=None, reset=None, other=None, at=None, **keywords):
    """Return a call's result as float64, with NaN for missing, or -1 for a position.

    `by` is a list of arrays. `at` chooses some steps along the axis, and only those are returned.
    """
    x, (family, _, statistic) = np.asarray(x, float), name.partition(".")
    length = x.shape[axis]
    wanted = np.isin(np.arange(length), range(length) if at is None else at)
    given = [each for each in map(keywords.pop, ("on", "times"), [None] * 2) if each is not None]
    times = np.asarray(given[0]) if given else np.arange(length)
    if times.dtype.kind in "mM":
        times = times.astype(f"{times.dtype.char}8[ns]").astype(np.int64)

    def lanes(values):
        if np.shape(values) == (length,):
            values = np.reshape(values, (-1, *[1] * (x.ndim - 1 - axis % x.ndim)))
        return np.moveaxis(np.broadcast_to(values, x.shape), axis, -1).reshape(-1, length)

    keys = [0] * length
    if by:
        keys = zip(*(np.asarray(key, object) for key in by), strict=True)
        keys = [None if any(map(pd.isna, key)) else key for key in keys]
    others = lanes(x if other is None else np.asarray(other, float))
    results, runs, cut_by = np.full(lanes(x).shape, nan), [], None
    for result, values, seconds, resets in zip(
        results, lanes(x), others, lanes(False if reset is None else reset), strict=True
    ):
        if not np.array_equal(resets, cut_by):
            runs, cut_by = list(map(np.array, runs_of(keys, resets.tolist()))), resets
        for run in (each for each in runs if wanted[each].any()):
            own, second, when = values[run], seconds[run], times[run]
            when = (-when if when[0] > when[-1] else when).tolist()
            for step in np.flatnonzero(wanted[run]).tolist():
                if family == "ewm":
                    found = _ewm(statistic, step, own, second, when, **keywords)
                elif statistic:
                    found = _window(statistic, step, own, second, run, when, **keywords)
                else:
                    found = _lagged(name, step, own, **keywords)
                result[run[step]] = found
    results = np.where(np.isnan(results), -1, results) if "arg" in name else results
    results = np.moveaxis(results.reshape(*np.delete(x.shape, axis), length), -1, axis)
    return results if at is None else results.take(at, axis)


def random_times(rng, length):
    """Return ascending dates, about a second apart, with repeats and some long gaps."""
    gaps = rng.choice([0, 1, 2, 3, 20], length, p=[0.3, 0.4, 0.15, 0.13, 0.02])
    return (np.datetime64("2020-01-01", "s") + np.cumsum(gaps)).astype(
        f"M8[{rng.choice(['s', 'ms', 'ns'])}]"
    )


def random_window_call(name, seed, shapes, looks_ahead=True, cuts=None):
    """Return the name, the data, the axis and the keywords of a call.

    Times are given as an array, and ascend. `cuts` is "", "by", "reset" or "by reset".
    """
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    (family, _, statistic), (shape, axis) = name.partition("."), pick(*shapes)
    length, dtype = shape[axis], pick("float64", "float64", "float32", "int32")

    def values(shape, dtype):
        found = rng.integers(-20, 21, shape)
        if statistic == "prod":  # no product may leave the range
            found = np.where(found < 0, -1, 1) * (1 + (rng.random(shape) < min(0.5, 10 / length)))
        if dtype == "int32":
            return found.astype(dtype)
        missing = rng.random(shape) < pick(0, 0.1, 0.1, 0.5)
        return np.where(missing, nan, found / (1 if statistic == "prod" else 2)).astype(dtype)

    def beside():
        return pick((length,), shape, (*shape[:-1], 1))

    x, by_time = values(shape, dtype), pick(False, False, True)
    size = pick(0, 1, 2, 3, 4, 5, 8, 20, length // 7 + 1, length // 2 + 1, length, 2 * length + 1)
    closed = pick(None, None, None, "right", "left", "both", "neither")
    keywords = {"min_periods": pick(None, 0, 1, 1, 3), "closed": closed}
    if family == "rolling":
        keywords |= {"window": size, "center": looks_ahead and pick(False, False, True)}
        if by_time:
            keywords |= {"window": f"{size + 1}s", "on": random_times(rng, length)}
        elif keywords["min_periods"]:
            keywords["min_periods"] = min(keywords["min_periods"], size)
    elif family == "expanding":
        keywords |= {"on": random_times(rng, length)} if by_time else {}
    elif family == "ewm":
        keywords = {"min_periods": pick(0, 0, 1, 3), "ignore_na": pick(False, True)}
        keywords["adjust"] = statistic == "sum" or pick(True, False)
        if by_time:
            keywords |= {"halflife": pick("7s", "500s"), "times": random_times(rng, length)}
        else:
            keywords |= pick({"com": 1.5}, {"span": 20}, {"halflife": 300}, {"alpha": 0.25})
    else:
        sign = pick(1, 1, -1) if looks_ahead else 1
        keywords = {"periods": sign * size, "fill_value": pick(None, None, 0, 7)}

    if statistic in ("cov", "corr"):
        keywords["other"] = values(pick((length,), shape), pick("float64", dtype))
    if statistic in ("var", "std", "sem", "cov"):
        keywords |= {"bias": pick(False, True)} if family == "ewm" else {"ddof": pick(0, 1, 2)}
    if statistic in ("argmin", "argmax"):
        keywords["ties"] = pick("first", "last")
    cuts = pick("", "", "by", "by", "reset", "by reset") if cuts is None else cuts
    if "by" in cuts:
        keywords["by"] = [random_keys(rng, length) for _ in range(pick(1, 1, 1, 2))]
    if "reset" in cuts:
        keywords["reset"] = rng.random(beside()) < pick(0.3, 0.02, 2 / length)
    return name, x, axis, keywords


def assert_close(actual, wanted):
    """Compare a result with the direct one, by a tolerance that suits these calls."""
    actual = np.asarray(actual)
    tolerance = {"float32": 2e-6, "float64": 1e-9}.get(actual.dtype.name, 0)
    np.testing.assert_allclose(actual, wanted, tolerance, tolerance)


def check_window_call(backend, name, x, axis, keywords, most=400):
    """Run a call with its inputs where its data are, and check about `most` of its results."""
    moved = dict(keywords)
    for key in {"reset", "other"} & set(keywords):
        moved[key] = backend.view(keywords[key])
    if "by" in keywords:
        moved["by"] = list(map(backend.view, keywords["by"]))
    data, length = backend.view(x), x.shape[axis]
    result = run(data, name, axis, engine=backend.engine, **moved)
    assert type(result) is type(data)
    count = max(most * length // x.size, 4)
    at = np.unique([0, length - 1, *np.random.default_rng(0).permutation(length)[:count]])
    assert_close(backend.get(result).take(at, axis), directly(name, x, axis, at=at, **keywords))


def run_on(engine, name, x, axis=None, **keywords):
    data = engine.view(np.asarray(x))
    return engine.get(run(data, name, axis, engine=engine.engine, **keywords))


def noise(shape, dtype=float, missing=0.05):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < missing, nan, rng.normal(size=shape)).astype(dtype)
