"""The kernels' tuning parameters for each GPU.

Those of scans, tables and reductions change the order of additions, and so a float64's last bits.
"""

from typing import NamedTuple


class ScanTuning(NamedTuple):
    """All but the last four are powers of two."""

    threads: int  # in a block
    thread_bytes: int  # the most bytes of a tile for each thread, staged operands included
    strip: int  # the bytes of a tile's row, when lanes run down a leading axis
    loads: int  # the wide loads that a thread has in flight
    narrow_loads: int  # the same, where the array is unfit for wide ones
    blocks: int  # that should fit one multiprocessor, which limits the registers
    window: int  # the earlier tiles that a look-back polls, if all belong to one strip
    ahead: int  # the bytes from a block's own tile to the one that it prefetches, or 0 for none
    polls: int  # the fewest earlier tiles that a thread can poll, each with room for a state


class PipelineTuning(NamedTuple):
    """For long dense rows. `threads` is a multiple of 32."""

    words: int  # the widest state that it is for
    teams: int  # in a block, from 2 to 15
    threads: int  # in a team
    unroll: int  # the earlier tiles' totals between two loop tests
    least_fill: float  # of a tile's slots, for rows that are unfit for wide loads


class Pipelines(NamedTuple):
    """When a scan is pipelined, and how. A tile counts with the bytes that it loads and stores."""

    joining: tuple[PipelineTuning, ...]  # if it `joins_prefixes`, from narrow states to wide
    serial: tuple[PipelineTuning, ...]  # if not: long tiles then keep the chain of carries short
    short: tuple[PipelineTuning, ...]  # for rows that one small tile holds, from small to large
    shared_bytes: int
    least_bytes: int  # in all
    # The tiled kernel is quick on other rows, so those need these two.
    least_tile: int  # with less, a block's teams would wait for each other's carries
    least_depth: int  # the tiles in a row


class MarchingScanTuning(NamedTuple):
    """For many lanes down a leading axis."""

    words: tuple[int, int]  # of the narrowest state that it is for, and of the widest
    lanes: int  # the fewest that it is for
    arrays: int  # the most that its operator reads at each step
    itemsize: int  # the largest of its source
    threads: int
    blocks: int
    steps: int  # the most that a thread loads before it takes the first of them
    bytes: int  # of those steps
    ahead: int  # the steps from those to the ones that it prefetches, or 0 for none


class ReduceTuning(NamedTuple):
    """All but `blocks` are powers of two."""

    threads: int
    loads: int
    rounds: int  # of loads, that amortize a thread's setup and its team's merging
    blocks: int  # that fill the GPU; for fewer strips than this, lanes are cut into parts
    width: int  # the threads side by side, when lanes run down a leading axis


class MapTuning(NamedTuple):
    """All are powers of two."""

    threads: int
    loads: int  # wide loads, for each thread
    narrow_loads: int  # at a time, where the array is unfit for wide ones


class WindowTuning(NamedTuple):
    """`threads` and `team` are powers of two."""

    threads: int
    blocks: int  # that should fit one multiprocessor, which limits the registers
    items: int  # the most steps for a thread
    searched_items: int  # the same, where it searches for each window's ends
    registers: int  # for the states of those steps
    team: int  # the most threads that share the middle of long windows


class MarchTuning(NamedTuple):
    """For windows down a leading axis. `threads` is a power of two."""

    threads: int
    blocks: int
    items: int
    registers: int
    shares: int  # the blocks among which long lanes are cut
    history: int  # bytes of shared memory, beyond which a block takes fewer lanes


class TableTuning(NamedTuple):
    """For scans of a few groups. The first two are the GPU's own."""

    processors: int
    shared_bytes: int  # of one multiprocessor
    warps: int  # the most on one, which limits the registers
    waves: int  # the parts for each of those
    loads: int  # the most steps that a thread takes at a time, a power of two
    words: int  # for the states of those steps
    steps_per_group: int  # in a part, at least, so that its tables are small compared to it
    most_bytes: int  # for one warp's tables, beyond which a sort is quicker


class SortTuning(NamedTuple):
    """For the work on keys. All but `surveys` and the bits are powers of two."""

    digit_bits: int  # at least 5
    steps: int  # in a tile
    loads: int
    threads: int  # in a block, of the other kernels
    surveys: int  # the blocks that look at the keys
    ranked: int  # the most steps to sort by comparing all pairs, which saves launches
    routed: int  # the steps from which an order gets a route
    segment_bits: int  # of the steps in a route's segments, at least


