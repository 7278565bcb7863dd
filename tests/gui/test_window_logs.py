from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMessageBox

from shapline.engine.rules.parse import parse_rule
from shapline.gui.dialogs.columns import ColumnsDialog
from shapline.gui.panels.held_out import HeldOutPanel
from shapline.gui.panels.inspector import InspectorPanel
from shapline.gui.panels.log_playback import LogPlayback
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.tally import RequirementTally
from shapline.gui.panels.time_view import TimeView
from shapline.gui.panels.watched import WatchedCard
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import theme
from shapline.gui.widgets.timeline import DISAGREEMENT

ROWS, SLIP = 300, 431


@pytest.fixture
def runs(tmp_path):
    """A pump that runs while the level is low, but for one slip in the second file."""
    level, noise = np.random.default_rng(0).uniform(0, 4, (2, 2 * ROWS)).round(2)
    level[SLIP] = 0.5
    pump = np.where((level < 2) & (np.arange(2 * ROWS) != SLIP), "on", "off")
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for path, start in zip(paths, (0, ROWS), strict=True):
        rows = (
            f"{i / 2},{level[start + i]},{noise[start + i]},{pump[start + i]}" for i in range(ROWS)
        )
        path.write_text("\n".join(["t,level,noise,pump", *rows]))
    return paths


def drop(user, paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    button, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, button, keys))
    return user.dialog(ColumnsDialog)


def scored(user):
    replay = user.workspace.replay
    user.wait(lambda: replay.latest and replay.latest.scores and not replay.stale)
    user.settle()
    return replay.latest


def test_a_dropped_log_is_previewed_extracted_played_and_saved(user, runs, tmp_path):
    dialog = drop(user, runs)
    assert (dialog.columns.inputs, dialog.columns.time) == (("level", "noise"), "t")
    dialog.boxes["pump", "Output"].click()
    user.wait(lambda: "at least one input and one output" in dialog.problem.text())
    dialog.boxes["pump", "Output"].click()
    user.wait(lambda: "600 rows in 2 runs, every 500 ms" in dialog.summary.text())
    user.click("Extract a rule", dialog)
    scored(user)
    assert user.find(HeldOutPanel).returns.text() == "No environment, so no return."
    assert not user.find(MethodPanel).budget.isEnabled()
    assert "simulator" in user.window.commands.save_gif.toolTip()

    user.workspace.editor.type("if level < 2:\n    on\nelse:\n    off")
    assert scored(user).starts.tolist() == [SLIP]
    playback, player = user.find(LogPlayback), user.workspace.player
    spot = QPoint(round(playback.overview.x_of(SLIP)) + 2, 6)
    user.qtbot.mouseClick(playback.overview, Qt.MouseButton.LeftButton, pos=spot)
    assert (player.row, playback.position.text()) == (SLIP, "run 2 · 65.5 s · held out")
    player.go_to(ROWS)
    cell = playback.traces.cells[0]
    spot = QPoint(round(cell.x_of(SLIP - ROWS)) - 2, int(cell.area.center().y()))
    user.qtbot.mouseClick(playback.traces, Qt.MouseButton.LeftButton, pos=spot)
    assert (player.row, cell.readings(SLIP - ROWS)) == (SLIP, ["off", "on"])
    assert user.pixels(playback.overview, DISAGREEMENT) and user.pixels(
        playback.traces, theme().colours.text
    )
    player.go_to(0)
    user.choose("Run", "Next disagreement")
    assert player.row == SLIP

    user.click("Time")
    traces = user.find(TimeView).traces
    assert traces.step == SLIP - ROWS and not playback.traces.isVisible()
    user.click("CSV…")
    user.give_file(tmp_path / "page.csv")
    lines = (tmp_path / "page.csv").read_text("utf-8-sig").splitlines()
    assert lines[0].startswith("seconds,log's pump,rule's pump,log's level")
    assert lines[1 + SLIP - ROWS].startswith("65.5,off,on,0.5") and len(lines) == 1 + ROWS
    recorded = runs[0].read_bytes()
    user.window.commands.plot_saving._save(traces, runs[0], ".csv")
    user.settle()
    assert "first.csv" in str(user.errors.pop()) and runs[0].read_bytes() == recorded
    user.click("OK", user.dialog(QMessageBox))
    user.click("2D")

    user.workspace.selection.show_state([9, 1], "A flood")
    user.wait(
        lambda: "Outside the recorded range of level" in user.find(InspectorPanel).outside.text()
    )
    user.wait(lambda: user.find(StatePlot).unrecorded.shapes)

    user.choose("File", "Save")
    user.give_file(tmp_path / "pump.shapline")
    user.open(tmp_path / "pump.shapline")
    assert scored(user).starts.tolist() == [SLIP]
    assert not user.window.commands.log_columns.isEnabled()


def test_what_a_rule_remembers_is_a_feature_of_the_views(user, runs):
    dialog = drop(user, runs[:1])
    user.click("Extract a rule", dialog)
    user.wait(lambda: user.session.log)
    user.workspace.tasks.cancel("extract")
    text = "if level + 0.5*previous(level) < 3:\n    on\nelse:\n    off"
    user.workspace.editor.type(text)
    views, selection = user.workspace.for_views.session, user.workspace.selection
    user.wait(lambda: views.explanation and user.find(StatePlot).sections)
    assert {selection.columns[axis].name for axis in selection.axes} == {"level", "previous(level)"}
    states = user.workspace.player.track(0).states
    assert states[1:ROWS, 2].tolist() == states[: ROWS - 1, 0].tolist()
    moved = parse_rule(text.replace("3", "2"), user.session.task)
    views.edit_rule(replace(moved.wide.rule, environment=""))  # As a drag does.
    assert user.session.rule == moved
    scored(user)
    user.workspace.player.go_to(77)
    user.session.edit_rule(parse_rule("on", user.session.task))
    user.wait(lambda: len(selection.columns) == 2)
    assert user.workspace.player.row == 77
    user.settle()


def test_a_requirement_is_checked_against_the_record(user, runs):
    dialog = drop(user, runs)
    user.wait(lambda: "600 rows" in dialog.summary.text())
    user.click("Extract a rule", dialog)
    scored(user)
    user.choose("View", "Requirements")
    user.workspace.verifier.add("always pump == on while level < 2")
    user.wait(lambda: user.workspace.verifier.shown[0])
    assert user.find(RequirementTally).rows[0][1].text() == "1 of 2"
    player = user.workspace.player
    player.set_speed(1e-3)
    user.click("Watch worst")
    plot = user.find(WatchedCard).plot
    assert player.row == SLIP - 3 and (player.page.start + plot.broken[0]).tolist() == [SLIP]
