"""From a scan's arguments to its job."""

from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from cumaccess_kernels.dtypes import BOOL, for_kernels, kind_of, native
from cumaccess_kernels.jobs import Operand, Scan
from cumaccess_kernels.operators import Operator
from cumaccess_kernels.operators.words import packed_dtype
from cumaccess_kernels.views import dense_strides

from .. import _engines
from .._arrays import Array, HostArray, MaskedArray
from .._checks import (
    ENGINES,
    GAPS,
    TIES,
    Engine,
    Gaps,
    Ties,
    as_integer,
    check_axis,
    check_choice,
    check_dtype,
    check_flag,
    describe_kinds,
)
from .._chunks.states import Form
from .._groups import Groups, keys_in
from .._operations import (
    CLAMPED,
    DECAYED,
    DRAWDOWN,
    LOGSUMEXP,
    MAGNITUDES,
    RELATIVE_DRAWDOWN,
    STD,
    SUM,
    VAR,
    Operation,
    check_source,
)
from .._overflow import may_not_wrap, on_host, refuse_overflow
from .._prepare import Prepared, Rules, check_out, makes_requests, prepare
from .._reductions.request import Request as Reduction
from .._sides import Bound, beside, check_place, constant, mask_of
from . import assembly
from .carries import carried
from .given import NOTHING, Given, check_bounds, check_decay, check_reset, unbounded
from .initial import Initial, check_initial
from .masks import result_mask

_FUNCTIONS = {"logsumexp": "logcumsumexp", "streak": "streak", "drawdown": "drawdown"}


