"""A call in a framework's graph: what its results will be, and how it runs once it has memory."""

import base64
import pickle
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import kind_of

from .._arrays import Array, HostArray
from .._checks import Axes
from .._execution import Task, prepare, results
from .._execution.packed import with_runs
from .._operations import Operation, Role
from .._operations.gradients import DATA
from .._planning import Call, Plan
from .library import Library


class Node(NamedTuple):
    """All of a call but its arrays. Those have all the data's axes, but for keys and times."""

    options: tuple[Any, ...]  # the call, less its inputs
    axes: Axes
    names: tuple[str, ...]  # of its arrays. The data come first, and each key is a "by".
    constants: bytes  # the other inputs. Pickled, they are a copy, and 0 differs from -0.0.
    further: tuple[Operation, ...] = ()  # whose results the same pass writes

    @staticmethod
    def of(library: Library, call: Call, x: Any, axes: Sequence[int]) -> tuple["Node", list[Any]]:
        """Split a call into a node and its arrays. Its keys are a list."""
        names, arrays, constants = [DATA], [x], {}
        for name, value in call.inputs.items():
            if name == "by":
                names, arrays = names + [name] * len(value), arrays + value
            elif library.owns(value):
                names.append(name)
                arrays.append(value if value.ndim else value.reshape((1,) * x.ndim))
            else:
                constants[name] = value
        return Node(call[:-1], Axes(axes), tuple(names), pickle.dumps(constants)), arrays

    def __repr__(self) -> str:  # as a graph shows it
        return f"{self.name}(axes={tuple(self.axes)})"

    @property
    def name(self) -> str:
        """The name of its public function."""
        return Call(*self.options).name

    @property
    def operations(self) -> tuple[Operation, ...]:
        """The operation of each result."""
        return self.options[0], *self.further

    def call(self, arrays: Sequence[Any]) -> Call:
        """Return the call with its inputs. An array that is None is left out."""
        inputs = pickle.loads(self.constants)
        for name, array in zip(self.names[1:], arrays[1:], strict=True):
            if array is not None:
                inputs[name] = [*inputs.get(name, ()), array] if name == "by" else array
        return Call(*self.options)._replace(inputs=inputs)

    @property
    def reduces(self) -> bool:
        """Whether it is a reduction. Otherwise, each result has the data's shape."""
        return Call(*self.options).span == "reduce"

    def reduced_shape(self, shape: Sequence[Any]) -> tuple[Any, ...]:
        """Return the shape of a reduction's result, from the data's."""
        call = Call(*self.options)
        stay = (axis for axis in range(len(shape)) if call.keepdims or axis not in self.axes)
        return tuple(1 if axis in self.axes else shape[axis] for axis in stay)

    def plans(self, library: Library, arrays: Sequence[Any]) -> list[Plan]:
        """Check all that needs no values or sizes, and return a plan for each result's dtypes."""
        return _plans(self, tuple(map(library.dtype_of, arrays)), arrays[0].ndim)

    def task(self, arrays: Sequence[Array]) -> Task:
        """Check it against its memory. A reverse window runs on mirrored views."""
        call, (axis, *_) = self.call(arrays), self.axes or (0,)
        is_mirrored = call.reverse and call.moves_a_window

        def taken(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(taken, value))
            if is_mirrored and isinstance(value, np.ndarray):  # times
                return value[::-1]
            if is_mirrored and isinstance(value, Array):
                value = value.flipped(axis if len(value.shape) > 1 else 0)
            return value.array if isinstance(value, HostArray) else value

        source = arrays[0].flipped(axis) if is_mirrored else arrays[0]
        call = call._replace(inputs={name: taken(each) for name, each in call.inputs.items()})
        call = with_runs(call._replace(reverse=False) if is_mirrored else call, source, axis)
        with results.within(None):
            return prepare(call, source, self.axes)

    def plans_of(self, task: Task) -> list[Plan]:
        """Return the plan for each result of its task."""
        plan_of: Any = task.plan_of
        return [task.plan, *map(plan_of, self.further)]


@lru_cache(maxsize=256)
def _plans(node: Node, dtypes: tuple[np.dtype, ...], ndim: int) -> list[Plan]:
    """Plan the call for data with no elements. Integer keys change no dtype, so they go."""
    call = Call(*node.options)
    size = int(node.reduces)
    stand_ins = [
        None
        if name == "by"
        else np.ones((size,) * (1 if is_for_each_step(call, name) else ndim), dtype)
        for name, dtype in zip(node.names, dtypes, strict=True)
    ]
    call = node.call(stand_ins)
    times = {k: v[:0] for k, v in call.inputs.items() if call.keywords[k].role is Role.TIME}
    with results.within(None):
        return node.plans_of(prepare(call.with_inputs(**times), stand_ins[0], node.axes))


def is_discrete(node: Node, dtype: np.dtype) -> bool:
    """Tell whether a result is integers, or positions or counts even if they are floats."""
    return kind_of(dtype) not in "fc" or not node.operations[0].keeps_masks


def is_for_each_step(call: Call, name: str) -> bool:
    """Tell whether an array holds keys or times."""
    return name != DATA and call.keywords[name].role in (Role.KEY, Role.TIME)


@lru_cache(maxsize=256)
def as_text(node: Node) -> str:
    """Return a node as a string, which is all that a graph of PyTorch's can hold of it."""
    return f"{node.name}:{base64.b64encode(pickle.dumps(node)).decode()}"


@lru_cache(maxsize=256)
def from_text(text: str) -> Node:
    """Undo `as_text`."""
    return pickle.loads(base64.b64decode(text.partition(":")[2]))
