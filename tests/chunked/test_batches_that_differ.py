"""A batch that differs harmlessly gives a clean one's result. Any other changes nothing."""

import datetime as dt
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan

import cumaccess as ca

from ..support.batches import second
from ..support.tables import METHODS, assert_alike, cube


def test_threads_may_share_an_accumulator():
    total, ones = ca.Accumulator("sum"), np.ones(1000)
    with ThreadPoolExecutor(4) as threads:
        ends = list(threads.map(lambda _: total.update(ones)[-1], range(800)))
    assert sorted(ends) == list(range(1000, 800_001, 1000))


def test_columns_in_another_order():
    frame = pd.DataFrame({"a": [1, 2], "b": [10, 20], "k": 0})
    found = second(frame, frame[["k", "b", "a"]], by="k", initial=[100, 0])
    assert_alike(found, pd.DataFrame({"a": [104, 106], "b": [40, 60]}))
    starts = pd.DataFrame({"b": [True, False], "a": False})
    found = second(frame[["a", "b"]], (frame[["b", "a"]], None, starts))
    assert found.to_dict("list") == {"a": [4, 6], "b": [10, 30]}
    with pytest.raises(ValueError, match="must have labels"):
        second(frame[["a", "b"]], (frame[["b", "a"]], None, starts.to_numpy()))


def stations(values, coords, dims=("time", "station")):
    return xr.DataArray([values], {k: ("station", v) for k, v in coords.items()}, dims)


@pytest.mark.parametrize("coordinate", ["station", "name"])
@pytest.mark.parametrize("labels", [["a", "b"], [1.5, nan]])
def test_lanes_in_another_order(coordinate, labels):
    first = stations([1, 10], {coordinate: labels})
    for later in first, first[:, ::-1], first.T, first[:, ::-1].T:
        xr.testing.assert_identical(second(first, later, dim="time"), 2 * first)


@pytest.mark.parametrize(
    ("first", "later", "words"),
    [
        ({"name": ["a", "b"]}, {"name": ["a", "c"]}, "coordinate 'name' must stay"),
        (
            {"station": [0, 1], "name": ["a", "b"]},
            {"station": [0, 1], "name": ["b", "a"]},
            "'name'",
        ),
        ({"station": [0, 1]}, {"station": [1, 1]}, "labels along 'station'"),
    ],
)
def test_other_lanes_are_refused(first, later, words):
    with pytest.raises(ValueError, match=words):
        second(stations([1, 2], first), stations([1, 2], later), dim="time")


def test_other_units_variables_and_nodes_are_refused(compiled_if_exhaustive):
    whole = cube()
    with pytest.raises(ValueError, match="units of rain must stay 'mm', not become 'm'"):
        second(whole, whole.assign(rain=whole.rain.assign_attrs(units="m")), dim="time")
    with pytest.raises(TypeError, match="'visits' must keep a dtype"):
        second(whole, whole.assign(visits=whole.visits.astype(str)), dim="time")
    with pytest.raises(ValueError, match="lacks 'a'"):
        second(*(xr.DataTree.from_dict({name: whole}) for name in "ab"), dim="time")


NUMBERS = ["int64", "Int64", "int64[pyarrow]", "int16", "float64", "Float64", "float32", "UInt8"]


@pytest.mark.parametrize("first", NUMBERS)
def test_the_same_numbers_in_another_dtype(compiled_if_exhaustive, first):
    early, late = pd.Series([1, 2], dtype=first), pd.Series([4, 8])
    for later in NUMBERS:
        found = second(early, late.astype(later))
        assert found.tolist() == [7, 15]
        if not (first in ("int64", "int16") and later == "float64"):
            assert found.dtype == early.cum.sum().dtype


def test_int64_may_be_nullable():
    plain, nullable = pd.Series([2**60, 1]), pd.Series([2, None, 4], dtype="Int64")
    assert second(plain, nullable).tolist() == [2**60 + 3, pd.NA, 2**60 + 7]
    assert_alike(second(plain, nullable.dropna()), pd.Series([2**60 + 3, 2**60 + 7], [0, 2]))
    assert second(nullable, plain).tolist() == [2**60 + 6, 2**60 + 7]
    assert second(nullable, pd.Series([nan, 1])).tolist() == [pd.NA, 7]


@pytest.mark.parametrize("method", METHODS)
def test_integers_go_on_as_nullable_ones(interpreted, method):
    index = pd.to_datetime(
        [f"2024-{each}" for each in ("1-1", "1-2", "2-1", "2-2", "2-3", "2-4", "2-5", "3-1")]
    )
    whole = pd.DataFrame(
        {"k": [0, 1, 0, 0, 1, 2, 0, 0], "x": pd.array([3, 1, 2, None, 4, None, 5, 1])}, index
    )
    choices = [{}, {"by": "k", "reset": "MS"}]
    if method not in ("count", "streak"):
        choices += [{"skipna": False}]
    if method not in ("count", "streak", "drawdown"):
        choices += [{"gaps": "carry", "by": "k", "reset": "MS"}]
    if method in ("sum", "mean", "argmax"):
        choices += [{"exclusive": True, "skipna": each} for each in (False, True)]
    if method == "sum":
        choices += [{"upper": 8}, {"decay": 0.5, "initial": 1, "gaps": "carry"}]
    for keywords in choices:
        accumulator = ca.Accumulator(method, **keywords)
        accumulator.update(whole[:3].astype("int64"))
        wanted = getattr(whole.cum, method)(**keywords).x
        found = [accumulator.update(each).x for each in (whole[3:6], whole[6:].astype("int64"))]
        assert_alike(pd.concat(found), wanted[3:])


