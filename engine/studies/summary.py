"""A study's figures: one row for each agent and method, over the extraction seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean, median

import numpy as np

from ..core.arrays import Array
from ..scores.scorecard import Score, Scorecard
from .design import Study
from .grid import Place
from .outcome import Outcome


@dataclass(frozen=True)
class Spread:
    """One figure over the extraction seeds."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(median(values), min(values), max(values))


@dataclass(frozen=True)
class Difference:
    """A difference in return, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def pooled(
        cls, pairs: Sequence[tuple[Sequence[float], Sequence[float]]], paired: bool = True
    ) -> "Difference":
        """From one pair of returns (ours, theirs) per extraction seed, on the shared report seeds.

        Every extraction meets the same report seeds, so its episodes are not new samples: the
        returns are averaged over extractions first, and the interval is over report seeds.
        """
        shared = min(len(returns) for pair in pairs for returns in pair)
        ours, theirs = np.mean([[returns[:shared] for returns in pair] for pair in pairs], axis=0)
        card = Scorecard(_score(theirs, paired), _score(ours, paired), 0.0, 0.0)
        return cls(card.difference, *card.interval)


def _score(returns: Array, repeats: bool) -> Score:
    return Score(np.arange(len(returns)), returns, 0.0, repeats=repeats)


@dataclass(frozen=True)
class Figures:
    """``versus_reference`` is None where no seed has finished for both methods.

    Where the environment does not repeat, nothing is ``paired``. ``versus_reference`` then has no
    interval, since the two methods' cells met the environment with different pasts.
    """

    agent_return: float
    rule_return: Spread
    worst_episode: float
    terms: Spread
    agreement: Spread
    env_steps: Spread
    versus_agent: Difference
    versus_reference: Difference | None
    paired: bool = True


@dataclass(frozen=True)
class Row:
    """``outcomes`` are by seed, for the seeds that have finished. With none, it has no figures."""

    agent: str
    method: str
    reference: str | None
    outcomes: Mapping[int, Outcome]
    figures: Figures | None


def summarise(study: Study, outcomes: Mapping[Place, Outcome]) -> list[Row]:
    def by_seed(agent: str, label: str) -> dict[int, Outcome]:
        places = (Place(agent, label, seed) for seed in study.seeds)
        return {place.seed: outcomes[place] for place in places if place in outcomes}

    rows = []
    for agent, method in product(study.agents, study.methods):
        own = by_seed(agent.name, method.label)
        others = by_seed(agent.name, method.reference) if method.reference else {}
        figures = _figures(own, others) if own else None
        rows.append(Row(agent.name, method.label, method.reference, own, figures))
    return rows


def _figures(own: Mapping[int, Outcome], others: Mapping[int, Outcome]) -> Figures:
    runs = list(own.values())
    pairs = [(own[seed].rule_returns, others[seed].rule_returns) for seed in own if seed in others]
    paired = all(run.paired for run in (*runs, *others.values()))
    versus = Difference.pooled(pairs) if pairs else None
    if versus and not paired:
        versus = Difference(versus.mean, -np.inf, np.inf)
    return Figures(
        agent_return=fmean(runs[0].agent_returns),
        rule_return=Spread.of([run.mean for run in runs]),
        worst_episode=min(min(run.rule_returns) for run in runs),
        terms=Spread.of([run.terms for run in runs]),
        agreement=Spread.of([run.agreement for run in runs]),
        env_steps=Spread.of([run.env_steps for run in runs]),
        versus_agent=Difference.pooled(
            [(run.rule_returns, run.agent_returns) for run in runs], paired
        ),
        versus_reference=versus,
        paired=paired,
    )
