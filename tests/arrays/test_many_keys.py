"""Enough keys for the kernels that number them, against a dict."""

import numpy as np
import pandas as pd
import pytest

import cumaccess as ca
from cumaccess._execution.keys import coding
from cumaccess_kernels.cpu import numbering, strings

from ..support.reference import assert_same

LENGTH = 70_000
WORDS = [
    *("", "\0", "\0\0", "a", "a\0", "é", "1234567", "1234568", "12345678", "12345679"),
    *("x" * 9, "x" * 16, "x" * 17, "y" + "x" * 16, "x" * 8 + "y" + "x" * 8, "x" * 16 + "y"),
]


@pytest.fixture(params=["whole", "in parts"])
def parts(request, monkeypatch, eager_threads):
    if request.param == "in parts":
        monkeypatch.setattr(coding, "_PART", 1 << 14)


def check(by):
    counts, wanted = {}, []
    for key, is_missing in zip(by.tolist(), pd.isna(by), strict=True):
        wanted.append(np.nan if is_missing else counts.get(key, 0.0) + 1)
        counts[key] = wanted[-1]
    assert_same(ca.cumsum(np.ones(len(by)), by=by), np.array(wanted))


def drawn(values, length=LENGTH):
    return np.array(values, object)[np.random.default_rng(0).integers(len(values), size=length)]


@pytest.mark.parametrize("kind", ["string", "large_string", "binary"])
@pytest.mark.parametrize("words", [WORDS, [None, *WORDS], [None, *WORDS[:8]], [None, ""]])
def test_strings_of_arrow(parts, kind, words):
    pa = pytest.importorskip("pyarrow")
    whole = pa.array(drawn(words), "string").cast(kind)
    for array in whole[3:], pa.chunked_array([whole[:9], whole[:0], whole[11:]]):
        check(pd.arrays.ArrowExtensionArray(array))


def test_a_null_may_cover_any_bytes():
    pa = pytest.importorskip("pyarrow")
    whole, valid = pa.array(drawn(WORDS), "string"), pa.array(np.arange(LENGTH) % 5 > 0)
    buffers = [valid.buffers()[1], *whole.buffers()[1:]]
    check(pd.arrays.ArrowExtensionArray(pa.Array.from_buffers(whole.type, LENGTH, buffers)))


@pytest.mark.parametrize("word", WORDS[3:8])
def test_a_short_string_at_the_end_of_the_data(word):
    for words in [word, "", word], ["x" * 8, word, "", word], ["x" * 8, word, "", word, ""]:
        encoded = [each.encode() for each in words]
        offsets = np.cumsum([0, *map(len, encoded)])
        numbers, _ = strings.numbered(offsets, np.frombuffer(b"".join(encoded), np.uint8))
        assert numbers.tolist() == [list(dict.fromkeys(words)).index(each) for each in words]


@pytest.mark.parametrize("dtype", ["U1", "U17", ">U9", "S7", "S8", "S17"])
def test_strings_of_numpy(parts, dtype):
    check(drawn([each for each in WORDS if each.isascii()]).astype(dtype)[::-1])


@pytest.mark.parametrize("pair", [WORDS[8:10], WORDS[11:13], WORDS[12:14], WORDS[-2:]])
def test_strings_whose_hashes_collide(monkeypatch, pair):
    pytest.importorskip("pyarrow")
    numbered = numbering.numbered
    monkeypatch.setattr(numbering, "numbered", lambda words: numbered(words >> 62))
    check(pd.array(drawn(pair), "string[pyarrow]"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats(parts, dtype):
    check(drawn([0.0, -0.0, np.nan, -np.nan, np.inf, 0.1, 1e-40]).astype(dtype))


def test_objects():
    check(drawn([1, 1.0, True, "1", "ab", "".join("ab"), None, np.nan, 2**70])[::2])
    check(np.array([str(each % 1000) for each in range(LENGTH)], object))
    check(pd.array(drawn([None, "a", "b", ""]), "string[python]"))


@pytest.mark.parametrize("count", [1, LENGTH // 16, LENGTH // 16 + 1, LENGTH])
def test_a_table_that_fills_up(count):
    numbers = np.arange(LENGTH) % count
    found, firsts = numbering.numbered(numbers * -(2**40 + 1))
    assert (found.tolist(), firsts.tolist()) == (numbers.tolist(), list(range(count)))


def test_codes_count_the_keys_that_are_present_as_they_come(parts):
    by = drawn([np.nan, -np.nan, *range(30)]).astype(float)
    codes, count = coding.coded(by)
    assert (codes.tolist(), count) == (pd.factorize(by)[0].tolist(), 30)
