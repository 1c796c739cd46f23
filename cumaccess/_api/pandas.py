"""`.cum` on a Series or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from .._hosts.pandas.host import Frame
from .._planning import Call
from .accessor import Accessor, uncache
from .public import Container


def _apply(call: Call, cum: Any, axis: object = 0, numeric_only: object = False) -> Any:
    return cum._run(Frame(cum._obj, axis, numeric_only, cum._source), cum._with_keys(call))


def _choose_gaps(given: dict[str, Any]) -> None:
    if given.get("gaps", "") is None:  # a kept gap would give away something of its own row
        exclusive = given.get("exclusive")
        given["gaps"] = "carry" if exclusive is True or exclusive is np.True_ else "keep"


PANDAS = Container(
    _apply,
    "pd.Series({data}, {labels}).cum{reduce}.{name}({arguments})",
    positional=("periods", "axis", "skipna", "numeric_only"),
    omits=("keepdims",),
    defaults={"axis": 0, "skipna": True, "gaps": None, "ddof": 1},
    translate=_choose_gaps,
)


@pd.api.extensions.register_series_accessor("cum")
@pd.api.extensions.register_dataframe_accessor("cum")
class PandasAccessor(Accessor, container=PANDAS):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        host = Frame(self._obj, source=self._source)
        return host.grouping(by, order_by, dropna)._replace(labels=host.source.index)


uncache(pd.Series, pd.DataFrame)
