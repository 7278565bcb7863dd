import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.checks import search
from shapline.engine.checks.proofs import check_rule
from shapline.engine.checks.pruning import without_dead_parts
from shapline.engine.checks.renaming import renamed_check
from shapline.engine.checks.statements import StatementError, parse_statement
from shapline.engine.rules.formulas import RELATIONS, Among, Call, Inequality, Not, Sum, pieces
from shapline.engine.rules.model import lines
from shapline.engine.rules.names import Scope
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import Notation, format_test
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

TASK = Task.flat(
    [
        Feature("x"),
        Feature("y", "", -1.0, 2.0),
        Feature("z", "", 0.0),
        Feature("n", "", -2.0, 3.0, whole=True),
        Feature("k", whole=True),
        Feature.category("on", 2),
        Feature("gear", "", 1.0, 3.0, ("low", "mid", "top")),
    ],
    [
        Choice("move", ("left", "stay", "right")),
        Amount("u", "", -1.0, 1.0),
        Amount("w", "", 0.0, 3.0, whole=True),
    ],
)


class Writer(random.Random):
    """Random text with small round numbers, so that ties and boundaries are met often."""

    curves, names = False, ()

    def sum(self, depth=1):
        parts = [self.part(depth) for _ in range(self.randint(1, 2))]
        terms = [f"{self.choice([1, -1, 0.5, 2])}*{part}" for part in parts]
        return " + ".join([*terms, str(self.choice([0, 0, 0.5, -1, 1]))])

    def part(self, depth):
        if not depth or self.random() < 0.65:
            return self.choice(["x", "y", "z", "x", "y", "n", "k", "on", *self.names])
        shapes = ["abs({})", "sign({})", "min({}, {})", "max({}, {})", "({} > {})"]
        shapes += ["({})^2", "({})*({})", "angle({}, {})"] * 2 * self.curves
        return self.choice(shapes).format(self.sum(depth - 1), self.sum(depth - 1))

    def test(self, depth=1):
        if depth and self.random() < 0.4:
            shape = self.choice(["({} and {})", "({} or {})", "not ({} and {})"])
            return shape.format(self.test(depth - 1), self.test(depth - 1))
        if self.random() < 0.25:
            return self.choice(["on", "gear == low", "gear in (low, top)", "n != 1", "k in (0, 2)"])
        return f"{self.sum()} {self.choice(['<', '<=', '>', '>='])} 0"

    def tree(self, leaf, depth):
        if not depth or self.random() < 0.25:
            return leaf()
        return (
            f"if {self.test()}:\n{self.tree(leaf, depth - 1)}\nelse:\n{self.tree(leaf, depth - 1)}"
        )

    def action(self):
        scores = f"highest of: left: {self.sum()}, right: {self.sum()}, stay: 0"
        return self.choice(["left", "stay", "right", scores])

    def rule(self):
        text = f"let p = {self.sum()}\nlet q:\n{self.tree(self.sum, 1)}\n"
        self.names = ("p", "q")
        amounts = self.tree(lambda: f"u = {self.sum()}, w = {self.sum()}", 1)
        return parse_rule(f"{text}move:\n{self.tree(self.action, 2)}\nu, w:\n{amounts}", TASK)

    def claim(self):
        claims = ["left", "not stay", "move != right", "u < 1", "u + w > -1", "w != 2", "u <= p"]
        return self.choice(["{}", "{} or {}", "{} or " + self.test(0)]).format(
            *self.sample(claims, 2)
        )


