"""What `help()` shows of a public function, and the parameters that are its container's."""

from collections.abc import Collection
from inspect import Parameter, Signature
from typing import Annotated, Any

from .._checks import check_integer
from .._operations import Keyword, Operation, Span
from .._operations.keywords import Keywords

_X = """array_like
    A NumPy, masked, CuPy, PyTorch, JAX, Numba, DLPack or dask array, or a list."""
_AXIS = """int, tuple of ints or None
    The axis to scan, which an array may leave out only if it has a single one. Or the axes to
    reduce, where None is all and positions take no tuple. pandas objects take one axis, also as
    "index" or "columns"."""
_DIM = """hashable, iterable of hashables or None
    The dimensions to work along; None or ``...`` is all. Several are scanned in turn."""
_NUMERIC_ONLY = """bool
    Whether to drop the columns that are not numbers."""
_OUT = """array, optional
    Where to write the result, of its shape and dtype. It may be `x` itself or overlap it.
    A dask array takes none."""
_KEEP_ATTRS = """bool, optional
    Whether to keep those `attrs` that are true of the result, as `valid_range` or the `units` of a
    count are not. They are kept unless this, or xarray's own option, is False."""
_DECIMALS = """int
    The digits to keep after the point; -2 rounds to hundreds. A float that already prints with
    no more than these is unchanged."""
_RESULTS = {
    "scan": "A container of the input's kind and shape, in the same place.",
    "map": """A container of the input's kind, shape and dtype, in the same place. Columns and
    variables that are not numbers pass through.""",
    "reduce": """What the host's own reduction returns, in the input's place. Of nothing but skipped
    values, a sum or a count is 0, a product 1, a position -1, and the rest are missing.""",
}


class Settings(Keywords):
    """The parameters that go to the host, and are no part of the call."""

    axis: Annotated[Any, Keyword(_AXIS)] = None
    dim: Annotated[Any, Keyword(_DIM)] = None
    numeric_only: Annotated[bool, Keyword(_NUMERIC_ONLY)] = False
    out: Annotated[Any, Keyword(_OUT)] = None
    keep_attrs: Annotated[bool | None, Keyword(_KEEP_ATTRS)] = None


class OfContainers(Settings):
    """The settings and `decimals`, which are the parameters that no operation declares."""

    decimals: Annotated[int, Keyword(_DECIMALS, check_integer)] = 0


def signature_of(
    has_x: bool,
    positional: list[str],
    parameters: dict[str, Keyword],
    required: Collection[str] = (),
) -> Signature:
    """Return a signature with every keyword spelled out."""
    kinds = Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD
    rest = [
        Parameter(name, kinds[name in positional], default=each.default, annotation=each.annotation)
        for name, each in parameters.items()
    ]
    rest = [each.replace(default=each.empty) if each.name in required else each for each in rest]
    return Signature([Parameter("x" if has_x else "self", kinds[True]), *rest])


def published(function: Any, name: str, signature: Signature, doc: str) -> Any:
    """Return a function that was made at run time, with all that `help()` shows of it."""
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__signature__, function.__doc__ = "cumaccess", signature, doc
    return function


def by_name(name: str, signature: Signature, args: tuple[Any, ...], keywords: Any) -> Any:
    """Return the arguments that a function was given, or raise in Python's own words."""
    try:
        return signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"{name}(): {error}") from None


def docstring(
    operation: Operation,
    span: Span,
    parameters: dict[str, Keyword],
    example: str,
    as_list: str,
    has_x: bool,
) -> str:
    """Return a docstring. `example` is a call with fields to fill; `as_list` shows its result."""
    reduces, examples = span == "reduce", []
    for data, result, arguments in operation.examples[: 1 if reduces else None]:
        labels, reduce = [*range(2020, 2020 + len(result))], ".reduce" * reduces
        call = example.format(data=data, labels=labels, reduce=reduce, arguments=arguments)
        shown = f".item()\n{result[-1]}" if reduces else f"{as_list}\n{result}"
        examples.append(f">>> {call.replace(', )', ')')}{shown}")
    summary = operation.doc.replace("running ", "") if reduces else operation.doc
    return describe(summary, has_x, parameters, f"result\n    {_RESULTS[span]}", examples)


def describe(
    summary: str, has_x: bool, parameters: dict[str, Keyword], returns: str, examples: list[str]
) -> str:
    """Put a docstring together from its sections."""
    lines = [f"x : {_X}"] * has_x + [f"{k} : {v.doc}" for k, v in parameters.items()]
    sections = {"Parameters": lines, "Returns": [returns], "Examples": examples}
    titled = ("\n".join([k, "-" * len(k), *v]) for k, v in sections.items() if v)
    return "\n\n".join([summary, *titled])
