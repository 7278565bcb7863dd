"""Everything that the user can ask for. Menu, button and shortcut share one action."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from ..engine.core.log import shapline_version
from ..engine.rules.text import format_rule
from .dialogs.files import FileDialogs
from .dialogs.messages import tell
from .dialogs.shortcuts import show_shortcuts
from .log_wording import NEEDS_SIMULATOR
from .model.workspace import Workspace
from .opening import Opening
from .plot_saving import PlotSaving
from .saving import Saving
from .theme import theme
from .tour.offer import TourOffer

Key = QKeySequence.StandardKey


class Commands(QObject):
    """To add a command, `add` it here with when it applies, and put it in menus.py."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self.files = FileDialogs(window, workspace.preferences)
        self.saving = Saving(window, workspace, self.files)
        self.opening = Opening(window, workspace, self.files, self.saving)
        self.plot_saving = PlotSaving(window, workspace, self.files)
        self._add_file_commands()
        self._add_edit_commands()
        self._add_agent_commands()
        self._add_run_commands()
        self._add_playback_commands()
        self._add_debugging_commands()
        self.shortcuts = self.add(
            "&Keyboard shortcuts",
            "List the keys",
            lambda: show_shortcuts(window, self._conditions),
            Key.HelpContents,
        )
        self.tour_offer = TourOffer(window, workspace, self.extract)
        self.opening.began.connect(self.tour_offer.offer)
        self.tour = self.add(
            "&How this rule was found", "The method's steps, on this agent", self.tour_offer.begin
        )
        self.about = self.add("&About Shapline", "What this program is", self._show_about)

        self._simulated = {a: a.toolTip() for a in (self.score, self.watch_worst, self.save_gif)}
        session, player = workspace.session, workspace.player
        for signal in (
            session.loaded_changed,
            session.results_changed,
            session.rule_changed,
            workspace.editor.changed,
            workspace.scorer.changed,
            workspace.tasks.changed,
            player.recording_changed,
            player.controls_changed,
            theme().changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def add(
        self,
        text: str,
        tip: str,
        do: Callable[[], object],
        keys: Key | str = "",
        when: Callable[[], object] = lambda: True,
    ) -> QAction:
        action = QAction(text, self)
        action.setIconText(text.replace("&", ""))
        action.setIconVisibleInMenu(False)
        action.setShortcut(QKeySequence(keys))
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{tip} ({shortcut})" if shortcut else tip)
        action.triggered.connect(lambda: do())
        self._conditions[action] = when
        return action

    def _add_file_commands(self) -> None:
        session, opening, saving = self._workspace.session, self.opening, self.saving
        self.open = self.add(
            "&Open…", "Open an agent, a log or a project", opening.open_file, Key.Open
        )
        self.open_log = self.add(
            "Open a &log…", "Find a rule in recorded columns", opening.logs.choose_files, "Ctrl+L"
        )
        self.open_folder = self.add(
            "Open &folder…", "Open an RL Zoo or Hugging Face folder", opening.open_folder
        )
        self.open_function = self.add(
            "Open &Python function…", "Explain any function as an agent", opening.open_function
        )
        self.save = self.add(
            "&Save", "Save agent and results", saving.save, Key.Save, lambda: session.loaded
        )
        self.save_as = self.add(
            "Save &as…", "Save a copy", saving.save_as, "Ctrl+Shift+S", lambda: session.loaded
        )
        self.export = self.add(
            "&Export…",
            "Preview, copy or save the rule as code or a report",
            lambda: saving.export(self.score),
            "Ctrl+E",
            lambda: session.rule,
        )
        self.copy_rule = self.add(
            "&Copy rule", "Copy the rule", self._copy_rule, "Ctrl+Shift+C", lambda: session.rule
        )
        self.copy_rule.setIconText("Copy")
        self.quit = self.add("&Quit", "Close Shapline", self._window.close, "Ctrl+Q")

    def _add_edit_commands(self) -> None:
        session, editor = self._workspace.session, self._workspace.editor

        def is_sound() -> bool:
            return editor.is_sound

        self.undo = self.add(
            "&Undo", "Undo a change to the rule", session.undo, Key.Undo, lambda: session.can_undo
        )
        self.redo = self.add(
            "&Redo",
            "Make that change again",
            session.redo,
            "Ctrl+Shift+Z",
            lambda: session.can_redo,
        )
        self.redo.setShortcuts([self.redo.shortcut(), QKeySequence("Ctrl+Y")])
        self.go_to_fault = self.add(
            "&Go to the mistake", "Put the cursor on it", lambda: None, "F8", lambda: editor.fault
        )
        self.tidy = self.add(
            "&Tidy the text",
            "Lay the rule out as it prints, without comments",
            editor.tidy,
            "Ctrl+Shift+F",
            lambda: is_sound() and session.text is not None,
        )
        self.prune = self.add(
            "Remove &dead branches",
            "Remove the branches that no state within the observation bounds can reach",
            editor.prune,
            when=is_sound,
        )
        self.fail_safe = self.add(
            "Fail-&safe…",
            "Set what the rule does when an input is missing, not finite or out of range",
            self._ask_fail_safe,
            when=is_sound,
        )
        self.rename = self.add(
            "Re&name a quantity",
            "Give it a new name in the rule, the plots, the checks and every export",
            lambda: None,
            "F2",
            lambda: is_sound() and session.rule and session.rule.quantities,
        )
        self.refit_to_agent, self.refit_to_return = (
            self.add(text, tip, partial(self._workspace.extractor.refit, method), keys, is_sound)
            for text, tip, method, keys in (
                (
                    "Refit to the &agent",
                    "Keep the rule's shape, and fit its numbers so that it acts as the agent does",
                    "faithful",
                    "F5",
                ),
                (
                    "Refit to r&eturn",
                    "Keep the rule's shape, and tune its numbers for the highest return",
                    "tuned",
                    "Shift+F5",
                ),
            )
        )
        self.refit_to_agent.setIconText("to agent")
        self.refit_to_return.setIconText("to return")
        self.words = self.add(
            "Read the rule in &words",
            "A sentence for each branch",
            lambda: None,
            "F4",
            lambda: session.rule,
        )
        self.go_back = self.add(
            "Go &back",
            "Go back to the rule from before the last edit or refit",
            session.go_back,
            when=lambda: session.before,
        )
        self.new_check = self.add(
            "Chec&k a statement",
            "Prove something of the rule",
            lambda: None,
            "Ctrl+K",
            lambda: session.rule,
        )

    def _add_agent_commands(self) -> None:
        session, opener, opening = self._workspace.session, self._workspace.opener, self.opening
        self.environment = self.add(
            "En&vironment…",
            "Run the agent in another environment, or with other arguments",
            opening.choose_environment,
            when=lambda: session.loaded and not session.unconfirmed_code,
        )
        self.normalization = self.add(
            "&Normalisation file…",
            "Give the VecNormalize file, or the mean and variance, that the agent was trained with",
            opening.choose_normalization,
            when=lambda: opener.request and opener.request.file and not session.log,
        )
        self.activation = self.add(
            "&Activation…",
            "Play each way of running a file of weights, and choose one",
            opening.choose_activation,
            when=lambda: opener.has_drafts,
        )
        self.names = self.add(
            "Na&mes and units…",
            "Name the features, the outputs and their actions",
            opening.edit_names,
            when=lambda: session.editable,
        )
        self.log_columns = self.add(
            "The log's &columns…",
            "Choose its inputs, outputs, time and episode again",
            opening.logs.revise,
            when=lambda: session.log and opening.logs.paths,
        )
        self.allow_code = self.add(
            "A&llow the project's code…",
            "Let this project's Python run",
            opening.confirm_code,
            when=lambda: session.unconfirmed_code,
        )

    def _add_run_commands(self) -> None:
        session, tasks = self._workspace.session, self._workspace.tasks
        extractor = self._workspace.extractor
        self.extract = self.add(
            "&Extract",
            "Find a small rule that acts like the agent",
            extractor.extract,
            "Ctrl+R",
            lambda: session.extractable,
        )
        self.keep_searching = self.add(
            "&Keep searching",
            "Go on from this result, for as long again or as Advanced says",
            extractor.keep_searching,
            "Ctrl+Shift+R",
            lambda: session.runnable and session.extraction and not session.extraction.why_final(),
        )
        self.score = self.add(
            "Sco&re on the report seeds",
            "Run agent and rule on the fresh episodes that reports and exports quote",
            self._workspace.scorer.report,
            when=lambda: (
                session.runnable
                and session.result
                and not (session.scorecard or tasks.get("score"))
            ),
        )
        self.experiment = self.add(
            "Reproduce the paper's e&xperiment",
            "Run the published method on the bundled agents of two tasks and three algorithms",
            self._workspace.experiment.run,
            when=lambda: not self._workspace.experiment.running,
        )
        self.experiment.setIconText("Reproduce")
        self.stop = self.add(
            "&Stop and keep the best",
            "End early, with the best found so far",
            lambda: tasks.stop(tasks.shown.name) if tasks.shown else None,
            "Ctrl+.",
            lambda: tasks.shown and tasks.shown.stoppable and not tasks.shown.job.stopping,
        )
        self.cancel = self.add(
            "&Cancel",
            "Abandon this job",
            lambda: tasks.cancel(tasks.shown.name) if tasks.shown else None,
            "Shift+Esc",
            lambda: tasks.shown and tasks.shown.cancellable,
        )

    def _add_playback_commands(self) -> None:
        player = self._workspace.player

        def add(text: str, tip: str, do: Callable[[], None], keys: str) -> QAction:
            return self.add(text, tip, do, keys, lambda: player.recording)

        self.play = add("&Play", "Play or pause", player.toggle, "Ctrl+P")
        self.restart = add("Res&tart", "Go to the start", lambda: player.seek(0), "Alt+Home")
        self.step_back = add("Step &back", "One step back", lambda: player.step_by(-1), "Ctrl+[")
        self.step = add("Step &forward", "One step on", lambda: player.step_by(1), "Ctrl+]")

    def _add_debugging_commands(self) -> None:
        session, player = self._workspace.session, self._workspace.player
        scorer = self._workspace.scorer
        self.next_disagreement, self.previous_disagreement = (
            self.add(text, tip, partial(player.jump, forward), keys, lambda: player.disagreements)
            for text, tip, forward, keys in (
                ("&Next disagreement", "Go to where agent and rule next differ", True, "F3"),
                ("Pre&vious disagreement", "Go to where they last differed", False, "Shift+F3"),
            )
        )
        self.watch_worst = self.add(
            "Watch the rule's &worst episode",
            "Play the episode in which the rule earned least, beside the agent",
            lambda: player.watch(scorer.scores.card.rule.worst_seed) if scorer.scores else None,
            when=lambda: session.runnable and scorer.scores and not scorer.stale,
        )
        self.watch_worst.setIconText("Watch the worst")
        self.save_gif = self.add(
            "Save playback as &GIF…",
            "Save both episodes, side by side, as an animated GIF",
            self.saving.save_gif,
            when=lambda: player.recording and not (player.no_frames or session.log),
        )
        self.save_gif.setIconText("GIF…")

    def _refresh(self) -> None:
        for action, applies in self._conditions.items():
            action.setEnabled(bool(applies()))
        self.refit_to_agent.setIconText("to log" if self._workspace.session.log else "to agent")
        for action, tip in self._simulated.items():
            action.setToolTip(NEEDS_SIMULATOR if self._workspace.session.log else tip)
        playing = self._workspace.player.playing
        self.play.setText("&Pause" if playing else "&Play")
        self.play.setIconText("Pause" if playing else "Play")
        for action, name in (
            (self.play, "pause" if playing else "play"),
            (self.restart, "restart"),
            (self.step_back, "step-backward"),
            (self.step, "step-forward"),
            (self.previous_disagreement, "previous"),
            (self.next_disagreement, "next"),
            (self.undo, "undo"),
            (self.redo, "redo"),
        ):
            icon = theme().icon(name)
            if icon.cacheKey() != action.icon().cacheKey():  # Setting one lays the button out anew.
                action.setIcon(icon)

    def _ask_fail_safe(self) -> None:
        from .dialogs.fail_safe import FailSafeDialog

        if rule := self._workspace.session.rule:
            FailSafeDialog(self._window, rule, self._workspace.editor.set_fail_safe).open()

    def _copy_rule(self) -> None:
        if rule := self._workspace.session.rule:
            QApplication.clipboard().setText(format_rule(rule))

    def _show_about(self) -> None:
        tell(
            self._window,
            f"Shapline {shapline_version()}",
            "Turns a trained reinforcement-learning agent into a rule that fits on a screen.\n\n"
            "It builds on Li, Siddique and Cao, “From Explainability to Interpretability: "
            "Interpretable Policies in Reinforcement Learning Via Model Explanation” (2025).",
        )
