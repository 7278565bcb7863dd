"""What "then" has beyond a rule's tests: an action by its bare name, and the word ``action``."""

from ..rules.expressions import ExpressionReader
from ..rules.formulas import Among, Not, Test
from ..rules.names import Scope, Vocabulary
from ..rules.terms import Terms
from ..rules.tokens import Cursor
from ..tasks.outputs import Choice


class OutcomeScope(Scope):
    """A word that means nothing is most likely meant as an output or an action."""

    def complaint(self, word: str, quoted: bool = False) -> str:
        usual = super().complaint(word, quoted)
        if self.matches(word, quoted) or "Did you mean" in usual:
            return usual
        choices = [output for output in self.task.outputs if isinstance(output, Choice)]
        names = dict.fromkeys(action for choice in choices for action in choice.actions)
        actions = Vocabulary(list(names), "a", "action")
        if actions.matches(word, quoted=True):
            return f"{word[:80]!r} is an action. Join it to the rest with 'and' or 'or'."
        if "Did you mean" in (misspelt := actions.complaint(word, [])):
            return misspelt
        return Vocabulary(self.task.output_names, "a", "output").complaint(word, [])


class OutcomeReader(ExpressionReader):
    """Its scope must have the outputs."""

    def comparison(self) -> Test | Terms:
        cursor, scope = self.cursor, self.scope
        only = only_choice(scope)
        if only is not None and says_action(cursor):
            cursor.take()
            return self._listed(only)
        columns = choices_named(cursor, scope)
        if len(columns) > 1:
            word = cursor.peek().text
            code = scope.values(columns[0]).matches(word, quoted=True)[0]
            example = f"{scope.spellings[columns[0]]} == {scope.value_spelling(columns[0], code)}"
            raise cursor.peek().error(f"Several outputs have {word[:40]!r}. Write {example}.")
        if not columns:
            return super().comparison()
        return Among(columns[0], (scope.values(columns[0]).take(cursor),))

    def _listed(self, column: int) -> Test:
        """After ``action``: ``= left``, ``!= (left or 2)`` or ``not in (left, right)``."""
        cursor, values = self.cursor, self.scope.values(column)
        negated = bool(cursor.accept("not")) | cursor.take().means("!=")
        bracket = cursor.accept("(", "[")
        codes = {values.take(cursor)}
        while bracket and cursor.accept("or", ","):
            codes.add(values.take(cursor))
        if bracket:
            cursor.expect(")" if bracket.means("(") else "]")
        among = Among(column, tuple(sorted(codes)))
        return Not(among) if negated else among


def only_choice(scope: Scope) -> int | None:
    """The column of the output, if a task has just one and that is a choice."""
    outputs = scope.task.outputs
    return len(scope.columns) - 1 if len(outputs) == 1 and isinstance(outputs[0], Choice) else None


def says_action(cursor: Cursor) -> bool:
    """Whether ``action`` is next, and is compared with something."""
    is_list = cursor.peek(1 + cursor.peek(1).means("not")).says("in")
    return cursor.peek().text.lower() == "action" and (
        is_list or cursor.peek(1).means("=", "==", "!=")
    )


def choices_named(cursor: Cursor, scope: Scope) -> list[int]:
    """The columns of the choices that the next word or number, standing alone, is an action of.

    With one choice, an action's name comes before a feature's. With more, a flag's comes first.
    """
    token, only = cursor.peek(), only_choice(scope)
    signed = token.means("-")
    after = cursor.peek(1 + signed)
    if not (after.kind == "end" or after.means("and", "or", ")")):
        return []
    if only is not None and cursor.peek(signed).kind == "number":
        return [only] if stands_alone(cursor, 1 + signed) else []
    if not token.is_name:
        return []
    quoted = token.kind == "quoted"
    others = scope.matches(token.text, quoted)
    if others and not stands_alone(cursor):
        return []
    is_flag = any(not isinstance(part, int) or scope.columns[part].is_flag for part in others)
    if only is not None:
        return [only] if scope.values(only).matches(token.text, quoted) or not is_flag else []
    if is_flag:
        return []
    outputs = enumerate(scope.task.outputs, len(scope.columns) - len(scope.task.outputs))
    choices = [column for column, output in outputs if isinstance(output, Choice)]
    return [column for column in choices if scope.values(column).matches(token.text, quoted=True)]


def stands_alone(cursor: Cursor, length: int = 1) -> bool:
    """Whether the next tokens are a whole test, and no part of a sum such as ``2*(x)``."""
    before, after = -1, length
    first = cursor.tokens[0]
    while cursor.peek(before + 1) is not first and cursor.peek(before).means("("):
        before -= 1
    while cursor.peek(after).means(")"):
        after += 1
    starts = cursor.peek(before + 1) is first or cursor.peek(before).means("and", "or", "not")
    return starts and (cursor.peek(after).kind == "end" or cursor.peek(after).means("and", "or"))
