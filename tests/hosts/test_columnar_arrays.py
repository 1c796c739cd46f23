"""polars' Series and pyarrow's arrays in the array functions: as data, as keys and as inputs."""

import tracemalloc
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import cumaccess as ca

from ..support.batches import reloaded
from ..support.processes import engines

nan = np.nan
MAKERS = {
    "polars": lambda values: pl.Series(values),
    "arrow": lambda values: pa.array([values[0], *values])[1:],
    "chunked": lambda values: pa.chunked_array([(a := pa.array(values))[:1], a[:0], a[1:]]),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def listed(result, like):
    assert isinstance(result, pa.Array if isinstance(like, pa.Array) else type(like))
    return result.to_list() if isinstance(result, pl.Series) else result.to_pylist()


CALLS = [
    (ca.cumsum, [3, 4, None, None, None]),
    (lambda x: ca.cumsum(x, skipna=True), [3, 4, 4, 8, 10]),
    (lambda x: ca.cummax(x, -1, skipna=True, gaps="keep"), [3, 3, None, 4, 4]),
    (lambda x: ca.cumargmin(x, skipna=True, exclusive=True), [None, 0, 1, 1, 1]),
    (lambda x: ca.cumvar(x, skipna=True, ddof=1), [None, 2, 2, 7 / 3, 5 / 3]),
    (lambda x: ca.cumsum(x, skipna=True, by=[0, 1, 0, None, 0]), [3, 1, 3, None, 5]),
    (ca.cumcount, [1, 2, 2, 3, 4]),
    (ca.ffill, [3, 1, 1, 4, 2]),
    (ca.diff, [None, -2, None, None, -2]),
    (lambda x: ca.floor(x, -1), [0, 0, None, 0, 0]),
    (lambda x: ca.rolling(x, 2).mean(), [None, 2, None, None, 3]),
    (lambda x: ca.rolling(x, 2).count(), [None, 2, 1, 1, 2]),
    (lambda x: ca.expanding(x).cov(x), [0, 1, 1, 14 / 9, 1.25]),
    (lambda x: ca.ewm(x, alpha=1).mean(), [3, 1, 1, 4, 2]),
    (
        lambda x: ca.scan(ca.Operator(np.add, 0, lift=np.multiply), (2, x), skipna=True),
        [6, 8, 8, 16, 20],
    ),
    (lambda x: ca.recurrence(np.add, x, initial=0), [3, 4, None, None, None]),
    (lambda x: ca.max(x, skipna=True, keepdims=True), [4]),
]


@pytest.mark.parametrize(("call", "wanted"), CALLS)
def test_the_same_kind_with_its_nulls(interpreted, make, call, wanted):
    x = make([3, 1, None, 4, 2])
    assert listed(call(x), x) == pytest.approx(wanted)
    assert listed(x, x) == [3, 1, None, 4, 2]


@engines
def test_on_each_engine(engine, make):
    values = np.random.default_rng(0).integers(9, size=5000).astype(float)
    x = make([None if each == 0 else each for each in values.tolist()])
    found = ca.cumsum(x, skipna=True, gaps="keep", engine=engine.engine)
    assert (
        listed(found, x) == pc.cumulative_sum(pa.array(listed(x, x)), skip_nulls=True).to_pylist()
    )


def test_nan_is_a_value(interpreted, make):
    x = make([1.0, nan, None, 2.0])
    for found, wanted in [
        (ca.cumsum(x, skipna=True), [1, nan, nan, nan]),
        (ca.ffill(x), [1, nan, nan, 2]),
        (ca.rolling(x, 2, min_periods=1).sum(), [1, nan, nan, 2]),
        (ca.rolling(x, 1).max(), [1, nan, None, 2]),
    ]:
        assert listed(found, x) == pytest.approx(wanted, nan_ok=True)


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (ca.cumargmax, [0, 1, 1, 1]),
        (lambda x: ca.cumargmax(x, skipna=True, gaps="keep"), [0, None, 2, 2]),
        (lambda x: ca.argmax(x, keepdims=True), [1]),
        (lambda x: ca.rolling(x, 2).count(), [None, 1, 1, 2]),
        (lambda x: ca.rolling(x, 2).argmax(), [None, None, None, 2]),
    ],
)
def test_nulls_among_strings_are_as_those_among_numbers(interpreted, make, call, wanted):
    for x in make(["a", None, "b", "a"]), make([1, None, 2, 1]):
        assert listed(call(x), x) == wanted


def test_reductions(interpreted, make):
    x = make([3, None, 1])
    found = [
        ca.sum(x),
        ca.sum(x, skipna=True),
        ca.argmin(x, skipna=True),
        ca.min(x[:0]),
        ca.sum(x[:0]),
    ]
    is_polars = isinstance(x, pl.Series)
    assert [each if is_polars else each.as_py() for each in found] == [None, 4, 2, None, 0]


