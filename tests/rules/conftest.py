"""Seeded random spaces, tasks and rules, with the worst names."""

import itertools
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.environments.spaces import codec_of
from shapline.engine.rules.fail_safe import FailSafe, Valid
from shapline.engine.rules.formulas import (
    FUNCTIONS,
    RELATIONS,
    Among,
    Call,
    Indicator,
    Inequality,
    Not,
    Recall,
    Sum,
    all_of,
    any_of,
)
from shapline.engine.rules.model import Action, Branch, Formulas, Highest, Quantity, Rule, Tree
from shapline.engine.rules.names import Scope
from shapline.engine.rules.released import Variable, task_of_version_1
from shapline.engine.rules.states import state_indicator
from shapline.engine.tasks.codec import Codec
from shapline.engine.tasks.naming import task_of
from shapline.engine.tasks.outputs import Choice

NAMES = [
    *[
        "x",
        "X",
        "speed",
        "e5",
        "θ̇",
        "速度",
        "गति",
        "ﬁ",
        "fi",
        "2nd",
        "",
        " ",
        "s0",
        "s1",
        "S2",
        "a1",
    ],
    *["if", "Else", "clip", "highest", "lambda", "None", "obs", "act", "max", "float", "scores"],
    *["pole angle", 'say "hi"', "it's", "back\\slash", "a#b", "two\nlines", "\r", "\0", "\u2028"],
    *['"""', "<script>", "*/", "=1+1", "x-y", "coding: utf-7", "\u202eabc", "\ud800", "😀"],
    "x\nraise SystemExit",
    *["let", "in", "abs", "angle", "min", "rate", "state", "action", "x²", "0", "1", "-1", "a0"],
    *["int", "class", "linux", "NULL", "best", "features", "/*", "??/", "end\\", "é", "a__b"],
    *["$x_1^2$ & 50% {~}", "\\input{x}", "^^M\\stop", "[1]", "</style><img src=x>"],
]


ENVIRONMENTS = ["", "Task-v0", "maker:ns/Task-v3", "my dir/é.py:make"]


def _space(dice, depth):
    kind = dice.choice(["Box", "Box", "whole", "Discrete", "MultiDiscrete", "MultiBinary"])
    if depth and dice.random() < 0.3 * depth:
        inner = [_space(dice, depth - 1) for _ in range(dice.randint(1, 3))]
        if dice.random() < 0.4:
            return spaces.Tuple(inner)
        keys = dice.sample([*sorted(set(NAMES)), "water_C", "flow_L_per_min"], len(inner))
        return spaces.Dict(list(zip(keys, inner, strict=True)))
    shape = dice.choice([(1,), (1,), (2,), (3,), (2, 2), ()])
    if kind == "Box":
        low, high = dice.choice([(-np.inf, np.inf), (-1, 0.4), (0, np.inf), (-2, 2)])
        return spaces.Box(low, high, shape, dice.choice([np.float32, np.float32, np.float64]))
    if kind == "whole":
        low, high, dtype = dice.choice([(0, 1, np.int8), (-3, 5, np.int64), (0, 9, np.uint8)])
        return spaces.Box(low, high, shape, dtype)
    if kind == "Discrete":
        return spaces.Discrete(dice.choice([1, 2, 3, 4, 6, 12]), start=dice.choice([0, 0, -1, 3]))
    if kind == "MultiBinary":
        return spaces.MultiBinary(dice.choice([1, 3, [2, 2]]))
    counts = np.reshape(dice.choices([2, 3, 4], k=math.prod(shape)), shape or (1,))
    return spaces.MultiDiscrete(counts, start=np.full_like(counts, dice.choice([0, 0, -1, 2])))


