"""How long a check takes on rules of 40 terms, in CPU time: python benchmarks/checks.py"""

import time

import numpy as np

from shapline.engine.checks.proofs import check_rule
from shapline.engine.rules.formulas import Inequality, Sum
from shapline.engine.rules.model import Action, Branch, Formulas, Highest, Node, Rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

FEATURES = tuple(Feature(f"s{i}", "", *((-5.0, 5.0) if i % 2 else ())) for i in range(8))
ACTIONS = tuple(Amount(f"a{i}", "", -1.0, 1.0) for i in range(4))
CHOICE = Task.flat(FEATURES, [Choice("action", tuple(each.name for each in ACTIONS))])
AMOUNTS = Task.flat(FEATURES, ACTIONS)
RULES = 30


def linear(random: np.random.Generator, terms: int) -> Sum:
    numbers = np.zeros(len(FEATURES) + 1)
    signs = random.choice([-1, 1], terms)
    chosen = [*random.choice(len(FEATURES), terms - 1, replace=False), -1]
    numbers[chosen] = signs * random.uniform(0.1, 2, terms).round(3)
    *weights, constant = numbers.tolist()
    return Sum.of(enumerate(weights), constant)


def tree(random: np.random.Generator, tests: int) -> Node:
    if not tests:
        return Action(int(random.integers(3)))
    left = int(random.integers(tests))
    return Branch(Inequality(linear(random, 4)), tree(random, left), tree(random, tests - 1 - left))


def scores(random: np.random.Generator) -> Node:
    leaves = [Highest((0, 1, 2), tuple(linear(random, 6) for _ in range(3))) for _ in range(2)]
    return Branch(Inequality(linear(random, 4)), *leaves)


def formulas(random: np.random.Generator) -> Node:
    leaves = [Formulas(tuple(linear(random, 4) for _ in ACTIONS)) for _ in range(2)]
    return Branch(Inequality(linear(random, 8)), *leaves)


def main() -> None:
    random = np.random.default_rng(0)
    sums = ["a0+a1+a2+a3 <= 4", "a0+a1+a2+a3 <= 3.9"]
    shapes = {
        "10 tests": (lambda: tree(random, 10), CHOICE, ["a0", "not a3"]),
        "2 choices of 3": (lambda: scores(random), CHOICE, ["a0", "not a3"]),
        "4 clipped outputs": (lambda: formulas(random), AMOUNTS, ["a0 <= 0", *sums]),
    }
    start = time.process_time()
    import scipy.optimize  # noqa: F401

    print(f"Importing SciPy, once, for a counterexample: {time.process_time() - start:.2f} s")
    print(f"{'Rule':20}{'Then':20}{'Hold':>8}{'Median ms':>11}{'Worst ms':>10}")
    for shape, (make, task, statements) in shapes.items():
        rules = [Rule.of(make(), task) for _ in range(RULES)]
        assert {rule.terms for rule in rules} == {40}
        for then in statements:
            times, held = [], 0
            for rule in rules:
                start = time.process_time()
                held += check_rule(rule, "s0 > 0.1 and s1 + s2 <= 1", then).holds
                times.append(1000 * (time.process_time() - start))
            share = f"{held}/{RULES}"
            print(f"{shape:20}{then:20}{share:>8}{np.median(times):11.1f}{max(times):10.1f}")


if __name__ == "__main__":
    main()
