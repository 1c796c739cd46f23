"""Where times rise and fall, within their groups."""

import numpy as np

from cumaccess_kernels.dtypes import TICKS
from cumaccess_kernels.operators.ends import Turns

from .keywords import Grouped
from .missing import left_to_operator
from .operation import Operation

TURNS = Operation(
    name="turns",
    operator=lambda setup: Turns(setup.dtype, TICKS, ("last",), setup.tally),
    missing=left_to_operator,
    kinds="imM",
    dtype=lambda _: np.dtype(np.int8),
    keywords=Grouped,
)
