"""The faithful method: what is my agent doing?"""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import from_shapley
from .imitation.search import ROUNDS, ScoresImitation
from .plain.search import PlainImitation
from .validation import is_settled

# With no form asked for, the scores form gets these rounds, for a first rule and for comparison,
# and then the plain form this share of the steps. The rest is needed only if no plain rule will do.
_FIRST_ROUNDS = 2
_PLAIN_SHARE = 0.55


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """It starts from the paper's rule, and corrects and prunes against the agent."""
    yield from paper.fit(dataset, oracle, evaluator)
    form = evaluator.settings.form
    scores = ScoresImitation(dataset, oracle, evaluator, from_shapley(dataset, evaluator.settings))
    if form is None:
        scores.imitate(_FIRST_ROUNDS)
    if form != "scores":
        with evaluator.spending(evaluator.left * (1 if form else _PLAIN_SHARE)):
            plain = PlainImitation(dataset, oracle, evaluator)
            plain.imitate(ROUNDS)
            plain.persist()
    if form == "scores" or not (form or is_settled(evaluator, "plain")):
        scores.imitate(ROUNDS)
        scores.persist()