def _decoded(dice, codec):
    """As if the environment had ``decode``. Some tables leave out combinations."""
    count = codec.only.counts[0]
    if count % 2 == 0 and dice.random() < 0.5:
        table = itertools.product(range(count // 2), range(2))
    else:
        table = dice.sample(list(itertools.product(range(1, 5), range(2), range(-1, 2))), count)
    return Codec((replace(codec.only, table=tuple(table)),))


def _renamed(dice, task):
    def names(usual):
        return tuple(dice.choices(NAMES, k=len(usual))) if dice.random() < 0.7 else usual

    features = [
        replace(f, name=name, values=names(f.values))
        for f, name in zip(task.features, names(task.feature_names), strict=True)
    ]
    outputs = [
        Choice(name, names(o.actions)) if isinstance(o, Choice) else replace(o, name=name)
        for o, name in zip(task.outputs, names(task.output_names), strict=True)
    ]
    return replace(task, features=tuple(features), outputs=tuple(outputs))


def _spaces(seed):
    dice = random.Random(seed)
    observation, action = _space(dice, 2), _space(dice, dice.choice([0, 2, 2]))
    if seed % 8 == 0:
        observation = spaces.Discrete(dice.choice([4, 6, 12]), start=dice.choice([0, 0, 2]))
    codec = codec_of(observation, "observation", "Task")
    if isinstance(observation, spaces.Discrete) and dice.random() < 0.5:
        codec = _decoded(dice, codec)
    task = task_of(codec, codec_of(action, "action", "Task"), "Task")
    task = task.with_time_feature() if dice.random() < 0.15 else task
    return observation, action, _renamed(dice, task) if dice.random() < 0.6 else task


def _flat_task(dice):
    """One that version 1 holds exactly."""
    discrete, is_one_hot = dice.random() < 0.5, dice.random() < 0.15
    bounds = [(None, None)] + [(-1.0, 0.4), (0.0, None)] * (not discrete)
    features = [Variable(*dice.choices(NAMES, k=2)) for _ in range(dice.randint(1, 6))]
    actions = [
        Variable(dice.choice(NAMES), "", *dice.choice(bounds)) for _ in range(dice.randint(1, 4))
    ]
    shape = {1: (), 2: (1, 2), 3: (3, 1, 1), 4: (2, 2)}[len(actions)]
    return task_of_version_1(
        features,
        actions,
        discrete,
        dice.choice([0, 0, -1, 3]) if discrete else 0,
        dice.choice([0, 2]) if is_one_hot else None,
        shape if not discrete and dice.random() < 0.3 else None,
    )


class _Writer:
    """Makes up a rule for a task. A ``linear`` one is in the language of version 1."""

    def __init__(self, dice, task, linear):
        self.dice, self.task, self.linear = dice, task, linear
        self.columns = len(task.features)
        self.states = task.state_space.counts[0] if task.state_space else 0

    def number(self):
        dice = self.dice
        size = dice.choice([1, 2, 0.5, round(dice.random(), 3), dice.random()])
        powers = [0] * 8 + ([-30, -5, -4, 3, 17] if self.linear else [0] * 8 + [-5, 2])
        return dice.choice([-1, 1]) * size * 10.0 ** dice.choice(powers)

    def part(self, depth):
        dice = self.dice
        if self.states and dice.random() < 0.3:
            return state_indicator(self.task, dice.randrange(self.states))
        if not depth or dice.random() < 0.65:
            return dice.randrange(self.columns)
        if dice.random() < 0.25:
            return Indicator(self.test(depth - 1))
        name = dice.choice(list(FUNCTIONS))
        count = dice.randint(FUNCTIONS[name].least, min(FUNCTIONS[name].most, 3))
        return Call(name, tuple(self.argument(depth - 1) for _ in range(count)))

    def argument(self, depth):
        form = self.sum(depth)
        is_kept = form.parts and self.dice.random() < 0.6
        return form if is_kept else Sum.of([(self.part(depth), 1)])

    def sum(self, depth=2):
        dice = self.dice
        if not self.linear:
            parts = [self.part(depth) for _ in range(dice.choice([0, 1, 1, 1, 2, 2, 3]))]
        elif self.states:
            parts = [state_indicator(self.task, k) for k in range(self.states)]
        else:
            parts = range(self.columns)
        parts = [part for part in parts if not self.linear or dice.random() < 0.6]
        constant = self.number() if dice.random() < 0.7 else 0.0
        return Sum.of([(part, self.number()) for part in parts], constant)

    def test(self, depth=2):
        dice = self.dice
        kind = (
            "" if self.linear else dice.choice(["", "", "among", "among", "range", "join", "not"])
        )
        countable = [(i, f) for i, f in enumerate(self.task.features) if f.whole or f.values]
        if kind == "among" and countable:
            column, feature = dice.choice(countable)
            if feature.is_flag and dice.random() < 0.7:
                return Among.raised(column)
            codes = range(int(feature.low), int(feature.high) + 1)
            return Among(column, tuple(sorted(set(dice.choices(codes, k=dice.randint(1, 3))))))
        if kind == "range":
            form = self.argument(depth and depth - 1)
            lower, upper = sorted([self.number(), self.number()])
            return all_of(
                [
                    Inequality(replace(form, constant=-lower), dice.choice([">", ">="])),
                    Inequality(replace(form, constant=-upper), dice.choice(["<", "<="])),
                ]
            )
        if kind == "join" and depth:
            join = dice.choice([all_of, any_of])
            return join([self.test(depth - 1) for _ in range(dice.randint(2, 3))])
        if kind == "not" and depth:
            return Not(self.test(depth - 1))
        return Inequality(self.sum(depth), dice.choice(list(RELATIONS)))

    def node(self, leaf, depth):
        """``leaf`` is a choice, or a number of formulas."""
        dice = self.dice
        if depth and dice.random() < 0.65:
            return Branch(self.test(), self.node(leaf, depth - 1), self.node(leaf, depth - 1))
        if not isinstance(leaf, Choice):
            return Formulas(tuple(self.sum() for _ in range(leaf)))
        if dice.random() < 0.6:
            return Action(dice.randrange(leaf.n_scores))
        count = dice.randint(1, min(leaf.n_scores + 1, 4))
        actions = tuple(dice.choices(range(leaf.n_scores), k=count))
        return Highest(actions, tuple(self.sum() for _ in actions))

    def rule(self):
        dice, task, scope = self.dice, self.task, Scope(self.task)
        quantities, groups, trees = [], {}, []
        for name in [] if self.linear else dice.choices(NAMES, k=dice.choice([0, 0, 1, 3])):
            if name and not scope.is_taken(name):
                quantities.append(Quantity(name, self.node(1, dice.choice([0, 2]))))
                scope.define(name)
                self.columns += 1
        for index, output in enumerate(task.outputs):
            shared = 0 if self.linear else dice.randrange(3)
            groups.setdefault(-1 - index if isinstance(output, Choice) else shared, []).append(
                index
            )
        for outputs in groups.values():
            first = task.outputs[outputs[0]]
            leaf = first if isinstance(first, Choice) else len(outputs)
            trees.append(Tree(tuple(outputs), self.node(leaf, 3 if len(groups) == 1 else 1)))
        return Rule(tuple(trees), task, tuple(quantities), dice.choice(ENVIRONMENTS))


class _MemoryWriter(_Writer):
    """Its rules remember sums, categories and outputs."""

    def __init__(self, dice, task):
        super().__init__(dice, task, False)
        self.period, self.outputs = dice.choice([1, 0.5, 0.002]), []
        for index, output in enumerate(task.outputs):
            is_choice = isinstance(output, Choice)
            first = dice.randrange(output.n_scores) if is_choice else output.limit(self.number())
            self.outputs.append(Recall.of_output(index, first))

    def part(self, depth):
        dice = self.dice
        if not depth or dice.random() < 0.6:
            return super().part(depth) if dice.random() < 0.9 else dice.choice(self.outputs)
        x = self.argument(depth - 1)
        smooth = Recall.smooth(x, dice.choice([1, 0.5, 0.0909]), dice.random() < 0.3)
        timed = Recall.rate(x, self.period), Recall.total(x, self.period)
        return dice.choice([Recall.previous(x), smooth, *timed])

    def test(self, depth=2):
        dice, scope = self.dice, Scope(self.task)
        cells = [*self.outputs, *map(Recall.previous, range(len(self.task.features)))]
        cells = [cell for cell in cells if scope.feature(cell).values]
        if not cells or dice.random() < 0.7:
            return super().test(depth)
        cell = dice.choice(cells)
        feature = scope.feature(cell := cell if dice.random() < 0.8 else Recall.previous(cell))
        if feature.is_flag and dice.random() < 0.5:
            return Among.raised(cell)
        return Among(cell, tuple(sorted(set(dice.choices(feature.codes, k=2)))))


def _states(owner, count=60, seed=0):
    task, random = getattr(owner, "task", owner), np.random.default_rng(seed)
    states = 2 * random.normal(size=(count, len(task.features)))
    states[: count // 3] = states[: count // 3].round()  # Ties, and states on a boundary.
    for column, feature in enumerate(task.features):
        own = random.choice(feature.codes, count) if feature.values else states[:, column]
        states[:, column] = feature.limited(own.astype(float))
    if task.state_space and (table := task.state_space.table):
        states[:, : len(table[0])] = random.choice(table, count)
    return states.astype(np.float32).astype(float)


@pytest.fixture(scope="session")
def random_spaces():
    """Gymnasium's observation space and action space, and their task."""
    return [_spaces(seed) for seed in range(200)]


@pytest.fixture(scope="session")
def random_rules(random_spaces):
    """A rule in the whole language for each of `random_spaces`."""
    tasks = [task for _, _, task in random_spaces]
    return [_Writer(random.Random(seed), task, False).rule() for seed, task in enumerate(tasks)]


@pytest.fixture(scope="session")
def masked_rules(random_spaces):
    """The same, with masks, for 24 tasks that have only choices."""
    tasks = [t for _, _, t in random_spaces if all(isinstance(o, Choice) for o in t.outputs)]
    tasks = [t for t in tasks if t.state_space][:6] + [t for t in tasks if not t.state_space][:18]
    return [_Writer(random.Random(i), t.with_masks(), False).rule() for i, t in enumerate(tasks)]


@pytest.fixture(scope="session")
def memory_rules(random_spaces, masked_rules):
    """Small rules that remember, a few of them masked."""
    tasks = [task for _, _, task in random_spaces[:64]] + [rule.task for rule in masked_rules[::2]]
    rules = [_MemoryWriter(random.Random(seed), task).rule() for seed, task in enumerate(tasks)]
    return [rule for rule in rules if rule.terms < 90 and rule.cells]


def _guarded(rule, dice):
    """With a range for most inputs, which may have one end only."""
    valid = [
        Valid(i, *dice.choice([(-3, 3.5), (-2.7, math.inf), (-math.inf, 2.2), (-2.5, 4.1)]))
        for i, feature in enumerate(rule.task.own_features)
        if not feature.values and feature.low < 0 < feature.high and dice.random() < 0.7
    ]
    safe = [
        dice.randrange(o.n_scores) if isinstance(o, Choice) else o.limit(dice.choice([-0.3, 1.25]))
        for o in rule.task.outputs
    ]
    return replace(rule, fail_safe=FailSafe(tuple(map(float, safe)), tuple(valid)))


@pytest.fixture(scope="session")
def guarded_rules(random_rules, masked_rules, memory_rules):
    """Rules of each kind in turn, with a fail-safe."""
    kinds = zip(memory_rules, random_rules, masked_rules, strict=False)
    return [_guarded(rule, random.Random(i)) for i, rule in enumerate(itertools.chain(*kinds))]


@pytest.fixture(scope="session")
def linear_rules():
    """Rules that version 1 holds, with numbers of every size."""
    return [_Writer(dice, _flat_task(dice), True).rule() for dice in map(random.Random, range(200))]


@pytest.fixture(scope="session")
def states_for():
    """A function from a rule or a task to states (count, n) that it can meet, exact in float32."""
    return _states
