"""The report's parts on a rule that came from a log."""

from collections.abc import Iterator

import numpy as np

from ...agents.log_agent import LogAgent
from ...logs.holding_out import HELD_OUT
from ...methods.results import TradeOff
from ...rules.model import Rule
from ...scores.held_out import LogScores, percent
from ...tasks.outputs import Choice
from ..drawing import INK
from .chart import RING, Axis, Chart, Mark
from .figures import ACCENT, MOST_OUTPUTS
from .markup import amount, element, figure, side_by_side, table

TONES = {"explained": "good", "partly explained": "warning", "not explained": "bad"}
_TRACED_ROWS = 600


def tiles(scores: LogScores) -> dict[str, str]:
    shown = {
        "Agreement, held out": percent(scores.agreement),
        "A constant's": percent(scores.table["A constant"]),
    }
    return shown | ({"Rule's return": amount(scores.played.mean)} if scores.played else {})


def log_scores(
    rule: Rule, scores: LogScores, agent: LogAgent, trade_off: TradeOff | None
) -> Iterator[str]:
    heads = (f"{output.name} ({output.measure})" for output in rule.task.outputs)
    rows = [(label, *map(percent, shares)) for label, shares in scores.by_label.items()]
    yield table((f"Held out: {scores.where}", *heads), rows)
    if played := scores.played:
        yield element(
            "p",
            f"Played for {len(played.seeds):,} episodes, it returns {amount(played.mean)} ± "
            f"{amount(played.std)}. Worst: {amount(played.worst)} (seed {played.worst_seed}).",
        )
    else:
        yield element("p", "It has not been played, so its return is unknown.", "note")
    plots = [*_traces(rule, agent), *([_sizes(trade_off, rule)] if trade_off else [])]
    yield from (side_by_side(*plots[at : at + 2]) for at in range(0, len(plots), 2))


def _traces(rule: Rule, agent: LogAgent) -> Iterator[str]:
    log, held = agent.log, agent.rows(HELD_OUT)
    end = next((start for start in log.starts if start > held[0]), len(log.states))
    rows = held[(held - held[0] == np.arange(len(held))) & (held < end)][:_TRACED_ROWS]
    ours, times = np.nan_to_num(agent.replayed(rule)[rows]), log.times[rows] - log.times[rows[0]]
    for i, output in enumerate(rule.task.outputs[:MOST_OUTPUTS]):
        theirs = log.actions[rows, i]
        if isinstance(output, Choice):
            up = Axis(output.name, -0.5, len(output.actions) - 0.5, output.actions)
        else:
            up = Axis.around(output.label, [*theirs, *ours[:, i]])
        chart = Chart(Axis.around("Seconds" if log.period else "Rows", times), up)
        chart.line(INK, times, theirs)
        chart.line(ACCENT, times, ours[:, i], dashed=True)
        yield figure(
            chart.html(), "The first held-out rows. The log is solid, and the rule dashed."
        )


def _sizes(trade_off: TradeOff, rule: Rule) -> str:
    shown = [c for c in trade_off.candidates if c.agreement > -0.5] or list(trade_off.candidates)
    chart = Chart(
        Axis.around("Terms", [c.rule.terms for c in shown], whole=True),
        Axis.around(
            "Agreement (%)", [100 * c.agreement for c in shown] + [100 * trade_off.agent.mean]
        ),
    )
    chart.line(INK, [chart.x.low, chart.x.high], [100 * trade_off.agent.mean] * 2, dashed=True)
    same = [c for c in shown if c.rule.shape == rule.shape][:1]
    for mark, group in ((Mark("Rules", ACCENT), shown), (Mark("This rule", ACCENT, RING), same)):
        if group:
            chart.points(mark, [c.rule.terms for c in group], [100 * c.agreement for c in group])
    caption = "Agreement against size, on the validation rows. The dashed line is a flexible model."
    return figure(chart.html(), caption)
