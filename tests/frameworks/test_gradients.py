"""Gradients in both frameworks, against plain loops."""

from functools import partial

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan

import cumaccess as ca

from ..support import gradients, windows
from ..support.backends import Torch
from ..support.cases import SMALL
from ..support.gradients import KINDS, SCANS, check_case, check_slopes, random_case
from ..support.tiers import exhaustive, sampled

pytestmark = pytest.mark.usefixtures("x64")

# The long ones span several of the CPU's blocks and of the GPU's tiles.
LONG = [((20_001,), 0), ((2, 9_000), 1), ((2_100, 20), 0), ((900, 7), 1), ((2, 600, 9), 1)]
WINDOWED = [((120, 9), 0), ((2, 300), 1)]
CUTS = "", "reset", None


@pytest.mark.parametrize("kind", sampled(KINDS, 4))
@pytest.mark.parametrize("device", ["cpu"])
def test_any_keywords(guest, interpreted, kind):
    """The rules, for more combinations than a run could compile kernels for."""
    for seed in range(12 if hasattr(guest, "torch") else 1):
        case = random_case(kind, seed, SMALL, CUTS[(seed + 2) % 3])
        check_case(guest, case)
        if 0 < seed < 4:
            gradients.check_second_derivatives(guest, case)


@pytest.mark.parametrize("kind", sampled(KINDS, 6))
def test_the_cpu_s_kernels(torch, kind):
    cuts = CUTS[KINDS.index(kind) % 4 // 3]
    check_case(Torch(torch, "cpu"), random_case(kind, 1, LONG if kind in SCANS else WINDOWED, cuts))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_the_gpu_s_kernels(guest, kind, costly_seed):
    seed = costly_seed + 10 * hasattr(guest, "jax")
    cuts = CUTS[(seed + KINDS.index(kind)) % 3]
    check_case(guest, random_case(kind, seed, LONG if kind in SCANS else WINDOWED, cuts))


def distinct(shape):
    return np.random.default_rng(0).permutation(np.linspace(-2, 2.1, np.prod(shape))).reshape(shape)


def with_zeros(x):
    """Return lanes with one zero, with two, and with one at each end."""
    x[0, 2] = x[1, 1] = x[1, 3] = x[2, 0] = x[2, -1] = 0
    return x


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (0, True), ((0, 2), False)])
@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_reductions(guest, name, axis, keepdims):
    x = distinct((3, 4, 2))
    x = with_zeros(x) if name == "prod" else x
    for skipna in False, True:
        ours = partial(getattr(ca, name), axis=axis, keepdims=keepdims, skipna=skipna)
        theirs = partial(getattr(np, "nan" + name), axis=axis, keepdims=keepdims)
        check_slopes(guest, ours, theirs, [np.where(skipna & (x > 1.8), nan, x)])


SMOOTH = {
    "cumprod": lambda x, a: ca.cumprod(x, 1),
    "decay": lambda x, a: ca.cumsum(x, 1, decay=a, initial=a[:, 0]),
    "complex decay": lambda x, a: ca.cumsum(x, 1, decay=a * (1 + 1j)),
    "logcumsumexp": lambda x, a: ca.logcumsumexp(x, 1),
    "rolling.max": lambda x, a: ca.rolling(a, 3, 1, min_periods=1).max() * x,
    "ewm.var": lambda x, a: ca.ewm(a, 1, com=2).var(bias=True),
    "prod": lambda x, a: ca.prod(x * (1 + 2j), 1),
}
FIRST_AND_SECOND = sampled(list(SMOOTH), 4)


@pytest.mark.parametrize("name", FIRST_AND_SECOND)
def test_pytorch_s_own_checks(torch, device, name):
    given = with_zeros(distinct((3, 5))), distinct((3, 5)) / 2
    leaves = [torch.tensor(each, device=device, requires_grad=True) for each in given]
    assert torch.autograd.gradcheck(SMOOTH[name], leaves)
    assert torch.autograd.gradgradcheck(SMOOTH[name], leaves)


@pytest.mark.parametrize("name", [*list(SMOOTH)[:2], *exhaustive(*list(SMOOTH)[2:])])
def test_jax_s_own_checks(jax, device, name):
    """These take both modes, in every order."""
    from jax.test_util import check_grads

    given = with_zeros(distinct((3, 5))), distinct((3, 5)) / 2
    with jax.default_device(jax.devices(device)[0]):
        check_grads(jax.jit(SMOOTH[name]), given, 2, eps=1e-5)


def gradient(guest, function, x, dtype=float, weights=1):
    x = np.asarray(x, dtype)
    result = guest.get(function(guest.put(x)))
    return guest.vjp(function, [x], np.full(result.shape, weights, result.dtype))[1][0].tolist()


@pytest.mark.parametrize(("value", "dtype"), [(1e20, "f8"), (-1e30, "f4"), (inf, "f8")])
def test_logcumsumexp_of_equal_values(guest, value, dtype):
    found = gradient(guest, ca.logcumsumexp, [value] * 2, dtype)
    assert found == pytest.approx([3 / 2, 1 / 2])
    if value < inf:
        found = gradient(guest, ca.logcumsumexp, [value] * 3, dtype)
        assert found == pytest.approx([11 / 6, 5 / 6, 1 / 3])


def test_logcumsumexp_beside_infinities_and_small_shares(guest):
    of = partial(gradient, guest, ca.logcumsumexp)
    assert of([-inf, -inf, 0], weights=[0, 0, 1]) == [0, 0, 1]
    assert of([0, 0, inf, 2], weights=[0, 1, 0, 0]) == [0.5, 0.5, 0, 0]
    assert of([0, 50], "f4", weights=[0, 1]) == pytest.approx([np.exp(-50), 1], 1e-5, 0)


