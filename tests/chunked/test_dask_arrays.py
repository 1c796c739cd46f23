"""dask arrays, cut at random, against the serial loop and the eager result."""

import weakref

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.cpu import pool

from ..support.cases import LARGE, SCANS, SIMULATED, SMALL, assert_close, random_call
from ..support.chunking import chunked, of_unknown_sizes
from ..support.processes import python
from ..support.reference import assert_same
from ..support.serial import serial
from ..support.tiers import exhaustive

nan, inf = np.nan, np.inf
REDUCTIONS = ["sum", "prod", "min", "max", "argmin", "argmax"]


def lazy_call(da, seed, name, x, axis, keywords, put=lambda chunk: chunk, engine=None):
    """Scan in random chunks. Each array among the keywords is lazy or not, and cut otherwise."""
    rng = np.random.default_rng(seed)
    data = chunked(da, rng, x, 5 if x.ndim == 1 else 3)
    data = data.map_blocks(put, meta=put(data._meta))
    data = of_unknown_sizes(da, data, axis) if seed % 4 == 3 else data

    def perhaps_lazy(values):
        is_lazy = isinstance(values, np.ndarray) and rng.random() < 0.5
        return chunked(da, rng, values, 2) if is_lazy else values

    own = {
        key: list(map(perhaps_lazy, v)) if key == "by" else perhaps_lazy(v)
        for key, v in keywords.items()
    }
    result = getattr(ca, name)(data, axis, engine=engine, **own)
    assert str(result.chunks) == str(data.chunks)
    computed = result.compute()
    assert computed.dtype == result.dtype
    return computed


@pytest.mark.parametrize("kind", SCANS)
def test_any_chunks(interpreted, da, kind):
    for seed in range(12):
        name, x, axis, keywords = call = random_call(kind, seed, SMALL)
        assert_close(lazy_call(da, seed, *call), serial(name, x, axis, **keywords))


@pytest.mark.parametrize("kind", SCANS)
def test_any_chunks_with_masks(interpreted, da, kind):
    for seed in range(12, 18):
        name, x, axis, keywords = random_call(kind, seed, SMALL, masked=True)
        x = np.ma.MaskedArray(np.nan_to_num(x), np.isnan(x) | (x == 3))
        result = lazy_call(da, seed, name, x, axis, keywords)
        wanted = getattr(ca, name)(x, axis, **keywords)
        assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(wanted))
        assert_close(np.ma.filled(result, 0), np.ma.filled(wanted, 0))


def mostly_exhaustive(*kinds):
    return [*kinds, *exhaustive(*sorted(set(SCANS) - set(kinds)))]


@pytest.mark.parametrize("kind", mostly_exhaustive("cumargmax", "cumvar"))
def test_engines(engine, da, kind, costlier_seed):
    name, x, axis, keywords = call = random_call(kind, costlier_seed, LARGE)
    result = lazy_call(da, costlier_seed, *call, put=engine.put, engine=engine.engine)
    assert type(result) is type(engine.put(x))
    assert_close(engine.get(result), serial(name, x, axis, **keywords))


@pytest.mark.parametrize("kind", mostly_exhaustive("cumargmin"))
def test_simulator(simulator, da, kind, costlier_seed):
    name, x, axis, keywords = call = random_call(kind, costlier_seed, SIMULATED[1:2])
    result = lazy_call(da, costlier_seed, *call, engine="cuda")
    assert_close(result, serial(name, x, axis, **keywords))


def test_empty_and_all_missing_chunks(engine, da):
    def scan(values, chunks, **keywords):
        x = da.from_array(engine.put(np.array(values, float)), (chunks,))
        return engine.get(ca.cumsum(x, engine=engine.engine, **keywords).compute()).tolist()

    assert scan([3, 1, 2, 5], (0, 2, 0, 2)) == [3, 4, 6, 11]
    assert scan([3, 1, nan, nan, 2, 5], (2, 2, 2), skipna=True) == [3, 4, 4, 4, 6, 11]
    assert scan([], (0, 0)) == []


def test_ties_across_chunks(engine, da):
    x = da.from_array(engine.put(np.array([[0.0, 0, 9], [9, 0, 0]])), 2)
    assert ca.argmax(x, engine=engine.engine).compute() == 2


def test_sums_never_step_back_between_chunks(engine, da):
    rng = np.random.default_rng(0)
    x = 10.0 ** rng.uniform(-9, 0, 200_000)
    edges = np.sort(rng.choice(len(x), 9, replace=False))
    x[edges] = 0  # so that the last bit of each carry shows
    lazy = da.from_array(engine.put(x), (tuple(np.diff(edges, prepend=0, append=len(x))),))
    result = engine.get(ca.cumsum(lazy, engine=engine.engine).compute())
    assert (np.diff(result) >= 0).all()
    assert_same(result[edges], result[edges - 1])