def dense_states(task, count=4000):
    random = np.random.default_rng(0)
    states = 1.5 * random.normal(size=(count, len(task.features)))
    states[: count // 2] = (2 * states[: count // 2]).round() / 2
    states[-count // 8 :] *= 10.0 ** random.integers(-3, 4, (count // 8, len(task.features)))
    for i, feature in enumerate(task.features):
        states[:, i] = random.choice(feature.codes, count) if feature.values else states[:, i]
        states[:, i] = feature.limited(states[:, i])
    for part, span in task.observation.spans():
        if part.table:
            states[:, span] = random.choice(part.table, count)
    return states


def answer(rule, given, then, states):
    """The check's answer, once it is seen to agree with the rule as it runs."""
    statement = parse_statement(given, then, rule)
    states = states[statement.is_given(states)]
    try:
        verdict = check_rule(rule, given, then)
    except StatementError:
        assert not len(states)
        return "vacuous"
    if verdict.holds:
        assert not statement.is_broken(states).any()
    elif verdict.status == "fails":
        state = np.array([verdict.counterexample])
        if space := rule.task.state_space:
            number = space.low[0] + state[0, : space.counts[0]].tolist().index(1)
            state = np.c_[space.columns(np.array([[number]])), state[:, space.counts[0] :]]
        assert all(f.limited(x) == x for f, x in zip(rule.task.features, state.T, strict=True))
        assert statement.is_given(state, nearly=True) and statement.is_broken(state)
    return verdict.status


def written(seed, curves):
    writer = Writer(seed)
    writer.curves = curves
    rule = writer.rule()
    return rule, " and ".join(writer.test() for _ in range(writer.randint(0, 4))), writer.claim()


@pytest.mark.parametrize(("curves", "count"), [(False, 100), (True, 40)])
def test_sampling_never_contradicts_a_proof_and_counterexamples_are_real(
    curves, count, monkeypatch
):
    monkeypatch.setattr(search, "MOST_BISECTIONS", 20)
    states = dense_states(TASK)
    answers = Counter(answer(*written(seed, curves), states) for seed in range(count))
    assert min(answers["holds"], answers["fails"]) > count / 8
    assert answers["unknown"] <= curves * count / 8


def statement_about(rule, seed):
    """Given some of its own tests, either way round, then something of one output."""
    dice, scope = random.Random(seed), Scope.of(rule, outputs=True)
    tests = [line for root in rule.roots for line in lines(root) if not isinstance(line, Sum)]
    chosen = dice.sample(tests, min(len(tests), dice.randint(0, 3)))
    given = " and ".join(f"({format_test(dice.choice([t, Not(t)]), rule)})" for t in chosen)
    column = dice.randrange(len(rule.column_names), len(scope.columns))
    claim = Inequality(Sum.column(column, dice.choice([0, -0.5, 1])), dice.choice(list(RELATIONS)))
    if codes := scope.columns[column].codes:
        claim = Among(column, (dice.choice(codes),))
    return given, Notation(scope).test(dice.choice([claim, Not(claim)]))


def is_curved(rule):
    every = (piece for root in rule.roots for line in lines(root) for piece in pieces(line))
    return any(isinstance(p, Call) and p.function in ("square", "product", "angle") for p in every)


def test_any_task_and_numbers_of_any_size(random_rules, linear_rules, monkeypatch):
    monkeypatch.setattr(search, "MOST_BISECTIONS", 5)
    answers = Counter()
    for seed, rule in enumerate([*random_rules[:50], *linear_rules[:70]]):
        states = dense_states(rule.task, 800)
        status = answer(rule, *statement_about(rule, seed), states)
        assert status != "unknown" or is_curved(rule)
        answers[status] += 1
        np.testing.assert_array_equal(without_dead_parts(rule).act(states), rule.act(states))
    assert min(answers["holds"], answers["fails"]) > 20


def test_a_renamed_check_reads_as_it_did(random_rules):
    for seed, rule in enumerate(random_rules):
        task, check = rule.task, statement_about(rule, seed)
        features = [
            replace(f, name=f"f {i}", values=f.values[::-1] if not task.state_space else f.values)
            for i, f in enumerate(task.features)
        ]
        outputs = [
            Choice(f"o{i}", o.actions[::-1]) if isinstance(o, Choice) else replace(o, name=f"o{i}")
            for i, o in enumerate(task.outputs)
        ]
        new = replace(rule, task=replace(task, features=tuple(features), outputs=tuple(outputs)))
        before = parse_statement(*check, rule)
        after = parse_statement(*renamed_check(check, rule, new), new)
        assert (after.given, after.then) == (before.given, before.then)


def test_pruning_changes_no_action():
    states, saved = dense_states(TASK), 0
    for seed in range(24):
        rule = written(seed, curves=seed % 2)[0]
        pruned = without_dead_parts(rule)
        np.testing.assert_array_equal(pruned.act(states), rule.act(states))
        saved += rule.terms - pruned.terms
    assert saved > 50
