"""The workloads for training: a forward and a backward pass, in PyTorch and in JAX.

Each step returns the result, then the gradient of each input for a random upstream gradient.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module

import cumaccess as ca

from .checks import check, close
from .measure import Workload, tagged
from .shapes import SEQUENCES, both_lengths, copy_of, random_data, title_of

# The last two are so small that the allocator keeps one result's pages, but not those of three.
GATED_ON_CPU = [
    ((8, 1024, 2048), 2),
    ((8, 2048, 1024), 1),
    ((5, 1001, 3001), 2),
    ((5, 3001, 1001), 1),
]
GATED_ON_CPU += [((3, 700, 2001), 2), ((3, 2001, 700), 1)]
MATRICES = [(shape, axis) for shape in [(8192, 8192), (7001, 9587)] for axis in (1, 0)]
WINDOW, ALPHA = 100, 0.1
ROUNDS = 25  # since autograd's thread is late in bursts, which can outlast the usual few
JAX_QUEUED = 20  # enough to hide the wait for the last call


@dataclass
class Training(Workload):
    """Leaves out the peers that fail. `nbytes` is one input's, and PyTorch counts the memory."""

    def measure(self, clock, effort, only=None):
        wanted = {name: call for name, call in self.peers.items() if only is None or name in only}
        peers = {name: call for name, call in wanted.items() if _works(name, call)}
        if self.nbytes:  # on a GPU
            effort = effort._replace(rounds=ROUNDS)
        figures = Workload.measure(replace(self, peers=peers, nbytes=0), clock, effort)
        if self.nbytes:
            figures |= {"memory": self._memory(self.ours), "extra": 0}
            figures["their memory"] = {
                name: self._memory(call) for name, call in peers.items() if "accelerated" in name
            }
        return figures

    def _memory(self, call):
        cuda = import_module("torch").cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        call()
        return (cuda.max_memory_allocated() - before) / self.nbytes


def _works(name, call):
    try:
        call()
    except Exception as error:
        print(f"{name} is left out: {error!r:.200}")
        return False
    return True


def _device(arrays):
    return "cuda" if arrays.library == "cupy" else "cpu"


def _tensors(arrays, name, dtype, shape):
    """Return the inputs, then the upstream gradient."""
    torch, device = import_module("torch"), _device(arrays)
    random = {"generator": torch.Generator(device).manual_seed(0), "device": device}
    inputs = [torch.randn(shape, **random)]
    if name == "cumprod":  # products stay in range
        inputs = [(inputs[0] / 1000).exp()]
    elif name == "decay=":  # near 1, so that the check sees what is carried between tiles
        inputs.append(1 - torch.rand(shape, **random) / 10)
    return [each.to(getattr(torch, dtype)) for each in (*inputs, torch.randn(shape, **random))]


def _step(function, tensors):
    grad = import_module("torch").autograd.grad
    inputs = [each.detach().requires_grad_() for each in tensors[:-1]]

    def step():
        result = function(*inputs)
        return result, *grad(result, inputs, tensors[-1])

    return step


def _on_this_thread(step):
    """Leave out the way to autograd's thread and back, which a model takes once for all layers."""
    with import_module("torch").autograd.set_multithreading_enabled(False):
        return step()


