"""How a dtype of pandas' meets the kernels: as NumPy data, and perhaps a mask."""

from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ..._operations import SUM, Operation
from ..._prepare import Prepared
from ..._reductions.request import Request as Reduction
from ..._scans.request import Request as Scan

Numbers: TypeAlias = tuple[np.ndarray, np.ndarray | None]  # data, and where they are missing
Request = TypeVar("Request", Scan, Reduction)


class Column:
    """A NumPy dtype, and the base of the others. `sample` is any array of the dtype."""

    masked = False
    encodes = False  # whether the data are codes or counts, and not the values that users see

    def __init__(self, sample: Any, dtype: np.dtype) -> None:
        self.sample = sample
        self.dtype = dtype  # of the data

    def takes(self, operation: Operation) -> bool:
        """Tell whether the kernels do this. If not, pandas' own method does, or refuses."""
        return operation.takes(self.dtype)

    def adjusted(self, request: Request) -> Request:
        """Return a request with pandas' result dtype and rules."""
        if isinstance(request, Reduction) and self.dtype == "f2" and request.operation == SUM:
            return request._replace(dtype=_sum_of_halves())
        return request

    def numbers(self, values: Any) -> Numbers:
        """Return an array's data and mask, which are its own memory if possible."""
        return values, None

    def is_copied(self, values: Any) -> bool:
        """Tell whether `numbers` has to copy the data."""
        return False

    def place(self, work: Prepared) -> None:
        """Choose the memory for a result, if NumPy is not to allocate it."""

    def restored(self, data: np.ndarray, mask: np.ndarray | None) -> Any:
        """Return a result as pandas holds it."""
        return data

    def encoded(self, name: str, given: Any) -> Any:
        """Return `initial` or a bound in the terms of `numbers`."""
        if name != "initial" and isinstance(given, float) and np.isinf(given):  # which is no bound
            return given
        given = given if hasattr(given, "shape") else np.array(given, object)
        if not isinstance(given, np.ndarray | np.generic) or np.ma.isMaskedArray(given):
            return given
        missing = pd.isna(given)
        if self.encodes:
            given = self.numbers(self._converted(name, np.ravel(given)))[0].reshape(given.shape)
        return np.ma.MaskedArray(given, missing)

    def _converted(self, name: str, given: np.ndarray) -> Any:
        wanted = pd.Series(given, dtype=given.dtype).astype(object)
        present = wanted.dropna()
        try:
            converted = self._array(present.tolist())
            if list(converted) == present.tolist():
                return converted.take(
                    np.where(wanted.isna(), -1, wanted.notna().cumsum() - 1), allow_fill=True
                )
        except (TypeError, ValueError, NotImplementedError):
            pass
        raise ValueError(
            f"{name} must fit the result's dtype, {self.sample.dtype}, "
            f"which {present.tolist()[:5]} does not"
        )

    def _array(self, scalars: list[Any]) -> Any:
        return pd.array(scalars, self.sample.dtype)


@cache
def _sum_of_halves() -> np.dtype:
    return pd.Series(np.zeros(1, np.float16)).sum().dtype  # which differs between its versions
