"""Register the primitives with their rules.

A call's derivative is a linear primitive of its own. Its transpose is the backward pass, and
forward mode evaluates it as the transpose of that.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..._arrays.base import Substitutes
from ..._arrays.jax import substitutes_for
from ..._checks import check_dtype_name
from ..batching import batched
from ..library import Library
from ..node import Node
from ..tape import Derivative
from .callbacks import Callback

call_p, tangent_p = Primitive("cumaccess"), Primitive("cumaccess_tangent")
call_p.multiple_results = tangent_p.multiple_results = True


@call_p.def_abstract_eval
def _outlines(*arrays: Any, node: Node) -> list[Any]:
    x = arrays[0]
    if node.reduces:
        x = x.update(shape=node.reduced_shape(x.shape), sharding=None)
    return [x.update(dtype=plan.dtype, weak_type=False) for plan in node.plans(JAX, arrays)]


def _on_buffers(*arrays: Any, node: Node) -> list[Any]:
    """Have XLA call the kernels, with its own memory and on its own stream."""
    outlines = _outlines(*map(jax.typeof, arrays), node=node)
    return buffer_callback(Callback(node), outlines)(*arrays)


call_p.def_impl(jax.jit(_on_buffers, static_argnames="node"))
mlir.register_lowering(call_p, mlir.lower_fun(_on_buffers, multiple_results=True))


def _batched(arrays: Sequence[Any], dims: Sequence[int | None], *, node: Node) -> tuple[Any, Any]:
    found = batched(JAX, node, arrays, dims)
    return found, [0] * len(found)


def _differentiated(arrays: Sequence[Any], tangents: Sequence[Any], *, node: Node) -> Any:
    wanted = [type(each) is not ad.Zero for each in tangents]
    derivative = Derivative.of(JAX, node, arrays, wanted)
    found = call_p.bind(*arrays, node=node)
    given = (each for each, is_wanted in zip(tangents, wanted, strict=True) if is_wanted)
    outlines = tuple(map(jax.typeof, found))
    saved = derivative.saved(arrays, found)
    return found, tangent_p.bind(*saved, *given, derivative=derivative, outlines=outlines)


batching.primitive_batchers[call_p] = _batched
ad.primitive_jvps[call_p] = _differentiated


@tangent_p.def_impl
def _tangents(*arrays: Any, derivative: Derivative, outlines: tuple[Any, ...]) -> list[Any]:
    count, zeros = len(derivative.wanted), list(map(ad.zeros_like_aval, outlines))
    linear = partial(derivative.gradients, JAX, [*map(jnp.asarray, arrays[:-count])])
    return list(jax.vjp(linear, zeros)[1](list(arrays[-count:]))[0])


def _transposed(grads: Sequence[Any], *arrays: Any, derivative: Derivative, **_: Any) -> list[Any]:
    saved = [*map(jnp.asarray, arrays[: -len(derivative.wanted)])]  # of which some may be NumPy's
    found = derivative.gradients(JAX, saved, list(map(ad.instantiate_zeros, grads)))
    return [None] * len(saved) + list(map(_cotangent, arrays[len(saved) :], found))


def _cotangent(tangent: Any, grad: Any) -> Any:
    if not ad.is_undefined_primal(tangent):
        return None
    sharding = tangent.aval.sharding
    return jax.sharding.reshard(grad, sharding) if any(sharding.spec) else grad


def _tangents_batched(arrays: Sequence[Any], dims: Sequence[int | None], **own: Any) -> Any:
    found = jax.vmap(partial(_tangents, **own), tuple(dims))(*arrays)
    return found, [0] * len(found)


def _tangents_differentiated(arrays: Sequence[Any], tangents: Sequence[Any], **own: Any) -> Any:
    tangents = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(partial(_tangents, **own), tuple(arrays), tangents)


tangent_p.def_abstract_eval(lambda *_, derivative, outlines: list(outlines))
mlir.register_lowering(tangent_p, mlir.lower_fun(_tangents, multiple_results=True))
ad.primitive_transposes[tangent_p] = _transposed
batching.primitive_batchers[tangent_p] = _tangents_batched
ad.primitive_jvps[tangent_p] = _tangents_differentiated


class _Jax(Library):
    xp, conjugates = jnp, False

    def bind(self, node: Node, arrays: Sequence[Any]) -> Sequence[Any]:
        # In `shard_map`, a gradient is added up over the devices that an array did not vary along.
        varying = [jax.typeof(each).manual_axis_type.varying for each in arrays]
        lacking = (tuple(frozenset().union(*varying) - each) for each in varying)
        return call_p.bind(*map(partial(jax.lax.pcast, to="varying"), arrays, lacking), node=node)

    def owns(self, value: Any) -> bool:
        return isinstance(value, jax.Array)

    def has_values(self, array: Any) -> bool:
        return not isinstance(array, jax.core.Tracer)

    def may_want_gradient(self, array: Any) -> bool:
        return isinstance(array, jax.core.Tracer)

    def dtype_of(self, array: Any) -> np.dtype:
        return check_dtype_name(str(array.dtype))

    def substitutes(self, dtype: np.dtype) -> Substitutes:
        return substitutes_for(dtype)

    def held_as(self, dtype: np.dtype) -> np.dtype:
        return jax.dtypes.canonicalize_dtype(dtype)

    def cast(self, array: Any, dtype: np.dtype) -> Any:
        return (array if dtype.kind == "c" else array.real).astype(self.held_as(dtype))

    def beside(self, values: Any, like: Any) -> Any:
        if self.owns(values):
            return values
        return jnp.array(values.astype(values.dtype.newbyteorder("=")))

    def full(self, shape: Sequence[Any], value: Any, dtype: np.dtype, like: Any) -> Any:
        return jnp.full(shape, value, self.held_as(dtype))

    def arange(self, length: Any, like: Any) -> Any:
        return jnp.arange(length)

    def take_along(self, array: Any, positions: Any, axis: int) -> Any:
        return jnp.take_along_axis(array, positions, axis)

    def detached(self, array: Any) -> Any:
        return jax.lax.stop_gradient(array)

    def vjp(
        self, function: Callable[..., Any], arguments: Sequence[Any], grads: Sequence[Any]
    ) -> Sequence[Any]:
        return jax.vjp(function, *arguments)[1](tuple(grads))

    def looped(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        return jax.lax.map(lambda each: function(*each), arrays)


JAX = _Jax()
