"""The evidence for requirements, as text and as JSON."""

from dataclasses import asdict
from typing import Any

from ..engine.requirements.bounds import percent
from ..engine.requirements.evidence import Evidence, Verification
from .output import print_table

_LISTED = 5


def verification_json(found: Verification) -> dict[str, Any]:
    """On a log, a seed is the index of a run."""
    return {
        "verified": "rule" if found.rule else "log" if found.on_log else "agent",
        "verdict": found.verdict,
        "episodes": found.episodes,
        "first_seed": found.first_seed,
        "violations": found.violations,
        "bound": found.bound,
        "seeds": found.seeds,
        "requirements": [evidence_json(each) for each in found.evidence],
    }


def evidence_json(evidence: Evidence) -> dict[str, Any]:
    return {
        "requirement": evidence.requirement,
        "verdict": evidence.verdict,
        "episodes": evidence.episodes,
        "applied": evidence.applied,
        "violations": evidence.count,
        "bound": evidence.bound,
        "worst_margin": evidence.worst_margin,
        "worst_seed": evidence.worst_seed,
        "seeds": [violation.seed for violation in evidence.violations],
        "failures": [asdict(violation) for violation in evidence.violations],
        "summary": evidence.summary,
    }


def print_evidence(found: Verification) -> None:
    last = found.first_seed + found.episodes - 1
    who = f"The {'rule' if found.rule else 'agent'}, on seeds {found.first_seed} to {last}:"
    print("The log, as it was recorded:" if found.on_log else who)
    for each in found.evidence:
        print(f"\n{each.requirement}\n    {each.summary}")
        first = [
            f"run {v.seed + 1} at step {v.step}" if found.on_log else f"{v.seed} at step {v.step}"
            for v in each.violations[:_LISTED]
        ]
        if first:
            more = f", and {each.count - _LISTED:,} more" * (each.count > _LISTED)
            print(f"    {'In' if found.on_log else 'Seeds:'} {', '.join(first)}{more}.")
    print(f"\n{found.summary}" if found.evidence[1:] else "")


def print_side_by_side(verifications: tuple[Verification, ...], reference: str) -> None:
    """A run's evidence: the agent's or the log's, and then the rule's."""
    labels = [reference, "Rule"][: len(verifications)]
    rows = [["Requirement", *(f"{label}: broken" for label in labels), "Rate at most", "Margin"]]
    for both in zip(*(each.evidence for each in verifications), strict=True):
        counts = [
            "not tested" if e.bound is None else f"{e.count:,} of {e.episodes:,}" for e in both
        ]
        bound, margin = both[-1].bound, both[-1].worst_margin
        figures = [
            "" if bound is None else percent(bound),
            "" if margin is None else f"{margin:.4g}",
        ]
        rows.append([both[0].requirement, *counts, *figures])
    print()
    print_table(rows)
    print(
        f"The rate, at 95% confidence, and the worst margin are the {labels[-1].lower()}'s. "
        f"{verifications[-1].needs(0.001)}"
    )
