"""PyTorch's tensors: their layouts, traces and streams."""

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


def test_tensors_that_are_refused(torch):
    x = torch.ones(2, 2)
    for bad in (x.to_sparse(), x.to("meta"), x.to(torch.float8_e4m3fn)):
        with pytest.raises(TypeError, match="must be"):
            ca.cumsum(bad, 0)
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.vmap(ca.cumsum)(x)
    z = torch.ones(2, dtype=torch.complex64)
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(z, out=z.conj())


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


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_a_trace_never_bakes_a_result_in(torch, pre_dispatch):
    from torch.fx.experimental.proxy_tensor import make_fx

    calls = (
        lambda x: ca.cumsum(x),
        lambda x: ca.sum(x),
        lambda x: ca.floor(x),
        lambda x: ca.cumsum(np.ones(3), decay=x),
    )
    for call in calls:
        for wanted in False, True:
            with pytest.raises(TypeError, match="is being traced"):
                make_fx(call, pre_dispatch=pre_dispatch)(torch.ones(3, requires_grad=wanted))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_only_modes_that_trace_are_refused(torch):
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.ones(3)
    with FlopCounterMode(display=False):
        assert ca.cumsum(x).tolist() == [1, 2, 3]
    faking = torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True)
    with faking, pytest.raises(TypeError, match="x is being traced"):
        ca.cumsum(x)
    if hasattr(torch.jit, "trace"):  # which PyTorch 2.16 lacks
        with pytest.raises(TypeError, match="x is being traced"):
            torch.jit.trace(lambda x: ca.cumsum(x), x)
    with pytest.raises((TypeError, ValueError), match="memory"):
        torch.func.functionalize(ca.cumsum)(x)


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


def test_torch_compile_leaves_the_call_alone(torch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    compiled = torch.compile(lambda x: ca.cumsum(x * 2) + 1, backend=backend)
    assert compiled(torch.ones(3)).tolist() == [3, 5, 7]
    assert len(graphs) == 2  # one before it, and one after
