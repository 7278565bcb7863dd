"""The search for a failure, and its repetition, as ``shapline verify`` offers them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from ..engine.core.shell import shell_command
from ..engine.core.workers import WorkerPool
from ..engine.opening.opened import Opened
from ..engine.opening.verifying import playable
from ..engine.requirements.evidence import Standing
from ..engine.trials.conditions import Span, named_ranges
from ..engine.trials.failures import USUAL_EPISODES, Case, repeat_case, search_failures
from .output import print_json


@dataclass(frozen=True)
class Spans:
    """What ``--vary``, ``--noise`` and ``--delay`` say."""

    vary: dict[str, Span]
    noise: Span | None = None
    delay: Span | None = None

    @classmethod
    def read(cls, vary: Iterable[str], noise: str | None, delay: str | None) -> "Spans":
        named = {}
        for pair in vary:
            name, equals, span = (part.strip() for part in pair.partition("="))
            if not (name and equals) or name in named:
                raise ShaplineError(
                    f"--vary takes NAME=LOW..HIGH, once for each name, and not {pair!r}."
                )
            named[name] = _span(span, "--vary")
        return cls(
            named,
            None if noise is None else _span(noise.replace("%", ""), "--noise"),
            None if delay is None else _span(delay, "--delay"),
        )


def _span(text: str, option: str) -> Span:
    ends = re.split(r"\.{2,3}|:|…|\bto\b", text.replace("−", "-"))
    try:
        (low, high) = map(float, ends * 2 if len(ends) == 1 else ends)
    except ValueError:
        raise ShaplineError(
            f"{option} takes a range such as 0..2.5, or one number, and not {text!r}."
        ) from None
    return low, high


def print_search(
    opened: Opened,
    texts: tuple[str, ...],
    spans: Spans,
    episodes: int | None,
    seed: int,
    command: list[str],
    pool: WorkerPool,
    as_json: bool,
) -> Standing:
    """``command`` verifies the same policy, with no requirement yet."""
    with playable(opened, pool) as (spec, policy), watched_job(stoppable=True) as job:
        ranges = named_ranges(spec, policy.task, spans.vary, spans.noise, spans.delay, pool)
        most = episodes or USUAL_EPISODES
        search = search_failures(spec, policy, texts, ranges, most, seed, pool, job)
    again = shell_command(*command, *search.closest.flags)
    if as_json:
        result = {"found": search.found, "episodes": search.episodes, "bound": None}
        closest = {"closest": _case_json(search.closest), "command": again}
        print_json(result | closest | {"untested": search.untested, "summary": search.summary})
    else:
        print(search.summary)
        if search.found or search.closest.margin is not None:
            print(f"\nTo repeat it:\n{again}")
    return "broken" if search.found else "untested" if search.untested else "met"


def print_replay(
    opened: Opened, texts: tuple[str, ...], spans: Spans, seed: int, pool: WorkerPool, as_json: bool
) -> Standing:
    with playable(opened, pool) as (spec, policy), watched_job() as job:
        ranges = named_ranges(spec, policy.task, spans.vary, spans.noise, spans.delay, pool)
        cases, untested = repeat_case(spec, policy, texts, ranges, seed, pool, job)
    broken = any(case.broken for case in cases)
    if as_json:
        counts = {"episodes": 1, "violations": int(broken), "bound": None, "seeds": [seed] * broken}
        print_json(counts | {"cases": list(map(_case_json, cases)), "untested": untested})
    else:
        print(*(case.summary for case in cases), *untested, sep="\n")
    return "broken" if broken else "untested" if untested else "met"


def _case_json(case: Case) -> dict[str, Any]:
    return {
        "requirement": case.requirement,
        "broken": case.broken,
        "seed": case.seed,
        "conditions": case.conditions.named,
        "step": case.step,
        "margin": case.margin,
    }
