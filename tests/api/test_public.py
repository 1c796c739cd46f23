"""The public names, and the examples in docstrings, the manual and `examples/`."""

import doctest
import inspect
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import cumaccess as ca

from .. import api_page
from ..api_page import public_names, signature, window_methods
from ..support.processes import run
from ..support.windows import EWM, EXPANDING, LAGGED, ROLLING

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OPTIONAL = ["cupy", "jax", "torch"]  # each has a fixture
SCANS = ["max", "min", "prod", "sum"]
POSITIONS = ["argmax", "argmin"]
REDUCTIONS = sorted([*SCANS, *POSITIONS, "idxmax", "idxmin"])
# The reductions that only accessors have.
MORE_REDUCTIONS = ["count", "first", "last", "mean", "scan", "std", "var"]
# Each method of the running statistics, with its function and its own keywords.
STATISTICS = {
    "count": ("cumcount", "reverse exclusive by reset"),
    "mean": ("cummean", "skipna gaps reverse exclusive by reset"),
    "var": ("cumvar", "skipna gaps reverse exclusive by reset ddof"),
    "std": ("cumstd", "skipna gaps reverse exclusive by reset ddof"),
    "logsumexp": ("logcumsumexp", "skipna gaps reverse exclusive initial by reset"),
    "streak": ("streak", "reverse exclusive by reset"),
    "drawdown": ("drawdown", "skipna reverse initial by reset relative"),
    "ffill": ("ffill", "limit by reset"),
    "bfill": ("bfill", "limit by reset"),
}
WINDOWS = [*LAGGED, *api_page.FAMILIES]
USERS = ["recurrence", "scan"]
ROUNDINGS = ["ceil", "floor", "round", "trunc"]
PUBLIC = [getattr(ca, name) for name in ca.__all__] + [ca.Accumulator.update, ca.Accumulator.forget]
for host in (pd.DataFrame, xr.Dataset):
    PUBLIC += [
        getattr(host.cum, name) for name in [*REDUCTIONS, *STATISTICS, *WINDOWS, *ROUNDINGS, *USERS]
    ]
    PUBLIC += [getattr(host().cum.reduce, name) for name in REDUCTIONS + MORE_REDUCTIONS]
SAMPLES = np.empty(0), pd.DataFrame(), xr.Dataset(coords={"time": []})
PUBLIC += [method for each in SAMPLES for method in window_methods(each).values()]


def test_nothing_else_is_public():
    scans = ["cum" + name for name in SCANS + POSITIONS]
    scans += [function for function, _ in STATISTICS.values()]
    assert public_names(ca) == sorted(
        [
            *scans,
            *SCANS,
            *POSITIONS,
            *WINDOWS,
            *ROUNDINGS,
            *USERS,
            "set_options",
            "Accumulator",
            "Operator",
        ]
    )
    assert public_names(ca.Accumulator("sum")) == ["forget", "update"]
    for host in (pd.Series, pd.DataFrame, xr.DataArray, xr.Dataset):
        assert public_names(host.cum) == sorted(
            [*REDUCTIONS, *STATISTICS, *WINDOWS, *ROUNDINGS, *USERS, "reduce", "groupby"]
        )
        assert public_names(host().cum.reduce) == sorted(REDUCTIONS + MORE_REDUCTIONS)
    labels = [f"{family}.idx{end}" for family in ("rolling", "expanding") for end in ("min", "max")]
    for each in SAMPLES:
        wanted = [
            *ROLLING,
            *EXPANDING,
            *EWM,
            "rolling.scan",
            "expanding.scan",
            *labels * hasattr(each, "cum"),
        ]
        assert sorted(window_methods(each)) == sorted(wanted)