@pytest.mark.parametrize("first", ["int64", "float64", "Int64", "M8[s]", "double[pyarrow]"])
def test_a_column_with_nothing_in_it(compiled_if_exhaustive, first):
    values, record = pd.Series([2, 1]).astype(first), ca.Accumulator("max")
    record.update(values)
    assert record.update(pd.Series([None, None])).isna().all()
    assert record.update(values[1:]).tolist() == values[:1].tolist()


@pytest.mark.parametrize("wrap", [np.array, pd.Series, xr.DataArray])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        (np.float32([1]), np.float64([0.1])),
        (np.uint64([1]), np.int64([-1])),
        (np.int8([1]), np.int64([300])),
    ],
)
def test_no_value_is_changed_to_fit(compiled_if_exhaustive, wrap, first, later):
    with pytest.raises(TypeError, match="must stay"):
        second(wrap(first), wrap(later))


def test_nullable_variables(compiled_if_exhaustive):
    def dataset(values):
        return xr.Dataset({"x": ("t", values)})

    assert second(dataset([1, 2]), dataset(pd.array([4, 8]))).x.values.tolist() == [7, 15]
    assert second(dataset(pd.array([1, 2])), dataset([4, 8])).x.values.tolist() == [7, 15]


@pytest.mark.parametrize("wrap", [np.array, pd.Series])
def test_dates_in_another_unit(wrap):
    def dates(unit, *texts):
        return wrap(np.array(texts, f"M8[{unit}]"))

    first, whole, finer = "2020-01-01", "2021-01-01", "2021-01-01T00:00:00.5"
    for units, later, unit in (
        [("s", "us"), whole, "s"],
        [("us", "s"), whole, "us"],
        [("s", "ms"), finer, "ms"],
    ):
        found = second(dates(units[0], first), dates(units[1], "2019", later), "max")
        assert found.dtype == f"M8[{unit}]"
        assert found.tolist() == dates(unit, first, later).tolist()
    with pytest.raises(ValueError, match="9999-12-31"):
        second(dates("ns", first), dates("s", "9999-12-31"), "min")
    with pytest.raises(ValueError, match="9999-12-31"):
        second(dates("s", "9999-12-31"), dates("ns", "2020-01-01T00:00:00.000000001"), "max")


@pytest.mark.parametrize("method", ["sum", "min", "argmax", "drawdown"])
def test_durations_in_a_finer_unit(compiled_if_exhaustive, method):
    whole = pd.DataFrame(
        {"k": [0, 1, 0, 0, 1], "x": pd.to_timedelta([3, nan, 2, 2.5, 1], "s").as_unit("ms")}
    )
    found = second(whole[:3].astype({"x": "m8[s]"}), whole[3:], method, by="k")
    assert_alike(found, getattr(whole.cum, method)(by="k")[3:])


def test_dates_in_another_zone(compiled_if_exhaustive):
    dates = pd.Series(pd.date_range("2024", periods=2, tz="Europe/Berlin"))
    assert_alike(second(dates, dates.dt.tz_convert("UTC"), "max"), dates[[1, 1]].set_axis([0, 1]))
    with pytest.raises(TypeError, match="must stay"):
        second(dates, dates.dt.tz_localize(None), "max")


DAYS = pd.date_range("2024", periods=2)


@pytest.mark.parametrize(
    ("keys", "others"),
    [
        ([1, 2], ["1", "2"]),
        (np.array(["1", "2"]), np.array([1, 2])),
        (["1", "2"], [b"1", b"2"]),
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 2)], DAYS),
        (DAYS, ["2024-01-01", "2024-01-02"]),
        (DAYS.tz_localize("UTC"), DAYS),
        (DAYS.to_period("D"), DAYS.to_period("M")),
        (pd.cut([1, 5], [0, 3, 6]), [1, 5]),
        (np.float32([0.1, 2]), np.float64([0.1, 2])),
        (np.int64([2**53 + 1, 2]), np.float64([2**53, 2])),
    ],
)
def test_keys_of_another_sort(keys, others):
    for pair in (keys, others), (others, keys):
        with pytest.raises(ValueError, match=r"^by (must keep its sort of keys|has keys in float)"):
            second(*(([1, 1], each) for each in pair))


@pytest.mark.parametrize(
    ("keys", "others"),
    [
        ([1, "2"], [1, "2"]),
        ([1, 2], np.float32([1, 2])),
        (DAYS.as_unit("s"), list(DAYS.to_pydatetime())),
        (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("CET")),
        (pd.Categorical(["a", "b"]), pd.array(["a", "b"], "string[pyarrow]")),
    ],
)
def test_the_same_keys_in_another_form(keys, others):
    assert second(([1, 2], keys), ([1, 2], others)).tolist() == [2, 4]