def test_chunks_invent_nothing(compiled_if_exhaustive, da):
    tens = da.from_array(np.r_[0, np.full(2000, 10.0)], 400)
    assert not ca.cumprod(tens).compute().any()
    assert ca.prod(tens).compute() == 0
    ones = da.ones(4096, chunks=1001, dtype="float16")
    assert ca.cumsum(ones)[-1].compute() == ca.sum(ones).compute() == 4096
    large = da.from_array(np.array([2**53 + 3, 2**53 + 1]), 1)
    assert ca.cummin(large).compute().tolist() == [2**53 + 3, 2**53 + 1]
    leaky = da.from_array(np.array([inf, 1, 2, 3]), 1)
    assert ca.cumsum(leaky, by=[0, 0, 1, 1]).compute().tolist() == [inf, inf, 2, 5]


def test_durations_overflow_only_as_a_whole(compiled_if_exhaustive, da):
    def lazy(*signs):
        return da.from_array((np.array(signs) * 2**62).view("m8[ns]"), ((1, len(signs) - 1),))

    assert (
        ca.cumsum(lazy(-1, 1, 1))[-1].compute()
        == ca.sum(lazy(-1, 1, 1)).compute()
        == np.timedelta64(2**62, "ns")
    )
    for function in (ca.cumsum, ca.sum):
        with pytest.raises(ValueError, match="overflow"):
            function(lazy(1, 1)).compute()


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(compiled_if_exhaustive, da, name):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = rng.choice(
            [-2, -1, 1, 0.5, nan], rng.integers(1, 7, rng.integers(4)), p=[0.2, 0.3, 0.2, 0.2, 0.1]
        )
        x = [np.asarray(x), np.nan_to_num(x).astype("int8"), np.ma.masked_equal(x, 1)][seed % 3]
        axes = [None, *range(x.ndim), *[(0, 2), ()] * (x.ndim == 3 and "arg" not in name)]
        keywords = {"skipna": rng.random() < 0.7, "keepdims": rng.random() < 0.3}
        keywords |= {"ties": rng.choice(["first", "last"])} if "arg" in name else {}
        axis, lazy = axes[rng.integers(len(axes))], chunked(da, rng, np.asanyarray(x), 4)
        lazy = of_unknown_sizes(da, lazy, x.ndim - 1) if seed % 4 == 3 else lazy
        result, wanted = (getattr(ca, name)(each, axis, **keywords) for each in (lazy, x))
        assert result.ndim == np.ndim(wanted)
        assert wanted is np.ma.masked or result.dtype == wanted.dtype
        assert repr(np.ma.asarray(result.compute()).tolist()) == repr(
            np.ma.asarray(wanted).tolist()
        )


@pytest.mark.parametrize("name", ["sum", *exhaustive("argmin", "prod")])
def test_reductions_on_engines(engine, da, name):
    x = np.random.default_rng(0).choice([1.0, -1], (300, 70, 9))
    lazy = da.from_array(engine.put(x), (110, 70, 5))
    for axis in (0, 1, 2, None):
        result = getattr(ca, name)(lazy, axis, engine=engine.engine).compute()
        assert_same(np.asarray(engine.get(result)), np.asarray(getattr(np, name)(x, axis)))


def test_rounding(engine, da):
    x = da.from_array(engine.put(np.array([0.29, -0.291, 2.5, nan])), ((1, 0, 3),))
    result = ca.floor(x, 2, engine=engine.engine)
    assert result.chunks == x.chunks
    assert_same(engine.get(result.compute()), np.array([0.29, -0.3, 2.5, nan]))


def test_filtered_data_and_arguments(compiled_if_exhaustive, da):
    x = da.arange(12, chunks=3)
    kept = (x % 2 == 0) & (x != 4)  # 0, 2 / / 6, 8 / 10
    assert ca.cumsum(x[kept], by=(x % 4)[kept]).compute().tolist() == [0, 2, 8, 8, 18]
    assert ca.cumargmin(x[kept], reverse=True).compute().tolist() == [0, 1, 2, 3, 4]
    assert ca.cumsum(x[kept], upper=x.max()).compute().tolist() == [0, 2, 8, 11, 11]
    for wrong in (np.zeros(4, bool), np.zeros(6, bool), (x < 0)[x % 3 == 0]):
        with pytest.raises(ValueError, match="reset must match the data's sizes"):
            ca.cumsum(x[kept], reset=wrong).compute()
    with pytest.raises(ValueError, match="needs at least one element"):
        ca.min(x[x < 0]).compute()


