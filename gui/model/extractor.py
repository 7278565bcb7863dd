"""Running a method on the agent, refitting a rule to it, and scoring the agent itself."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ...engine.boundaries.analysis import Analysis
from ...engine.core.errors import ShaplineError
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.methods.forecast import Forecast
from ...engine.methods.registry import METHODS
from ...engine.methods.results import Extraction, Form, Settings, TradeOff
from ...engine.projects.versions import Versions, installed_versions
from ...engine.rollouts.seeds import report_seeds
from ...engine.scores.reference import AGENT
from ...engine.scores.scorecard import Score
from ...engine.scores.scoring import score_agent
from ...engine.shapley.explanation import Explanation
from .runs import Run, result_for
from .scorer import ready_to_show
from .session import Session
from .tasks import Tasks

# Enough to show a wrong set-up, and quick.
BASELINE_EPISODES = 20
_STATES_FOR_A_TYPED_RULE = 1000


class Extractor(QObject):
    """``settings`` are those of the next run.

    With ``rule_comes_first``, the next agent is scored only once a run has shown a rule.
    """

    refit_refused = Signal(str)
    """Why the rule could not be refitted. It goes beside the text that would mend it."""

    forecast_came = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.settings = Settings()
        self._session, self._tasks, self._pool = session, tasks, pool
        self._explained = self.rule_comes_first = False
        session.agent_changed.connect(self._abandon)
        session.loaded_changed.connect(self._score_agent)
        for signal in (session.loaded_changed, session.results_changed):
            signal.connect(self._explain_agent)

    def extract(self, then: Callable[[], None] | None = None, budget: int | None = None) -> None:
        """Start a run, in place of any that is under way. If it finishes, call ``then``."""
        self._start(Run(replace(self.settings, budget=budget or self.settings.budget)), then)

    def extract_in(self, form: Form) -> None:
        """Repeat the chosen run in another form."""
        assert self._session.extraction
        self._start(Run(replace(self._session.extraction.settings, form=form, ended_at=None)))

    def keep_searching(self) -> None:
        """Continue the chosen run. The outcome is a new result, so the old one stays."""
        earlier = self._session.extraction
        assert earlier
        settings = earlier.continued(budget=self.settings.budget, seconds=self.settings.seconds)
        given = earlier.rule if earlier.given else None
        self._start(Run(settings, None, earlier.analysis, earlier.trade_off, None, given, earlier))

    def refit(self, method: str) -> None:
        """Fit the chosen rule's numbers. The outcome is a new result, so the old one stays."""
        session = self._session
        has_environment = session.loaded and session.loaded.environment
        if session.unconfirmed_code:
            self.refit_refused.emit(
                "A refit runs the project's code. Allow that first, in the Agent menu."
            )
        elif not session.extractable or (METHODS[method].departs and not has_environment):
            self.refit_refused.emit(
                "A refit needs an environment to run in. Give one under Agent ▸ Environment."
            )
        elif not (METHODS[method].departs or session.reference == AGENT or session.log):
            self.refit_refused.emit("This project has no agent to fit to. Refit to return instead.")
        else:
            settings = replace(self.settings, method=method, refit=True)
            self._start(Run(settings, session.explanation, session.analysis, given=session.rule))

    def repair(self, afresh: bool, budget: int, max_terms: int | None) -> None:
        """Tune for the requirements first: from the agent, or else from the chosen rule."""
        session = self._session
        settings = replace(
            self.settings, method="tuned", budget=budget, requirements=session.requirements
        )
        if afresh:
            self._start(Run(replace(settings, max_terms=max_terms)))
        else:
            settings = replace(settings, refit=True)
            self._start(Run(settings, session.explanation, session.analysis, given=session.rule))

    def _start(self, run: Run, then: Callable[[], None] | None = None) -> None:
        loaded, before = self._session.loaded, self._session.rule
        if loaded is None or not self._session.extractable:
            return

        def work(job: Job) -> tuple[Extraction, Versions]:
            from ...engine.methods.continuing import keep_searching
            from ...engine.methods.extract import extract
            from ...engine.methods.refit import refit

            given = (loaded.agent, loaded.environment, run.settings, self._pool, job)
            if run.earlier:
                extraction = keep_searching(run.earlier, *given)
            elif run.given:
                extraction = refit(run.given, *given)
            else:
                extraction = extract(*given, before=before)
            if extraction.scorecard:
                ready_to_show(extraction.scorecard)
            return extraction, installed_versions()

        self._session.set_run(run)
        self._tasks.start(
            "extract",
            work,
            lambda found: self._finish(*found, then),
            label="Starting",
            on_partials=self._advance,
            on_abort=self._abort,
            stoppable=True,
        )

    def _score_agent(self) -> None:
        session, loaded = self._session, self._session.loaded
        if self.rule_comes_first:
            self.rule_comes_first = False
            return
        if not (loaded and session.runnable) or session.baseline or self._tasks.get("baseline"):
            return

        def work(job: Job) -> Score:
            spec, seeds = loaded.required_environment(), report_seeds(BASELINE_EPISODES)
            return score_agent(spec, loaded.agent, seeds, self._pool, job)

        label = f"Scoring {session.reference.name}"
        self._tasks.start("baseline", work, session.set_baseline, label=label)

    def _explain_agent(self) -> None:
        """A rule that was typed before any run needs states, to be drawn and dragged among."""
        session, loaded = self._session, self._session.loaded
        if self._explained or session.explanation:
            return
        if not (loaded and session.runnable and session.result):
            return
        self._explained = True

        def work(job: Job) -> Explanation:
            from ...engine.methods.explain import explain_agent

            count = _STATES_FOR_A_TYPED_RULE
            return explain_agent(loaded.agent, loaded.environment, self._pool, job, count=count)

        def abort(error: Exception) -> None:
            # Scoring meets the same fault and names it, without a box to interrupt the typing.
            if not isinstance(error, ShaplineError):
                self._tasks.report(error)

        self._tasks.start(
            "explain", work, session.set_explanation, label="Explaining the agent", on_abort=abort
        )

    def _abandon(self) -> None:
        self._explained = False
        self._tasks.cancel("extract", "baseline", "explain")

    def _advance(self, partials: list[object]) -> None:
        run = self._session.run
        assert run
        first_rule = not run.trade_off and any(isinstance(each, TradeOff) for each in partials)
        for partial in partials:
            match partial:
                case Explanation():
                    run = replace(run, explanation=partial)
                case Analysis():
                    run = replace(run, analysis=partial)
                case TradeOff():
                    run = replace(run, trade_off=partial)
                case Forecast():
                    run = replace(run, forecast=partial)
        self._session.set_run(run)
        if any(isinstance(each, Forecast) for each in partials):
            self.forecast_came.emit()
        if first_rule:
            self._score_agent()

    def _finish(
        self, extraction: Extraction, versions: Versions, then: Callable[[], None] | None
    ) -> None:
        run = self._session.run
        assert run
        result = result_for(extraction, run.picked or extraction.rule)
        self._session.add_result(replace(result, versions=versions))
        if then:
            then()

    def _abort(self, error: Exception) -> None:
        run = self._session.run
        self._session.set_run(None)
        if run and run.given and isinstance(error, ShaplineError):
            self.refit_refused.emit(str(error))
        else:
            self._tasks.report(error)
