"""The tuned method: the best small controller, which may depart from the agent."""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import with_uses
from .imitation.search import ScoresImitation
from .plain.search import PlainImitation
from .repair.starts import guard_starts, start_repair
from .tuning.tuner import tune
from .validation import start_afresh

# The share of the budget that is kept for the last choice.
_FINAL_CHOICE = 0.035
# A plain start has this share of the terms, and in a repair leaves room for guards.
_STARTING_TERMS = 0.8
_STARTING_TERMS_IN_REPAIR = 0.6
_PLAIN_EFFORT = 0.5


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """A short imitation gives the starts, and return alone judges from there on."""
    if not dataset.earlier:
        yield from paper.fit(dataset, oracle, evaluator)
        _imitate(dataset, oracle, evaluator)
    if not evaluator.candidates:
        return
    evaluator.standard.imitating = False
    if evaluator.settings.repairs:
        start_repair(evaluator)
        guard_starts(dataset, evaluator)
    steps = evaluator.left - _FINAL_CHOICE * evaluator.budget
    favourites = tune(dataset, oracle, evaluator, steps)
    # A shorter rule is taken unless it is seen to be worse, which takes many episodes.
    evaluator.limit = min(
        evaluator.budget, evaluator.steps + evaluator.steps_for(3 * _FINAL_CHOICE)
    )
    start_afresh(evaluator, max(3, evaluator.standard.enough // 2), favourites)


def _imitate(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
    settings, dataset = evaluator.settings, with_uses(dataset, oracle, evaluator.random)
    steps = max(min(evaluator.budget // 30, 150_000), 4 * evaluator.longest)
    if settings.form != "plain":
        with evaluator.spending(steps):
            scores = ScoresImitation(dataset, oracle, evaluator)
            for _ in range(3):
                scores.take_round()
    if settings.form != "scores":
        with evaluator.spending(steps):
            terms = _STARTING_TERMS_IN_REPAIR if settings.repairs else _STARTING_TERMS
            effort = _PLAIN_EFFORT * min(evaluator.effort, 1)
            plain = PlainImitation(dataset, oracle, evaluator, effort, terms)
            for _ in range(5):
                plain.take_round()
