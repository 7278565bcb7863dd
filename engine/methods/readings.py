"""What the paper leaves open: how many clusters there are, and how many boundary points.

Each pair of answers is a reading of its steps. It gives a rule, and the rules are played.
"""

from dataclasses import replace
from typing import NamedTuple

from ..boundaries.analysis import NARROWEST_BAND, Analysis
from ..boundaries.clusters import analyse, with_band
from ..core.arrays import Array
from ..rollouts.episodes import BLOCK
from ..rules.model import Rule, Tree
from .dataset import Dataset
from .evaluator import Evaluator
from .paper import paper_rule, paper_tree
from .selection import Trial, is_better

# Probabilities put vectors on the bisector, and a narrow band is best. With a deterministic agent
# the nearest vectors are often one clump of states, and only a wider band shows a direction.
_BANDS = tuple(NARROWEST_BAND * 2**doublings for doublings in range(6))
# Tried beside one cluster per action. Each further cluster multiplies the rule's terms.
_FEWER_CLUSTERS = (2, 3)
# Further clusters must gain this share of the agent's return, or this much agreement.
_RETURN_PRICE, _AGREEMENT_PRICE = 0.1, 0.2
# Every method but `paper` shows its rule only for comparison, and gives it this share of the steps.
_COMPARISON_SHARE = 0.05
_EPISODES = 2 * BLOCK


class _Reading(NamedTuple):
    analysis: Analysis
    trial: Trial


def try_paper_rule(dataset: Dataset, evaluator: Evaluator) -> Analysis:
    """Give the evaluator the rule of the best reading, and return that reading's analysis."""
    evaluator.begin("Trying the paper's rule")
    share = evaluator.left * (1 if evaluator.settings.method == "paper" else _COMPARISON_SHARE)
    most, before = min(_EPISODES, len(evaluator.visits.seeds)), evaluator.steps
    groups = [_by_band(dataset, each, evaluator) for each in _by_clusters(dataset, evaluator)]
    # One more rule is played at the end, and a rule's episodes may be the longest.
    each = min(most, int(share / evaluator.longest / (sum(map(len, groups)) + 1)))
    with evaluator.spending(share - evaluator.longest):
        _play([reading.trial for group in groups for reading in group], each, evaluator)
    analysis = _best(groups, evaluator).analysis

    rounding = paper_rule(replace(dataset, analysis=analysis), evaluator.settings.boundary_fit)
    evaluator.paper = evaluator.trial(rounding(0.001), rounding)
    episodes = int((share - evaluator.steps + before) // evaluator.longest)
    evaluator.extend(evaluator.paper, min(most, max(1, episodes)))
    return analysis


def _by_clusters(dataset: Dataset, evaluator: Evaluator) -> list[Analysis]:
    """Fewest clusters first. The dataset's own are one per action, unless the user set k."""
    given, settings = dataset.analysis, evaluator.settings
    least = min(len(clustering.cluster_actions) for clustering in given.clusterings)
    fewer = [k for k in _FEWER_CLUSTERS if k < least and settings.clusters is None]
    parts = dataset.task, given.explanation, given.actions, settings.seed
    return [*(analyse(*parts, k) for k in fewer), given]


def _by_band(dataset: Dataset, analysis: Analysis, evaluator: Evaluator) -> list[_Reading]:
    """Those that agree most with the agent first, each with its rule unrounded."""
    task, fit, readings = dataset.task, evaluator.settings.boundary_fit, []
    for band in _BANDS:
        read = replace(dataset, analysis=with_band(task, analysis, band))
        trees = (Tree((i,), paper_tree(read, i, fit)) for i in range(len(task.outputs)))
        readings.append(_Reading(read.analysis, evaluator.trial(Rule(tuple(trees), task))))
    return sorted(readings, key=lambda reading: -reading.trial.agreement)


def _play(trials: list[Trial], episodes: int, evaluator: Evaluator) -> None:
    """Each in turn, until one does as well as the agent in every episode."""
    for trial in trials if episodes else ():
        evaluator.check_stop()
        evaluator.extend(trial, episodes)
        if (trial.returns >= evaluator.visits.returns[:episodes]).all():
            return


def _best(groups: list[list[_Reading]], evaluator: Evaluator) -> _Reading:
    """The fewest clusters that play, and agree, nearly as well as any.

    If the steps paid for no episode, there is a cluster per action and agreement sets the band.
    """
    played = [[reading for reading in group if len(reading.trial.returns)] for group in groups]
    if not any(played):
        return groups[-1][0]
    theirs = evaluator.visits.returns
    choices = [_best_band(group, theirs) for group in played if group]
    price = _RETURN_PRICE * max(abs(theirs.mean()), theirs.std())
    least = min(max(choice.trial.mean for choice in choices), theirs.mean()) - price
    good = [choice for choice in choices if choice.trial.mean >= least]
    least = max(choice.trial.agreement for choice in good) - _AGREEMENT_PRICE
    return next(choice for choice in good if choice.trial.agreement >= least)


def _best_band(readings: list[_Reading], theirs: Array) -> _Reading:
    """Of those that play as well as the agent, or as the best within noise, the one that agrees
    most."""
    leader = max((reading.trial for reading in readings), key=lambda trial: trial.mean)
    return next(
        reading
        for reading in readings
        if reading.trial.gap(theirs) >= 0 or not is_better(leader, reading.trial, 1)
    )
