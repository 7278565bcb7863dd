"""The one model that the window shows, put together from its parts."""

from copy import copy
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

from PySide6.QtCore import QSettings

from ...engine.agents.agent import Agent
from ...engine.core.workers import WorkerPool
from .branches import Branches
from .checker import Checker
from .comparison import Comparison
from .document import Document
from .drawn import Drawn
from .editor import Editor
from .experiment import Experiment
from .extractor import Extractor
from .log_player import LogPlayer
from .opener import Opener
from .replay import Replay
from .scorer import Scorer
from .selection import Selection
from .session import Session
from .stress import Stress
from .tasks import Tasks
from .trainer import Trainer
from .verifier import Verifier
from .watcher import Watcher


class Workspace:
    """``folder`` holds the preferences, recovery files and, by default, trained agents."""

    def __init__(
        self, folder: Path, pool: WorkerPool | None = None, playback_pool: WorkerPool | None = None
    ) -> None:
        self.preferences = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)
        self.pool = pool or WorkerPool()
        self.tasks = Tasks()
        self.session = Session()
        # The parts subscribe first, so they are up to date by the time a panel hears of a change.
        # The player leads: panels read its recording as soon as the selection changes.
        self.replay = Replay(self.session, self.tasks, self.pool)
        drawn = cast(Session, Drawn(self.session, self.tasks))
        self.player = LogPlayer(drawn, self.replay, self.tasks, playback_pool or WorkerPool(1))
        self.selection = Selection(drawn)
        self.extractor = Extractor(self.session, self.tasks, self.pool)
        self.editor = Editor(self.session, self.tasks)
        self.checker = Checker(self.session, drawn, self.tasks)
        self.scorer = Scorer(self.session, self.tasks, self.pool)
        self.branches = Branches(self.session, drawn, self.player, self.scorer, self.tasks)
        self.document = Document(self.session, self.tasks, self.preferences, folder / "recovery")
        self.opener = Opener(self.session, self.document, self.tasks, self.pool)
        self.trainer = Trainer(self.tasks, self.pool, folder / "agents")
        self.comparison = Comparison(self.session, self.extractor, self.tasks, self.pool)
        self.experiment = Experiment(self.extractor, self.tasks, self.pool)
        self.stress = Stress(self.session, self.tasks, self.pool)
        self.verifier = Verifier(self.session, self.tasks, self.pool)
        self.watcher = Watcher(self.session, self.player)
        # New names make a copy of the agent, and a function's copy has a process of its own.
        self._agents: WeakValueDictionary[int, Agent] = WeakValueDictionary()
        self.session.loaded_changed.connect(self._note_agent)
        self.for_views = copy(self)
        """The same, with the session as it is `Drawn`."""
        self.for_views.session = drawn

    def _note_agent(self) -> None:
        if loaded := self.session.loaded:
            self._agents[id(loaded.agent)] = loaded.agent

    def close(self) -> None:
        """End every thread and process."""
        self.tasks.close()
        self.player.close()
        self.pool.close()
        self.comparison.close()
        for agent in list(self._agents.values()):
            agent.close()
        self.document.close()
        self.preferences.sync()
