"""A window's reach in the kernels' terms, and how its ends are found."""

from fractions import Fraction
from typing import NamedTuple

from cumaccess_kernels.jobs import Reach, Search

from .._operations import Setup


class Bounds(NamedTuple):
    """How far a `Window` job reaches, and any search for its ends."""

    reach: Reach
    search: Search | None


def bounds_for(setup: Setup, spacing: int) -> Bounds:
    """Return the bounds of a call that moves a window, over times of some `spacing` or of none."""
    assert setup.reach
    behind, ahead, length = setup.reach.behind, setup.reach.ahead, min(setup.length, 2**62)
    if setup.reach.by_time:
        assert setup.tick
        if not spacing:
            return _by_time(setup.reach, setup.tick)
        # All windows then have as many steps, and none needs a search.
        behind, ahead = (max(each // (spacing * setup.tick), -1) for each in (behind, ahead))
    if behind + ahead < 0:  # no steps are as good as one that is not there
        behind, ahead = length, -length
    searches = ahead > 0 and setup.inputs & {"head", "reset"}
    reach = Reach(min(behind, length), min(ahead, length))
    return Bounds(reach, Search(False, "later") if searches else None)


def _by_time(reach: Reach, tick: Fraction) -> Bounds:
    def in_ticks(nanoseconds: int) -> int:
        """Return the bits of an unsigned number, which stay clear of the -1 for no steps."""
        ticks = min(nanoseconds // tick, 2**64 - 2)
        return ticks - 2**64 if ticks >= 2**63 else ticks

    reach = reach._replace(behind=in_ticks(reach.behind), ahead=in_ticks(reach.ahead))
    if reach.centred:
        return Bounds(reach, Search(True, "later"))
    return Bounds(reach, Search(True, "before its time" if reach.ahead else "at its step"))