class Request(NamedTuple):
    """An operation with the keywords that do not depend on the data, checked."""

    operation: Operation
    skipna: bool
    gaps: Gaps
    reverse: bool
    exclusive: bool
    engine: Engine | None
    dtype: np.dtype | None = None
    ties: Ties = "first"
    ddof: int = 0
    rules: Rules = Rules()
    probe: bool = False  # whether it finds where the total overflows, and not the total
    unbounded: tuple[str, ...] = ()  # the sides on which the probe of a clamped sum looks
    hides_keyless: bool = True  # or else a missing key is one more group

    @property
    def name(self) -> str:
        """That of the array function, and of pandas' method."""
        return _FUNCTIONS.get(self.operation.name) or "cum" + self.operation.name

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype of the result, unless a missing key makes it float64."""
        return self.operation.result_dtype(source) if self.dtype is None else self.dtype

    def taken_in(self, source: np.dtype) -> np.dtype:
        """Check the data's dtype, and return that in which `initial` and the bounds are taken."""
        return _taken_in(self, source)

    def helper(self, operation: Operation) -> "Request":
        """Return a plain scan in the same direction, to find out something about this one."""
        return type(self)(
            operation, False, "fill", self.reverse, self.exclusive, self.engine, hides_keyless=False
        )

    def run(self, x: Any, axis: object, given: Given = NOTHING, out: Any = None) -> Any:
        """Return the scan of an array that is in memory."""
        return prepare(self, x, axis, out, "x", None if given is NOTHING else given)()

    def prepare(
        self, x: Any, axis: object, given: Given = NOTHING, out: Any = None, name: str = "x"
    ) -> Prepared:
        """Return the scan, ready to run. Errors call `x` by `name`."""
        return prepare(self, x, axis, out, name, None if given is NOTHING else given)

    def checked(
        self, source: Array, axis: object, target: Array | None, given: Given = NOTHING
    ) -> Prepared:
        """Return the scan of one array into another, or into a new one."""
        link = given.link
        if link and 0 in source.shape:
            given, link = given._replace(link=None), None
        if link and isinstance(source, MaskedArray):
            source = source.with_flags()
        in_place = target is not None and target.coincides_with(source)
        widens = self.operation.result == "total" and self.dtype is None
        if in_place and widens and source.dtype.kind in "iu":
            self = self._replace(dtype=native(source.dtype))  # small integers cannot widen
        shape, index = source.shape, check_axis(axis, len(source.shape))
        masked = isinstance(source, MaskedArray) and self.operation.keeps_masks
        start = None
        if given.initial is not None:
            start = check_initial(given.initial, self.taken_in(source.dtype), shape, index, masked)
        if given.by is not None and not isinstance(given.by, Groups):
            given = given._replace(by=Groups(keys_in(given.by), shape[index]))
        sides, groups = self._sides(source, index, given, masked)
        names = tuple([each.operand.name for each in sides])
        is_seeded = not (given.cuts or link)  # or else a seed would reach only the first run
        if start and not is_seeded:
            names += ("initial",)
        if link:
            names += ("carry",)
        layout = source.dtype, shape, source.strides, index
        job, dtype, lifter = _job(self, *layout, names, groups, masked or start is not None)
        if target:
            check_out(target, source, job, dtype, masked)
        seeds = start.seeds(lifter) if start else None
        if seeds is not None and not is_seeded:
            side = Operand("initial", packed_dtype(lifter))
            sides, seeds = (*sides, Bound(side, HostArray(seeds), tuple(range(len(shape))))), None
        if link:
            form = self._form(source, lifter, names)
            sides = carried(job, form, source, sides, link, given.by, self.engine)
        probing = self._probe(source.dtype, given)
        if probing and (link or not self._surely_fits(source, start, dtype)):
            probe = probing.checked(source, axis, None, given.for_helper("overflow"))
            if given.shows:
                refuse_overflow(on_host(probe), self.rules, self.name, dtype)
        prepared = Prepared(job, dtype, source, seeds, sides, target, self.engine, bool(probing))
        if masked:
            absent = start.absent if start else None
            prepared = prepared.masked_by(result_mask(self, source, index, given, absent))
        return prepared

    def _form(self, source: Array, lifter: Operator, sides: tuple[str, ...]) -> Form:
        operator = assembly.for_carry(self, lifter, sides)
        if self.operation.result == "count":  # whose states are alike for all data
            return Form(BOOL, False, lifter, operator)
        return Form(native(source.dtype), "masked" in sides, lifter, operator)

    def _sides(
        self, source: Array, axis: int, given: Given, masked: bool
    ) -> tuple[tuple[Bound, ...], range]:
        """Return all the sides but `initial`, and the numbers of the groups."""
        sides, groups = [*mask_of(source)], range(1)
        if self.operation in (VAR, STD):
            sides.append(constant("ddof", np.float64(self.ddof)))
        if self.operation == CLAMPED:
            sides += check_bounds(given, self.taken_in(source.dtype))
        if given.cuts or given.decay is not None:
            workspace = _engines.workspace(source, self.engine)
            for name, check in ("decay", check_decay), ("reset", check_reset):
                if (argument := getattr(given, name)) is not None:
                    sides.append(check(argument, source.shape, axis))
                    check_place(name, sides[-1].values, workspace)
            if given.periods is not None:
                sides.append(beside("period", HostArray(given.periods), [axis]))
            if given.by is not None:
                assert given.by.length == source.shape[axis]
                found, groups = given.by.arranged_for(source, self.engine, workspace)
                hides = self.hides_keyless and (self.probe or not masked)  # a mask does it too
                sides += [beside(k, found[k], [axis]) for k in found if hides or k != "null_key"]
        return tuple(sides), groups

    def _probe(self, source: np.dtype, given: Given) -> "Request | None":
        """Return the scan that finds where this one overflows, if that could be an error."""
        if self.probe or not may_not_wrap(self.operation, self.rules, self.result_dtype(source)):
            return None
        if self.operation == DRAWDOWN and source.itemsize < 8 and given.initial is None:
            return None
        if self.operation != CLAMPED:
            return self._replace(probe=True)
        sides = unbounded(given)
        probe = self._replace(probe=True, gaps="fill", exclusive=True, unbounded=sides)
        return probe if sides else None

    def _surely_fits(self, source: Array, start: Initial | None, dtype: np.dtype) -> bool:
        """Tell whether a result is far from overflowing, which is quicker to find than a probe."""
        if self.operation not in (SUM, DRAWDOWN) or dtype.itemsize < 8 or source.dtype.kind == "M":
            return False
        bounding = Reduction(MAGNITUDES, True, False, self.engine, "first", np.dtype(float))
        bound = on_host(bounding.checked(source, None, None)).item()
        first = 0 if start is None else abs(start.values.astype(float)).max(initial=0)
        return bound + first < 2.0**62