def _check(reference, tensors, axis, results):
    """Compare the first, middle and last lanes with `reference`, in float64 on the host."""
    torch, like = import_module("torch"), tensors[0]

    def lanes(array):
        array = array.detach() if torch.is_tensor(array) else torch.from_dlpack(array)
        assert (array.shape, array.dtype) == (like.shape, like.dtype), "wrong shape or dtype"
        rows = array.movedim(axis, -1).flatten(0, -2)
        return rows[[0, len(rows) // 2, -1]].cpu().double()

    right = _step(partial(reference, axis=1), list(map(lanes, tensors)))()
    tolerance = 0.02 if like.dtype == torch.bfloat16 else 1e-4
    for actual, wanted in zip(results, right, strict=True):
        wanted = wanted.detach().numpy()
        close(lanes(actual).numpy(), wanted, tolerance, tolerance * wanted.std())


def _workload(arrays, function, reference, tensors, axis):
    """Return a step beside our forward pass alone, and a copy of what both passes must move."""
    moved = 8 if len(tensors) == 3 else 5  # the backward pass reads one saved array for each input
    return Training(
        ours=_step(partial(function, axis=axis), tensors),
        check=partial(_check, reference, tensors, axis),
        copy=copy_of(arrays.xp, moved * tensors[0].nbytes // 2),
        nbytes=tensors[0].nbytes * tensors[0].is_cuda,
        peers={"forward": partial(function, *tensors[:-1], axis=axis)},
    )


def _decayed(x, a, axis):
    return ca.cumsum(x, axis, decay=a)


def _looped(x, a, axis):
    totals = [0]
    for value, decay in zip(x.unbind(axis), a.unbind(axis), strict=True):
        totals.append(decay * totals[-1] + value)
    return import_module("torch").stack(totals[1:], axis)


@cache
def _accelerated_scan(kernel):
    """Return a kernel's module, or why there is none: a failed build is too slow to repeat."""
    try:
        return import_module(f"accelerated_scan.{kernel}")
    except Exception as error:
        return error


def _accelerated(kernel, x, a, axis):
    """Scan the last axis, its only one. The gradients stay transposed, which favours it."""
    if isinstance(module := _accelerated_scan(kernel), Exception):
        raise module
    if axis == 2:
        return module.scan(a, x)
    return module.scan(a.mT.contiguous(), x.mT.contiguous()).mT.contiguous()


def _associative_scan(x, a, axis):
    def combine(left, right):
        return right[1] * left[0] + right[0], right[1] * left[1]

    return import_module("jax").lax.associative_scan(combine, (x, a), axis=axis)[0]


def _lax_scan(x, a, axis):
    def advance(total, step):
        total = step[1] * total + step[0]
        return total, total

    jax = import_module("jax")
    steps = [jax.numpy.moveaxis(each, axis, 0) for each in (x, a)]
    totals = jax.lax.scan(advance, jax.numpy.zeros_like(steps[0][0]), steps)[1]
    return jax.numpy.moveaxis(totals, 0, axis)


@cache
def _jax_compiled(function, device, dtype, shape, axis):
    jax = import_module("jax")

    def step(x, a, upstream):
        result, backward = jax.vjp(partial(function, axis=axis), x, a)
        return result, *backward(upstream)

    with jax.default_device(jax.devices(device)[0]):
        return jax.jit(step).lower(*[jax.ShapeDtypeStruct(shape, dtype)] * 3).compile()


def _jax_timed(arrays, call):
    if _device(arrays) == "cuda":  # JAX works on a stream of its own
        return tagged(call, by_wall_clock=JAX_QUEUED)
    return lambda: import_module("jax").block_until_ready(call())


def _jax_step(arrays, function, tensors, dtype, axis):
    @cache  # made by the first call, since that is where a peer may fail
    def bound():
        compiled = _jax_compiled(function, _device(arrays), dtype, tuple(tensors[0].shape), axis)
        return partial(compiled, *map(import_module("jax").numpy.from_dlpack, tensors))

    return _jax_timed(arrays, lambda: bound()())


def gated(arrays, dtype, shape, axis):
    tensors = _tensors(arrays, "decay=", dtype, shape)
    work = _workload(arrays, _decayed, _looped, tensors, axis)
    if _device(arrays) == "cpu":
        work.peers["loop"] = _step(partial(_looped, axis=axis), tensors)
        work.peers["lax.scan"] = _jax_step(arrays, _lax_scan, tensors, dtype, axis)
    else:
        # Triton's kernels are cached on disk, so the workers that rehearse have them too.
        kernels = {"accelerated-scan": "scalar"}
        # In half precision, the other's padded tuples take it beyond the ends of its tensors.
        if "torch" in arrays.peers and shape[axis].bit_count() == 1 and dtype == "float32":
            kernels["accelerated-scan warp"] = "warp"
        for name, kernel in kernels.items():
            work.peers[name] = _step(partial(_accelerated, kernel, axis=axis), tensors)
        work.peers["theirs on one thread"] = partial(
            _on_this_thread, work.peers["accelerated-scan"]
        )
        work.peers["on one thread"] = partial(_on_this_thread, work.ours)
    if _device(arrays) == "cpu" or "jax" in arrays.peers:
        work.peers["associative_scan"] = _jax_step(arrays, _associative_scan, tensors, dtype, axis)
    return work


def gated_compiled(arrays, dtype, shape, axis):
    tensors = _tensors(arrays, "decay=", dtype, shape)
    compiled = import_module("torch").compile(_decayed, fullgraph=True, dynamic=False)
    work = _workload(arrays, compiled, _looped, tensors, axis)
    return replace(work, peers={"eager": _step(partial(_decayed, axis=axis), tensors)})


def gated_in_jax(arrays, dtype, shape, axis):
    tensors = _tensors(arrays, "decay=", dtype, shape)
    step = partial(_jax_step, arrays, tensors=tensors, dtype=dtype, axis=axis)
    peers = {"associative_scan": step(_associative_scan)} if "jax" in arrays.peers else {}
    work = _workload(arrays, _decayed, _looped, tensors, axis)
    return replace(work, ours=step(_decayed), nbytes=0, peers=peers)


def scan(arrays, name, shape, axis):
    def theirs(x, axis):
        result = getattr(x, name)(axis)
        return result.values if name == "cummax" else result

    tensors = _tensors(arrays, name, "float32", shape)
    work = _workload(arrays, getattr(ca, name), theirs, tensors, axis)
    work.peers["torch"] = _step(partial(theirs, axis=axis), tensors)
    return work


def jitted_cumsum(arrays, size):
    xp, jax = arrays.xp, import_module("jax")
    x = random_data(xp, "cumsum", (size,), "float32")
    ours, theirs = (
        _jax_timed(arrays, partial(jax.jit(each.cumsum), jax.numpy.from_dlpack(x)))
        for each in (ca, jax.numpy)
    )
    return Training(
        ours=ours,
        check=lambda result: check(xp, "cumsum", x, 0, xp.from_dlpack(result.block_until_ready())),
        copy=copy_of(xp, x.nbytes),
        nbytes=0,
        peers={"jax": theirs} if "jax" in arrays.peers else {},
    )


def _rolling(x, axis):
    return ca.rolling(x, WINDOW, axis, min_periods=1)


def _windows(rows, fill):
    pad = import_module("torch").nn.functional.pad
    return pad(rows, (WINDOW - 1, 0), value=fill).unfold(1, WINDOW, 1)


def _variance(rows, axis):
    counts = rows.new_ones(rows.shape).cumsum(axis)
    return (rows**2).cumsum(axis) / counts - (rows.cumsum(axis) / counts) ** 2


def _rolling_mean(rows, axis):
    return _windows(rows, 0).sum(-1) / _windows(rows.new_ones(rows.shape), 0).sum(-1)


def _rolling_max(rows, axis):
    return _windows(rows, -float("inf")).amax(-1)


def _ewm_mean(rows, axis):
    ones = rows.new_ones(rows.shape)
    return _looped(rows, ones - ALPHA, axis) / _looped(ones, ones - ALPHA, axis)


# Our call, and its reference.
STATISTICS = {
    "cumvar": (partial(ca.cumvar, ddof=0), _variance),
    f"rolling mean of {WINDOW}": (lambda x, axis: _rolling(x, axis).mean(), _rolling_mean),
    f"rolling max of {WINDOW}": (lambda x, axis: _rolling(x, axis).max(), _rolling_max),
    "ewm mean": (lambda x, axis: ca.ewm(x, axis, alpha=ALPHA).mean(), _ewm_mean),
}


def statistic(arrays, name, shape, axis):
    return _workload(arrays, *STATISTICS[name], _tensors(arrays, name, "float32", shape), axis)


def _compile_ahead(libraries, dtype, shape, axis):
    if "torch" in libraries and (dtype, (shape, axis)) == ("float32", SEQUENCES[0]):
        _accelerated_scan("warp")  # in one thread only, since the others would wait for it
    if "jax" in libraries:
        _jax_compiled(_associative_scan, "cuda", dtype, shape, axis)


def _on(shapes, work, build, *arguments):
    for each in shapes:
        yield title_of(f"training: {work}", *each), partial(build, *arguments, *each)


def on_gpu(arrays):
    for dtype in ("float32", "bfloat16"):
        for title, build in _on(SEQUENCES, f"decay= {dtype}", gated, arrays, dtype):
            ahead = partial(_compile_ahead, arrays.peers, *build.args[1:])
            yield title, tagged(build, ahead=ahead)
        for how, build in ("torch.compile", gated_compiled), ("jax.jit", gated_in_jax):
            yield from _on(SEQUENCES[:2], f"{how}, decay= {dtype}", build, arrays, dtype)
    for name in ("cumprod", "cummax", "logcumsumexp"):
        yield from _on(MATRICES, f"{name} float32", scan, arrays, name)
    for name in STATISTICS:
        yield from _on(SEQUENCES[1:2], f"{name} float32", statistic, arrays, name)
    for size in both_lengths(arrays.bits):
        yield f"training: jax.jit, cumsum float32 ({size},)", partial(jitted_cumsum, arrays, size)


def on_cpu(arrays):
    return _on(GATED_ON_CPU, "decay= float32", gated, arrays, "float32")
