"""Scans with several operands and outputs, as bare jobs. The interpreter says what is right."""

import numpy as np

from cumaccess._arrays import adapt
from cumaccess_kernels.jobs import Bound, Buffers, Operand, Scan
from cumaccess_kernels.operators import Input, Operator, Segmented
from cumaccess_kernels.operators.adjoints import LAGGED

from .interpreter import interpret
from .reference import assert_same

FACTOR, TERM = Input("factor"), Input("term")


def term_of(element):
    return element[LAGGED] if element[TERM] is None else element[TERM]


class Linear(Operator):
    """`y = y * (factor | 1) + x + term` modulo 2^32, which no misplaced operand leaves right."""

    inputs = FACTOR, TERM, LAGGED
    identity = np.uint32(1), np.uint32(0)

    def lift(self, element):
        x, factor, term = (
            each.astype(np.uint32) for each in (element.value, element[FACTOR], term_of(element))
        )
        return factor | 1, x + term

    def combine(self, left, right):
        return left[0] * right[0], left[1] * right[0] + right[1]

    def finish(self, state, element):
        return state[1]


class Tagged(Linear):
    """Another result of the same states, which also reads the element."""

    counter = np.dtype(np.int64)

    def finish(self, state, element):
        own = element.position.astype(np.uint32) + term_of(element).astype(np.uint32)
        return (state[0] + state[1] ^ own) + element.value.astype(np.uint32)


def laid_out(layout, values, axis):
    """Return an array of the same shape, which lies in memory in some way or is broadcast."""
    lanes = tuple(slice(None if each == axis else 1) for each in range(values.ndim))
    return {
        "dense": lambda: values,
        "offset": lambda: np.append(values.flat[0], values)[1:].reshape(values.shape),
        "flipped": lambda: np.flip(values),
        "transposed": lambda: values.T.copy().T,
        "for each lane": lambda: np.broadcast_to(values.take([0], axis), values.shape),
        "for each step": lambda: np.broadcast_to(values[lanes], values.shape),
    }[layout]()


def check_operands(
    backend,
    shape,
    axis,
    source="u4",
    inputs=("u4 dense", "u4 dense"),
    outputs=("u4 dense",),
    cuts=None,
    reverse=False,
    exclusive=False,
    lags=False,
):
    """Check a scan. `cuts` is "reset", "group", "order" or "route". The term may lag."""
    rng, length, dtype = np.random.default_rng(0), shape[axis], np.dtype(source)

    def random(described):
        kind, layout = described.split(maxsplit=1)
        return laid_out(layout, rng.integers(0, 2**63, shape).astype(kind), axis)

    def cut(operator):
        return operator if cuts in (None, "group") else Segmented(operator, exclusive)

    x, target = random(f"{source} dense"), random(f"{source} dense")
    read = FACTOR, LAGGED if lags else TERM
    given = [(each.name, random(how), None) for each, how in zip(read, inputs, strict=True)]
    given += [("output", each, cut(Tagged(each.dtype))) for each in map(random, outputs)]
    heads, order, route = rng.random(length) < 0.01, *(rng.permutation(length) for _ in "ab")
    steps = {
        None: {},
        "reset": {"reset": heads},
        "group": {"group": rng.integers(5, size=length)},
        "order": {"head": heads, "order": order},
        "route": {"head": heads, "order": order, "route": route},
    }[cuts]

    def results(view, get, run, steps):
        arrays = [view(x), view(target), *(view(array) for _, array, _ in given)]
        first, second, *rest = (adapt(each, "x") for each in arrays)
        bound = [
            Bound(Operand(name, each.dtype, writes=writes), each, tuple(range(len(shape))))
            for (name, _, writes), each in zip(given, rest, strict=True)
        ]
        bound += [Bound.of(name, adapt(view(each), name), [axis]) for name, each in steps.items()]
        bound += [Bound.constant("last", np.int64(0 if reverse else length - 1))] * lags
        job = Scan(
            *(cut(Linear(dtype)), dtype, shape, axis, reverse, exclusive, x.strides, x.strides),
            operands=tuple(each.operand for each in bound),
            operand_strides=tuple(each.strides(len(shape)) for each in bound),
            groups=range(5 if cuts == "group" else 1),
        )
        run(job, Buffers(first, second, None, tuple(each.values for each in bound)))
        return [np.array(get(each)) for each in arrays]

    found = results(backend.view, backend.get, lambda job, at: at.source.run(job, at), steps)
    for written in target, *(array for _, array, writes in given if writes):
        written += 1
    if cuts == "route":
        steps = {"head": heads, "order": route[order]}
    for pair in zip(found, results(np.asarray, np.asarray, interpret, steps), strict=True):
        assert_same(*pair)
