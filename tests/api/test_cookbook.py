"""The cookbook's own code, on random messy data, against SQLite and plain loops."""

import doctest
import pickle
import re
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import cumaccess as ca

PAGE = (Path(__file__).parents[2] / "docs" / "cookbook.md").read_text()
STATEMENTS = [each.source for each in doctest.DocTestParser().get_examples(PAGE)]
TABLE = re.findall(r"^\| `(.*?)`.* \| `(.*)` \|$", PAGE, re.MULTILINE)
# SQLite has no IGNORE NULLS.
PRESENT = """(SELECT x FROM df b WHERE b.k IS a.k AND x NOT NULL AND (b.t, b.id) <= (a.t, a.id)
    ORDER BY b.t {0}, b.id {0} LIMIT 1)"""


@pytest.fixture(params=range(3))
def rng(request, interpreted):
    return np.random.default_rng(request.param)


def cook(first, last=None, **names):
    """Run the page's statements, from the one that starts with `first` to that with `last`."""
    starts = [[each.startswith(text) for each in STATEMENTS] for text in (first, last or first)]
    names |= {"np": np, "pd": pd, "xr": xr, "nan": np.nan}
    exec("".join(STATEMENTS[starts[0].index(True) : starts[1].index(True) + 1]), names)
    return names


def messy(rng, size, values=range(9)):
    return np.where(rng.random(size) < 0.25, np.nan, rng.choice(values, size))


def test_backtest(rng):
    bars = pd.DataFrame({"ticker": list("ABC") * 40, "day": rng.permutation(120)})
    bars["px"] = messy(rng, 120, range(5, 12))
    g = cook("g = bars", 'bars["days"]', bars=bars.copy())["g"]
    for ticker, rows in bars.sort_values("day").groupby("ticker"):
        equity, peak, depth, days, longest, held, before = 1, 1, 0, 0, 0, False, np.nan
        for px in rows.px:
            px = before if np.isnan(px) else px
            equity *= px / before if held else 1
            held, before, peak = px > (px + before) / 2, px, max(peak, equity)
            days = 0 if np.isclose(equity, peak) else days + 1
            depth, longest = min(depth, equity / peak - 1), max(longest, days)
        assert g["depth"].reduce.min()[ticker] == pytest.approx(depth)
        assert g["days"].reduce.max()[ticker] == longest


def test_features_see_only_earlier_times(rng):
    log = pd.DataFrame({"user": rng.choice(list("abc"), 60), "y": messy(rng, 60)})
    log["ts"] = pd.to_datetime(rng.integers(0, 30, 60), unit="D")
    found = cook("def features")["features"](log)[["mean", "count", "sum"]]
    for row in log.itertuples():
        past = log[(log.user == row.user) & (log.ts < row.ts)]
        week = past.y[past.ts >= row.ts - pd.Timedelta(days=7)]
        assert_allclose(found.loc[row.Index], [past.y.mean(), week.count(), week.sum()])


def in_sqlite(clause):
    if "IGNORE NULLS" in clause:
        return PRESENT.format("ASC" if clause.startswith("FIRST") else "DESC")
    if clause.startswith("RANGE"):
        frame = re.sub(r"INTERVAL '(\d+)' DAY", r"\1", clause)
        return f"SUM(x) OVER (PARTITION BY k ORDER BY t {frame})"
    function, frame = ("SUM(x)", clause) if clause.startswith("ROWS") else (clause, "")
    return f"{function} OVER (PARTITION BY k ORDER BY t, id {frame})"


def test_the_sql_table(rng):
    df = pd.DataFrame({"k": rng.choice(["a", "b", None], 80), "t": rng.integers(0, 40, 80)})
    df["x"] = messy(rng, 80)
    df.loc[:2, ["k", "x"]] = "empty", np.nan
    names = cook("g = df", "def tied", df=df.assign(t=pd.to_datetime(df.t, unit="D")))
    assert len(TABLE) == PAGE.count("\n| ") - 1
    with closing(sqlite3.connect(":memory:")) as db:
        df.to_sql("df", db, index_label="id")
        for clause, call in TABLE:
            rows = db.execute(f"SELECT {in_sqlite(clause)} FROM df a ORDER BY id").fetchall()
            assert_array_equal(eval(call, names), np.array(rows, float)[:, 0], clause)


def test_a_job_resumes(rng):
    resume, totals = cook("def resume")["resume"], pd.Series(dtype=float)
    saved, sums = pickle.dumps(ca.Accumulator("sum", by="shop")), {}
    for day in range(8):
        today = pd.DataFrame({"shop": rng.choice(list("abcdefghi")[: day + 2], 6)})
        today["sold"], wanted = messy(rng, 6), []
        for shop, sold in today.to_numpy():
            sums[shop] = sums.get(shop, 0) + np.nan_to_num(sold)
            wanted.append(np.nan if np.isnan(sold) else sums[shop])
        job = pickle.loads(saved)
        assert_array_equal(job.update(today).sold, wanted)
        found, totals = resume(today, totals)
        assert_array_equal(found, wanted)
        saved = pickle.dumps(job)


def test_climate_indices(rng):
    days, data = pd.date_range("2024-06-01", periods=30), messy(rng, (2, 3, 30), [0, 0, 1, 20, 25])
    data[0, 0], data[0, 1] = np.nan, 2
    rain = xr.DataArray(data, {"time": days}, ("lat", "lon", "time"))
    rain.coords["run"] = "time", np.arange(30) // 7
    names = cook("spell = ", "first = ", rain=rain, totals=rain)
    wettest, dry, steps = (
        eval(next(each for each in STATEMENTS if each.startswith(start)), names)
        for start in ("rain.cum.rolling", "spell.cum", "totals.cum")
    )
    for i, j in np.ndindex(2, 3):
        cell = data[i, j]
        sums = [cell[k : k + 5].sum() for k in range(26)]
        assert_array_equal(wettest[i][j], np.fmax.reduce(sums))
        spells = "".join("d" if mm < 1 else " " for mm in cell).split(" ")
        assert_array_equal(dry[i][j], np.nan if np.isnan(cell).all() else max(map(len, spells)))
        over = days[cell > 20]
        assert_array_equal(names["first"].values[i, j], over.min().to_datetime64())
        pairs = enumerate(pairwise([0, *cell]))
        assert_array_equal(steps[i][j], [b - a if k % 7 else b for k, (a, b) in pairs])
