"""Nullable, Arrow, date and categorical columns, and frames that mix them."""

import datetime
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca

from ...support.columns import COLUMNS, EXTENSIONS, NUMPY, arrow
from ...support.reference import expected, sample

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")

B = 2**53 + 1
ORDERED = {name: values for name, values in (NUMPY | EXTENSIONS).items() if name != "complex"}
NUMBERS = ["int8", "float64", "Int64", "Float64", "boolean", "Arrow int64", "Arrow float64"]


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_integers_never_pass_through_floats(dtype):
    column = pd.Series([B + 2, None, B, B + 1], dtype=dtype)
    assert column.cum.min().tolist() == [B + 2, pd.NA, B, B]
    assert column.cum.sum(initial=-B).tolist() == [2, pd.NA, B + 2, 2 * B + 3]
    assert column.cum.argmin().tolist() == [0, -1, 2, 2]
    assert column.cum.round(-1).tolist() == [B - 3 + 10, pd.NA, B - 3, B - 3]


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "int64[pyarrow]", "double[pyarrow]"])
@pytest.mark.parametrize("method", ["sum", "max"])
def test_keywords_reach_the_kernels(method, dtype):
    values = sample("cum" + method, (30,), missing=0.3)
    column = pd.Series(values).astype(dtype)
    choices = ["keep", "carry", "fill"], [False, True], [False, True], [None, 2]
    for chosen in itertools.product(*choices):
        keywords = dict(zip(["gaps", "reverse", "exclusive", "initial"], chosen, strict=True))
        right = expected("cum" + method, values, skipna=True, **keywords)
        assert_series_equal(getattr(column.cum, method)(**keywords), pd.Series(right).astype(dtype))


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("row", [0, 2], ids=["missing", "present"])
@pytest.mark.parametrize("skipna", [True, False])
def test_the_last_row_continues_a_scan(skipna, row, copies):
    frame = pd.concat([pd.DataFrame(ORDERED)] * copies, axis=1, ignore_index=True)[row and 1 :]
    whole = frame.cum.max(skipna=skipna)
    last = whole.astype(object).loc[row]
    assert_frame_equal(frame.loc[row + 1 :].cum.max(0, skipna, initial=last), whole.loc[row + 1 :])


@pytest.mark.parametrize(
    ("dtype", "initial"),
    [
        ("time zone", pd.Timestamp("2020")),
        ("time zone", 5),
        ("periods", pd.Period("2020", "M")),
        ("ordered", 9),
        ("Arrow timestamps", pd.Timestamp("2020-01-01 00:00:00.5", tz="UTC")),
        ("Arrow dates", datetime.time(1)),
        ("Arrow int8", 300),
    ],
)
def test_initial_must_suit_the_column(dtype, initial):
    with pytest.raises(ValueError, match="column 'x': initial must fit"):
        pd.DataFrame({"x": COLUMNS[dtype]}).cum.max(initial=initial)


def test_dtype():
    nullable, narrow = (
        pd.Series([100, None, 100], dtype="Int8"),
        pd.Series(arrow([100, None, 100], "i1")),
    )
    assert_series_equal(nullable.cum.sum(dtype="f4"), pd.Series([100, None, 200], dtype="Float32"))
    assert_series_equal(narrow.cum.sum(dtype="i2"), pd.Series(arrow([100, None, 200], "i2")))
    assert_series_equal(narrow.cum.sum(dtype=bool), pd.Series(arrow([True, None, True])))
    for column in (nullable, narrow):
        with pytest.raises(TypeError, match="dtype must be"):
            column.cum.sum(dtype=complex)


@pytest.mark.parametrize(
    ("method", "values", "kind"),
    [
        ("sum", [100, None, 100, -100], "i1"),
        ("sum", [2**62, None, 2**62], "i8"),
        ("sum", [2**63, None, 2**63], "u8"),
        ("prod", [2**32, None, 2**32, 0], "i8"),
    ],
)
def test_arrow_integers_never_wrap(method, values, kind):
    scan = getattr(pd.Series(arrow(values, kind)).cum, method)
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        scan()
    assert scan(skipna=False).count() == 1


def test_arrow_totals_may_reach_the_ends_of_their_dtype():
    assert pd.Series(arrow([-(2**62)] * 2)).cum.sum()[1] == -(2**63)
    assert pd.Series(arrow([0] + [2**62] * 40)).cum.prod().max() == 0


