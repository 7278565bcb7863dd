"""Colours for a rule's text."""

import re

from PySide6.QtGui import QColor, QFont, QSyntaxHighlighter, QTextCharFormat, QTextDocument

from ...engine.rules.formulas import FUNCTIONS, RECALLS
from ...engine.rules.names import Values, Vocabulary
from ...engine.rules.tokens import KEYWORDS, WORD
from ...engine.tasks.outputs import Choice
from ...engine.tasks.task import Task
from ..plots.marks import action_mark
from ..plots.plot import tinted
from ..theme import theme

# More forgiving than the parser's tokens, since a line that is being typed is often broken.
PIECE = re.compile(
    rf"""(?P<comment>(?:\#|//).*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?(?:!(?!=))?)
    |(?P<word>{WORD.pattern})
    |"(?P<quoted>(?:[^"\\]|\\.)*)"
    |\S""",
    re.VERBOSE,
)
_TIMING = re.compile(r"#:\s*(period|initial)\b")  # These change what a rule does.
_NAMES = ("word", "quoted")
_BEFORE_A_LEAF = ("", ":", "then", "else", "return")


def qt_length(text: str) -> int:
    """Qt counts in UTF-16, where some characters are two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class RuleHighlighter(QSyntaxHighlighter):
    """Keywords and numbers stand out, comments recede, and an action has its region's tint.

    A number that ``!`` holds fixed stands out from the free ones.
    ``let``, ``in`` and the functions are good names too, so their neighbours decide. A line's
    state is the output whose heading it is under, or -1.
    """

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._task: Task | None = None
        self._outputs = Vocabulary((), "a", "output")
        self._actions: dict[int, tuple[Values, int]] = {}
        theme().changed.connect(self.rehighlight)

    def set_task(self, task: Task | None) -> None:
        if task is self._task:
            return
        self._task = task
        self._outputs = Vocabulary(task.output_names if task else (), "a", "output")
        self._actions = {
            index: (Values.of_choice(task, index), task.score_spans[index].start)
            for index, output in enumerate(task.outputs if task else ())
            if task and isinstance(output, Choice)
        }
        self.rehighlight()

    def is_heading(self, word: str) -> bool:
        """Whether a word before a colon can only be an output, and no action with its score."""
        is_action = any(actions.matches(word) for actions, _ in self._actions.values())
        return bool(self._outputs.matches(word)) and not is_action

    def highlightBlock(self, text: str) -> None:
        colours, plain = theme().colours, qt_length(text) == len(text)
        pieces = list(PIECE.finditer(text))
        words = ["", *(piece[0].lower() for piece in pieces), "", ""]
        output = self.previousBlockState() if len(self._outputs.names) > 1 else 0
        defines = words[1] == "let" and words[3] in ("=", ":")
        for place, piece in enumerate(pieces):
            kind, style = piece.lastgroup, QTextCharFormat()
            last, word, following = words[place : place + 3]
            name = (piece[kind], kind == "quoted") if kind in _NAMES else None
            if kind == "comment" and _TIMING.match(word):
                style.setForeground(QColor(colours.accent))
            elif kind == "comment":
                style.setForeground(QColor(colours.muted))
            elif kind == "number" and word.endswith("!"):
                style.setForeground(QColor(colours.warning))
                style.setBackground(QColor(colours.warning_fill))
                style.setFontWeight(QFont.Weight.Bold)
            elif kind == "number":
                style.setForeground(QColor(colours.good))
            elif word in KEYWORDS or (defines and place == 0) or (word, following) == ("in", "("):
                style.setForeground(QColor(colours.accent))
                style.setFontWeight(QFont.Weight.Bold)
            elif word in (*FUNCTIONS, *RECALLS) and following == "(":
                style.setForeground(QColor(colours.accent))
            elif defines and place == 1:
                style.setFontWeight(QFont.Weight.Bold)
                output = -1
            elif name and (heading := self._heading(name, piece.start(), last, following)):
                style.setFontWeight(QFont.Weight.Bold)
                output = heading[0]
            elif name and last in _BEFORE_A_LEAF and output in self._actions:
                actions, first = self._actions[output]
                for action in actions.matches(*name)[:1]:
                    style.setBackground(tinted(action_mark(first + action).colour, 0.28))
            start = piece.start() if plain else qt_length(text[: piece.start()])
            self.setFormat(start, qt_length(piece[0]), style)
        self.setCurrentBlockState(output)

    def _heading(self, name: tuple[str, bool], start: int, last: str, following: str) -> list[int]:
        """The output that a word names, if it is in a heading or on the left of a formula."""
        is_listed = following in (":", ",") and (start == 0 or last == ",")
        is_assigned = following == "=" and last in (*_BEFORE_A_LEAF, ",", ";")
        # With one choice, a0 before a colon is an action and its score.
        is_score = len(self._outputs.names) == 1 and self._actions and name[0].lower() == "a0"
        return self._outputs.matches(*name) if (is_listed or is_assigned) and not is_score else []
