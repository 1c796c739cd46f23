"""Alignment by label, for pandas and xarray alike."""

import numpy as np
import pandas as pd


def positions_of(wanted: pd.Index, given: pd.Index, name: str) -> np.ndarray | slice:
    """Return where each wanted label stands among those that the argument `name` has."""
    if given.equals(wanted):
        return slice(None)
    if not given.is_unique:
        raise ValueError(f"{name} must have each label once, or exactly the data's labels")
    found = given.get_indexer(wanted)
    if (found < 0).any():
        raise ValueError(
            f"{name} must have all the data's labels, but lacks {wanted[found < 0].tolist()[0]!r}"
        )
    return found
