"""`.cum` on Series and DataFrames, against pandas' own methods."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.exceptions import AxisError
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca

from ...support.reference import DTYPES, expected, sample
from ...support.tiers import exhaustive

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")

METHODS = ["sum", "prod", "min", "max"]
B = 2**53 + 1
methods = pytest.mark.parametrize("method", METHODS)


def assert_as_pandas(obj, method, **keywords):
    before = obj.copy(deep=True)
    same = assert_series_equal if obj.ndim == 1 else assert_frame_equal
    result = getattr(obj.cum, method)(**keywords)
    same(result, getattr(obj, "cum" + method)(**keywords), check_exact=True)
    same(obj, before)


def frame_of(method, dtypes, rows=12):
    columns = [
        sample("cum" + method, (rows,), dtype, missing=0.2, seed=seed)
        for seed, dtype in enumerate(dtypes)
    ]
    return pd.DataFrame(dict(enumerate(columns)), index=pd.date_range("2020", periods=rows))


@pytest.mark.parametrize("method", ["sum", "min", *exhaustive("prod", "max")])
@pytest.mark.parametrize("skipna", [True, False])
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_columns_of_every_dtype(engine, method, skipna):
    frame = frame_of(method, DTYPES + DTYPES)
    with ca.set_options(engine=engine.engine):
        assert_as_pandas(frame, method, skipna=skipna)
        for name in range(len(DTYPES)):
            assert_as_pandas(frame[name], method, skipna=skipna)


@methods
@pytest.mark.parametrize("axis", [1, "columns"])
@pytest.mark.parametrize(
    "dtypes", ["f8 f8 f8", "i8 f8 i8", "f4 i1", "i4 i1 i4", "? ?", "? i8", "i8 u8"]
)
def test_across_columns(method, axis, dtypes):
    assert_as_pandas(frame_of(method, dtypes.split()), method, axis=axis)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_large_frames_of_many_blocks(threads):
    columns = {i: sample("cumsum", (70_000,), "f8", missing=0.01, seed=i) for i in range(12)}
    with ca.set_options(threads=threads):
        assert_as_pandas(pd.DataFrame(columns, copy=False), "sum")


@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_results_that_share_an_allocation_stay_apart(engine):
    rows = 70_001  # odd, so that a narrow column would put the next off alignment
    dtypes = ["i1", "f8", "?", "f4", "i2", "i8"]
    columns = {
        dtype: sample("cummin", (rows,), dtype, missing=0.01, seed=seed)
        for seed, dtype in enumerate(dtypes)
    }
    row_by_row = pd.DataFrame(sample("cummin", (rows, 3), "u8"), copy=False)
    frame = pd.concat([pd.DataFrame(columns, copy=False), row_by_row], axis=1)
    right = frame.cummin()
    result = frame.cum.min(engine=engine.engine)
    assert all(column.to_numpy().flags.aligned for _, column in result.items())
    for each in (result, right):
        each.loc[:, "f8"] = 7.0
    assert_frame_equal(result, right, check_exact=True)


def test_large_frames_with_masks_or_without_a_kernel():
    columns = {i: sample("cumsum", (70_000,), "i8", seed=i) for i in range(12)}
    frame = pd.DataFrame(columns, copy=False).astype({0: "Int64", 5: "int64[pyarrow]", 7: object})
    assert_as_pandas(frame, "sum")
    numbers = pd.DataFrame(columns, copy=False)
    assert_frame_equal(numbers.cum.sum(initial=list(range(12))), numbers.cumsum() + np.arange(12))


def test_integers_beside_floats_stay_exact():
    frame = pd.DataFrame({"a": [B + 2, B], "b": [0.5, 1.5]})
    assert frame.cum.min()["a"].tolist() == [B + 2, B]
    assert frame.cum.sum(initial={"a": -B, "b": 0.5}).to_dict("list") == {
        "a": [2, B + 2],
        "b": [1, 2.5],
    }


def test_positional_arguments():
    frame = pd.DataFrame({"a": [1, nan, 2], "b": list("xyz")})
    assert_frame_equal(frame.cum.max(0, False, True), pd.DataFrame({"a": [1, nan, nan]}))


class Frame(pd.DataFrame):
    _metadata = ["source"]  # noqa: RUF012

    @property
    def _constructor(self):
        return Frame


@pytest.mark.parametrize("axis", [0, 1])
def test_labels_and_metadata_are_kept(axis):
    index = pd.MultiIndex.from_product([["x", "y"], [1, 2]], names=["key", "number"])
    frame = Frame(np.arange(12.0).reshape(4, 3), index, pd.Index(list("aab"), name="field"))
    frame.attrs["units"], frame.source = "mm", "gauge"
    result = frame.cum.sum(axis)
    assert_frame_equal(result, frame.cumsum(axis=axis))
    assert (type(result), result.attrs, result.source) == (Frame, {"units": "mm"}, "gauge")
    strict = frame[["b"]].set_flags(allows_duplicate_labels=False)
    assert not strict.cum.sum(axis).flags.allows_duplicate_labels


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(2, 2), (2, 1), (1, 2)])
def test_the_result_is_the_caller_s_own(axis, shape):
    frame = pd.DataFrame(np.ones(shape), list("xy")[: shape[0]], list("ab")[: shape[1]])
    result = frame.cum.max(axis)
    result.iloc[0, 0] = 5
    result.index.name = result.columns.name = "changed"
    assert (frame.iloc[0, 0], frame.index.name, frame.columns.name) == (1, None, None)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("index", [np.s_[:0, :], np.s_[:, :0], np.s_[:0, :0], np.s_[::-2, 1:]])
def test_empty_and_sliced(axis, index):
    assert_as_pandas(frame_of("sum", ["f8", "f8", "i8"]).iloc[index], "sum", axis=axis)


def test_nullable_integers():
    assert_series_equal(
        pd.Series([3, None, 4], dtype="Int64").cum.sum(), pd.Series([3, None, 7], dtype="Int64")
    )


@pytest.mark.parametrize(
    "keywords",
    [{"gaps": "carry"}, {"reverse": True}, {"exclusive": True}, {"initial": 1}, {"dtype": float}],
)
def test_keywords_are_never_ignored_for_other_dtypes(keywords):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [Decimal(3), Decimal(2), Decimal(4)]})
    with pytest.raises(TypeError, match=f"column 'b'.* no {next(iter(keywords))}"):
        frame.cum.sum(**keywords)


@methods
@pytest.mark.parametrize("axis", [0, 1])
def test_keywords_reach_the_kernels(method, axis):
    frame = frame_of(method, ["f8"] * 9)
    keywords = {"gaps": "carry", "reverse": True, "exclusive": True, "initial": 2}
    right = expected("cum" + method, frame.to_numpy(), axis, skipna=True, **keywords)
    np.testing.assert_array_equal(getattr(frame.cum, method)(axis, **keywords), right)


def test_dtype():
    frame = pd.DataFrame({"a": np.int8([100, 100]), "b": [0.5, 0.25]})
    assert_frame_equal(frame.cum.sum(dtype="f4"), frame.astype("f4").cumsum())
    assert_frame_equal(frame.cum.sum(1, dtype="f4"), frame.astype("f4").cumsum(axis=1))
    assert frame[["a", "a"]].assign(c=np.int8(100)).cum.sum(1).iloc[0].tolist() == [100, 200, 300]


def test_bool_beside_numbers_takes_a_dtype():
    frame = pd.DataFrame({"a": [True], "b": [2]})
    assert frame.cum.sum(1, dtype=float, reverse=True).iloc[0].tolist() == [3, 2]


def test_initial_aligns_by_label():
    frame = pd.DataFrame({"a": [1, 2], "b": [1.0, 2], "c": [1, 2]}, index=["x", "y"])
    right = frame.cumsum() + pd.Series({"a": 10, "b": 20, "c": 30})
    for initial in (pd.Series({"c": 30, "z": 0, "a": 10, "b": 20}), [10, 20, 30]):
        assert_frame_equal(frame.cum.sum(initial=initial), right)
    assert frame.cum.sum(1, initial=pd.Series({"y": 100, "x": 0}))["c"].tolist() == [3, 106]


@pytest.mark.parametrize(
    "kind",
    [list, pd.Index, partial(pd.array, dtype="UInt64"), lambda values: dict(enumerate(values))],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_initial_keeps_large_integers(kind, axis):
    result = pd.DataFrame(np.zeros((2, 2), "u8")).cum.sum(axis, initial=kind([2**63 + 1, 0]))
    assert result.to_numpy().diagonal().tolist() == [2**63 + 1, 0]


def test_yesterday_s_last_row_continues_a_scan():
    frame = frame_of("sum", ["f8", "i8", "f4"]).fillna(0)
    whole = frame.cum.sum()
    assert_frame_equal(frame.iloc[5:].cum.sum(initial=whole.iloc[4]), whole.iloc[5:])


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"axis": 2}, AxisError, "axis"),
        ({"axis": "time"}, AxisError, "axis must be .*'columns'"),
        ({"numeric_only": "yes"}, ValueError, "numeric_only"),
        ({"initial": {"a": 1}}, ValueError, "initial .* lacks 'b'"),
        ({"initial": pd.Series(1, list("aab"))}, ValueError, "initial .* each label once"),
        ({"initial": [1, 2, 3]}, ValueError, "initial .* 2 values"),
        ({"initial": 0.5}, ValueError, "column 'b': initial must fit"),
        ({"exclusive": True}, ValueError, "column 'b': .*give initial"),
    ],
)
def test_errors(keywords, error, message):
    with pytest.raises(error, match=message):
        pd.DataFrame({"a": [1.0], "b": [1]}).cum.min(**keywords)


def test_series_errors():
    for axis in (1, "columns"):
        with pytest.raises(AxisError):
            pd.Series([1]).cum.sum(axis)
    with pytest.raises(TypeError, match="numeric_only"):
        pd.Series(["a"]).cum.sum(numeric_only=True)
