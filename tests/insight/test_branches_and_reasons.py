import numpy as np
import pytest

from shapline.engine.agents.rule_agent import RuleAgent
from shapline.engine.insight.branches import branch_uses
from shapline.engine.insight.reasons import compare_reasons
from shapline.engine.rules.parse import parse_rule
from shapline.engine.shapley.estimate import on_manifold
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

TASK = Task.flat(
    [Feature(name) for name in ("x", "y", "twin", "noise")],
    [Choice("fan", ("off", "on")), Amount("valve", "", 0, 10)],
)


def test_each_branch_has_its_share_and_its_own_outputs_agreement():
    text = "let q = x  fan: if q > 5: on elif q > 7: on else: off\nvalve = x"
    states = np.outer(np.arange(10.0), [1, 0, 0, 0])
    wanted = np.column_stack([states[:, 0] > 6, np.minimum(states[:, 0] + 0.5, 5)])
    uses = branch_uses(parse_rule(text, TASK), states, wanted)
    assert [(use.steps, use.share, use.agreement) for use in uses] == [
        (4, 0.4, 0.75),
        (0, 0.0, None),
        (6, 0.6, 1.0),
        (10, 1.0, 0.7),
    ]
    assert [use.summary for use in uses[:2]] == ["40% of steps, agrees on 75%", "never fires"]
    assert branch_uses(parse_rule(text, TASK), states)[0].summary == "40% of steps"


def test_a_feature_that_is_ignored_is_told_from_one_that_reaches_the_rule():
    states = np.random.default_rng(0).normal(size=(800, 4))
    states[:, 2] = states[:, 0] + 0.05 * states[:, 2]
    agent = RuleAgent(parse_rule("fan: if x + y > 0: on else: off\nvalve = y + 5", TASK))
    explanation = on_manifold(agent.explained, states)
    rule = parse_rule("fan: if x > 0: on else: off\nvalve = 5", TASK)
    fan, valve = compare_reasons(rule, explanation)
    # x and its twin tell the same, so they split what either would get alone.
    assert fan.agent == pytest.approx([0.25, 0.5, 0.25, 0], abs=0.08)
    assert fan.rule == pytest.approx([0.5, 0, 0.5, 0], abs=0.08)
    assert (fan.read, fan.ignored, fan.indirect) == ((0,), (1,), (2,))
    assert fan.remarks[0].startswith("For fan, the agent leans on y (")
    assert fan.remarks[0].endswith("and the rule ignores it.")
    assert "features that move with it" in fan.remarks[1]
    assert (valve.rule.tolist(), valve.ignored) == ([0] * 4, (1,))
    assert not any(own.ignored for own in compare_reasons(agent.rule, explanation))
