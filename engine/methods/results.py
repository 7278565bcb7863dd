"""What an extraction is asked, and what it gives."""

from dataclasses import dataclass
from typing import Literal

from ..boundaries.analysis import Analysis
from ..boundaries.planes import BoundaryFit as BoundaryFit
from ..environments.spec import EnvSpec
from ..requirements.evidence import Verification
from ..rules.model import Rule
from ..scores.held_out import LogScores
from ..scores.scorecard import Scorecard

Form = Literal["plain", "scores"]
STOPPED = "The search was stopped early. This is the best rule up to then."
# Every pair of clusters has its own boundary points, so the work grows with the square.
MOST_CLUSTERS = 20


@dataclass(frozen=True)
class Settings:
    """None means the default.

    budget: environment steps before the final report. features: the indices that the rule may
    read. states: how many get a Shapley vector. episodes: how many the final report runs.
    form: by default plain, wherever that plays as well as the scores form. refit: the rule's
    shape was given, and only its numbers were fitted. requirements: texts, which the tuned method
    meets first, and any other only verifies. clusters: the k of k-means, by default chosen
    from the data.
    """

    method: str = "faithful"
    seed: int = 0
    max_terms: int | None = None
    budget: int | None = None
    features: tuple[int, ...] | None = None
    boundary_fit: BoundaryFit = "tls"
    states: int = 4000
    episodes: int = 100
    form: Form | None = None
    refit: bool = False
    requirements: tuple[str, ...] = ()
    clusters: int | None = None

    @property
    def repairs(self) -> bool:
        return bool(self.requirements) and self.method == "tuned"


@dataclass(frozen=True)
class Estimate:
    """A mean return on validation seeds, with its standard error. For a log it is agreement."""

    mean: float
    error: float
    episodes: int


@dataclass(frozen=True)
class Candidate:
    """A rule with its validation return, and its agreement on the agent's states."""

    rule: Rule
    validation: Estimate
    agreement: float


@dataclass(frozen=True)
class TradeOff:
    """The best rule at each size, smallest first, beside the agent and the paper's rule.

    ``default`` is the index of the one that `select` picks, and ``reason`` says why.
    """

    candidates: tuple[Candidate, ...]
    default: int
    agent: Estimate
    paper: Candidate | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Extraction:
    """A finished run. ``scorecard`` is that of `rule`, on the report seeds.

    A log has ``held_out`` in its place, and its ``analysis`` is over the rule's wide task.
    ``given`` is the rule that a refit started from. With requirements, ``verifications`` are the
    agent's or the log's, and then the rule's if it could be played.
    """

    settings: Settings
    analysis: Analysis
    trade_off: TradeOff
    scorecard: Scorecard | None
    env_steps: int
    remarks: tuple[str, ...] = ()
    held_out: LogScores | None = None
    given: Rule | None = None
    verifications: tuple[Verification, ...] = ()
    elsewhere: EnvSpec | None = None
    """Where it ran and was scored, if its project has another environment now."""

    @property
    def agent_scorecard(self) -> Scorecard:
        """For a run that is known to be on an agent."""
        assert self.scorecard
        return self.scorecard

    @property
    def rule(self) -> Rule:
        return self.trade_off.candidates[self.trade_off.default].rule