def test_only_lazy_keys_that_could_be_missing_make_floats(compiled_if_exhaustive, da):
    x, keys = da.arange(3, chunks=2), np.array([1.0, 2, 1])
    assert (
        ca.cumsum(x, by=keys).dtype == ca.cumsum(x, by=da.from_array(keys.astype(int))).dtype == int
    )
    assert ca.cumsum(x, by=da.from_array(keys)).dtype == float
    assert ca.cumsum(np.arange(3), by=da.from_array(keys), reset=x == 9).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: ca.cumsum(x, 0, out=np.empty((4, 2))), TypeError, "out must be None"),
        (lambda x: ca.floor(np.empty((4, 2)), out=x), TypeError, "out must be a NumPy"),
        (lambda x: ca.cumsum(x), np.exceptions.AxisError, "axis"),
        (lambda x: ca.cumsum(x.astype(str), 0), TypeError, "dtype of the data"),
        (lambda x: ca.cumsum(x, 0, by=x[1:, 0]), ValueError, "by must have a key for each"),
        (lambda x: ca.cumsum(x, 0, reset=x), TypeError, "reset must be an array of bools"),
        (lambda x: ca.cumsum(x, 0, initial=x[:2, :2]), ValueError, "initial must be a scalar or"),
        (lambda x: ca.cumsum(x, 0, lower=2, upper=1), ValueError, "lower must not be above"),
        (lambda x: ca.max(x[:0], 0), ValueError, "the axis is empty"),
    ],
)
def test_errors_come_before_any_work(da, call, error, words):
    with pytest.raises(error, match=words):
        call(da.ones((4, 2), chunks=2).map_blocks(pytest.fail, meta=np.empty((0, 0))))


@pytest.mark.exhaustive
def test_keys_depend_on_the_call_alone(da):
    script = """
        import dask.array as da, dask.dataframe as dd, pandas as pd, cumaccess as ca
        x, frame = da.arange(9, chunks=2), dd.from_pandas(pd.DataFrame({"a": [1], "k": [2]}))
        found = [ca.cumsum(x), ca.cumsum(x, reverse=True), ca.cumsum(x, initial=1), ca.floor(x, -1)]
        found += [ca.cumsum(x, by=list("abcabcab" + last)) for last in "bc"] + [ca.argmin(x)]
        found += [frame.cum.sum(), frame.cum.sum(by="k"), frame.cum.round()]
        print(*(each.__dask_keys__()[0][0] for each in found))
    """
    first, second = (python(script, PYTHONHASHSEED=seed).split() for seed in "12")
    assert first == second
    assert len(set(first)) == 10


@pytest.mark.parametrize("function", [ca.cumargmax, ca.argmax])
@pytest.mark.parametrize("known", [True, False])
def test_graphs_grow_linearly(dask, da, function, known):
    def size(count):
        x = da.ones(count * 16, chunks=16)
        graph = function(x if known else x[x > 0]).dask
        return len(graph) + sum(map(len, dask.core.get_deps(dict(graph))[0].values()))

    assert size(520) < 4.2 * size(130)


@pytest.mark.parametrize("reverse", [False, True])
def test_few_of_many_chunks_are_held(compiled_if_exhaustive, da, reverse):
    loaded, held = [], []

    def load(block_id):
        chunk = np.full(16, block_id[0])
        loaded.append(weakref.ref(chunk))
        held.append(sum(each() is not None for each in loaded))
        return chunk

    x = da.map_blocks(load, chunks=((16,) * 500,), meta=np.empty(0, int))
    steps = np.arange(500).repeat(16)[:: -1 if reverse else 1]
    assert ca.cumsum(x, reverse=reverse).sum().compute() == steps.cumsum().sum()
    assert len(held) == 500
    assert max(held) <= 10


def test_a_summary_needs_only_its_own_chunk(dask, da):
    graph = dict(ca.cumsum(da.ones(100, chunks=10)).dask)
    needs = dask.core.get_deps(graph)[0]
    summaries = [key for key in graph if "summary" in key[0]]
    assert [[each[1] for each in needs[key]] for key in summaries] == [[k] for k in range(9)]


def test_tasks_take_one_thread_each(da, eager_threads, monkeypatch):
    asked = []
    monkeypatch.setattr(pool, "run", lambda tasks, threads: asked.append(threads))
    assert ca.cumsum(da.ones(100_000, chunks=50_000)).compute()[-1] == 100_000
    assert not asked
    ca.cumsum(np.ones(50_000))
    assert asked
