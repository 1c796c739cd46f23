"""Checks of every value of large windows, for NumPy's arrays and CuPy's.

The data have shape (before, steps, after) and no missing values.
"""

from .checks import close, same


def _close(result, right):
    close(result, right, *((1e-5, 1e-6) if result.dtype == "float32" else (1e-8, 1e-9)))


def _steps(xp, x):
    """Return how many steps there are up to each one."""
    return xp.arange(1.0, x.shape[1] + 1)[:, None]


def _doubled(combine, x, window):
    """Combine each window's values, by joining windows of half the length."""

    def joined(later, earlier, steps):
        both = later.copy()
        combine(later[:, steps:], earlier[:, :-steps], out=both[:, steps:])
        return both

    total, length = x, 1
    for bit in f"{min(window, x.shape[1]):b}"[1:]:
        total, length = joined(total, total, length), 2 * length
        if bit == "1":
            total, length = joined(total, x, length), length + 1
    return total


def check_rolling(xp, name, window, min_periods, x, result):
    right = _doubled(*((xp.maximum, x) if name == "max" else (xp.add, x.astype("f8"))), window)
    if name in ("mean", "std"):
        right /= (counts := xp.minimum(_steps(xp, x), window))
    if name == "std":  # whose root would magnify the error of this formula near 0
        right, result = _doubled(xp.add, x.astype("f8") ** 2, window) / counts - right**2, result**2
    assert xp.isnan(result[:, : min_periods - 1]).all(), "values before a window is full"
    (same if name == "max" else _close)(*(each[:, min_periods - 1 :] for each in (result, right)))


def _check_means_since(xp, starts, x, result):
    totals = xp.cumsum(x, 1, xp.float64)
    totals -= totals[:, starts] - x[:, starts]
    totals /= _steps(xp, x) - starts[:, None]
    close(result, totals, 1e-5, 1e-6)


def check_mean_by_time(xp, ticks, span, x, result):
    _check_means_since(xp, xp.searchsorted(ticks, ticks - span, "right"), x, result)


def check_mean_by_keys(xp, keys, window, x, result):
    keys = keys[order := xp.argsort(keys, kind="stable")]
    starts = xp.maximum(xp.searchsorted(keys, keys), xp.arange(len(keys)) - (window - 1))
    _check_means_since(xp, starts, x[:, order], result[:, order])


def check_ewm_mean(xp, alpha, adjust, x, result):
    """Check that the first step is right, and that each of the others follows from the last."""
    _close(result[:, 0], x[:, 0])
    shares = alpha / (1 - (1 - alpha) ** _steps(xp, x)[1:]) if adjust else alpha
    _close(result[:, 1:], result[:, :-1] + shares * (x[:, 1:] - result[:, :-1]))


def check_lagged(xp, name, x, result):
    """Check a `shift` or `diff` by one step."""
    assert xp.isnan(result[:, 0]).all(), "values at the first step"
    same(result[:, 1:], x[:, :-1] if name == "shift" else x[:, 1:] - x[:, :-1])
