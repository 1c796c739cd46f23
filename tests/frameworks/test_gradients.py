"""PyTorch's gradients, against finite differences and PyTorch's own."""

import itertools
from functools import partial

import numpy as np
import pytest
from numpy import nan

import cumaccess as ca

from ..support.reference import NAMES


@pytest.fixture
def leaf(torch, device):
    def make(values, dtype=None):
        return torch.tensor(
            np.asarray(values) * 1.0, dtype=dtype, device=device, requires_grad=True
        )

    return make


def distinct(shape, zeros=False):
    x = np.random.default_rng(0).permutation(np.linspace(-2, 2.1, np.prod(shape))).reshape(shape)
    if zeros:  # lanes with one, with two, and with one at each end
        x[0, 2] = x[1, 1] = x[1, 3] = x[2, 0] = x[2, -1] = 0
    return x


def check(torch, function, *inputs, twice=False):
    # Atomic additions on a GPU come in any order.
    assert torch.autograd.gradcheck(function, inputs, nondet_tol=1e-12)
    assert not twice or torch.autograd.gradgradcheck(function, inputs, nondet_tol=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("reverse", "exclusive"), list(itertools.product([False, True], repeat=2)))
def test_scans(torch, leaf, name, reverse, exclusive):
    scan = partial(getattr(ca, name), axis=1, reverse=reverse, exclusive=exclusive)
    x = leaf(distinct((4, 5), zeros=name == "cumprod"))
    check(torch, lambda x: scan(x).nan_to_num(), x, twice=True)
    check(torch, lambda x: scan(x, initial=0.3), x)
    check(torch, lambda x, start: scan(x, initial=start), x, leaf([0.3, -0.7, 1.9, 0.01]))
    check(torch, lambda start: scan(x.detach(), initial=start), leaf(0.3))


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummax"])
@pytest.mark.parametrize("gaps", ["keep", "carry", "fill"])
def test_skipped_values_have_no_gradient(torch, leaf, name, gaps):
    x = leaf(distinct((3, 5), zeros=name == "cumprod"))
    holes = torch.zeros_like(x).masked_fill(torch.eye(3, 5, device=x.device) > 0, nan)
    scan = partial(getattr(ca, name), axis=1, skipna=True, gaps=gaps)
    check(torch, lambda x: scan(x + holes).nan_to_num(), x)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (0, True), ((0, 2), False)])
def test_reductions(torch, leaf, name, axis, keepdims):
    x = leaf(distinct((3, 4, 2), zeros=name == "prod"))
    reduction = partial(getattr(ca, name), axis=axis, keepdims=keepdims)
    check(torch, reduction, x, twice=True)
    holes = torch.zeros_like(x).masked_fill(x > 1.5, nan)
    check(torch, lambda x: reduction(x + holes, skipna=True).nan_to_num(), x)


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "prod"])
def test_complex(torch, leaf, name):
    check(
        torch,
        partial(getattr(ca, name), axis=1),
        leaf(distinct((3, 4), True) * (1 + 2j) ** np.arange(4)),
    )


def gradient(function, x):
    function(x).sum().backward()
    return x.grad.tolist()


def test_an_extreme_s_gradient_flows_to_its_first_occurrence(leaf):
    assert gradient(ca.cummin, leaf([3, 1, 1, 2])) == [1, 3, 0, 0]
    assert gradient(ca.max, leaf([3, 9, 9, 2])) == [0, 1, 0, 0]
    assert gradient(partial(ca.cummin, initial=3), leaf([3, 1])) == [0, 1]


def test_gradients_have_the_input_s_dtype_and_do_not_stall(torch, leaf):
    assert gradient(ca.cummax, leaf(np.zeros(4096), torch.float16))[:2] == [4096, 0]
    assert gradient(ca.cumsum, leaf(np.ones(512), torch.bfloat16))[0] == 512
    assert gradient(partial(ca.cumsum, dtype="float64"), leaf([1, 2], torch.float32)) == [2, 1]
    assert gradient(ca.cumprod, leaf([1e-30, 1e-30, 1e30], torch.float32))[1] == pytest.approx(1)


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummin", "sum", "prod", "min"])
def test_scalars(leaf, name):
    assert gradient(getattr(ca, name), leaf(3)) == 1


def test_across_tiles(torch, leaf):
    values = np.random.default_rng(1).normal(1, 0.01, (3, 20_000))
    values[1, 15_000] = 0
    for ours, theirs in (ca.cumsum, torch.cumsum), (ca.cumprod, torch.cumprod):
        mine, right = (gradient(lambda x, f=f: f(x, 1), leaf(values)) for f in (ours, theirs))
        np.testing.assert_allclose(mine, right, rtol=1e-9)


def test_a_sum_needs_neither_its_input_nor_its_result(leaf):
    x = leaf([1, 2])
    middle = x * 1
    result = ca.cumsum(middle)
    middle += 1
    result += 1
    assert gradient(lambda _: result, x) == [2, 1]


