"""The tables of the seven shapes, as the manual has them."""

from collections import defaultdict

from .markdown import number, table
from .records import over
from .shapes import seven_shapes, title_of, work_of

LETTERS = "ABCDEFG"


def seven(results, work, bits):
    """Return a work's figures for each of the seven shapes."""
    return [results.get(title_of(work, *each), {}) for each in seven_shapes(bits)]


def tables(results, bits):
    """Return a table for the copy and one for each peer, with a row for each work and dtype."""
    rows = defaultdict(list)
    for work in dict.fromkeys(map(work_of, results)):
        cells = seven(results, work, bits)
        for other in dict.fromkeys(name for each in cells for name in each.get("seconds", ())):
            ratios = [over(each, other) for each in cells]
            rows[other].append([work, *(number(each) if each else "" for each in ratios)])
    rows.pop("ours", None)
    return "\n\n".join(table([f"Time over {other}", *LETTERS], rows[other]) for other in rows)
