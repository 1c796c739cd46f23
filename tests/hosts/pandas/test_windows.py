"""Windows, shifts and differences of a Series or a DataFrame."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca

from ...support.columns import COLUMNS, OTHERS, arrow
from ...support.windows import NAMES, assert_close, directly, random_times, random_window_call, run

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")

DAYS = pd.date_range("2020-01-01", periods=4, name="time")


def table(rows=60):
    rng = np.random.default_rng(0)
    gappy = np.where(rng.random(rows) < 0.2, nan, rng.normal(size=rows))
    columns = {"gappy": gappy, "whole": rng.permutation(rows), "smooth": rng.normal(size=rows)}
    return pd.DataFrame(columns, pd.Index(random_times(rng, rows), name="time"))


def small():
    columns = {"x": [1.0, 2, 4, 8], "time": DAYS, "key": list("abab"), "n": [1, 2, 4, 8]}
    return pd.DataFrame(columns, list("pqrs"))


_COMMON = "count", "sum", "mean", "var", "std", "skew", "kurt", "min", "max", "first", "last"


def assert_like_pandas(frame, family, keywords, statistics):
    ours, theirs = (getattr(each, family)(**keywords) for each in (frame.cum, frame))
    for name in (each for each in statistics if hasattr(theirs, each)):
        other = [frame["smooth"] ** 3] if name in ("cov", "corr") else []
        found, wanted = (getattr(each, name)(*other) for each in (ours, theirs))
        assert_frame_equal(found, wanted, rtol=1e-6, atol=1e-9, obj=name)


@pytest.mark.parametrize("closed", [None, "left", "both", "neither"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"window": 5},
        {"window": 6, "min_periods": 0},
        {"window": 6, "min_periods": 2, "center": True},
        {"window": 7, "center": True},
        {"window": "9s", "min_periods": 2},
        {"window": "8s", "center": True},
    ],
    ids=str,
)
def test_rolling_is_pandas_own(interpreted, keywords, closed):
    frame = table()
    if isinstance(keywords["window"], str) and closed in ("left", "neither"):
        frame = frame[~frame.index.duplicated()]  # pandas keeps some rows of a window's own time
    assert_like_pandas(frame, "rolling", keywords | {"closed": closed}, [*_COMMON, "cov", "corr"])


@pytest.mark.parametrize("min_periods", [0, 1, 5])
def test_expanding_is_pandas_own(interpreted, min_periods):
    statistics = [*_COMMON, "cov", "corr"]
    assert_like_pandas(table(), "expanding", {"min_periods": min_periods}, statistics)


@pytest.mark.parametrize("ignore_na", [False, True])
@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize(
    "decay", [{"com": 2.5}, {"span": 9, "min_periods": 4}, {"halflife": 3}, {"alpha": 0.1}], ids=str
)
def test_ewm_is_pandas_own(interpreted, decay, adjust, ignore_na):
    statistics = ["mean", "var", "std", "cov", "corr", *["sum"] * adjust]
    assert_like_pandas(
        table(), "ewm", decay | {"adjust": adjust, "ignore_na": ignore_na}, statistics
    )


def test_ewm_by_time_is_pandas_own():
    frame = table().pipe(lambda each: each.set_axis(each.index.as_unit("ns")))
    wanted = frame.ewm(halflife="5s", times=frame.index).mean()
    assert_frame_equal(frame.cum.ewm(halflife="5s", times=frame.index).mean(), wanted)
    assert_frame_equal(frame.cum.ewm(halflife="5s").mean(), wanted)


@pytest.mark.parametrize("window", [4, "9s"])
def test_groups_are_pandas_own_in_the_rows_order(window):
    frame = table().reset_index().assign(key=np.resize(list("abcab"), 60))
    parts = [
        part.drop(columns="key").rolling(window, on="time").mean()
        for _, part in frame.groupby("key")
    ]
    found = frame.cum.rolling(window, on="time", by="key").mean()
    assert_frame_equal(found, pd.concat(parts).sort_index()[found.columns])
    assert found.columns.tolist() == ["time", "gappy", "whole", "smooth"]


@pytest.mark.parametrize("name", NAMES)
def test_random_calls_on_columns_of_each_sort(interpreted, name):
    for seed in range(4):
        _, x, _, keywords = random_window_call(name, seed, [((23,), 0)])
        dtypes = "float64", "Float64", "double[pyarrow]", "Int16", "int16[pyarrow]"
        frame = pd.DataFrame({dtype: pd.Series(2 * x).astype(dtype) for dtype in dtypes})
        found, wanted = run(frame, name, **keywords), directly(name, 2 * x, **keywords)
        for _, column in found.items():
            assert column.isna().tolist() == np.isnan(wanted).tolist()
            assert_close(column.to_numpy(float, na_value=nan), wanted)


@pytest.mark.parametrize(
    ("dtype", "total", "extreme", "mean"),
    [
        ("bool", "float64", "float64", "float64"),
        ("int8", "float64", "float64", "float64"),
        ("float32", "float32", "float32", "float32"),
        ("boolean", "Int64", "boolean", "Float64"),
        ("Int8", "Int64", "Int8", "Float64"),
        ("UInt8", "UInt64", "UInt8", "Float64"),
        ("Float32", "Float32", "Float32", "Float32"),
        ("bool[pyarrow]", "int64[pyarrow]", "bool[pyarrow]", "double[pyarrow]"),
        ("int8[pyarrow]", "int64[pyarrow]", "int8[pyarrow]", "double[pyarrow]"),
        ("float[pyarrow]", "float[pyarrow]", "float[pyarrow]", "float[pyarrow]"),
    ],
)
def test_dtypes(interpreted, dtype, total, extreme, mean):
    column = pd.Series([1, 0, 1]).astype(dtype)
    for windows in column.cum.rolling(2, 1), column.cum.expanding():
        found = windows.sum(), windows.max(), windows.mean(), windows.count(), windows.argmax()
        assert [each.dtype for each in found] == [total, extreme, mean, "float64", "int64"]
    assert column.cum.ewm(1).mean().dtype == mean


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_large_integers_stay_exact(dtype):
    column = pd.Series([2**53 + 1, 2**53 + 3], dtype=dtype)
    assert column.cum.rolling(2).max().tolist() == [pd.NA, 2**53 + 3]
    assert column.cum.rolling(2).sum().tolist() == [pd.NA, 2**54 + 4]
    with pytest.raises(ValueError, match=r"column 'n': overflow in rolling.prod"):
        column.to_frame("n").cum.rolling(2).prod()


def test_nan_is_skipped_beside_null():
    column = pd.Series(arrow([1.0, nan, None, 2.0, np.inf, -np.inf]))
    assert column.cum.rolling(3, 1).sum().tolist() == [1, 1, 1, 2, np.inf, pd.NA]
    assert column.cum.rolling(3, 1).count().tolist() == [1, 1, 1, 1, 2, 3]


@pytest.mark.parametrize(
    "dtype", [each for each in COLUMNS if each not in ("complex", "unordered")]
)
def test_extremes_and_counts_of_every_dtype(interpreted, dtype):
    column = pd.Series(COLUMNS[dtype], list("abcdefghi"), name="x")
    ranks = (
        pd.factorize(column, sort=True)[0]
        if dtype not in ("float16", "Arrow float16")
        else column.astype(float)
    )
    ranks = np.where(column.isna(), nan, ranks)
    windows, own = column.cum.rolling(2, 1), {"window": 2, "min_periods": 1}
    places = directly("rolling.argmax", ranks, **own).astype(int)
    assert windows.count().tolist() == directly("rolling.count", ranks, **own).tolist()
    assert windows.argmax().tolist() == places.tolist()
    if dtype in OTHERS and dtype not in ("Arrow bool", "Arrow float16"):
        with pytest.raises(TypeError, match=r"rolling.max needs real numbers"):
            windows.max()
    else:
        wanted = pd.Series(column.array.take(places, allow_fill=True), column.index, name="x")
        assert_series_equal(
            windows.max(),
            wanted.astype(float) if column.dtype in ("int8", "int64", "uint64", "bool") else wanted,
        )


def test_labels_of_extremes():
    frame = pd.DataFrame({"x": [2, 9, 9, 3], "word": list("dcab")}, DAYS)
    found = frame.cum.rolling(2).idxmax(ties="last")
    assert found["x"].tolist() == [pd.NaT, *DAYS[[1, 2, 2]]]
    assert found["word"].tolist() == [pd.NaT, *DAYS[[0, 1, 3]]]
    assert frame.cum.expanding(by=[0, 1, 0, 1]).idxmin()["x"].tolist() == list(DAYS[[0, 1, 0, 3]])


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS[::-1],
        DAYS - DAYS[0],
        DAYS.to_period("D"),
        pd.Index(arrow(DAYS.date)),
        pd.CategoricalIndex(DAYS),
        pd.MultiIndex.from_arrays([list("abab"), DAYS]),
    ],
    ids=lambda index: type(index).__name__,
)
def test_the_labels_are_the_times(index):
    found = pd.Series([1, 2, 4, 8], index, name="x").cum.rolling("2D").sum()
    assert_series_equal(found, pd.Series([1.0, 3, 6, 12], index, name="x"))


def test_a_day_is_24_hours():
    days = pd.date_range("2024-03-30", periods=4, tz="Europe/Paris")  # of which one has 23
    assert pd.Series(1, days).cum.rolling("1D").sum().tolist() == [1, 1, 2, 1]


def test_expanding_leaves_out_its_own_time_if_the_labels_are_times():
    column = pd.Series([1, 2, 4, 8])
    for index, wanted in (DAYS[[0, 0, 1, 1]], [0, 0, 3, 3]), ([0, 0, 1, 1], [0, 1, 3, 7]):
        assert column.set_axis(index).cum.expanding(0, closed="left").sum().tolist() == wanted


def test_the_column_of_times_passes_through():
    frame = small().rename_axis(columns="field")
    frame.attrs["source"] = "gauge"
    wanted = frame.drop(columns="key").assign(x=[1.0, 2, 5, 10], n=[1.0, 2, 5, 10])
    for window, on in ("3D", "time"), ("3D", frame["time"]), (2, "time"):
        found = frame.cum.rolling(window, 1, on=on, by="key").sum()
        assert_frame_equal(found, wanted)
        assert found.attrs == frame.attrs
    found.iloc[0, 1] = DAYS[1]
    assert frame["time"].iloc[0] == DAYS[0]
    assert frame.cum.ewm(halflife="1D", times="time").mean(True).columns.equals(wanted.columns)
    assert_frame_equal(frame[["time"]].cum.rolling("2D", on="time").sum(), frame[["time"]])
    assert_frame_equal(frame[:0].cum.rolling("2D", on="time", by="key").sum(), wanted[:0])


@pytest.mark.parametrize(
    "columns", [pd.Index(list("akta")), pd.MultiIndex.from_product([["u", "v"], [1, 2]])], ids=str
)
def test_the_times_keep_their_place_among_any_columns(columns):
    frame = small()[["x", "key", "time", "n"]].set_axis(columns, axis=1)
    found = frame.cum.rolling("1D", on=columns[2]).max(numeric_only=True)
    assert_frame_equal(found, frame.iloc[:, [0, 2, 3]], check_dtype=False)


def test_times_pass_through_many_blocks_without_a_warning():
    frame = pd.DataFrame({"time": DAYS} | {f"x{n}": np.ones(4) for n in range(120)}, copy=False)
    with warnings.catch_warnings(action="error"):
        assert_frame_equal(frame.cum.rolling("1D", on="time").sum(), frame)


def test_inputs_align_by_their_labels():
    frame = small()
    x, turned = frame["x"], frame[::-1]
    assert x.cum.rolling("2D", on=turned["time"]).sum().tolist() == [1, 3, 6, 12]
    assert_series_equal(x.cum.rolling(2).cov(turned["x"]), x.cum.rolling(2).var())
    windows = frame.cum.expanding(on="time", by="key")
    assert_frame_equal(windows.cov(turned.iloc[:, ::-1]), windows.var())
    levels = frame.set_index(["key", "time"])["x"]
    assert levels.cum.rolling("3D", on="time", by="key").sum().tolist() == [1, 2, 5, 10]


def test_a_frequency_resets_windows():
    column = pd.Series([1, 2, 4, 8], DAYS - pd.Timedelta("2D"))
    assert column.cum.rolling(3, 1, reset="YS").sum().tolist() == [1, 3, 4, 12]
    assert column.cum.diff(reset="YS", fill_value=0).tolist() == [1, 1, 4, 4]


def test_a_frequency_resets_windows_with_a_lazy_key(da):
    column = pd.Series([1, 2, 4, 8], DAYS - pd.Timedelta("2D"))
    assert column.cum.rolling(3, 1, by=da.zeros(4), reset="YS").sum().tolist() == [1, 3, 4, 12]


def test_the_times_keep_the_first_batchs_place():
    frame, total = (
        small().drop(columns="key")[["time", "x", "n"]],
        ca.Accumulator("rolling.sum", window="9D", on="time"),
    )
    found = [total.update(frame[:2]), total.update(frame.iloc[2:, ::-1])]
    assert_frame_equal(found[1], frame.cum.rolling("9D", on="time").sum()[2:])


def test_batches_of_a_filled_shift_keep_their_dtype_if_they_can():
    flags = ca.Accumulator("shift", fill_value=False)
    assert_series_equal(flags.update(pd.Series([True, True])), pd.Series([False, True]))
    assert flags.update(pd.Series([False, None])).tolist() == [True, False]
    assert flags.update(pd.Series([True, True])).tolist() == [None, True]
    numbers = ca.Accumulator("shift", fill_value=0)
    numbers.update(pd.Series([2**60 + 1]))
    assert numbers.update(pd.Series([None, 5], dtype="Int64")).tolist() == [2**60 + 1, pd.NA]


def test_errors():
    frame = small()
    for call, error, words in [
        (frame.cum.rolling(2).sum, TypeError, "column 'time': rolling.sum needs real numbers"),
        (
            frame.cum.rolling("2D").sum,
            ValueError,
            "needs the argument on, or labels that are times",
        ),
        (frame.cum.ewm(halflife="2D").mean, ValueError, "needs the argument times, or labels"),
        (frame.cum.rolling("2D", on="date").sum, ValueError, "on must name .* no 'date'"),
        (frame[["x", "n"]].cum.rolling("2D", on="n").sum, TypeError, "dates or durations"),
        (lambda: frame["x"].cum.rolling(2).cov(frame["n"][:3]), ValueError, "other .* lacks 's'"),
        (lambda: frame.cum.rolling(2, axis=1), TypeError, "unexpected keyword argument 'axis'"),
        (frame.cum.diff, TypeError, "column 'key': diff needs"),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("dtype", COLUMNS)
def test_shifts_are_pandas_own(interpreted, dtype):
    column = pd.Series(COLUMNS[dtype], list("abcdefghi"), name="x")
    for periods in 0, 1, -2, 20:
        for own in {}, {"fill_value": column.iloc[1]}:
            found, wanted = column.cum.shift(periods, **own), column.shift(periods, **own)
            assert found.isna().equals(wanted.isna())
            assert_series_equal(found.dropna(), wanted.dropna())


@pytest.mark.parametrize("dtype", ["int64", "bool", "Int8", "time zone", "unordered", "strings"])
def test_shifts_in_groups_are_pandas_own(dtype):
    column, keys = pd.Series(COLUMNS[dtype]), np.array([0, 1, 0, 1, 1, nan, 0, 1, 0])
    assert_series_equal(column.cum.shift(2, by=keys), column.groupby(keys).shift(2))


@pytest.mark.parametrize(
    "dtype",
    [
        *("int64", "float32", "complex", "dates", "durations", "Int64", "Float64", "time zone"),
        *("Arrow int64", "Arrow float32", "Arrow timestamps", "Arrow durations", "Arrow dates"),
    ],
)
def test_differences_are_pandas_own(interpreted, dtype):
    column = pd.Series(COLUMNS[dtype], name="x")[1:]
    for periods in 1, -1, 2:
        assert_series_equal(column.cum.diff(periods), column.diff(periods))


@pytest.mark.parametrize("dtype", ["UInt8", "boolean", "uint8[pyarrow]"])
def test_differences_may_be_negative(dtype):
    assert pd.Series([1, 0, 1]).astype(dtype).cum.diff().tolist() == [pd.NA, -1, 1]


@pytest.mark.parametrize("dtype", ["strings", "unordered", "ordered", "Arrow strings", "time zone"])
def test_a_fill_must_fit(dtype):
    with pytest.raises(ValueError, match="column 'x': fill_value must fit the result's dtype"):
        pd.DataFrame({"x": COLUMNS[dtype]}).cum.shift(fill_value=0)


def test_a_fill_of_objects_is_a_scalar():
    with pytest.raises(ValueError, match="fill_value must be a scalar"):
        pd.Series(COLUMNS["objects"]).cum.shift(fill_value=[1])


@pytest.mark.parametrize("dtype", ["float64", "int64", "bool", "Int64", "time zone", "strings"])
@pytest.mark.parametrize("periods", [1, -2])
def test_across_columns(interpreted, dtype, periods):
    column = pd.Series(COLUMNS[dtype])
    frame = pd.DataFrame({f"x{n}": column.iloc[np.roll(range(9), n)].array for n in range(4)})
    for name in ("shift", "diff")[: 1 if dtype == "strings" else 2]:
        rows = [getattr(frame.iloc[row].cum, name)(periods) for row in range(len(frame))]
        assert_frame_equal(getattr(frame.cum, name)(periods, axis=1), pd.concat(rows, axis=1).T)


def test_across_columns_of_several_dtypes():
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, 4], "c": ["x", "y"]})
    assert frame.cum.shift(1, 1, fill_value=0).to_numpy().tolist() == [[0, 1, 0.5], [0, 2, 4]]
    assert_frame_equal(frame.cum.diff(axis=1, numeric_only=True), frame[["a", "b"]].diff(axis=1))


@pytest.mark.parametrize("span", ["3m", "3 m", "P3M", "P1Y2M", "1,5D", "3MS", "3"])
def test_spans_that_pandas_would_misread_are_refused(span):
    with pytest.raises(ValueError, match="fixed span of time"):
        pd.Series([1.0]).cum.rolling(span)


@pytest.mark.parametrize(
    "span", ["90s", "1.5min", "PT1M30S", "90000ms", "00:01:30", "1 minute 30s"]
)
def test_ways_to_write_a_span(span):
    series = pd.Series([1.0, 2, 4], pd.to_datetime([0, 89, 90], unit="s"))
    assert series.cum.rolling(span).sum().tolist() == [1, 3, 6]


def test_labels_out_of_order_are_blamed_and_no_column():
    frame = pd.DataFrame({"x": [1.0, 2, 4]}, pd.to_datetime([0, 2, 1], unit="s"))
    with pytest.raises(ValueError, match=r"^the labels must be in order"):
        frame.cum.rolling("2s").sum()


def test_windows_can_be_pickled():
    for windows in pd.Series([1.0, 2, 4]).cum.rolling(2), ca.rolling([1.0, 2, 4], 2):
        assert_close(pickle.loads(pickle.dumps(windows)).sum(), [nan, 3, 6])


def test_a_later_batch_may_have_nanoseconds():
    totals = ca.Accumulator("rolling.sum", window="1s")
    stamps = ["2024-01-01 00:00:00", "2024-01-01 00:00:00.999999999", "2024-01-01 00:00:01"]
    batches = (pd.Series([1.0], pd.DatetimeIndex([np.datetime64(each)])) for each in stamps)
    assert [totals.update(batch).item() for batch in batches] == [1, 2, 2]
