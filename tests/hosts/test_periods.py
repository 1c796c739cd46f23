"""Frequencies: the same periods at once, on dask and in batches, whatever the clocks do."""

import pickle
import threading
import warnings
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.chunking import partitioned, random_slices
from ..support.tiers import sampled
from ..support.versions import PANDAS

# Each zone with a day on which its clocks change: at midnight, by half an hour, or by a whole day.
CHANGES = [
    ("America/Santiago", "2022-09-11"),
    ("America/Santiago", "2022-04-03"),
    ("America/Sao_Paulo", "2018-11-04"),
    ("America/Havana", "2020-11-01"),
    ("America/Asuncion", "2017-10-01"),
    ("Australia/Lord_Howe", "2021-10-03"),
    ("Australia/Lord_Howe", "2021-04-04"),
    ("Pacific/Apia", "2011-12-30"),
    ("Europe/Berlin", "2024-03-31"),
    ("Asia/Kathmandu", "2024-01-01"),
    (None, "2024-01-01"),
]
HOURS = ["15min", "h", "2h", "70min", "24h", "bh"]
DAYS = ["D", "3D", "B", "2B", "C", "W", "W-WED", "2W", pd.offsets.Week(), "SMS", "SME"]
MONTHS = ["MS", "ME", "2MS", "2ME", "BMS", "BME", "QS", "QE-NOV", "YS-OCT", "YE", "WOM-1SUN"]


def around(rng, zone, day, frequency, rows=40):
    """Return times on both sides of a day, a few of them to each period, and some on the hour."""
    spreads = [8] if frequency in HOURS else [8, 60, 400] + [6000] * (frequency in MONTHS)
    hours = rng.uniform(-1, 1, rows) * rng.choice(spreads, rows)
    midnight = pd.Timestamp(day, tz=zone and "UTC")
    midnight -= midnight.tz_convert(zone).utcoffset() if zone else timedelta()
    times = midnight + pd.to_timedelta(np.sort(np.round(hours * 4) * 15), "min")
    return (times.tz_convert(zone) if zone else times).as_unit(str(rng.choice(["s", "us", "ns"])))


def counted(keys):
    """Return how often each key has come so far."""
    return [keys[: i + 1].count(key) for i, key in enumerate(keys)]


def in_batches(ones, cuts, **keywords):
    total, found = ca.Accumulator("sum", **keywords), []
    for cut in cuts:
        total = pickle.loads(pickle.dumps(total))
        found += total.update(ones.iloc[cut]).tolist()
    return found


def on_dask(dd, ones, cuts, **keywords):
    return partitioned(dd, ones, cuts).cum.sum(**keywords).compute().tolist()


FREQUENCIES = HOURS + DAYS + MONTHS


@pytest.mark.parametrize("frequency", sampled(FREQUENCIES, 2), ids=str)
def test_at_once_on_dask_and_in_batches(dd, frequency):
    for seed, (zone, day) in enumerate(CHANGES):
        rng = np.random.default_rng([seed, *str(frequency).encode()])
        ones = pd.Series(1, around(rng, zone, day, frequency))
        closed = rng.choice(["left", "right"])
        keywords = (
            {"reset": frequency} if seed % 3 else {"by": pd.Grouper(freq=frequency, closed=closed)}
        )
        wanted, cuts = ones.cum.sum(**keywords).tolist(), random_slices(rng, len(ones), 6)
        assert in_batches(ones, cuts, **keywords) == wanted, (zone, day)
        assert on_dask(dd, ones, cuts, **keywords) == wanted, (zone, day)


@pytest.mark.parametrize(
    ("frequency", "period"),
    [
        ("D", lambda date: date),
        ("W", lambda date: date.isocalendar()[:2]),
        ("MS", lambda date: (date.year, date.month)),
        ("ME", lambda date: (date.year, date.month)),
        ("YS-OCT", lambda date: date.year + (date.month >= 10)),
    ],
)
def test_periods_go_by_the_local_date(frequency, period):
    for seed, (zone, day) in enumerate(CHANGES):
        times = around(np.random.default_rng(seed), zone, day, frequency)
        wanted = counted([period(each.date()) for each in times])
        assert pd.Series(1, times).cum.sum(reset=frequency).tolist() == wanted, (zone, day)


@pytest.mark.parametrize(
    "frequency", [each for each in HOURS + DAYS + MONTHS if each != "bh"], ids=str
)
@pytest.mark.parametrize("closed", ["left", "right"])
def test_periods_are_those_of_resample(frequency, closed):
    for seed, (zone, day) in enumerate(CHANGES[-3:]):
        rng = np.random.default_rng(seed)
        ones = pd.Series(1, around(rng, zone, day, frequency))
        grouper, order = pd.Grouper(freq=frequency, closed=closed), rng.permutation(len(ones))
        wanted = [n + 1 for size in ones.groupby(grouper).size() for n in range(size)]
        assert ones.cum.sum(by=grouper).tolist() == wanted
        periods = np.cumsum(np.equal(wanted, 1))[order].tolist()
        assert ones.iloc[order].cum.sum(by=grouper).tolist() == counted(periods)