@pytest.mark.parametrize("kind", ["i8", "f8", "date32", "bool"])
def test_arrow_chunks_and_slices(kind):
    values = sample("cummax", (90,), missing=0.2)
    values[40:60] = 7
    whole = pa.array(values, from_pandas=True).cast("int32").cast(kind)
    cuts = [0, 0, 3, 11, 11, 40, 60, 90]
    chunked = pa.chunked_array([whole[a:b] for a, b in itertools.pairwise(cuts)])
    for array in (chunked, chunked[5:83], chunked[43:51], whole[13:], pa.chunked_array([], kind)):
        column = pd.Series(pd.arrays.ArrowExtensionArray(array))
        plain = pd.Series(arrow(array.to_pylist(), kind))
        assert_series_equal(column.cum.argmax(), plain.astype(object).cum.argmax())
        if kind != "bool":
            assert_series_equal(column.cum.max(), plain.cummax())
        assert_series_equal(column, plain)


def test_results_have_masks_of_their_own():
    column = pd.Series([1.5, None], dtype="Float64")
    for result in (column.cum.sum(), column.cum.floor()):
        result[:] = pd.array([None, 1], "Float64")
    assert column.tolist() == [1.5, pd.NA]


def test_nan_among_nullable_floats_is_a_value():
    column = pd.Series(pd.arrays.FloatingArray(np.array([1, np.nan, 2]), np.zeros(3, bool)))
    assert_series_equal(column.cum.sum(), column.cumsum())


class Frame(pd.DataFrame):
    @property
    def _constructor(self):
        return Frame


@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_a_thousand_mixed_columns(engine):
    names = list(itertools.islice(itertools.cycle(NUMBERS), 1000))
    parts = [
        pd.Series(COLUMNS[name]).take(np.roll(range(9), i)).array for i, name in enumerate(names)
    ]
    parts = [
        part.to_numpy() if name in NUMPY else part for name, part in zip(names, parts, strict=True)
    ]
    frame = Frame(dict(enumerate(parts)), copy=False)
    frame.columns = pd.MultiIndex.from_arrays([names, [0] * 1000])
    frame.attrs["units"] = "mm"
    with ca.set_options(engine=engine.engine):
        result, totals = frame.cum.sum(), frame.cum.reduce.sum()
    assert_frame_equal(result, frame.cumsum())
    assert (type(result), result.attrs) == (Frame, frame.attrs)
    assert totals.tolist() == frame.sum().tolist()
    result.iloc[:, 2] = pd.NA  # the columns came from one allocation
    assert_series_equal(result.iloc[:, 9], frame.iloc[:, 9].cumsum())


def test_the_column_at_fault_is_named_among_many():
    frame = pd.DataFrame({i: arrow([100, i], "i1") for i in (0, 1, 99, 2)})
    with pytest.raises(ValueError, match=r"^column 99: overflow"):
        frame.cum.sum()


def test_long_columns_are_prepared_on_threads():
    steps = np.arange(2**17)
    whole = pa.array(steps, mask=steps % 7 == 2)
    arrays = [pd.arrays.ArrowExtensionArray(pa.chunked_array([whole[:5], whole[5:]]))] * 3
    arrays += [pd.array(whole.to_pylist(), "Int64"), steps]
    frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
    with ca.set_options(threads=2):
        assert_frame_equal(frame.cum.sum(), frame.cumsum())
        assert frame.iloc[-1].tolist() == [steps[-1]] * 5  # joined chunks are a copy
        frame[[1, 2]] *= 2**40
        with pytest.raises(ValueError, match=r"^column 1: overflow"):
            frame.cum.sum()


@pytest.mark.parametrize(
    "names", [["Int64", "Float64"], ["Int64", "float64"], ["dates", "dates ns"], ["dates", "int8"]]
)
def test_across_different_dtypes(names):
    columns = COLUMNS | {"dates ns": NUMPY["dates"].astype("M8[ns]")[::-1]}
    frame = pd.DataFrame({name: columns[name] for name in names}).dropna()
    try:
        right = frame.cummax(axis=1), frame.max(axis=1)
    except TypeError:
        with pytest.raises(TypeError):
            frame.cum.max(axis=1)
    else:
        assert_frame_equal(frame.cum.max(axis=1), right[0])
        assert_series_equal(frame.cum.reduce.max(axis=1), right[1])


def test_equal_looking_categories_stay_apart():
    columns = [pd.Categorical(each, ordered=True) for each in ([True, False], [0, 1], [1.0, 0.0])]
    result = pd.DataFrame(dict(enumerate(columns))).cum.max()
    assert [each.categories.dtype for each in result.dtypes] == [bool, int, float]


def test_each_column_is_cast_before_a_row_is_scanned():
    frame = pd.DataFrame({"a": [1.5, np.nan], "b": [2**60 + 1] * 2})
    assert frame.cum.sum(1, dtype="i8")["b"].tolist() == [2**60 + 2, 2**60 + 1]
