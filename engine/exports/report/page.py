"""The report's sections, in order. Each is left out if the origin lacks what it shows."""

import json
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...boundaries.analysis import Analysis
from ...checks.proofs import SCOPE, Verdict, format_statement, rerun_checks
from ...core.shell import shell_command
from ...core.signature import Array, Variable
from ...methods.results import Settings
from ...projects.versions import installed_versions
from ...rules.model import Rule
from ...rules.text import format_rule
from ...scores.scorecard import Score, Scorecard, student_margin
from ..origin import Origin
from . import figures
from .markup import amount, element, escape, section, short, side_by_side, table
from .style import STYLE

# Should a name ever escape its escaping, the browser still runs and fetches nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TONES = {"better": "good", "level": "good", "unclear": "warning", "worse": "warning"}
_METHODS = {
    "paper": "the published steps, with nothing added",
    "faithful": "a rule that imitates the agent",
    "tuned": "a controller tuned on return, which may depart from the agent",
}
_MOST_ROWS = 8


def export_html(rule: Rule, origin: Origin) -> str:
    title = f"A rule for {rule.environment}" if rule.environment else "A rule"
    extraction = origin.extraction
    analysis = extraction.analysis if extraction else None
    plots = [figures.regions_figure(rule, analysis)]
    plots += [figures.shapley_figure(rule, analysis)] if analysis else []
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<link rel="icon" href="data:,">',
        element("title", title),
        f"<style>{STYLE}</style>\n</head>\n<body>",
        element("p", "Shapline report", "brand"),
        element("h1", title),
        *_summary(rule, origin),
        section("The rule", *_rule(rule)),
        section("Scores", *_scores(rule, origin)),
        section("What it does where", side_by_side(*plots)),
        section(
            "Feature importance", figures.importance_figure(analysis, rule) if analysis else ""
        ),
        section("Disagreements", *(_disagreements(rule, analysis) if analysis else ())),
        section("Checks", *_checks(rule, origin)),
        section("Features and actions", *_variables(rule)),
        section("How to repeat it", *_provenance(origin)),
        "</body>\n</html>\n",
    ]
    return "\n".join(filter(None, parts))


def _summary(rule: Rule, origin: Origin) -> Iterator[str]:
    meaning = _METHODS.get(origin.method.partition(",")[0])
    method = f"Method: {origin.method}{f' ({meaning})' if meaning else ''}." * bool(origin.method)
    if about := f"{f'Agent: {origin.agent}.' * bool(origin.agent)} {method}".strip():
        yield element("p", about, "note")
    if (card := origin.scorecard) is None:
        yield element("p", "This rule has not been scored against an agent.", "warning")
        return
    tiles = {
        "Rule's return": amount(card.rule.mean),
        "Agent's return": amount(card.agent.mean),
        "Agreement": f"{card.agreement:.1%}",
        "Terms": rule.terms,
    }
    yield '<div class="tiles">'
    for label, value in tiles.items():
        yield f"<div>{element('span', label, 'note')}{element('b', value)}</div>"
    yield "</div>"
    yield element("p", card.verdict, _TONES.get(card.standing, "bad"))
    for remark in origin.extraction.remarks if origin.extraction else ():
        yield element("p", remark, "note")


def _rule(rule: Rule) -> Iterator[str]:
    lines = []
    for line in format_rule(rule).splitlines():
        opening = re.match(r"( *)((?:if|elif|else|highest of)\b)?", line)
        assert opening
        keyword = element("b", opening[2]) if opening[2] else ""
        lines.append(f"<span>{opening[1]}{keyword}{escape(line[opening.end() :])}\n</span>")
    yield f"<pre>{''.join(lines)}</pre>"
    note = (
        f"{rule.terms} term{'s' * (rule.terms != 1)}, in the environment's own units. These are "
        "the exact numbers, summed in double precision. A test on NaN is false, and a formula on "
        "NaN gives NaN."
    )
    yield element("p", note, "note")


