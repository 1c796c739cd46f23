"""A block's teams, which take their tiles in turn."""

from typing import NamedTuple

import numpy as np

from ....operators import Values
from ... import primitives as gpu
from ...tiling import WARP
from ..prefixes import Run
from .variant import MBARRIER, PipelinedScanVariant


class Team(NamedTuple):
    """Some whole warps, which work on one tile at a time, in planes of their own."""

    index: Values
    thread: Values  # this thread's number among them
    variant: PipelinedScanVariant

    @property
    def leads(self) -> Values:
        """Whether this thread does what only one of the team does."""
        return self.thread == 0

    @property
    def previous(self) -> Values:
        """The index of the team whose turn comes before."""
        return np.where(self.index == 0, self.variant.tuning.teams - 1, self.index - 1)

    def barrier(self) -> None:
        """Wait for the team's other threads, and for what they have written."""
        gpu.named_barrier(self.index + 1, self.variant.tuning.threads)

    def own(self, mbarriers: int) -> Values:
        """Locate this team's mbarrier in a table of them."""
        return mbarriers + self.index * MBARRIER

    def follow(self, mbarriers: int, turn: Values) -> None:
        """Wait until the team before has arrived. For the very first tile, that takes no time."""
        phase = np.where(self.index == 0, turn - 1, turn)
        gpu.mbarrier_wait(mbarriers + self.previous * MBARRIER, phase)


class Ticket(NamedTuple):
    """A team's claim to a tile."""

    turn: Values  # how many tiles the team has had
    number: Values  # which counts along one lane, and then along the next
    previous: Values  # the number of the block's tile before, or -1


def whole_warp() -> Run:
    """Return this thread's run. All the threads of a team share one lane."""
    return Run(gpu.thread_index() & -WARP, np.int32(1), np.int32(WARP))


def form_teams(variant: PipelinedScanVariant) -> Team:
    """Set up the block's shared memory, and return this thread's team."""
    shared, threads = variant.shared, variant.tuning.threads
    index = _uniform(gpu.thread_index().astype(np.uint32) // np.uint32(threads))
    team = Team(index, gpu.thread_index() - index * threads, variant)

    def set_up() -> None:
        for mbarriers, count in (shared.loaded, 1), (shared.claimed, 1), (shared.carried, threads):
            gpu.mbarrier_init(team.own(mbarriers), count)
        gpu.store_shared(shared.numbers + index * 8, [np.int32(-1)] * 2)
        gpu.bulk_fence()

    gpu.when(team.leads, set_up)
    gpu.barrier()
    return team


def claim_tile(team: Team, counter: Values, turn: Values) -> Ticket:
    """Draw the next tile, after the team before has. On return, the team's planes are free.

    Only a team that runs draws a tile, and it then publishes that tile's total without waiting
    for any other. So the kernel finishes however few of its blocks the GPU has room for.
    """
    shared, int32 = team.variant.shared, np.dtype(np.int32)

    def draw() -> None:
        team.follow(shared.claimed, turn)
        (previous,) = gpu.load_shared(shared.numbers + team.previous * 8, int32, 1)
        gpu.store_shared(shared.numbers + team.index * 8, [gpu.atomic_add(counter, 1), previous])
        gpu.mbarrier_arrive(team.own(shared.claimed))
        gpu.bulk_wait()

    gpu.when(team.leads, draw)
    team.barrier()
    return Ticket(turn, *map(_uniform, gpu.load_shared(shared.numbers + team.index * 8, int32, 2)))


def _uniform(number: Values) -> Values:
    """Show the compiler that a warp's threads all have one value. It then saves registers."""
    return gpu.shuffle(number, 0).astype(np.int32)