def test_a_midnight_that_never_comes():
    noons = pd.DatetimeIndex(["2022-09-10 12:00"] * 2, tz="America/Santiago")
    assert pd.Series(1, noons).cum.sum(reset="D").tolist() == [1, 2]
    days = pd.date_range("2018-10-29 15:00", periods=15, tz="UTC").tz_convert("America/Sao_Paulo")
    cuts = [slice(day, day + 1) for day in range(15)]
    assert in_batches(pd.Series(1, days), cuts, reset="W") == [*range(1, 8), *range(1, 8), 1]


@pytest.mark.filterwarnings("ignore:The 'offset' keyword")
def test_a_day_may_start_at_nine():
    times = pd.DatetimeIndex(["2024-03-30 09:00", "2024-03-31 08:30", "2024-03-31 09:00"], tz="CET")
    assert pd.Series(1, times).cum.sum(by=pd.Grouper(freq="D", offset="9h")).tolist() == [1, 2, 1]


@pytest.mark.parametrize(("frequency", "zone"), [("2h", None), ("2h", "CET"), ("MS", "CET")])
def test_descending_time(dd, frequency, zone):
    ones = pd.Series(1, pd.date_range("2024-01-30", periods=60, freq="h", tz=zone)[::-1])
    wanted = counted(
        [each.hour // 2 + 12 * each.day if frequency == "2h" else each.month for each in ones.index]
    )
    cuts = [slice(0, 7), slice(7, 12), slice(12, 50), slice(50, 60)]
    assert ones.cum.sum(reset=frequency).tolist() == wanted
    assert in_batches(ones, cuts, reset=frequency) == wanted
    assert on_dask(dd, ones, cuts, reset=frequency) == wanted


def test_an_earlier_label_may_not_move_the_periods():
    ones = pd.Series(1, pd.date_range("2024-01-30", periods=60, freq="h")[::-1])
    with pytest.raises(ValueError, match=r"counts from the earliest label.*would move its periods"):
        in_batches(ones, [slice(0, 7), slice(7, 60)], reset="7h")


LATE = pd.Series(
    [1, 2, 100, 4], pd.to_datetime(["2024-02-01", "2024-02-02", "2024-01-31", "2024-02-03"])
)
REFUSAL = r"2024-01-31.*by=pd\.Grouper"


def test_a_late_row_is_refused(dd):
    cube = xr.DataArray(LATE, dims="time")
    for scan in (
        lambda: LATE.cum.sum(reset="MS"),
        lambda: LATE.cum.max(reset="MS", by=[0, 0, 0, 0], reverse=True),
        lambda: cube.cum.sum(reset="MS"),
        lambda: cube.chunk(1).cum.sum(reset="MS", by=cube.chunk(1) * 0),
    ):
        with pytest.raises(ValueError, match=REFUSAL):
            scan()
    for size, reverse in (1, False), (1, True), (2, False), (3, True), (4, False):
        cuts = [slice(start, start + size) for start in range(0, 4, size)]
        with pytest.raises(ValueError, match=REFUSAL):
            on_dask(dd, LATE, cuts, reset="MS", reverse=reverse)
    assert LATE.cum.sum(by=pd.Grouper(freq="MS")).tolist() == [1, 3, 100, 7]


@pytest.mark.parametrize(("early", "late"), [(2, 3), (1, 3), (0, 3), (0, 4)])
def test_a_late_row_wipes_no_accumulator(early, late):
    total = ca.Accumulator("sum", reset="MS")
    total.update(LATE[:early])
    with pytest.raises(ValueError, match=REFUSAL):
        total.update(LATE[early:late])
    assert total.update(LATE[early:].drop("2024-01-31")).iloc[-1] == 7


@pytest.mark.exhaustive
def test_each_group_has_its_own_way(dd):
    months = pd.to_datetime([f"2024-{month}" for month in (1, 3, 1, 2, 2, 9, 1, 3, 1, 4)])
    keys = ["up", "down", "up", "up", "down", None, None, None, "down", "up"]
    frame = pd.DataFrame({"k": keys, "x": 1.0}, months)
    wanted = [1, 1, 2, 1, 1, 1, 1]
    assert frame.cum.sum(by="k", reset="MS").x.dropna().tolist() == wanted
    lazy = partitioned(dd, frame, [slice(0, 3), slice(3, 7), slice(7, 10)])
    assert lazy.cum.sum(by="k", reset="MS").x.compute().dropna().tolist() == wanted


@pytest.mark.parametrize(
    "keywords", [{"reset": "YS"}, {"reset": "MS"}, {"by": pd.Grouper(freq="MS")}], ids=str
)
@pytest.mark.parametrize("zones", [("+01:00", "+02:00"), ("Europe/Berlin", "UTC")])
def test_later_batches_go_by_the_first_zone(keywords, zones):
    times = pd.to_datetime(["2024-03-30 12:00Z", "2024-03-31 12:00Z", "2024-03-31 23:30Z"])
    total = ca.Accumulator("sum", **keywords)
    total.update(pd.Series(1, times[:1].tz_convert(zones[0])))
    later = pd.Series(1, times[1:].tz_convert(zones[1]))
    found = pickle.loads(pickle.dumps(total)).update(later)
    assert found.tolist() == [2, 3 if keywords == {"reset": "YS"} else 1]
    pd.testing.assert_index_equal(found.index, later.index)
    with pytest.raises(ValueError, match=r"must stay times in .*, not become times with no zone"):
        total.update(later.tz_localize(None))


def test_a_batch_may_have_two_offsets():
    stamps = [
        pd.Timestamp(f"2024-03-{each}") for each in ("30 12:00+01", "31 01:00+01", "31 12:00+02")
    ]
    total = ca.Accumulator("sum", reset="MS")
    total.update(pd.Series(1, stamps[:1]))
    assert total.update(pd.Series(1, stamps[1:])).tolist() == [2, 3]


def test_labels_and_parts_of_dates_are_in_the_first_zone():
    times = pd.to_datetime(["2024-03-30 12:00Z", "2024-03-31 23:30Z"]).tz_convert("Europe/Berlin")
    whole = pd.Series([2, 1], times)
    record = ca.Accumulator("idxmax")
    record.update(whole[:1])
    assert record.update(whole[1:].tz_convert("UTC")).array.equals(times[:1].array)
    total = ca.Accumulator("sum", by="time.month")
    total.update(xr.DataArray([2], {"time": times[:1]}))
    found = total.update(xr.DataArray([1], {"time": times[1:].tz_convert("UTC")}))
    assert found.values.tolist() == [1]
    assert str(found.indexes["time"].tz) == "UTC"


def test_warning_filters_are_left_alone(monkeypatch):
    """`catch_warnings` puts back the filters that it found, even if those were another thread's."""
    ones = pd.Series(1, pd.date_range("2024", periods=40))
    cube = xr.DataArray(ones, dims="time")
    ones.cum.sum(reset="MS"), cube.cum.sum(reset="MS")  # the compiler does catch some
    entered, enter = [], warnings.catch_warnings.__enter__
    with monkeypatch.context() as patch:
        patch.setattr(
            warnings.catch_warnings, "__enter__", lambda self: entered.append(1) or enter(self)
        )
        thread = threading.Thread(
            target=lambda: [each.cum.sum(reset="MS") for each in (ones, cube)]
        )
        thread.start()
        thread.join()
    assert not entered


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Asia/Kolkata", *["dateutil/Europe/Berlin"] * (PANDAS >= (3, 0))]
)
def test_hours_count_from_the_local_midnight(zone):
    ones = pd.Series(1, pd.date_range("2024-01-10", periods=8, freq="h", tz=zone))
    assert in_batches(ones, [slice(3), slice(3, 8)], reset="6h") == [1, 2, 3, 4, 5, 6, 1, 2]
    assert in_batches(ones, [slice(3), slice(3, 8)], reset="MS") == [*range(1, 9)]