def _scores(rule: Rule, origin: Origin) -> Iterator[str]:
    card, extraction = origin.scorecard, origin.extraction
    if card:
        yield _score_table(card, rule.signature.discrete)
        low, high = (amount(end, "+") for end in card.interval)
        interval = f", with a 95% interval of {low} to {high}" * (len(card.rule.seeds) > 1)
        yield element(
            "p", f"Rule minus agent, seed by seed: {amount(card.difference, '+')}{interval}."
        )
        if len(card.output_agreement) > 1:
            shares = zip(rule.signature.action_names, card.output_agreement, strict=True)
            yield table(("Output", "Variance explained"), [(n, f"{s:.1%}") for n, s in shares])
    yield side_by_side(
        figures.returns_figure(card) if card else "",
        figures.trade_off_figure(extraction.trade_off, rule) if extraction else "",
    )


def _score_table(card: Scorecard, discrete: bool) -> str:
    both, count = (card.agent, card.rule), len(card.rule.seeds)
    switching = "Steps that switch action" if discrete else "Mean change per step, of the range"
    agreement = "Agreement" if discrete else "Variance explained"
    shares = card.agreement, card.agreement_on_rule_states
    return table(
        (f"{count:,} episode{'s' * (count > 1)}", "Agent", "Rule"),
        [
            ("Return, mean ± std", *(f"{amount(s.mean)} ± {amount(s.std)}" for s in both)),
            ("95% interval of the mean", *map(_interval, both)),
            ("Worst episode", *(f"{amount(s.worst)} (seed {s.worst_seed})" for s in both)),
            (switching, *(f"{s.switching:.1%}" for s in both)),
            (f"{agreement} in the states that it visits", *(f"{share:.1%}" for share in shares)),
        ],
    )


def _interval(score: Score) -> str:
    if len(score.returns) < 2:
        return "–"
    half = student_margin(score.returns)
    return f"{amount(score.mean - half)} to {amount(score.mean + half)}"


def _disagreements(rule: Rule, analysis: Analysis) -> Iterator[str]:
    signature, states = rule.signature, analysis.explanation.states
    gaps, ours = figures.gaps(rule, analysis), rule.act(states)
    rows = np.flatnonzero(gaps > figures.FAR)
    how = "take different actions"
    if not signature.discrete:
        how = f"differ by over {figures.FAR:.0%} of an output's range"
    share = f"{len(rows):,} of {len(states):,} explained states ({len(rows) / len(states):.1%})"
    yield element("p", f"Rule and agent {how} in {share}.")
    if not len(rows):
        return
    names = signature.action_names
    if signature.discrete:
        pairs = Counter(zip(analysis.actions[rows], ours[rows], strict=True))
        counts = [(names[a], names[b], f"{n:,}") for (a, b), n in pairs.most_common(_MOST_ROWS)]
        summary = table(("Agent", "Rule", "States"), counts, "states")
        preferences = analysis.explanation.output
        gaps = preferences.max(axis=1) - preferences[np.arange(len(states)), ours]
    else:
        errors = np.abs(ours - analysis.actions).T
        sizes = [(n, short(e.mean()), short(e.max())) for n, e in zip(names, errors, strict=True)]
        summary = table(("Output", "Mean gap", "Widest gap"), sizes)
    yield side_by_side(figures.disagreement_figure(rule, analysis), f"<div>{summary}</div>")

    def said(action: Array) -> str:
        return names[int(action)] if signature.discrete else ", ".join(map(short, action))

    shown = figures.leading_features(rule, analysis)[:4]
    yield element("p", "The states in which the agent is furthest from the rule's choice:", "note")
    yield table(
        (*(signature.feature_names[i] for i in shown), "Agent", "Rule"),
        [
            (*map(short, states[row, shown]), said(analysis.actions[row]), said(ours[row]))
            for row in rows[np.argsort(-gaps[rows], kind="stable")][:5]
        ],
        "states",
    )


