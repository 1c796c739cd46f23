"""With a `reset` that is known in advance, a chunk's results read only the chunks of its runs."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..support.chunking import chunked
from ..support.reference import assert_same
from ..support.tables import assert_alike
from ..support.tiers import exhaustive
from ..support.windows import run

pytestmark = pytest.mark.usefixtures("interpreted")

MONTHS = pd.date_range("2001", periods=48, freq="MS", name="time")
VALUES, KEYS = np.arange(48.0) % 7, np.arange(48) % 2
READ = set()


def read(part, number):
    READ.add(number)
    return part


@pytest.mark.parametrize(
    ("name", "keywords", "wanted"),
    [
        ("sum", {}, {3, 4}),
        ("sum", {"reverse": True}, {4, 5}),
        ("idxmax", {"by": "key"}, {3, 4}),
        ("max", {"by": "lazy", "reverse": True}, {4, 5}),
        ("expanding.mean", {"by": "key"}, {3, 4}),
        ("ewm.mean", {"halflife": "90D"}, {3, 4}),
        ("rolling.sum", {"window": 30, "min_periods": 1, "center": True}, {3, 4, 5}),
        ("rolling.sum", {"window": "900D", "by": "lazy"}, {3, 4}),
    ],
)
def test_xarray(da, name, keywords, wanted):
    parts = enumerate(np.split(VALUES, 12))
    data = da.concatenate([da.from_array(e).map_blocks(read, k, meta=e[:0]) for k, e in parts])
    coords = {"time": MONTHS, "key": ("time", KEYS), "lazy": ("time", da.from_array(KEYS, 4))}
    array = xr.DataArray(data, coords, "time")
    result = run(array, name, "time", reset="YS", **keywords)
    assert_alike(result.compute(), run(array.compute(), name, "time", reset="YS", **keywords))
    READ.clear()
    result[16:20].compute()
    assert wanted == READ


@pytest.mark.parametrize("seed", [0, 1, 2, 3, *exhaustive(*range(4, 40))])
def test_any_masks(da, seed):
    rng = np.random.default_rng(seed)
    x, keywords = rng.integers(9, size=60) / 2, {"reset": rng.random(60) < 0.3}
    if seed % 2:
        keywords["by"] = np.where(rng.random(60) < 0.1, np.nan, rng.integers(3, size=60))
    lazy = chunked(da, rng, x, 25)
    for name, own in [
        ("cumsum", {"exclusive": seed % 3 == 0, "reverse": seed % 4 > 1}),
        ("shift", {"periods": 2 - seed % 4 * 2 + 1}),
    ]:
        function = getattr(ca, name)
        assert_same(function(lazy, **keywords, **own).compute(), function(x, **keywords, **own))


FRAME = pd.DataFrame({"x": VALUES, "key": KEYS}, MONTHS.tz_localize("Asia/Tokyo"))


def counted(dd, frame):
    def note(part):
        return read(part, (part.index[0].year - 2001) * 3 + part.index[0].month // 4)

    return dd.from_pandas(frame, chunksize=4).map_partitions(note, meta=frame[:0])


# Its divisions allow the partition before a year to end with that year's first label.
@pytest.mark.parametrize(
    ("name", "keywords", "wanted"),
    [
        ("sum", {"reset": "YS"}, {2, 3, 4}),
        ("sum", {"reset": pd.Grouper(freq="YS-FEB"), "by": "key", "reverse": True}, {4, 5, 6}),
        ("rolling.sum", {"reset": "YS-FEB", "window": "900D", "center": True}, {3, 4, 5, 6}),
        ("sum", {"reset": "2YS"}, {0, 1, 2, 3, 4}),
    ],
)
def test_frames(dd, name, keywords, wanted):
    result = run(counted(dd, FRAME), name, **keywords)
    assert_alike(result.compute(), run(FRAME, name, **keywords))
    READ.clear()
    result.partitions[4].compute()
    assert wanted == READ


def test_periods_that_divisions_do_not_tell(dd):
    frame = FRAME.assign(when=MONTHS[0])
    for reset in pd.Grouper(key="when", freq="YS"), "MS":
        own = frame if reset != "MS" else FRAME.assign(MS=False)
        found = dd.from_pandas(own, 6).cum.sum(reset=reset).compute()
        assert_alike(found, own.cum.sum(reset=reset))


def test_labels_that_have_left_their_divisions(dd):
    lazy = dd.from_pandas(FRAME, 8)
    for change in (lambda x: x.tz_convert("UTC")), (lambda x: x.tz_localize(None)):
        found = lazy.map_partitions(change).cum.sum(reset="YS").compute()
        assert_alike(found, change(FRAME).cum.sum(reset="YS"))
    later = lazy.map_partitions(pd.DataFrame.shift, 3, "MS")
    with pytest.raises(ValueError, match="call clear_divisions"):
        later.cum.sum(reset="YS").compute()
    found = later.clear_divisions().cum.sum(reset="YS").compute()
    assert_alike(found, FRAME.shift(3, "MS").cum.sum(reset="YS"))
