"""The forms that the arguments of windows may take, and the errors for all others."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import cumaccess as ca

from ..support.windows import DAYS, X

_INDEX = pd.DatetimeIndex(DAYS)


@pytest.mark.parametrize(
    "on",
    [
        *(DAYS.astype(each) for each in ("M8[h]", "M8[6h]", "M8[ns]", ">M8[s]")),
        DAYS - DAYS[0],
        np.repeat(DAYS, 2)[::2],
        np.ma.array(DAYS),
        DAYS.tolist(),
        list(_INDEX),
        _INDEX.tz_localize("Asia/Tokyo"),
        _INDEX.to_period("D"),
        pd.Series(_INDEX),
        pd.Categorical(_INDEX.tz_localize("UTC")),
        pa.array(DAYS),
        pa.chunked_array([_INDEX[:1], _INDEX[1:]]),
    ],
)
def test_forms_of_times(on):
    assert ca.rolling(X, "2D", on=on).sum().tolist() == [1, 3, 6, 12]


@pytest.mark.parametrize(
    ("window", "wanted"),
    [
        *((each, [1, 3, 6, 12]) for each in ("48h", "2 days", "1.5D", pd.offsets.Day(2))),
        *((each, [1, 3, 6, 12]) for each in (pd.Timedelta("1D 1ns"), np.timedelta64(25, "h"))),
        *((each, [1, 3, 7, 15]) for each in ("1W", datetime.timedelta.max)),
        *((each, [1, 2, 4, 8]) for each in ("1ns", "ms", datetime.timedelta(1))),
    ],
)
def test_forms_of_spans(window, wanted):
    assert ca.rolling(X, window, on=DAYS).sum().tolist() == wanted


def test_times_in_months_are_their_first_days():
    assert ca.rolling(X, "31D", on=np.arange(4).astype("M8[M]")).sum().tolist() == [1, 2, 6, 8]


def test_integers_tell_which_steps_have_one_time(compiled_if_exhaustive):
    for on in [1, 1, 2, 3], np.uint8([1, 1, 2, 3]), pd.array([1, 1, 2, 3]):
        assert_array_equal(ca.expanding(X, on=on, closed="left").sum(), [nan, nan, 3, 7])
    for dtype in "Int64", "int8[pyarrow]":
        with pytest.raises(ValueError, match="on must have no missing times"):
            ca.expanding(X, on=pd.array([1, 1, None, 3], dtype), closed="left").sum()


@pytest.mark.parametrize(
    ("family", "keywords", "words"),
    [
        *(
            ("rolling", {"window": e}, "window must be an integer of 0")
            for e in (-1, 2.0, True, None)
        ),
        *(
            ("rolling", {"window": each}, "fixed span of time")
            for each in ("1M", "MS", "1YS", "2B", "2", "0s", "-1D", np.timedelta64(1, "M"))
        ),
        ("rolling", {"window": 2, "min_periods": 3}, "at most the window, 2, not 3"),
        ("rolling", {"window": 2, "min_periods": -1}, "min_periods must be an integer of 0"),
        ("rolling", {"window": 2, "center": 1}, "center must be True or False"),
        ("expanding", {"closed": "open"}, "closed must be one of"),
        ("ewm", {}, "exactly one of com, span, halflife and alpha, not none"),
        ("ewm", {"com": 1, "span": 2}, "exactly one .* not com and span"),
        ("ewm", {"com": -1}, "com must be a number of 0 or more"),
        ("ewm", {"span": 0.5}, "span must be a number of 1 or more"),
        ("ewm", {"span": "2D"}, "span must be a number"),
        ("ewm", {"halflife": 0}, "halflife must be a positive"),
        ("ewm", {"halflife": "1MS"}, "halflife must be a positive, fixed span"),
        *(("ewm", {"alpha": each}, "alpha must be a number above 0") for each in (0, 1.5, nan)),
        ("ewm", {"halflife": 2, "times": DAYS}, "times needs a halflife .* not halflife=2"),
    ],
)
def test_bad_keywords_raise_at_once(family, keywords, words):
    with pytest.raises(ValueError, match=words):
        getattr(ca, family)(X, **keywords)


@pytest.mark.parametrize(
    ("on", "error", "words"),
    [
        (None, ValueError, "a span of time needs the argument on"),
        (DAYS[[1, 0, 2, 3]], ValueError, "on must be in order, but the times go back"),
        ([*DAYS[:3].tolist(), None], ValueError, "on must have no missing times"),
        (np.ma.array(DAYS, mask=[1, 0, 0, 0]), ValueError, "on must have no missing times"),
        (DAYS[:3], ValueError, "a time for each of the 4 steps"),
        (DAYS.reshape(2, 2), ValueError, "a time for each of the 4 steps"),
        (np.arange(4), TypeError, "dates or durations, not int64"),
        (X, TypeError, "dates or durations, not float64"),
        (DAYS.astype(str), TypeError, "dates or durations"),
        ("time", TypeError, "an array of times, not 'time'"),
        (_INDEX[0], TypeError, "an array of times, not Timestamp"),
    ],
)
def test_bad_times(interpreted, on, error, words):
    with pytest.raises(error, match=words):
        ca.rolling(X, "2D", on=on).sum()


def test_bad_calls(interpreted):
    for call, error, words in [
        (ca.ewm(X, halflife="1D", times=DAYS[::-1]).mean, ValueError, "times must be in order"),
        (ca.expanding(X, on=DAYS[::-1]).mean, ValueError, "on must be in order"),
        (ca.ewm(X, com=1, adjust=False).sum, ValueError, "sum needs adjust=True"),
        (ca.rolling(X, 2).cov, TypeError, r"rolling.cov\(\): missing .* 'other'"),
        (lambda: ca.rolling(X, 2).cov(None), TypeError, "other must be given"),
        (lambda: ca.rolling(X, 2).cov(X[:2]), ValueError, "other must have a value for each"),
        (lambda: ca.rolling(X, 2).var(-1), ValueError, "ddof must be"),
        (lambda: ca.rolling(X, 2, out=X), TypeError, r"rolling\(\): .* 'out'"),
        (ca.rolling(X.reshape(2, 2), 2).sum, np.exceptions.AxisError, "not None"),
        (ca.rolling(X + 1j, 2).sum, TypeError, "rolling.sum must be .* not complex128"),
        (ca.expanding(DAYS).mean, TypeError, "expanding.mean must be .* not datetime64"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_windows_show_their_keywords_but_no_data():
    assert (
        repr(ca.rolling(X, "2D", on=DAYS, by=[1, 1, 2, 2]))
        == "Rolling(window='2D', on=..., by=...)"
    )
