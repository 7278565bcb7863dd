"""The report's sections, in order. Each is left out if the origin lacks what it shows."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from ...boundaries.analysis import Analysis
from ...checks.proofs import SCOPE, Verdict, format_statement, rerun_checks
from ...core.shell import shell_command
from ...insight.branches import moments_for
from ...insight.slices import FIRST_STEP
from ...methods.logged.analysis import analysis_of
from ...methods.results import Settings
from ...projects.versions import installed_versions
from ...rules.model import Rule
from ...rules.text import format_rule
from ...scores.reference import Reference
from ...scores.scorecard import Score, Scorecard, student_margin
from ...tasks.features import Feature
from ...tasks.outputs import Amount, Choice
from ...tasks.task import Task
from ..identifiers import has_value_names
from ..origin import NAN, Origin
from ..text import export_text
from . import figures, held_out
from .disagreements import disagreements
from .markup import amount, element, escape, section, short, side_by_side, table
from .style import STYLE
from .words import in_words, reasons

# Should a name ever escape its escaping, the browser still runs and fetches nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TONES = {"better": "good", "level": "good", "unclear": "warning", "worse": "warning"}
_CHECK_TONES = {"holds": "good", "fails": "bad", "unknown": "warning"}
_MOST_VALUES = 16
_GIVEN_FILE = "start.txt"


def export_html(rule: Rule, origin: Origin) -> str:
    name = rule.environment  # A file's folder is left to the last section.
    name = PurePath(name).name if ".py:" in name else name
    title = f"A rule for {name}" if name else "A rule"
    extraction = origin.extraction
    analysis = extraction.analysis if extraction else None
    reference, seen = origin.reference, rule
    if origin.log and extraction:
        analysis, seen = analysis_of(rule, extraction, origin.log), rule.wide.rule
    moments = moments_for(rule, analysis, origin.scorecard)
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
        section("In words", *in_words(rule, moments, reference)),
        section("Scores", *_scores(rule, origin)),
        section("What it does where", *_plots(seen, analysis, reference)),
        section("Feature importance", *(reasons(seen, analysis, reference) if analysis else ())),
        section("Disagreements", *(disagreements(seen, analysis, reference) if analysis else ())),
        section("Checks", *_checks(rule, origin)),
        section(
            "Features and actions",
            *_variables(rule),
            *(held_out.ranges(rule, origin.log) if origin.log else ()),
        ),
        section("How to repeat it", *_provenance(origin)),
        "</body>\n</html>\n",
    ]
    return "\n".join(filter(None, parts))


def _summary(rule: Rule, origin: Origin) -> Iterator[str]:
    meaning = origin.registered and origin.reference.reword(origin.registered.summary)
    method = f"Method: {origin.method}{f' ({meaning})' if meaning else ''}." * bool(origin.method)
    source = f"{origin.reference.label}: {origin.agent}." * bool(origin.agent)
    if about := f"{source} {method}".strip():
        yield element("p", about, "note")
    if scores := origin.held_out:
        tiles, verdict = held_out.tiles(scores), scores.verdict
        tone = held_out.TONES[scores.standing]
    elif card := origin.scorecard:
        theirs = card.reference.possessive.removeprefix("the ").capitalize()
        tiles = {
            "Rule's return": amount(card.rule.mean),
            f"{theirs} return": amount(card.agent.mean),
            "Agreement": f"{card.agreement:.1%}",
        }
        verdict, tone = card.verdict, _TONES.get(card.standing, "bad")
    else:
        yield element("p", "This rule has not been scored against an agent.", "warning")
        return
    yield '<div class="tiles">'
    for label, value in (*tiles.items(), ("Terms", rule.terms)):
        yield f"<div>{element('span', label, 'note')}{element('b', value)}</div>"
    yield "</div>"
    yield element("p", verdict, tone)
    for remark in origin.extraction.remarks if origin.extraction else ():
        yield element("p", remark, "note")


def _listing(text: str) -> str:
    lines = []
    for line in text.splitlines():
        opening = re.match(r"( *)((?:if|elif|else|highest of|let(?= [^=]))\b)?", line)
        assert opening
        keyword = element("b", opening[2]) if opening[2] else ""
        lines.append(f"<span>{opening[1]}{keyword}{escape(line[opening.end() :])}\n</span>")
    return f"<pre>{''.join(lines)}</pre>"


def _rule(rule: Rule) -> Iterator[str]:
    yield _listing(format_rule(rule))
    note = (
        f"{rule.terms} term{'s' * (rule.terms != 1)}, in the environment's own units. Its form "
        f"is {rule.form}, and its width {rule.width}. These are the exact numbers, summed in "
        f"double precision. {NAN}"
    )
    yield element("p", note, "note")


def _scores(rule: Rule, origin: Origin) -> Iterator[str]:
    card, extraction = origin.scorecard, origin.extraction
    if origin.log and origin.held_out:
        sizes = extraction.trade_off if extraction else None
        yield from held_out.log_scores(rule, origin.held_out, origin.log, sizes)
        return
    if card:
        yield _score_table(card, rule.task)
        low, high = (amount(end, "+") for end in card.interval)
        interval = f", with a 95% interval of {low} to {high}" * (len(card.rule.seeds) > 1)
        gap = f"{amount(card.difference, '+')}{interval}"
        yield element("p", f"Rule minus {card.reference.label.lower()}, seed by seed: {gap}.")
        if len(card.output_agreement) > 1:
            shares = zip(rule.task.outputs, card.output_agreement, strict=True)
            rows = [(output.name, output.measure, f"{share:.1%}") for output, share in shares]
            yield table(("Output", "Measure", "Agreement"), rows)
    yield side_by_side(
        figures.returns_figure(card) if card else "",
        figures.trade_off_figure(extraction.trade_off, rule, origin.reference)
        if extraction
        else "",
    )


def _score_table(card: Scorecard, task: Task) -> str:
    both, count = (card.agent, card.rule), len(card.rule.seeds)
    choices = [isinstance(output, Choice) for output in task.outputs]
    switching = "Steps that switch action" if all(choices) else "Mean change per step, of the range"
    agreement = "Agreement" if any(choices) else "Variance explained"
    shares = card.agreement, card.agreement_on_rule_states
    return table(
        (f"{count:,} episode{'s' * (count > 1)}", card.reference.label, "Rule"),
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


def _plots(rule: Rule, analysis: Analysis | None, reference: Reference) -> Iterator[str]:
    """For each output, the rule's regions and beside them the agent's Shapley clusters."""
    count, plots = len(rule.task.outputs), []
    for output in range(min(count, figures.MOST_OUTPUTS)):
        plots.append(figures.regions_figure(rule, output, analysis, reference))
        plots += [figures.shapley_figure(rule.task, output, analysis)] if analysis else []
    yield from (side_by_side(*plots[at : at + 2]) for at in range(0, len(plots), 2))
    if rule.cells:
        yield element("p", FIRST_STEP, "note")
    if count > figures.MOST_OUTPUTS:
        yield element(
            "p", f"These are the first {figures.MOST_OUTPUTS} of {count} outputs.", "note"
        )


def _checks(rule: Rule, origin: Origin) -> Iterator[str]:
    if not origin.checks:
        yield element("p", "No checks are saved with this rule.", "note")
        return
    for check, answer in zip(origin.checks, rerun_checks(rule, origin.checks), strict=True):
        if isinstance(answer, Verdict):
            tone, message = _CHECK_TONES[answer.status], answer.message
        else:
            tone, message = "warning", f"It cannot be checked. {answer}"
        statement = element("b", format_statement(*check))
        yield f'<div class="{tone}">{statement}<br>{escape(message)}</div>'
    yield element("p", SCOPE, "note")


def _variables(rule: Rule) -> Iterator[str]:
    task, n = rule.task, len(rule.task.features)
    # Where the observation is Discrete, s0, s1, … are its states and not its features.
    rows = [
        ("" if task.state_space else f"s{i}", *_described(task.features[i]))
        for i in rule.features_used
    ]
    for i, (output, first) in enumerate(zip(task.outputs, task.first_actions, strict=True)):
        if isinstance(output, Amount):
            rows.append((f"a{i}", *_described(output)))
        elif len(task.outputs) > 1:
            rows.append((f"a{i}", output.name, "", _numbered(output.actions, first)))
        else:
            actions = enumerate(output.actions)
            rows += [(f"a{k}", name, "", f"action {k + int(first)}") for k, name in actions]
    yield table(("Alias", "Name", "Unit", "Values"), rows, "variables")
    if unread := n - len(rule.features_used):
        yield element("p", f"The rule does not read {unread} of the {n} features.", "note")


def _described(item: Feature | Amount) -> tuple[str, str, str]:
    if isinstance(item, Feature) and has_value_names(item):
        return item.name, item.unit, _numbered(item.values, item.low)
    ends = " to ".join(short(end).replace("inf", "∞") for end in (item.low, item.high))
    is_category = isinstance(item, Feature) and item.is_category
    return item.name, item.unit, ends + (", a category" if is_category else ", whole" * item.whole)


def _numbered(names: Sequence[str], first: float) -> str:
    listed = [f"{code} = {name}" for code, name in enumerate(names[:_MOST_VALUES], int(first))]
    return ", ".join(listed) + f", … ({len(names)} in all)" * (len(names) > _MOST_VALUES)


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
        size = (
            f"{len(origin.log.roles):,} rows" if origin.log else f"{extraction.env_steps:,} steps"
        )
        kind = "sampled" if explanation.sampled else "enumerated"
        facts += [
            ("Extraction", f"seed {extraction.settings.seed}, {size}"),
            ("Shapley values", f"{len(explanation.states):,} states, coalitions {kind}"),
        ]
        options = _options(extraction.settings, extraction.rule.task)
        start = f"refit {_GIVEN_FILE} --agent {file}" if extraction.given else f"extract {file}"
        commands.append(f"shapline {start} {options}{trust}")
    if card:
        seeds = card.rule.seeds
        facts.append(
            (
                "Scoring seeds",
                f"{seeds[0]} to {seeds[-1]}, for {card.reference.label.lower()} and rule alike",
            )
        )
        commands.append(
            f"shapline evaluate {file} --episodes {len(seeds)} --first-seed {seeds[0]}{trust}"
        )
    commands += [f"shapline check {file}"] * bool(origin.checks)
    now = installed_versions()
    for label, versions in (("Extracted with", origin.versions), ("Report made with", now)):
        if versions and not (label == "Report made with" and now == origin.versions):
            facts.append((label, ", ".join(" ".join(pair) for pair in versions)))
    yield table((), facts, "facts")
    if extraction and extraction.given:
        yield element("p", f"The refit started from this rule. Save it as {_GIVEN_FILE}.")
        yield _listing(export_text(extraction.given, origin))
    if commands:
        lines = "".join(f"<span>{escape(command)}\n</span>" for command in commands)
        yield f"<pre>{lines}</pre>"
        held = (
            "the log" if origin.log else f"{origin.reference.name} and its environment's settings"
        )
        yield element("p", f"The project file holds {held}.", "note")


def _options(settings: Settings, task: Task) -> str:
    aliases = [f"s{i}" for i in range(len(task.features))]
    if space := task.state_space:  # There s3 is a state, 3 is a category, and the time is last.
        aliases = [*map(str, range(space.width)), f"s{space.one_hot_width}"]
    features = settings.features and ",".join(aliases[i] for i in settings.features)
    options = {
        "method": settings.method,
        "seed": settings.seed,
        "form": settings.form,
        "max-terms": settings.max_terms,
        "budget": settings.budget,
        "features": features,
        "boundary-fit": settings.boundary_fit,
        "count": settings.states,
        "episodes": settings.episodes,
    }
    if settings.refit:
        options = {name: options[name] for name in ("method", "seed", "budget", "episodes")}
    return " ".join(f"--{name} {value}" for name, value in options.items() if value is not None)
