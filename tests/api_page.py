"""Make the tables of docs/api.md from the code: `python -m tests.api_page` rewrites them."""

import inspect
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr
from ml_dtypes import bfloat16

import cumaccess as ca

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
ENGINES = ["cpu", "cuda"]
# The dtypes of one column must give the same entry.
DTYPES = {
    "bool": ["bool"],
    "int": ["int8", "int16", "int32", "int64"],
    "uint": ["uint8", "uint16", "uint32", "uint64"],
    "float": ["float16", bfloat16, "float32", "float64"],
    "complex": ["complex64", "complex128"],
    "timedelta": ["m8[s]", "m8[ns]"],
    "datetime": ["M8[s]", "M8[ns]"],
}
PUBLIC = {name: getattr(ca, name) for name in ca.__all__}
# The arguments that open each family of windows, on an array or on pandas.
FAMILIES = {"rolling": {"window": 2}, "expanding": {}, "ewm": {"alpha": 0.5}}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}


def _along_rows(function, x, **keywords):
    if "axis" in inspect.signature(function).parameters:
        keywords["axis"] = 1
    return function(x, **keywords)


def _bounded(x, **keywords):
    return ca.cumsum(x, 1, lower=np.zeros((), x.dtype), **keywords)


def public_names(obj):
    return [name for name in dir(obj) if not name.startswith("_")]


def window_methods(obj):
    """Return the methods of all the windows of an array, or of an object with `.cum`."""
    found = {}
    for family, keywords in FAMILIES.items():
        if not hasattr(obj, "cum"):
            windows = getattr(ca, family)(obj, **keywords)
        elif isinstance(obj, xr.Dataset | xr.DataArray):
            own = (
                {"time": keywords["window"]} if family == "rolling" else {"dim": "time", **keywords}
            )
            windows = getattr(obj.cum, family)(**own)
        else:
            windows = getattr(obj.cum, family)(**keywords)
        found |= {f"{family}.{name}": getattr(windows, name) for name in public_names(windows)}
    return found


def _of_windows(name, x, **keywords):
    family, statistic = name.split(".")
    method = getattr(getattr(ca, family)(x, axis=1, **FAMILIES[family], **keywords), statistic)
    return method(np.arange(x.shape[1])) if statistic in ("cov", "corr") else method()


WINDOWS = window_methods(np.empty(0))
# Each takes a 2-D array and an engine.
OPERATIONS = {k: partial(_along_rows, v) for k, v in FUNCTIONS.items() if k not in FAMILIES}
OPERATIONS |= {name: partial(_of_windows, name) for name in WINDOWS}
# The dtypes of a user's function are its own.
OPERATIONS = {k: v for k, v in OPERATIONS.items() if not k.endswith(("scan", "recurrence"))}
OPERATIONS |= {
    "cumsum(lower=, upper=)": _bounded,
    "cumsum(decay=)": partial(ca.cumsum, axis=1, decay=0.5),
    "drawdown(relative=True)": partial(ca.drawdown, axis=1, relative=True),
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def result_dtype(operation, dtype, engine):
    """Return None if the dtype is refused. With no rows, nothing compiles and no GPU is used."""
    with (
        mock.patch("cumaccess_kernels.cuda.support._problem", return_value=None),
        mock.patch("cumaccess._execution.transfers.workspace", lambda array, engine: array),
    ):
        try:
            return operation(np.empty((0, 2), dtype), engine=engine).dtype
        except TypeError:
            return None


def _entry(operation, dtypes, engine):
    results = [result_dtype(operation, dtype, engine) for dtype in dtypes]
    if all(each is not None and each == dtype for each, dtype in zip(results, dtypes, strict=True)):
        return "same"
    (entry,) = {"no" if each is None else each.name.partition("[")[0] for each in results}
    return entry


def _listed(names):
    """Return names as Markdown, with the methods that families share written once."""
    families, shared = defaultdict(list), defaultdict(list)
    for name in names:
        family, _, method = name.rpartition(".")
        families[method, bool(family)].append(family)
    for (method, _), each in families.items():
        shared[", ".join(f"`{family}`" for family in each if family)].append(f"`{method}`")
    return "; ".join(f"{k}: " * bool(k) + ", ".join(v) for k, v in shared.items())


def _table(header, rows):
    """Return a table from each name's other cells. Names with equal cells share a row."""
    alike = defaultdict(list)
    for name, *cells in rows:
        alike[tuple(cells)].append(name)
    lines = [header, ["---"] * len(header)]
    lines += [[_listed(names), *cells] for cells, names in alike.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _signatures(functions):
    rows = [(name, f"`{signature(each)}`".replace("'", '"')) for name, each in functions.items()]
    return _table(["Names", "Parameters"], rows)


def methods(obj):
    """Return all that `.cum` leads to, by name."""
    cum = obj.cum
    found = {name: getattr(cum, name) for name in public_names(cum) if name != "reduce"}
    found |= {f"reduce.{name}": getattr(cum.reduce, name) for name in public_names(cum.reduce)}
    return found | window_methods(obj)


def _dtype_rows():
    for name, operation in OPERATIONS.items():
        engines = defaultdict(list)
        for engine in ENGINES:
            entries = tuple(_entry(operation, dtypes, engine) for dtypes in DTYPES.values())
            engines[entries].append(engine)
        for entries, names in engines.items():
            yield name, ", ".join(names), *entries


def page():
    """Return the page with fresh tables, each under its heading."""
    classes = {name: each for name, each in PUBLIC.items() if name not in FUNCTIONS}
    total = ca.Accumulator("sum")
    tables = {
        "Arrays": _signatures(FUNCTIONS | WINDOWS),
        "pandas": _signatures(methods(pd.DataFrame())),
        "xarray": _signatures(methods(xr.Dataset(coords={"time": []}))),
        "Batches and settings": re.sub(
            "<object .*?>",
            "...",
            _signatures(
                classes | {f"Accumulator.{k}": getattr(total, k) for k in public_names(total)}
            ),
        ),
        "Dtypes and engines": _table(["Operations", "Engines", *DTYPES], _dtype_rows()),
    }
    text = PAGE.read_text()
    for heading, table in tables.items():
        found = re.search(rf"^## {heading}\n(?:[^|\n].*\n|\n)*((?:\|.*\n)+)", text, re.MULTILINE)
        text = text[: found.start(1)] + table + text[found.end(1) :]
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
