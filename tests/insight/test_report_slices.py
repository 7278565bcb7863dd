"""The report's regions keep to states that can occur."""

import numpy as np

from shapline.engine.boundaries.clusters import analyse
from shapline.engine.core.job import Job
from shapline.engine.exports.report.figures import regions_figure
from shapline.engine.rules.parse import parse_rule
from shapline.engine.scores.reference import AGENT
from shapline.engine.shapley.estimate import on_manifold
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task


def test_a_cosine_and_its_sine_are_not_both_axes():
    task = Task.flat(3, [unnamed_choice(2)])
    rule = parse_rule("if s0 + 0.5*s1 > 0: a1\nelse: a0", task)
    turns, speeds = np.random.default_rng(0).uniform(-3, 3, (2, 200))
    states = np.column_stack([np.cos(turns), np.sin(turns), speeds])
    explanation = on_manifold(lambda rows: task.scores_of(rule.act(rows)), states, states, 0, Job())
    analysis = analyse(task, explanation, rule.act(states), 0)
    assert "s1 follows s0 round their circle" in regions_figure(rule, 0, analysis, AGENT)
