"""The faithful method: what is my agent doing?"""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import from_shapley
from .imitation.search import ROUNDS, ScoresImitation


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """It starts from the paper's rule, and corrects and prunes against the agent."""
    yield from paper.fit(dataset, oracle, evaluator)
    scores = ScoresImitation(dataset, oracle, evaluator, from_shapley(dataset, evaluator.settings))
    scores.imitate(ROUNDS)
    scores.persist()
