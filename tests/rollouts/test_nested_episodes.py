"""The episode loop on nested spaces, and on a policy that remembers."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.policy import Policy
from shapline.engine.tasks.task import Task

TASKS = Path(__file__).with_name("mixed_tasks.py")
RULE = """
count = clip(4*level)
dials_0:
    if gear == -1: a1
    else: a0
dials_1:
    if level > 0: a2
    else: a1
flow = clip(0.5*level)
lamp:
    if gear in (0, 1): on
    else: off
mode:
    if level < 0.3: a0
    else: a1
"""


def by_hand(observation):
    gear, (level,) = observation["gear"], observation["level"]
    return {
        "count": np.array([min(max(round(4 * level), -3), 3)]),
        "dials": np.array([11 if gear == -1 else 10, -3 if level > 0 else -4]),
        "flow": np.array(0.5 * level),
        "lamp": np.array([gear >= 0], np.int8),
        "mode": 7 if level < 0.3 else 8,
    }


def plain_return(seed):
    env = runpy.run_path(str(TASKS))["Mixed"]()
    observation, total, ended = env.reset(seed=seed)[0], 0.0, False
    while not ended:
        observation, reward, ended, *_ = env.step(by_hand(observation))
        total += reward
    return total


@pytest.mark.parametrize("arguments", [{}, {"nest": "tuple"}, {"backwards": True}])
def test_mixed_actions_that_start_anywhere_equal_a_plain_loop(arguments, inline):
    rule = parse_rule(RULE, describe(EnvSpec(f"{TASKS}:Mixed"), inline).task)
    episodes = run_episodes(EnvSpec(f"{TASKS}:Mixed", arguments), rule, range(12), inline)
    assert episodes.returns.tolist() == [plain_return(seed) for seed in range(12)]


@dataclass(frozen=True)
class Counter(Policy):
    """Its flow tells its episode's seed, and how many steps it has taken there."""

    task: Task

    def act(self, states):
        return np.zeros((len(states), 6))

    def fresh_memory(self, seed):
        return [seed, 0]

    def step(self, states, memories):
        actions = [[0, 0, 0, seed / 100 + steps / 1e5, 0, 0] for seed, steps in memories]
        for memory in memories:
            memory[1] += 1
        return actions


def test_memory_starts_afresh_and_stays_with_its_episode(inline):
    spec, seeds = EnvSpec(f"{TASKS}:Mixed"), range(3, 28)
    episodes = run_episodes(spec, Counter(describe(spec, inline).task), seeds, inline, record=True)
    assert len(set(episodes.lengths)) > 5
    pairs = zip(seeds, episodes.lengths, strict=True)
    expected = [seed / 100 + step / 1e5 for seed, length in pairs for step in range(length)]
    assert episodes.actions[:, 3].tolist() == expected
