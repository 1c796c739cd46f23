"""Operators that no engine was written for."""

import numpy as np

from cumaccess_kernels.operators import Input, Operator

WEIGHT = Input("weight", np.int64(1))


class Affine(Operator):
    """`y = y * (x | 1) + x` modulo 2^64: exact, and wrong if any two steps change places."""

    identity = (np.uint64(1), np.uint64(0))

    def lift(self, element):
        return element.value | 1, element.value

    def combine(self, left, right):
        return left[0] * right[0], left[1] * right[0] + right[1]

    def finish(self, state, element):
        return state[1]


class LastPosition(Operator):
    """The position of the latest multiple of 16."""

    identity = (np.int64(-1),)

    def lift(self, element):
        return (np.where(element.value & 15 == 0, element.position, np.int64(-1)),)

    def combine(self, left, right):
        return (np.where(right[0] < 0, left[0], right[0]),)


class WeightedSum(Operator):
    """The sum of each value times an input of its own."""

    inputs = (WEIGHT,)
    identity = (np.int64(0),)

    def lift(self, element):
        return (element.value * element[WEIGHT],)

    def combine(self, left, right):
        return (left[0] + right[0],)


class NegatedSum(Operator):
    """Its `finish` leaves the result in a wider dtype than the one asked for."""

    identity = (np.float64(0),)

    def lift(self, element):
        return (element.value.astype(np.float64),)

    def combine(self, left, right):
        return (left[0] + right[0],)

    def finish(self, state, element):
        return -state[0]
