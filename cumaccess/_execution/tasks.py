"""A call on one array, which is checked first and run later, so that errors come before work."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.dtypes import native
from cumaccess_kernels.jobs import Bound, Scan, Serial

from .._arrays import Array, HostArray, MaskedArray, adapt
from .._arrays.host import cpu_module
from .._checks import Axes, Engine
from .._operations import Operation, Rules
from .._planning import Call, Facts, Plan, plan_for
from . import masks, results
from .arguments import arguments_of
from .inputs import Inputs, arrays_of, marked_stepwise, with_values
from .launches import Launch, bind
from .times import tick_of
from .transfers import workspace

_NO_INPUTS, _NO_FACTS, _IN_PLACE = Inputs(), Facts(), Facts(in_place=True)


@dataclass(slots=True, eq=False)
class Task:
    """A call that has passed every check of its arguments. Calling it returns the result."""

    call: Call
    plan: Plan
    source: Array
    inputs: Inputs = _NO_INPUTS
    out: Any = None  # as the caller gave it
    target: Array | None = None  # the same, adapted
    room: Array | None = None  # for a new result, if it is not to be allocated as usual
    outputs: results.Outputs | None = None  # if its job computes other calls' results too
    plan_of: Callable[[Operation], Plan] | None = None  # the same call, with another operation

    @property
    def nbytes(self) -> int:
        """The size of the result."""
        return math.prod(self.plan.shape) * self.plan.dtype.itemsize

    def place_in(self, buffer: Any, offset: int = 0) -> None:
        """Have the result of host data lie in a buffer."""
        plan = self.plan
        strides = plan.main.strides(plan.dtype.itemsize)
        array: np.ndarray = np.ndarray(plan.shape, plan.dtype, buffer, offset, strides)
        self.room = HostArray(array)

    def launches(self) -> dict[str, Launch]:
        """Return the plan's steps with their memory, by the names that their states have."""
        plan, source, inputs = self.plan, self.source, self.inputs
        memory = source, self.call.engine, inputs.operands, inputs.initial
        found = {"main": bind(plan.main, *memory)}
        if plan.overflow:
            found["overflow"] = bind(plan.overflow, *memory)
        return found | masks.launches(self.call, plan, source, inputs) if plan.mask else found

    def __call__(self, launches: dict[str, Launch] | None = None) -> Any:
        """Run the task's `launches`, or those of a chunk, which have a carry too."""
        call, plan, source, target = self.call, self.plan, self.source, self.target
        if plan.is_plain and self.inputs is _NO_INPUTS and not self.outputs:
            is_new = type(source) is HostArray and not (target or self.room)
            if is_new and _is_small(call, source.array):
                return _run_small(plan, source.array)
            launches = {"main": Launch(plan.main, source, call.engine)}
        launches = launches or self.launches()
        mask = None
        if plan.is_masked:  # before the result may overwrite the data's
            mask = masks.result_mask(call, plan, source, self.inputs, launches)
        self._refuse_overflow(launches, mask)
        main = launches["main"]
        result = self.outputs.run(main, self.room) if self.outputs else main.run(target, self.room)
        if target:
            target.written()
        if plan.is_masked:
            assert isinstance(source, MaskedArray)
            if plan.mask and plan.mask.masks_nan:
                mask = np.isnan(result.array) if mask is None else mask | np.isnan(result.array)
            if not isinstance(target, MaskedArray):
                return source.like_it(result.container(), mask)
            target.set_mask(mask, source)
        return self.out if target else result.container()

    def fill(self, room: Array, launches: dict[str, Launch]) -> None:
        """Write the result of data without a mask to a new array, of any layout."""
        self._refuse_overflow(launches, None)
        launches["main"].run(None, room)

    def _refuse_overflow(self, launches: dict[str, Launch], mask: np.ndarray | None) -> None:
        if self.plan.overflow and not self._surely_fits():
            call, wraps = self.call, launches["overflow"].to_numpy()
            wraps = wraps if mask is None else wraps & ~mask
            refuse_overflow(wraps, call.rules, call.name, self.plan.dtype)

    def _surely_fits(self) -> bool:
        """Tell whether the result is far from overflowing, which is quicker than a probe."""
        if self.plan.sizes is None:
            return False
        inputs = self.inputs
        mask = tuple(each for each in inputs.operands if each.operand.name == "masked")
        sizes = bind(self.plan.sizes, self.source, self.call.engine, mask)
        initial: Any = inputs.initial  # which is on the host
        first = abs(initial.values.astype(float)).max(initial=0) if initial else 0
        return sizes.to_numpy().item() + first < 2.0**62


