"""The faithful method: what is my agent doing?"""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import Guidance, from_shapley
from .imitation.search import ScoresImitation
from .plain.search import PlainImitation
from .validation import confirm, is_settled

# The rounds that a search has even if it has matched the agent, and the most that it has.
_ROUNDS = (4, 9)
_QUICK_PLAIN = (2, 5)
_QUICK_SCORES = (1, 4)
_QUICK_EFFORT = 0.17
_PLAIN_SHARE = 0.6


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """It starts from the paper's rule, and corrects and prunes against the agent."""
    yield from paper.fit(dataset, oracle, evaluator)
    imitate(dataset, oracle, evaluator, from_shapley(dataset, evaluator.settings))


def imitate(
    dataset: Dataset, oracle: Oracle, evaluator: Evaluator, guidance: list[Guidance]
) -> None:
    form, effort = evaluator.settings.form, evaluator.effort
    evaluator.afford(rules=7)
    scores = ScoresImitation(dataset, oracle, evaluator, guidance)
    if form == "scores":
        _persist(scores, evaluator, *_ROUNDS)
    elif form == "plain":
        _persist(PlainImitation(dataset, oracle, evaluator, effort), evaluator, *_ROUNDS)
    else:
        with evaluator.spending(evaluator.left * _PLAIN_SHARE):
            scores.sketch()
            plain = PlainImitation(dataset, oracle, evaluator, effort * _QUICK_EFFORT)
            _persist(plain, evaluator, *_QUICK_PLAIN)
        if not is_settled(evaluator, "plain"):
            _persist(scores, evaluator, *_QUICK_SCORES)


def _persist(
    search: ScoresImitation | PlainImitation, evaluator: Evaluator, least: int, most: int
) -> None:
    reserve = 2 * evaluator.standard.enough * evaluator.episode_steps
    with evaluator.spending(evaluator.left):
        for number in range(1, most + 1):
            search.take_round()
            if number >= least:
                evaluator.begin("Choosing a rule")
                confirm(evaluator, search.form, thorough=False)
                if is_settled(evaluator, search.form) or evaluator.left < reserve:
                    break
