"""Running positions and labels on Series and DataFrames."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess  # noqa: F401

from ...support.reference import located

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")

INDEXES = {
    "range": pd.RangeIndex(10, 50, 10),
    "large integers": pd.Index([2**53 + 1, 3, 2**53 + 3, 1]),
    "floats": pd.Index([0.5, 1.5, 2.5, 3.5]),
    "dates": pd.date_range("2020", periods=4),
    "time zone": pd.date_range("2020", periods=4, tz="Europe/Oslo"),
    "periods": pd.period_range("2020", periods=4, freq="M"),
    "strings": pd.Index(list("abcd")),
    "objects": pd.Index(list("abcd"), dtype=object),
    "repeated": pd.Index(list("abab")),
    "categories": pd.CategoricalIndex(list("dcba")),
    "levels": pd.MultiIndex.from_product([["x", "y"], [1, 2]]),
}
indexes = pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)


def labels(index, positions):
    """Return the labels at some positions, in the dtype that they should have."""
    flat = pd.Series(index.to_flat_index(), dtype=index.dtype)
    if -1 in positions and index.dtype == "int64":
        flat = flat.astype("Int64")
    return flat.reindex(positions).set_axis(index)


@indexes
@pytest.mark.parametrize("first", [nan, 0])
def test_labels(index, first):
    frame = pd.DataFrame({"a": [first, 5, 4, 7], "b": [3, 3, 9, 1]}, index)
    frame.attrs["source"] = "gauge"
    right = {
        "a": labels(index, [0 if first == 0 else -1, 1, 1, 3]),
        "b": labels(index, [0, 0, 2, 2]),
    }
    result = frame.cum.idxmax()
    assert_frame_equal(result, pd.DataFrame(right, index))
    assert result.attrs == frame.attrs
    assert_series_equal(frame["a"].cum.idxmax(), right["a"].rename("a"))


@indexes
def test_the_label_of_a_reduction(index):
    frame = pd.DataFrame({"a": [nan, 5, 4, 7], "b": [3, 3, 9, 1]}, index)
    assert_series_equal(
        frame.cum.reduce.idxmin(), frame.idxmin(), check_dtype=index.dtype != object
    )
    assert frame["b"].cum.reduce.idxmax() == frame["b"].idxmax()
    result = frame.assign(a=nan).cum.reduce.idxmax()
    assert pd.isna(result["a"])
    assert result["b"] == index[2]
    assert pd.isna(pd.Series(nan, index).cum.reduce.idxmax())


def test_across_columns():
    frame = pd.DataFrame({"a": [1, nan], "b": [3, 2], "c": [2.5, 4]})
    assert frame.cum.idxmax(axis=1, gaps="carry").fillna("-").values.tolist() == [
        ["a", "b", "b"],
        ["-", "b", "c"],
    ]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_keywords_reach_the_kernels(engine, axis):
    values = np.random.default_rng(0).choice([nan, 1, 2, 3], (9, 7))
    keywords = {"gaps": "carry", "reverse": True, "exclusive": True, "ties": "last"}
    result = pd.DataFrame(values).cum.argmin(axis, engine=engine.engine, **keywords)
    right = located("cumargmin", values, axis, skipna=True, **keywords)
    assert_frame_equal(result, pd.DataFrame(right))


ORDERED = {
    "nullable": pd.array([2**53, None, 2**53 + 1, 5], "Int64"),
    "wide nullable": pd.array([2**63 - 2, None, 2**63 - 1, -(2**63)], "Int64"),
    "unsigned": pd.array([2**64 - 2, None, 2**64 - 1, 2**64 - 9], "UInt64"),
    "small": pd.array([100, None, 127, -128], "Int8"),
    "NaN beside a mask": pd.arrays.FloatingArray(np.array([2, nan, 3, 1]), np.zeros(4, bool)),
    "dates": pd.to_datetime(["2021", None, "2022", "2020"]),
    "time zone": pd.to_datetime(["2021", None, "2022", "2020"], utc=True),
    "strings": pd.array(["b", None, "c", "a"]),
    "objects": pd.Series(["b", None, "c", "a"], dtype=object),
    "float16": np.float16([2, nan, 3, 1]),
    "categories": pd.Categorical(["mid", None, "high", "low"], ["low", "mid", "high"], True),
}


@pytest.mark.parametrize("values", ORDERED.values(), ids=ORDERED)
def test_any_dtype_with_an_order(values):
    frame = pd.DataFrame({"x": values, "y": values, "z": [2, nan, 3, 1]})
    assert_frame_equal(frame.cum.argmax(), pd.DataFrame(dict.fromkeys("xyz", (0, -1, 2, 2))))
    assert frame["x"].cum.argmax(skipna=False).tolist() == [0, 1, 1, 1]
    assert frame.cum.reduce.argmin().tolist() == [3, 3, 3]
    assert frame["x"].cum.reduce.idxmax() == 2
    shifted = frame[["x"]].assign(y=frame["x"].array[[2, 0, 0, 1]])
    assert shifted.cum.reduce.argmax(1).tolist() == [1, 1, 0, 0]


def test_big_endian_columns():
    for dtype in (">f8", ">i4"):
        series = pd.Series(np.array([1, 3, 2], dtype))
        assert series.cum.argmax().tolist() == [0, 1, 1]
        assert series.cum.ceil(-1).tolist() == [10, 10, 10]


@pytest.mark.parametrize("values", [pd.Categorical(list("ab")), [1, "a"]], ids=str)
def test_values_without_an_order_are_refused_by_name(values):
    with pytest.raises(TypeError, match="column 'bad'"):
        pd.DataFrame({"good": [1, 2], "bad": values}).cum.idxmax()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("part", [np.s_[:0, :], np.s_[:, :0]])
def test_empty(axis, part):
    frame = pd.DataFrame({"a": [1.0, 2], "b": [1.0, 2]}, list("xy")).iloc[part]
    result = frame.cum.idxmax(axis)
    assert result.index.equals(frame.index)
    assert result.columns.equals(frame.columns)
    assert pd.DataFrame().cum.reduce.idxmax(axis).empty
