"""Does the rule act for the agent's reasons? The Shapley shares of both, on the same states.

The values are on-manifold, so a feature that a rule never reads still gets a share if it moves
with one that the rule does read.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, some_rows
from ..core.job import Job
from ..rules.model import Rule
from ..rules.names import printable
from ..shapley.estimate import on_manifold
from ..shapley.explanation import Explanation
from .branches import percent
from .importance import overlap
from .pieces import features_read

STATES = 500
FIRST_STEP_SHARES = "The rule's shares are those of a first step, when it remembers nothing yet."
# The agent leans on a feature that has this share. Irrelevant ones get a few percent from noise.
LEANS_ON = 0.1
# Information reaches the rule if its share for the feature is this much of the agent's.
_REACHES = 0.5


@dataclass(frozen=True, eq=False)
class Reasons:
    """Each feature's share of the mean absolute Shapley value for one output, (n,).

    ``read`` are the features that the rule reads for it. Of the others that the agent leans on,
    the ``indirect`` reach the rule through correlated features, and the ``ignored`` do not.
    """

    agent: Array
    rule: Array
    read: tuple[int, ...]
    ignored: tuple[int, ...]
    indirect: tuple[int, ...]
    remarks: tuple[str, ...]

    @property
    def overlap(self) -> float:
        return overlap(self.agent, self.rule)


def compare_reasons(
    rule: Rule, explanation: Explanation, job: Job | None = None, reference: str = "the agent"
) -> tuple[Reasons, ...]:
    """For each output, on up to `STATES` of the states that the agent's ``explanation`` has.

    ``reference`` is what the remarks call the agent.
    """
    task, visited = rule.task, explanation.states
    rows = some_rows(np.arange(len(visited)), STATES, np.random.default_rng(0))
    agents = replace(explanation, values=explanation.values[rows])

    def scores(states: Array) -> Array:
        return task.scores_of(np.nan_to_num(rule.act(states), posinf=0.0, neginf=0.0))

    rules = on_manifold(scores, visited[rows], visited, job=job, categories=task.unordered)
    varies = np.ptp(scores(visited), axis=0) > 0
    return tuple(
        _reasons(
            rule,
            output,
            agents.only(span).importance,
            rules.only(span).importance * varies[span].any(),
            reference,
        )
        for output, span in enumerate(task.score_spans)
    )


def _reasons(rule: Rule, output: int, agents: Array, rules: Array, reference: str) -> Reasons:
    task, read = rule.task, features_read(rule, output)
    unread = [int(i) for i in np.argsort(-agents) if agents[i] >= LEANS_ON and i not in read]
    indirect = tuple(i for i in unread if rules[i] >= _REACHES * agents[i])
    ignored = tuple(i for i in unread if i not in indirect)
    scope = f"for {printable(task.outputs[output].name)}, " if task.outputs[1:] else ""

    def remark(feature: int) -> str:
        name, share = printable(task.features[feature].name), percent(agents[feature])
        leans = f"{scope}{reference} leans on {name} ({share} of its Shapley values)"
        ending = (
            ", and the rule ignores it."
            if feature in ignored
            else ". The rule does not read it, but gets that information from features that move "
            f"with it ({percent(rules[feature])})."
        )
        return leans[0].upper() + leans[1:] + ending

    remarks = tuple(map(remark, (*ignored, *indirect)))
    if rule.cells:
        remarks += (FIRST_STEP_SHARES,)
    return Reasons(agents, rules, tuple(read), ignored, indirect, remarks)
