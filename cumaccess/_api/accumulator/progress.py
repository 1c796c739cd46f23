"""Scan one batch, of whichever container, as the continuation of the earlier ones."""

from inspect import signature
from typing import Any, NamedTuple

from ..._chunked import Context
from ..._chunked.driver import Track, advance
from ..._hosts.dispatch import as_input, host_for
from ..._hosts.host import Host
from ..._operations import Operation
from ..._planning import Call
from .. import custom, functions
from ..accessor import SCANS
from ..pandas import PandasAccessor
from ..public import Container
from ..windows import STATISTICS
from .keywords import for_batch, in_context, stepwise_as_first

METHODS = {each.name: getattr(PandasAccessor, each.name) for each in SCANS}
METHODS |= {name: PandasAccessor._windows.function(name) for name in STATISTICS}
_OF_CONTAINERS = {"axis", "numeric_only", "dim", "keep_attrs"}


class Progress(NamedTuple):
    """All that the batches so far have left."""

    container: str | None = None
    tracks: dict[str, Track] = {}  # noqa: RUF012  (one for each node of a tree; never changed)


def check_keywords(method: str, keywords: dict[str, Any]) -> None:
    """Raise unless some container would take these keywords."""
    _refuse_others(keywords, _parameters(METHODS[method]) | _OF_CONTAINERS, method)
    own = {k: v for k, v in keywords.items() if v is not None and k not in _OF_CONTAINERS}
    if "other" in _parameters(METHODS[method]):
        own.setdefault("other", 0)  # each batch may bring its own
    if (call := METHODS[method].check(own)).reach and call.reach.looks_ahead:
        raise ValueError(
            f"an Accumulator cannot look ahead, as this {method} would: a later batch would change "
            "the earlier results"
        )
    _refuse_reverse(method, call.reverse)


def check_own_keywords(method: str, keywords: dict[str, Any]) -> None:
    """Raise unless the method that takes a user's function has these keywords."""
    accepted = _parameters(getattr(PandasAccessor, method)) - {"op", "step", "others"}
    _refuse_others(keywords, accepted | _OF_CONTAINERS, method)
    _refuse_reverse(method, keywords.get("reverse"))


def _refuse_reverse(method: str, reverse: Any) -> None:
    if reverse:
        raise ValueError(
            f"an Accumulator cannot scan in reverse, as this {method} would: a later batch would "
            "change the earlier results"
        )


def scan_batch(
    method: str | Operation,
    shared: dict[str, Any],
    own: dict[str, Any],
    batch: Any,
    progress: Progress,
) -> tuple[Any, Progress]:
    """Return a batch's results, and the progress after it. Its `own` keywords hide shared ones."""
    tracks, unseen, container = dict(progress.tracks), set(progress.tracks), progress.container
    batch = as_input(batch) if container == "array" else batch

    def run(host: Host, call: Call) -> Any:
        nonlocal container
        if container not in (None, host.kind):
            raise TypeError(f"batch must be of the first one's kind, {container}, not {host.kind}")
        if (axis := host.batch_axis()) is None:
            return host.apply(call)
        unseen.discard(host.path)
        track = tracks.get(host.path)
        call = for_batch(call, shared.keys() - own.keys(), axis, track.length if track else 0)
        length = axis.length

        def scan(context: Context) -> Any:
            formed = stepwise_as_first(context, call, batch, axis, shared, own)
            return host.apply(formed, in_context(context, call, shared, own, length))

        result, track = advance(scan, track, length)
        if track:
            tracks[host.path], container = track, host.kind
        return result

    accepted = _parameters(function := _function(method, PandasAccessor))
    if "times" in own and "on" in accepted:
        own = {"on" if name == "times" else name: value for name, value in own.items()}
    keywords = shared | own
    if others := sorted(keywords.keys() - accepted - _OF_CONTAINERS):
        raise TypeError(
            f"{getattr(method, 'name', method)} takes no {others[0]}, so neither does its update"
        )
    if accessor := getattr(type(batch), "cum", None):
        subject = f"a {type(batch).__name__}"
        _check_offered(function.operation, accessor._container, subject)
        scan = _function(method, accessor)
        _refuse_others(keywords, _parameters(scan), subject)
        result = scan(accessor(batch, run), **keywords)
    else:
        _check_offered(function.operation, functions.ARRAYS, "an array")
        result = run(
            host_for(batch, keywords.get("axis", 0)), _for_array(function.operation, keywords)
        )
    if unseen:
        raise ValueError(
            f"the batch must have the nodes that earlier ones had, but lacks {min(unseen)!r}"
        )
    return result, Progress(container, tracks)


def _function(method: str | Operation, accessor: Any) -> Any:
    if isinstance(method, Operation):
        return custom.function_for(accessor._container, method)
    return accessor._windows.function(method) if method in STATISTICS else getattr(accessor, method)


def _check_offered(operation: Operation, container: Container, subject: str) -> None:
    if not container.offers(operation):
        name, other = Call(operation).name, operation.unlabelled.name
        raise TypeError(f"{name} needs labels, which {subject} lacks; use {other}")


def _for_array(operation: Operation, keywords: dict[str, Any]) -> Call:
    if operation.family:
        function = functions.WINDOWS.function(operation.function)
    else:
        function = custom.function_for(functions.ARRAYS, operation)
    _refuse_others(keywords, _parameters(function) - {"x", "out"}, "an array")
    own = {name: value for name, value in keywords.items() if name != "axis"}
    return function.check(own | {"skipna": True} if own.get("skipna", True) is None else own)


def _parameters(method: Any) -> set[str]:
    return set(signature(method).parameters) - {"self"}


def _refuse_others(keywords: dict[str, Any], accepted: set[str], subject: str) -> None:
    if others := sorted(keywords.keys() - accepted):
        raise TypeError(
            f"the keywords for {subject} must be among {sorted(accepted)}, not {others}"
        )
