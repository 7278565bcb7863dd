"""The faithful method: what is my agent doing?"""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .imitation.search import ScoresImitation
from .plain.search import PlainImitation
from .validation import confirm, is_near, is_settled

# The rounds that a search has even if it has matched the agent, and the most that it has.
_ROUNDS = (4, 9)
# With no form given, the plain search is lighter and comes first. The other follows if need be.
_FIRST_ROUNDS = (2, 5)
_FIRST_EFFORT = 0.17
_FIRST_SHARE = 0.6
_LATER_ROUNDS = (2, 8)
# The last choice is paid for by the steps of this many fully validated rules.
_RESERVE = 2


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """It starts from the paper's rule, and corrects and prunes against the agent."""
    if not dataset.earlier:
        yield from paper.fit(dataset, oracle, evaluator)
    imitate(dataset, oracle, evaluator)


def imitate(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
    """Give the evaluator rules in the form that its settings ask for."""
    form, effort = evaluator.settings.form, evaluator.effort
    evaluator.afford(rules=7)
    if form == "plain":
        _persist(PlainImitation(dataset, oracle, evaluator, effort), evaluator, *_ROUNDS)
        return
    scores = ScoresImitation(dataset, oracle, evaluator)
    if form == "scores":
        _persist(scores, evaluator, *_ROUNDS)
        return
    with evaluator.spending(evaluator.left * _FIRST_SHARE):
        scores.sketch()
        plain = PlainImitation(dataset, oracle, evaluator, effort * _FIRST_EFFORT)
        _persist(plain, evaluator, *_FIRST_ROUNDS, has_fallback=True)
    if not is_settled(evaluator, "plain"):
        _persist(scores, evaluator, *_LATER_ROUNDS)


def _persist(
    search: ScoresImitation | PlainImitation,
    evaluator: Evaluator,
    least: int,
    most: int,
    has_fallback: bool = False,
) -> None:
    """Rounds until a rule is proven. A search that ``has_fallback`` also ends if none is near."""
    reserve = _RESERVE * evaluator.standard.enough * evaluator.episode_steps
    with evaluator.spending(evaluator.left):
        for number in range(1, most + 1):
            search.take_round()
            if number < least:
                continue
            evaluator.begin("Choosing a rule")
            confirm(evaluator, search.form, thorough=False)
            if is_settled(evaluator, search.form) or evaluator.left < reserve:
                break
            if has_fallback and not is_near(evaluator, search.form):
                break
