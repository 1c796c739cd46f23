"""What rules ask of a framework, beyond the functions that both name as NumPy does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays.base import Substitutes


class Library(ABC):
    """A framework. Its arrays may be traced, and their sizes symbols. Dtypes are NumPy's here."""

    xp: Any  # its namespace
    conjugates: bool  # whether its complex gradients are the conjugates of the derivatives

    @abstractmethod
    def bind(self, node: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        """Return the results of a `Node`, and have any trace and transformation record it."""

    @abstractmethod
    def owns(self, value: Any) -> bool:
        """Tell whether something is one of its arrays."""

    @abstractmethod
    def has_values(self, array: Any) -> bool:
        """Tell whether an array's values can be read now."""

    @abstractmethod
    def may_want_gradient(self, array: Any) -> bool:
        """Tell whether a gradient may be asked of some floats."""

    @abstractmethod
    def dtype_of(self, array: Any) -> np.dtype:
        """Return an array's dtype, or raise if the engines have no such."""

    @abstractmethod
    def substitutes(self, dtype: np.dtype) -> Substitutes:
        """Return its own dtypes of the results for some data."""

    def held_as(self, dtype: np.dtype) -> np.dtype:
        """Return the nearest dtype that it has."""
        return dtype

    @abstractmethod
    def cast(self, array: Any, dtype: np.dtype) -> Any:
        """Convert an array. A real dtype takes the real part."""

    def wide(self, array: Any) -> Any:
        """Return an array in the widest floats that it has."""
        return self.cast(array, np.dtype(complex if self.dtype_of(array).kind == "c" else float))

    @abstractmethod
    def beside(self, values: Any, like: Any) -> Any:
        """Return its own array, or a copy of NumPy's, in the place of another."""

    @abstractmethod
    def full(self, shape: Sequence[Any], value: Any, dtype: np.dtype, like: Any) -> Any:
        """Return a new array in the place of another."""

    @abstractmethod
    def arange(self, length: Any, like: Any) -> Any:
        """Return the integers from 0, in the place of an array."""

    @abstractmethod
    def take_along(self, array: Any, positions: Any, axis: int) -> Any:
        """Do as `np.take_along_axis`."""

    @abstractmethod
    def detached(self, array: Any) -> Any:
        """Return an array through which no gradient flows."""

    @abstractmethod
    def vjp(
        self, function: Callable[..., Any], arguments: Sequence[Any], grads: Sequence[Any]
    ) -> Sequence[Any]:
        """Return the gradients of a function's arguments, given those of its tuple of results."""

    @abstractmethod
    def looped(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        """Call a function for each index of some arrays' first axis, and stack its results."""
