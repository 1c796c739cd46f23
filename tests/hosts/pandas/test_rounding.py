"""Rounding numbers that no kernel takes as they are, and Arrow's integers."""

import decimal
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal, assert_series_equal
from xarray.testing import assert_identical

import cumaccess  # noqa: F401

from ...support.rounding import WHOLE

modes = pytest.mark.parametrize("mode", WHOLE)
DECIMALS = [Decimal(each) for each in ["1.256", "-1.256", "0.125", "-0.125", "2.675", "250", "0"]]


def rounded(obj, mode, decimals):
    if mode.startswith("half"):
        return obj.cum.round(decimals, mode=mode)
    return getattr(obj.cum, mode)(decimals)


def exactly(numbers, mode, decimals):
    scale = Fraction(10) ** decimals
    return [WHOLE[mode](Fraction(each) * scale) / scale for each in numbers]


@modes
@pytest.mark.parametrize("decimals", [40, 2, 0, -2])
def test_decimals_and_integers_among_objects(mode, decimals):
    numbers = [*DECIMALS, Decimal("1" * 40 + ".555"), 10**30 + 50, -150]
    with decimal.localcontext(prec=2, traps=[decimal.Inexact]):
        result = rounded(pd.Series(numbers), mode, decimals).tolist()
    assert list(map(Fraction, result)) == exactly(numbers, mode, decimals)
    assert list(map(type, result)) == list(map(type, numbers))


def test_objects_of_many_types():
    others = ["text", None, pd.NA, True, Decimal("Infinity"), np.timedelta64(15, "s"), [1.5]]
    column = pd.Series([19.5, np.float32(-0.5), np.int8(-128), *others], dtype=object)
    result = column.cum.floor(-1)
    assert result.tolist() == [10, -10, -130, *others]
    assert (result.dtype, type(result[0]), type(result[1])) == (object, float, np.float32)
    assert column[0] == 19.5
    assert pd.Series([0.29, 0.299], dtype=object).cum.floor(2).tolist() == [0.29, 0.29]


def test_other_numbers_are_refused_by_name():
    frame = pd.DataFrame({"n": [1.5], "share": [Fraction(1, 3)]})
    with pytest.raises(TypeError, match=r"column 'share'.*Fraction"):
        frame.cum.round(2)
    with pytest.raises(TypeError, match=r"variable 'share'.*Fraction"):
        frame.to_xarray().cum.round(2)


@modes
@pytest.mark.parametrize("decimals", [90, 2, 0, -2])
@pytest.mark.parametrize("kind", [pa.decimal128(6, 3), pa.decimal256(50, 20)], ids=str)
def test_arrow_decimals(mode, decimals, kind):
    column = pd.Series([*DECIMALS, None], dtype=pd.ArrowDtype(kind))
    result = rounded(column, mode, decimals)
    assert (result.dtype, result.iloc[-1] is pd.NA) == (column.dtype, True)
    assert list(map(Fraction, result.iloc[:-1])) == exactly(DECIMALS, mode, decimals)


def test_arrow_decimals_at_their_limit():
    column = pd.Series([Decimal("9.995"), Decimal(1)], dtype=pd.ArrowDtype(pa.decimal128(4, 3)))
    assert column.cum.round(-2).tolist() == [0, 0]
    with pytest.raises(pa.ArrowInvalid):
        column.cum.round(2)


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_that_become_equal_are_merged(ordered):
    column = pd.Series(pd.Categorical([1.21, None, 3.0, 1.29], [3.0, 1.29, 1.21], ordered))
    right = pd.Categorical([1.2, None, 3.0, 1.2], [3.0, 1.2], ordered)
    assert_series_equal(column.cum.floor(1), pd.Series(right))


def test_arrow_dictionaries():
    def column(values):
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode()))

    result = column([1.21, None, 1.29]).cum.floor(1)
    assert (result.dtype, result.tolist()) == (column([1.0]).dtype, [1.2, pd.NA, 1.2])
    assert column(["a"]).cum.floor().tolist() == ["a"]


@pytest.mark.parametrize(("fill", "right"), [(np.nan, np.nan), (0.0, 0.0), (0.256, 0.25)])
def test_sparse_columns(fill, right):
    result = pd.Series([1.256, fill, 0.29], dtype=pd.SparseDtype(float, fill)).cum.floor(2)
    assert_series_equal(result, pd.Series([1.25, right, 0.29], dtype=pd.SparseDtype(float, right)))


def prices(values):
    return pd.DataFrame(
        {
            "decimal": list(map(Decimal, values)),
            "float": pd.Series(map(float, values), dtype=object),
            "arrow": pd.Series(map(Decimal, values), dtype=pd.ArrowDtype(pa.decimal128(6, 3))),
            "category": pd.Categorical(map(float, values)),
            "text": pd.Series(["1.256", np.nan], dtype=object),
            "day": pd.period_range("2020", periods=2),
        }
    )


def test_frames(dd):
    frame, right = prices(["1.256", "2.5"]), prices(["1.26", "2.5"])
    assert_frame_equal(frame.cum.round(2), right, check_exact=True)
    assert_frame_equal(dd.from_pandas(frame, 2).cum.round(2).compute(), right, check_exact=True)


def test_variables(dask):
    def dataset(values):
        found = prices(values).drop(columns="day").to_xarray()
        found.text.attrs["missing_value"] = ""
        return found

    source, right = dataset(["1.256", "2.5"]), dataset(["1.26", "2.5"])
    assert_identical(source.cum.round(2), right)
    assert source.decimal[0].cum.round(2).item() == Decimal("1.26")
    objects = ["decimal", "float"]
    lazy = source[objects].expand_dims(x=2).chunk(index=1).cum.round(2)
    assert lazy.decimal.chunks
    assert_identical(lazy.compute(), right[objects].expand_dims(x=2))
    assert source.text.chunk().cum.round(2).values[0] == "1.256"


@pytest.mark.parametrize("name", ["decimal", "float", "arrow"])
def test_a_dataset_passes_no_numbers_off_as_scanned(name):
    with pytest.raises(TypeError, match=name):
        prices(["1", "2"])[["text", name]].to_xarray().cum.sum()


@modes
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "uint64"])
def test_arrow_integers_never_wrap(mode, dtype):
    limits = np.iinfo(dtype)
    for value in limits.min, limits.max, 1:
        frame = pd.DataFrame({"n": [0, value, None]}, dtype=object).astype(f"{dtype}[pyarrow]")
        for decimals in -1, -2, -19, -30:
            (right,) = exactly([value], mode, decimals)
            if not limits.min <= right <= limits.max:
                with pytest.raises(pa.ArrowInvalid, match=f"column 'n'.*does not fit {dtype}"):
                    rounded(frame, mode, decimals)
            elif dtype == "int8":  # each other dtype would compile for each mode
                assert rounded(frame, mode, decimals).n.tolist() == [0, right, pd.NA]


def test_only_arrow_refuses_to_wrap():
    hidden = pa.array(np.int8([127, 14]), mask=np.array([True, False]))
    column = pd.Series(pd.arrays.ArrowExtensionArray(hidden))
    assert column.cum.round(-1).tolist() == [pd.NA, 10]
    assert column[:1].cum.round(-1).tolist() == [pd.NA]
    for dtype in "int8", "Int8":
        assert pd.Series([127], dtype=dtype).cum.round(-1).tolist() == [-126]
    with pytest.raises(pa.ArrowInvalid):
        xr.Dataset({"n": ("t", pd.array([127], "int8[pyarrow]"))}).cum.round(-1)
