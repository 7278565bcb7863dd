"""The faithful method: what is my agent doing?"""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .adjusting import adjust
from .constant import constant_rule
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import with_uses
from .imitation.search import ScoresImitation
from .plain.search import PlainImitation
from .selection import of_form
from .validation import confirm, is_near, is_settled, is_vague

# The rounds that a search has even if it has matched the agent, and the most that it has.
_ROUNDS = (6, 10)
# With no form given, the plain search is lighter and comes first. The other follows if need be.
_FIRST_ROUNDS = (2, 5)
_FIRST_EFFORT = 0.17
_FIRST_SHARE = 0.6
_LATER_ROUNDS = (2, 8)
_LOG_ROUNDS = 6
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
    dataset = with_uses(dataset, oracle, evaluator.random)
    evaluator.afford(rules=7)
    if dataset.is_log:
        _from_log(dataset, oracle, evaluator)
        return
    if form == "plain":
        _persist(PlainImitation(dataset, oracle, evaluator, effort), evaluator, *_ROUNDS)
    elif form == "scores":
        _persist(ScoresImitation(dataset, oracle, evaluator), evaluator, *_ROUNDS)
    else:
        _plain_first(dataset, oracle, evaluator)
    form = form or ("plain" if is_near(evaluator, "plain") else "scores")
    if of_form(evaluator.candidates, form) and not is_settled(evaluator, form):
        with evaluator.spending(evaluator.left):
            adjust(dataset, evaluator, form)
            # Where mistakes are dear, doing one safe thing can beat every imitation.
            constant = evaluator.trial(constant_rule(dataset.task, dataset.actions))
            evaluator.validate([constant], min(5, evaluator.standard.enough))


def _plain_first(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
    scores = ScoresImitation(dataset, oracle, evaluator)
    with evaluator.spending(evaluator.left * _FIRST_SHARE):
        scores.sketch()
        plain = PlainImitation(dataset, oracle, evaluator, evaluator.effort * _FIRST_EFFORT)
        _persist(plain, evaluator, *_FIRST_ROUNDS, has_fallback=True)
    if not is_near(evaluator, "plain"):
        _persist(scores, evaluator, *_LATER_ROUNDS)


def _from_log(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
    """Trying a rule costs nothing here, and the evaluator ends a search that stops gaining."""
    form, scores = evaluator.settings.form, ScoresImitation(dataset, oracle, evaluator)
    if form is None:
        _persist(scores, evaluator, 2, 2)
    if form != "scores":
        plain = PlainImitation(dataset, oracle, evaluator, evaluator.effort)
        _persist(plain, evaluator, _LOG_ROUNDS, _LOG_ROUNDS)
    if form == "scores" or not (form or is_settled(evaluator, "plain")):
        _persist(scores, evaluator, _LOG_ROUNDS, _LOG_ROUNDS)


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
            if (
                is_settled(evaluator, search.form)
                and is_vague(evaluator)
                and evaluator.left > reserve
            ):
                evaluator.standard.enough *= 2
                confirm(evaluator, search.form, thorough=False)
            if is_settled(evaluator, search.form) or evaluator.left < reserve:
                break
            if has_fallback and not is_near(evaluator, search.form):
                break
