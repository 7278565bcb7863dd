"""CPU time of a failing check at 50 and at 500 features: python benchmarks/check_growth.py

Each sum reads every feature. Ten times the features should cost at most 15 times.
"""

import sys
import time
from itertools import product

import numpy as np

from shapline.engine.checks.proofs import check_rule
from shapline.engine.rules.model import Rule
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

SIZES, RULES, TARGET = (50, 500), 5, 15
CHOICE, AMOUNT = Choice("action", ("a0", "a1", "a2")), Amount("a0", "", -1.0, 1.0)
# The rule, with {} for each sum, its output, and a statement that fails.
SHAPES = {
    "one test": ("if {} > 0.5: a1\nelse: a0", CHOICE, "s0 > 0.1", "a0"),
    "a far threshold": ("if {} > FAR: a1\nelse: a0", CHOICE, "s0 > 0.1", "a0"),
    "three tests": (
        "if {} > 1: a0\nelif {} > 1: a1\nelif {} > 1: a2\nelse: a0",
        CHOICE,
        "s0 > 0.1",
        "not a2",
    ),
    "three scores": ("highest of:\n a0: {}\n a1: {}\n a2: {}", CHOICE, "s0 > 0.1", "not a2"),
    "a formula": ("a0 = clip({})", AMOUNT, "s0 > 0.1", "a0 <= 0.9"),
    "a wide given": ("if {} > 0.5: a1\nelse: a0", CHOICE, "BOX", "a0"),
    "a closed given": ("if {} > 0.5: a1\nelse: a0", CHOICE, "CLOSED", "a0"),
    "one given state": ("if {} > -FAR: a1\nelse: a0", CHOICE, "STATE", "a0"),
    "two far tests": ("if {} > THIRD and {} > THIRD: a1\nelse: a0", CHOICE, "s0 > 0.1", "a0"),
    "a long and": ("if CLOSED: a1\nelse: a0", CHOICE, "s0 > 0.1", "a0"),
    "a long or": ("if CLOSED: a1\nelse: a0", CHOICE, "s0 > 0.1", "a1"),
    "one feature": ("if s1 > 0.5: a1\nelse: a0", CHOICE, "s0 > 0.1", "a0"),
}


def wide_rule(text: str, output: Choice | Amount, n: int, bounded: bool, seed: int) -> Rule:
    random = np.random.default_rng(seed)
    weights = random.uniform(0.1, 2, (3, n)) * random.choice([-1, 1], (3, n))
    sums = [" ".join(f"{w:+.3f}*s{i}" for i, w in enumerate(row)) for row in weights]
    features = [Feature(f"s{i}", "", *((-1.0, 1.0) if bounded else ())) for i in range(n)]
    return parse_rule(spelled_out(text.format(*sums), n), Task.flat(features, [output]))


def spelled_out(text: str, n: int) -> str:
    for word, meaning in {
        "FAR": f"{n / 2}",
        "THIRD": f"{n // 3}",
        "STATE": " and ".join(f"s{i} == 0.3" for i in range(n)),
        "BOX": " and ".join(f"0.01 < s{i} < 0.9" for i in range(n)),
        "CLOSED": " and ".join(f"0.01 <= s{i} <= 0.9" for i in range(n)),
    }.items():
        text = text.replace(word, meaning)
    return text


def seconds(shape: str, n: int, bounded: bool) -> float:
    text, output, given, then = SHAPES[shape]
    given = spelled_out(given, n)
    times = []
    for seed in range(RULES):
        rule = wide_rule(text, output, n, bounded, seed)
        start = time.process_time()
        verdict = check_rule(rule, given, then)
        times.append(time.process_time() - start)
        assert verdict.status == "fails", verdict.message
    return float(np.median(times))


def main() -> int:
    seconds("one test", 5, True)  # SciPy is imported once.
    print(f"{'Rule':18}{'Features':12}{'50: ms':>9}{'500: ms':>9}{'Ratio':>7}")
    ratios = []
    for shape, bounded in product(SHAPES, (True, False)):
        small, large = (seconds(shape, n, bounded) for n in SIZES)
        ratios.append(large / small)
        kind = "bounded" if bounded else "unbounded"
        print(f"{shape:18}{kind:12}{1000 * small:9.1f}{1000 * large:9.1f}{ratios[-1]:7.1f}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
