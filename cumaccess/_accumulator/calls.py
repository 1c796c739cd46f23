"""Read an accumulator's keywords as the accessor of each batch would."""

import inspect
from typing import Any

from .._accessors.pandas.cum import PandasAccessor
from .._accessors.xarray.cum import XarrayAccessor

METHODS = (
    *("sum", "prod", "min", "max", "argmin", "argmax", "idxmin", "idxmax"),
    *("count", "mean", "var", "std", "logsumexp", "streak", "drawdown"),
)


class _Reading:
    """Makes an accessor's methods return what they would have scanned with."""

    def _scan(self, *call: Any) -> tuple[Any, ...]:
        return call


class _AsPandas(_Reading, PandasAccessor):
    pass


class _AsXarray(_Reading, XarrayAccessor):
    pass


def _accepted(reader: type, method: str) -> set[str]:
    return set(inspect.signature(getattr(reader, method)).parameters) - {"self"}


def check(method: str, keywords: dict[str, Any]) -> None:
    """Raise unless some container would take these keywords."""
    accepted = _accepted(_AsPandas, method) | _accepted(_AsXarray, method)
    _refuse_others(keywords, accepted, method)
    of_pandas = {"axis", "numeric_only", *(["gaps"] if keywords.get("gaps") is None else [])}
    request, *_ = for_xarray(method, {k: keywords[k] for k in keywords.keys() - of_pandas})
    if request.reverse:
        raise ValueError("reverse must be False: a later batch would change the earlier results")


def _refuse_others(keywords: dict[str, Any], accepted: set[str], subject: str) -> None:
    if others := sorted(keywords.keys() - accepted):
        raise TypeError(
            f"the keywords for {subject} must be among {sorted(accepted)}, not {others}"
        )


def for_pandas(method: str, keywords: dict[str, Any]) -> tuple[Any, ...]:
    """Return the request, `axis`, `numeric_only` and what is `Given`."""
    _refuse_others(keywords, _accepted(_AsPandas, method), "a pandas object")
    return getattr(_AsPandas(None), method)(**keywords)


def for_xarray(method: str, keywords: dict[str, Any]) -> tuple[Any, ...]:
    """Return the request, `dim`, `keep_attrs` and what is `Given`."""
    _refuse_others(keywords, _accepted(_AsXarray, method), "an xarray object")
    return getattr(_AsXarray(None), method)(**keywords)


def for_array(method: str, keywords: dict[str, Any]) -> tuple[Any, ...]:
    """Return the request, `axis` and what is `Given`. Only `skipna` differs from xarray's."""
    accepted = _accepted(_AsXarray, method) - {"dim", "keep_attrs"}
    _refuse_others(keywords, accepted | {"axis"}, "an array")
    own = ({"skipna": False} if "skipna" in accepted else {}) | keywords
    axis = own.pop("axis", 0)
    request, _, _, given = for_xarray(method, own)
    if request.operation.result == "label":
        raise TypeError(
            f"{method} needs labels, which an array lacks; use {method.replace('idx', 'arg')}"
        )
    return request, axis, given
