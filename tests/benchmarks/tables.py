"""The tables of the seven shapes, as the manual has them."""

from collections import defaultdict

from .goals import BEST_PEER
from .markdown import number, table
from .records import over
from .shapes import seven_shapes, title_of, work_of

LETTERS = "ABCDEFG"
CHARTED = "cumsum float32"


def seven(results, work, bits):
    """Return a work's figures for each of the seven shapes."""
    return [results.get(title_of(work, *each), {}) for each in seven_shapes(bits)]


def _ratios(figures):
    """Yield each table's heading with a workload's cell in it."""
    for other in figures.get("seconds", ()):
        if other in BEST_PEER.peers:  # which can be thousands of times behind
            yield f"{other}'s time over ours", 1 / over(figures, other)
        elif other != "ours":
            yield f"Time over {other}", over(figures, other)
    if best := BEST_PEER.of(figures):
        yield "Time over the best peer", best


def tables(results, bits):
    """Return a table for the copy and one for each peer, with a row for each work and dtype."""
    found = defaultdict(lambda: defaultdict(lambda: [""] * len(LETTERS)))
    for work in dict.fromkeys(map(work_of, results)):
        for column, figures in enumerate(seven(results, work, bits)):
            for heading, ratio in _ratios(figures):
                found[heading][work][column] = number(ratio)
    return "\n\n".join(
        table([heading, *LETTERS], [[work, *cells] for work, cells in rows.items()])
        for heading, rows in found.items()
    )
