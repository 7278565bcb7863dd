"""Figures as SVG, through matplotlib. It is imported only when one is drawn."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..rules.names import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK = "#1d2129"

_STYLE: Any = {
    "text.parse_math": False,  # A name with two dollar signs is a name.
    "svg.fonttype": "none",  # Text stays text: it can be searched, and may be in any script.
    "svg.hashsalt": "shapline",  # The same figure gives the same bytes.
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#ccd0d9",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceef3",
    "xtick.color": "#606775",
    "ytick.color": "#606775",
    "legend.frameon": False,
    "savefig.dpi": 200,  # Of the parts that are too dense for vectors.
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_drawing = threading.Lock()  # matplotlib's settings are global, and the window has threads.


def svg_of(draw: Callable[["Figure"], None], width: float, height: float) -> str:
    """What ``draw`` puts on a figure of so many inches. The user's own style has no say."""
    with _drawing:
        from matplotlib import style
        from matplotlib.figure import Figure

        with style.context(["default", _STYLE]), warnings.catch_warnings():
            # The viewer's fonts draw the text. This one only measures it.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            draw(figure := Figure((width, height), layout="constrained"))
            figure.savefig(content := io.StringIO(), format="svg", metadata=_NO_METADATA)
    return content.getvalue()


def fitted(words: str, longest: int) -> str:
    """On one line, and cut to so many characters."""
    words = printable(words)
    return words if len(words) <= longest else f"{words[: longest - 1]}…"
