import re
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from shapline.engine.insight.derivation import along_centroids, derive
from shapline.engine.rules.formulas import Inequality
from shapline.engine.rules.model import Action, Rule, lines
from shapline.engine.rules.text import format_rule
from shapline.gui.panels.method import MethodPanel
from shapline.gui.theme import theme
from shapline.gui.tour.dialog import TourDialog


def open_tour(user):
    user.choose("Help", "How this rule was found")
    tour = user.dialog(TourDialog)
    user.settle()
    return tour


def arrive(tour):
    """Skip to the end of whatever moves."""
    for moving in (tour.left.plot.glide, tour.right.plot.glide, tour.flight.travel):
        if moving.state() == moving.State.Running:
            moving.setCurrentTime(moving.duration())


def advance(user, tour):
    user.click("Next", tour)
    user.qtbot.wait(1)
    arrive(tour)
    return tour.left.plot.picture, tour.right.plot.picture


def walk(user, tour):
    """Through every step. Each has two sentences, and no plot is blank."""
    user.click("1  States", tour)
    while True:
        arrive(tour)
        assert tour.sentences.text().count(". ") == 1
        for plot in (side.plot for side in (tour.left, tour.right) if side.plot.isVisible()):
            image = plot.grab().toImage()
            assert sum(user.pixels(image, mark.colour) for mark in plot.picture.classes) > 10
        if tour.next.text() == "Done":
            return
        advance(user, tour)


def test_the_turned_view_keeps_the_distance_from_the_bisector():
    random = np.random.default_rng(0)
    clusters = random.integers(3, size=300)
    vectors = random.normal(size=(300, 7)) + 3 * np.eye(7)[clusters]
    points, centroids = along_centroids(vectors, clusters, (2, 0))
    first, second = (vectors[clusters == c].mean(axis=0) for c in (2, 0))
    gaps = ((vectors - first) ** 2).sum(axis=1) - ((vectors - second) ** 2).sum(axis=1)
    assert points[:, 0] == pytest.approx(gaps / (2 * np.linalg.norm(second - first)))
    assert centroids == pytest.approx(np.array([points[clusters == c].mean(0) for c in range(3)]))


def test_the_tour_is_offered_once_and_waits_for_a_rule(launch):
    user = launch()
    user.window.commands.opening.begin("example:ppo-CartPole-v1")
    user.settle()
    user.click("Show me")
    tour = user.dialog(TourDialog)
    assert "Extract a rule first" in tour.notice.text() and not tour.next.isVisible()
    user.click("Extract", tour)
    user.wait(tour.next.isVisible)
    assert tour.heading.text().startswith("Step 1 of 6") and not tour.back.isEnabled()
    assert not user.window.commands.tour_offer.isVisible()

    user.click("6  Line and rule", tour)
    picture, rule = tour.left.plot.picture, user.session.rule
    assert "edge-on" in picture.title  # Four features, so no line in two of them would be true.
    right = picture.points[:, 0] + picture.line.c > 0
    pushes = rule.act(user.session.explanation.states)[:, 0] == 1
    assert np.mean(right == pushes) > 0.99
    user.click("Done", tour)
    assert not tour.isVisible()

    later = launch()
    later.window.commands.opening.begin("example:ppo-CartPole-v1")
    assert not later.window.commands.tour_offer.isVisible()
    later.settle()


