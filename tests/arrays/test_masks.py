"""Masked arrays. The reference is the result for floats with NaN in place of the mask."""

import itertools

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same, contest, expected, located, reduced, sample
from ..support.tiers import exhaustive, sampled

engines = pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
B = 2**53 + 1


def masked(x, dtype="int64"):
    """Return floats with NaN as a masked array, with values under the mask that would show."""
    junk = np.resize([-120, 0, 120], x.shape)
    return np.ma.array(np.where(np.isnan(x), junk, x).astype(dtype), mask=np.isnan(x))


def check(engine, name, x, axis, dtype="int64", initial=None, **keywords):
    reference = (located if "arg" in name else expected) if "cum" in name else reduced
    starts = [{}, {}]
    if initial is not None:
        starts = [{"initial": initial}, {"initial": masked(np.asarray(initial, float))}]
    right = reference(name, x, axis, **keywords, **starts[0])
    result = getattr(ca, name)(masked(x, dtype), axis, engine=engine, **keywords, **starts[1])
    if "arg" in name:
        assert not np.ma.isMaskedArray(result)
        assert_same(np.asarray(result), right)
    else:
        assert_same(np.ma.getmaskarray(result), np.isnan(right))
        assert_same(np.ma.array(result, float).filled(np.nan), right)


SKIPPING = [{}, *({"skipna": True, "gaps": gaps} for gaps in ("keep", "carry", "fill"))]


@engines
@pytest.mark.parametrize("name", ["cumsum", *exhaustive("cummin")])
@pytest.mark.parametrize("skipping", SKIPPING, ids=str)
def test_every_keyword(engine, name, skipping):
    x = sample(name, (6, 21), missing=0.15, axis=1)
    x[0] = x[1, :3] = x[2, -3:] = np.nan
    starts = [None, 5, [np.nan, np.nan, 1, np.nan, 2, 3]]
    for reverse, exclusive, initial in itertools.product([False, True], [False, True], starts):
        keywords = {"reverse": reverse, "exclusive": exclusive, "initial": initial}
        check(engine.engine, name, x, 1, **skipping, **keywords)


KINDS = [
    ("cumsum", "int64", {"skipna": True, "gaps": "keep"}),
    ("cumprod", "float64", {"skipna": True}),
    ("cumargmax", "int64", {"reverse": True, "ties": "last"}),
    ("cumargmin", "float64", {"skipna": True, "gaps": "keep"}),
    ("prod", "float64", {"skipna": True}),
    ("max", "int8", {}),
    ("argmin", "int8", {"skipna": True}),
    ("argmax", "float64", {}),
]


def gappy(name, shape, axis, keywords):
    missing = 0.1 if keywords.get("skipna") else 0.7 / shape[axis]
    if name == "cumprod":  # any part of the factors must be exact
        return contest("prod", shape, missing=missing)
    if "cum" in name:
        return sample(name.replace("arg", ""), shape, missing=missing, axis=axis)
    return contest(name, shape, missing=missing)


@engines
@pytest.mark.parametrize(("name", "dtype", "keywords"), sampled(KINDS, 2), ids=str)
def test_across_blocks_and_tiles(engine, name, dtype, keywords):
    for shape, axis in [((3, 70_011), 1), ((9_000, 11), 0)]:
        check(engine.engine, name, gappy(name, shape, axis, keywords), axis, dtype, **keywords)


@pytest.mark.parametrize(("name", "dtype", "keywords"), KINDS[::2], ids=str)
def test_the_same_in_the_simulator(simulator, name, dtype, keywords):
    check("cuda", name, gappy(name, (270, 3), 0, keywords), 0, dtype, **keywords)


@engines
def test_a_mask_that_lies_differently(engine):
    x = np.arange(600).reshape(20, 30)
    mask = np.asfortranarray(x % 7 == 0)
    data = np.ma.array(x, mask=mask)[::-1, 1:]
    result = ca.cumsum(data, 1, skipna=True, gaps="keep", engine=engine.engine)
    assert result.tolist() == data.cumsum(1).tolist()
    assert ca.sum(data, skipna=True, engine=engine.engine) == data.sum()


def test_masked_values_never_tie():
    top = np.iinfo("int64").max
    x = np.ma.array([0, top, top, 0], mask=[True, False, False, True])
    assert ca.cumargmin(x, skipna=True).tolist() == [-1, 1, 1, 1]
    assert ca.argmin(x, skipna=True, ties="last") == 2
    assert ca.cummin(np.ma.array([B + 2, 0, B], mask=[0, 1, 0]), skipna=True)[-1] == B


def test_nan_is_missing_too():
    x = np.ma.array([1, np.nan, 5, 2], mask=[False, False, True, False])
    assert ca.cumsum(x, skipna=True).tolist() == [1, 1, 1, 3]
    assert ca.cumargmax(x).tolist() == [0, 1, 1, 1]


def test_without_a_mask():
    x = np.ma.array([3, 1, 2], fill_value=-9)
    result = ca.cummin(x)
    assert (result.tolist(), result.mask, result.fill_value) == ([3, 1, 1], np.ma.nomask, -9)
    assert ca.cummin(x, exclusive=True).tolist() == [None, 3, 1]


def test_single_values():
    x = np.ma.array([3, 4], mask=[True, False])
    assert ca.sum(x) is ca.max(x[:1], skipna=True) is np.ma.masked
    assert (ca.sum(x, skipna=True), ca.sum(x[:1], skipna=True)) == (4, 0)
    assert ca.floor(np.ma.array(1.5, mask=True)) is np.ma.masked


@engines
def test_rounding_gives_the_mask_back_as_a_copy(engine):
    x = np.ma.array([1.5, 2.5], mask=[True, False])
    result = ca.floor(x, engine=engine.engine)
    assert result.tolist() == [None, 2]
    assert not np.shares_memory(result.mask, x.mask)


def test_out():
    x = np.ma.array([[1, 2, 3], [4, 5, 6]], mask=[[0, 1, 0], [0, 0, 0]])
    out = np.ma.zeros(3, int)
    assert ca.cumsum(x[0], out=out) is out
    assert out.tolist() == [1, None, None]
    ca.cumsum(x[0], skipna=True, out=x[0])
    assert x.tolist() == [[1, 1, 4], [4, 5, 6]]
    with pytest.raises(TypeError, match="out must be a MaskedArray"):
        ca.cumsum(x[0], out=np.zeros(3, int))


def test_a_masked_initial_for_plain_data():
    initial = np.ma.array([1, 2], mask=[True, False])
    assert_same(ca.cumsum([[1.0, 1.0]], 0, initial=initial), np.array([[np.nan, 3]]))
    with pytest.raises(ValueError, match=r"initial must fit .* cannot be missing"):
        ca.cumsum([[1, 1]], 0, initial=initial)


def test_the_mask_of_out():
    x = np.ma.array([1, 2, 3], mask=[False, True, False])
    assert ca.cumsum(x, out=np.ma.array([0, 0, 0], mask=x.mask)).tolist() == [1, None, None]
    assert x.tolist() == [1, None, 3]
    frozen = np.ma.array([0, 0, 0], mask=np.broadcast_to(False, 3))
    with pytest.raises(ValueError, match="out must be writable"):
        ca.cumsum(x, out=frozen)
    assert not frozen.any()