def test_a_product_s_gradient_stays_in_range(guest):
    last = partial(gradient, guest, ca.cumprod, weights=[0, 0, 0, 1])
    assert last([0, 1e200, 1e200, 1e-300]) == pytest.approx([1e100, 0, 0, 0])
    assert last([1e200, 1e200, 1e-300, 0]) == pytest.approx([0, 0, 0, 1e100])
    assert gradient(guest, ca.cumprod, [1e-30, 1e-30, 1e30], "f4")[1] == pytest.approx(1)


def test_an_extreme_s_gradient_flows_to_its_first_occurrence(guest):
    of = partial(gradient, guest)
    assert of(ca.cummin, [3, 1, 1, 2]) == [1, 3, 0, 0]
    assert of(ca.cummin, [inf, inf, nan, nan]) == [2, 0, 2, 0]
    assert of(partial(ca.cummin, reverse=True), [3, 1, 1, 2]) == [0, 2, 1, 1]
    assert of(partial(ca.cummin, initial=3), [3, 1]) == [0, 1]
    assert of(ca.max, [3, 9, 9, 2]) == [0, 1, 0, 0]
    assert of(lambda x: ca.rolling(x, 2).max(), [9, 9, 9, 2, 2]) == [1, 1, 1, 1, 0]


def test_an_extreme_s_gradient_is_repeatable(torch, gpu):
    x, grad = torch.randn(2, 8, 2**20, device="cuda")
    x.requires_grad_()
    for call in ca.cummax, lambda x, axis: ca.rolling(x, 500, axis).max():
        first, *others = (torch.autograd.grad(call(x, 1), x, grad)[0] for _ in range(20))
        assert all(torch.equal(first, each) for each in others)


def test_a_variance_s_gradient_at_its_corners(guest):
    assert gradient(guest, ca.cumstd, [2, 2, 5]) == pytest.approx(np.array([-1, -1, 2]) / 18**0.5)
    found = gradient(guest, partial(ca.cumvar, ddof=1), [1e9, 1e9 + 2], weights=[nan, 1])
    assert found == [-2, 2]  # a missing result passes nothing back


@pytest.mark.parametrize("dtype", ["f4", bfloat16])
def test_decays_whose_product_overflows_leave_a_gradient_of_0(guest, dtype):
    """The total is 0 while they grow, and a decay of 0 comes before any gradient."""
    decay, weights = np.full(20_000, 2, dtype), np.zeros(20_000, dtype)
    decay[[15_000, -1]], weights[[3, -1]] = 0, 1
    given = [np.zeros_like(decay), decay]
    _, (found, _) = guest.vjp(lambda x, a: ca.cumsum(x, decay=a), given, weights)
    assert found.tolist() == [8, 4, 2, 1, *[0] * 19_995, 1]


def test_gradients_have_the_input_s_dtype_and_do_not_stall(guest):
    assert gradient(guest, ca.cummax, np.zeros(4096), "f2")[:2] == [4096, 0]
    assert gradient(guest, partial(ca.cumsum, decay=1), np.ones(512), bfloat16)[0] == 512
    assert gradient(guest, partial(ca.cumsum, dtype="float64"), [1, 2], "f4") == [2, 1]


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummin", "sum", "prod", "min"])
def test_scalars_and_empty_arrays(guest, name):
    assert gradient(guest, getattr(ca, name), 3) == 1
    assert gradient(guest, partial(getattr(ca, name), axis=1), np.zeros((0, 2))) == []


def test_packed_sequences(guest):
    keys, x = np.array([[0, 0, 1, 1, 1], [5, 2, 2, 2, 7]]), distinct((2, 5))
    heads = np.diff(keys, prepend=-1) != 0
    for by in keys.astype(str), guest.put(keys):
        ours = lambda x, a, by=by: ca.cumsum(x, 1, decay=a, by=by)  # noqa: E731
        looped = lambda x, a: gradients.serial("cumsum", x, 1, decay=a, reset=heads)  # noqa: E731
        check_slopes(guest, ours, looped, [x, x / 3])
    with pytest.raises(Exception, match="each lane's groups adjacent"):
        gradient(guest, lambda x: ca.cumsum(x, 1, by=guest.put(keys * [1, 1, 1, 1, 0])), x)


def test_discrete_results_have_no_gradient_and_rounding_s_is_0(guest):
    def through(call):
        return gradient(guest, lambda x: x * call(x), [1.5, 2.5])

    assert through(ca.floor) == through(ca.cumcount) == through(ca.streak) == [1, 2]
    assert through(ca.cumargmax) == [0, 1]
    assert through(ca.argmax) == [1, 1]
    assert through(partial(ca.cumsum, dtype=int)) == [1, 3]
    assert through(lambda x: ca.rolling(x, 2).count()[1]) == [2, 2]
    assert gradient(guest, ca.round, [1.5, 2.5]) == [0, 0]


def test_the_rest_refuse_data_that_want_a_gradient(guest):
    x = np.float32([1, 2, 4])
    for name in sorted({*windows.NAMES} - {*KINDS}):
        if "arg" not in name and "count" not in name:
            given = {"rolling": {"window": 2}, "ewm": {"com": 1}}.get(name.partition(".")[0], {})
            given |= {"other": x} if name.endswith(("cov", "corr")) else {}
            with pytest.raises(TypeError, match=f"{name} has no gradient"):
                guest.vjp(partial(windows.run, name=name, **given), [x], x)
    for call in partial(ca.scan, ca.Operator(np.add, 0)), partial(ca.recurrence, np.add, initial=0):
        with pytest.raises(TypeError, match="no gradient: no function of your own"):
            guest.vjp(call, [x], x)
