"""How much of the work each branch of a rule does, and how often it does what the agent does."""

from dataclasses import dataclass

from ..core.arrays import Array
from ..rules.model import Rule
from ..rules.sentences import Sentence, sentences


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


def branch_uses(rule: Rule, states: Array, wanted: Array | None = None) -> tuple[BranchUse, ...]:
    """Of each leaf of the outputs' trees, given states (m, n) and the agent's actions (m, o)."""
    rows, first = rule.columns(states), len(rule.quantities)
    reached = [rule.leaves_reached(tree.outputs[0], rows) for tree in rule.trees]
    differ = None if wanted is None else rule.task.disagreements(wanted, rule.act(states))
    uses = []
    for sentence in sentences(rule)[first:]:
        here = reached[sentence.root - first] == sentence.leaf
        steps, agreement = int(here.sum()), None
        if steps and differ is not None:
            outputs = rule.trees[sentence.root - first].outputs
            agreement = float((~differ[here][:, outputs].any(axis=1)).mean())
        uses.append(BranchUse(sentence, steps, steps / max(len(states), 1), agreement))
    return tuple(uses)
