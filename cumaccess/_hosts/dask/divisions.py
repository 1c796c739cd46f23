"""What a frame's divisions tell of its periods, so that a partition waits only for its own."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..._operations.totals import SUM
from ..._planning import Call
from ..pandas.host import Frame
from ..periods import is_frequency


def labels_for(call: Call, sample: Frame) -> pd.Index | None:
    """Return the index of a sample, if `reset` is a frequency of that index."""
    reset, labels = call.inputs.get("reset"), sample.labels
    is_of_index = getattr(reset, "key", None) is None and labels.nlevels == 1
    return labels if is_frequency(reset) and not sample.has(reset) and is_of_index else None


def runs(call: Call, labels: pd.Index | None, divisions: tuple[Any, ...]) -> list[range] | None:
    """Return for each partition those that may share a period with it, unless all may.

    A partition may end with the label at which the next one starts, as Parquet files do.
    """
    if labels is None or divisions[0] is None:
        return None
    edges, zone = pd.Index(divisions, name=labels.name), _zone(labels)
    # `map_partitions` keeps the divisions, even if it makes labels of another sort.
    if edges.dtype.kind != labels.dtype.kind or (_zone(edges) is None) != (zone is None):
        return None
    host = Frame(pd.Series(0, edges if zone is None else edges.tz_convert(zone)))
    with suppress(ValueError):
        periods = host.resolve(Call(SUM, inputs={"reset": call.inputs["reset"]})).inputs["reset"]
        starts, stops = (periods := np.cumsum(periods))[:-1], periods[1:]
        found = map(range, stops.searchsorted(starts), starts.searchsorted(stops, "right"))
        return list(found) if periods[-1] and edges.is_monotonic_increasing else None
    return None


def _zone(labels: pd.Index) -> Any:
    return getattr(getattr(labels.dtype, "pyarrow_dtype", labels), "tz", None)


def checked(first: Any, last: Any, packed: Any) -> Any:
    """Return a partition, unless it has labels of other partitions, whose totals would be lost."""
    if not len(labels := packed[0].index):
        return packed
    if (first is not None and labels.min() < first) or (last is not None and labels.max() > last):
        raise ValueError(
            f"a partition has labels from {labels.min()} to {labels.max()}, which its divisions do "
            "not allow; call clear_divisions() after changing the index"
        )
    return packed
