"""Finding what an agent's file does not say by playing each candidate, or else asking.

The best return is evidence only if it is a good one: a wrong activation can outscore a poor agent.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..agents.agent import LoadedAgent
from ..agents.binding import with_environment
from ..agents.candidates import Answer, Candidate, candidates
from ..agents.drafts import Drafts
from ..agents.libraries import PACKAGES
from ..agents.stacked import in_place_of
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import run_policies
from ..rollouts.seeds import trial_seeds
from ..tasks.outputs import Amount
from .playoff import Playoff, beats, blind_returns, playoff
from .question import ASK, Option, Undecided
from .request import Request

# Candidates act alike if their actions differ by less, on average: a share of states or of a range.
_ALIKE = 0.002
# A good return is this far along from a blind policy's to the environment's reward threshold.
_GOOD = 0.4
# Of what the best gains over a blind policy. A wrong activation can play this much better.
_SMALLEST_LEAD = 0.1
# An output that reaches this many times its bounds is one that comes before a tanh.
_FAR_OUTSIDE = 4


def settled(loaded: LoadedAgent, drafts: Drafts, request: Request, pool: WorkerPool) -> LoadedAgent:
    """``loaded`` with the candidate that acts in the place of its stand-in, or else `Undecided`."""
    if loaded.environment and (spec := request.adjusted(loaded.environment)) != loaded.environment:
        loaded = with_environment(loaded, spec, pool)
    asks = request.activation == ASK
    answer = Answer() if asks else Answer.read(request.activation or "")
    found = candidates(drafts, loaded, answer)
    if len(found) == 1 and asks:
        raise ShaplineError(f"{loaded.name} says how it acts, so there is nothing to choose.")
    if len(found) == 1:
        said = (f"It is run with {found[0].answer}, as you chose.",) * bool(found[0].answer)
        return _taken(loaded, found[0], notes=said)
    if loaded.environment is None:
        options = [Option(candidate.answer) for candidate in found]
        reason = "With no environment, it cannot be found by play."
        raise Undecided(loaded, _unsaid(found), reason, options, request.wording)

    result, plays_well = _played(found, loaded.environment, pool)
    # Poor returns say nothing, so they do not change which is listed first.
    leading = sorted(result.contenders) if plays_well else list(range(len(found)))
    beaten = sorted(set(range(len(found))) - set(leading), key=lambda i: -result.returns[i].mean())
    options = [Option.of(found[i].answer, result.returns[i]) for i in leading + beaten]
    if not asks and _act_alike(found, result.states):
        note = f"The file does not say its {_unsaid(found)}, but every candidate acts alike."
        return _taken(loaded, found[0], notes=(note,))
    chosen, reason = _verdict(found, result, answer, plays_well)
    if chosen is None or asks:
        raise Undecided(loaded, _unsaid(found), reason, options, request.wording)
    returns = "; ".join(f"{option.answer} {option.score}" for option in options[:8])
    guess = (
        f"The file does not say its {_unsaid(found)}. The guess is {chosen.answer}. {reason} "
        f"Returns: {returns}. If that is wrong, give {request.wording.activation}."
    )
    return _taken(loaded, chosen, warnings=(guess,))


def _verdict(
    found: list[Candidate], result: Playoff, answer: Answer, plays_well: bool
) -> tuple[Candidate | None, str]:
    """The candidate that the evidence points to, if there is one, and the reason either way."""
    contenders = [found[i] for i in sorted(result.contenders)]
    if plays_well and _act_alike(contenders, result.states):
        return contenders[0], "It plays clearly best."
    first = found[0]
    if plays_well and _is_as_usual(found, result):
        return first, f"It is usual in {first.draft.library}, and no other plays clearly better."
    only_squash_is_open = len({(id(each.draft), each.activations) for each in found}) == 1
    is_open = first in contenders or not plays_well
    if (
        answer.activations
        and only_squash_is_open
        and is_open
        and _is_squashed(first, result.states)
    ):
        return first, "Without a tanh, its outputs would lie far outside the bounds."
    if not plays_well:
        return None, "No candidate plays well, so the returns cannot tell."
    return None, "Several candidates play well, and act differently."


def _is_as_usual(found: list[Candidate], result: Playoff) -> bool:
    """Whether its library's activation leads, and only rare ones that resemble it keep up."""
    first, lead = found[0], result.returns[0].mean()
    if not first.draft.library or 0 not in result.contenders or not first.activations:
        return False

    def yields(i: int) -> bool:
        usual, name = first.activations[0].name, found[i].activations[0].name
        if name in (usual, "ReLU", "Tanh"):
            return False
        # A leaky ReLU is so like a ReLU that either may be ahead by chance.
        if first.draft.library in PACKAGES or (usual, name) == ("ReLU", "LeakyReLU"):
            return not beats(result.returns[i], result.returns[0])
        return bool(result.returns[i].mean() < lead)

    return first.activations[0] in first.draft.hints and all(
        _act_alike([first, found[i]], result.states) or yields(i)
        for i in result.contenders
        if found[i].activations
    )


