"""How a keyword is declared, and those that several operations share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, partial
from inspect import get_annotations
from typing import Annotated, Any, Literal, TypeAlias, dataclass_transform, get_args

from numpy.typing import DTypeLike

from .._checks import ENGINES, Engine, check_choice, check_dtype, check_flag

Gaps: TypeAlias = Literal["keep", "carry", "fill"]


class Role(Enum):
    """What a keyword has a value for. All but options are *inputs*: data, which may have labels."""

    OPTION = auto()  # a setting, which is part of the plan
    SCALAR = auto()  # one value of the result's dtype
    PER_LANE = auto()  # such a value for each line along the axis, or for each element
    PER_ELEMENT = auto()  # numbers or flags that broadcast to the data
    KEY = auto()  # a key for each step along the axis
    TIME = auto()  # a time for each such step


@dataclass(frozen=True)
class Keyword:
    """All that is known of a keyword."""

    doc: str  # as in a docstring: the type, then the description on lines of its own
    check: Callable[[str, Any], Any] = check_flag  # returns an option's value, or raises
    role: Role = Role.OPTION
    gap: Any = None  # stands for a missing value in an input per element: False for flags, or NaN
    kinds: str = "biuf"  # of the dtypes that such an input may have, if it is of numbers
    # Or else it is a bound, whose values have the result's dtype: the infinity that bounds nothing.
    endless: float | None = None
    default: Any = None  # `declared` fills in these two
    annotation: Any = Any

    @property
    def is_typed(self) -> bool:
        """Whether its values must fit the result's dtype, so that hosts have to keep them exact."""
        return self.role in (Role.SCALAR, Role.PER_LANE) or self.endless is not None


@dataclass_transform(kw_only_default=True)
class Keywords:
    """A set of keywords, each declared as `name: Annotated[type, Keyword(...)] = default`.

    Editors read these fields as a dataclass's, and offer them wherever the operation is called.
    """


@cache
def declared(keywords: Any) -> dict[str, Keyword]:
    """Return the keywords of such a class, after those of its bases."""
    found = {name: each for base in keywords.__bases__ for name, each in declared(base).items()}
    for name, hint in get_annotations(keywords).items():
        annotation, keyword = get_args(hint)
        found[name] = replace(keyword, default=getattr(keywords, name), annotation=annotation)
    return found


def with_operands(keywords: Any, operands: Mapping[str, Keyword]) -> type:
    """Return a class of keywords with further inputs, which are known only at run time."""
    hints = {name: Annotated[Any, each] for name, each in operands.items()}
    return type("Keywords", (keywords,), {"__annotations__": hints} | dict.fromkeys(hints))


def one_of(*choices: str | None) -> Callable[[str, Any], Any]:
    """Return the check of an option that has a few values."""
    return partial(check_choice, choices=choices)


_ENGINE = """{None, "cpu", "cuda"}
    Where to compute. None is where the data lives, unless `set_options` chose an engine."""
_BY = """array_like or list of them, optional
    Keys along the axis. Each group is scanned apart, and a missing key gives a missing result.
    Accessors also take `pd.Grouper` and the names of columns, levels and coordinates, such as
    "time.month". A column that is named is left out of the result."""
_RESET = """array_like of bool, optional
    True starts a new run at that element, in its own group. It is 1-D along the axis, or broadcasts
    to the data. Accessors also take a name as for `by` or, failing that, a frequency: "YS-OCT",
    or a `pd.Grouper` with one."""
_REDUCE_BY = """array_like, name, `pd.Grouper` or list of them, optional
    Keys along the axis. There is then a result for each group, sorted by key, as from `groupby`."""
_REDUCE_RESET = """str, offset or `pd.Grouper`, optional
    A frequency such as "YS-OCT". There is then a result for each period, as from `resample`."""
_SKIPNA = """bool
    Whether to leave out what is missing: NaN, NaT, NA, null or masked. If False, the result is
    missing from the first of them on, and a position stays there."""
_GAPS = """{"keep", "carry", "fill"}
    What a skipped position shows: missing, or the result so far. Before the first value, "carry"
    shows missing, and "fill" shows 0 for a sum and 1 for a product. pandas' default, None, is
    "keep", or "carry" with `exclusive`, so that no result depends on its own row's value."""
_REVERSE = """bool
    Whether to scan from the end."""
_EXCLUSIVE = """bool
    Whether each result leaves its own element out. Sums, counts and streaks then start at 0,
    products at 1, `logcumsumexp` at -inf, and the rest at missing, so that minima and maxima of
    integers need `initial`."""
_INITIAL = """scalar or array_like, optional
    A value taken in before the first element of each lane, group and run: one for all lanes, or
    one for each. If it has the data's shape, each run starts from that at its first element. It
    must fit the result's dtype. On an accessor, it is aligned by its labels."""
_DTYPE = """dtype, optional
    The dtype of the result, to which the input is cast first. By default, bool and small
    integers give 64-bit integers."""
_KEEPDIMS = """bool
    Whether the reduced axes stay, with size 1."""


class OnEngine(Keywords):
    """What every operation takes."""

    engine: Annotated[Engine | None, Keyword(_ENGINE, one_of(*ENGINES))] = None


class Grouped(OnEngine):
    """What every scan takes."""

    by: Annotated[Any, Keyword(_BY, role=Role.KEY)] = None
    reset: Annotated[Any, Keyword(_RESET, role=Role.PER_ELEMENT, gap=False)] = None


class Skipping(Keywords):
    """For an operation that can leave missing values out."""

    skipna: Annotated[bool, Keyword(_SKIPNA)] = False


class Gapped(Skipping):
    """For a scan that then has a choice of results."""

    gaps: Annotated[Gaps, Keyword(_GAPS, one_of(*get_args(Gaps)))] = "fill"


class Reversible(Keywords):
    """For one that can run either way."""

    reverse: Annotated[bool, Keyword(_REVERSE)] = False


class Directed(Reversible):
    """For one that can also leave each element out of its own result."""

    exclusive: Annotated[bool, Keyword(_EXCLUSIVE)] = False


class Seeded(Keywords):
    """For one that can start from a value."""

    initial: Annotated[Any, Keyword(_INITIAL, role=Role.PER_LANE)] = None


class Typed(Keywords):
    """For one that can compute in any dtype."""

    dtype: Annotated[DTypeLike | None, Keyword(_DTYPE, check_dtype)] = None


class ScanKeywords(Gapped, Directed, Grouped):
    """The keywords of most scans."""


class SeededKeywords(Gapped, Directed, Seeded, Grouped):
    """The keywords of a scan that takes `initial`."""


class ByGroupOrPeriod(Keywords):
    """For a reduction that has labels to give its groups."""

    by: Annotated[Any, Keyword(_REDUCE_BY, role=Role.KEY)] = None
    reset: Annotated[Any, Keyword(_REDUCE_RESET, role=Role.PER_ELEMENT, gap=False)] = None


class Reducing(OnEngine):
    """What every reduction takes."""

    keepdims: Annotated[bool, Keyword(_KEEPDIMS)] = False


class ReduceKeywords(Skipping, Reducing):
    """The keywords of most reductions."""


class LabelledKeywords(ReduceKeywords, ByGroupOrPeriod):
    """The keywords of most reductions on an accessor."""
