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
from .repair.starts import guard_starts, start_repair
from .selection import Trial
from .tuning.tuner import tune_scores
from .validation import start_afresh

# The share of the budget that is kept for the last choice.
_FINAL_CHOICE = 0.05
# With no form asked for. A plain rule has fewer numbers, and needs fewer steps.
_PLAIN_SHARE = 0.25
# A plain start has this share of the terms.
_STARTING_TERMS = 0.8
# A repaired rule is there to be signed, so plain rules get most steps, and leave room for guards.
_PLAIN_SHARE_IN_REPAIR = 0.75
_STARTING_TERMS_IN_REPAIR = 0.6
# A share of violations that the end of a repair can be left to mend.
_MENDABLE = 0.03


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """A short imitation gives the starts, and return alone judges from there on."""
    yield from paper.fit(dataset, oracle, evaluator)
    form, repairs = evaluator.settings.form, evaluator.settings.repairs
    starting_steps = max(evaluator.budget // 16, 4 * evaluator.longest)
    if form != "plain":
        with evaluator.spending(starting_steps):
            guidance = from_shapley(dataset, evaluator.settings)
            ScoresImitation(dataset, oracle, evaluator, guidance).imitate(rounds=3)
    if form != "scores":
        with evaluator.spending(min(starting_steps, max(150_000, 4 * evaluator.longest))):
            terms = _STARTING_TERMS_IN_REPAIR if repairs else _STARTING_TERMS
            PlainImitation(dataset, oracle, evaluator, terms).imitate(rounds=5)
    if not evaluator.candidates:
        return

    evaluator.standard.imitating = False
    if repairs:
        start_repair(evaluator)
        guard_starts(dataset, evaluator)
    steps = evaluator.left - _FINAL_CHOICE * evaluator.budget
    either = _PLAIN_SHARE_IN_REPAIR if repairs else _PLAIN_SHARE
    plain_steps = steps * {"plain": 1, "scores": 0, None: either}[form]
    favourites, fails_rarely = (
        tune_plain(dataset, evaluator, plain_steps) if plain_steps else [],
        False,
    )
    if form != "plain" and not (repairs and favourites and _will_do(favourites[0], evaluator)):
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


def _will_do(trial: Trial, evaluator: Evaluator) -> bool:
    """Whether it all but meets the requirements, and plays as well as the agent."""
    standard = evaluator.standard
    is_level = trial.unpenalised.mean() >= standard.agent_returns[: len(trial.returns)].mean()
    return bool(is_level) and standard.violations(trial) <= _MENDABLE * len(trial.returns)
