"""Numbers and messages as the window prints them."""

import math
import re
from pathlib import PurePath

from ..engine.core.errors import ShaplineError
from ..engine.environments.spec import EnvSpec
from ..engine.scores.reference import AGENT, Reference
from ..engine.scores.scorecard import Score
from ..engine.tasks.outputs import Choice
from ..engine.tasks.task import Task

# The engine names the command line's flag as the way out. These are the window's ways.
_FLAGS = (
    (
        r",? with --env ((?:module:Id or )?file\.py:factory|\w+:\S+)",
        r" under Agent ▸ Environment, as \1",
    ),
    (r",? with --env\b(?!-)", " under Agent ▸ Environment"),
    (r",? with --normalize\b", " under Agent ▸ Normalisation file"),
    (r"Leave out --normalize\b", "Use it without a normalisation file"),
    (r"add --time-feature\b", "tick the box for that too"),
    (r"add --max-steps\b", "set the step limit under Agent ▸ Environment"),
    (r"Leave out --time-feature\b", "Clear the box for that"),
    (r"give (--activation|activation=)", "choose under Agent ▸ Activation"),
    (r" with --onnx-output\b", ""),
    (r"refit --method \w*", "a refit to return"),
    (r" \(--form \w+\)", ""),
)


def for_window(message: str) -> str:
    """A message of the engine, with menus in place of flags."""
    for flag, menu in _FLAGS:
        message = re.sub(flag, menu, message)
    return message


def sentence(text: str) -> str:
    """With a capital and a full stop, if it lacks them."""
    return text[:1].upper() + text[1:] + "." * text[-1:].isalnum()


def decimals_for(*values: float) -> int:
    """Enough decimals to tell returns of this size apart."""
    size = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return 0 if size >= 1000 else 1 if size >= 10 or size == 0 else 2 if size >= 0.1 else 4


def number(value: float, decimals: int | None = None, signed: bool = False) -> str:
    decimals = decimals_for(value) if decimals is None else decimals
    sign = "+" if signed and round(value, decimals) else ""
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def mean_and_spread(score: Score) -> str:
    decimals = decimals_for(score.mean, score.std)
    return f"{number(score.mean, decimals)} ± {number(score.std, decimals)}"


def percent(share: float) -> str:
    """Never 100% for something short of it."""
    return f"{number(99.9 if 0.999 < share < 1 else 100 * share, 1)}%"


def likeness(agreement: float, reference: Reference = AGENT, narrow: bool = False) -> str:
    """An agreement in percent, or in words if it is negative. ``narrow`` ones take two lines."""
    said = reference.likeness(agreement, percent)
    return said.replace("unlike ", "unlike\n") if narrow else said


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def features_summary(task: Task) -> str:
    """Such as "7 features"."""
    return counted(len(task.features), "feature")


def outputs_summary(task: Task) -> str:
    """Such as "3 actions" or "2 choices and 1 number"."""
    choices = [output for output in task.outputs if isinstance(output, Choice)]
    if len(choices) == len(task.outputs) == 1:
        return counted(len(choices[0].actions), "action")
    kinds = {"choice": len(choices), "number": len(task.outputs) - len(choices)}
    return " and ".join(counted(count, kind) for kind, count in kinds.items() if count)


def environment_text(environment: EnvSpec) -> str:
    """Its short name and its settings."""
    short = PurePath(environment.name).name if environment.runs_code else environment.name
    return ", ".join([short, *settings_of(environment)])


def settings_of(environment: EnvSpec) -> list[str]:
    settings = [f"{name} = {value!r}" for name, value in environment.kwargs.items()]
    if environment.max_steps:
        settings.append(f"at most {counted(environment.max_steps, 'step')}")
    return settings + ["with the time feature"] * environment.time_feature


def significant(value: float, digits: int = 3, signed: bool = False) -> str:
    """A feature's value or a contribution, of whatever size."""
    sign = "+" if signed and value else ""
    digits = max(digits, len(f"{abs(value):.0f}")) if abs(value) < 1e6 else digits
    return f"{value:{sign}z.{digits}g}".replace("-", "−").replace("inf", "∞")


def read_number(text: str) -> float:
    """A number as people type it: with a decimal comma, a real minus sign or a percent sign."""
    try:
        return float(text.replace("−", "-").replace(",", ".").replace("%", ""))
    except ValueError:
        raise ShaplineError(f"{text!r} is not a number. Give one such as 0.5 or -10.") from None
