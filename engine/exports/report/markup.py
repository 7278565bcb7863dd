"""Pieces of HTML. Whatever takes text escapes it."""

import html
from collections.abc import Iterable, Sequence

from ...rules.names import printable


def escape(text: object) -> str:
    return html.escape(printable(str(text)))


def amount(value: float, sign: str = "") -> str:
    """A return, or a difference of returns."""
    decimals = 3 if 0 < abs(value) < 1 else 2 if 0 < abs(value) < 10 else 1
    return f"{value:{sign},.{decimals}f}".replace("-", "−")


def short(value: float) -> str:
    return f"{value + 0.0:{',.0f' if 1e4 <= abs(value) < 1e9 else '.4g'}}".replace("-", "−")


def element(tag: str, text: object, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"


def section(title: str, *parts: str) -> str:
    """Nothing, if it has no parts."""
    return (
        "\n".join(["<section>", element("h2", title), *parts, "</section>"]) if any(parts) else ""
    )


def table(head: Sequence[str], rows: Iterable[Sequence[object]], kind: str = "numbers") -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(element(tag, cell) for cell in cells)}</tr>"

    heading = f"<thead>{row('th', head)}</thead>" if head else ""
    body = "\n".join(row("td", cells) for cells in rows)
    return f'<table class="{kind}">{heading}<tbody>\n{body}\n</tbody></table>'


def figure(content: str, caption: str) -> str:
    return f"<figure>{content}{element('figcaption', caption)}</figure>"


def side_by_side(*figures: str) -> str:
    return f'<div class="pair">{"".join(figures)}</div>' if any(figures) else ""
