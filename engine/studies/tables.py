"""A study's rows as CSV for programs, and as Markdown for people. Neither holds a timing."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from operator import attrgetter

from ..core.spreadsheet import csv_text
from ..scores.scorecard import DOES_NOT_REPEAT
from .design import Study
from .summary import Difference, Row, Spread

# Each column of the CSV, and where `Figures` has it.
_COLUMNS = {
    "agent_return": "agent_return",
    "return_median": "rule_return.median",
    "return_worst": "rule_return.low",
    "return_best": "rule_return.high",
    "worst_episode": "worst_episode",
    "terms_median": "terms.median",
    "terms_least": "terms.low",
    "terms_most": "terms.high",
    "agreement_median": "agreement.median",
    "agreement_worst": "agreement.low",
    "env_steps_median": "env_steps.median",
    "env_steps_most": "env_steps.high",
    "difference": "versus_agent.mean",
    "difference_low": "versus_agent.low",
    "difference_high": "versus_agent.high",
    "reference_difference": "versus_reference.mean",
    "reference_difference_low": "versus_reference.low",
    "reference_difference_high": "versus_reference.high",
}
_NOTE = (
    "Return, terms, agreement and steps are medians over the extraction seeds, with the range in "
    "brackets where seeds differ; the range of returns starts at the worst seed. A difference is "
    "paired by report seed and averaged over the extraction seeds, with its 95% interval."
)
UNPAIRED = (
    f"{DOES_NOT_REPEAT} where a difference is marked unpaired. That from the agent then has "
    "Welch's interval, and that from a reference has none."
)


def record(row: Row) -> dict[str, str | float | None]:
    """A row as named values. A figure that it does not have is None."""
    values: dict[str, str | float | None] = {"agent": row.agent, "method": row.method}
    values |= {"reference": row.reference, "seeds": len(row.outcomes)}
    for column, path in _COLUMNS.items():
        known = getattr(row.figures, path.partition(".")[0], None) is not None
        value = attrgetter(path)(row.figures) if known else math.nan
        values[column] = value if math.isfinite(value) else None
    statistics = "unpaired" if any_unpaired([row]) else "paired"
    values["statistics"] = statistics if row.figures else None
    return values


def any_unpaired(rows: Sequence[Row]) -> bool:
    return any(row.figures and not row.figures.paired for row in rows)


def as_csv(rows: Sequence[Row]) -> str:
    records = [record(row) for row in rows]
    return csv_text(list(records[0]), (list(map(_rounded, each.values())) for each in records))


def _rounded(value: str | float | None) -> str | Decimal | None:
    """Ten digits, which leaves out the noise of floating-point sums."""
    return value if isinstance(value, str | None) else Decimal(f"{value:.10g}")


def readable(study: Study, rows: Sequence[Row]) -> list[list[str]]:
    """A header, then the rows, in words and rounded numbers."""
    header = ["Agent", "Method", "Seeds", "Agent's return", "Rule's return", "Terms", "Agreement"]
    header += ["Steps", "Rule − agent"]
    header += ["Rule − reference"] * any(row.reference for row in rows)
    lines = [header]
    for row in rows:
        line = [row.agent, row.method, f"{len(row.outcomes)}/{len(study.seeds)}"]
        if figures := row.figures:
            digits = 1 if abs(figures.agent_return) >= 10 else 3
            line += [
                f"{figures.agent_return:z.{digits}f}",
                _spread(figures.rule_return, f"z.{digits}f"),
                _spread(figures.terms, "g"),
                _spread(figures.agreement, ".1%"),
                f"{figures.env_steps.median:,.0f}",
                _difference(figures.versus_agent, digits) + " unpaired" * (not figures.paired),
            ]
            if figures.versus_reference:
                line.append(f"{_difference(figures.versus_reference, digits)} from {row.reference}")
        lines.append(line + [""] * (len(header) - len(line)))
    return lines


def _spread(spread: Spread, style: str) -> str:
    low, high = f"{spread.low:{style}}", f"{spread.high:{style}}"
    return f"{spread.median:{style}}" + (f" ({low} to {high})" if low != high else "")


def _difference(difference: Difference, digits: int) -> str:
    mean, low, high = (f"{x:+z.{digits}f}" for x in attrgetter("mean", "low", "high")(difference))
    return f"{mean} [{low}, {high}]" if math.isfinite(difference.low) else mean


def as_markdown(study: Study, rows: Sequence[Row]) -> str:
    header, *lines = ([markdown_text(text) for text in line] for line in readable(study, rows))
    rule = ["---", "---", *["---:"] * (len(header) - 2)]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *lines))
    note = f"{_NOTE} {UNPAIRED}" if any_unpaired(rows) else _NOTE
    return f"# {markdown_text(study.title)}\n\n{table}\n\n{note}\n"


def markdown_text(text: str) -> str:
    """Text that stays text: no column break, emphasis, link or HTML."""
    return re.sub(r"[\\`*_|<>&~$]|\](?=[(\[])", r"\\\g<0>", text)