def test_labels_in_other_forms(dd):
    days = pd.date_range("2024-01-30", periods=4, tz="Australia/Sydney")
    for labels in pd.Index(days.date), days.astype("timestamp[ns, tz=Australia/Sydney][pyarrow]"):
        ones = pd.Series(1, labels)
        assert ones.cum.sum(reset="MS").tolist() == [1, 2, 1, 2]
        assert in_batches(ones, [slice(1), slice(1, 4)], reset="MS") == [1, 2, 1, 2]
    assert on_dask(dd, ones, [slice(1), slice(1, 4)], reset="MS") == [1, 2, 1, 2]


@pytest.mark.exhaustive
def test_a_table_that_descends_may_have_short_groups():
    frame = pd.DataFrame({"k": list("aabab"), "x": 1}, pd.date_range("2024-01-30", periods=5)[::-1])
    total = ca.Accumulator("sum", by="k", reset="MS")
    assert [total.update(each).x.tolist() for each in (frame[:3], frame[3:])] == [[1, 2, 1], [1, 1]]


@pytest.mark.parametrize(
    ("unit", "freq"), [("M", "2M"), ("D", "3M"), ("D", "2W"), ("M", "2Q-NOV"), ("Q", "2Y")]
)
def test_multiples_of_periods_start_at_the_earliest_label(interpreted, dd, unit, freq):
    series = pd.Series(1.0, pd.period_range("2020-01-31", periods=99, freq=unit))
    spans = series.index.asfreq(freq[1:])
    keys = (spans.asi8 - spans.asi8[0]) // int(freq[0])
    wanted, totals = series.groupby(keys).cumsum(), ca.Accumulator("sum", reset=freq)
    pd.testing.assert_series_equal(series.cum.sum(reset=freq), wanted)
    batches = [totals.update(each) for each in (series[:1], series[1:40], series[40:])]
    assert pd.concat(batches).tolist() == wanted.tolist()
    lazy = dd.from_pandas(series, 3).cum.reduce.sum(reset=freq).compute()
    for sums in series.cum.reduce.sum(reset=freq), lazy:
        assert sums.tolist() == series.groupby(keys).sum().tolist()
        assert sums.index.start_time.tolist() == spans.start_time[wanted == 1].tolist()
