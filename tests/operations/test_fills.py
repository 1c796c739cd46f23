"""`ffill` and `bfill`. test_properties.py compares those of arrays with a serial loop."""

import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from ml_dtypes import bfloat16
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca

from ..support.backends import Backend
from ..support.chunking import partitioned, random_slices
from ..support.reference import assert_same
from ..support.tiers import exhaustive

both = pytest.mark.parametrize("method", ["ffill", "bfill"])
KEYWORDS = [{}, {"limit": 1}, {"by": "key"}, {"by": "key", "limit": 2}]


def table(seed, rows=40):
    """Return a column of each sort, with gaps, and a `key`."""
    rng = np.random.default_rng(seed)

    def column(make, dtype=None):
        values = pd.Series(list(map(make, rng.integers(1, 9, rows).tolist())), dtype=dtype)
        return values.where(rng.random(rows) < 0.5)

    return pd.DataFrame(
        {
            "float": column(float),
            "int": rng.integers(9, size=rows),
            "nullable": column(lambda n: 2**60 + n, "Int64"),
            "flag": column(lambda n: n > 4, "boolean"),
            "arrow": column(int, "int8[pyarrow]"),
            "date": column(lambda n: pd.Timestamp(2024, 1, n, tz="Asia/Tokyo")),
            "period": column(lambda n: pd.Period(f"2024-0{n}", "M")),
            "grade": column(int, pd.CategoricalDtype(range(9), ordered=True)),
            "category": column(str, pd.CategoricalDtype(list("123456789"))),
            "object": column(str, object),
            "decimal": column(Decimal, object),
            "string": column(str, "string"),
            "arrow string": column(str, "string[pyarrow]"),
            "key": rng.choice(["a", "b", "c"], rows),
        }
    )


def by_pandas(frame, method, by=None, limit=None):
    return getattr(frame if by is None else frame.groupby(by), method)(limit=limit)


@pytest.mark.parametrize(
    "dtype", ["f8", *exhaustive("f4", "f2", bfloat16, "c8", "c16", "M8[s]", "m8[ns]", ">f8")]
)
def test_dtypes(engine, dtype):
    if dtype in (bfloat16, ">f8", "M8[s]", "m8[ns]"):  # of which CuPy lacks some
        engine = Backend(engine.engine)

    def typed(*values):
        return np.array(values).astype(dtype)

    def check(found, *values):
        assert found.dtype == np.dtype(dtype).newbyteorder("=")
        wide = np.float32 if dtype is bfloat16 else found.dtype  # older NumPy misses its NaN
        assert_same(found.astype(wide), typed(*values).astype(wide))

    x = typed(nan, 1, nan, nan, 4, nan)
    check(engine("ffill", x), nan, 1, 1, 1, 4, 4)
    check(engine("bfill", x, limit=1), 1, 1, nan, 4, 4, nan)


def test_a_long_gap(engine):
    x = np.full(300_001, nan)
    x[[5, -2]] = 1, 2
    for limit in None, 200_000:
        assert_same(engine("ffill", x, limit=limit), pd.Series(x).ffill(limit=limit).to_numpy())


@pytest.mark.parametrize("limit", [0, -1, 1.5, True, "2"])
def test_a_limit_is_a_positive_integer(limit):
    with pytest.raises(ValueError, match="limit must be an integer of 1 or more"):
        ca.ffill([1.0], limit=limit)


@both
@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_columns_of_any_dtype(compiled_if_exhaustive, method, keywords):
    frame = table(0)
    found = getattr(frame.cum, method)(**keywords)
    assert_frame_equal(found, by_pandas(frame, method, **keywords))


def test_strings(compiled_if_exhaustive):
    words = pd.Series([None, "a", nan, None, "b", None], dtype=object)
    assert words.cum.ffill().tolist() == [None, "a", "a", "a", "b", "b"]
    assert words.cum.ffill(reset=np.arange(6) == 3).tolist() == [None, "a", "a", None, "b", "b"]
    assert words.cum.ffill(by=[1, 1, 1, 1, None, 1]).fillna("-").tolist() == list("-aaa-a")
    rows = pd.DataFrame({"a": ["x", None], "b": [None, "y"], "c": [None, None]}, dtype="string")
    assert_frame_equal(rows.cum.ffill(axis=1), rows.ffill(axis=1))


@both
@pytest.mark.parametrize("keywords", KEYWORDS[1::2], ids=str)
def test_dask_frames(interpreted, dd, method, keywords):
    for seed in range(2):
        frame = table(seed)
        lazy = partitioned(dd, frame, random_slices(np.random.default_rng(seed), len(frame), 9))
        found = getattr(lazy.cum, method)(**keywords).compute()
        assert_frame_equal(found, by_pandas(frame, method, **keywords))


def test_a_limit_counts_across_chunks(engine, da):
    x = da.from_array(np.array([1, 5, nan, nan, nan, nan, 7, nan]), 2)
    assert_same(
        ca.ffill(x, limit=3, engine=engine.engine).compute(), np.array([1, 5, 5, 5, 5, nan, 7, 7])
    )


@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_batches(interpreted, keywords):
    frame, fills, found = table(2), ca.Accumulator("ffill", **keywords), []
    for start in range(0, len(frame), 7):
        fills = pickle.loads(pickle.dumps(fills))
        found.append(fills.update(frame[start : start + 7]))
    assert_frame_equal(pd.concat(found), by_pandas(frame, "ffill", **keywords))
    lookups = fills.__getstate__()["tracks"]["."]["lookups"].values()
    assert 0 < max(len(each["parts"][0]) for each in lookups) <= 3  # a value for each group


