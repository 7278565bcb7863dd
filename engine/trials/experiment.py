"""The experiment of Li, Siddique and Cao (2025), on the bundled agents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from ..core.job import Job
from ..core.workers import WorkerPool
from ..methods.results import Extraction, Settings
from ..rules.formulas import Test
from ..rules.model import Action, Branch, Highest, Node, Rule
from ..scores.scorecard import Scorecard

TASKS = ("CartPole-v1", "MountainCar-v0")
ALGORITHMS = ("dqn", "ppo", "a2c")
# The paper reports smaller standard deviations here. On CartPole it reports 500 throughout.
CLAIMED_TASK = TASKS[1]
_RESAMPLES = 2000

Spread = Literal["smaller", "larger", "the same", "not clearly different"]


@dataclass(frozen=True, eq=False)
class Replicate:
    """The paper's method on one agent."""

    task: str
    algorithm: str
    extraction: Extraction

    @cached_property
    def spread(self) -> Spread:
        """The rule's standard deviation of return, beside the agent's."""
        return compare_spreads(self.extraction.agent_scorecard)


def run_experiment(settings: Settings, pool: WorkerPool, job: Job) -> tuple[Replicate, ...]:
    """Among the partial results of each extraction, the job gets each `Replicate`."""
    from ..agents.examples import PREFIX
    from ..agents.opening import open_agent
    from ..methods.extract import extract

    replicates, paper = [], replace(settings, method="paper")
    for task, algorithm in product(TASKS, ALGORITHMS):
        loaded = open_agent(f"{PREFIX}{algorithm}-{task}", pool)
        extraction = extract(loaded.agent, loaded.required_environment(), paper, pool, job)
        replicates.append(Replicate(task, algorithm, extraction))
        job.publish(replicates[-1])
    return tuple(replicates)


def compare_spreads(scorecard: Scorecard) -> Spread:
    """By the 95% bootstrap interval of the difference in standard deviation, paired by seed."""
    agent, rule = scorecard.agent.returns, scorecard.rule.returns
    if np.isclose(agent.std(), rule.std()):
        return "the same"
    picks = np.random.default_rng(0).integers(len(agent), size=(_RESAMPLES, len(agent)))
    low, high = np.quantile(rule[picks].std(axis=1) - agent[picks].std(axis=1), (0.025, 0.975))
    return "smaller" if high < 0 else "larger" if low > 0 else "not clearly different"


def judge_claim(replicates: Sequence[Replicate]) -> tuple[bool, str]:
    """Whether every rule's returns vary less than its agent's where the paper says so, and why."""
    claimed = [each for each in replicates if each.task == CLAIMED_TASK]
    steady = [each for each in claimed if each.spread == "smaller"]
    smaller = sum(each.extraction.agent_scorecard.standing != "far worse" for each in steady)
    holds = smaller == len(claimed)
    standing = "holds" if holds else "holds only in part" if smaller else "does not hold"
    cases = "; ".join(map(_account, claimed))
    said = [
        f"The paper's claim of a smaller spread of returns {standing} on these agents.",
        f"On {CLAIMED_TASK}, where it is made, the rule's standard deviation is {cases}.",
    ]
    worse = [
        each for each in replicates if each.extraction.agent_scorecard.standing.endswith("worse")
    ]
    if worse:
        names = ", ".join(f"{each.algorithm.upper()} on {each.task}" for each in worse)
        said.append(f"The rule's mean return is worse than its agent's for {names}.")
    if smaller < len(steady):
        said.append("A rule that is steady but comes nowhere near its agent does not count.")
    return holds, " ".join(said)


def boundaries(rule: Rule) -> list[tuple[Test, tuple[int, ...], tuple[int, ...]]]:
    """Each test of a single choice, with the actions left if it holds, and if it does not."""

    def under(node: Node) -> Iterator[tuple[Test, tuple[int, ...], tuple[int, ...]]]:
        if isinstance(node, Branch):
            yield node.test, _actions(node.then), _actions(node.otherwise)
            yield from under(node.then)
            yield from under(node.otherwise)

    return list(under(rule.trees[0].root))


def _account(replicate: Replicate) -> str:
    card = replicate.extraction.agent_scorecard
    figures = f"{card.rule.std:.1f} against {card.agent.std:.1f}"
    return f"{replicate.spread} for {replicate.algorithm.upper()} ({figures})"


def _actions(node: Node) -> tuple[int, ...]:
    if isinstance(node, Branch):
        return tuple(sorted({*_actions(node.then), *_actions(node.otherwise)}))
    assert isinstance(node, Action | Highest)
    return (node.action,) if isinstance(node, Action) else node.actions
