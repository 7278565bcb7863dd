"""Agents and rules as a notebook holds them. Both act as a Stable-Baselines3 model does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..agents.rule_agent import RuleAgent
from ..agents.stacked import trained
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..opening.guarding import with_fail_safe
from ..opening.opened import Opened
from ..opening.quantities import with_quantities_renamed
from ..requirements.evidence import Verification
from ..rules.declared_fail_safe import Ends, declare_fail_safe, fail_safe_of
from ..rules.memory import unstacked
from ..rules.sentences import sentences
from ..rules.text import format_rule
from ..scores.held_out import LogScores
from ..scores.scorecard import Score, Scorecard
from ..tasks.policy import Policy
from ..tasks.task import Task
from .episodes import Progress, advanced
from .observations import as_sent, as_states, is_stack


class _Acting:
    def __init__(self, policy: Policy, opened: Opened) -> None:
        self._policy, self._opened = policy, opened
        self._progress: Progress | None = None

    @property
    def remembers(self) -> bool:
        """Whether its action depends on earlier steps of the episode."""
        policy = self._policy
        return policy.task.frames > 1 or bool(getattr(policy, "cells", ()))

    def reset(self) -> None:
        """Start an episode: forget what `predict` has been given so far."""
        self._progress = None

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
    def verification(self) -> Verification | None:
        """The evidence for its project's requirements, if it has been verified."""
        project = self._opened.project
        return project.verification_of(self._opened.rule) if project else None

    @property
    def notes(self) -> tuple[str, ...]:
        """How it was set up."""
        return self._opened.notes

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The action for a raw observation, or the actions for a batch, and then any memory.

        It takes what the environment gives, and returns what its ``step`` takes. A masked policy
        takes the environment's ``action_masks()`` too, as sb3-contrib's MaskablePPO does.

        If it `remembers`, each call is one step, and a batch is several environments side by side.
        It goes on from ``state``, which is the memory that a call returned, or else from the last
        call. Each episode needs ``episode_start``, as ``evaluate_policy`` gives it, or `reset`.
        """
        policy = self._policy
        if policy.task.frames > 1 and is_stack(observation, trained(policy).task):
            policy = trained(policy)
        task = policy.task.with_frames(1)
        states, single = self._states(observation, task, action_masks)
        if policy is not self._policy or not self.remembers:
            return as_sent(policy.act(states), task, single), None
        before = self._progress if state is None else state
        actions, self._progress = advanced(policy, states, before, episode_start)
        return as_sent(actions, task, single), self._progress

    def replay(self, observations: Any, action_masks: Any = None) -> Any:
        """The actions for a batch that is one episode's observations, in order from its start."""
        task = self._policy.task
        states, single = self._states(observations, task.with_frames(1), action_masks)
        lengths = np.array([len(states)])
        return as_sent(self._policy.act_along(task.framed(states, lengths), lengths), task, single)

    def _states(self, observation: Any, task: Task, masks: Any) -> tuple[Array, bool]:
        return as_states(observation, task, masks, bool(getattr(self._policy, "watched", ())))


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

    def __init__(self, opened: Opened, score_before: Score | LogScores | None = None) -> None:
        self._rule, self._score_before = opened.required_rule(), score_before
        super().__init__(unstacked(self._rule), opened)

    @property
    def terms(self) -> int:
        """Each use of a feature or a named quantity, and each non-zero constant."""
        return self._rule.terms

    @property
    def width(self) -> int:
        """The most features and named quantities in any one line."""
        return self._rule.width

    @property
    def form(self) -> str:
        """Either "plain", which has a width of 4 at most and no ``highest of:``, or "scores"."""
        return self._rule.form

    @property
    def sentences(self) -> tuple[str, ...]:
        """The rule in words: one for each named quantity, and then one for each branch."""
        return tuple(sentence.text for sentence in sentences(self._rule))

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names that it gives with ``let``."""
        return tuple(quantity.name for quantity in self._rule.quantities)

    def rename_quantities(self, names: Mapping[str, str]) -> "Rule":
        """The same rule with new names, as in ``{"gap": "shortfall"}``. Saved checks follow."""
        if not (
            isinstance(names, Mapping)
            and all(isinstance(n, str) for n in (*names, *names.values()))
        ):
            raise ShaplineError('Give a dict from old names to new, such as {"gap": "shortfall"}.')
        return Rule(with_quantities_renamed(self._opened, names), self._score_before)

    @property
    def fail_safe(self) -> dict[str, Any] | None:
        """The arguments of `with_fail_safe` that give its own, or None if it has none."""
        return declare_fail_safe(self._rule.fail_safe, self._rule.task) or None

    def with_fail_safe(
        self, safe: Mapping[str, str | float] | None, valid: Mapping[str, Ends] | None = None
    ) -> "Rule":
        """The rule that gives the ``safe`` outputs, as in ``{"heater": "low"}``, whenever an input
        is missing, not finite, or outside its ``valid`` range, as in ``{"zone_C": (5, 40)}``.

        It takes the place of any other fail-safe, and None removes that. It has no scores yet.
        """
        if not all(each is None or isinstance(each, Mapping) for each in (safe, valid)):
            raise ShaplineError('Give dicts by name, such as {"heater": "low"} and {"x": (5, 40)}.')
        fail_safe = fail_safe_of(safe or {}, valid or {}, self._rule.task)
        return Rule(with_fail_safe(self._opened, fail_safe))

    @property
    def score_before(self) -> Score | LogScores | None:
        """If `refit` gave this rule, the score of the one that it was given, on the same seeds
        or rows."""
        return self._score_before

    @property
    def scorecard(self) -> Scorecard | None:
        """The rule beside its agent on the report seeds, if it has been scored."""
        return self._opened.origin.scorecard

    @property
    def held_out(self) -> LogScores | None:
        """If it came from a log, its agreement on the rows that had no part in finding it."""
        return self._opened.origin.held_out

    @property
    def remarks(self) -> tuple[str, ...]:
        """What the run that found it noticed about the agent or the log."""
        extraction = self._opened.origin.extraction
        return extraction.remarks if extraction else ()

    @property
    def repeat_with(self) -> dict[str, int | str]:
        """If a time limit shaped the run that found it, the arguments that repeat that run exactly
        in place of ``seconds``."""
        extraction = self._opened.origin.extraction
        return extraction.repeat_with if extraction else {}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each input's lowest and highest value in the log. Empty if it came from none."""
        log = self._opened.origin.log
        return (
            dict(zip(self.features, map(tuple, log.ranges.T.tolist()), strict=True)) if log else {}
        )

    def outside(self, observation: Any) -> Any:
        """Whether an observation, or each of a batch, lies outside the `ranges`."""
        states, single = as_states(observation, self._rule.task)
        log = self._opened.origin.log
        marks = np.asarray(log.outside(states).any(axis=1) if log else [False] * len(states))
        return bool(marks[0]) if single else marks

    @property
    def agent(self) -> Agent | None:
        """The agent that it came from, unless it came from a rule's file."""
        loaded = self._opened.loaded
        if loaded is None or isinstance(loaded.agent, RuleAgent):
            return None
        return Agent(replace(self._opened, rule=None))

    def __repr__(self) -> str:
        return format_rule(self._rule).rstrip()
