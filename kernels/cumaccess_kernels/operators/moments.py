"""Central moments, by the pairwise updates of Chan, Golub and LeVeque, and of Pébay."""

from typing import ClassVar

import numpy as np

from .base import Commutative, Element, Input, State, Values

DDOF = Input("ddof")
OTHER = Input("other")  # the second variable of a covariance
_NO_WEIGHT = np.finfo(np.float64).smallest_normal  # a GPU has no reciprocal of less


class Variance(Commutative):
    """The variance, and the base of all moments.

    A state is a count; for each variable, its first value and the mean less that value; and then
    sums of products of deviations. Measuring from a value keeps every digit, however large the
    mean is. The count may be any weight.
    """

    inputs: ClassVar[tuple[Input, ...]] = (DDOF,)
    joins_prefixes = True
    variables: ClassVar = 1
    products: ClassVar[tuple[tuple[int, ...], ...]] = ((0, 0),)  # the variables in each

    @property
    def identity(self) -> State:
        return (np.float64(0),) * (1 + 2 * self.variables + len(self.products))

    def count(self, state: State) -> Values:
        return state[0]

    def observed(self, element: Element) -> State:
        """Return each variable as a float, and what that lacks of it."""
        values = (element.value, element[OTHER])[: self.variables]
        return tuple(part for value in values for part in as_two_floats(value))

    def lift(self, element: Element) -> State:
        return self.of_one(self.observed(element))

    def of_one(self, observed: State) -> State:
        """Return the state of one observation."""
        zero = observed[0] - observed[0]  # which is NaN for inf too
        zero = zero + (observed[2] - observed[2]) if self.variables > 1 else zero
        return np.float64(1), *observed, *[zero] * len(self.products)

    def combine(self, left: State, right: State) -> State:
        count, means, apart = left[0] + right[0], list[Values](), []
        has_left = left[0] > _NO_WEIGHT
        share = np.where(has_left, right[0] * np.reciprocal(count), 1.0)
        for at in range(1, 2 * self.variables, 2):
            first = np.where(has_left, left[at], right[at])
            apart.append((right[at] - first) + (right[at + 1] - left[at + 1]))
            means += first, left[at + 1] + apart[-1] * share
        return count, *means, *self._sums(left, right, apart, share)

    def _sums(self, left: State, right: State, apart: list[Values], share: Values) -> State:
        """Join the sums, given how far the means are apart and the right one's share of all."""
        return tuple(
            left[at] + right[at] + apart[each[0]] * (left[0] * share) * apart[each[1]]
            for at, each in enumerate(self.products, 1 + 2 * self.variables)
            if len(each) == 2
        )

    def weighted(self, state: State, factor: Values) -> State:
        """Multiply the weight of every value."""
        means = slice(1, 1 + 2 * self.variables)
        return state[0] * factor, *state[means], *(each * factor for each in state[means.stop :])

    def finish(self, state: State, element: Element) -> Values:
        return self.with_freedom(state, state[0] - element[DDOF])

    def with_freedom(self, state: State, freedom: Values) -> Values:
        """Return the result for so many degrees of freedom."""
        result = self._statistic(state[0], freedom, *state[1 + 2 * self.variables :])
        return np.where(freedom > 0, result, np.nan).astype(self.dtype)

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        return self._over(sums[0], freedom)

    def _over(self, total: Values, count: Values) -> Values:
        return total * np.reciprocal(count) if self.is_narrow else total / count


def as_two_floats(value: Values) -> State:
    """Return a number as a float64, and any lowest bits of an integer that this lacks."""
    if value.dtype not in (np.int64, np.uint64):
        return value.astype(np.float64), np.float64(0)
    low = np.where(abs(value.astype(np.float64)) < 2.0**53, 0, value & 2047)
    return (value - low).astype(np.float64), low.astype(np.float64)


class Deviation(Variance):
    """The standard deviation."""

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        return np.sqrt(self._over(sums[0], freedom))


class StandardError(Variance):
    """The standard error of the mean."""

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        return np.sqrt(sums[0] / (freedom * count))


class Freedom(Variance):
    """The degrees of freedom over the count, by which a biased variance is divided."""

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        return freedom / count


class Covariance(Variance):
    """The covariance with `OTHER`."""

    inputs = (DDOF, OTHER)
    variables = 2
    products = ((0, 1),)


class Correlation(Covariance):
    """Pearson's correlation with `OTHER`. That of a constant is missing."""

    products = (0, 1), (0, 0), (1, 1)  # type: ignore[assignment]

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        both, own, other = sums
        scale = own * np.sqrt(other / own)  # their product could overflow
        result = np.maximum(np.minimum(both / scale, 1.0), -1.0)
        return _if_in_range(_if_in_range(_if_in_range(result, own, 2), other, 2), scale, 2)


class Skewness(Variance):
    """The adjusted Fisher-Pearson coefficient, of three values or more."""

    inputs = ()
    products = (0, 0), (0, 0, 0)

    def _sums(self, left: State, right: State, apart: list[Values], share: Values) -> State:
        (step,), rest = apart, 1 - share
        between = step * (left[0] * share) * step
        shifted = 3 * (rest * right[3] - share * left[3])
        cubes = left[4] + right[4] + step * (between * (rest - share) + shifted)
        return *super()._sums(left, right, apart, share), cubes

    def finish(self, state: State, element: Element) -> Values:
        return self.with_freedom(state, state[0] - len(self.products))

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        squares, cubes = sums
        skewness = cubes / squares * np.sqrt((count - 1) / squares) * (count / freedom)
        return _if_in_range(skewness, squares, 3)


class Kurtosis(Skewness):
    """The unbiased excess kurtosis, of four values or more."""

    products = (0, 0), (0, 0, 0), (0, 0, 0, 0)  # type: ignore[assignment]

    def _sums(self, left: State, right: State, apart: list[Values], share: Values) -> State:
        (step,), rest = apart, 1 - share
        between = step * (left[0] * share) * step
        second = between * (1 - 3 * rest * share)
        second = second + 6 * (rest * rest * right[3] + share * share * left[3])
        first = 4 * (rest * right[4] - share * left[4])
        fourths = left[5] + right[5] + step * (step * second + first)
        return *super()._sums(left, right, apart, share), fourths

    def _statistic(self, count: Values, freedom: Values, *sums: Values) -> Values:
        squares, _, fourths = sums
        ratio = count * (count + 1) * (fourths / squares / squares) - 3 * (count - 1)
        return _if_in_range(ratio * (count - 1) / ((count - 2) * freedom), squares, 4)


def _if_in_range(result: Values, squares: Values, power: int) -> Values:
    """Make a result missing if the deviations to some power may have left the normal floats."""
    limit = 1e290 ** (2 / power)
    return np.where((squares > 1 / limit) & (squares < limit), result, np.nan)
