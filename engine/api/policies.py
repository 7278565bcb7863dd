"""Agents and rules as a notebook holds them. Both act as a Stable-Baselines3 model does."""

from dataclasses import replace
from typing import Any

from ..opening.opened import Opened
from ..rules.text import format_rule
from ..scores.scorecard import Scorecard
from ..tasks.policy import Policy
from .observations import as_sent, as_states


class _Acting:
    def __init__(self, policy: Policy, opened: Opened) -> None:
        self._policy, self._opened = policy, opened

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features, in order."""
        return self._policy.task.feature_names

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs, in order. Each is a choice among actions, or a number."""
        return self._policy.task.output_names

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the discrete actions, or of the continuous outputs.

        With several outputs, an action is ``output.action``.
        """
        return self._policy.task.score_names

    @property
    def notes(self) -> tuple[str, ...]:
        """How it was set up."""
        return self._opened.notes

    def predict(
        self,
        observation: Any,
        state: object = None,
        episode_start: object = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """The action for a raw observation, or the actions for a batch, and None for no memory.

        It takes what the environment gives, and returns what its ``step`` takes. A masked policy
        takes the environment's ``action_masks()`` too, as sb3-contrib's MaskablePPO does. The other
        arguments are those that ``evaluate_policy`` passes. They change nothing.
        """
        task = self._policy.task
        states, single = as_states(observation, task, action_masks)
        return as_sent(self._policy.act(states), task, single), None


class Agent(_Acting):
    """A trained policy with its normalisation and its environment. Get one from `load`."""

    def __init__(self, opened: Opened) -> None:
        self._loaded = opened.trusted_agent()
        super().__init__(self._loaded.agent, opened)

    def __repr__(self) -> str:
        spec = self._loaded.environment
        return f"<Agent {self._loaded.name}{f' in {spec.name}' if spec else ''}>"


class Rule(_Acting):
    """A readable policy, which prints as its text. Get one from `extract` or `load`."""

    def __init__(self, opened: Opened) -> None:
        self._rule = opened.required_rule()
        super().__init__(self._rule, opened)

    @property
    def terms(self) -> int:
        """Each use of a feature or a named quantity, and each non-zero constant."""
        return self._rule.terms

    @property
    def scorecard(self) -> Scorecard | None:
        """The rule beside its agent on the report seeds, if it has been scored."""
        return self._opened.origin.scorecard

    @property
    def agent(self) -> Agent | None:
        """The agent that it came from, unless it came from a rule's file."""
        return Agent(replace(self._opened, rule=None)) if self._opened.loaded else None

    def __repr__(self) -> str:
        return format_rule(self._rule).rstrip()