class SerialTuning(NamedTuple):
    """For recurrences."""

    lanes: int  # the fewest that it is for
    threads: int
    blocks: int
    steps: int  # the most that a thread loads before it takes the first of them, a power of two
    bytes: int  # of those steps
    parts: int  # the threads that look for runs, where head flags cut lanes
    tiles: int  # the most shared memory for a warp that takes rows


class Tuning(NamedTuple):
    """The numbers for one GPU."""

    scan: ScanTuning
    tall_scan: ScanTuning  # down many long lanes, of data and results that are both 4 or 8 bytes
    wide_scan: ScanTuning  # with states of more than two words
    long_scan: ScanTuning  # of few lanes, in which each tile waits for the one just before it
    heavy_scan: ScanTuning  # along lanes, with states of five or six words
    long_heavy_scan: ScanTuning  # the same, of few lanes
    staged_scan: ScanTuning  # across many lanes, with such states and staged operands
    backward_scan: tuple[ScanTuning, ScanTuning]  # with an operand that lags: along lanes, across
    pipelines: Pipelines | None  # which need bulk copies
    marching_scan: tuple[MarchingScanTuning, ...]  # of which the first that fits is taken
    reduce: ReduceTuning
    map: MapTuning
    window: tuple[WindowTuning, WindowTuning]  # usually, and if a window needs longer tiles
    far_window: WindowTuning  # along lanes, if a window is longer than any tile
    wide_window: tuple[WindowTuning, WindowTuning]  # with states of more than four words
    march: tuple[MarchTuning, MarchTuning]  # usually, and with windows of over 64 steps
    wide_march: tuple[MarchTuning, MarchTuning]
    ring_march: MarchTuning | None  # for blocks that keep the elements of long windows
    tables: TableTuning
    sort: SortTuning
    serial: tuple[SerialTuning, SerialTuning]  # for few lanes, and for many side by side
    shared_bytes: int  # the most for other blocks. Wide states get fewer threads, to fit in that.


