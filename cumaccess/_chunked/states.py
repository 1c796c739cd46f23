"""The last states of a scan of some chunks."""

from collections.abc import Sequence
from contextlib import suppress
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import NAT
from cumaccess_kernels.operators import Element, FromFirst, Operator, State
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.windows import BeforeItsTime

from .._operations import Operation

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
    counts: bool  # whether a range's state ends with its count if it holds a value, as a window's
    promotes: bool  # whether its fields are a user's, which hold those of any earlier chunk

    def ranges(self, run: State) -> tuple[Operator, list[State], State]:
        """Return the operator of a range, the states of ranges in a run's, and the other fields."""
        if not isinstance(self.one_run, BeforeItsTime):
            return self.one_run, [run], ()
        half = len(run) // 2
        return self.one_run.inner, [run[:half], run[half:-1]], run[-1:]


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

    def is_blank(self, operation: Operation) -> bool:
        """Tell whether these can go on in any dtype at all."""
        return operation.is_blank is not None and bool(operation.is_blank(self.run).all())

    def blank(self) -> "States":
        """Return states that have had no value in a form that suits any dtype."""
        return self._replace(dtype=None, form=None)

    def positions(self) -> np.ndarray:
        """Return those of extremes. Without a form, that is all that could be one."""
        if not self.form:
            return np.ravel([each for each in self.run if each.dtype == np.int64])
        return np.ravel([each[1] for each in self.form.ranges(self.run)[1]])

    def lane(self, index: int) -> "States":
        """Return the states of one lane."""
        return self._with(tuple([field[:, index] for field in self.run + self.cuts]))

    def take(self, groups: np.ndarray) -> "States":
        """Keep some groups."""
        return self._with(tuple([_taken(field, groups) for field in self.run + self.cuts]))

    def beside(self, others: Sequence["States"]) -> "States":
        """Add other groups. All take the form of the last."""
        last = others[-1]
        parts = [
            each.fields(last.form, last.run[0].shape[1:]) if last.form else each.run + each.cuts
            for each in (self, *others)
        ]
        return last._with(tuple(map(np.concatenate, zip(*parts, strict=True))))

    def _with(self, state: State) -> "States":
        width = len(self.run)
        return States(self.dtype, self.masked, state[:width], state[width:], self.form)

    def fields(self, form: Form, lanes: tuple[int, ...]) -> State:
        """Return these as states of a later chunk, which may be cut otherwise, or hold floats."""
        shape = self.run[0].shape
        check_lanes(shape[1:], lanes)
        run = self.run
        if self.dtype is None:
            run = form.identity[: form.width]
        elif isinstance(form.one_run, FromFirst) and len(run) > len(form.one_run.blank):
            run = self._with_opening(form, form.one_run)
        elif form.promotes:
            pairs = zip(run, form.identity, strict=False)
            run = tuple(field.astype(blank.dtype, copy=False) for field, blank in pairs)
        elif (self.dtype, self.masked) != (form.dtype, form.masked):
            run = self._as_floats(form)
        elif len(run) != form.width:  # a flag that a mask adds or saves
            run = (run + _lifted(form.one_run, run, form.dtype)[len(run) :])[: form.width]
        blank = form.identity[len(run) :]
        if run is self.run and len(self.cuts) == len(blank):
            return run + self.cuts
        cuts = self.cuts if len(self.cuts) == len(blank) else blank
        return tuple(np.broadcast_to(field, shape) for field in run + cuts)

    def _with_opening(self, form: Form, operator: FromFirst) -> State:
        """Do that for the run's own fields and, apart from those, for what it starts from."""
        if (self.dtype, self.masked, len(self.run)) == (form.dtype, form.masked, form.width):
            return self.run
        inner, blank = operator.inner, operator.blank
        form = form._replace(one_run=inner, identity=inner.identity, width=len(inner.identity))
        own = self._replace(run=self.run[: -len(blank)], cuts=())
        opening = zip(self.run[-len(blank) :], blank, strict=True)
        return own.fields(form, own.run[0].shape[1:]) + tuple(a.astype(b.dtype) for a, b in opening)

    def _as_floats(self, form: Form) -> State:
        """Go on from integers with floats, as a table must that gets its first missing value."""
        holds_value = self.run[0].dtype != form.identity[0].dtype
        is_stuck = holds_value and not form.converts
        if not widens(self.dtype, form.dtype) or self.masked != form.masked or is_stuck:
            raise refusal(*(f"{'masked ' * each.masked}{each.dtype}" for each in (self, form)))
        operator, ranges, others = form.ranges(self.run)

        def converted(state: State) -> State:
            lifted, blank = _lifted(operator, state, form.dtype), operator.identity
            if not holds_value:
                return state + lifted[len(state) :]
            if form.counts:
                return (*choose(state[-1] > 0, lifted, operator.empty)[:-1], state[-1])
            first = lifted[0]
            if self.masked and state[0].dtype == np.int64:  # an extreme of no value is at a limit
                is_limit = np.isin(state[0], (NAT, -1 - NAT)) & ~np.isfinite(blank[0])
                first = np.where(is_limit, blank[0], first)
            return (first, *state[1:], *lifted[len(state) :])

        return sum(map(converted, ranges), ()) + others

    def in_unit(self, dtype: np.dtype) -> "States":
        """Return the states of dates or durations in a finer unit."""
        first, *rest = self.run
        if first.dtype == np.int64 and sum(each.dtype == np.int64 for each in rest) > 1:
            raise refusal(self.dtype, dtype)  # a sum with bounds

        def finer(field: np.ndarray) -> np.ndarray:
            counts = field.view(np.int64)
            kept = np.isin(counts, _NO_TIMES) & (field.dtype.kind == "m")
            times = in_finer_unit(np.where(kept, 0, counts).view(self.dtype), dtype)
            return np.where(kept, counts, times.view(np.int64)).view(field.dtype)

        rest = [finer(each) if each.dtype.kind == "m" else each for each in rest]
        if rest and rest[0].dtype.kind == "f":  # the estimate by which a probe finds overflows
            rest[0] = rest[0] * np.ones((), self.dtype).astype(dtype).view(np.int64)
        return States(dtype, self.masked, (finer(first), *rest), self.cuts)

    def _is_wider_than(self, later: "States") -> bool:
        if not (self.form and self.form.promotes):
            return widens(later.dtype, self.dtype)
        pairs = zip(self.run, later.run, strict=True)
        return not all(np.can_cast(ours.dtype, theirs.dtype) for ours, theirs in pairs)

    def then(
        self, later: Sequence["States"], places: Sequence[np.ndarray | None], count: int
    ) -> "States":
        """Take in later chunks, whose groups have these `places` among `count`, if any."""
        states = self
        own: State = ()
        for each, at in zip(later, places, strict=True):
            form = states.form if states.form and states._is_wider_than(each) else each.form
            assert form
            lanes = each.run[0].shape[1:]
            left, right = states.fields(form, lanes), each.fields(form, lanes)
            if at is not None:
                if not (own and all(map(is_, left, own))):  # one copy serves all the chunks
                    own = tuple(map(_padded, left, form.identity, [count] * len(left)))
                left = tuple([_taken(field, at) for field in own])
            with np.errstate(all="ignore"):
                states = States.of(form, form.operator.combine(left, right))
            if at is not None:
                for field, new in zip(own, states.run + states.cuts, strict=True):
                    field[at] = new
                states = states._with(own)
        return states


