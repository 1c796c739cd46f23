"""`.cum` on dask's frames, cut at random, against the same call on the whole pandas object."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from ..support.chunking import partitioned, random_slices
from ..support.processes import python
from ..support.tables import METHODS, assert_alike, random_keywords, table
from ..support.tiers import exhaustive

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")
nan = np.nan


def both(dd, obj, seed, call):
    slices = random_slices(np.random.default_rng(seed), len(obj))
    lazy = call(partitioned(dd, obj, slices))
    assert_alike(lazy.compute(), call(obj))
    return lazy


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seeds", [range(3), *exhaustive(range(3, 6))], ids=str)
def test_any_partitions(interpreted, dd, method, seeds):
    for seed in seeds:
        frame, keywords = table(method, seed), random_keywords(method, seed, reverse=True)
        lazy = both(dd, frame, seed, lambda obj: getattr(obj.cum, method)(**keywords))  # noqa: B023
        assert lazy.columns.tolist() == getattr(frame.cum, method)(**keywords).columns.tolist()


def test_empty_and_all_missing_partitions(dd):
    def scan(values, edges):
        frame = pd.DataFrame({"a": values})
        lazy = partitioned(dd, frame, list(map(slice, edges, edges[1:])))
        assert_alike(lazy.a.cum.sum().compute(), (found := lazy.cum.sum().compute()).a)
        return found.a

    assert scan([3, 1, 2, 5], [0, 0, 2, 2, 4]).tolist() == [3, 4, 6, 11]
    assert_alike(
        scan([3, 1, nan, nan, 2, 5], [0, 2, 4, 6]), pd.Series([3, 4, nan, nan, 6, 11], name="a")
    )


def test_results_are_lazy_and_keep_their_divisions(dd):
    frame = dd.from_pandas(table("sum", 0), 4)[["float", "int"]]
    result = frame.map_partitions(pytest.fail, meta=frame._meta).cum.mean()
    assert result.divisions == frame.divisions
    assert result.dtypes.tolist() == [float, float]
    assert_alike(
        frame.cum.sum().partitions[2].int.compute(), frame.int.cumsum().partitions[2].compute()
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda obj: obj.assign(total=obj.int.cum.sum(by=obj.key)),
        lambda obj: obj[obj.int.cum.sum() > 9].float,
        lambda obj: obj.int.cum.sum().groupby(obj.flag).max(),
        lambda obj: obj[["float", "int"]].pipe(lambda own: own / own.cum.reduce.max()),
        lambda obj: obj.int - obj.float.cum.reduce.min(),
    ],
)
def test_results_line_up_with_their_frame(dd, call):
    """As with one CSV file a partition, the labels start afresh in each and say nothing."""
    frame = table("prod", 0)[["float", "int", "key", "flag"]]
    lazy = dd.from_pandas(frame, 4).reset_index(drop=True)
    found = call(lazy).compute().reset_index(drop=True)
    assert_alike(found, call(frame).reset_index(drop=True))


@pytest.mark.parametrize(
    "step",
    [
        lambda obj: obj[obj.kind > 0],
        lambda obj: obj.sort_values("order"),
        lambda obj: obj.set_index("order").pipe(getattr(type(obj), "sort_index", lambda own: own)),
        lambda obj: obj.merge(pd.DataFrame({"kind": [1, 2]})),
    ],
)
def test_a_filter_stays_after_the_steps_that_its_scan_follows(dd, step):
    """Dask's planner would filter first, and its own `cummax` gives other rows here."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"order": rng.permutation(60), "value": rng.normal(size=60), "kind": np.arange(60) % 3}
    )
    for chosen in [
        lambda obj: obj[obj.value.cum.sum() > 1].value,
        lambda obj: obj[obj.value == obj.value.cum.max()].value,
        lambda obj: obj[obj.value.cum.count() > obj.value.cum.reduce.argmax()].value,
    ]:
        found = chosen(step(dd.from_pandas(frame, 3))).compute()
        assert found.tolist() == chosen(step(frame)).tolist() != []


