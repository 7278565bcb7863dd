"""Every export format, with a preview to read or copy before saving."""

import re
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QTextOption
from PySide6.QtWidgets import QApplication, QDialog, QTabBar, QTextEdit, QWidget

from ...engine.core.errors import Cancelled, ShaplineError
from ...engine.exports.formats import FORMATS, Origin, export_notes, preview_rule
from ...engine.rules.model import Rule
from ..model.workspace import Workspace
from ..theme import code_font
from ..widgets.containers import MARGIN, column, row
from ..widgets.controls import button, link_button
from ..widgets.labels import Label

Save = Callable[[Rule, str, Origin, bool], None]
"""Takes the rule, the format, the origin, and whether to open the file afterwards."""

_TASK = "preview"
_PURPOSES = {
    "text": "The rule as it is printed. Shapline's commands read it back exactly.",
    "python": "A function act(obs) that needs no packages. It takes what the environment gives.",
    "c": "C99 with no heap, which also compiles as C++. Only an angle needs math.h.",
    "c-fixed": "C with 32-bit integers only, scaled from the inputs' ranges. It cannot overflow.",
    "st": "An IEC 61131-3 function block, for a PLC.",
    "matlab": "A function for MATLAB, or to paste into a MATLAB Function block in Simulink.",
    "vectors": "Inputs and expected outputs as CSV, to test the rule where it runs.",
    "runner": "A C program that runs the test vectors on the target. It includes either C export.",
    "json": "The rule's tree with names, units and bounds, for other programs to read.",
    "onnx": "A graph for ONNX runtimes. The file is binary, so this is a description of it.",
    "latex": "The rule as mathematics, for a paper.",
    "html": "One self-contained page that prints well. The file also has the plots.",
}


class ExportDialog(QDialog):
    """It keeps the rule that it was opened with, even if a run finds another meanwhile."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        rule: Rule,
        origin: Origin,
        score: QAction,
        save: Save,
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Export the rule")
        self._workspace, self._rule, self._origin = workspace, rule, origin
        self._content = ""
        self.formats = QTabBar(drawBase=False, expanding=False)
        self.formats.setAccessibleName("Format")
        for name, format in FORMATS.items():
            self.formats.setTabToolTip(self.formats.addTab(format.label), _PURPOSES[name])
        self.purpose = Label(role="muted", wrap=True)
        self.preview = QTextEdit(readOnly=True, tabChangesFocus=True)
        self.preview.setAccessibleName("Preview")
        self.caveat, self._score = Label(role="warning", wrap=True), link_button(score)
        self.copy = button("Copy", "Copy this to the clipboard", self._copy)
        self._open = button(
            "Save and open…",
            "Write the report, and show it in your browser",
            lambda: save(rule, self.format, self._origin, True),
        )
        self._save = button(
            "Save…", "Write this to a file", lambda: save(rule, self.format, self._origin, False)
        )
        self._save.setProperty("role", "primary")
        self._save.setDefault(True)
        close = button("Close", "Go back to the window", self.reject)
        caveat = row(self.caveat, self._score)
        caveat.setStretch(0, 1)
        buttons = row(self.copy, None, close, self._open, self._save)
        parts = (self.formats, self.purpose, self.preview, caveat, buttons)
        self.setLayout(column(*parts, gap=10, margin=MARGIN + 2))
        self.resize(
            min(max(860, self.formats.sizeHint().width() + 4 * MARGIN), parent.width() - 40),
            min(620, parent.height() - 60),
        )

        last = workspace.preferences.value("export format")
        self.formats.setCurrentIndex(list(FORMATS).index(last) if last in tuple(FORMATS) else 0)
        self.formats.currentChanged.connect(self._prepare)
        workspace.session.scorecard_changed.connect(self._take_scores)
        workspace.session.requirements_changed.connect(self._take_scores)
        workspace.tasks.changed.connect(self._show_caveat)
        self.finished.connect(lambda: workspace.tasks.cancel(_TASK))
        self._prepare()

    @property
    def format(self) -> str:
        return list(FORMATS)[self.formats.currentIndex()]

    def _prepare(self) -> None:
        rule, name, origin = self._rule, self.format, self._origin
        self._workspace.preferences.setValue("export format", name)
        self.purpose.setText(_PURPOSES[name])
        self._open.setVisible(name == "html")
        self._show("")
        self.preview.setPlaceholderText("Preparing…")
        self._show_caveat()

        def done(result: tuple[str, list[str]]) -> None:
            self._show(result[0])
            self.purpose.setText(" ".join([_PURPOSES[name], *result[1]]))

        self._workspace.tasks.start(
            _TASK,
            lambda job: (preview_rule(rule, name, origin), export_notes(rule, name, origin)),
            done,
            on_abort=self._refuse,
        )

    def _show(self, content: str) -> None:
        self._content, page = content, self.format == "html"
        self.preview.clear()
        self.preview.setFont(self.font() if page else code_font())
        wrap = QTextOption.WrapMode
        prose = page or FORMATS[self.format].binary
        self.preview.setWordWrapMode(wrap.WordWrap if prose else wrap.NoWrap)
        if page:
            self.preview.setHtml(_without_figures(content))
        else:
            self.preview.setPlainText(content)
        self.copy.setText("Copy")
        self.copy.setEnabled(bool(content) and not FORMATS[self.format].binary)
        for each in (self._save, self._open):
            each.setEnabled(bool(content))

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, ShaplineError):
            self.preview.setWordWrapMode(QTextOption.WrapMode.WordWrap)
            self.preview.setPlainText(str(error))
        elif not isinstance(error, Cancelled):
            self.preview.setPlaceholderText("There is no preview.")
            self._workspace.tasks.report(error)

    def _show_caveat(self) -> None:
        workspace, notes = self._workspace, []
        unscored = self._origin.scorecard is None and self._origin.held_out is None
        if workspace.editor.fault:
            notes.append("The text has a mistake, so this is the last rule that could be read.")
        if unscored and workspace.scorer.reporting:
            notes.append("Scoring the rule…")
        elif unscored and workspace.session.log:
            notes.append("This export quotes no scores: no extraction has finished on this log.")
        elif unscored:
            notes.append("This export quotes no scores: the rule has none on the report seeds.")
        self.caveat.say(" ".join(notes))
        self._score.setVisible(unscored and self._score.isEnabled())

    def _take_scores(self) -> None:
        session = self._workspace.session
        if session.rule == self._rule and session.result and self.isVisible():
            self._origin = replace(
                self._origin,
                scorecard=session.scorecard,
                extraction=session.extraction,
                versions=session.result.versions,
                project=session.project,
            )
            self._prepare()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._content)
        self.copy.setText("Copied")


def _without_figures(page: str) -> str:
    """The report as Qt can show it: it draws no inline SVG, and little of the style sheet."""
    bare = re.sub(r"<(style|figure|svg)\b.*?</\1>", "", page, flags=re.DOTALL)
    style = "td, th { padding: 2px 14px 2px 0; text-align: left } pre { white-space: pre-wrap }"
    spaced = re.sub(r"(?<=\w)(</span>)?<(b|strong)>", r"\1 <\2>", bare)
    return f"<style>{style}</style>{spaced}"
