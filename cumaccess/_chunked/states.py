"""The last states of a scan of some chunks."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import NAT
from cumaccess_kernels.operators import Element, Operator, State

_NO_TIMES = NAT, NAT + 1, -1 - NAT  # what an extreme holds before its first value


class Form(NamedTuple):
    """What the states of a chunk's scan are like."""

    dtype: np.dtype  # of the data
    masked: bool
    one_run: Operator
    operator: Operator  # the same, wrapped for resets or periods
    identity: State  # of that, which takes long to ask for
    width: int  # how many of its fields are those of one run
    converts: bool  # whether a state of integers can be turned into one of floats


class States(NamedTuple):
    """A state for each group, along the first axis of every field, and for each lane."""

    dtype: Any  # of the data, or None if the runs have had no value, and so suit any form
    masked: bool
    run: State  # of the run that the next chunk may go on with
    cuts: State  # what the wrapper for resets or for periods adds
    form: Form | None = None  # which is not stored: the next batch brings its own

    @classmethod
    def of(cls, form: Form, state: State) -> "States":
        """Return some states of a form's operator, normalized."""
        with np.errstate(all="ignore"):
            state, count = form.operator.normalize(state), form.width
        return cls(form.dtype, form.masked, state[:count], state[count:], form)

    @property
    def nbytes(self) -> int:
        """The size of the fields."""
        return sum(field.nbytes for field in self.run + self.cuts)

    def blank(self) -> "States":
        """Return states that have had no value in a form that suits any dtype."""
        return self._replace(dtype=None, form=None)

    def positions(self) -> np.ndarray:
        """Return those of extremes. A state that sets its last time apart has two."""
        second = [self.run[len(self.run) // 2 + 1]] if len(self.run) > 4 else []
        return np.ravel([self.run[1], *second])

    def lane(self, index: int) -> "States":
        """Return the states of one lane."""
        run, cuts = (tuple(field[:, index] for field in each) for each in (self.run, self.cuts))
        return self._replace(run=run, cuts=cuts)

    def fields(self, form: Form, lanes: tuple[int, ...]) -> State:
        """Return these as states of a later chunk, which may be cut otherwise, or hold floats."""
        shape = self.run[0].shape
        if shape[1:] != lanes:
            raise ValueError(f"the other axes must keep the shape {shape[1:]}, not have {lanes}")
        run = self.run
        if self.dtype is None:
            run = form.identity[: form.width]
        elif (self.dtype, self.masked) != (form.dtype, form.masked):
            run = self._as_floats(form)
        elif len(run) != form.width:  # a flag that a mask adds or saves
            run = (run + self._lifted(form)[len(run) :])[: form.width]
        blank = form.identity[len(run) :]
        if run is self.run and len(self.cuts) == len(blank):
            return run + self.cuts
        cuts = self.cuts if len(self.cuts) == len(blank) else blank
        return tuple(np.broadcast_to(field, shape) for field in run + cuts)

    def _as_floats(self, form: Form) -> State:
        """Go on from integers with floats, as a table must that gets its first missing value."""
        first, *rest = self.run
        holds_value = first.dtype != form.identity[0].dtype
        is_stuck = holds_value and not form.converts
        old, new = (f"{'masked ' * each.masked}{each.dtype}" for each in (self, form))
        refusal = TypeError(f"the data must stay {old} throughout, not turn into {new}")
        if not widens(self.dtype, form.dtype) or self.masked != form.masked or is_stuck:
            raise refusal
        lifted = self._lifted(form)
        if not holds_value:
            return self.run + lifted[len(self.run) :]
        # An extreme that has had no value is at a limit.
        if self.masked and first.dtype == np.int64:
            blank = form.identity[0]
            is_limit = np.isin(first, (NAT, -1 - NAT)) & ~np.isfinite(blank)
            lifted = (np.where(is_limit, blank, lifted[0]), *lifted[1:])
        # The other fields stay, among any that only floats have.
        fields = [rest.pop(0) if rest and rest[0].dtype == e.dtype else e for e in lifted[1:]]
        if rest:
            raise refusal
        return (lifted[0], *fields)

    def _lifted(self, form: Form) -> State:
        """Return the states of a later form for elements that are the first field, and present."""
        position = None if form.one_run.counter is None else self.run[1]
        constants = {each.name: np.int64(0) for each in form.one_run.inputs if each.default is None}
        element = Element(self.run[0].astype(form.dtype), position, **constants)
        with np.errstate(all="ignore"):
            return form.one_run.lift(element)

    def in_unit(self, dtype: np.dtype) -> "States":
        """Return the states of dates or durations in a finer unit."""
        if sum(each.dtype == np.int64 for each in self.run) > 2:  # a sum with bounds
            raise TypeError(f"the data must stay {self.dtype} throughout, not turn into {dtype}")
        first, *rest = self.run
        counts = first.view(np.int64)
        kept = np.isin(counts, _NO_TIMES) & (first.dtype.kind == "m")
        times = in_finer_unit(np.where(kept, 0, counts).view(self.dtype), dtype)
        finer = np.where(kept, counts, times.view(np.int64)).view(first.dtype)
        if rest and rest[0].dtype.kind == "f":  # the estimate by which a probe finds overflows
            rest[0] = rest[0] * np.ones((), self.dtype).astype(dtype).view(np.int64)
        return States(dtype, self.masked, (finer, *rest), self.cuts)

    def then(self, later: "States", places: np.ndarray | None, count: int) -> "States":
        """Take in a later chunk, whose groups have these `places` among `count`, if it has any."""
        form = self.form if self.form and widens(later.dtype, self.dtype) else later.form
        assert form
        lanes, operator = later.run[0].shape[1:], form.operator
        left, right = self.fields(form, lanes), later.fields(form, lanes)
        with np.errstate(all="ignore"):
            if places is None:
                return States.of(form, operator.combine(left, right))
            grown = tuple(map(_padded, left, form.identity, [count] * len(left)))
            joined = operator.combine(tuple(field[places] for field in grown), right)
        for field, new in zip(grown, joined, strict=True):
            field[places] = new
        return States.of(form, grown)


def in_finer_unit(times: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return dates or durations in a unit at least as fine, where NumPy may wrap silently."""
    with suppress(OverflowError):  # which only its later versions raise
        finer = times.astype(dtype)
        if not ((finer.astype(times.dtype) != times) & ~np.isnat(times)).any():
            return finer
    present = times[~np.isnat(times)]
    farthest = present[abs(present.astype(np.int64)).argmax()]
    raise ValueError(f"{farthest} does not fit {dtype}, the finest unit among the batches")


def _padded(field: np.ndarray, blank: Any, count: int) -> np.ndarray:
    return np.concatenate([field, np.full((count - len(field), *field.shape[1:]), blank)])


def widens(earlier: object, later: object) -> bool:
    """Tell whether a scan of integers can go on with data of a later dtype, which is float64."""
    return isinstance(earlier, np.dtype) and np.can_cast(earlier, np.int64) and later == np.float64
