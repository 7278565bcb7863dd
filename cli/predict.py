"""``shapline predict``: a policy's action for each state in a file."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import AsJson, Episode, PolicySource, Setup, Time, with_setup
from .output import print_json, warn

if TYPE_CHECKING:
    from ..engine.core.arrays import Array
    from ..engine.opening.opened import Opened

_BATCH = 4096


@with_setup
def predict(
    policy: PolicySource,
    states: Annotated[
        Path, Option("--states", metavar="F", help="Raw states, one per row: CSV or .npy.")
    ],
    setup: Setup,
    time: Time = None,
    episode: Episode = None,
    as_json: AsJson = False,
) -> None:
    """Print the action for each state, as the environment takes it: a column for each output.

    A policy with memory takes the rows in order, afresh at each episode and each gap in time.
    """
    import numpy as np

    from ..engine.core.workers import WorkerPool
    from ..engine.logs.log import Columns
    from ..engine.rules.memory import unstacked
    from ..engine.tasks.outputs import Choice
    from .opening import open_agent_states, open_source, open_states
    from .sequences import acted_along

    with WorkerPool(1) as pool:
        opened = open_source(policy, setup, pool, "either")
        columns = Columns(time=time, episode=episode)
        if opened.rule:
            rule = unstacked(opened.rule)
            watched = [each.column for each in rule.watched]
            task, rows = rule.task, open_states(states, rule.task, opened.or_more, watched)
            if (tripped := rule.trips(rows)).any():
                warn(f"The fail-safe acts {_places(tripped)}.")
            usual = opened.log.columns if opened.log else Columns()
            actions = (
                acted_along(rule, rows, states, columns, usual) if rule.cells else rule.act(rows)
            )
        else:
            loaded, rows = open_agent_states(states, opened.trusted_agent(), pool)
            task = loaded.task
            with closing(loaded.agent) as agent:
                if task.frames > 1:
                    actions = acted_along(agent, rows, states, columns, Columns())
                else:
                    batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
                    actions = np.concatenate([agent.act(batch) for batch in batches])
    actions = actions + task.first_actions  # It is 0 for amounts, and turns -0.0 into 0.0.
    whole = [isinstance(output, Choice) or output.whole for output in task.outputs]
    numbers = [
        [
            int(x) if is_whole and x.is_integer() else x
            for x, is_whole in zip(row, whole, strict=True)
        ]
        for row in actions.tolist()
    ]
    outside = _outside(opened, rows) if opened.rule and opened.log else None
    if as_json:
        one_choice = len(task.outputs) == 1 and isinstance(task.outputs[0], Choice)
        result = {"actions": [row[0] for row in numbers] if one_choice else numbers}
        print_json(result if outside is None else result | {"outside": outside})
    else:
        print("\n".join(",".join(map(str, row)) for row in numbers))


def _places(marks: "Array") -> str:
    rows = marks.nonzero()[0] + 1
    first = ", ".join(map(str, rows[:5])) + ", …" * (len(rows) > 5)
    return f"in {len(rows):,} of {len(marks):,} states ({first})"


def _outside(opened: "Opened", states: "Array") -> list[bool]:
    """Whether each state has an input that lies outside the log's range for it."""
    from ..engine.rules.names import printable

    log = opened.origin.log
    assert log
    marks = log.outside(states)
    for i in marks.sum(axis=0).nonzero()[0]:
        low, high = log.ranges[:, i]
        warn(
            f"{printable(log.task.features[i].name)} is outside the log's range, {low:.6g} to "
            f"{high:.6g}, {_places(marks[:, i])}."
        )
    return [count > 0 for count in marks.sum(axis=1).tolist()]
