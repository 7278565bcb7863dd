"""Setting a fail-safe by pointing and clicking, and exporting for a controller."""

from PySide6.QtCore import Qt

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.workers import WorkerPool
from shapline.engine.exports.formats import FORMATS
from shapline.engine.projects.project import Project
from shapline.gui.dialogs.export import ExportDialog
from shapline.gui.dialogs.fail_safe import FailSafeDialog

TYPED = "# Mine.\nif pole_angle > 0.01: push_right else: push_left"


def test_a_fail_safe_is_set_exported_and_removed(user, qtbot, tmp_path):
    loaded = open_agent("example:ppo-CartPole-v1", WorkerPool(0))
    user.session.load(Project(loaded, (), 0), unconfirmed_code=("nothing",))  # So none is played.
    editor = user.workspace.editor
    editor.type(TYPED)
    user.choose("Edit", "Fail-safe…")
    dialog = user.dialog(FailSafeDialog)
    user.click("OK", dialog)
    assert dialog.problem.text() == "Give the safe value of action."
    qtbot.keyClick(dialog.values[0], Qt.Key.Key_Down)
    user.type(dialog.ends[2][0], "-0.2")
    user.click("OK", dialog)
    declared = '#: valid = {"pole_angle": [-0.2, null]}\n#: safe = {"action": "push_left"}\n'
    assert editor.text == TYPED.replace("\n", f"\n{declared}")
    assert user.session.rule.act_on([0, 0, float("inf"), 0]) == [0]

    user.choose("File", "Export…")
    export = user.dialog(ExportDialog)
    export.formats.setCurrentIndex(list(FORMATS).index("c-fixed"))
    user.wait(lambda: "differs from the rule" in export.purpose.text())
    user.click("Save…", export)
    user.give_file(tmp_path / "rule.c")
    assert "SHAPLINE_MISSING" in (tmp_path / "rule.c").read_text(encoding="utf-8")

    user.choose("Edit", "Fail-safe…")
    user.click("Remove", user.dialog(FailSafeDialog))
    assert editor.text == TYPED
    assert user.session.rule.fail_safe is None