def _played(found: list[Candidate], spec: EnvSpec, pool: WorkerPool) -> tuple[Playoff, bool]:
    """And whether the best of them plays well."""
    from ..environments.make import describe  # It imports Gymnasium.

    agents, threshold = [each.acting for each in found], describe(spec, pool).reward_threshold
    blind = blind_returns(agents[0].task, spec, 10 if threshold is None else 4, pool)
    gap = 0.0 if threshold is None else max(threshold - blind.mean(), 0.0)
    good = blind.mean() + _GOOD * gap
    result = playoff(agents, spec, pool, good if gap else -np.inf)
    leader = found[result.contenders[0]]
    best = result.returns[result.contenders[0]]
    if not gap and len(best) < len(blind) and not beats(best, blind):
        best = run_policies(spec, [(leader.agent, trial_seeds(len(blind)))], pool)[0].returns
    gain = best.mean() - blind.mean()

    def stands(i: int) -> bool:
        """Playing worse than the best is not enough to rule a candidate out."""
        own = result.returns[i]
        if (best[: len(own)] - own[: len(best)]).mean() < _SMALLEST_LEAD * gain:
            return True
        # More force than training allowed often plays better, so a squash must play poorly.
        is_squash = (found[i].draft, found[i].activations) == (leader.draft, leader.activations)
        is_usual = i == 0 and bool(found[0].draft.library)
        return (is_squash or is_usual) and own.mean() >= blind.mean() + _GOOD * (gap or gain)

    standing = dict.fromkeys([*result.contenders, *filter(stands, range(len(found)))])
    plays_well = bool(best.mean() >= good) if gap else beats(best, blind)
    return replace(result, contenders=list(standing)), plays_well


def _act_alike(found: Sequence[Candidate], visited: Array) -> bool:
    """In the states visited, and in those that Shapley values will make of their features."""
    states = np.vstack([visited, np.random.default_rng(0).permuted(visited, axis=0)])
    outputs, first = found[0].agent.task.outputs, found[0].acting.act(states)
    return all(
        output.distances(first[:, i], actions[:, i]).mean() <= _ALIKE
        for actions in (candidate.acting.act(states) for candidate in found[1:])
        for i, output in enumerate(outputs)
    )


def _is_squashed(candidate: Candidate, states: Array) -> bool:
    draft, task = candidate.draft, candidate.agent.task
    if candidate.squash != "tanh" or draft.may_be_linear:
        return False
    bounds = [max(-o.low, o.high) if isinstance(o, Amount) else np.inf for o in task.outputs]
    if set(bounds) != {1.0}:  # Whether it is then stretched would still be open.
        return False
    bare = replace(candidate.agent, bounds=None, rescale=False)
    *hidden, last = bare.layers
    bare = replace(bare, layers=(*hidden, replace(last, activation="Identity")))
    return bool(np.abs(in_place_of(candidate.acting, bare).scores(states)).max() > _FAR_OUTSIDE)


def _unsaid(found: Sequence[Candidate]) -> str:
    kinds: dict[str, set[object]] = {
        "activation": {candidate.activations[:1] for candidate in found},
        "squashing": {candidate.squash for candidate in found},
        "acting network": {candidate.draft.name for candidate in found},
    }
    return " or ".join(kind for kind, values in kinds.items() if len(values) > 1)


def _taken(
    loaded: LoadedAgent,
    candidate: Candidate,
    notes: tuple[str, ...] = (),
    warnings: tuple[str, ...] = (),
) -> LoadedAgent:
    if loaded.environment is None and candidate.agent.rescale:
        notes += ("With no environment, its outputs are not stretched to any bounds.",)
    notes, warnings = (*notes, *loaded.notes), (*warnings, *loaded.warnings)
    return replace(loaded, agent=candidate.acting, notes=notes, warnings=warnings)
