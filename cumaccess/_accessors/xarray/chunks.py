"""The labels of an xarray object that is one batch of a longer one."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..._chunks import Link
from .variables import Labelled


def among_labels(
    obj: Labelled, dim: Hashable, positions: np.ndarray, link: Link
) -> tuple[xr.DataArray, Any]:
    """Return labels that include those of earlier batches, and the positions among them."""
    own = labels_of(obj, dim, link)
    positions, labels = link.among_labels(positions, own)
    if labels is own and dim in obj.coords:
        return obj[dim], positions
    kind = obj[dim].dtype.kind
    values = np.array(labels.tolist(), kind) if kind in "SU" else labels
    return xr.DataArray(values, dims=[dim]), positions


def labels_of(obj: Labelled, dim: Hashable, link: Link) -> pd.Index:
    """Return a batch's labels. With no coordinate, they count on from the earlier batches."""
    if dim in obj.coords:
        return obj[dim].to_index()
    return pd.RangeIndex(link.start, link.start + obj.sizes[dim])
