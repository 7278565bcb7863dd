"""The runs so far, and the trade-off between size and quality in the chosen one."""

from PySide6.QtWidgets import QWidget

from ...engine.projects.project import Result
from ..model.workspace import Workspace
from ..plots.trade_off import TradeOffPlot
from ..theme import theme
from ..widgets.containers import column, row
from ..widgets.controls import Choice
from ..widgets.deferred import Deferred
from ..widgets.labels import Label
from ..widgets.lazy import Lazy
from ..widgets.legend import Legend
from ..wording import counted, environment_text, number

_PLOT_LINES = (6, 8)
_SMALL_WINDOW_LINES = 56


class ResultsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = session = workspace.session
        self.runs = Choice("Results")
        self.runs.setToolTip("The runs so far. Choose one to see its rule.")
        self.runs.activated.connect(session.choose)
        self.returns, self.agreement = self._plot(False), self._plot(True)
        self.legend = Legend()
        self.hint = Label("Click a point to pick that rule.", "muted")
        self.reason = Label(wrap=True)
        plots = column(self.returns, self.agreement, self.legend, gap=2)
        heading = row(Label("Results", "heading"), None, self.hint)
        self.setLayout(column(heading, self.runs, plots, self.reason, gap=6))
        self._update = Deferred(self, self._refresh)
        for signal in (
            session.results_changed,
            session.trade_off_changed,
            session.rule_changed,
            theme().changed,
        ):
            signal.connect(self._update.request)
        self._refresh()

    def grow_with(self, window_height: int) -> None:
        """The plots take the lines that a tall window has to spare, up to twice their height."""
        line = self.fontMetrics().height()
        spare = max(window_height / line - _SMALL_WINDOW_LINES, 0)
        scale = min(1 + spare / sum(_PLOT_LINES), 2)
        for plot, lines in zip((self.returns, self.agreement), _PLOT_LINES, strict=True):
            plot.setFixedHeight(int(lines * line * scale))

    def _plot(self, agreement: bool) -> Lazy[TradeOffPlot]:
        def build() -> TradeOffPlot:
            plot = TradeOffPlot(agreement)
            plot.picked.connect(self._session.set_rule)
            return plot

        return Lazy(build)

    def _refresh(self) -> None:
        session, trade_off = self._session, self._session.trade_off
        entries = [(_title(i, result), i) for i, result in enumerate(session.results)]
        if session.run:
            doing = "refitting" if session.run.given else "running"
            entries.append((f"{len(entries) + 1}. {session.run.settings.method}, {doing}…", -1))
        self.runs.offer(entries, -1 if session.run else session.current)
        self.runs.setEnabled(not session.run)
        self.setVisible(bool(entries))
        for part in (self.returns, self.agreement, self.legend):
            part.setVisible(trade_off is not None)
        self.returns.setVisible(trade_off is not None and not session.log)
        self.hint.setVisible(
            bool(trade_off and len(trade_off.candidates) + bool(trade_off.paper) > 1)
        )
        self.reason.say(_reason(session.result) if session.result else "")
        if trade_off:
            self.returns.content.present(trade_off, session.rule)
            self.agreement.content.has_returns = not session.log
            self.agreement.content.present(trade_off, session.rule)
            plot = self.agreement if session.log else self.returns
            keys, reword = plot.content.keys, session.reference.reword
            self.legend.set_keys([(glyph, colour, reword(text)) for glyph, colour, text in keys])


def _reason(result: Result) -> str:
    found = result.extraction
    if found and found.elsewhere and found.scorecard:
        return f"These plots were measured elsewhere, in {environment_text(found.elsewhere)}."
    if not (found and found.trade_off.reason and len(found.trade_off.candidates) > 1):
        return ""
    is_chosen = result.rule.shape == found.rule.shape
    which = "this rule" if is_chosen else f"the run chose {counted(found.rule.terms, 'term')}"
    return f"Why {which}: {found.trade_off.reason}"


def _title(index: int, result: Result) -> str:
    parts = [f"{index + 1}. {result.method}", counted(result.rule.terms, "term")]
    if result.scorecard:
        parts.append(number(result.scorecard.rule.mean))
    elif result.elsewhere:
        parts.append("scored elsewhere")
    return " · ".join(parts)