@makes_requests
def request(
    operation: Operation,
    skipna: object,
    gaps: object,
    reverse: object,
    exclusive: object,
    engine: object,
    dtype: Any = None,
    ties: object = "first",
    ddof: object = 0,
) -> Request:
    """Check a scan's keywords."""
    gaps, lost = check_choice("gaps", gaps, GAPS), as_integer(ddof)
    if lost is None or not 0 <= lost < 2**63:
        raise ValueError(f"ddof must be an integer of 0 or more, not {ddof!r}")
    return Request(
        operation,
        check_flag("skipna", skipna),
        "carry" if gaps == "fill" and operation == LOGSUMEXP else cast(Gaps, gaps),
        check_flag("reverse", reverse),
        check_flag("exclusive", exclusive),
        check_choice("engine", engine, ENGINES),
        check_dtype(dtype),
        check_choice("ties", ties, TIES),
        lost,
    )


def sum_for(given: Given) -> Operation:
    """Return the sum that takes these arguments."""
    if given.lower is None and given.upper is None:
        return SUM if given.decay is None else DECAYED
    if given.decay is not None:
        raise ValueError("decay cannot be combined with lower or upper")
    return CLAMPED


def drawdown_for(relative: object) -> Operation:
    """Return the drawdown that the argument `relative` asks for."""
    return RELATIVE_DRAWDOWN if check_flag("relative", relative) else DRAWDOWN


@lru_cache(maxsize=256)
def _taken_in(request: Request, source: np.dtype) -> np.dtype:
    operation, dtype = request.operation, request.result_dtype(source)
    sort = {CLAMPED: " with bounds", DECAYED: " with decay"}.get(operation, "")
    check_source(operation, source, request.name + sort)
    if sort and kind_of(dtype) not in (kinds := "f" if operation == DECAYED else "iufm"):
        raise TypeError(f"dtype must be {describe_kinds(kinds)} for a sum{sort}, not {dtype}")
    if operation == DRAWDOWN and (source.kind == "M" or native(source) == np.uint64):
        return native(source)  # that of the peak, which the result's cannot hold
    if request.dtype is None or dtype == native(source):
        return dtype
    if source.kind in "mM" or dtype.kind in "mM" or (source.kind == "c" and dtype.kind != "c"):
        wanted = {"m": str(native(source)), "c": "complex"}.get(source.kind, "a number type")
        raise TypeError(f"dtype must be {wanted} for data of {source}, not {dtype}")
    return dtype


@lru_cache(maxsize=256)
def _job(
    request: Request,
    source: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axis: int,
    sides: tuple[str, ...],
    groups: range,
    has_start: bool,
) -> tuple[Scan, np.dtype, Operator]:
    """Return the job, the result's dtype, and the operator that lifts `initial`."""
    _taken_in(request, source)
    lifter = assembly.for_one_run(request, source, shape[axis], sides, has_start)
    operator = assembly.for_runs(request, lifter, sides)
    dtype = request.result_dtype(source) if operator.dtype.kind == "m" else operator.dtype
    target = dense_strides(shape, strides, dtype.itemsize)
    direction = axis, request.reverse, request.exclusive
    job = Scan(operator, for_kernels(source), shape, *direction, strides, target, groups=groups)
    return job, dtype, lifter