def test_a_call_without_a_gradient_refuses(torch, leaf):
    x = leaf([1.5, 2.5])
    calls = [
        lambda: ca.floor(x),
        lambda: ca.cumargmax(x),
        lambda: ca.argmin(x),
        lambda: ca.cumsum(x, dtype=int),
        lambda: ca.cumsum(x, out=torch.empty_like(x)),
        lambda: ca.cumsum(x.detach(), out=x.clone().requires_grad_()),
        lambda: ca.cumsum(np.ones((2, 2)), 0, initial=x),
    ]
    for call in calls:
        with pytest.raises(TypeError, match="requires a gradient"):
            call()
        with torch.no_grad():
            call()


def test_other_kinds_of_gradient_are_refused(torch):
    from torch.autograd import forward_ad

    x = torch.ones(2)
    with forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode"):
        ca.cumsum(forward_ad.make_dual(x, x))
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.func.grad(ca.sum)(x)


def test_initial_is_kept_as_it_was_checked(leaf):
    x, carry = leaf([[1, 1, 1]]), np.array([2.0])
    result = ca.cumprod(x, 1, initial=carry[::-1])
    carry[:] = 7
    assert gradient(lambda _: result, x) == [[6, 4, 2]]
    assert gradient(partial(ca.cumprod, initial=np.ma.masked, skipna=True), leaf([2, 3])) == [4, 2]


RECURRENCES = [
    *[(name, {}) for name in (*NAMES, "logcumsumexp")],
    ("cumsum", {"lower": -1.05, "upper": 1.55}),
    ("cumsum", {"decay": 0.7}),
]
CUTS = {"by": [1, 0, 1, None, 0, 1], "reset": np.eye(3, 6, 2, bool)}


@pytest.mark.parametrize(("name", "keywords"), RECURRENCES, ids=str)
@pytest.mark.parametrize(("reverse", "exclusive"), [(False, False), (True, True)])
@pytest.mark.parametrize("cuts", [{}, CUTS], ids=["whole", "cut"])
@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_recurrences_and_runs(torch, leaf, name, keywords, reverse, exclusive, cuts):
    def scan(x, initial=None, **more):
        function = getattr(ca, name)
        result = function(
            x, 1, reverse=reverse, exclusive=exclusive, initial=initial, **more, **keywords, **cuts
        )
        return result.nan_to_num(neginf=0)

    x = leaf(distinct((3, 6), zeros=name == "cumprod"))
    check(torch, scan, x, twice=True)
    check(torch, scan, x, leaf([0.3, -0.7, 0.01]))
    holes = torch.zeros_like(x).masked_fill(torch.eye(3, 6, device=x.device) > 0, nan)
    check(torch, lambda x: scan(x + holes, skipna=True, gaps="keep" if reverse else "carry"), x)


@pytest.mark.parametrize("shape", [(), (3,), (4,), (3, 4)], ids=str)
@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_decay_has_a_gradient(torch, leaf, shape):
    decay = leaf(np.random.default_rng(1).random(shape))
    check(
        torch,
        lambda x, decay: ca.cumsum(x, 0, decay=decay, initial=1),
        leaf(distinct((3, 4))),
        decay,
        twice=True,
    )


def test_logcumsumexp_as_pytorch(torch, leaf):
    x, weights = leaf([0, 1000, 999, -np.inf, -1000, 1001]), leaf([1, -2, 3, 4, -5, 6]).detach()
    ours, theirs = (
        torch.autograd.grad(f(x, 0), x, weights) for f in (ca.logcumsumexp, torch.logcumsumexp)
    )
    torch.testing.assert_close(ours, theirs)
    x = leaf([-np.inf, -np.inf, 0])
    assert torch.autograd.grad(ca.logcumsumexp(x)[-1], x)[0].tolist() == [0, 0, 1]


@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_keys_may_change_before_the_way_back(leaf):
    x, by = leaf([1, 2, 3]), np.array([1, 0, 1])
    total = ca.cumsum(x, by=by).sum()
    by[:] = 10**9
    total.backward()
    assert x.grad.tolist() == [2, 1, 1]


def test_a_later_inf_leaves_earlier_gradients(torch, leaf):
    x = leaf([0, 0, np.inf, 2])
    assert torch.autograd.grad(ca.logcumsumexp(x)[1], x)[0].tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.usefixtures("compiled_if_exhaustive")
def test_other_arguments_beside_a_gradient(torch, leaf):
    x = leaf([1, 2])
    total = ca.cumsum(x, decay=np.array([0.5, 9], ">f8")[::-1]).sum()
    assert torch.autograd.grad(total, x)[0].tolist() == [1.5, 1]
    with pytest.raises(TypeError, match="upper requires a gradient"):
        ca.cumsum(x, upper=leaf(2))
