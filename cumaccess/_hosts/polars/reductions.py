"""The keys in a reduction's result, as `group_by` and `group_by_dynamic` give them."""

from typing import Any

import pandas as pd
import polars as pl

from ..._execution.keys import Groups, Key
from .. import cells
from .dtypes import cast_exactly


def with_keys(groups: Groups, results: list[pl.Series]) -> pl.DataFrame:
    """Put the keys before the results of their groups, and sort by those."""
    table, names, keys = groups.table, {each.name for each in results}, []
    for key, level, codes in zip(groups.keys, table.levels, table.codes, strict=True):
        name = key.name if isinstance(key.name, str) and key.name else "by"
        while name in names:
            name += "_key"
        names.add(name)
        are_codes = key.grid is None and key.column is not None
        found = key.column.gather(table.ends) if are_codes else _labels(key, level, codes)
        keys.append(found.alias(name))
    return pl.DataFrame([*keys, *results]).sort(pl.nth(range(len(keys))))


def _labels(key: Key, level: pd.Index, codes: Any) -> pl.Series:
    """Return the labels of periods, or keys that are not polars'."""
    labels, codes = cells.labelled(key, level, codes, with_empty=False)
    if key.grid is None:
        return pl.Series(labels.astype(object).where(labels.notna(), None).tolist()).gather(codes)
    kind: Any = key.column.dtype
    unit = "ns" if labels.unit == "ns" else "us"
    times = pl.Series(labels.as_unit(unit).asi8.view(f"{labels.dtype.kind}8[{unit}]"))
    if zone := getattr(kind, "time_zone", None):
        times = times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    exact = cast_exactly(times, kind)
    return (times if exact is None else exact).gather(codes)
