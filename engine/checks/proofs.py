"""Deciding a statement for every state, case by case."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Test, columns_in
from ..rules.model import Rule
from ..rules.names import Scope, action_spellings
from ..rules.text import format_number, format_test
from ..tasks.outputs import Choice
from .cells import Cell
from .effort import Effort, Undecided
from .encoding import Encoding
from .outcomes import only_choice
from .search import cases, may_have_states
from .statements import Statement, StatementError, conjuncts, parse_statement
from .witnesses import TOLERANCE, is_roomy, states_in, states_near

SCOPE = (
    "A check concerns one decision of the rule, in states within the observation bounds. "
    "It says nothing of the agent, or of a whole episode."
)
FREE_MEMORY = "Remembered values are taken as free inputs"


@dataclass(frozen=True)
class Verdict:
    """The answer to "given …, then …", with ``message`` saying it in words.

    holds: whether it is proved. If not, `status` says whether it fails or is unknown.
    counterexample: a state (n,) in which the rule was run and broke the statement. A Discrete
        observation's is one-hot. What the rule remembers comes after the features.
    action: what the rule did there, in the environment's numbers: an integer for a single choice,
        and else one number for each output.
    """

    given: str
    then: str
    holds: bool
    message: str
    counterexample: tuple[float, ...] | None = None
    action: int | tuple[float, ...] | None = None
    tolerance: float = TOLERANCE

    @property
    def status(self) -> Literal["holds", "fails", "unknown"]:
        return "holds" if self.holds else "unknown" if self.counterexample is None else "fails"

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        return f"{format_statement(self.given, self.then)}\n{self.message}"


def format_statement(given: str, then: str) -> str:
    return f"Given {given}, then {then}." if given.strip() else f"In every state, {then}."


def check_rule(rule: Rule, given: str, then: str) -> Verdict:
    """Prove a statement, find a state that breaks it, or else say that it is unknown.

    The current job can cancel it. Raises `StatementError` if the statement cannot be read, or if
    no state meets ``given``.
    """
    rule = rule.wide.rule
    statement = parse_statement(given, then, rule)
    try:
        with np.errstate(all="ignore"):
            state, borderline = _breach(statement)
    except Undecided as reason:
        advice = "No state that breaks it was found. Try a narrower 'given'."
        return Verdict(given, then, False, f"It is unknown: {reason}. {advice}")
    if state is not None:
        return _refuted(rule, given, then, state)
    which = "every such state" if given.strip() else "every state"
    which += " in which some action is allowed" * rule.task.masked
    message = f"It holds: proved for {which}, within a relative tolerance of {TOLERANCE:.0e}."
    if borderline:
        message += " It is borderline: on a boundary itself, it depends on rounding."
    if _remembers(rule):
        message += f" {FREE_MEMORY}, so it holds whatever came before."
    return Verdict(given, then, True, message.replace("e-0", "e-"))


def _remembers(rule: Rule) -> bool:
    return rule.task.first_earlier < len(rule.task.features)


def rerun_checks(rule: Rule, checks: Iterable[tuple[str, str]]) -> list[Verdict | StatementError]:
    """The answer to each saved check, or the reason that it no longer has one."""
    answers: list[Verdict | StatementError] = []
    for given, then in checks:
        try:
            answers.append(check_rule(rule, given, then))
        except StatementError as error:
            answers.append(error)
    return answers


def _breach(statement: Statement) -> tuple[Array | None, bool]:
    """A state that is seen to break it, and whether exact arithmetic has one that floats lack."""
    encoding = Encoding(statement.rule, Effort(), statement.given)
    start = _given_cell(encoding, statement.given)
    random, nearly, borderline, doubt = np.random.default_rng(0), None, False, False
    try:
        for cell, is_exact in cases(start.where(encoding.test(statement.then, False))):
            batches = states_in(cell) if is_exact else states_near(cell, random)
            state, close = _counterexample(statement, batches)
            if state is not None:
                return state, False
            nearly = close if nearly is None else nearly
            borderline |= is_exact
            doubt = doubt or (is_exact and is_roomy(cell))
    except Undecided:
        if nearly is None:
            raise
    if nearly is not None:
        return nearly, False
    # `TOLERANCE` excuses only what lies on a boundary, and is shown only for linear arithmetic.
    if doubt or (borderline and any(each.curve for each in encoding.variables)):
        raise Undecided("exact arithmetic breaks it, but the rule's own rounding may not")
    if not borderline:
        _refuse_if_curves_exclude(statement, start)
    return None, borderline


def _counterexample(
    statement: Statement, batches: Iterator[Array]
) -> tuple[Array | None, Array | None]:
    """The first state that breaks it: if possible, in float32 too, as exports take it.

    Floats can miss an equality such as 3*x + 7*y = 0.1 altogether, so with it comes the first
    that would do but for such rounding.
    """
    plain = nearly = None
    for states in batches:
        states = states[statement.is_broken(states)]
        if not len(states):
            continue
        singles, given = states.astype(np.float32).astype(float), statement.is_given(states)
        if (sturdy := given & statement.is_given(singles) & statement.is_broken(singles)).any():
            return states[sturdy][0], None
        plain = next(iter(states[given]), None) if plain is None else plain
        if nearly is None:
            nearly = next(iter(states[statement.is_given(states, nearly=True)]), None)
    return plain, nearly


def _given_cell(encoding: Encoding, given: Test | None) -> Cell:
    if given is None:
        return Cell(encoding)
    cell = Cell(encoding).where(encoding.test(given))
    if cell and may_have_states(cell):
        return cell
    raise _nothing_to_prove(encoding.rule, given)


def _refuse_if_curves_exclude(statement: Statement, start: Cell) -> None:
    """It can take bisection to see that no state is given, and so that a proof says nothing."""
    random = np.random.default_rng(0)
    if statement.given and any(each.curve for each in start.encoding.variables):
        with suppress(Undecided):
            for cell, is_exact in cases(start):
                if is_exact or any(statement.is_given(s).any() for s in states_near(cell, random)):
                    return
            raise _nothing_to_prove(statement.rule, statement.given)


def _nothing_to_prove(rule: Rule, given: Test) -> StatementError:
    encoding, features = Encoding(rule, Effort()), rule.task.features
    reason = "No state within the observation bounds meets all of it"
    for test in conjuncts(given):
        if not may_have_states(Cell(encoding).where(encoding.test(test))):
            reason = f"No state meets {format_test(test, rule)}"
            i, *others = columns_in(test) or [len(features)]
            if not others and i < len(features) and features[i].is_ordered:
                name, low, high = Scope.of(rule).spellings[i], features[i].low, features[i].high
                whole = " is a whole number that" * (features[i].whole and not features[i].values)
                reason += f": {name}{whole} lies between {low:.7g} and {high:.7g}"
            break
    return StatementError("given", f"{reason}. There is nothing to prove. Loosen the condition.")


def _refuted(rule: Rule, given: str, then: str, state: Array) -> Verdict:
    task, chosen = rule.task, rule.act(state[None])[0]
    numbers = tuple((chosen + task.first_actions).tolist())
    one_choice = len(task.outputs) == 1 and isinstance(task.outputs[0], Choice)
    message = f"It fails: the rule {_action_text(rule, chosen)} at {_state_text(rule, state)}."
    if _remembers(rule):
        message += f" {FREE_MEMORY}, so perhaps no episode leads there."
    flags = state[len(task.own_features) :]
    shown = np.append(task.one_hot(state[None])[0], flags) if task.state_space else state
    action = int(numbers[0]) if one_choice else numbers
    return Verdict(given, then, False, message, tuple(shown.tolist()), action)


def _action_text(rule: Rule, action: Array) -> str:
    scope = Scope.of(rule, outputs=True)
    if only_choice(scope) is not None:
        return f"takes {action_spellings(rule.task, 0)[int(action[0])]}"
    said = []
    for column, value in enumerate(action.tolist(), len(rule.column_names)):
        is_choice = scope.columns[column].is_category
        text = scope.value_spelling(column, int(value)) if is_choice else f"{value:.12g}"
        said.append(f"{scope.spellings[column]} = {text}")
    return f"gives {', '.join(said)}"


def _state_text(rule: Rule, state: Array) -> str:
    """Among many features, the numbers that are 0 go unsaid."""
    scope, shown = Scope.of(rule), []
    for i, (feature, value) in enumerate(zip(rule.task.features, state.tolist(), strict=True)):
        if feature.is_category:
            shown.append(f"{scope.spellings[i]} = {scope.value_spelling(i, int(value))}")
        elif value or len(state) < 9:
            shown.append(f"{scope.spellings[i]} = {format_number(value)}")
    if len(shown) < len(state):
        shown.append("every other feature 0" if shown else "every feature 0")
    return ", ".join(shown)
