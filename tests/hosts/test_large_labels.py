"""Integer labels that float64 cannot hold are exact, or refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan

import cumaccess as ca

LABELS = {
    "int64": 1700000000000000001 + np.arange(3),
    "negative": -1700000000000000001 - np.arange(3),
    "uint64": np.uint64(2**64 - 3) + np.arange(3, dtype="u8"),
}
large = pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
REFUSAL = "label along 't' is missing.*use argmin or argmax, or cast the coordinate to object"


@large
def test_xarray_refuses_a_missing_label(labels):
    array = xr.DataArray([nan, 5, 4], {"t": labels})
    for call in array.cum.idxmax, (array * nan).cum.reduce.idxmax:
        with pytest.raises(ValueError, match=REFUSAL):
            call("t")
    with pytest.raises(ValueError, match=REFUSAL):
        ca.Accumulator("idxmax", dim="t").update(array)
    assert array.cum.reduce.idxmax("t").item() == labels.tolist()[1]
    as_objects = array.assign_coords(t=array.t.astype(object))
    assert as_objects.cum.idxmax("t").values.tolist()[1:] == labels[[1, 1]].tolist()


@large
def test_chunks_and_batches_are_exact(dask, labels):
    array, right = xr.DataArray([1, 5, nan], {"t": labels}), labels[[0, 1, 1]].tolist()
    lazy = array.chunk(t=2)
    assert lazy.cum.idxmax("t").dtype == labels.dtype
    assert lazy.cum.idxmax("t").values.tolist() == right
    assert lazy.cum.reduce.idxmax("t").values.tolist() == right[-1]
    accumulator = ca.Accumulator("idxmax", dim="t")
    assert [accumulator.update(array[[at]]).item() for at in range(3)] == right
    gappy = lazy[::-1].cum.idxmax("t")
    with pytest.raises(ValueError, match=REFUSAL):
        gappy.compute()


def test_large_labels_that_floats_hold_become_floats():
    result = xr.DataArray([nan, 5, 6], {"t": [0, 2**53, 2**62]}).cum.idxmax()
    np.testing.assert_array_equal(result.values, [nan, 2.0**53, 2.0**62], strict=True)


@large
def test_frames_are_exact(dd, labels):
    frame = pd.DataFrame({"a": [nan, 5, 4], "b": nan}, np.sort(labels))
    peak = frame.index.tolist()[1]
    lazy = dd.from_pandas(frame, 3)
    for result in frame.cum.idxmax(), lazy.cum.idxmax().compute():
        assert result.a.tolist() == [pd.NA, peak, peak]
    for result in frame.cum.reduce.idxmax(), lazy.cum.reduce.idxmax().compute():
        assert result.tolist() == [peak, pd.NA]
