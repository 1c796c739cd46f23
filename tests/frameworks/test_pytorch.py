"""PyTorch's tensors: their layouts, conventions and streams."""

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same


def test_tensors_in_any_layout(torch, device):
    x = torch.arange(24.0, device=device).reshape(2, 3, 4)
    for view in (
        x.permute(2, 0, 1),
        x[:, 1:, ::2],
        x[:1].expand(5, 3, 4),
        torch.nn.Parameter(x, False),
    ):
        assert torch.equal(ca.cumsum(view, 1), view.cumsum(1))
    assert ca.cumsum(x.mT, 1).stride() == x.mT.stride()
    z = torch.tensor([1j, 2 + 1j], device=device)
    assert ca.cumsum(z.conj()).tolist() == [-1j, 2 - 2j]
    assert ca.cumsum(z.conj().imag).tolist() == [-1, -2]
    assert ca.cumsum(x, 0, dtype=torch.float64).dtype == torch.float64


def test_a_tensor_as_out(torch, device):
    x = torch.ones(3, device=device)
    loss = (torch.ones(3, device=device, requires_grad=True) * x).sum()
    assert ca.cumsum(x, out=x) is x
    assert x.tolist() == [1, 2, 3]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_each_refusal_names_its_cause(torch):
    from torch.autograd import forward_ad

    x, leaf = torch.ones(2, 2), torch.ones(2, requires_grad=True)
    z = torch.ones(2, dtype=torch.complex64)
    refusals = {
        "is sparse": lambda: ca.cumsum(x.to_sparse(), 0),
        "is nested": lambda: ca.sum(torch.nested.nested_tensor([z.real], layout=torch.jagged)),
        "not float8_e4m3fn": lambda: ca.cumsum(x.to(torch.float8_e4m3fn), 0),
        "out must be writable": lambda: ca.cumsum(z, out=z.conj()),
        "with out has no gradient": lambda: ca.cumsum(leaf, out=x[0]),
        "one of its tensors requires": lambda: ca.cumsum(x[0], out=leaf),
        "initial requires a gradient": lambda: ca.cumsum(x.numpy(), 0, initial=leaf),
        "batch requires a gradient": lambda: ca.Accumulator("sum").update(leaf),
        "decay is traced": lambda: torch.vmap(lambda a: ca.cumsum(np.ones(2), decay=a))(x),
        "by must be integers": lambda: torch.vmap(lambda k: ca.cumsum(k, by=k))(x),
        "initial must be a real": lambda: ca.cumsum(leaf, initial=z[0]),
        "for a gradient, make x floats": lambda: ca.cumsum(x[0].int(), initial=leaf[0]),
        "initial must fit": lambda: ca.cumsum(x[0].byte(), initial=2**63),
        "use torch.func.jacrev": lambda: torch.autograd.grad(
            ca.cumsum(leaf), leaf, x, is_grads_batched=True
        ),
        "no forward-mode": lambda: torch.func.jvp(ca.cumsum, (x[0],), (x[1],)),
    }
    for cause, call in refusals.items():
        with pytest.raises((TypeError, ValueError), match=cause):
            call()
    with forward_ad.dual_level(), pytest.raises(TypeError, match="no forward-mode"):
        ca.cumsum(forward_ad.make_dual(x[0], x[1]))


def test_result_dtypes_are_pytorch_s(torch, device):
    x = torch.tensor([200, 100], dtype=torch.uint8, device=device)
    for ours, theirs in (ca.cumsum, torch.cumsum), (ca.sum, torch.sum):
        torch.testing.assert_close(ours(x, 0), theirs(x, 0))
        torch.testing.assert_close(torch.vmap(ours)(x[None])[0], theirs(x, 0))
    assert ca.cumsum(x, dtype=torch.uint64).dtype == torch.uint64


def test_autocast_widens_what_it_does_of_pytorch_s_own(torch, device):
    x = torch.full((4,), 2, dtype=torch.bfloat16, device=device, requires_grad=True)
    assert ca.cumsum(x, 0).dtype == ca.prod(x, 0).dtype == x.dtype
    with torch.autocast(device, torch.bfloat16):
        for name in "cumsum", "sum", "prod":
            found, wanted = getattr(ca, name)(x, 0), getattr(torch, name)(x, 0)
            torch.testing.assert_close(found, wanted)
            torch.testing.assert_close(*(torch.autograd.grad(e.sum(), x) for e in (found, wanted)))
        assert ca.cummax(x).dtype == ca.cumsum(x, dtype=x.dtype).dtype == x.dtype


