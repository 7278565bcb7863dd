"""Heads that give more or fewer numbers than there are actions, and how those may become scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..tasks.outputs import Amount, Choice
from ..tasks.task import Task
from .drafts import Draft, Drafts
from .steps import Linear, Step, expectation, selection, weighted_sums

# With fewer numbers for each action, the wrong environment is likelier than a distribution.
_FEWEST_ATOMS = 5


def as_binary(draft: Draft) -> Iterator[Draft]:
    """Its one output may be the logit of either of two actions."""
    for action, logits in enumerate(np.eye(2)[:, :, None]):
        chosen = _ending(draft, f"for-action-{action}", Linear(logits))
        yield replace(chosen, squashes=("clip",), stochastic=True)


def over_atoms(draft: Draft, n_actions: int, support: Array) -> Draft:
    """C51. Every evenly spaced support gives the same order of actions."""
    return _ending(draft, "", *expectation(n_actions, support))


def over_quantiles(draft: Draft, n_actions: int, count: int) -> tuple[Draft, Draft]:
    """QR-DQN, with each action's quantiles side by side, and with each quantile's actions."""
    by_action = weighted_sums(n_actions, np.full(count, 1 / count))
    by_quantile = Linear(np.tile(np.eye(n_actions) / count, count))
    return _ending(draft, "quantiles", by_action), _ending(draft, "quantiles-first", by_quantile)


def with_heads_for(drafts: Drafts, task: Task) -> Drafts | None:
    """Those networks whose outputs can be read as the task's, though their number differs."""
    networks, warnings = [], []
    for draft in drafts.networks:
        if isinstance(draft.steps[-1], Linear) and (reading := _reading(draft, task)):
            networks += reading[0]
            warnings.append(
                f"The network's outputs are not the task's in number ({draft.shape[1]} for "
                f"{task.n_scores}). They are taken for {reading[1]}. That is a guess, so check "
                "the environment and the agent's score."
            )
    if not networks:
        return None
    return replace(drafts, networks=tuple(networks), warnings=(warnings[0], *drafts.warnings))


def _reading(draft: Draft, task: Task) -> tuple[list[Draft], str] | None:
    width, n = draft.shape[1], task.n_scores
    if all(isinstance(output, Amount) for output in task.outputs):
        if width != 2 * n or draft.outputs == "choice":
            return None
        means = replace(draft, steps=(*draft.steps, selection(width, slice(n))), outputs="amounts")
        return [means], "a Gaussian's means, and then its deviations"
    if task.outputs[1:] or not isinstance(task.outputs[0], Choice) or draft.outputs == "amounts":
        return None
    if (width, n) == (1, 2) and draft.outputs is None:
        return list(as_binary(draft)), "the logit of one of the two actions"
    if width % n or (count := width // n) < _FEWEST_ATOMS:
        return None
    spread = [over_atoms(draft, n, np.linspace(0, 1, count)), *over_quantiles(draft, n, count)]
    return spread, f"{count} atoms or quantiles of each action's return"


def _ending(draft: Draft, suffix: str, *steps: Step) -> Draft:
    name = "-".join(filter(None, (draft.name, suffix)))
    return replace(
        draft, name=name, steps=(*draft.steps, *steps), outputs="choice", stochastic=False
    )
