"""The public class."""

import copy
import os
import threading
from typing import Any

from ..._checks import check_choice
from ..._hosts.dispatch import as_input
from ..custom import Operator
from ..dynamo import opaque
from . import forgetting, functions, storing
from .keywords import with_initial
from .progress import METHODS, Progress, check_keywords, check_own_keywords, scan_batch


class Accumulator:
    """A scan that takes its data batch by batch, and can be pickled in between.

    Threads may share one. Their batches are taken in one at a time.

    Parameters
    ----------
    method : str, Operator or callable
        The name of a scan on ``.cum``, such as "sum" or "idxmax", or of a window's statistic,
        such as "rolling.mean" or "ewm.std". Or an operator for `scan`, or a step for `recurrence`.
    **keywords
        That method's own and its window's, but none that looks ahead. Those left out have the
        defaults of each batch's container, and arrays are scanned along axis 0. `by`, `reset` and
        times may be names or frequencies, which hold for every batch.

    Examples
    --------
    >>> total = ca.Accumulator("sum")
    >>> total.update([1, 2, 4], by=["a", "b", "a"])
    array([1, 2, 5])
    >>> total.update([8, 16], by=["c", "a"])
    array([ 8, 21])
    """

    def __init__(self, method: Any, **keywords: Any) -> None:
        if isinstance(method, Operator) or callable(method):
            check_own_keywords(functions.method_of(method), keywords)
        else:
            check_keywords(check_choice("method", method, tuple(METHODS)), keywords)
        self._method = method
        self._keywords = copy.deepcopy(keywords)
        self._progress = Progress()
        self._locks: dict[int, threading.Lock] = {}

    @opaque
    def update(
        self,
        batch: Any,
        by: Any = None,
        reset: Any = None,
        *,
        times: Any = None,
        other: Any = None,
        decay: Any = None,
        lower: Any = None,
        upper: Any = None,
        initial: Any = None,
    ) -> Any:
        """Scan a batch as the continuation of all earlier ones. If that fails, nothing changes.

        Parameters
        ----------
        batch : array_like, Series, DataFrame, DataArray, Dataset or DataTree
            The next steps, with the same columns or other axes as before, in any order if they have
            labels. Lazy data are computed. For an operator or a step, a tuple has the data first
            and then its other operands.
        by : optional
            This batch's keys, as the method takes them. New keys may appear.
        reset : optional
            Where this batch starts new runs, as the method takes it.
        times : optional
            This batch's times, as `ewm` takes `times`, or the other windows `on`.
        other : optional
            This batch's second variable, for a covariance or a correlation.
        decay, lower, upper : optional
            Those of this batch's steps of a sum. Their values may change, but each must be given
            for every batch or for none, here or to the accumulator.
        initial : optional
            What every group and run starts from. The first batch settles it, so a later one need
            not repeat it, and cannot change it. But if the first had a value for each step, each
            batch has its own, from which its new groups and runs start.

        Returns
        -------
        result
            This batch's part of the whole scan, in the batch's own container.

        Examples
        --------
        >>> record = ca.Accumulator("idxmax")
        >>> record.update(pd.Series([5, 8], [2020, 2021])).tolist()
        [2020, 2021]
        >>> record.update(pd.Series([7, 9], [2022, 2023])).tolist()
        [2021, 2023]

        >>> stock = ca.Accumulator("sum", lower=0)
        >>> stock.update([4, 4], upper=10, initial=5)
        array([ 9, 10])
        >>> stock.update([4, -20], upper=12)
        array([12,  0])
        """
        given = {"by": by, "reset": reset, "times": times, "other": other}
        given |= {"decay": decay, "lower": lower, "upper": upper}
        own = {name: _computed(value) for name, value in given.items() if value is not None}
        batch, initial = _computed(batch), as_input(_computed(initial))
        with self._lock():
            method, shared, progress = self._method, self._keywords, self._progress
            if isinstance(method, str):
                facts = [each.store.newest.facts for each in progress.tracks.values()]
                shared, own = with_initial(shared, own, initial, batch, facts)
                result, progress = scan_batch(method, shared, own, batch, progress)
            else:
                own |= {} if initial is None else {"initial": initial}
                result, shared, progress = functions.scan_by(method, shared, own, batch, progress)
            self._keywords, self._progress = shared, progress
        return result

    @opaque
    def forget(self, keys: Any) -> None:
        """Drop some groups. If one of their keys comes again, it starts a new group.

        Parameters
        ----------
        keys : key or array_like
            One key, or a list, array, Series or Index of them. If `by` has several arrays, a key is
            a tuple, or a row of a MultiIndex or a DataFrame. A period of a `pd.Grouper` is any time
            in it. Keys that are missing or unknown are ignored.

        Examples
        --------
        >>> total = ca.Accumulator("sum")
        >>> total.update([1, 2], by=["a", "b"])
        array([1, 2])
        >>> total.forget(["a"])
        >>> total.update([4, 8], by=["a", "b"])
        array([ 4, 10])
        """
        keys = _computed(keys)
        with self._lock():
            self._progress = forgetting.without(self._progress, keys, self._keywords.get("by"))

    def _lock(self) -> threading.Lock:
        """Return this process's, since a fork would inherit one that another thread holds."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __repr__(self) -> str:
        keywords = "".join(f", {name}={value!r}" for name, value in self._keywords.items())
        return f"Accumulator({self._method!r}{keywords})"

    def __getstate__(self) -> dict[str, Any]:
        return storing.stored(self._method, self._keywords, self._progress)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._method, self._keywords, self._progress = storing.restored(state)
        self._locks = {}


def _computed(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_computed, value))
    is_lazy = hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None
    return value.compute() if is_lazy else value


Accumulator.__module__ = "cumaccess"  # so that a pickle names nothing private
