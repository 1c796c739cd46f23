"""What an operation is told of a call, so that it can choose its operator."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cumaccess_kernels.dtypes import for_kernels
from cumaccess_kernels.jobs import Reach

from .keywords import Gaps

Nan: TypeAlias = Literal["missing", "value", "value but no extreme"]


class Rules(NamedTuple):
    """Where a host treats some data otherwise than NumPy does."""

    overflow: Callable[[str], ValueError] | None = None  # what a total raises, in place of wrapping
    nan: Nan = "missing"
    only_nulls: bool = False  # whether no NaN ever stands for a null, not even in an input


class Setup(NamedTuple):
    """The dtypes and options of a call, without its data."""

    name: str  # of the function, for errors
    source: np.dtype
    dtype: np.dtype  # of the result
    length: int  # the most elements in a lane
    skipna: bool
    gaps: Gaps
    reverse: bool
    exclusive: bool
    parameters: Mapping[str, Any]  # the operation's own options
    inputs: frozenset[str]  # those that there are for the operator, such as "masked" or "carry"
    rules: Rules
    neutral: bool  # as the operation is
    has_start: bool  # whether `initial` or a mask gives an exclusive scan its first result
    is_masked: bool  # whether the result has a mask, and so needs no missing value of its own
    widens: bool  # whether the host wants floats of a window's integers in any case
    reach: Reach | None  # of its windows, in nanoseconds if they go by time
    tick: Fraction | None  # the nanoseconds in a unit of the input "time"
    kinds: tuple[tuple[str, Any], ...] = ()  # as `Facts` has them

    @property
    def kernel_dtype(self) -> np.dtype:
        """The result's dtype as operators take it: dates and durations of all units are one."""
        return for_kernels(self.dtype)

    @property
    def nan_is_missing(self) -> bool:
        """Whether NaN is missing, or else a value, so that only a mask hides any."""
        return self.rules.nan == "missing"

    @property
    def lacks_keys(self) -> bool:
        """Whether a key is missing. A chunk does not tell, since all must have the same states."""
        return "null_key" in self.inputs and "carry" not in self.inputs

    @property
    def tally(self) -> np.dtype:
        """The narrowest dtype for counts and positions, with room for one more than any."""
        return np.dtype(np.int32 if self.length < 2**31 - 1 else np.int64)
