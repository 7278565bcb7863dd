import csv
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from shapline.engine.studies.design import Study, StudyAgent, StudyMethod
from shapline.engine.studies.grid import Place
from shapline.engine.studies.outcome import CellFolder, Outcome, Point
from shapline.engine.studies.plots import draw_returns, plot_returns
from shapline.engine.studies.publishing import publish
from shapline.engine.studies.summary import summarise
from shapline.engine.studies.tables import as_csv, as_markdown, record

SVG = "{http://www.w3.org/2000/svg}"


def outcome(returns, agent, terms=4):
    points = (Point(terms, float(np.mean(returns)), 0.0, 10, 0.9, ""),)
    return Outcome("", terms, 0.9, 0.8, 1000, tuple(agent), tuple(returns), points, (), 1.0)


def study_of(agents=("a",), labels=("ours", "tree"), seeds=(0, 1, 2)):
    methods = [StudyMethod(labels[0], "faithful")]
    methods += [StudyMethod(label, "viper", reference=labels[0]) for label in labels[1:]]
    return Study("s", "S", tuple(StudyAgent(a, a) for a in agents), tuple(methods), seeds)


def test_figures_and_intervals_are_those_of_scipy():
    random = np.random.default_rng(0)
    agent, ours, tree = random.normal(size=30), *random.normal(size=(2, 3, 30))
    outcomes = {Place("a", "ours", s): outcome(ours[s], agent, 3 + s * s) for s in range(3)}
    outcomes |= {Place("a", "tree", s): outcome(tree[s, :20], agent[:20]) for s in (0, 2)}
    first, second = map(record, summarise(study_of(), outcomes))

    returns = [first[f"return_{which}"] for which in ("worst", "median", "best")]
    assert returns == pytest.approx(sorted(ours.mean(axis=1)))
    assert (first["terms_median"], first["worst_episode"]) == (4, ours.min())
    expected = stats.ttest_rel(ours.mean(axis=0), agent).confidence_interval()
    assert (first["difference_low"], first["difference_high"]) == pytest.approx(tuple(expected))
    assert first["reference_difference"] is None

    # Only the extraction seeds and the report seeds that both methods have are compared.
    shared = [each[[0, 2], :20].mean(axis=0) for each in (tree, ours)]
    interval = second["reference_difference_low"], second["reference_difference_high"]
    assert interval == pytest.approx(tuple(stats.ttest_rel(*shared).confidence_interval()))
    assert second["seeds"] == 2


def test_one_episode_has_no_interval_and_no_cell_has_no_figures():
    study = study_of()
    rows = summarise(study, {Place("a", "ours", 0): outcome([0.0], [0.0])})
    done, waiting = csv.DictReader(io.StringIO(as_csv(rows)))
    assert (done["difference"], done["difference_low"]) == ("0", "")
    assert (waiting["seeds"], waiting["return_median"]) == ("0", "")
    assert "inf" not in as_markdown(study, rows) + plot_returns(rows)


def test_names_stay_text_everywhere(tmp_path):
    names = ("=1+1", "@SUM(A1)", "-2", "a;=3", "<script>x</script>", "a|b", "../up", "A", "a", "速")
    study = study_of(names, ("+ours", "[x](y)"), (0,))
    returns = outcome([-3.0, -5.0], [-1.0, -2.0])
    places = [Place(agent, method.label, 0) for agent in names for method in study.methods]
    table, page = publish(study, summarise(study, dict.fromkeys(places, returns)), tmp_path)

    lines = list(csv.DictReader(io.StringIO(table.read_text("utf-8"))))
    assert [line["agent"] for line in lines[:8:2]] == ["'=1+1", "'@SUM(A1)", "'-2", "a;'=3"]
    assert (lines[1]["reference"], lines[0]["return_median"]) == ("'+ours", "-4")
    markup = re.sub(r"\\.", "", page.read_text("utf-8"))
    assert "<script" not in markup and "](y)" not in markup
    assert {line.count("|") for line in markup.splitlines() if "|" in line} == {11}
    plots = [ElementTree.parse(path) for path in (tmp_path / "s-plots").iterdir()]
    said = {text.text for plot in plots for text in plot.iter(f"{SVG}text")}
    assert said >= {*names, "+ours", "[x](y)"}


def test_a_plot_puts_each_rule_where_its_axes_say():
    outcomes = {
        Place("a", "ours", 0): outcome([200.0], [250.0], terms=4),
        Place("a", "tree", 0): outcome([100.0], [250.0], terms=10),
    }
    draw_returns(figure := Figure(layout="constrained"), summarise(study_of(), outcomes))
    (axes,) = figure.axes
    assert [marks.get_offsets().tolist() for marks in axes.collections] == [[[4, 200]], [[10, 100]]]
    assert axes.lines[0].get_ydata() == [250, 250]
    assert axes.get_ylim()[0] < 100 and axes.get_ylim()[1] > 250


def test_a_curve_steps_up_and_never_down():
    means = {2: 10.0, 4: 30.0, 6: 20.0, 8: 40.0}
    points = tuple(Point(terms, mean, 0.0, 10, 0.9, "") for terms, mean in means.items())
    found = replace(outcome([10.0], [40.0]), candidates=points)
    rows = summarise(study_of(), {Place("a", "ours", 0): found})
    draw_returns(figure := Figure(layout="constrained"), rows)
    assert figure.axes[0].lines[1].get_ydata().tolist() == [10, 30, 30, 40]


@pytest.mark.parametrize(
    "damage",
    [{"terms": "4"}, {"rule_returns": (1.0,)}, {"candidates": ()}, {"agreement": 10**400}],
)
def test_a_stored_cell_comes_back_unless_it_is_damaged(damage, tmp_path):
    folder, whole = CellFolder(tmp_path), outcome([1.0, -np.inf], [3.0, 4.0])
    folder.create()
    folder.save("whole", {}, whole)
    folder.save("damaged", {}, replace(whole, **damage))
    assert (folder.load("whole"), folder.load("damaged")) == (whole, None)


def test_an_environment_that_does_not_repeat_is_unpaired():
    agent, ours, tree = np.random.default_rng(0).normal(size=(3, 30))
    outcomes = {
        Place("a", label, 0): replace(outcome(returns, agent), paired=False)
        for label, returns in (("ours", ours), ("tree", tree))
    }
    rows = summarise(study := study_of(), outcomes)
    first, second = map(record, rows)
    expected = stats.ttest_ind(ours, agent, equal_var=False).confidence_interval()
    assert (first["difference_low"], first["difference_high"]) == pytest.approx(tuple(expected))
    assert (second["statistics"], second["reference_difference_low"]) == ("unpaired", None)
    assert "does not repeat" in as_markdown(study, rows)
