"""Whether the parts of a project fit each other, so that nothing fails later, far from the file."""

import numpy as np

from ..agents.log_agent import LogAgent
from ..boundaries.analysis import Analysis
from ..core.arrays import Array
from ..methods.results import Extraction
from ..rules.model import Rule
from ..scores.scorecard import Score, Scorecard
from ..tasks.outputs import Choice, Output
from ..tasks.task import Task
from .project import Project
from .records import Damaged

_NUMBERS, _WHOLE, _FLAGS = "biuf", "iu", "b"


def validate(project: Project) -> None:
    """Raise `Damaged` at the first part that does not fit."""
    task, spec = project.loaded.task, project.loaded.environment
    _require(task.features, "it has no features")
    _require(not spec or spec.max_steps is None or spec.max_steps > 0, "the step cap is below 1")
    if isinstance(agent := project.loaded.agent, LogAgent):
        _check_log(agent)
    if project.results:
        _require(0 <= project.current < len(project.results), "the chosen result is not there")
    for result in project.results:
        _check_rule(result.rule, task)
        if result.elsewhere:
            _check_scorecard(result.elsewhere.scorecard, task)
        if result.scorecard:
            _check_scorecard(result.scorecard, task)
        if result.extraction:
            _check_extraction(result.extraction, task)


def check_array(name: str, array: Array, shape: tuple[int, ...], kinds: str = _NUMBERS) -> None:
    _require(array.shape == shape, f"the {name} have shape {array.shape}, not {shape}")
    _require(array.dtype.kind in kinds, f"the {name} are of type {array.dtype.name}")
    _require(np.isfinite(array).all(), f"the {name} are not all finite")


def length_of(name: str, array: Array) -> int:
    _require(array.ndim and len(array), f"there are no {name}")
    return len(array)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Damaged(otherwise)


def _check_rule(rule: Rule, task: Task) -> None:
    """Its names and bounds may be its own, if the project has moved to another environment."""
    ours, theirs = (
        (len(each.features), [output.summary for output in each.outputs])
        for each in (rule.task, task)
    )
    _require(ours == theirs, "a rule does not fit the agent")


def _check_among(name: str, values: Array, codes: range) -> None:
    fits = (values >= codes.start) & (values < codes.stop) & (values % 1 == 0)
    _require(fits.all(), f"the {name} are not all integers from {codes.start} to {codes.stop - 1}")


def _check_actions(name: str, values: Array, output: Output) -> None:
    if isinstance(output, Choice):
        _check_among(name, values, range(len(output.actions)))


def _check_score(score: Score, episodes: int) -> None:
    check_array("seeds", score.seeds, (episodes,), _WHOLE)
    check_array("returns", score.returns, (episodes,))
    _require((score.seeds >= 0).all(), "a seed is negative")


def _check_scorecard(card: Scorecard, task: Task) -> None:
    episodes = length_of("seeds", card.agent.seeds)
    for score in (card.agent, card.rule):
        _check_score(score, episodes)
    _require(
        len(card.output_agreement) in (0, len(task.outputs)), "a scorecard does not fit the outputs"
    )


def _check_extraction(extraction: Extraction, task: Task) -> None:
    trade_off = extraction.trade_off
    _require(0 <= trade_off.default < len(trade_off.candidates), "the default rule is not there")
    for candidate in (*trade_off.candidates, trade_off.paper):
        if candidate:
            _check_rule(candidate.rule, task)
    if extraction.given:
        _check_rule(extraction.given, task)
    _require(
        all(0 <= i < len(task.features) for i in extraction.settings.features or ()),
        "the settings name a feature that is not there",
    )
    if scores := extraction.held_out:
        sizes = {len(each) for each in (*scores.by_label.values(), scores.corrected)}
        _require(sizes == {len(task.outputs)}, "the held-out scores do not fit the outputs")
        if scores.played:
            _check_score(scores.played, length_of("seeds", scores.played.seeds))
        _check_analysis(extraction.analysis, extraction.rule.wide.rule.task)
        return
    _require(extraction.scorecard, "a run has no scores")
    _check_scorecard(extraction.agent_scorecard, task)
    _check_analysis(extraction.analysis, extraction.rule.task)


def _check_log(agent: LogAgent) -> None:
    log, task = agent.log, agent.task
    t, runs = length_of("logged rows", log.states), length_of("log's runs", log.lengths)
    check_array("logged inputs", log.states, (t, len(task.features)))
    check_array("logged outputs", log.actions, (t, len(task.outputs)))
    check_array("logged times", log.times, (t,))
    check_array("inputs' ranges", agent.ranges, (2, len(task.features)))
    check_array("rows' roles", agent.roles, (t,), _WHOLE)
    check_array("runs' lengths", log.lengths, (runs,), _WHOLE)
    check_array("runs' files", log.run_sources, (runs,), _WHOLE)
    _require(np.unique(agent.roles).tolist() == [0, 1, 2], "the log's rows lack their roles")
    _require(log.lengths.min() > 0 and log.lengths.sum() == t, "the log's runs do not fit its rows")
    _check_among("runs' files", log.run_sources, range(max(len(log.sources), 1)))
    for output, values in zip(task.outputs, log.actions.T, strict=True):
        _check_actions("logged outputs", values, output)


def _check_analysis(analysis: Analysis, task: Task) -> None:
    explanation = analysis.explanation
    m, n, k = length_of("states", explanation.states), len(task.features), task.n_scores
    check_array("states", explanation.states, (m, n))
    for feature, column in zip(task.features, explanation.states.T, strict=True):
        if feature.is_category:
            _check_among(f"values of {feature.name!r}", column, feature.codes)
    check_array("Shapley values", explanation.values, (m, n, k))
    check_array("base values", explanation.base, (k,))
    check_array("outputs", explanation.output, (m, k))
    if explanation.errors is not None:
        _require(explanation.errors.shape == (m, n, k), "the standard errors do not fit")
    check_array("agent's actions", analysis.actions, (m, len(task.outputs)))
    _require(len(analysis.clusterings) == len(task.outputs), "each output needs one clustering")
    for output, actions, clustering in zip(
        task.outputs, analysis.actions.T, analysis.clusterings, strict=True
    ):
        count = length_of("clusters' actions", clustering.cluster_actions)
        check_array("clusters' actions", clustering.cluster_actions, (count,))
        check_array("clusters", clustering.clusters, (m,), _WHOLE)
        check_array("boundary marks", clustering.boundary, (m,), _FLAGS)
        _require(0 < clustering.band <= 1, "the share of boundary points is not a share")
        _check_among("clusters", clustering.clusters, range(count))
        _check_actions("agent's actions", actions, output)
        _check_actions("clusters' actions", clustering.cluster_actions, output)
