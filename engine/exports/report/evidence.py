"""The report's sections on what was required, proved and tried, and on what was not."""

from collections.abc import Iterator

from ...checks.proofs import SCOPE, Verdict, format_statement, rerun_checks
from ...requirements.bounds import percent
from ...requirements.evidence import Evidence, Verification
from ...rules.model import Rule
from ...scores.sweeps import SweepSummary
from ..origin import Origin
from . import figures
from .markup import element, escape, short, side_by_side, table

_TONES = {"met": "good", "broken": "bad", "untested": "warning"}
_CHECK_TONES = {"holds": "good", "fails": "bad", "unknown": "warning"}
_MOST_SEEDS = 3
_NO_PROOF = (
    "The bound is on the share of episodes that break a requirement: exact (Clopper–Pearson), "
    "one-sided, at 95%. It is no proof. A margin is in the units of what is compared, and "
    "negative where the requirement breaks."
)


def headline(rule: Rule, origin: Origin) -> Iterator[str]:
    """The verdict on the requirements, for the top of the page."""
    if own := origin.verification_of(rule):
        yield element("p", f"Requirements: {own.summary}", _TONES[own.verdict])
    elif origin.requirements:
        yield element("p", "This rule has not been verified against the requirements.", "warning")


def requirements(rule: Rule, origin: Origin) -> Iterator[str]:
    if not origin.requirements:
        yield element("p", "No requirements are saved with this rule.", "note")
        return
    own, theirs = origin.verification_of(rule), origin.verification_of(None)
    sides = (("Rule", own), ("Log" if origin.log else origin.reference.label, theirs))
    for index, text in enumerate(origin.requirements):
        if own:
            evidence = own.evidence[index]
            yield _finding(_TONES[evidence.verdict], text, evidence.summary)
        else:
            yield _finding("warning", text, "It has not been verified for this rule.")
        if rows := [(who, *_figures(each.evidence[index])) for who, each in sides if each]:
            yield table(("", "Episodes", "Break it", "Bound", "Worst margin", "Where"), rows)
    seeds = [f"{who}: {_episodes(each)}." for who, each in sides if each]
    yield element("p", " ".join([*seeds, _NO_PROOF]), "note")


def proofs(rule: Rule, origin: Origin) -> Iterator[str]:
    if not origin.checks:
        yield element("p", "No checks are saved with this rule.", "note")
        return
    for check, answer in zip(origin.checks, rerun_checks(rule, origin.checks), strict=True):
        if isinstance(answer, Verdict):
            yield _finding(_CHECK_TONES[answer.status], format_statement(*check), answer.message)
        else:
            yield _finding("warning", format_statement(*check), f"It cannot be checked. {answer}")
    yield element("p", SCOPE, "note")


def stress(origin: Origin) -> Iterator[str]:
    if not origin.sweeps:
        yield element("p", "No stress sweeps are saved with this rule.", "note")
    for sweep in origin.sweeps:
        said = origin.reference.reword(" ".join(sweep.findings))
        finding = _finding(sweep.tone, _swept(sweep), said)
        yield side_by_side(figures.sweep_figure(sweep, origin.reference), f"<div>{finding}</div>")


def untested(rule: Rule, origin: Origin) -> Iterator[str]:
    yield f"<ul>{''.join(element('li', gap) for gap in _gaps(rule, origin))}</ul>"


def _gaps(rule: Rule, origin: Origin) -> Iterator[str]:
    played = origin.scorecard or (origin.held_out and origin.held_out.played)
    yield "The real system and the target device: Shapline has run this rule on neither."
    if origin.log:
        yield "Inputs outside the log's ranges: it shows nothing of the controller there."
    if not played:
        yield "Its return: the rule has no score from whole episodes."
    own = origin.verification_of(rule)
    if not origin.requirements:
        yield "Requirements over whole episodes: none is saved."
    elif own is None:
        yield "The requirements: none has been verified for this very rule."
    else:
        for each in own.evidence:
            if each.untested:
                yield f"{each.requirement}: {each.untested}"
        if own.bound is not None and not own.violations:
            yield (
                f"Failures rarer than {percent(own.bound)} of episodes: {own.episodes:,} "
                "episodes cannot rule them out."
            )
        yield "The requirements under noise, delay or other settings: the bounds are without them."
    if not origin.checks:
        yield "Single decisions: nothing has been proved of them."
    tried = {sweep.kind for sweep in origin.sweeps if sweep.effect}
    for kind, what in (("noise", "sensor noise"), ("delay", "late actions")):
        if kind not in tried:
            yield f"The return with {what}."
    varied = [sweep.name for sweep in origin.sweeps if sweep.kind == "parameter" and sweep.effect]
    but = f", but for {', '.join(varied)}, one at a time" * bool(varied)
    yield f"The return with other settings of the environment{but}."
    for sweep in origin.sweeps:
        if not sweep.effect:
            yield f"{_swept(sweep)}: the sweep changed nothing."
    if rule.fail_safe is None:
        yield "A failed sensor: the rule has no fail-safe."
    else:
        yield "Whether the safe values are safe: they are as the user gave them."


def _finding(tone: str, subject: str, message: str) -> str:
    return f'<div class="{tone}">{element("b", subject)}<br>{escape(message)}</div>'


def _swept(sweep: SweepSummary) -> str:
    values = [point.value for point in sweep.points] or [sweep.usual]
    return f"{sweep.label}, from {short(min(values))} to {short(max(values))}"


def _figures(evidence: Evidence) -> tuple[str, ...]:
    seeds = [str(each.seed + evidence.on_log) for each in evidence.violations[:_MOST_SEEDS]]
    seeds += ["…"] * (evidence.count > _MOST_SEEDS)
    return (
        f"{evidence.episodes:,}",
        "untested" if evidence.untested else f"{evidence.count:,}",
        "–" if evidence.bound is None else percent(evidence.bound),
        "–" if evidence.worst_margin is None else short(evidence.worst_margin),
        ", ".join(seeds) or "–",
    )


def _episodes(verification: Verification) -> str:
    if verification.on_log:
        return "the recorded runs, numbered from 1"
    first = verification.first_seed
    return f"seeds {first} to {first + verification.episodes - 1}"
