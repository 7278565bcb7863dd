"""Does the plain search give back an agent that is itself a plain rule?

    python benchmarks/known_rules.py [FIRST_CASE [CASES]]

Each case draws a rule with a shared quantity over four features, and hides those among ten that
it does not read. A find is equivalent if it reads the same features, has no more terms than the
rule and one name, and agrees with it in 99% of 100,000 fresh states.
"""

import sys
import time
from dataclasses import dataclass
from functools import cache

import gymnasium as gym
import numpy as np

from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.rules.model import Rule
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.policy import Oracle
from shapline.engine.tasks.task import Task

FEATURES = 14
SHAPES = (
    "if q > {high}: a0\nelif q < {low}: a1\nelse: a2",
    "if {other} > {cut}: a3\nelif q > {high}: a0\nelif q < {low}: a1\nelse: a2",
    "if q > {high}: a0\nelif q > {low} and {other} < {cut}: a1\nelse: a2",
    "if {other} > {cut}:\n if q > {high}: a0\n else: a1\nelif q > {low}: a2\nelse: a3",
    "if {low} < q < {high}: a0\nelif {other} > {cut}: a1\nelse: a2",
)


class Case:
    """Mildly correlated Gaussian features in assorted units, and a rule over some of them."""

    def __init__(self, number: int) -> None:
        random = np.random.default_rng(number)
        self._units = random.choice([0.1, 1, 1, 10], FEATURES)
        self._means = random.choice([0, 0, 2], FEATURES) * self._units
        self._mixing = np.eye(FEATURES) + 0.12 * random.normal(size=(FEATURES, FEATURES))
        other, *parts = random.permutation(FEATURES)[: random.integers(3, 5)]
        weights = random.choice([-2, -1, -0.5, 0.5, 1, 2], len(parts)) / self._units[parts]
        weights /= weights[0]
        states = self.states(random, 2000)
        low, high = np.quantile(states[:, parts] @ weights, random.uniform([0.2, 0.6], [0.4, 0.8]))
        cut = np.quantile(states[:, other], random.uniform(0.4, 0.75))
        quantity = " + ".join(f"{weight:g}*s{i}" for weight, i in zip(weights, parts, strict=True))
        numbers = {"low": f"{low:.2g}", "high": f"{high:.2g}", "cut": f"{cut:.2g}"}
        tree = SHAPES[number % len(SHAPES)].format(other=f"s{other}", **numbers)
        task = Task.flat(FEATURES, [unnamed_choice(4)])
        self.rule = parse_rule(f"let q = {quantity}\n{tree}", task)

    def states(self, random: np.random.Generator, count: int) -> np.ndarray:
        return random.normal(size=(count, FEATURES)) @ self._mixing * self._units + self._means


case_of = cache(Case)


class Quiz(gym.Env):
    """Fresh states at every step, and a point for the rule's own action."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (FEATURES,), np.float64)
    action_space = gym.spaces.Discrete(4)

    def __init__(self, case: int) -> None:
        self._case = case_of(case)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._states, self._step = self._case.states(self.np_random, 51), 0
        self._answers = self._case.rule.act(self._states)[:, 0]
        return self._states[0], {}

    def step(self, action):
        reward, self._step = float(action == self._answers[self._step]), self._step + 1
        return self._states[self._step], reward, False, self._step == 50, {}


@dataclass(frozen=True)
class Hidden(Oracle):
    """It gives only its action."""

    rule: Rule

    @property
    def task(self) -> Task:
        return self.rule.task

    def scores(self, states):
        return self.task.scores_of(self.rule.act(states))


def recovered(number: int, pool: WorkerPool, **settings) -> tuple[Rule, float, bool]:
    """The rule that the search finds, its agreement, and whether it is equivalent."""
    case, spec = case_of(number), EnvSpec(f"{__file__}:Quiz", {"case": number}, max_steps=50)
    given = Settings(form="plain", episodes=5, **settings)
    found = extract(Hidden(case.rule), spec, given, pool, Job()).rule
    states = case.states(np.random.default_rng(12345), 100_000)
    agreement = float((found.act(states) == case.rule.act(states)).mean())
    is_alike = found.features_used == case.rule.features_used and found.terms <= case.rule.terms + 1
    return found, agreement, is_alike and agreement >= 0.99


def main() -> None:
    first, count = (*map(int, sys.argv[1:]), *(0, 10)[len(sys.argv) - 1 :])
    results = []
    for number in range(first, first + count):
        started = time.process_time()
        found, agreement, is_equivalent = recovered(number, WorkerPool(0))
        results.append(is_equivalent)
        seconds = time.process_time() - started
        print(f"Case {number}: {agreement:.2%}, {is_equivalent=}, {seconds:.0f} s", flush=True)
        if not is_equivalent:
            print(format_rule(case_of(number).rule), format_rule(found), sep="\n", flush=True)
    print(f"{sum(results)} of {count} are equivalent.")


if __name__ == "__main__":
    main()