# fmt: off
# These fit the 64 KiB of shared memory that every GPU gives a block.
_SAFE = Tuning(
    #                          threads bytes strip loads narrow blocks window ahead polls
    scan=ScanTuning(           256,    128,  512,  8,    16,    4,     128,   0,    2),
    tall_scan=ScanTuning(      256,    128,  512,  8,    16,    4,     128,   0,    2),
    wide_scan=ScanTuning(      256,    128,  512,  8,    16,    3,     128,   0,    2),
    long_scan=ScanTuning(      256,    128,  64,   8,    16,    3,     128,   0,    2),
    heavy_scan=ScanTuning(     256,    128,  512,  8,    16,    3,     128,   0,    2),
    long_heavy_scan=ScanTuning(256,    128,  64,   8,    16,    3,     128,   0,    2),
    staged_scan=ScanTuning(    256,    128,  512,  8,    16,    3,     128,   0,    2),
    backward_scan=(ScanTuning( 256,    128,  512,  8,    16,    3,     128,   0,    2),
                   ScanTuning( 256,    128,  512,  8,    16,    3,     128,   0,    2)),
    pipelines=None,
    marching_scan=(),
    reduce=ReduceTuning(threads=256, loads=4, rounds=4, blocks=2048, width=32),
    map=MapTuning(threads=256, loads=4, narrow_loads=8),
    #                         threads blocks items searched registers team
    window=(WindowTuning(     256,    4,     15,   7,       30,       32),
            WindowTuning(     256,    4,     31,   7,       30,       32)),
    far_window=WindowTuning(  256,    4,     15,   7,       30,       32),
    wide_window=(WindowTuning(256,    3,     15,   5,       48,       32),
                 WindowTuning(256,    2,     31,   5,       72,       32)),
    #                       threads blocks items registers shares history
    march=(MarchTuning(     128,    4,     11,   21,       2048,  40 << 10),
           MarchTuning(     256,    2,     15,   48,       1024,  64 << 10)),
    wide_march=(MarchTuning(128,    4,     7,    32,       2048,  40 << 10),
                MarchTuning(128,    4,     7,    32,       2048,  40 << 10)),
    ring_march=None,
    #                  processors shared   warps waves loads words steps most
    tables=TableTuning(80,        96 << 10, 16,  2,    8,    16,   8,    32 << 10),
    #               digit steps loads threads surveys ranked   routed   segment
    sort=SortTuning(7,    2048, 8,    256,    2048,   1 << 13, 1 << 21, 18),
    #                    lanes    threads blocks steps bytes parts    tiles
    serial=(SerialTuning(0,       64,     16,    16,   96,   1 << 20, 48 << 10),
            SerialTuning(1 << 16, 256,    4,     8,    96,   1 << 20, 48 << 10)),
    shared_bytes=64 << 10,
)
_MEASURED = {
    (9, 0): _SAFE._replace(  # an H100 or an H200
        #                          threads bytes strip loads narrow blocks window ahead    polls
        scan=ScanTuning(           256,    128,  512,  8,    32,    4,     128,   0,       2),
        tall_scan=ScanTuning(      512,    128,  512,  8,    32,    2,     128,   2 << 20, 2),
        wide_scan=ScanTuning(      256,    256,  512,  8,    16,    3,     128,   0,       1),
        long_scan=ScanTuning(      256,    256,  64,   8,    32,    3,     96,    2 << 20, 2),
        heavy_scan=ScanTuning(     128,    256,  512,  8,    16,    6,     128,   0,       1),
        long_heavy_scan=ScanTuning(128,    512,  64,   8,    32,    3,     64,    2 << 20, 2),
        staged_scan=ScanTuning(    256,    256,  512,  8,    16,    3,     128,   2 << 20, 1),
        backward_scan=(ScanTuning( 128,    256,  512,  8,    16,    6,     128,   0,       1),
                       ScanTuning( 128,    512,  512,  8,    16,    4,     128,   1 << 20, 1)),
        pipelines=Pipelines(
            #                       words teams threads unroll fill
            joining=(PipelineTuning(2,    7,    128,    8,     0.33),
                     PipelineTuning(4,    4,    224,    4,     0.55),
                     PipelineTuning(8,    5,    192,    4,     0.55),
                     PipelineTuning(16,   4,    192,    4,     0.55)),
            serial=(PipelineTuning( 2,    7,    128,    8,     0.33),
                    PipelineTuning( 8,    4,    224,    8,     0.55)),
            short=(PipelineTuning(  8,    12,   64,     8,     0.45),
                   PipelineTuning(  8,    8,    96,     8,     0.45)),
            shared_bytes=227 << 10, least_bytes=64 << 20, least_tile=48 << 10, least_depth=16,
        ),
        marching_scan=(
            #                  words    lanes    arrays itemsize threads blocks steps bytes ahead
            MarchingScanTuning((9, 24), 28_000,  4,     16,      256,    1,     8,    64,   0),
            MarchingScanTuning((0, 8),  1 << 19, 4,     16,      512,    2,     8,    64,   0),
            MarchingScanTuning((0, 8),  60_000,  4,     16,      256,    2,     16,   96,   0),
            MarchingScanTuning((3, 8),  28_000,  2,     16,      256,    1,     32,   128,  0),
            MarchingScanTuning((5, 8),  12_000,  1,     16,      128,    2,     32,   128,  96),
            MarchingScanTuning((5, 8),  12_000,  2,     2,       128,    2,     32,   128,  96),
            MarchingScanTuning((3, 4),  16_000,  2,     16,      128,    2,     24,   128,  96),
        ),
        reduce=_SAFE.reduce._replace(blocks=32 * 132),
        far_window=WindowTuning(256, 3, 23, 7, 36, 32),
        march=(_SAFE.march[0], _SAFE.march[1]._replace(history=80 << 10)),
        wide_march=(_SAFE.wide_march[0], MarchTuning(256, 1, 15, 128, 512, 200 << 10)),
        ring_march=MarchTuning(256, 1, 31, 96, 512, 227 << 10),
        tables=TableTuning(132, 228 << 10, 20, 2, 8, 16, 8, 64 << 10),
        sort=SortTuning(7, 2048, 16, 256, 16 * 132, 1 << 14, 1 << 23, 21),
        shared_bytes=112 << 10,
    ),
}
# fmt: on


def tuning_for(capability: tuple[int, int]) -> Tuning:
    """Return the numbers for a compute capability."""
    return _MEASURED.get(capability, _SAFE)
