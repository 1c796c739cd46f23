"""Which ufuncs traced code may use, and a way to ask for NumPy's bits in place of speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

# NumPy's own ufuncs that give one element for one element of each operand.
TRACEABLE: frozenset[np.ufunc] = frozenset(
    each
    for each in vars(np).values()
    if isinstance(each, np.ufunc) and each.nout == 1 and each.signature is None
)

exact: ContextVar[bool] = ContextVar("exact", default=False)


@contextmanager
def as_numpy_does() -> Iterator[None]:
    """Trace without the liberties that the library's own operators allow.

    No product is fused with a sum, reciprocals are exact, and any shift or divisor is defined.
    """
    token = exact.set(True)
    try:
        yield
    finally:
        exact.reset(token)
