"""Calls under the frameworks' compilers and transformations."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import cumaccess as ca

from ..support.processes import python
from ..support.reference import assert_same
from ..support.tiers import exhaustive, sampled

RNG = np.random.default_rng(0)
X, A = RNG.random((2, 3, 7, 4), "f4")
KEYS = np.int32([2, 0, 2, 1, 0, 0, 2])
DAYS = np.arange(7).astype("M8[D]")
PAIRS = ca.Operator(lambda one, other: (one[0] + other[0], one[1] * other[1]), (0, 1))
rate = 0.5


def leaky(state, x):
    return rate * state + x


# One of each way through the planner. Each takes two arrays with time on axis 0, and integer keys.
CALLS = {
    "decay": lambda x, a, k: ca.cumsum(x, 0, decay=a, initial=a[0]),
    "groups": lambda x, a, k: ca.cummax(x, 0, by=k, reset=a > 0.8),
    "rolling": lambda x, a, k: ca.rolling(x, 3, 0, min_periods=1).mean(),
    "reduction": lambda x, a, k: ca.max(x, (0, 1), keepdims=True),
    "position": lambda x, a, k: ca.argmax(x),
    "bounds": lambda x, a, k: ca.cumsum(x, 0, upper=a + 1, lower=0.5),
    "packed": lambda x, a, k: ca.cumsum(x, 0, by=ca.cumsum(a > 0.5, 0)),
    "missing keys": lambda x, a, k: ca.cumcount(x, 0, by=["a", None, "b", "a", "a", "b", "c"]),
    "shift": lambda x, a, k: ca.diff(x, 2, 0, fill_value=a[0, 0]),
    "rounding": lambda x, a, k: ca.round(x, 1),
    "operator": lambda x, a, k: ca.scan(PAIRS, (x, a), 0)[1],
    "recurrence": lambda x, a, k: ca.recurrence(leaky, x, 0, initial=a[0]),
}
SOME = sampled(list(CALLS), 4)
WITHOUT_GRADIENT = "position", "missing keys", "operator", "recurrence"


def assert_like_numpy(guest, found, name, *arrays):
    np.testing.assert_allclose(guest.get(found), CALLS[name](*arrays), 1e-6)


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("guest", ["torch"], indirect=True)
def test_torch_compile_has_one_graph_for_all_sizes(guest, name):
    from torch._dynamo.testing import CompileCounterWithBackend

    torch, backend = guest.torch, CompileCounterWithBackend("aot_eager")
    torch.compiler.reset()
    compiled = torch.compile(CALLS[name], backend=backend, fullgraph=True, dynamic=True)
    for steps, lanes in (7, 4), (7 if name == "missing keys" else 5, 3):
        arrays = X[0, :steps, :lanes], A[0, :steps, :lanes], KEYS[:steps]
        x, a, keys = map(guest.put, arrays)
        x.requires_grad_(name not in WITHOUT_GRADIENT)
        assert_like_numpy(guest, found := compiled(x, a, keys), name, *arrays)
        if x.requires_grad:
            both = (torch.autograd.grad(e.sum(), x) for e in (found, CALLS[name](x, a, keys)))
            torch.testing.assert_close(*both)
    assert backend.frame_count == 1


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("guest", ["torch"], indirect=True)
def test_pytorch_s_traces_bake_no_result_in(guest, name):
    from torch.fx.experimental.proxy_tensor import make_fx

    torch, arrays = guest.torch, (X[1], A[1], KEYS[::-1])
    module = type("Module", (torch.nn.Module,), {"forward": lambda _, *e: CALLS[name](*e)})()
    example = tuple(map(guest.put, (X[0], A[0], KEYS)))
    for traced in make_fx(module)(*example), torch.export.export(module, example).module():
        assert_like_numpy(guest, traced(*map(guest.put, arrays)), name, *arrays)
    outline, found = module(*(each.to("meta") for each in example)), module(*example)
    assert (outline.is_meta, outline.shape, outline.dtype) == (True, found.shape, found.dtype)


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("guest", ["torch"], indirect=True)
def test_opcheck(guest, name):
    """Check each operation that the way there and the way back make. NaN would fail."""
    from torch.fx.experimental.proxy_tensor import make_fx

    torch, operation, checked = guest.torch, guest.torch.ops.cumaccess.call.default, []

    def both_ways(x, a, keys):
        found = CALLS[name](x, a, keys)
        return torch.autograd.grad(found.sum(), x) if found.requires_grad else found

    class Checking(torch.fx.Interpreter):
        def call_function(self, target, args, keywords):
            if target is operation:
                leaves = [each.detach().requires_grad_(each.requires_grad) for each in args[1]]
                if not any(each.isnan().any() for each in (*leaves, *target(*args))):
                    checked.append(torch.library.opcheck(operation, (args[0], leaves)))
            return super().call_function(target, args, keywords)

    x, a, keys = map(guest.put, (X[0].T.copy().T, A[0], KEYS))
    x.requires_grad_(name not in WITHOUT_GRADIENT)
    Checking(make_fx(both_ways)(x, a, keys)).run(x, a, keys)
    assert checked
    assert all(set(each.values()) == {"SUCCESS"} for each in checked)


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("guest", ["jax"], indirect=True)
def test_jax_jit(guest, name):
    arrays = X[0], A[0], KEYS
    found = guest.jax.jit(CALLS[name])(*map(guest.put, arrays))
    assert_like_numpy(guest, found, name, *arrays)
    assert found.dtype.itemsize == 4


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("dims", [(1, 0, None), (None, 2, None), (0, None, 0)], ids=str)
def test_vmap(guest, name, dims):
    """The batch is on any axis of any arguments, and gradients are found for each example."""
    library = guest.torch.func if hasattr(guest, "torch") else guest.jax
    batch = X, A, np.stack([KEYS, KEYS[::-1], KEYS // 2])
    given = [e[0] if d is None else np.moveaxis(e, 0, d) for e, d in zip(batch, dims, strict=True)]
    examples = [
        [e[0 if d is None else i] for e, d in zip(batch, dims, strict=True)] for i in range(3)
    ]
    found = library.vmap(CALLS[name], dims)(*map(guest.put, given))
    for one, example in zip(found, examples, strict=True):
        assert_like_numpy(guest, one, name, *example)
    if name not in WITHOUT_GRADIENT:
        grad = library.grad(lambda *arrays: (CALLS[name](*arrays) ** 2).sum())
        wanted = [guest.get(grad(*map(guest.put, each))) for each in examples]
        found = library.vmap(grad, dims)(*map(guest.put, given))
        np.testing.assert_allclose(guest.get(found), wanted, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_a_recurrent_layer_has_the_loop_s_gradients_when_compiled(guest, dtype):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2, 2, 300, 16)).astype(dtype)
    decay = rng.random(x.shape).astype(dtype)

    def layer(x, decay):
        return ca.cumsum(x * 2, 1, decay=decay)

    if hasattr(guest, "torch"):
        guest.torch.compiler.reset()
        layer = guest.torch.compile(layer, fullgraph=True)
    _, found = guest.vjp(layer, [x, decay], weights)
    x, decay, weights = (each.astype(float).swapaxes(0, 1) for each in (x, decay, weights))
    states, later, wanted = [0 * x[0]], 0, np.empty((2, *x.shape))
    for step in range(len(x)):
        states.append(decay[step] * states[-1] + 2 * x[step])
    for step in reversed(range(len(x))):
        total = weights[step] + later
        wanted[:, step], later = (2 * total, total * states[step]), total * decay[step]
    assert all(each.dtype == dtype for each in found)
    tolerance = 2**-7 if dtype is bfloat16 else 2**-22
    np.testing.assert_allclose(np.float64(found).swapaxes(1, 2), wanted, tolerance, 1e-12)


@pytest.mark.parametrize("dtype", exhaustive("float32", "bfloat16"))
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_the_example_trains(request, library, device, dtype):
    request.getfixturevalue(library)
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "training.py")
    first, *_, last = example[f"train_with_{library}"](device, dtype)
    assert last < first / 10


def test_torch_compile_follows_what_changes(torch, monkeypatch):
    torch.compiler.reset()
    compiled, x = partial(torch.compile, backend="aot_eager"), torch.ones(3)
    decayed = compiled(lambda x, decay: ca.cumsum(x, decay=decay), fullgraph=True)
    stepped = compiled(lambda x: ca.recurrence(leaky, x, initial=0), fullgraph=True)
    closed = compiled(lambda x, r: ca.recurrence(lambda s, x: r * s + x, x, initial=0))
    for decay in np.arange(10).tolist():  # more often than PyTorch would compile
        assert decayed(x, decay / 2)[1] == 1 + decay / 2
    for decay in 0.5, 0.25:
        monkeypatch.setitem(globals(), "rate", decay)
        assert stepped(x)[1] == closed(x, decay)[1] == 1 + decay


def test_torch_compile_breaks_its_graph_for_other_data(torch):
    def call(x):
        by_time = ca.rolling(x, "2D", on=DAYS).sum()
        by_floats = ca.cumsum(x, zero, by=np.arange(7.0)) + ca.cumsum(x, by=x)
        spread = ca.rolling(x, 1).var(zero)
        return by_time + by_floats + spread - torch.from_numpy(ca.cumsum(np.ones(7)))

    zero = np.int64(0)
    assert torch.compile(call, backend="aot_eager")(torch.ones(7)).tolist() == [2, *[3] * 6]


def test_an_exported_reduction_takes_any_length(torch):
    module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: ca.sum(x, 1)})()
    sizes = [{1: torch.export.Dim("steps")}]
    program = torch.export.export(module, (torch.ones(2, 5, 3),), dynamic_shapes=sizes)
    assert program.module()(torch.ones(2, 3, 3)).tolist() == [[3] * 3] * 2


def test_other_modes_and_transformations_of_pytorch(torch):
    from torch.utils.checkpoint import checkpoint
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.tensor([1.0, 2, 3], requires_grad=True)
    with FlopCounterMode(display=False):
        assert ca.cumsum(x).tolist() == [1, 3, 6]
    assert torch.func.functionalize(lambda x: ca.cumsum(x, out=x))(x.detach() + 0)[-1] == 6
    total = checkpoint(ca.cumprod, x, use_reentrant=False).sum()
    assert torch.autograd.grad(total, x)[0].tolist() == [9, 4, 2]
    hessian = torch.func.jacrev(torch.func.jacrev(lambda x: ca.cumprod(x)[-1]))(x)
    assert hessian.tolist() == [[0, 3, 2], [3, 0, 1], [2, 1, 0]]
    assert torch.vmap(lambda by: ca.cumsum(x, by=by))(torch.zeros(0, 3, dtype=int)).shape == (0, 3)
    assert torch.autograd.grad(torch.vmap(ca.cummax)(x[None]).sum(), x)[0].tolist() == [1, 1, 1]


@pytest.mark.exhaustive
def test_an_exported_program_loads_and_trains_in_another_process(torch, tmp_path):
    module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: ca.cumprod(x)})()
    sizes = [{0: torch.export.Dim("steps")}]
    program = torch.export.export(module, (torch.ones(4),), dynamic_shapes=sizes)
    torch.export.save(program, tmp_path / "program.pt2")
    script = f"""
        import cumaccess, torch
        x = torch.tensor([1.0, 2, 3], requires_grad=True)
        torch.export.load({str(tmp_path / "program.pt2")!r}).module()(x).sum().backward()
        print(x.grad.tolist())
    """
    assert python(script) == "[9.0, 4.0, 2.0]\n"


@pytest.mark.parametrize("name", [each for each in CALLS if each != "missing keys"])
def test_a_cuda_graph_replays_both_ways(torch, gpu, name):
    x, a, keys = (torch.tensor(each, device="cuda") for each in (X[0], A[0], KEYS))
    x.requires_grad_(name not in WITHOUT_GRADIENT)

    def both_ways():
        found = CALLS[name](x, a, keys)
        return found.detach(), *(torch.autograd.grad(found.sum(), x) if x.requires_grad else ())

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
        found = both_ways()
    for tensor, values in (x, X[1]), (a, A[1]), (keys, KEYS * -(2**29)):
        tensor.detach().copy_(torch.tensor(values))
    graph.replay()
    torch.testing.assert_close(found, both_ways())


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64"])
def test_a_cuda_graph_takes_any_keys_of_their_dtype(torch, gpu, dtype):
    x = torch.ones(100_003, device="cuda")
    keys = torch.zeros_like(x, dtype=getattr(torch, dtype))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
        found = ca.cumsum(x, by=keys)
    values = RNG.choice(RNG.integers(-(2**63), 2**63, 50), len(x))
    values = values > 0 if dtype == "bool" else values.astype(dtype)
    keys.copy_(torch.tensor(values))
    graph.replay()
    assert_same(found.cpu().numpy(), ca.cumsum(np.ones(len(x), "f4"), by=values))


def test_jax_s_control_flow_and_constants(jax, device):
    def loss(decay):
        def step(total, x):
            return total + jax.checkpoint(partial(ca.cumsum, decay=decay))(x)[-1], None

        by_time = ca.rolling(decay * np.ones(7), "2D", on=DAYS).sum()[-1]
        of_numpy = ca.cumsum(np.ones(3), decay=decay)[-1]
        return jax.lax.scan(step, 0.0, np.ones((2, 3), "f4"))[0] + by_time + of_numpy

    with jax.default_device(jax.devices(device)[0]):
        assert jax.jit(jax.value_and_grad(loss))(2.0) == (3 * 7 + 4, 3 * 5 + 2)
        assert jax.hessian(loss)(2.0) == 3 * 2
        with jax.debug_nans(True):
            assert jax.grad(lambda x: ca.drawdown(x).sum())(np.float32([2, 1])).tolist() == [-1, 1]


def test_jax_names_the_cause_as_it_traces(jax):
    x = jax.numpy.ones((2, 3))
    refusals = {
        "by must be integers where it is traced": lambda x: ca.cumsum(x, 1, by=x[0]),
        "by must have a key for each": lambda x: ca.cumsum(x, 1, by=x[:, 0] > 0),
        "x must have no mask": lambda x: ca.cumsum(np.ma.ones(3), decay=x[0]),
        "fill_value must be integers": lambda x: ca.shift(x[0].astype(int), fill_value=x[0, 0]),
        "out must be None": lambda x: ca.cumsum(x, 1, out=x),
        "decay must have a value for each": lambda x: ca.cumsum(x, 1, decay=x[:, 0]),
        "reset must be an array of bools": lambda x: ca.cumsum(x, 1, reset=x),
        "lower must not be above upper": lambda x: ca.cumsum(x, 1, lower=1, upper=0),
        "the axis is empty": lambda x: ca.max(x[:0]),
        "use accessors and an Accumulator outside": lambda x: ca.Accumulator("sum").update(x[0]),
    }
    for cause, call in refusals.items():
        with pytest.raises((TypeError, ValueError), match=cause):
            jax.eval_shape(call, x)


@pytest.mark.exhaustive
@pytest.mark.usefixtures("jax")
def test_jax_shares_a_batch_among_devices():
    script = """
        import jax, numpy as np, cumaccess as ca
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

        mesh, x = Mesh(jax.devices(), "batch"), np.ones((2, 3), "f4")
        scan = lambda x, decay: ca.cumsum(x, 1, decay=decay)
        mapped = jax.shard_map(scan, mesh=mesh, in_specs=(P("batch"), P()), out_specs=P("batch"))
        explicit = jax.make_mesh((2,), ("batch",), (jax.sharding.AxisType.Explicit,))
        for function, mesh in (scan, mesh), (mapped, mesh), (scan, explicit):
            with jax.set_mesh(mesh):
                loss = lambda x, decay: ca.sum(function(x, decay))
                sharded = jax.device_put(x, NamedSharding(mesh, P("batch")))
                print(jax.jit(jax.value_and_grad(loss, 1))(sharded, 2.0) == (22, 12))
    """
    two = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    assert python(script, **two) == "True\n" * 3