@pytest.mark.parametrize(
    ("first", "later", "wanted"),
    [
        (pd.Series([1, 2]), pd.Series([nan, 3, nan]), pd.Series([2.0, 3, 3])),
        (pd.Series([1, 2]), pd.Series([None, 3], dtype="Int64"), pd.Series([2, 3], dtype="Int64")),
        (pd.Series(["a"], dtype="string"), pd.Series([nan]), pd.Series(["a"], dtype="string")),
    ],
)
def test_batches_that_differ(compiled_if_exhaustive, first, later, wanted):
    fills = ca.Accumulator("ffill")
    fills.update(first)
    assert_series_equal(fills.update(later), wanted)


@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_columns_that_start_blank_settle_no_dtype(interpreted, keywords):
    frame, fills = table(4), ca.Accumulator("ffill", **keywords)
    columns = frame.columns.drop(["int", "key"])
    frame[columns] = frame[columns].where(pd.Series(frame.index >= 10), axis=0)
    for start in 0, 5:  # as `read_csv` gives them
        fills.update(frame[start : start + 5].assign(**dict.fromkeys(columns, nan)))
    found = [fills.update(frame[10:12]), pickle.loads(pickle.dumps(fills)).update(frame[12:])]
    wanted = by_pandas(frame, "ffill", **keywords)
    for each in found:
        assert (each.isna() == wanted.loc[each.index].isna()).all(axis=None)
    assert_frame_equal(found[1], wanted[12:])


def test_a_csv_file_in_chunks(compiled_if_exhaustive):
    text = "k,word,flag\na,,\nb,,\na,x,True\na,,False\nb,,\na,,\nb,y,\nb,,True\n"
    fills = ca.Accumulator("ffill", by="k")
    found = pd.concat(
        fills.update(each).astype(object) for each in pd.read_csv(io.StringIO(text), chunksize=2)
    )
    assert found.word.fillna("-").tolist() == list("--xx-xyy")
    assert " ".join(map(repr, found.flag)) == "nan nan True False nan False nan True"


def test_bools_stay_bools(compiled_if_exhaustive, dd):
    def shown(series):
        return " ".join(map(repr, series.tolist()))

    fills = ca.Accumulator("ffill")
    found = [shown(fills.update(pd.Series([each]))) for each in (True, nan, False, None)]
    assert found == ["True", "True", "False", "False"]
    frame = pd.DataFrame({"k": ["a", "a", None, "a"], "b": [True, False, True, True]})
    lazy = dd.from_pandas(frame, npartitions=2).cum.ffill(by="k")
    assert shown(frame.cum.ffill(by="k").b) == shown(lazy.compute().b) == "True False nan True"


@pytest.mark.parametrize("first", [[True], [2**53 + 1], pd.array([2**53 + 1], "Int64")], ids=repr)
def test_rows_keep_their_values(compiled_if_exhaustive, first):
    frame = pd.DataFrame({"a": first, "b": [nan], "c": [1.5]})
    found = frame.cum.ffill(axis=1).iloc[0].tolist()
    assert list(map(str, found)) == [str(first[0]), str(first[0]), "1.5"]


@both
def test_categories_that_differ_between_chunks(compiled_if_exhaustive, dd, method):
    words = pd.Series(["a", "b", None, "a", None, None, None, "c"], dtype=object)
    wanted = getattr(words, method)().tolist()
    lazy = dd.from_pandas(words, npartitions=4).astype("category")
    found = getattr(lazy.cum, method)().compute()
    assert (found.tolist(), found.dtype) == (wanted, "category")
    fills, parts = ca.Accumulator("ffill"), []
    for start in range(0, len(words), 2):
        fills = pickle.loads(pickle.dumps(fills))
        parts += fills.update(words[start : start + 2].astype("category")).tolist()
    assert parts == words.ffill().tolist()


@pytest.mark.parametrize("value", [[None, 2], [None, 2.0], {"a": 2**53 + 1, "b": None}], ids=repr)
def test_nested_values_are_stored_as_they_are(compiled_if_exhaustive, value):
    column = pd.Series(pd.arrays.ArrowExtensionArray(pa.array([value, None])))
    fills = ca.Accumulator("ffill")
    fills.update(column[:1])
    found = pickle.loads(pickle.dumps(fills)).update(column[1:])
    assert pa.array(found).to_pylist() == [value]


def test_batches_cannot_look_ahead_or_turn_into_objects(compiled_if_exhaustive):
    with pytest.raises(ValueError, match="as this bfill would"):
        ca.Accumulator("bfill")
    fills = ca.Accumulator("ffill")
    fills.update(np.array([7.0]))
    with pytest.raises(TypeError, match="must stay float64"):
        fills.update(np.array([None, "a"]))


@both
def test_xarray(compiled_if_exhaustive, dask, method):
    frame = table(3)
    words = frame[["object", "decimal"]].to_numpy().T
    data = xr.Dataset(
        {"x": ("t", frame.float, {"units": "m"}), "words": (("site", "t"), words)},
        {"key": ("t", frame.key.to_numpy(str))},
    )
    wanted = by_pandas(frame, method, "key", limit=2)
    for each in data, data.chunk({"t": 6, "site": 1}), data.chunk({"t": 11}):
        found = getattr(each.cum, method)("t", by="key", limit=2)
        assert dask.is_dask_collection(found) == dask.is_dask_collection(each)
        assert found.x.attrs == {"units": "m"}
        assert_same(found.x.values, wanted.float.to_numpy())
        assert_frame_equal(
            pd.DataFrame(found.words.values.T, dtype=object).fillna(0),
            pd.DataFrame(wanted[["object", "decimal"]].to_numpy(), dtype=object).fillna(0),
        )