def execute(call: Call, x: Any, axis: object, out: Any = None) -> Any:
    """Return the result of a call on an array."""
    # The two usual cases need no `Task`, which would take as long as small work does.
    is_usual = out is None and (axis is None or type(axis) is int) and _is_alone(call)
    if is_usual and _is_small(call, x):
        plan = plan_for(call[:-1], x.dtype, x.shape, x.strides, axis)
        if plan.is_plain:
            return _run_small(plan, x)
    source = adapt(x, "x")
    if source.substitutes:
        call = call._replace(substitutes=source.substitutes)
    if is_usual and type(source) is not MaskedArray:
        plan = plan_for(call[:-1], source.dtype, source.array.shape, source.strides, axis)
        if plan.is_plain:
            return Launch(plan.main, source, call.engine).run().container()
    return _task_for(call, source, axis, out)()


def _is_alone(call: Call) -> bool:
    """Tell whether a call has no inputs, and surely no further results."""
    return not (call.inputs or (call.operation.infers_dtypes and results.are_several()))


def _is_small(call: Call, x: Any) -> bool:
    return type(x) is np.ndarray and call.engine != "cuda" and 0 < x.size < pool.ELEMENTS_PER_THREAD


def _run_small(plan: Plan, x: np.ndarray) -> Any:
    """Call the kernel directly, since adapters and launches would take longer than it does."""
    if plan.bound is None:
        plan.bound = cpu_module("engine").bind_small(plan.main.job, plan.dtype)
    return plan.bound(x) if plan.shape else plan.bound(x)[()]


def prepare(
    call: Call, x: Any, axis: object, out: Any = None, name: str = "x", is_chunk: bool = False
) -> Task:
    """Check a call against its data, which errors call by `name`."""
    return _task_for(call, adapt(x, name), axis, out, is_chunk)


def at_positions(call: Call, source: Array, axis: int, positions: np.ndarray | None) -> Task:
    """Check a call on steps that were picked from these positions of a longer axis."""
    return _task_for(call, source, Axes([axis]), None, positions=positions)


def _task_for(
    call: Call,
    source: Array,
    axis: object,
    out: Any,
    is_chunk: bool = False,
    positions: np.ndarray | None = None,
) -> Task:
    layout = source.dtype, source.array.shape, source.strides
    if source.substitutes and not is_chunk:  # whose stored states have 64 bits
        call = call._replace(substitutes=source.substitutes)
    is_masked = type(source) is MaskedArray
    target = None if out is None else adapt(out, "out", convert=False)
    in_place = target is not None and target.coincides_with(source)
    if _is_alone(call) and not (is_masked or is_chunk) and (axis is None or type(axis) is int):
        plan = plan_for(call[:-1], *layout, axis, _IN_PLACE if in_place else _NO_FACTS)
        return Task(call, plan, source, _NO_INPUTS, out, target and _checked(target, source, plan))
    if call.rules.only_nulls:
        call, source = masks.with_joint_mask(call, source)
    if is_chunk and isinstance(source, MaskedArray):
        source = source.with_flags()
    if call.operation.is_serial and isinstance(source, MaskedArray):
        # Integers stay exact unless a step is to see a NaN among them.
        source = source.with_flags() if call.widens else source.without_blank_flags()
    axes = call.axes(axis, len(source.shape))
    given = call
    arguments, kinds = arguments_of(call, source, axes) if call.arguments else ([], {})
    call = call.with_inputs(**dict.fromkeys(kinds)) if kinds else call
    call = marked_stepwise(call, source.shape, axes)

    def planned(call: Call, in_order: bool) -> tuple[Inputs, Facts, Plan]:
        inputs = arrays_of(call, source, axes, in_order)
        located = [] if positions is None else [Bound.of("position", HostArray(positions), axes)]
        inputs = inputs._replace(operands=(*inputs.operands, *arguments, *located))
        facts = _facts(call, inputs, is_chunk)
        facts = facts._replace(is_masked=is_masked, in_place=in_place, kinds=tuple(kinds.items()))
        return inputs, facts, plan_for(call[:-1], *layout, axes, facts)

    # A chunk gains rows first.
    inputs, facts, plan = planned(call, call.moves_a_window and not is_chunk)
    if len(inputs.group_numbers) > 1 and not _takes_groups(plan, source, call.engine):
        inputs, facts, plan = planned(call.with_inputs(by=inputs.groups), in_order=True)
    if call.inputs:
        inputs = with_values(inputs, call, plan, source, axes[0], execute)
    task = Task(
        call._replace(inputs=given.inputs),
        plan,
        source,
        inputs,
        out,
        target and _checked(target, source, plan),
    )
    task.plan_of = lambda each: plan_for((each, *call[1:-1]), *layout, axes, facts)
    if call.operation.infers_dtypes and not is_chunk and call.engine in (None, source.engine):
        task.outputs = results.outputs_for(call.operation, task.plan_of)
    return task


