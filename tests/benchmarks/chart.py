"""The manual's chart: a float32 `cumsum` of every shape, by us and by each peer."""

import matplotlib as mpl
from matplotlib.figure import Figure

from .goals import CHARTED
from .shapes import all_shapes, title_of

STYLES = {
    "ours": ("cumaccess", "#0072b2", "o"),
    "numpy": ("NumPy", "#d55e00", "s"),
    "cupy": ("CuPy", "#009e73", "s"),
    "torch": ("PyTorch", "#cc79a7", "^"),
    "jax": ("JAX", "#e69f00", "D"),
    "cub": ("CUB", "#000000", "x"),
}
TITLES = {"cpu": "CPU", "cuda": "GPU"}


def _label(shape, axis):
    sizes = (
        f"2^{size.bit_length() - 1}" if size > 2**14 and size.bit_count() == 1 else str(size)
        for size in shape
    )
    return " x ".join(sizes) + f", axis {axis}" * (len(shape) > 1)


def _panel(axes, engine, results):
    shapes = all_shapes(engine)
    cells = [results.get(title_of(CHARTED, *each), {}).get("seconds", {}) for each in shapes]
    for name, (label, color, marker) in STYLES.items():
        points = [
            (each[name] / each["copy"], row) for row, each in enumerate(cells) if name in each
        ]
        if points:
            ratios, rows = zip(*points, strict=True)
            size = 8 if name == "ours" else 5
            axes.plot(ratios, rows, marker, color=color, label=label, markersize=size)
    axes.set_yticks(range(len(shapes)), [_label(*each) for each in shapes])
    axes.set(xscale="log", ylim=(len(shapes) - 0.5, -0.5))
    axes.axhline(len(shapes) / 2 - 0.5, color="gray", linewidth=0.5)  # below the round ones
    axes.set_title(TITLES[engine], loc="left", weight="bold")
    axes.xaxis.set_major_locator(
        mpl.ticker.LogLocator(subs=(1,) if engine == "cuda" else (1, 2, 5))
    )
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_locator(mpl.ticker.NullLocator())
    axes.axvline(1, color="gray", linewidth=1, zorder=0)
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def draw(suites, path):
    """Save a panel for each engine that was run."""
    engines = [engine for engine in TITLES if engine in suites]
    # Text as text keeps an SVG small, and with no date or salt it changes only with data.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure((7.5, 0.4 + 3.2 * len(engines)), layout="constrained")
        panels = figure.subplots(len(engines), squeeze=False)[:, 0]
        for axes, engine in zip(panels, engines, strict=True):
            _panel(axes, engine, suites[engine])
        panels[-1].set_xlabel("Time of a float32 cumsum over that of a copy (lower is better)")
        figure.savefig(path, metadata={"Date": None})