def _lifted(operator: Operator, state: State, dtype: np.dtype) -> State:
    """Return an operator's states for elements that are the first field of others, and present."""
    position = None if operator.counter is None else state[1]
    constants = {each.name: np.int64(0) for each in operator.inputs if each.default is None}
    with np.errstate(all="ignore"):
        return operator.lift(Element(state[0].astype(dtype), position, **constants))


def check_lanes(earlier: tuple[int, ...], later: tuple[int, ...]) -> None:
    """Raise unless two chunks have the same lanes."""
    if earlier != later:
        raise ValueError(f"the other axes must keep the shape {earlier}, not have {later}")


def refusal(earlier: object, later: object) -> TypeError:
    """Return the error for a dtype that cannot follow another."""
    return TypeError(f"the data must stay {earlier} throughout, not turn into {later}")


def in_finer_unit(times: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return dates or durations in a unit at least as fine, where NumPy may wrap silently."""
    with suppress(OverflowError):  # which only its later versions raise
        finer = times.astype(dtype)
        if not ((finer.astype(times.dtype) != times) & ~np.isnat(times)).any():
            return finer
    present = times[~np.isnat(times)]
    farthest = present[abs(present.astype(np.int64)).argmax()]
    raise ValueError(f"{farthest} does not fit {dtype}, the finest unit among the batches")


def _taken(field: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`take` is the quicker, but would first copy all of a field that is not contiguous."""
    return field.take(groups, 0) if field.flags.c_contiguous else field[groups]


def _padded(field: np.ndarray, blank: Any, count: int) -> np.ndarray:
    return np.concatenate([field, np.full((count - len(field), *field.shape[1:]), blank)])


def widens(earlier: object, later: object) -> bool:
    """Tell whether a scan of integers can go on with data of a later dtype, which is float64."""
    return isinstance(earlier, np.dtype) and np.can_cast(earlier, np.int64) and later == np.float64
