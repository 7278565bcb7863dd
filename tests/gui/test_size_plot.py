from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QRect, Qt

from shapline.engine.methods.results import Candidate, Estimate, TradeOff
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task
from shapline.gui.plots.trade_off import TradeOffPlot, far_below
from shapline.gui.theme import theme

TASK = Task.flat(4, [Choice("action", ("a0", "a1"))])


def candidate(form, terms, mean):
    total = " + ".join(f"s{i}" for i in range(terms))
    text = f"highest of:\n  a0: 0\n  a1: {total}"
    rule = parse_rule(text if form == "scores" else f"if {total} > 0: a1 else: a0", TASK)
    assert (rule.form, rule.terms) == (form, terms)
    return Candidate(rule, Estimate(mean, 1.0, 20), 0.9)


@pytest.mark.parametrize("agreement", [False, True])
def test_a_click_picks_either_form_even_at_one_size_and_return(qtbot, agreement):
    sizes = [("plain", 1, -9000), ("plain", 2, 230), ("scores", 2, 230), ("plain", 3, 250)]
    candidates = tuple(candidate(*each) for each in (*sizes, ("scores", 4, 270)))
    plot, picked = TradeOffPlot(agreement), []
    qtbot.addWidget(plot)
    plot.resize(280, 140)
    plot.show()
    plot.picked.connect(picked.append)
    plot.present(TradeOff(candidates, 3, Estimate(260, 1.0, 20)), None)
    qtbot.wait(10)
    places = [plot.mapFromScene(plot.position(each)) for each in candidates]
    for place in places:
        qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert picked == [each.rule for each in candidates]
    colours = [plot.grab(QRect(at, at)).toImage().pixelColor(0, 0).name() for at in places[1:3]]
    assert colours == [theme().colours.accent, theme().colours.text]
    assert [key[::2] for key in plot.keys[:2]] == [("●", "plain"), ("■", "scores")]
    if not agreement:
        assert places[1].y() - places[4].y() > 50 and places[0].y() > places[1].y()
        assert plot.keys[-1][2] == "far lower" and plot.table()[1][0][1] == -9000


@pytest.mark.parametrize(
    ("returns", "far"),
    [
        ([-900, 200, 240, 250], [0]),
        ([-9000, -800, 200, 210, 240, 250], [0, 1]),
        ([100, 150, 200, 250], []),
        ([9, 260, 260], []),
        ([252, 259, 260, 260], []),
        ([-np.inf, 250], [0]),
        ([], []),
    ],
)
def test_only_a_return_that_would_flatten_the_others_is_off_the_scale(returns, far):
    assert np.flatnonzero(far_below(np.array(returns, float), 260, 1.0)).tolist() == far


@pytest.mark.parametrize("agreement", [False, True])
def test_a_beaten_rule_flattens_neither_axis(qtbot, agreement):
    good = [replace(candidate("plain", n, 200 + 20 * n), agreement=0.6 + n / 10) for n in (1, 3)]
    wide = Task.flat(4, [Choice("action", tuple(f"a{i}" for i in range(9)))])
    long = "highest of:\n" + "".join(f"  a{i}: s0 + s1 + s2 + s3\n" for i in range(9))
    # It is too near the others for `far_below`.
    beaten = Candidate(parse_rule(long, wide), Estimate(180, 1.0, 20), 0.5)
    paper = replace(candidate("plain", 2, -5000), agreement=-13.79)
    plot = TradeOffPlot(agreement)
    qtbot.addWidget(plot)
    plot.resize(280, 140)
    plot.show()
    plot.present(TradeOff((*good, beaten), 1, Estimate(260, 1.0, 20), paper), None)
    qtbot.wait(10)
    small, large, last, lowest = map(plot.position, (*good, beaten, paper))
    view = plot.getViewBox()
    assert large.x() - small.x() > view.width() / 3 and last.x() > large.x()
    assert small.y() - large.y() > view.height() / 4 and lowest.y() > small.y()
    assert plot.keys[-1][2] == "far lower or larger" and plot.table()[1][2][0] == 36


def test_in_a_crowd_a_click_picks_the_form_that_is_seen(qtbot):
    both = [(form, terms) for terms in range(1, 5) for form in ("plain", "scores")]
    candidates = [candidate(form, terms, 250) for form, terms in both]
    long = "highest of:\n" + "".join(f"  a{i}: s0 + s1 + s2 + s3\n" for i in range(9))
    wide = Task.flat(4, [Choice("action", tuple(f"a{i}" for i in range(9)))])
    candidates.append(Candidate(parse_rule(long, wide), Estimate(0, 1.0, 20), 0.9))
    plot, picked = TradeOffPlot(agreement=True), []
    qtbot.addWidget(plot)
    plot.resize(280, 140)
    plot.show()
    plot.picked.connect(picked.append)
    plot.present(TradeOff(tuple(candidates), 0, Estimate(260, 1.0, 20)), None)
    qtbot.wait(10)
    across = [plot.position(each).x() for each in candidates]
    assert across == sorted(across)
    for each in candidates[:8:2]:
        at = plot.mapFromScene(plot.position(each))
        qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
        assert picked[-1] == each.rule
