"""The tuned method: the best small controller, which may depart from the agent."""

from collections.abc import Iterator

from ..rules.model import Rule
from ..tasks.policy import Oracle
from . import paper
from .dataset import Dataset
from .evaluator import Evaluator
from .guidance import from_shapley
from .imitation.search import ScoresImitation
from .plain.search import PlainImitation
from .plain.tuner import tune_plain
from .tuning.tuner import tune_scores
from .validation import start_afresh

# The share of the budget that is kept for the last choice.
_FINAL_CHOICE = 0.05
# With no form asked for. A plain rule has fewer numbers, and needs fewer steps.
_PLAIN_SHARE = 0.25


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """A short imitation gives the starts, and return alone judges from there on."""
    yield from paper.fit(dataset, oracle, evaluator)
    form = evaluator.settings.form
    starting_steps = max(evaluator.budget // 16, 4 * evaluator.longest)
    if form != "plain":
        with evaluator.spending(starting_steps):
            guidance = from_shapley(dataset, evaluator.settings)
            ScoresImitation(dataset, oracle, evaluator, guidance).imitate(rounds=3)
    if form != "scores":
        with evaluator.spending(min(starting_steps, max(150_000, 4 * evaluator.longest))):
            PlainImitation(dataset, oracle, evaluator, starts=True).imitate(rounds=5)
    if not evaluator.candidates:
        return

    evaluator.standard.imitating = False
    steps = evaluator.left - _FINAL_CHOICE * evaluator.budget
    plain_steps = steps * {"plain": 1, "scores": 0, None: _PLAIN_SHARE}[form]
    favourites, fails_rarely = (
        tune_plain(dataset, evaluator, plain_steps) if plain_steps else [],
        False,
    )
    if form != "plain":
        best, fails_rarely = tune_scores(dataset, oracle, evaluator, steps - plain_steps)
        favourites += best

    # Rules that differ in rare failures take more episodes to tell apart. So do plain ones, where
    # a shorter rule is taken unless it is seen to be worse.
    share = _FINAL_CHOICE * (3 if fails_rarely or form == "plain" else 1)
    evaluator.limit = min(evaluator.budget, evaluator.steps + evaluator.steps_for(share))
    episodes = evaluator.standard.enough // 2
    if fails_rarely:
        episodes = max(episodes, int(evaluator.left / evaluator.episode_steps / 12))
    start_afresh(evaluator, max(3, episodes), favourites)