def test_signatures_of_windows():
    grouped, cum = "by=None, reset=None, engine=None", pd.DataFrame().cum
    timed = f"on=None, closed=None, {grouped}"
    decay = "com=None, span=None, halflife=None, alpha=None, min_periods=0, adjust=True, "
    assert signature(cum.rolling) == f"(window, min_periods=None, center=False, *, {timed})"
    assert signature(cum.expanding) == f"(min_periods=1, *, {timed})"
    assert signature(cum.ewm) == f"({decay}ignore_na=False, *, times=None, {grouped})"
    assert signature(cum.rolling(2).var) == "(ddof=1, numeric_only=False)"
    assert signature(cum.ewm(2).cov) == "(other, bias=False, numeric_only=False)"
    assert signature(ca.rolling) == (
        f"(x, window, axis=None, *, min_periods=None, center=False, {timed})"
    )
    assert signature(ca.expanding([]).cov) == "(other, ddof=0)"
    for name in LAGGED:
        assert signature(getattr(ca, name)) == (
            "(x, periods=1, axis=None, *, fill_value=None, by=None, reset=None, out=None, "
            "engine=None)"
        )


@pytest.mark.parametrize("name", REDUCTIONS)
def test_signatures_of_reductions(name):
    ties = "" if name in SCANS else "ties='first', "
    assert name.startswith("idx") or signature(getattr(ca, name)) == (
        f"(x, axis=None, *, skipna=False, keepdims=False, {ties}out=None, engine=None)"
    )
    own = ties + "min_count=0, " * (name in ("sum", "prod")) + "by=None, reset=None, "
    assert signature(getattr(pd.DataFrame().cum.reduce, name)) == (
        f"(axis=0, skipna=True, numeric_only=False, *, {own}engine=None)"
    )
    assert signature(getattr(xr.Dataset().cum.reduce, name)) == (
        f"(dim=None, *, skipna=True, keepdims=False, {own}keep_attrs=None, engine=None)"
    )


@pytest.mark.parametrize("name", ROUNDINGS)
def test_signatures_of_rounding(name):
    shared = "decimals=0, *, " + "mode='half_even', " * (name == "round")
    assert signature(getattr(ca, name)) == f"(x, {shared}out=None, engine=None)"
    assert signature(getattr(pd.DataFrame().cum, name)) == f"({shared}engine=None)"
    assert signature(getattr(xr.Dataset().cum, name)) == f"({shared}keep_attrs=None, engine=None)"


@pytest.mark.parametrize("name", REDUCTIONS)
def test_signatures_of_scans(name):
    shared = "reverse=False, exclusive=False, " + (
        "initial=None" if name in SCANS else "ties='first'"
    )
    shared += ", by=None, reset=None" + ", dtype=None" * (name in ("sum", "prod"))
    shared += ", lower=None, upper=None, decay=None" * (name == "sum")
    assert name.startswith("idx") or signature(getattr(ca, "cum" + name)) == (
        f"(x, axis=None, *, skipna=False, gaps='fill', {shared}, out=None, engine=None)"
    )
    assert signature(getattr(pd.DataFrame().cum, name)) == (
        f"(axis=0, skipna=True, numeric_only=False, *, gaps=None, {shared}, engine=None)"
    )
    assert signature(getattr(xr.Dataset().cum, name)) == (
        f"(dim=None, *, skipna=True, gaps='fill', {shared}, keep_attrs=None, engine=None)"
    )


@pytest.mark.parametrize("name", STATISTICS)
def test_signatures_of_statistics(name):
    function, keywords = STATISTICS[name]
    usual = {
        "reverse": False,
        "exclusive": False,
        "relative": False,
        "skipna": True,
        "gaps": "fill",
        "ddof": 0,
    }
    for method, own in [
        (getattr(ca, function), {"axis": None, "out": None, "skipna": False}),
        (
            getattr(pd.DataFrame().cum, name),
            {"axis": 0, "numeric_only": False, "gaps": None, "ddof": 1},
        ),
        (getattr(xr.Dataset().cum, name), {"dim": None, "keep_attrs": None}),
    ]:
        names = [*keywords.split(), "engine", *own.keys() - usual.keys()]
        parameters = inspect.signature(method).parameters.values()
        found = {each.name: each.default for each in parameters if each.name != "x"}
        assert found == {key: (usual | own).get(key) for key in names}


