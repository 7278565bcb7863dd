"""What an extraction is asked, and what it gives."""

from dataclasses import dataclass, replace
from typing import Literal

from ..boundaries.analysis import Analysis
from ..boundaries.planes import BoundaryFit as BoundaryFit
from ..core.errors import ShaplineError
from ..environments.spec import EnvSpec
from ..requirements.evidence import Verification
from ..rules.model import Rule
from ..scores.held_out import LogScores
from ..scores.scorecard import Scorecard

Form = Literal["plain", "scores"]
STOPPED = "The search was stopped early. This is the best rule up to then."
OUT_OF_TIME = "The time ran out before the search did. This is the best rule up to then."
UNBEATEN = "Searching further found no rule that is to be preferred to the earlier one."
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
    from the data. seconds: a time limit, to which the budget, the states and the episodes are
    fitted. ended_at: the step count that ends the search, as the clock once did.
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
    seconds: float | None = None
    ended_at: int | None = None

    @property
    def written_budget(self) -> int | str | None:
        """As `read_budget` reads it."""
        return self.budget if self.ended_at is None else f"{self.ended_at}/{self.budget}"

    @property
    def repairs(self) -> bool:
        return bool(self.requirements) and self.method == "tuned"


def read_budget(text: str, name: str) -> tuple[int, int | None]:
    """The budget, and where the search ends: "2M", or "S/B" for S steps of one planned for B."""
    *end, budget = counts = [_steps(part) for part in text.split("/")]
    if len(counts) > 2 or min(counts) < 1:
        raise ShaplineError(f"{name} takes a number of steps, such as 500000 or 2M, not {text!r}.")
    if end and end[0] > budget:
        raise ShaplineError(
            f"{name} S/B is S steps of a search planned for B, so S cannot be more, as in {text!r}."
        )
    return budget, end[0] if end else None


def _steps(text: str) -> int:
    """0 if it is no number."""
    number = text.strip().lower().replace(",", "")
    scale = {"k": 1e3, "m": 1e6}.get(number[-1:], 1)
    try:
        steps = round(float(number[:-1] if scale > 1 else number) * scale)
    except (ValueError, OverflowError):
        return 0
    return 0 if "," in text and scale > 1 else steps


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


@dataclass(frozen=True)
class Leg:
    """A run that another went on from. One that was ``stopped`` by hand cannot be repeated."""

    settings: Settings
    stopped: bool = False


@dataclass(frozen=True, eq=False)
class Extraction:
    """A finished run. ``scorecard`` is that of `rule`, on the report seeds.

    A log has ``held_out`` in its place, and its ``analysis`` is over the rule's wide task.
    ``given`` is the rule that a refit started from. With requirements, ``verifications`` are the
    agent's or the log's, and then the rule's if it could be played.

    After a time limit the ``settings`` are as they were fitted, and repeat the run without it.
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
    earlier: tuple[Leg, ...] = ()
    """The runs that it continues, oldest first. ``env_steps`` includes theirs."""

    @property
    def agent_scorecard(self) -> Scorecard:
        """For a run that is known to be on an agent."""
        assert self.scorecard
        return self.scorecard

    @property
    def rule(self) -> Rule:
        return self.trade_off.candidates[self.trade_off.default].rule

    @property
    def repeat_with(self) -> dict[str, int | str]:
        """The options that give this run again, in place of its time limit. Empty if it had none,
        or if no options will."""
        settings = self.settings
        if settings.seconds is None or {STOPPED, OUT_OF_TIME} & set(self.remarks):
            return {}
        options: dict[str, int | str] = {}
        if self.scorecard and settings.written_budget:
            options["budget"] = settings.written_budget
        if self.scorecard or (self.held_out and self.held_out.played):
            options["episodes"] = settings.episodes
        if settings.states != Settings.states and not self.earlier:
            options["count"] = settings.states
        return options

    def continued(
        self,
        method: str | None = None,
        budget: int | None = None,
        seconds: float | None = None,
        episodes: int | None = None,
        ended_at: int | None = None,
    ) -> Settings:
        """Those for searching further. By default that gets as long again, or as many steps."""
        old = self.settings
        method = method or old.method
        if budget is None and seconds is None:
            seconds = old.seconds
            budget = old.budget if seconds is None and method == old.method else None
        was_cut = old.seconds is not None and seconds is not None
        episodes = episodes or max(old.episodes, Settings.episodes * was_cut)
        return replace(
            old, method=method, budget=budget, seconds=seconds, episodes=episodes, ended_at=ended_at
        )

    def why_final(self, method: str | None = None) -> str:
        """Why it cannot be continued, by this method or else its own. Empty if it can."""
        if self.held_out:
            return "A log's search takes no steps, so there are none to add. Extract again instead."
        if self.elsewhere:
            return f"This search ran in {self.elsewhere.name} with other settings. Extract afresh."
        if (method or self.settings.method) == "paper":
            return "The paper method has no search to continue. Faithful and tuned have."
        return ""
