"""What the array API asks of a container."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeAlias

import numpy as np

from cumaccess_kernels.dtypes import bits_dtype
from cumaccess_kernels.jobs import Buffers, Job, Map
from cumaccess_kernels.operators import copying
from cumaccess_kernels.views import View, dense_strides

from .._checks import Engine

# The dtypes of results for which a library has its own: pairs of NumPy's and that one.
Substitutes: TypeAlias = tuple[tuple[np.dtype, np.dtype], ...]


class Array(View, ABC):
    """A container, seen as strided memory."""

    engine: ClassVar[Engine]  # that can reach the memory
    flags: "Array | None" = None  # a mask
    mask: Any = None  # the values of `flags`, which are on the host
    place: Any = "host memory"  # where it lives, in words
    read_only = False
    substitutes: Substitutes = ()
    after_write: Callable[[], object] | None = None  # called by `written`, for its library's sake

    def is_writable(self) -> bool:
        """Tell whether it may be written to."""
        return not self.read_only

    def written(self) -> None:
        """Finish up after it has been written to as an `out`."""
        if self.after_write:
            self.after_write()

    def container(self) -> Any:
        """Return a newly allocated array as the caller's kind, once the work on it is queued."""
        return self.array

    @abstractmethod
    def allocate(
        self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype
    ) -> "Array":
        """Return a new array of this kind and in this place. The strides are dense."""

    def like(self, view: View, dtype: np.dtype, shape: tuple[int, ...] | None = None) -> "Array":
        """Allocate an array with its axes in the order of `view`, and by default its shape."""
        shape = shape or view.shape
        return self.allocate(shape, dense_strides(shape, view.strides, dtype.itemsize), dtype)

    def part(self, axis: int, start: int, stop: int) -> "Array":
        """Return a range along one axis, for copying to or from."""
        part = copy.copy(self)
        part.address += int(start) * self.strides[axis]
        part.shape = (*self.shape[:axis], int(stop - start), *self.shape[axis + 1 :])
        return part

    def flipped(self, axis: int) -> "Array":
        """Return a view with one axis reversed."""
        view, stride = copy.copy(self), self.strides[axis]
        view.address += max(self.shape[axis] - 1, 0) * stride
        view.strides = (*self.strides[:axis], -stride, *self.strides[axis + 1 :])
        return view

    def is_in_graph(self) -> bool:
        """Tell whether its library is capturing a CUDA graph, and keeps all it allocates for that.

        The host cannot wait then, so nothing may look at values.
        """
        return False

    def temporary(
        self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype
    ) -> "Array":
        """Allocate an array that the caller never sees, and that must be closed."""
        return self.allocate(shape, strides, dtype)

    def close(self) -> None:
        """Free a temporary, once all the work on it is queued."""

    @abstractmethod
    def run(self, job: Job, buffers: Buffers) -> None:
        """Run a job where this array lives, in order with the work on it."""

    def copy_from(self, source: "Array") -> None:
        """Copy between any two layouts on one engine."""
        dtype = bits_dtype(source.dtype.itemsize)  # so that dtypes share kernels
        operator, constants = copying(dtype)
        job = Map(operator, dtype, source.shape, constants, source.strides, self.strides)
        source.run(job, Buffers(source, self))

    def ordered_with(self, other: "Array") -> AbstractContextManager[None]:
        """Keep the work queued in this block in order with that on another array."""
        return nullcontext()