def run_examples(text, name, **names):
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__qualname__)
def test_docstring(compiled_if_exhaustive, function):
    failed, attempted = run_examples(
        function.__doc__, function.__name__, ca=ca, np=np, pd=pd, xr=xr
    )
    assert attempted
    assert not failed


def test_polars_has_pandas_methods_without_labels(interpreted):
    assert pl.Series.cum is pl.DataFrame.cum is pl.Expr.cum
    ours, pandas = (api_page.methods(each()) for each in (pl.DataFrame, pd.DataFrame))
    assert sorted(ours) == sorted(name for name in pandas if "idx" not in name)
    for name, method in ours.items():
        wanted = signature(pandas[name]).replace("dropna=True", "dropna=False")
        assert signature(method) == re.sub(r"axis=0, ", "", wanted)
        failed, attempted = run_examples(method.__doc__, name, ca=ca, np=np, pd=pd, pl=pl)
        assert attempted
        assert not failed


def examples(page, library):
    """Return a page's examples that import an optional library or, for None, all the others."""
    blocks = re.findall(r"```python\n(>>> .*?)```", page.read_text(), re.DOTALL)
    return "\n".join(block for block in blocks if library == needs(block))


def needs(block):
    return next((name for name in OPTIONAL if f">>> import {name}" in block), None)


@pytest.mark.parametrize(
    ("page", "library"),
    [(page, each) for page in PAGES for each in (None, *OPTIONAL) if examples(page, each)],
    ids=lambda each: getattr(each, "name", each),
)
def test_manual(compiled_if_exhaustive, request, page, library):
    if library:
        request.getfixturevalue(library)
    failed, attempted = run_examples(examples(page, library), page.name)
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    assert page.parent == ROOT or f"(docs/{page.name})" in (ROOT / "README.md").read_text()


def test_the_api_page_is_up_to_date():
    assert api_page.PAGE.read_text() == api_page.page(), "run `python -m tests.api_page`"


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", api_page.OPERATIONS)
def test_both_engines_do_what_the_api_page_lists(gpu, name):
    operation = api_page.OPERATIONS[name]
    for *_, dtype in api_page.DTYPES.values():
        if (listed := api_page.result_dtype(operation, dtype, "cuda")) is not None:
            x = np.array([[2, 4, 0, 1], [1, 1, 8, 2]]).astype(dtype)
            here, there = (operation(x, engine=engine) for engine in api_page.ENGINES)
            assert here.dtype == there.dtype == listed
            if listed.kind in "fc":
                np.testing.assert_allclose(there, here, 1e-12, 1e-15)  # one skewness is exactly 0
            else:
                np.testing.assert_array_equal(there, here)


def test_quickstart(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "6.28% under its peak in 2010-02" in printed
    assert "671.2, 1204.9, 994.3, 936.1, 619.5" in printed


def test_records(capsys):
    runpy.run_path(str(ROOT / "examples" / "records.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "nonfarm was 6.28% under its peak of 2008-01 in 2010-02" in printed
    assert "temp_max: 35.6 on 2014-08-11" in printed


@pytest.mark.exhaustive
def test_reordering():
    printed = run([sys.executable, "examples/reordering.py"], ROOT)
    assert "tea: 105 orders, 319 sales lost" in printed
    assert "{'tea': 6, 'jam': 15, 'milk': 74}" in printed


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("drawdowns", ["nonfarm was 6.28% under its peak of 2008-01 in 2010-02"]),
        ("drought", ["2012: the soil lacked 140 mm on October 12", "159 mm on August 11"]),
        ("water_years", ["671.2, 1204.9, 994.3, 936.1, 619.5 mm", "lasted 81 days"]),
        ("levels_and_returns", ["empty on 58 days, and full on 409", "-3630 thousand"]),
        (
            "moving_windows",
            ["101.1, 91.9, 98.5, 134.6 mm", "28.7 C", "4.96% in the year to 2009-07"],
        ),
    ],
)
def test_examples_with_plots(compiled_if_exhaustive, capsys, monkeypatch, tmp_path, name, answers):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert all(answer in printed for answer in answers)
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