def test_each_step_draws_what_the_run_computed(user):
    user.open("example:ppo-MountainCar-v0")
    panel = user.find(MethodPanel)
    panel.method.setCurrentText("Faithful")
    panel.budget.setValue(8000)
    user.extract()
    run, tour = user.session.extraction, open_tour(user)
    explanation, (clustering,) = run.analysis.explanation, run.analysis.clusterings
    assert np.array_equal(tour.left.plot.picture.points, explanation.states)

    _, vectors = advance(user, tour)
    assert "Eq. 1 to 4" in tour.source.text()
    assert np.array_equal(vectors.points, explanation.values[:, :, tour.found.score])
    _, clusters = advance(user, tour)
    assert "Eq. 5" in tour.source.text()
    for rows, (place, _, _) in zip(clusters.classes.values(), clusters.centroids, strict=True):
        assert len(set(clustering.clusters[rows])) == 1
        assert place == pytest.approx(clusters.points[rows].mean(axis=0))

    _, bisected = advance(user, tour)
    assert "Eq. 6" in tour.source.text()
    assert clustering.boundary[bisected.ringed].all() and len(bisected.ringed) >= 6
    assert f"That is {clustering.boundary.sum()} points" in bisected.caption
    across = bisected.points[:, 0]
    for side in (across < 0, across > 0):
        assert (
            abs(across[side & clustering.boundary]).max()
            <= abs(across[side & ~clustering.boundary]).min()
        )

    advance(user, tour)
    plot, paths = tour.left.plot, tour.flight.paths()
    for row, (start, end) in zip(bisected.ringed, paths, strict=True):
        spot = plot.mapFromScene(
            plot.getViewBox().mapViewToScene(QPointF(*explanation.states[row]))
        )
        assert end.toPoint() == plot.viewport().mapTo(tour.flight.parent(), spot)
        assert tour.right.geometry().contains(start.toPoint())

    fitted, _ = advance(user, tour)
    paper, line, code = run.trade_off.paper.rule, fitted.line, tour.right.code
    assert code.toPlainText() == format_rule(paper).strip()
    assert [code.toPlainText().splitlines()[number - 1][:3] for number in code.lit] == ["if "]
    above = fitted.points @ (line.a, line.b) + line.c > 0
    (test,) = (each for each in lines(paper.roots[0]) if isinstance(each, Inequality))
    assert np.mean(above == (test.form.over(explanation.states) > 0)) > 0.99

    advance(user, tour)
    for side, rule in ((tour.left, paper), (tour.right, run.rule)):
        alike = np.mean(rule.act(explanation.states) == run.analysis.actions)
        assert side.code.toPlainText() == format_rule(rule).strip()
        said = re.search(r"(\d+)% of the states", side.caption.text())
        assert int(said[1]) == pytest.approx(100 * alike, abs=1)
    assert tour.heading.text().startswith("Step 7 of 7") and "Faithful" in tour.sentences.text()
    user.click("Back", tour)
    try:
        theme().set_mode("dark")
        assert tour.heading.text().startswith("Step 6") and user.pixels(plot, "#1f2229") > 1000
    finally:
        theme().set_mode("system")

    never = Rule.of(Action(0), paper.task)
    user.session.edit_rule(never)
    assert "changed it since" in tour.notice.text()
    # A rule that today's steps do not give, as an earlier release's, is not shown as theirs.
    old = replace(run.trade_off, paper=replace(run.trade_off.paper, rule=never))
    redone = derive(replace(run, trade_off=old))
    assert redone.tried is None and redone.paper.shape == paper.shape


def test_every_output_and_pair_of_a_task_with_categories(user):
    user.open_plant()
    user.extract()
    tour = open_tour(user)
    walk(user, tour)
    first = tour.found.border.pair
    user.qtbot.keyClick(
        tour.pairs, Qt.Key.Key_End if first == tour.found.pairs[0] else Qt.Key.Key_Home
    )
    user.settle()
    assert tour.found.border.pair != first and tour.step == 5
    user.qtbot.keyClick(tour.outputs, Qt.Key.Key_Down)
    user.settle()
    assert tour.found.index == 1 and not tour.pairs.isVisible()
    walk(user, tour)


@pytest.mark.parametrize("kind", ["one input", "a remembered input", "one action"])
def test_the_tour_of_a_log(user, tmp_path, kind):
    level = np.random.default_rng(0).uniform(0, 4, 400).round(2)
    valve = {
        "one input": 2 * level,
        "a remembered input": np.diff(level, prepend=level[0]),
        "one action": np.where(np.arange(400) == 7, "shut", "open"),
    }[kind]
    rows = (f"{i},{x},{y}" for i, (x, y) in enumerate(zip(level, valve, strict=True)))
    (path := tmp_path / "log.csv").write_text("\n".join(["t,level,valve", *rows]))
    user.window.commands.opening.logs.open([path])
    user.click("Extract a rule", user.dialog())
    user.wait(lambda: user.session.extraction)
    tour = open_tour(user)
    assert "row of the log" in tour.sentences.text()
    walk(user, tour)
    assert "agent" not in tour.sentences.text() + tour.left.caption.text()
    assert (tour.found.border is None) == (kind == "one action")
    assert bool(user.session.rule.cells) == (kind == "a remembered input")

    # As after a faithful run, which does not try the paper's rule on a log.
    run = user.session.extraction
    settings = replace(run.settings, method="faithful")
    run = replace(run, settings=settings, trade_off=replace(run.trade_off, paper=None))
    user.session.add_result(replace(user.session.result, extraction=run))
    user.wait(lambda: tour.found)
    assert "worked out afresh" in tour.right.caption.text()
    advance(user, tour)
    assert "logged actions" in tour.sentences.text() and "return" not in tour.left.caption.text()
