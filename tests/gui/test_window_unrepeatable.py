from pathlib import Path

from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rules.parse import parse_rule
from shapline.gui.panels.change import ChangePanel
from shapline.gui.panels.scorecard import ScorecardPanel

TASKS = Path(__file__).parents[1] / "rollouts" / "fickle_tasks.py"


def test_neither_a_scorecard_nor_an_edit_gets_a_paired_verdict(user):
    user.window.commands.opening.open(f"{TASKS}:act", EnvSpec(f"{TASKS}:Drifting"))
    user.settle()
    user.extract()
    assert "does not repeat" in user.find(ScorecardPanel).verdict.text()
    user.session.set_rule(parse_rule("if s0 > 0.01: a1\nelse: a0", user.session.rule.task))
    scorer, change = user.workspace.scorer, user.find(ChangePanel)
    user.wait(lambda: scorer.change and all(scorer.change.cards))
    user.settle()
    assert change.seeds.text() == "Seeds do not repeat"
    assert "interval" not in change.toolTip()