def test_inference_mode(torch, device):
    weight = torch.ones(3, device=device, requires_grad=True)
    with torch.inference_mode():
        x = ca.cumsum(weight, decay=weight)
        assert x.is_inference()
        assert ca.cumsum(x, out=x).tolist() == [1, 3, 6]
    assert ca.cumsum(x).tolist() == [1, 4, 10]


def test_what_is_not_needed_is_not_kept(torch):
    x, decay = torch.ones(2, 3, requires_grad=True)

    def kept(call):
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
            call()
        return len(saved)

    assert kept(lambda: ca.cumsum(x)) == kept(lambda: ca.cumsum(x, decay=0.5)) == 0
    assert kept(lambda: ca.cumsum(x, decay=decay.detach())) == 1
    assert kept(lambda: ca.cumsum(x, decay=decay)) == 2  # the decay and the result
    result = ca.cumsum(x, decay=decay)
    result += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_numpy_s_arguments_may_change_before_the_way_back(torch):
    x = torch.ones(3, dtype=torch.float64, requires_grad=True)
    by, decay = np.array([1, 0, 1]), np.array([0.5, 9, 9], ">f8")[::-1]
    total = ca.cumsum(x, by=by, decay=decay).sum()
    by[:], decay[:] = 10**9, 7
    assert torch.autograd.grad(total, x)[0].tolist() == [1.5, 1, 1]


def test_a_repeated_call_takes_new_memory_and_numbers(torch, device):
    """Such a call is only launched again."""
    for decay in 0.5, 0.5, -0.5, 0.0:
        x = torch.rand(3, 70_001, device=device, dtype=torch.float64)
        for view in x, x[1:], x[:, 1:], x[:, :-1], x.T:
            wanted = ca.cumsum(view.cpu().numpy(), 1, decay=decay)
            found = ca.cumsum(view.clone().requires_grad_(), 1, decay=decay)
            np.testing.assert_allclose(found.detach().cpu(), wanted, atol=1e-12)
            torch.testing.assert_close(ca.cumsum(view, 1), view.cumsum(1))
            torch.testing.assert_close(ca.max(view), view.max())
    square = torch.tensor([[1.0, 2], [3, 4]], device=device)
    assert [ca.sum(square, torch.tensor(e)).tolist() for e in (0, 1)] == [[4, 6], [3, 7]]
    assert [ca.cumsum(square[0], decay=e)[1] for e in (square[0], square[1])] == [4, 6]
    z = torch.tensor([1j, 2], device=device)
    assert [ca.cumsum(each).tolist() for each in (z, z.conj())] == [[1j, 2 + 1j], [-1j, 2 - 1j]]


def test_a_second_derivative_through_a_zero_tensor(torch, device):
    def second(cumsum):
        x = torch.tensor([2.0, -1, 3], device=device, requires_grad=True)
        (first,) = torch.autograd.grad(cumsum(x * x, 0).abs().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)[0].tolist()

    assert second(ca.cumsum) == second(torch.cumsum)


def test_a_zero_tensor_as_any_argument(torch, device):
    x = torch.ones(3, device=device)
    zeros = torch._efficientzerotensor(4, device=device)[1:]  # whose address is 4
    assert ca.cummax(zeros).tolist() == ca.floor(zeros).tolist() == [0, 0, 0]
    assert ca.cumsum(x, decay=zeros, initial=zeros[0]).tolist() == [1, 1, 1]
    assert ca.cumsum(x, by=zeros).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(x, out=zeros)


@pytest.mark.parametrize("start", [0, 5000])
def test_freed_storage_is_refused(torch, device, start):
    x, freed = torch.ones(3, device=device), torch.ones(start + 3, device=device)[start:]
    freed.untyped_storage().resize_(0)
    for name in "x", "out", "decay", "by":
        with pytest.raises(ValueError, match="null address"):
            ca.cumsum(**{"x": x, name: freed})


def test_pytorch_work_is_queued_on_its_current_stream(torch, gpu):
    def work(x):
        return ca.sum(ca.floor(ca.cummax(x))), ca.cumsum(x)

    x = torch.zeros(10**6, dtype=torch.float64, device="cuda")
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        work(x)  # compiling, or a first allocation, would take longer than the delay
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        total, running = work(x.fill_(1))
        assert not side.query()  # the host did not wait
        assert total.item() == 10**6
        assert_same(running.cpu().numpy(), np.arange(1.0, 10**6 + 1))
