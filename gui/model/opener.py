"""Opening agents and projects, and changing what an agent is set up with."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ...engine.agents.agent import LoadedAgent
from ...engine.agents.examples import PREFIX
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.environments.spec import EnvSpec
from ...engine.opening.inputs import input_files
from ...engine.opening.names import reads_alike, with_names_of
from ...engine.opening.opened import Opened
from ...engine.opening.question import ASK, Undecided
from ...engine.opening.request import Request
from ...engine.projects.project import Project
from ...engine.tasks.task import Task
from .document import Document
from .scorer import ready_to_show
from .session import Session
from .tasks import Tasks

_OF_WEIGHTS = ("PyTorch", "TorchScript", "Keras")

Guard = Callable[[Callable[[], None]], None]


class Opener(QObject):
    """The session changes only once opening has succeeded, so a bad file loses nothing.

    ``request`` is how the present agent was opened, or None if it came from a project.
    """

    opened = Signal()
    output_needed = Signal(object, object)
    """The request, and the outputs of its ONNX file to choose among."""
    undecided = Signal(object, object)
    """The request, and the `Undecided` with which its file of weights answered."""

    def __init__(self, session: Session, document: Document, tasks: Tasks, pool: WorkerPool):
        super().__init__()
        self.request: Request | None = None
        self._session, self._document, self._tasks, self._pool = session, document, tasks, pool
        self._inputs: tuple[Path, ...] = ()

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that nothing may overwrite. A project's own is not one: it is saved again."""
        from ...engine.agents.storage import named_code

        loaded = self._session.loaded
        return (*self._inputs, *input_files(None, named_code(loaded) if loaded else ()))

    @property
    def has_drafts(self) -> bool:
        """Whether the agent came from a file of weights, which may not say how to run them."""
        agent = self._session.loaded.agent if self._session.loaded else None
        return bool(self.request) and getattr(agent, "algorithm", "") in _OF_WEIGHTS

    def open(
        self, request: Request, then: Callable[[], None] | None = None, recovering: bool = False
    ) -> None:
        """``recovering``: the source is a recovery file, and no file of the user's."""

        def done(opened: Opened) -> None:
            self.take(opened, recovering)
            if then:
                then()

        def abort(error: Exception) -> None:
            if isinstance(error, Undecided):
                self.undecided.emit(request, error)
            elif choices := getattr(error, "choices", None):
                self.output_needed.emit(request, tuple(choices))
            else:
                self._tasks.report(error)

        name = request.file.name if request.file else request.source.removeprefix(PREFIX)
        self._tasks.start(
            "open",
            lambda job: _read(request, self._pool),
            done,
            label="Recovering" if recovering else f"Opening {name}",
            on_abort=abort,
        )

    def set_environment(self, environment: EnvSpec, guard: Guard = lambda then: then()) -> None:
        """Run the same agent in another environment. Its results stay, as scored elsewhere.

        Rules that cannot be read there go, and ``guard`` is asked first.
        """
        loaded = self._session.loaded
        assert loaded

        def work(job: Job) -> LoadedAgent:
            from ...engine.agents.opening import with_environment
            from ...engine.opening.doubts import with_doubts_played

            moved = with_environment(loaded, environment, self._pool)
            moved = with_doubts_played(moved, self._pool)
            if loaded.environment and loaded.environment.is_called(environment.name):
                return moved.with_task(with_names_of(loaded.task, moved.task))  # The user's own.
            return moved

        def done(rebound: LoadedAgent) -> None:
            from ...engine.opening.projects import moved_project

            project, draft = self._session.project, self._session.text
            assert project
            if not _suits(loaded.task, rebound.task):
                guard(lambda: start_afresh(rebound))
                return
            load(moved_project(project, rebound))
            if project.results or self._document.path:
                self._document.mark_modified()
            if draft and not project.results:
                self._session.edit_rule(None, text=draft)

        def start_afresh(rebound: LoadedAgent) -> None:
            load(Project(rebound, (), 0, requirements=self._session.requirements))
            self._document.mark_clean(None)

        def load(project: Project) -> None:
            if self.request:
                self.request = replace(self.request, environment=environment)
            self._session.load(project)
            loaded.agent.close()

        self._tasks.start("open", work, done, label=f"Making {environment.name}")

    def set_normalization(self, path: Path) -> None:
        """Open the agent again, with this VecNormalize file."""
        assert self.request and self._session.loaded
        environment = self._session.loaded.environment
        self.open(replace(self.request, environment=environment, normalize=path))

    def ask_activation(self) -> None:
        """Play the candidates again, for the user to choose among."""
        assert self.request and self._session.loaded
        environment = self._session.loaded.environment
        self.open(replace(self.request, environment=environment, activation=ASK))

    def take(self, opened: Opened, recovering: bool = False) -> None:
        """Put what has been opened in place of the present agent."""
        assert opened.loaded
        request, replaced = opened.request, self._session.loaded
        self.request, self._inputs = (None, ()) if opened.project else (request, opened.inputs)
        self._session.load(opened.project or Project(opened.loaded, (), 0), opened.untrusted)
        if replaced:
            replaced.agent.close()
        if recovering:
            self._document.adopt(request.path)
        else:
            self._document.mark_clean(request.file if opened.project else None)
            if request.file:
                self._document.remember(request.anchored)
        self.opened.emit()


def _suits(before: Task, after: Task) -> bool:
    """Whether a rule for one task means the same in the other."""
    ours, theirs = (
        ([(each.name, each.values) for each in task.features], task.output_names, task.score_names)
        for task in (before, after)
    )
    return ours == theirs and reads_alike(before, after)


def _read(request: Request, pool: WorkerPool) -> Opened:
    from ...engine.opening.policy import open_policy

    # A rule's own file has no agent to show beside it.
    opened = open_policy(replace(request, wanted="agent"), pool)
    for result in opened.project.results if opened.project else ():
        if scorecard := result.extraction.scorecard if result.extraction else result.scorecard:
            ready_to_show(scorecard)
    return opened
