"""Tables in Markdown."""


def table(header, rows):
    first, *others = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])


def number(value):
    """Return a ratio with two decimals, or as many as its size calls for."""
    if value < 0.01:
        return f"{value:.1g}"
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