def _facts(call: Call, inputs: Inputs, is_chunk: bool) -> Facts:
    names = {each.operand.name for each in inputs.operands} | call.inputs.keys() - {"by", "reset"}
    if times := inputs.times:
        names.remove(times.name)
        times.check(execute, inputs.groups, may_descend=call.moves_a_window)
    if call.rules.only_nulls and masks.null_operands(call):
        names.add("null operand")
    groups, ungrouped = inputs.groups, 1 if "last" in names else None
    return Facts(
        frozenset(names | {"carry"} if is_chunk else names),
        inputs.group_numbers,
        tick=tick_of(times.values.dtype) if times else None,
        spacing=times.spacing if times and call.moves_a_window and not groups else 0,
        reduces_to=len(groups.table.ends) if groups and call.span == "reduce" else ungrouped,
    )


def _takes_groups(plan: Plan, source: Array, engine: Engine | None) -> bool:
    """Tell whether an engine has room for the states of groups that interleave, in every scan."""
    if 0 in source.shape:
        return True
    if (engine or source.engine) == "cpu":
        job = plan.main.job
        return not isinstance(job, Serial) or cpu_module("serial").takes_groups(job)
    device: Any = workspace(source, engine)
    masks = [step for _, step in plan.mask.scans.values()] if plan.mask else []
    jobs = [step.job for step in (plan.main, plan.overflow, *masks) if step]
    return all(device.takes_groups(job) for job in jobs if isinstance(job, Scan))


def _checked(target: Array, source: Array, plan: Plan) -> Array:
    """Return the argument `out`, unless the result cannot be written there."""
    masked, dtype = plan.is_masked, plan.dtype
    if isinstance(target, MaskedArray) != masked:
        raise TypeError(f"out must {'' if masked else 'not '}be a MaskedArray, like the result")
    if target.place != source.place:
        error = ValueError if target.engine == source.engine else TypeError
        raise error(f"out must be in {source.place}, as x is, not in {target.place}")
    if target.dtype != dtype and (target.engine != "cpu" or native(target.dtype) != dtype):
        raise TypeError(f"out must have the result's dtype, {dtype}, not {target.dtype}")
    if target.shape != (plan.shape or (1,)):
        raise ValueError(
            f"out must have the result's shape, {plan.shape}, not {target.array.shape}"
        )
    if not target.is_writable():
        raise ValueError("out must be writable, not read-only")
    if target.repeats_itself():
        raise ValueError("out must have memory of its own for each element, not broadcast strides")
    return target


def refuse_overflow(overflows: np.ndarray, rules: Rules, name: str, dtype: np.dtype) -> None:
    """Raise if a probe has found a result that leaves its dtype."""
    if overflows.any():
        also = " (overflow in timedelta operation)" * (dtype.kind == "m")  # pandas' words
        error = rules.overflow or ValueError
        raise error(f"overflow in {name}: a result does not fit {dtype}{also}")