def test_arguments_in_other_partitions(dd):
    frame = table("prod", 0)
    lazy, keys = dd.from_pandas(frame[4:25], 3), dd.from_pandas(frame.key, 5)
    assert_alike(lazy.int.cum.sum(by=keys).compute(), frame[4:25].int.cum.sum(by=frame.key))
    with pytest.raises(ValueError, match="by must have the frame's partitions"):
        lazy.int.cum.sum(by=keys.clear_divisions())
    with pytest.raises(ValueError, match="by must have the frame's labels in each partition"):
        lazy.int.cum.sum(by=dd.from_pandas(frame.key, 3).clear_divisions()).compute()
    for keywords in {"by": lazy.int.values}, {"upper": lazy.int.max()}:
        with pytest.raises(TypeError, match="must be computed first"):
            lazy.int.cum.sum(**keywords)


def test_lazy_and_positional_arguments(dd):
    frame = table("sum", 1)
    keys, mask = frame.key.to_numpy(), frame.flag.to_numpy()
    for call in [
        lambda obj: obj.float.cum.sum(by=obj.int % 2, reset=obj.flag, decay=obj.int / 9),
        lambda obj: obj[["float", "key"]].pipe(lambda own: own.cum.sum(by=own.key)),
        lambda obj: obj[["float", "int"]].cum.max(reset=obj[["float", "int"]] > 1),
        lambda obj: obj.float.cum.sum(by=[obj.flag, keys], reset=mask),
        lambda obj: obj.float.cum.argmax(by=frame.key.iloc[:2:-1], reverse=True),
        lambda obj: obj[["float", "int"]].cum.sum(initial={"float": 1, "int": 5}),
        lambda obj: obj[["float", "int"]].cum.sum(axis=1, reverse=True),
        lambda obj: obj.cum.round(),
    ]:
        both(dd, frame, 5, call)
    with pytest.raises(ValueError, match="reset must have a value for each row"):
        dd.from_pandas(frame, 3).float.cum.sum(reset=mask[1:]).compute()


@pytest.mark.parametrize("frequency", ["MS", "W", "2MS", "10D", "97h"])
def test_frequencies(dd, frequency):
    frame = table("sum", 2)[["int", "key"]]
    for reverse in (False, True):
        both(dd, frame, 3, lambda obj: obj.cum.sum(by="key", reset=frequency, reverse=reverse))  # noqa: B023
    both(dd, frame.int, 5, lambda obj: obj.cum.sum(by=pd.Grouper(freq=frequency)))


def test_columns_without_a_kernel(dd):
    frame = pd.DataFrame({"word": list("dfebca"), "price": map(Decimal, "314159")})
    both(dd, frame, 3, lambda obj: obj.cum.min())
    gappy = pd.Series([1, 2, None, None, 4, 8], dtype=object)
    for call in (lambda obj: obj.cum.count(), lambda obj: obj.cum.sum()):
        both(dd, gappy, 3, call)
    both(dd, frame.price, 5, lambda obj: obj.cum.sum())
    with pytest.raises(TypeError, match=r"column 'word'.*across partitions or batches needs"):
        dd.from_pandas(frame, 2).cum.argmin()


def test_partitions_that_are_floats_where_dask_expects_integers(dd):
    frame = pd.DataFrame({"a": [1, 2, 3, 4, 5, 6], "b": 1})
    lazy = dd.from_pandas(frame, 3).map_partitions(lambda part: part.where(part != 3), meta=frame)
    for method in ("sum", "max", "argmax", "var", "logsumexp"):
        wanted = getattr(frame.where(frame != 3).cum, method)()
        assert_alike(getattr(lazy.cum, method)().compute(), wanted)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "argmax", "idxmin"])
def test_reductions(dd, name):
    for seed in range(4):
        frame, skipna = table(name, seed).drop(columns="key"), seed != 1
        numbers = frame[["float", "int"]]
        for obj, axis in (frame, 0), (frame.float, 0), (numbers, 1), (numbers, None):
            both(dd, obj, seed, lambda obj: getattr(obj.cum.reduce, name)(axis, skipna))  # noqa: B023


def test_a_product_keeps_its_zero(dd):
    assert dd.from_pandas(pd.Series([0, *[10.0] * 999]), 2).cum.reduce.prod().compute() == 0


@pytest.mark.parametrize(
    "order", ["cumaccess, dask.dataframe", *exhaustive("dask.dataframe, cumaccess")]
)
def test_either_may_be_imported_first(dask, order):
    script = f"""
        import {order}, pandas as pd
        frame = dask.dataframe.from_pandas(pd.DataFrame({{"a": [1]}}))
        print(type(frame.cum.sum()).__name__, type(frame.a.cum.sum()).__name__)
    """
    assert python(script).split() == ["DataFrame", "Series"]
