"""The tuned method: the best small controller, which may depart from the agent."""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import from_shapley
from .imitation.search import ScoresImitation
from .tuning.tuner import tune_scores
from .validation import start_afresh

# The share of the budget that is kept for the last choice.
_FINAL_CHOICE = 0.05


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """A short imitation gives the starts, and return alone judges from there on."""
    yield from paper.fit(dataset, oracle, evaluator)
    with evaluator.spending(max(evaluator.budget // 16, 4 * evaluator.longest)):
        guidance = from_shapley(dataset, evaluator.settings)
        ScoresImitation(dataset, oracle, evaluator, guidance).imitate(rounds=3)
    if not evaluator.candidates:
        return
    evaluator.standard.imitating = False
    steps = evaluator.left - _FINAL_CHOICE * evaluator.budget
    favourites, fails_rarely = tune_scores(dataset, oracle, evaluator, steps)

    # Rules that differ in rare failures take more episodes to tell apart.
    share = _FINAL_CHOICE * (3 if fails_rarely else 1)
    evaluator.limit = min(evaluator.budget, evaluator.steps + evaluator.steps_for(share))
    episodes = evaluator.standard.enough // 2
    if fails_rarely:
        episodes = max(episodes, int(evaluator.left / evaluator.episode_steps / 12))
    start_afresh(evaluator, max(3, episodes), favourites)
