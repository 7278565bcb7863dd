"""A rule in an agent's place: what a refit with no agent is compared with."""

from dataclasses import replace

from ..core.arrays import Array
from ..rules.model import Rule
from ..tasks.policy import Memory
from ..tasks.task import Task
from .agent import Agent


class RuleAgent(Agent):
    def __init__(self, rule: Rule) -> None:
        self.rule, self.task = rule, rule.task

    def with_task(self, task: Task) -> "RuleAgent":
        return RuleAgent(replace(self.rule, task=task))

    def scores(self, states: Array) -> Array:
        return self.task.scores_of(self.rule.act(states))

    def act_along(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        return self.rule.act_along(states, lengths, actions)

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        return self.rule.step(states, memories)
