"""Taking terms out of a draft, those that cost least first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from ...core.arrays import Array
from ...core.job import current_job
from ...rules.formulas import AllOf, AnyOf, Sum, all_of, any_of
from ...rules.model import Branch, Node, Quantity, Rule
from ...rules.rewriting import substituted, sums_of
from ..imitation.training_set import TrainingSet
from ..smooth import SmoothRule, solve
from ..trees import replaced, walk
from .shapes import definitions, size, tidied, with_root, without_unused

_SHORTLIST = 3
# Two quantities that are at least this much alike may be one.
_ALIKE = 0.6


def pruned(draft: Rule, training: TrainingSet, most: int, least: int = 0) -> Iterator[Rule]:
    """Ever smaller drafts, each refitted, from ``most`` terms down to ``least``."""
    draft = tidied(draft, training.states)
    while True:
        if (terms := size(draft)) <= most:
            yield draft
        current_job().check()
        if terms <= max(least, 0) or current_job().stopping:
            return
        refitted = (refit(option, [training]) for option in smaller(draft, [training]))
        if (shorter := next((d for d in refitted if size(d) < terms), None)) is None:
            return
        draft = shorter


def refit(draft: Rule, sets: list[TrainingSet], steps: int = 4) -> Rule:
    states = sets[0].states
    return tidied(SmoothRule.of(tidied(draft, states), sets).fitted(steps).rule, states)


def smaller(draft: Rule, sets: list[TrainingSet]) -> Iterator[Rule]:
    """Ways to drop a term or a whole part, by rising loss per term saved."""
    smooth, terms, states = SmoothRule.of(draft, sets), size(draft), sets[0].states
    options = [(option, terms - 1) for option in _without_a_term(smooth)]
    for other in map(without_unused, without_a_part(draft, states)):
        options.append((SmoothRule.of(other, sets), size(other)))
    for other in map(without_unused, _with_quantities_shared(draft, states)):
        options.append((SmoothRule.of(other, sets).fitted(3), size(other)))
    costs = [(option.loss - smooth.loss) / max(terms - left, 0.5) for option, left in options]
    return (options[i][0].rule for i in np.argsort(costs, kind="stable") if options[i][1] < terms)


def _without_a_term(smooth: SmoothRule) -> Iterator[SmoothRule]:
    """The least useful numbers set to zero, while the others make up for them.

    This is Optimal Brain Surgeon (Hassibi and Stork 1993).
    """
    numbers = smooth.point[smooth.moving]
    inverse = solve(smooth.derivatives[1], np.eye(len(numbers)))
    saliences = numbers**2 / np.maximum(inverse.diagonal(), 1e-300)
    for rank, i in enumerate(np.argsort(saliences, kind="stable")[:_SHORTLIST].tolist()):
        alone = np.eye(len(numbers))[i]
        # Far from the optimum of a quadratic, its correction can do more harm than good.
        for shift in (inverse[i] / inverse[i, i], alone)[: 2 if rank == 0 else 1]:
            yield smooth.moved(-numbers[i] * np.where(alone, 1.0, shift))


def without_a_part(draft: Rule, states: Array) -> Iterator[Rule]:
    """Each test replaced by its busier branch, or without one of its comparisons."""
    rows = draft.columns(states)
    for i, quantity in enumerate(draft.quantities):
        for root in _shorter_trees(quantity.root, rows):
            others = draft.quantities
            yield replace(draft, quantities=(*others[:i], Quantity("", root), *others[i + 1 :]))
    for i, tree in enumerate(draft.trees):
        yield from (with_root(draft, root, i) for root in _shorter_trees(tree.root, rows))


def _shorter_trees(root: Node, rows: Array) -> Iterator[Node]:
    for place, node, _, reaching in walk(root, rows):
        if not isinstance(node, Branch) or not len(reaching):
            continue
        share = node.test.over(rows[reaching]).mean()
        yield from [replaced(root, place, node.then)] * bool(share > 0.3)
        yield from [replaced(root, place, node.otherwise)] * bool(share < 0.7)
        if isinstance(test := node.test, AllOf | AnyOf):
            join = all_of if isinstance(test, AllOf) else any_of
            for i in range(len(test.tests)):
                shorter = join(test.tests[:i] + test.tests[i + 1 :])
                yield replaced(root, place, replace(node, test=shorter))


def _with_quantities_shared(draft: Rule, states: Array) -> Iterator[Rule]:
    """One quantity read in place of another that is much like it."""
    rows, n = draft.columns(states), len(draft.task.features)
    slanted = [i for i, form in definitions(draft).items() if len(form.parts) > 1]
    inner = (form for form, role in sums_of(draft) if role in ("argument", "definition"))
    nested = {
        part for form in inner for part, _ in form.parts if isinstance(part, int) and part >= n
    }
    for old, new in permutations(slanted, 2):
        (variance, covariance), (_, other) = np.cov(rows[:, new], rows[:, old])
        if old not in nested and covariance**2 > _ALIKE**2 * variance * other:
            slope = covariance / variance
            offset = rows[:, old].mean() - slope * rows[:, new].mean()
            yield substituted(draft, {old: Sum.of([(new, slope)], offset)})
