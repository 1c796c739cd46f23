"""Try the laws that a scan relies on, on sample values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import has_nan
from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.custom import SOURCE, Associative
from cumaccess_kernels.operators.programs import Kind, as_kind, cast

_SAMPLES = 96
_ADVICE = (
    "If your data never give such states, have lift rule them out, as lift=abs would. For steps "
    "that must be taken one after another, use recurrence"
)
_GUARD = "Guard any division by 0 with np.where. "


@lru_cache(maxsize=256)
@np.errstate(all="ignore")
def check_laws(operator: Associative) -> None:
    """Raise unless `identity` changes no state and `combine` is associative, but for rounding.

    States count as equal if they give the same results, alone and joined with another.
    """
    arguments = tuple((name, _widened(kind)) for name, kind in operator.arguments)
    operator = replace(operator, arguments=arguments, fields=tuple(map(_widened, operator.fields)))
    rng, join, blank = np.random.default_rng(0), operator.combine, operator.identity

    def results(state: State, other: State) -> list[np.ndarray]:
        states = state, join(state, other), join(other, state)
        found = (
            cast(e)
            for each in states
            for e in operator.finishing.replay(*map(as_kind, each, operator.fields))
        )
        return [np.broadcast_to(each, _SAMPLES).astype(float) for each in found]

    def differing(one: State, wanted: State, other: State, is_strict: bool) -> int | None:
        for ours, theirs in zip(results(one, other), results(wanted, other), strict=True):
            counts = np.isfinite(theirs) & (is_strict | np.isfinite(ours))
            usual = np.median(abs(theirs[counts])) if counts.any() else 0
            wrong = counts & ~np.isclose(ours, theirs, 1e-6, 1e-9 * usual)
            if wrong.any():
                return int(wrong.argmax())
        return None

    for scale in _scales(operator):
        a, b, c, d = (operator.lift(_elements(operator, rng, scale)) for _ in range(4))
        for one, other, third in (a, b, c), (join(a, b), join(c, d), a):
            left, right = join(join(one, other), third), join(one, join(other, third))
            if (at := differing(left, right, d, False)) is not None:
                raise ValueError(
                    f"combine must be associative, but for a = {_shown(one, at)}, b = "
                    f"{_shown(other, at)} and c = {_shown(third, at)}, combine(combine(a, b), c) "
                    f"is {_shown(left, at)} and combine(a, combine(b, c)) is {_shown(right, at)}. "
                    f"{_ADVICE}"
                )
        for left, right in (blank, a), (a, blank), (blank, blank):
            joined, wanted = join(left, right), right if left is blank else left
            if (at := differing(joined, wanted, d, True)) is not None:
                raise ValueError(
                    f"identity must change no state, but combine({_shown(left, at)}, "
                    f"{_shown(right, at)}) is {_shown(joined, at)}. "
                    f"{_GUARD * (left is right)}{_ADVICE}"
                )


def _widened(kind: Any) -> Kind:
    """Return float64 for any float, so that rounding is far below a true difference."""
    return np.dtype(float) if isinstance(kind, np.dtype) and has_nan(kind) else kind


def _scales(operator: Associative) -> Iterator[float]:
    """Yield the sizes to try. Those of the functions' own constants find their thresholds."""
    sizes = {
        size
        for program, most in ((operator.lifting, 1e6), (operator.combining, 1e15))
        for each in program.constants
        if 1e-6 < (size := abs(float(cast(each.value)))) < most
    }
    yield from (1, 30, *sorted(sizes))


def _elements(operator: Associative, rng: np.random.Generator, scale: float) -> Element:
    """Return samples. None is negative if `combine` divides, or NaN unless it tests for that."""
    found, calls = {}, {each.function for each in operator.combining.instructions}
    for name, kind in operator.arguments:
        dtype: Any = np.dtype(kind)
        low = -1 if dtype.kind in "if" and np.true_divide.__name__ not in calls else 0
        if dtype.kind == "f":  # with so few bits, sums are exact
            unit = 2.0 ** (np.rint(np.log2(scale)) - 20)
            values = rng.integers(low << 21, 1 << 21, _SAMPLES) * unit
            values[rng.random(_SAMPLES) < 0.2 * bool(calls & {"isnan", "isfinite"})] = np.nan
        else:
            top = 1 if dtype.kind == "b" else min(max(int(scale), 3), np.iinfo(dtype).max >> 3)
            values = rng.integers(low * top, top + 1, _SAMPLES).astype(dtype)
        found["value" if name == SOURCE else name] = values
    return Element(**found)


def _shown(state: State, at: int) -> str:
    fields = [np.broadcast_to(each, _SAMPLES)[at].item() for each in state]
    texts = [f"{each:.6g}" if isinstance(each, float) else str(each) for each in fields]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
