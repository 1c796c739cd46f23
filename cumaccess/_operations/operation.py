"""The record of an operation, and the usual rules for its result's dtype."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, ParamSpec, TypeAlias

import numpy as np

from cumaccess_kernels.dtypes import kind_of, native
from cumaccess_kernels.jobs import Reach
from cumaccess_kernels.operators import Operator, State

from .._checks import describe_kinds, has_kernel
from .gradients import Gradient
from .missing import skip
from .setup import Setup

# What each result covers: the elements so far or near it, whole axes, or its own element.
Span: TypeAlias = Literal["scan", "reduce", "map"]
P = ParamSpec("P")

_KNOWN: dict[str, "Operation"] = {}


def widened(source: np.dtype) -> np.dtype:
    """Give bool and integers 64 bits, as NumPy's totals have."""
    if source.kind in "biu":
        return np.dtype(np.uint64 if source.kind == "u" else np.int64)
    return native(source)


def as_float(source: np.dtype) -> np.dtype:
    """Turn bool and integers into float64."""
    return np.dtype(np.float64) if source.kind in "biu" else native(source)


def as_int64(source: np.dtype) -> np.dtype:
    """Give int64 for all data."""
    return np.dtype(np.int64)


class Example(NamedTuple):
    """A call for the docstrings, on each container. A reduction gives the last of the results."""

    data: str
    result: list[Any]
    arguments: str = ""


class Probe(NamedTuple):
    """An operator whose result is true where that of a call would overflow."""

    operator: Operator
    exclusive: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Operation(Generic[P]):
    """A statistic, in all but the signatures by which users reach it."""

    name: str  # of its methods on `.cum`, and of its reduction
    function: str = ""  # the name of its scan for arrays, if that is another
    qualifier: str = ""  # tells it from others of its name
    family: str = ""  # the method whose result has it as a method in turn, such as "rolling"
    doc: str = ""  # the first line of its docstrings. A reduction's leaves out "running".
    examples: Sequence[Example] = ()

    # What it computes.
    operator: Callable[[Setup], Any]  # a map's is an `Elementwise` with its constants
    missing: Callable[[Operator, Setup], Operator] = skip
    kinds: str = "biuf"  # of the dtypes that it takes, as in `np.dtype.kind`
    dtype: Callable[[np.dtype], np.dtype] = as_float  # from the data's to the result's

    # Whether its operator finds its dtypes from those of all its inputs, which keep their own.
    infers_dtypes: bool = False
    is_serial: bool = False  # whether its steps do not associate, and so come one after another

    # If a result covers a window and not all so far: how far that reaches, given the options.
    reach: Callable[[Mapping[str, Any]], Reach] | None = None

    # What it takes.
    keywords: Callable[P, Any]  # the class of those of its scan or its map
    # From a call's checked keywords to others that follow, and perhaps another "operation".
    implies: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    constants: Callable[[Setup], dict[str, np.generic]] | None = None  # inputs of its operator
    # Gets the bounds, which broadcast together, and any decay, all on the host.
    check_values: Callable[[Mapping[str, np.ndarray]], None] | None = None
    input_dtype: Callable[[np.dtype], np.dtype] | None = None  # if it is not the result's

    # What it needs of each value: all of it, or less, so that more dtypes will do.
    reads: Literal["value", "order", "truth", "validity"] = "value"
    # What a result is. A "value" is one of the data's, and a "label" that of a position.
    result: Literal["total", "value", "position", "label", "count", "other"] = "other"
    # A level lies on the data's scale. An amount has their units but not their origin, as a
    # duration has of dates. Any other result is not in their units.
    measures: Literal["level", "amount", "other"] = "other"
    neutral: bool = False  # whether it has a result for no values, as a sum has 0
    ufunc: np.ufunc | None = None  # whose `accumulate` it is
    locator: "Operation | None" = None  # finds the position of its result

    # Which results are masked, beyond the usual rule.
    too_few: str = ""  # the option that tells how many values are too few for a result
    mask: "Operation | None" = None  # or else a scan that turns the data's mask into theirs
    mask_options: Callable[[Setup], Mapping[str, Any]] | None = None  # where that scan's differ

    overflow: Callable[[Setup], Probe | None] | None = None
    within_sizes: bool = False  # whether no result exceeds the sum of the values' sizes
    states_convert: bool = True  # whether a batch of floats can go on from a state of integers
    is_blank: Callable[[State], Any] | None = None  # which states can go on in any dtype at all
    gradient: Gradient | None = None

    def __post_init__(self) -> None:
        _KNOWN[self.__dask_tokenize__()] = self

    def __reduce__(self) -> tuple[Any, ...]:  # so that dask's workers find its plans in their cache
        return _known, (self.__dask_tokenize__(),)

    def __dask_tokenize__(self) -> str:
        return self.family + self.name + self.qualifier

    def relative(self, name: str) -> "Operation":
        """Return the operation of some name in its own family or, failing that, in none."""
        return _KNOWN.get(self.family + name) or _KNOWN[name]

    @cached_property
    def has_window(self) -> bool:
        """Whether results may be missing for want of steps, whatever the data hold."""
        return bool(self.family or self.reach)

    @cached_property
    def locates(self) -> bool:
        """Whether it tells where an extreme lies."""
        return self.result in ("position", "label")

    @property
    def unlabelled(self) -> "Operation":
        """The operation with positions in place of any labels."""
        return self.locator if self.locator and self.result == "label" else self

    @cached_property
    def moves_values(self) -> bool:
        """Whether it only puts values in other places, whatever they are."""
        return self.result == "value" and self.reads == "validity"

    @cached_property
    def selects(self) -> bool:
        """Whether a reduction's result is one element's value, position or label."""
        return self.result == "value" or self.locates

    @cached_property
    def has_positions(self) -> bool:
        """Whether a reduction keeps a position, so as to take the steps in any order."""
        return self.locates or self.moves_values

    @cached_property
    def depends_on_order(self) -> bool:
        """Whether a reduction must keep the steps' order. A user's operator need not commute."""
        return self.has_positions or self.infers_dtypes

    @cached_property
    def keeps_masks(self) -> bool:
        """Whether its result for masked data is masked. Positions and counts are plain."""
        return self.result not in ("position", "label", "count")

    @property
    def has_typed_states(self) -> bool:
        """Whether its states depend on the data's dtype, so that all chunks need the same one."""
        return self.result != "count"

    @cached_property
    def turns(self) -> bool:
        """Whether its result is complex even for real data."""
        return self.dtype(np.dtype(np.float64)).kind == "c"

    def takes(self, dtype: object) -> bool:
        """Tell whether the kernels do this for data of a dtype."""
        return has_kernel(dtype) and kind_of(dtype) in self.kinds

    def check_source(self, dtype: np.dtype, function: str) -> None:
        """Raise unless it `takes` data of a dtype."""
        if not self.takes(dtype):
            raise TypeError(
                f"the dtype of the data for {function}{self.qualifier} must be "
                f"{describe_kinds(self.kinds)}, not {dtype}"
            )


def _known(key: str) -> Operation:
    return _KNOWN[key]
