"""How much of the work each branch of a rule does, and how often it does what the agent does."""

from dataclasses import dataclass

from ..boundaries.analysis import Analysis
from ..core.arrays import Array
from ..rules.model import Rule
from ..rules.sentences import Sentence, sentences
from ..scores.scorecard import Moments, Scorecard


@dataclass(frozen=True)
class BranchUse:
    """``steps`` of the states reach the branch, which is ``share`` of them.

    ``agreement`` is the share of those steps at which none of its outputs differs from the
    agent's. It is None if there are no such steps, or no agent.
    """

    sentence: Sentence
    steps: int
    share: float
    agreement: float | None

    @property
    def never_fires(self) -> bool:
        return not self.steps

    @property
    def summary(self) -> str:
        if self.never_fires:
            return "never fires"
        agreement = "" if self.agreement is None else f", agrees on {percent(self.agreement)}"
        return f"{percent(self.share)} of steps{agreement}"


def percent(share: float) -> str:
    """In whole points, but never 0% for some or 100% for not all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def moments_for(rule: Rule, analysis: Analysis | None, card: Scorecard | None) -> Moments | None:
    """What to count a rule's branches on. An agent's explained states do not say what came
    before them, so a rule with memory needs its scorecard's."""
    explained = Moments(analysis.explanation.states, analysis.actions) if analysis else None
    shape = len(rule.wide.rule.task.features), len(rule.task.outputs)
    offered = (each for each in (explained, card.moments if card else None) if each)
    return next((m for m in offered if (m.states.shape[-1], m.actions.shape[-1]) == shape), None)


def branch_uses(rule: Rule, states: Array, wanted: Array | None = None) -> tuple[BranchUse, ...]:
    """Of each leaf of the outputs' trees, given states (m, n) and the agent's actions (m, o).

    For a rule with memory the states are its wide rule's.
    """
    wide = rule.wide.rule
    rows, first = wide.columns(states), len(rule.quantities)
    reached = [wide.leaves_reached(tree.outputs[0], rows) for tree in rule.trees]
    differ = None if wanted is None else rule.task.disagreements(wanted, wide.act(states))
    uses = []
    for sentence in sentences(rule)[first:]:
        here = reached[sentence.root - first] == sentence.leaf
        steps, agreement = int(here.sum()), None
        if steps and differ is not None:
            outputs = rule.trees[sentence.root - first].outputs
            agreement = float((~differ[here][:, outputs].any(axis=1)).mean())
        uses.append(BranchUse(sentence, steps, steps / max(len(states), 1), agreement))
    return tuple(uses)
