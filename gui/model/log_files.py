"""A log's files on their way in: what the preview shows, and the log that its ticks would give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...engine.core.workers import WorkerPool
from ...engine.environments.spec import EnvSpec
from ...engine.logs.log import Columns
from ...engine.opening.opened import Opened
from ...engine.opening.request import Request

if TYPE_CHECKING:
    from ...engine.logs.recording import Recording

_EXAMPLES = 5


@dataclass(frozen=True, eq=False)
class LogFiles:
    """``examples`` has some cells of each column of the first file, by its title."""

    paths: tuple[Path, ...]
    recordings: tuple["Recording", ...]
    examples: dict[str, str]
    guess: Columns

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "LogFiles":
        """Call this in the background."""
        from ...engine.logs.files import read_recordings
        from ...engine.logs.roles import settle_columns

        recordings = read_recordings(paths)
        first, examples = recordings[0], {}
        for column, title in enumerate(first.table.titles):
            cells = first.sample(column).unique()[:_EXAMPLES].to_pylist()
            examples[title] = ",  ".join(map(_short, cells))
        return cls(tuple(paths), recordings, examples, settle_columns(first, Columns()))

    def opened(self, columns: Columns, environment: EnvSpec | None, pool: WorkerPool) -> Opened:
        """Call this in the background."""
        from ...engine.environments.make import describe
        from ...engine.logs.assembly import assemble
        from ...engine.opening.logs import opened_log

        like = describe(environment, pool).task if environment else None
        log = assemble(self.recordings, columns, like)
        opened = opened_log(log, Request(str(self.paths[0]), environment), pool)
        return replace(opened, inputs=(*opened.inputs, *(p.absolute() for p in self.paths)))


def _short(cell: str) -> str:
    try:
        return f"{float(cell):.5g}" if "." in cell else cell
    except ValueError:
        return " ".join(cell.split())[:30]