def _checks(rule: Rule, origin: Origin) -> Iterator[str]:
    if not origin.checks:
        yield element("p", "No checks are saved with this rule.", "note")
        return
    for check, answer in zip(origin.checks, rerun_checks(rule, origin.checks), strict=True):
        if isinstance(answer, Verdict):
            tone, message = "good" if answer.holds else "bad", answer.message
        else:
            tone, message = "warning", f"It cannot be checked. {answer}"
        statement = element("b", format_statement(*check))
        yield f'<div class="{tone}">{statement}<br>{escape(message)}</div>'
    yield element("p", SCOPE, "note")


def _variables(rule: Rule) -> Iterator[str]:
    signature = rule.signature

    def described(variable: Variable) -> tuple[str, ...]:
        ends = (short(end).replace("inf", "∞") for end in (variable.low, variable.high))
        return variable.name, variable.unit, " to ".join(ends)

    rows = [(f"s{i}", *described(signature.features[i])) for i in rule.features_used]
    for i, action in enumerate(signature.actions):
        numbered = (action.name, "", f"action {i + signature.first_action}")
        rows.append((f"a{i}", *(numbered if signature.discrete else described(action))))
    yield table(("Alias", "Name", "Unit", "Values"), rows, "variables")
    if unread := len(signature.features) - len(rule.features_used):
        n = len(signature.features)
        yield element("p", f"The rule does not read {unread} of the {n} features.", "note")


def _provenance(origin: Origin) -> Iterator[str]:
    extraction, card, spec = origin.extraction, origin.scorecard, origin.environment
    file = shell_command(origin.project_file or "PROJECT.shapline")
    trust = " --trust" * bool(origin.is_function or (spec and spec.runs_code))
    facts, commands = [], []
    if spec:
        settings = [f"{key} = {json.dumps(value)}" for key, value in spec.kwargs.items()]
        settings += ["with the time feature"] * spec.time_feature
        settings += [f"at most {spec.max_steps} steps"] * bool(spec.max_steps)
        facts.append(("Environment", ", ".join([spec.name, *settings])))
    if extraction:
        explanation = extraction.analysis.explanation
        kind = "sampled" if explanation.sampled else "enumerated"
        facts += [
            ("Extraction", f"seed {extraction.settings.seed}, {extraction.env_steps:,} steps"),
            ("Shapley values", f"{len(explanation.states):,} states, coalitions {kind}"),
        ]
        commands.append(f"shapline extract {file} {_options(extraction.settings)}{trust}")
    if card:
        seeds = card.rule.seeds
        facts.append(("Scoring seeds", f"{seeds[0]} to {seeds[-1]}, for agent and rule alike"))
        commands.append(
            f"shapline evaluate {file} --episodes {len(seeds)} --first-seed {seeds[0]}{trust}"
        )
    commands += [f"shapline check {file}"] * bool(origin.checks)
    now = installed_versions()
    for label, versions in (("Extracted with", origin.versions), ("Report made with", now)):
        if versions and not (label == "Report made with" and now == origin.versions):
            facts.append((label, ", ".join(" ".join(pair) for pair in versions)))
    yield table((), facts, "facts")
    if commands:
        lines = "".join(f"<span>{escape(command)}\n</span>" for command in commands)
        yield f"<pre>{lines}</pre>"
        yield element(
            "p", "The project file holds the agent and its environment's settings.", "note"
        )


def _options(settings: Settings) -> str:
    features = settings.features and ",".join(f"s{i}" for i in settings.features)
    options = {
        "method": settings.method,
        "seed": settings.seed,
        "max-terms": settings.max_terms,
        "budget": settings.budget,
        "features": features,
        "boundary-fit": settings.boundary_fit,
        "count": settings.states,
        "episodes": settings.episodes,
    }
    return " ".join(f"--{name} {value}" for name, value in options.items() if value is not None)
