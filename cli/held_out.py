"""A rule's scores on a log, as text and as JSON."""

from typing import Any

from ..engine.agents.log_agent import LogAgent
from ..engine.methods.results import TradeOff
from ..engine.rules.model import Rule
from ..engine.rules.names import printable
from ..engine.scores.held_out import LogScores, percent
from .output import print_table
from .scores import print_scores, score_json


def held_out_json(scores: LogScores, agent: LogAgent) -> dict[str, Any]:
    """It has a return only if the rule was played."""
    log, (_, constant, repeat, flexible) = agent.log, scores.table.values()
    result = {
        "agreement": scores.agreement,
        "output_agreement": scores.rule,
        "baselines": {"constant": constant, "repeat": repeat, "flexible": flexible},
        "held_out": scores.where,
        "standing": scores.standing,
        "verdict": scores.verdict,
        "inputs": log.task.feature_names,
        "ranges": dict(zip(log.task.feature_names, agent.ranges.T, strict=True)),
        "rows": len(log.states),
        "runs": len(log.lengths),
        "rows_left_out": sum(each.count for each in log.left_out),
        "period": log.period,
    }
    if played := scores.played:
        seeds = {"episodes": len(played.seeds), "first_seed": played.seeds[0]}
        result |= {"rule_return": score_json(played), **seeds}
    return result


def print_held_out(
    scores: LogScores, rule: Rule, agent: LogAgent, before: LogScores | None
) -> None:
    """``before`` has the scores of a refitted rule as it was given."""
    task, rows = rule.task, ({"Rule before": before.rule} if before else {}) | scores.by_label
    heads = (f"{printable(output.name)} ({output.measure})" for output in task.outputs)
    print_table(
        [
            (f"Held out: {scores.where}", *heads),
            *((label, *map(percent, shares)) for label, shares in rows.items()),
        ]
    )
    print(scores.verdict)
    ranges = [
        f"{printable(task.features[i].name)} {agent.ranges[0, i]:.4g} to {agent.ranges[1, i]:.4g}"
        for i in rule.features_used
        if not task.features[i].is_category
    ]
    if ranges:
        print(f"The log shows nothing outside these ranges: {', '.join(ranges)}.")
    if scores.played:
        print()
        print_scores({"Rule": scores.played}, task)
    else:
        print("The rule has not been played, so its return is unknown. --env plays it.")


def print_sizes(trade_off: TradeOff) -> None:
    """Each rule that agrees better than every smaller one, and the choice."""
    rows, best = [("On validation rows", "Form", "Terms", "Width", "Agreement")], -float("inf")
    for index, candidate in enumerate(trade_off.candidates):
        rule, is_chosen = candidate.rule, index == trade_off.default
        if is_chosen or candidate.agreement > best:
            size, best = (str(rule.terms), str(rule.width)), max(best, candidate.agreement)
            label = "Rule (chosen)" if is_chosen else "Rule"
            rows.append((label, rule.form, *size, percent(candidate.agreement)))
    print_table([*rows, ("A flexible model", "", "", "", percent(trade_off.agent.mean))])
    print(trade_off.reason)
