"""What an engine is to do, in all but the addresses, so that it can keep its plan for it.

In each job, `dtype` and `shape` are the source's, and the fields named after operands are strides.
The target is the source itself or does not overlap it.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from .operators import Elementwise, Operator
from .views import View


class Scan(NamedTuple):
    """A result for each element, from those before it along an axis."""

    operator: Operator
    dtype: np.dtype
    shape: tuple[int, ...]
    axis: int
    reverse: bool
    exclusive: bool
    source: tuple[int, ...]
    target: tuple[int, ...]
    seeds: tuple[int, ...] | None = None
    flags: tuple[int, ...] | None = None

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape


class Reduction(NamedTuple):
    """One result for all the elements that differ in `axes` only."""

    operator: Operator
    dtype: np.dtype
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    result_shape: tuple[int, ...]  # the other axes in their order, among any of size 1
    source: tuple[int, ...]
    target: tuple[int, ...]
    flags: tuple[int, ...] | None = None


class Map(NamedTuple):
    """A result for each element, from that element alone."""

    operator: Elementwise
    dtype: np.dtype
    shape: tuple[int, ...]
    constants: tuple[int, ...]  # for `operator.apply`
    source: tuple[int, ...]
    target: tuple[int, ...]

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape


Job: TypeAlias = Scan | Reduction | Map


class Operands(NamedTuple):
    """The memory of a job."""

    source: View
    target: View
    seeds: View | None = None  # the state before each lane's first element
    flags: View | None = None  # a bool beside each element, for a `flagged` operator
