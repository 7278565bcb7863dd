"""The report's sections, in order. Each is left out if the origin lacks what it shows."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from ...boundaries.analysis import Analysis
from ...insight.branches import moments_for
from ...insight.slices import FIRST_STEP
from ...methods.logged.analysis import analysis_of
from ...rules.model import Rule
from ...rules.text import format_rule
from ...scores.reference import Reference
from ...scores.scorecard import Score, Scorecard, student_margin
from ...tasks.outputs import Choice
from ...tasks.task import Task
from ..origin import Origin
from . import evidence, figures, held_out, provenance
from .disagreements import disagreements
from .markup import amount, element, escape, section, side_by_side, table
from .style import STYLE
from .variables import fail_safe, variables
from .words import in_words, reasons

# Should a name ever escape its escaping, the browser still runs and fetches nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TONES = {"better": "good", "level": "good", "unclear": "warning", "worse": "warning"}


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
    # A run's remarks are about the rule that it found.
    remarks = extraction.remarks if extraction and extraction.rule.shape == rule.shape else ()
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
        *evidence.headline(rule, origin),
        *(element("p", remark, "note") for remark in remarks),
        section("The rule", *_rule(rule)),
        section("In words", *in_words(rule, moments, reference)),
        section("Inputs and outputs", *variables(rule, origin)),
        section("Fail-safe", *fail_safe(rule)),
        section("Requirements", *evidence.requirements(rule, origin)),
        section("Proofs", *evidence.proofs(rule, origin)),
        section("Stress", *evidence.stress(origin)),
        section("What was not tested", *evidence.untested(rule, origin)),
        section("Scores", *_scores(rule, origin)),
        section("What it does where", *_plots(seen, analysis, reference)),
        section("Feature importance", *(reasons(seen, analysis, reference) if analysis else ())),
        section("Disagreements", *(disagreements(seen, analysis, reference) if analysis else ())),
        section("Files", *provenance.files(rule, origin)),
        section("How to repeat it", *provenance.repeating(rule, origin)),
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
        tone = "warning" if tone == "good" and not card.paired else tone
    else:
        yield element("p", "This rule has not been scored against an agent.", "warning")
        return
    yield '<div class="tiles">'
    for label, value in (*tiles.items(), ("Terms", rule.terms)):
        yield f"<div>{element('span', label, 'note')}{element('b', value)}</div>"
    yield "</div>"
    yield element("p", verdict, tone)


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
        "double precision."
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
        how = "seed by seed" if card.paired else "played in turn and unpaired"
        yield element("p", f"Rule minus {card.reference.label.lower()}, {how}: {gap}.")
        if len(card.output_agreement) > 1:
            shares = zip(rule.task.outputs, card.output_agreement, strict=True)
            rows = [(output.name, output.measure, f"{share:.1%}") for output, share in shares]
            yield table(("Output", "Measure", "Agreement"), rows)
    yield side_by_side(
        figures.returns_figure(card) if card else "",
        figures.trade_off_figure(extraction.trade_off, rule, origin.reference)
        if extraction and not extraction.elsewhere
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
