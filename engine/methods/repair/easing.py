"""Spending a repaired rule's slack on return.

A rule that was pushed off a limit often keeps away from it everywhere, even where a requirement
leaves room. No single edit wins that back: acting otherwise there pays only together with a second
test that stops short of the limit. So the two are proposed as one.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...requirements.margins import Record, step_margins
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.formulas import Inequality, Not, Sum, Test, all_of, pieces
from ...rules.model import Branch, Rule
from ..cart import category_tests
from ..edits import best_edit
from ..evaluator import Evaluator
from ..plain.shapes import with_root
from .guards import any_leaf, can_read, near

_ROUNDS = 3
_MOST_PROPOSALS = 600
_RACED = 12
# Of so many random regions, the one with most slack is taken.
_REGIONS = 4
# What each further term must earn, in standard deviations of the return.
TERM_PRICE = 0.01


def eased(rule: Rule, allowed: Array, evaluator: Evaluator, steps: float) -> Rule:
    """With the exceptions that are seen to gain, in about these steps."""
    with evaluator.spending(steps):
        for _ in range(_ROUNDS):
            rule = _round(rule, np.flatnonzero(allowed).tolist(), evaluator, steps / _ROUNDS)
    return rule


def _round(rule: Rule, allowed: list[int], evaluator: Evaluator, steps: float) -> Rule:
    """Each proposal gets one episode, and the few that gain there are raced."""
    if not _limits(evaluator, allowed) or rule.terms + 3 > evaluator.max_terms:
        return rule
    seeds = evaluator.seeds(BLOCK)
    (played,) = evaluator.play([(rule, seeds)], record=True)
    count = min(_MOST_PROPOSALS, int(0.55 * steps / played.lengths.mean()))
    proposals = _proposals(rule, played, allowed, evaluator, count)
    evaluator.check_stop()
    tried = evaluator.play([(each, [seeds[i % BLOCK]]) for i, each in enumerate(proposals)])
    gains = [own.returns[0] - played.returns[i % BLOCK] for i, own in enumerate(tried)]
    best = [proposals[i] for i in np.argsort(gains)[::-1][:_RACED] if gains[i] > 0]
    if not best:
        return rule
    lengths = np.array([evaluator.longest])
    edit, gain = best_edit(evaluator, rule, lambda *_: best, 0.35 * steps, lengths)
    spread = (played.returns + played.penalties).std()
    return edit if gain > TERM_PRICE * spread * (edit.terms - rule.terms) else rule


def _limits(evaluator: Evaluator, allowed: list[int]) -> list[Inequality]:
    """The invariants' comparisons that a rule can make too."""
    assert evaluator.penalty
    invariants = (each for each in evaluator.penalty.requirements if each.is_invariant)
    tests = (test for each in invariants for test in pieces(each.test))
    return [test for test in tests if isinstance(test, Inequality) and can_read(test, allowed)]


def _proposals(
    rule: Rule, played: Episodes, allowed: list[int], evaluator: Evaluator, count: int
) -> list[Rule]:
    assert evaluator.penalty
    record, random, penalty = Record.of(played), evaluator.random, evaluator.penalty
    pairs = zip(penalty.requirements, penalty.spreads, strict=True)
    invariants = [(each, spread) for each, spread in pairs if each.is_invariant]
    margins = [step_margins(each, record) / spread for each, spread in invariants]
    slack = np.nan_to_num(np.fmin.reduce(margins), nan=3).clip(0, 3)
    limits = _limits(evaluator, allowed)
    found: dict[Rule, None] = {}
    for _ in range(4 * count):
        regions = [_region(rule, record.states, allowed, random) for _ in range(_REGIONS)]
        insides = [region.over(record.states) for region in regions]
        best = int(np.argmax([slack[inside].sum() / (inside.sum() + 5) for inside in insides]))
        clear = _clear_of(limits[random.integers(len(limits))], record.states, random)
        tree = int(random.integers(len(rule.trees)))
        guard = all_of([regions[best], clear])
        root = Branch(guard, any_leaf(rule, tree, (), random), rule.trees[tree].root)
        proposal, states = with_root(rule, root, tree), record.states[guard.over(record.states)]
        is_new = proposal.terms <= evaluator.max_terms and len(states := states[::7])
        if is_new and (proposal.act(states) != rule.act(states)).any():
            found[proposal] = None
        if len(found) >= count:
            break
    return list(found)


def _region(rule: Rule, states: Array, allowed: list[int], random: np.random.Generator) -> Test:
    """A random test on one feature, which holds in up to half of the states."""
    column = allowed[random.integers(len(allowed))]
    if tests := list(category_tests(rule.task.features[column], column)):
        test = tests[random.integers(len(tests))]
        return test if random.random() < 0.5 else Not(test)
    above, share, values = random.random() < 0.5, random.uniform(0.05, 0.5), states[:, column]
    edge = near(np.quantile(values, 1 - share if above else share), 0.05 * values.std())
    return Inequality(Sum.column(column, -edge), ">" if above else "<")


def _clear_of(limit: Inequality, states: Array, random: np.random.Generator) -> Test:
    """Some way from the limit, on the side where most of the states are."""
    values = limit.form.over(states)
    side, room = (1 if np.median(values) > 0 else -1), values.std() * np.exp(random.uniform(-1, 1))
    constant = near(limit.form.constant - side * room, room / 5)
    form = replace(limit.form, constant=constant, fixed=frozenset())
    return Inequality(form, ">" if side > 0 else "<")
