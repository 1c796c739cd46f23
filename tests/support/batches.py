"""Accumulators that are pickled between their batches."""

import io
import pickle

import cumaccess as ca


class PlainOnly(pickle.Unpickler):
    """Refuses all classes but ours, NumPy's and single values."""

    def find_class(self, module, name):
        packages = {"cftime", "cumaccess", "datetime", "decimal", "numpy", "pytz", "zoneinfo"}
        values = {"abs", "complex", "Interval", "NA", "Period", "Timedelta", "Timestamp"}
        assert "._" not in module or not module.startswith("cumaccess")
        assert (
            module.partition(".")[0] in packages
            or module.startswith("pandas._libs.tslibs")
            or name in values
        )
        return super().find_class(module, name)


def reloaded(accumulator):
    return PlainOnly(io.BytesIO(pickle.dumps(accumulator))).load()


def _update(accumulator, batch):
    """A batch is a tuple or a dict of `update`'s arguments, or just the first."""
    if type(batch) is dict:
        return accumulator.update(**batch)
    return accumulator.update(*(batch if type(batch) is tuple else [batch]))


def in_batches(accumulator, batches):
    """Return each result."""
    results = []
    for batch in batches:
        accumulator = reloaded(accumulator)
        results.append(_update(accumulator, batch))
    return results


def second(first, later, method="sum", **keywords):
    """Return the result of the second batch, and see that a failure changes nothing."""
    accumulator = ca.Accumulator(method, **keywords)
    _update(accumulator, first)
    accumulator = pickle.loads(stored := pickle.dumps(accumulator))
    try:
        return _update(accumulator, later)
    except (TypeError, ValueError):
        assert pickle.dumps(accumulator) == pickle.dumps(pickle.loads(stored))
        raise
