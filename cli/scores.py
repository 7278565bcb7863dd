"""Scores and trade-offs, as text and as JSON."""

from typing import Any

from ..engine.methods.results import Candidate, Estimate, TradeOff
from ..engine.rules.text import format_rule
from ..engine.scores.reference import RULE_BEFORE, Reference
from ..engine.scores.scorecard import Score, Scorecard
from ..engine.tasks.outputs import Amount, Choice
from ..engine.tasks.task import Task
from .output import print_table

_ALIKE = {
    Choice.measure: "same action as the agent",
    Amount.measure: "share of the agent's variation followed",
}


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign}.{3 if 0 < abs(value) < 1 else 1}f}"


def score_json(score: Score) -> dict[str, Any]:
    keys = ("mean", "std", "worst", "worst_seed", "switching", "repeats")
    return {key: getattr(score, key) for key in keys}


def scorecard_json(card: Scorecard) -> dict[str, Any]:
    return {
        "agent_return": score_json(card.agent),
        "rule_return": score_json(card.rule),
        "agreement": card.agreement,
        "agreement_on_rule_states": card.agreement_on_rule_states,
        "output_agreement": card.output_agreement,
        "difference": card.difference,
        "interval": card.interval,
        "paired": card.paired,
        "standing": card.standing,
        "verdict": card.verdict,
        "episodes": len(card.rule.seeds),
        "first_seed": card.rule.seeds[0],
    }


def trade_off_json(trade_off: TradeOff) -> list[dict[str, Any]]:
    return [
        {
            "terms": candidate.rule.terms,
            "form": candidate.rule.form,
            "width": candidate.rule.width,
            "validation": {"mean": candidate.validation.mean, "error": candidate.validation.error},
            "agreement": candidate.agreement,
            "chosen": index == trade_off.default,
            "rule": format_rule(candidate.rule),
        }
        for index, candidate in enumerate(trade_off.candidates)
    ]


def print_scores(scores: dict[str, Score], task: Task) -> None:
    """A column for each policy. They share their seeds."""
    columns = scores.values()
    seeds = next(iter(columns)).seeds
    choices = all(isinstance(output, Choice) for output in task.outputs)
    switching = "Steps that switch action" if choices else "Mean change per step"
    episodes = f"{len(seeds):,} episode{'s' if len(seeds) > 1 else ''}"
    print_table(
        [
            (f"{episodes} from seed {seeds[0]}", *scores),
            ("Return (mean ± spread)", *(f"{_amount(s.mean)} ± {_amount(s.std)}" for s in columns)),
            ("Worst episode", *(f"{_amount(s.worst)} (seed {s.worst_seed})" for s in columns)),
            (switching, *(f"{s.switching:.1%}" for s in columns)),
        ]
    )


def print_scorecard(card: Scorecard, task: Task, before: Score | None = None) -> None:
    """``before`` is the score of a refitted rule as it was given."""
    reference, earlier = card.reference, {RULE_BEFORE.label: before} if before else {}
    print_scores({reference.label: card.agent, **earlier, "Rule": card.rule}, task)
    low, high = (_amount(end, "+") for end in card.interval)
    interval = f" ({card.interval_name} {low} to {high})" if len(card.rule.seeds) > 1 else ""
    print(f"\nRule minus {reference.label.lower()}: {_amount(card.difference, '+')}{interval}")
    measures = {output.measure for output in task.outputs}
    alike = " or ".join(sorted(_ALIKE[measure] for measure in measures)).capitalize()
    print(
        f"{reference.reword(alike)} (agreement): {reference.likeness(card.agreement)} on "
        f"{reference.possessive} states, {reference.likeness(card.agreement_on_rule_states)} "
        "on the rule's"
    )
    if len(card.output_agreement) > 1:
        for output, share in zip(task.outputs, card.output_agreement, strict=True):
            measure = f" ({output.measure})" * (len(measures) > 1 and share >= 0)
            print(f"  {output.name}: {reference.likeness(share)}{measure}")
    print(card.verdict)


def print_trade_off(trade_off: TradeOff, reference: Reference) -> None:
    """The plain rules and then the others, each by size."""

    def estimate(value: Estimate) -> str:
        return f"{_amount(value.mean)} ± {_amount(value.error)}"

    def row(label: str, candidate: Candidate) -> tuple[str, ...]:
        size = candidate.rule.form, str(candidate.rule.terms), str(candidate.rule.width)
        return label, *size, estimate(candidate.validation), reference.likeness(candidate.agreement)

    by_form = sorted(enumerate(trade_off.candidates), key=lambda pair: pair[1].rule.form)
    print_table(
        [
            ("Rules by size", "Form", "Terms", "Width", "Trial return ± error", "Acts alike"),
            *(
                row("Rule (chosen)" if index == trade_off.default else "Rule", candidate)
                for index, candidate in by_form
            ),
            *([row("The paper's rule", trade_off.paper)] if trade_off.paper else []),
            (reference.label, "", "", "", estimate(trade_off.agent), ""),
        ]
    )
    if trade_off.reason:
        print(trade_off.reason)
