"""JAX arrays, which come and go by DLPack."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.experimental
import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.views import as_numpy

from .._checks import check_dtype_name
from .base import Array, Substitutes
from .dlpack import ForeignLibrary, borrow
from .host import HostArray
from .producers import ON_HOST, adapt_producer

_enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
_NARROWER = tuple((np.dtype(wide), np.dtype(narrow)) for wide, narrow in ("qi", "QI", "df", "DF"))


def substitutes_for(dtype: np.dtype) -> Substitutes:
    """Return JAX's result dtypes. Without x64, they have 32 bits unless the data have 64."""
    return () if jax.config.jax_enable_x64 or dtype in dict(_NARROWER) else _NARROWER


def adapt_jax(x: Any, name: str) -> Array:
    """Return the adapter for a JAX array, which must have values and a single device."""
    if isinstance(x, jax.core.Tracer):
        raise TypeError(
            f"{name} is a traced JAX value, which has no memory yet. Only the array functions "
            "take those: use accessors and an Accumulator outside jax.jit, grad and vmap"
        )
    if len(x.devices()) > 1:
        raise TypeError(f"{name} must be on one device, not sharded over {len(x.devices())}")
    check_dtype_name(str(x.dtype))
    array: Any = adapt_producer(x, name, _Jax(x))
    array.read_only, array.substitutes = True, substitutes_for(array.dtype)
    if array.engine == "cuda":
        # JAX cannot donate a buffer while a DLPack capsule has it. `take` guards it instead.
        array.owner = None
    return array


def adapt_buffer(buffer: Any, context: Any) -> Array:
    """Return the adapter for memory that XLA lends to a callback, which gets that `context`."""
    outline, address, _ = borrow(buffer, None)
    kind, device = buffer.__dlpack_device__()
    if kind in ON_HOST:
        return HostArray(as_numpy(outline, address))
    support.require()
    from cumaccess_kernels.cuda.driver import Stream

    from .device import Lent

    return Lent(outline, address, Stream(device, context.stream))


@contextmanager
def _as_given() -> Iterator[None]:
    """Keep JAX from cutting 64-bit results to 32 bits, and from tracing."""
    with _enable_x64(True), jax.ensure_compile_time_eval():
        yield


# JAX neither donates nor frees a computation's argument before all the others are ready.
_use_together = jax.jit(lambda *_: None, keep_unused=True)


class _Jax(ForeignLibrary):
    def __init__(self, x: Any) -> None:
        super().__init__(x)
        self.input, (self.device,) = x, x.devices()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        with _as_given(), jax.default_device(self.device):
            return jax.numpy.empty(shape, dtype)

    def take(self, producer: Any) -> Any:
        with _as_given():
            if isinstance(producer, np.ndarray):  # whose DLPack has no bfloat16
                result = jax.device_put(producer, self.device)
            else:
                result = super().take(producer)
                with jax.disable_jit(False):
                    _use_together(result, self.input)
        if self.input.committed:
            return result
        # Both ways commit an array to its device, and JAX has no function to undo that.
        return type(result)(
            result.aval, result.sharding, [result], committed=False, _skip_checks=True
        )
