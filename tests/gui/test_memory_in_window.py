"""Rules with memory in the editor and in playback, and an agent on stacked frames."""

import numpy as np
import pytest
import torch

from shapline.engine.environments.spec import EnvSpec
from shapline.gui.panels.inspector import InspectorPanel
from shapline.gui.panels.quantities import QuantityReadout
from shapline.gui.panels.spaces import SpacesPanel

TEXT = """#: period = 0.02
let turning = rate(pole_angle)
if pole_angle + 0.24*turning > 0 or previous(action) == push_left and turning > 9:
    push_right
else:
    push_left"""


def test_a_typed_rule_with_memory_on_an_agent_with_stacked_frames(user, tmp_path):
    lean = torch.tensor([0, 0, -12, 0, 0, 0, 13.0, 0])
    weights = {"0.weight": torch.stack([-lean, lean]), "0.bias": torch.zeros(2)}
    torch.save(weights, tmp_path / "agent.pt")
    (tmp_path / "config.yml").write_text("frame_stack: 2")
    spec, workspace = EnvSpec("CartPole-v1", max_steps=40), user.workspace
    user.window.commands.opening.open(str(tmp_path / "agent.pt"), spec)
    user.settle()
    user.extract()
    assert "rate(pole_angle)" in workspace.editor.text

    workspace.editor.type(TEXT)
    user.wait(lambda: not workspace.scorer.busy)
    user.settle()
    assert workspace.scorer.scores.card.agreement > 0.97
    uses = workspace.branches.account.uses.values()
    assert [use.agreement > 0.95 and use.share > 0.3 for use in uses] == [True, True]
    assert user.find(SpacesPanel).held.text() == "The rule on a first step"
    assert "turning" not in [workspace.selection.columns[i].name for i in workspace.selection.axes]

    track = workspace.player.track(1)
    workspace.player.seek(7)
    turning = np.diff(track.states[:, 2])[6] / 0.02
    assert workspace.branches.values == pytest.approx([turning])
    ((name, shown),) = user.window.findChildren(QuantityReadout)[1].readings()
    assert name == "turning" and shown.endswith("rad/s")
    assert float(shown.split()[0].replace("−", "-")) == pytest.approx(turning, abs=0.01)

    inspector = user.find(InspectorPanel).model
    inspector.side = 1
    inspector.update()
    user.wait(lambda: inspector.reading and inspector.reading.focus.track is track)
    assert inspector.reading.actions.tolist() == [track.actions[7].tolist()]
    assert not inspector.reading.forgets
