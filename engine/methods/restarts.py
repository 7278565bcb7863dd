"""The smooth fit of a given rule, from several starts."""

from ..rules.model import Rule
from .evaluator import Evaluator
from .imitation.training_set import TrainingSet
from .numbers import Numbers
from .sensitivity import sharpening, unit_changes
from .smooth import SmoothRule

RESTARTS = 6


def fitted_with_restarts(
    rule: Rule, sets: list[TrainingSet], evaluator: Evaluator, restarts: int = RESTARTS
) -> Rule:
    """The best fit from the rule's own numbers, and from some far from them.

    Blunt tests feel states that are far away, and sharp ones keep a good start.
    """
    numbers, states = Numbers(rule, thresholds=True), sets[0].states
    changes = unit_changes(numbers, states)
    moves = evaluator.random.normal(size=(restarts, len(changes))) @ changes
    starts = [
        (numbers.start, 20),
        (numbers.start, 2),
        *((numbers.start + move, 3) for move in moves),
    ]
    fits = []
    for point, sharpness in starts:
        evaluator.job.check()
        fit = SmoothRule(numbers, point * sharpening(numbers, states, sharpness), sets).fitted(30)
        # A negative scale would turn a test round, and that is another shape.
        fits += [fit] if (fit.point[numbers.scales] > 0).all() else []
    return numbers.at(min(fits, key=lambda fit: fit.loss).point) if fits else rule