def test_mixed_keys_may_be_of_any_sort():
    assert second(([1, 2], [1, "2"]), ([1, 2], ["1", "2"])).tolist() == [1, 4]


SALES = pd.DataFrame(
    {"shop": [1, 2], "till": [2, 1], "sold": 1}, pd.to_datetime(["2024-01-31"] * 2)
)


def test_a_name_is_never_taken_for_a_key():
    row = SALES[["sold"]][:1]
    for keywords, first, later in (
        ({"by": ["shop"]}, SALES[["shop", "sold"]], row),
        ({"by": ["shop"]}, row, row),
        ({}, (SALES[["shop", "sold"]], ["shop"]), (row, ["shop"])),
    ):
        with pytest.raises(ValueError, match="there is no 'shop'"):
            second(first, later, **keywords)


@pytest.mark.parametrize(
    ("keywords", "first", "later", "words"),
    [
        ({"reset": "MS"}, (None, None), (None, [True, False]), "same frequency.*'MS', not none"),
        ({}, (None, "MS"), (None, None), "same frequency"),
        ({}, (None, None), (None, "MS"), "same frequency"),
        ({}, (None, "MS"), (None, "YS"), "same frequency"),
        ({}, (pd.Grouper(freq="MS"),), (pd.Grouper(freq="YS"),), "same periods"),
        ({}, (["shop", "till"],), (["till", "shop"],), "first batch's order"),
    ],
)
def test_runs_and_groups_keep_their_meaning(compiled_if_exhaustive, keywords, first, later, words):
    with pytest.raises(ValueError, match=words):
        second((SALES, *first), (SALES, *later), **keywords)


@pytest.mark.parametrize("wrap", [np.array, pd.Series, pd.DataFrame, xr.DataArray])
@pytest.mark.parametrize(
    "keywords",
    [
        {"decay": np.array([0.5, 1, 2])},
        {"decay": (0.5, 1, 2)},
        {"reset": [True, False, True]},
        {"by": np.arange(3)},
    ],
    ids=str,
)
def test_no_array_is_reused_along_the_axis(wrap, keywords):
    with pytest.raises(ValueError, match="holds for every batch"):
        second(wrap([1.0, 2, 3]), wrap([1.0, 2, 3]), **keywords)


def test_decays_by_label_or_by_channel(compiled_if_exhaustive):
    decays = pd.Series([1, 1, 0.5, 0])
    ones = pd.Series(1.0, range(4))
    assert second(ones[:2], ones[2:], decay=decays).tolist() == [2, 1]
    with pytest.raises(ValueError, match="holds for every batch"):
        second(ones[:2], ones[:2], decay=decays)
    for wrap in np.array, pd.DataFrame:  # the second batch is square by chance
        found = second(wrap(np.ones((1, 2))), wrap(np.ones((2, 2))), decay=[0, 1])
        assert np.asarray(found).tolist() == [[1, 2], [1, 3]]


def test_large_labels_stay_exact(compiled_if_exhaustive):
    label = 2**60 + 1
    assert second(pd.Series([2], [label]), pd.Series([1], [0.5]), "idxmax").tolist() == [label]


def test_files_with_blanks(compiled_if_exhaustive):
    def read(rows):
        return pd.read_csv(io.StringIO("t,k,note,won,x\n" + rows), parse_dates=["t"], index_col="t")

    total = ca.Accumulator("sum", by="k", reset="MS", numeric_only=True)
    files = "", "2024-01-01,a,hi,True,1", "", "2024-01-02,a,,,2", "2024-01-03,a,ho,True,4"
    found = pd.concat(filter(len, [total.update(read(each)) for each in files]))
    assert found.fillna(0).to_dict("list") == {"won": [1, 0, 2], "x": [1, 3, 7]}
    assert ca.Accumulator("sum", by="k").update(read("")).empty
    assert second(pd.Series([True]), pd.Series([None, True])).tolist() == [pd.NA, 2]
    assert pd.DataFrame({"new": nan, "x": [1, 2]}).cum.sum(reset="new").x.tolist() == [1, 3]


@pytest.mark.parametrize("dtypes", [("Int64", "Float64"), ("int64[pyarrow]", "double[pyarrow]")])
@pytest.mark.parametrize("method", [each for each in METHODS if each not in ("count", "streak")])
def test_nullable_integers_may_gain_a_fraction(compiled_if_exhaustive, dtypes, method):
    x = pd.array([None, 3, None, 2, -1e30, 1e30, 0.5], dtypes[1])
    whole = pd.DataFrame({"k": [0, 1, 2, 1, 0, 2, 1], "x": x})
    for skipna in True, False:
        found = second(whole[:4].astype({"x": dtypes[0]}), whole[4:], method, by="k", skipna=skipna)
        wanted = getattr(whole.cum, method)(by="k", skipna=skipna)[4:]
        assert_alike(found, wanted.astype(found.dtypes) if "idx" in method else wanted)