def test_dtypes(interpreted, make):
    days = make([datetime(2024, 1, day, tzinfo=UTC) if day else None for day in (3, 0, 1)])
    first = listed(days, days)[0]
    assert listed(ca.cummax(days, skipna=True), days) == [first] * 3
    assert listed(ca.shift(days, fill_value=first), days) == [first, first, None]
    assert listed(ca.diff(days, 2), days) == [None, None, timedelta(-2)]
    words, flags = make(["a", None, "b"]), make([True, True, None])
    assert listed(ca.ffill(words), words) == ["a", "a", "b"]
    assert listed(ca.cumsum(flags), flags) == [1, 2, None]
    with pytest.raises(TypeError):
        ca.cummean(make([Decimal(1)]))
    for total in ca.cumsum, ca.sum:
        with pytest.raises(ValueError, match="overflow"):
            total(make([2**62, 2**62]))
    with pytest.raises(TypeError, match="out must be left out"):
        ca.cumsum(flags, out=flags)
    with pytest.raises(np.exceptions.AxisError):
        ca.cumsum(flags, 1)


def test_small_integers_have_wide_totals():
    assert ca.cumsum(pa.array([100, 100], pa.int8())).equals(pa.array([100, 200]))
    assert ca.cumsum(pa.array([1]), dtype=pa.float32()).type == pa.float32()


@pytest.mark.parametrize("data", [np.array, pd.Series, pa.array, pl.Series])
def test_as_inputs_of_any_data(interpreted, make, data):
    def total(**keywords):
        x = data([1.0, 2.0, 4.0])
        found = x.cum.sum(**keywords) if data is pd.Series else ca.cumsum(x, **keywords)
        return np.asarray(found).tolist()

    assert (
        total(by=make(["a", "b", "a"])) == total(by=[make([1, 2, 1]), make([0, 0, 0])]) == [1, 2, 5]
    )
    assert total(reset=make([None, False, True])) == [1, 3, 4]
    assert total(decay=make([1.0, 0.5, 0.0]), initial=make([8, 0, 0])) == [9, 6.5, 4]
    assert total(upper=make([9, 2, 9]), initial=make([1])[0]) == [2, 2, 6]
    times = make([datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 4)])
    x = data([1.0, 2.0, 4.0])
    windows = x.cum.rolling("2D", on=times) if data is pd.Series else ca.rolling(x, "2D", on=times)
    assert np.asarray(windows.sum()).tolist() == [1, 3, 4]


@pytest.mark.parametrize(
    "encode",
    [
        pl.Series,
        lambda words: pl.Series(words, dtype=pl.Categorical),
        *(
            lambda words, t=t: pa.array(words, t)
            for t in (pa.string(), pa.large_string(), pa.string_view())
        ),
        lambda words: pa.chunked_array(
            [pa.array(e).dictionary_encode() for e in (words[:3], words[3:])]
        ),
    ],
)
def test_strings_are_encoded_by_their_own_library(encode):
    words = ["a key that is long" * 9, "b" * 200, None, "c" * 150, "b" * 200] * 4000
    keys, x = encode(words), np.ones(len(words))
    wanted = ca.cumsum(x, by=words)
    ca.cumsum(x, by=keys)  # which compiles
    tracemalloc.start()
    try:
        found = ca.cumsum(x, by=keys)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(found, wanted)
    assert peak < 60 * len(words)  # Python's strings would take three times that


def test_dictionaries_are_keys_by_their_values(interpreted):
    x, keys = pa.array([1, 2, 4, 8]), pa.DictionaryArray.from_arrays([0, 1, 2, 1], ["a", None, "a"])
    assert ca.cumsum(x, by=keys).to_pylist() == [1, None, 5, None]
    frame = pa.table({"x": x, "k": keys}).to_pandas(types_mapper=pd.ArrowDtype)
    assert frame.cum.reduce.sum(by="k").x.to_dict() == {"a": 5}


def test_other_types_of_arrow(interpreted):
    views = pa.array(["a", None], pa.string_view())
    assert ca.ffill(views).equals(pa.array(["a", "a"], views.type))
    with pytest.raises(TypeError, match="cumsum cannot be computed of decimal128"):
        ca.cumsum(pa.array([Decimal(1)]), skipna=True)


def test_batches(interpreted, make):
    total, x = (
        ca.Accumulator("rolling.sum", window=2, min_periods=1),
        make([1.0, None, nan, 4.0, 8.0]),
    )
    keys = make(["a", "b", "a", "b", "b"])
    found = listed(total.update(x[:2], keys[:2]), x)
    found += listed(reloaded(total).update(x[2:], keys[2:]), x)
    assert found == pytest.approx([1, None, nan, 4, 12], nan_ok=True)


def test_batches_after_numpys(interpreted, make):
    total = ca.Accumulator("sum")
    total.update([1, 2])
    assert total.update(make([4])).tolist() == [7]


@pytest.mark.parametrize("kind", [pa.float64(), pa.float32(), pa.float16(), "dictionary"], ids=str)
def test_equal_floats_are_one_key_whatever_their_bits(interpreted, kind):
    floats = np.array([0.0, 1, np.nan, -0.0, -np.nan, 7])
    keys = pa.array(floats, mask=floats == 7)
    keys = keys.dictionary_encode() if kind == "dictionary" else keys.cast(kind)
    assert ca.cumsum(pa.array([1] * 6), by=keys).to_pylist() == [1, 1, 1, 2, 2, None]
    total = ca.Accumulator("sum")
    assert [total.update([1], by=keys[at : at + 1]).item() for at in (0, 3, 0)] == [1, 2, 3]


def test_positions_in_a_dictionary_are_refused_by_its_name(interpreted):
    with pytest.raises(TypeError, match=r"dictionary.* has no order"):
        ca.cumargmax(pa.array(["b", "a"]).dictionary_encode())
