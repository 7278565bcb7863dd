"""Plain words on what is unusual about an agent or its states."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import run_policies
from ..rules.model import Rule
from ..scores.scorecard import Score, Scorecard
from ..tasks.outputs import Choice
from ..tasks.policy import Oracle, Policy
from ..tasks.task import Task
from .dataset import Dataset
from .evaluator import Evaluator
from .selection import of_form, select
from .tuning.gaits import idle_rule, is_gait
from .validation import chosen

# Shares of the agent's return, and of what a step of the agent earns above doing nothing.
_FAR_SHORT, _STILL = 0.75, 0.15
_LIKE_CHANCE = "scores no better than random actions"
_MAY_BE_SET_UP_WRONGLY = (
    "It may be untrained, or lack its normalisation. A rule that agrees with it will be no better."
)


def with_warnings(remarks: list[str], agent: Score) -> tuple[str, ...]:
    """An agent that does well when it samples is trained, and is set up rightly.

    Where the environment does not repeat, nothing is said that rests on trials played apart.
    """
    if not agent.repeats:
        remarks = [r for r in remarks if _LIKE_CHANCE not in r and " in trials" not in r]
    kept = [r for r in remarks if agent.sampled is None or _MAY_BE_SET_UP_WRONGLY not in r]
    return (*agent.warnings, *kept)


def remarks_on(dataset: Dataset, agent: Oracle, evaluator: Evaluator) -> list[str]:
    return [*_on_actions(dataset), *_on_skill(dataset, agent, evaluator), *_on_features(dataset)]


def remarks_on_form(evaluator: Evaluator) -> list[str]:
    """What plainness would cost if it was passed over, or that it costs much if it was not."""
    standard, choice = evaluator.standard, chosen(evaluator)
    plain = of_form([*evaluator.candidates, *evaluator.retired], "plain")
    if standard.form == "scores" or (choice.is_plain and standard.form is None):
        return []
    if not plain:
        return ["No plain rule was found within the budget."]
    best = choice if choice.is_plain else select(plain, standard, "plain").choice
    reference = standard.agent_returns if choice.is_plain else choice.returns
    shared = min(len(best.returns), len(reference))
    # After tuning, the rules have run on other seeds than the agent.
    is_paired = standard.imitating or not choice.is_plain
    loss = float(
        np.mean(reference[:shared] - best.returns[:shared])
        if is_paired
        else reference.mean() - best.mean
    )
    fifth = 0.2 * float(max(abs(reference.mean()), reference.std()))
    is_poor = loss > fifth and best.gap(reference) < -2
    if choice.is_plain:
        return [
            f"No plain rule that was found is any good: the best is {loss:.3g} per episode below "
            "the agent in trials. The scores form may do better (--form scores)."
        ] * is_poor
    return [
        f"{'No plain rule that was found is any good. ' * is_poor}Plainness would cost {loss:.3g} "
        f"per episode in trials: the best plain rule has {best.rule.terms} terms (--form plain)."
    ]


def remarks_on_adjusting(evaluator: Evaluator) -> list[str]:
    """That return had a part in an imitation's numbers, and what that cost."""
    choice, theirs = chosen(evaluator), evaluator.standard.agent_returns.mean()
    if (start := choice.adjusted_from) is None:
        return []
    return [
        f"Imitation alone returned {start.mean:.4g} in trials, and the agent {theirs:.4g}. So the "
        "rule's numbers were adjusted for return, which took its agreement in trials from "
        f"{start.agreement:.0%} to {choice.agreement:.0%}."
    ]


def remarks_on_standing(rule: Rule, scorecard: Scorecard, evaluator: Evaluator) -> list[str]:
    """Where merely lasting pays, a rule that does no more can have a return that looks fair.

    Its two episodes belong to the report, and are played only for a gait that fell far short.
    """
    task, ours, theirs = rule.task, scorecard.rule, scorecard.agent
    if not is_gait(task, evaluator.visits.lengths) or ours.mean > _FAR_SHORT * theirs.mean:
        return []
    seeds = [int(ours.seeds[ours.returns.argsort()[len(ours.seeds) // 2]])]
    runs = [(rule, seeds), (idle_rule(task), seeds)]
    played, idle = run_policies(evaluator.spec, runs, evaluator.pool, evaluator.job)
    earned, for_nothing = played.returns[0] / played.steps, max(0, idle.returns[0] / idle.steps)
    wanted = theirs.mean / evaluator.episode_steps
    is_still = abs(earned - for_nothing) < _STILL * (wanted - for_nothing)
    return [
        f"The rule only stands still: it lasts, but earns {earned:.2f} a step, where doing nothing "
        f"earns {for_nothing:.2f} and the agent {wanted:.2f}."
    ] * bool(is_still and played.steps > evaluator.episode_steps / 2)


def _on_actions(dataset: Dataset) -> Iterator[str]:
    outputs, actions = dataset.task.outputs, dataset.actions
    if (actions == actions[0]).all():
        action = dataset.task.action_text(actions[0])
        yield f"The agent always takes {action}, so there is nothing to explain."
        return
    for output, taken in zip(outputs, actions.T, strict=True):
        names = output.actions if isinstance(output, Choice) else ()
        if unused := [name for i, name in enumerate(names) if i not in taken]:
            where = f" for {output.name}" if outputs[1:] else ""
            yield f"The agent never takes {listed(unused)}{where}."


def _on_skill(dataset: Dataset, agent: Oracle, evaluator: Evaluator) -> Iterator[str]:
    parts = dataset.task.by_output(dataset.analysis.explanation.output)
    odds = [own for output, own in parts if agent.stochastic and isinstance(output, Choice)]
    undecided = bool(odds) and all(np.ptp(own, axis=1).mean() < 0.05 for own in odds)
    if undecided or _no_better_than_chance(dataset.task, evaluator):
        sign = "hardly prefers any action" if undecided else _LIKE_CHANCE
        yield f"The agent {sign}. {_MAY_BE_SET_UP_WRONGLY}"


@dataclass(frozen=True)
class _Chance(Policy):
    """Actions that look random, yet are a function of the state, so that a seed repeats."""

    task: Task

    def act(self, states: Array) -> Array:
        k = self.task.n_scores
        phases = np.outer(states.sum(axis=1), np.arange(1, k + 1))
        draws = np.sin(12_345.678 * phases + np.arange(k)) * 43_758.5 % 1
        draws = self.task.allowed_scores(draws, states)
        return np.column_stack([o.from_uniform(own) for o, own in self.task.by_output(draws)])


def _no_better_than_chance(task: Task, evaluator: Evaluator) -> bool:
    seeds = evaluator.visits.seeds[:5].tolist()
    if len(seeds) * evaluator.longest > evaluator.budget // 20:
        return False
    (chance,) = evaluator.play([(_Chance(task), seeds)])
    return bool(evaluator.visits.returns.mean() <= np.median(chance.returns))


def _on_features(dataset: Dataset) -> list[str]:
    names = dataset.task.feature_names
    constant = np.ptp(dataset.states, axis=0) == 0
    remarks = []
    if constant.any():
        idle = listed([names[i] for i in np.flatnonzero(constant)])
        remarks.append(f"Constant in the agent's episodes, and so left out of the rule: {idle}.")
    copies = [f"{names[j]} duplicates {names[i]}" for j, i in dataset.duplicates.items()]
    if copies:
        remarks.append(f"In the agent's episodes {listed(copies)}. A rule needs only one of each.")
    return remarks


def listed(names: list[str]) -> str:
    if len(names) > 6:
        return f"{', '.join(names[:5])} and {len(names) - 5} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
