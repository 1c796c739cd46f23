"""Groups, resets and running statistics on pandas objects. The engines are tested elsewhere."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess  # noqa: F401

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    dates = pd.date_range("2019-08-01", periods=60, freq="9D", name="date")
    index = pd.MultiIndex.from_product([dates, ["b", "a"]], names=["date", "ticker"])
    columns = {
        "price": np.where(rng.random(120) < 0.1, nan, rng.integers(1, 9, 120)),
        "desk": rng.choice(["x", "y", None], 120),
        "count": pd.array(rng.choice([1, -1, None], 120), "Int64"),
        "shift": rng.integers(3, size=120),
    }
    return pd.DataFrame(columns, index)


def grouped(panel, by, method):
    wanted = getattr(panel.groupby(by), "cum" + method)()
    wanted.loc[panel.desk.isna(), "count"] = pd.NA  # which pandas 2 leaves a number
    return wanted


@pytest.mark.parametrize("method", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(
    "by",
    [
        ["desk"],
        ["desk", "shift"],
        ["ticker", "desk"],
        ["desk", np.arange(120) % 2],
        [pd.Grouper(key="desk"), pd.Grouper(level="date", freq="QS")],
        ["desk", pd.Grouper(level=0, freq="30D", closed="right", offset="2D")],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The 'offset' keyword")
def test_as_groupby(panel, method, by):
    wanted = grouped(panel, by, method)
    assert_frame_equal(getattr(panel.cum, method)(by=by), wanted, check_dtype=False)


def test_dtypes_and_metadata_are_those_without_groups(panel):
    panel.attrs["source"] = "test"
    result = panel.cum.sum(by="ticker", numeric_only=True)
    assert_series_equal(result.dtypes, panel.cum.sum(numeric_only=True).dtypes)
    assert result.attrs == panel.attrs
    assert panel.cum.sum(by="desk").dtypes.tolist() == ["float64", "Int64", "float64"]


@pytest.mark.parametrize(
    "dtype", ["Int64", "int8[pyarrow]", pd.CategoricalDtype([4, 5, 6], True)], ids=str
)
def test_a_missing_key(dtype):
    values, by = pd.Series([4, 5, 6], dtype=dtype), pd.array([1, None, 1])
    assert_series_equal(values.cum.max(by=by), pd.Series([4, None, 6], dtype=dtype))
    assert values.cum.idxmin(by=by).tolist() == [0, pd.NA, 0]
    if dtype != "category":
        assert_series_equal(values.cum.sum(by=by), pd.Series([4, None, 10], dtype=dtype))


def test_many_short_blocks_and_a_missing_key():
    frame = pd.concat([pd.Series([4, 5, 6])] * 5, axis=1)
    assert_frame_equal(
        frame.cum.sum(by=[1, None, 1]), pd.concat([pd.Series([4, nan, 10])] * 5, axis=1)
    )
    assert frame.cum.sum(1, by=[1, None, 1, 2, 2]).iloc[0].tolist() == pytest.approx(
        [4, nan, 8, 4, 8], nan_ok=True
    )


def test_labelled_arguments_align():
    values = pd.Series([1.0, 2, 4], list("abc"))
    by = pd.Series(["x", "y", "x", "z"], list("cbad"))
    assert values.cum.sum(by=by).tolist() == [1, 2, 5]
    assert_series_equal(values.cum.sum(by=by[1:]), values.groupby(by[1:]).cumsum())
    assert values.cum.sum(
        reset=pd.Series([True, None, False], list("cba"), "boolean")
    ).tolist() == [1, 3, 4]
    assert values.cum.sum(decay=pd.Series([2, 0.5, 1], list("cba"))).tolist() == [1, 2.5, 9]


@pytest.mark.parametrize("dtypes", [["f8"] * 3, ["f8", "Int64", "f8"], ["Float64"] * 3], ids=str)
def test_masks_that_differ_by_column(dtypes):
    frame = pd.DataFrame(1, range(3), list("abc")).astype(dict(zip("abc", dtypes, strict=True)))
    starts = pd.DataFrame(np.eye(3, dtype=bool)[[0, 2, 1]], columns=frame.columns)
    down, across = [[1, 1, 1], [2, 2, 1], [3, 1, 2]], [[1, 2, 3], [1, 2, 1], [1, 1, 2]]
    for reset in starts.iloc[::-1, ::-1], starts.to_numpy():
        assert frame.cum.sum(reset=reset).to_numpy().tolist() == down
        assert frame.cum.sum(axis=1, reset=reset).to_numpy().tolist() == across
    assert frame.cum.sum(decay=1 - starts).to_numpy().tolist() == down
    assert frame.cum.sum(axis=1, reset=starts.iloc[1]).iloc[0].tolist() == [1, 2, 1]


def test_a_column_as_the_mask():
    frame = pd.DataFrame({"new": [False, False, True, False], "who": list("abab"), "x": 1})
    assert frame.cum.sum(by="who", reset="new").to_dict("list") == {"x": [1, 1, 1, 2]}
    frame = pd.DataFrame({"D": [False, False], "x": 1}, pd.date_range("2020", periods=2))
    assert frame.cum.sum(reset="D").x.tolist() == [1, 2]  # a name comes before a frequency


@pytest.mark.parametrize(
    ("index", "frequency"),
    [
        (pd.date_range("2019-09-28", periods=400), "YS-OCT"),
        (pd.date_range("2019-09-28", periods=90, freq="7h"), "ME"),
        (pd.date_range("2019-09-28", periods=90, freq="7h"), pd.offsets.Week(weekday=2)),
        (pd.date_range("2021-11-05", periods=90, freq="h", tz="America/New_York"), "D"),
        (pd.date_range("2021-03-26", periods=90, freq="h", tz="Europe/Berlin")[::-1], "D"),
        (pd.timedelta_range("1h", periods=90, freq="25min"), "3h"),
    ],
    ids=str,
)
def test_frequencies(index, frequency):
    ones = pd.Series(1, index)
    wanted = pd.concat([part.cumsum() for _, part in ones.sort_index().resample(frequency)])
    result = ones.cum.sum(reset=frequency, reverse=not index.is_monotonic_increasing)
    assert_series_equal(result.sort_index(), wanted, check_freq=False)


def test_periods_and_arrow_times():
    months = pd.period_range("2020-08", periods=4, freq="M")
    for index in months, months.to_timestamp().astype("timestamp[ns][pyarrow]"):
        assert pd.Series(1, index).cum.sum(reset="YS-OCT").tolist() == [1, 2, 1, 2]
    assert pd.Series(1, months).cum.sum(reset="Q").tolist() == [1, 2, 1, 2]


def test_each_group_restarts_in_each_period(panel):
    wanted = panel.price.groupby(["ticker", pd.Grouper(level="date", freq="YS")]).cumsum()
    assert_series_equal(panel.price.cum.sum(by="ticker", reset="YS"), wanted)
    ones = pd.Series(1, pd.to_datetime(["2020", "2020", "2021", "2020", "2020"]))
    assert ones.cum.sum(by=[0, 1, 0, 1, 1], reset="YS").tolist() == [1, 1, 1, 2, 3]


def test_the_date_of_each_peak():
    prices = pd.DataFrame(
        {"ticker": list("abab"), "close": [5, 3, 4, 6]}, pd.date_range("2020", periods=4)
    )
    assert prices.cum.idxmax(by="ticker").close.dt.day.tolist() == [1, 2, 1, 4]


@pytest.mark.parametrize(
    "dtype", ["float64", "Float64", "Int64", "double[pyarrow]", "int32[pyarrow]"]
)
def test_statistics(dtype):
    plain = pd.Series([nan, 3, 5, nan, 0, 4])
    values = plain.astype(dtype)
    real = {"Int64": "Float64", "int32[pyarrow]": "double[pyarrow]"}.get(dtype, dtype)
    for method in "mean", "var", "std":
        wanted = getattr(plain.expanding(), method)().astype(real)
        assert_series_equal(getattr(values.cum, method)(gaps="carry"), wanted)
        assert_series_equal(getattr(values.cum, method)(), wanted.mask(plain.isna()))
    assert_series_equal(values.cum.logsumexp(), np.log(np.exp(plain).cumsum()).astype(real))
    assert_series_equal(
        values.cum.drawdown(relative=True), (plain / plain.cummax() - 1).astype(real)
    )
    assert_series_equal(
        values.cum.sum(decay=0.5), pd.Series([nan, 3, 6.5, nan, 1.625, 4.8125]).astype(real)
    )
    assert_series_equal(
        values.cum.sum(upper=7, lower=-np.inf), plain.cumsum().clip(upper=7).astype(dtype)
    )
    assert_series_equal(
        values.cum.drawdown(), (plain - plain.cummax()).astype(dtype.replace("32", "64"))
    )
    assert_series_equal(values.cum.count(), pd.Series([0, 1, 2, 2, 3, 4]))
    assert_series_equal(values.cum.streak(), pd.Series([0, 1, 2, 0, 0, 1]))


def test_counts_and_streaks_of_any_column():
    flags = [True, None, True, True]
    frame = pd.DataFrame(
        {
            kind: pd.Series(flags, dtype=kind)
            for kind in ("O", "boolean", "bool[pyarrow]", "category")
        }
    )
    assert frame.cum.streak().to_numpy().T.tolist() == [[1, 0, 1, 2]] * 4
    assert frame.cum.streak(axis=1).iloc[:2].to_numpy().tolist() == [[1, 2, 3, 4], [0] * 4]
    frame["text"], frame["day"] = ["a", None, "b", ""], pd.to_datetime([1, None, 2, 3], utc=True)
    assert_frame_equal(frame.cum.count(), frame.notna().cumsum())
    assert_frame_equal(frame.cum.count(axis=1), frame.notna().cumsum(axis=1))


def test_times():
    arrivals = pd.Series(pd.to_datetime([5, 2, None], unit="h", utc=True))
    assert_series_equal(arrivals.cum.drawdown(), arrivals - arrivals.cummax())
    for dtype in "m8[s]", "duration[s][pyarrow]":
        overtime = pd.Series(pd.to_timedelta([5, 5, -20], "h")).astype(dtype)
        result = overtime.cum.sum(lower=pd.Timedelta(0), upper=pd.Timedelta("8h"))
        assert_series_equal(result, pd.Series(pd.to_timedelta([5, 8, 0], "h")).astype(dtype))


def test_no_rows():
    frame = pd.DataFrame({"k": [], "x": []}, pd.DatetimeIndex([]))
    assert frame.cum.mean(by=["k", pd.Grouper(freq="D")], reset="YS").shape == (0, 1)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"by": "tikcer"}, ValueError, "by must name a column or an index level.*'tikcer'"),
        ({"by": ["desk", "nope"]}, ValueError, "there is no 'nope'"),
        ({"by": [1, 2]}, ValueError, "a list of keys must have one for each step, or else name"),
        ({"reset": pd.Grouper(key="shift", freq="D")}, ValueError, r'Grouper\(key="ts", freq="D"'),
        ({"by": []}, ValueError, "by must have at least one key"),
        ({"by": np.arange(3)}, ValueError, "by must have a key for each of the 120 steps"),
        ({"by": pd.Grouper(level="nope")}, ValueError, "by must name a level"),
        ({"by": pd.Grouper(key="shift", freq="D")}, ValueError, "needs labels that are times"),
        ({"by": len}, TypeError, "by must be an array"),
        ({"by": "ticker"}, TypeError, "column 'desk'.*has no by.*choose the other columns"),
        ({"reset": "nope"}, ValueError, "a column or an index level, or a frequency, not 'nope'"),
        ({"reset": "shift", "by": "desk"}, TypeError, "reset must be an array of bools"),
        ({"reset": "0D"}, ValueError, "reset.*'0D', which must be positive"),
        ({"reset": pd.Timedelta("1D")}, TypeError, "^reset must be an array of bools"),
        ({"decay": {"price": 1}}, TypeError, "^decay must be a number.*not dict"),
        ({"reset": [True] * 7}, ValueError, "reset must have a value for each of the 120 steps"),
        ({"reset": pd.Series([True])}, ValueError, "reset must have all the data's labels"),
        ({"lower": 1, "upper": 0, "by": "desk"}, ValueError, "lower must not be above upper"),
    ],
    ids=str,
)
def test_errors(panel, keywords, error, message):
    with pytest.raises(error, match=message):
        panel.cum.sum(**keywords)


def test_errors_of_labels_and_dtypes(panel):
    with pytest.raises(ValueError, match=r"'YS-OCT', which needs labels that are times.*int64"):
        pd.Series([1, 2]).cum.sum(reset="YS-OCT")
    with pytest.raises(ValueError, match="needs a time in every label"):
        pd.Series(1, pd.to_datetime(["2020", None])).cum.sum(reset="YS")
    with pytest.raises(ValueError, match="several are 'ticker'"):
        panel.assign(ticker=1).cum.sum(by="ticker")
    for method in panel.cum.mean, panel.cum.streak, panel.cum.drawdown:
        with pytest.raises(TypeError, match="column 'desk'"):
            method()


def test_a_column_given_as_itself_is_left_out(panel):
    for by in panel.desk, [panel.desk, panel["shift"] + 0]:
        assert_frame_equal(panel.cum.max(by=by), grouped(panel, by, "max"), check_dtype=False)


def test_a_grouper_may_keep_missing_keys():
    frame = pd.DataFrame({"k": [1, nan, nan], "x": [1, 2, 3]})
    assert frame.cum.sum(by=pd.Grouper(key="k", dropna=False)).x.tolist() == [1, 2, 5]


def test_keys_across_are_for_the_columns_that_stay():
    frame = pd.DataFrame({"n": ["x"], "a": [True], "b": [3], "c": [5]})
    for by in pd.Series({"n": 9, "a": 0, "b": 0, "c": 1}), [0, 0, 1]:
        assert frame.cum.sum(1, numeric_only=True, by=by).iloc[0].tolist() == [1, 4, 5]


@pytest.mark.parametrize("origin", ["start_day", "epoch", "start", "end", "end_day"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_periods_of_a_fixed_length(origin, closed):
    ones = pd.Series(
        1, pd.date_range("2021-11-06 20:10", periods=99, freq="10min", tz="America/New_York")
    )
    grouper = pd.Grouper(freq="70min", origin=origin, closed=closed, offset="10min")
    assert_series_equal(ones.cum.sum(by=grouper), ones.groupby(grouper).cumsum())


def test_empty_periods_take_no_memory():
    ones = pd.Series(1, pd.to_datetime(["1900", "1900", "2100"]))
    assert ones.cum.sum(reset="us").tolist() == [1, 2, 1]
