"""Reading sums and tests, for rules and for statements about them.

A bracket may hold either, and is read once: a test in brackets is a sum's part, an `Indicator`,
which turns back into the test if nothing is done with it.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import accumulate

from ..core.limits import over_limit
from .formulas import (
    FUNCTIONS,
    RECALLS,
    Among,
    Indicator,
    Inequality,
    Not,
    Part,
    Recall,
    Relation,
    Sum,
    Test,
    all_of,
    any_of,
)
from .names import Scope, take_number
from .recalls import Recalls
from .terms import (
    MAX_ARGUMENTS,
    Factor,
    Fixed,
    Terms,
    add,
    as_sum,
    called,
    check_nesting,
    is_number,
    lone_part,
    multiplied,
    nesting,
    shallow,
    squared,
)
from .text import Notation, as_range
from .timing import Timing
from .tokens import Cursor, Token

_MAX_BRACKETS = 32
_MIRRORED: dict[str, Relation] = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
_EQUALS = ("=", "==", "!=")
_NAMED_FUNCTIONS = [name for name in FUNCTIONS if name not in ("square", "product")]


class ExpressionReader:
    """Takes sums and tests over the columns of a scope from a cursor.

    equalities: whether ``==`` may compare any two sums, as two inequalities.
    defined: the names that the text gives with ``let``, here or further on.
    timing: that of a rule. Without it, only what the task has as a feature can be remembered.
    """

    def __init__(
        self,
        cursor: Cursor,
        scope: Scope,
        equalities: bool = False,
        defined: Collection[str] = (),
        timing: Timing | None = None,
    ) -> None:
        self.recalls = Recalls(scope, timing)
        self.cursor, self.scope = cursor, scope
        self._equalities, self._defined = equalities, defined
        self.mentions: dict[Token, Part] = {}  # What each name that has been read means.
        self._brackets: list[bool] = []  # Whether each that is open holds a list.

    def sum(self, listed: bool = False) -> Sum:
        """If it is ``listed``, a comma after it is never meant as a decimal point."""
        start, self._brackets = self.cursor.peek(), [True] * listed
        return as_sum(self._sum(), start)

    def test(self) -> Test:
        start, self._brackets = self.cursor.peek(), []
        return shallow(self._as_test(self._alternatives()), start)

    def comparison(self) -> Test | Terms:
        """What ``and``, ``or`` and ``not`` join. It is a sum if no comparison follows that."""
        cursor, start = self.cursor, self.cursor.peek()
        if start.is_name and self._at_values(1) and (among := self._among(self._part(start), 1)):
            return among
        left, links = self._sum(), []
        is_recalled = start.says("previous") and self._at_values(0)
        if is_recalled and (among := self._among(lone_part(left), 0)):
            return among
        while mark := cursor.accept(*_MIRRORED, *_EQUALS):
            if mark.means(*_EQUALS) and not self._equalities:
                raise mark.error(
                    f"'{mark.text}' is for a category or a whole number, and one of its values. "
                    "Compare other numbers with >, >=, < or <=."
                )
            right = self._sum()
            signs = (">=", "<=") if mark.means(*_EQUALS) else (mark.text,)
            link = all_of(_inequality(left, sign, right, start) for sign in signs)
            links.append(Not(link) if mark.means("!=") else link)
            left = right
        if len(links) == 2 and as_range(links[1], links[0]):
            links.reverse()
        return all_of(links) if links else left

    def _alternatives(self) -> Test | Terms:
        return self._joined("or", lambda: self._joined("and", self._negation, all_of), any_of)

    def _joined(
        self, word: str, read: Callable[[], Test | Terms], join: Callable[[list[Test]], Test]
    ) -> Test | Terms:
        first = read()
        if not self.cursor.peek().means(word):
            return first
        tests = [self._as_test(first)]
        while self.cursor.accept(word):
            tests.append(self._as_test(read()))
        return join(tests)

    def _negation(self) -> Test | Terms:
        marks = []
        while mark := self.cursor.accept("not"):
            marks.append(mark)
        result = self.comparison()
        if marks:
            check_nesting(len(marks) + nesting(self._as_test(result)), marks[0])
        for _ in marks:
            result = Not(self._as_test(result))
        return result

    def _as_test(self, read: Test | Terms) -> Test:
        if not isinstance(read, dict):
            return read
        part, following = lone_part(read), self.cursor.peek()
        if isinstance(part, Indicator):
            return part.test
        if isinstance(part, int | Recall) and self.scope.feature(part).is_flag:
            return Among.raised(part)
        if following.says("in") or (following.means("not") and self.cursor.peek(1).says("in")):
            raise following.error("'in' is for a category or a whole number. Write a range.")
        if isinstance(part, int | Recall) and following.means(":", "then", "and", "or", ")"):
            name, codes = Notation(self.scope).part(part), self.scope.feature(part).codes
            example = f"== {self.scope.value_spelling(part, codes[-1])}" if codes else "> 0"
            raise following.error(f"{name} is not a flag. Compare it, as in {name} {example}.")
        raise following.unexpected("one of >, >=, < and <=")

    def _at_values(self, ahead: int) -> bool:
        mark = self.cursor.peek(ahead)
        return mark.means(*_EQUALS) or self.cursor.peek(ahead + mark.means("not")).says("in")

    def _among(self, column: Part | None, ahead: int) -> Test | None:
        """``gear == low`` or ``gear not in (low, 2)``, whose sign is so many tokens ahead."""
        if not isinstance(column, int | Recall):
            return None
        cursor, feature, mark = self.cursor, self.scope.feature(column), self.cursor.peek(ahead)
        is_list, is_listable = not mark.means(*_EQUALS), feature.whole or feature.values
        if not (is_listable and (is_list or self._is_one_value(column, ahead + 1))):
            return None
        for _ in range(ahead + 1 + mark.means("not")):
            cursor.take()
        codes = self._codes(column) if is_list else [self._code(column)]
        among = Among(column, tuple(sorted(set(codes))))
        return Not(among) if mark.means("not", "!=") else among

    def _is_one_value(self, column: int | Recall, ahead: int) -> bool:
        """Whether what follows ``name ==`` is to be read as a value, and not as a sum."""
        if not self._equalities:
            return True
        place = ahead + self.cursor.peek(ahead).means("+", "-")
        value, after = self.cursor.peek(place), self.cursor.peek(place + 1)
        feature = self.scope.feature(column)
        if after.is_name or after.means("+", "-", "*", "/", "(", *_MIRRORED, *_EQUALS):
            return False
        if value.kind == "number":
            return float(value.text).is_integer() or bool(feature.values)
        is_value = bool(feature.values and self.scope.values(column).matches(value.text))
        return is_value or (bool(feature.values) and not self.scope.matches(value.text))

    def _codes(self, column: int | Recall) -> list[int]:
        cursor = self.cursor
        opening = cursor.accept("(", "[", "{")
        if not opening:
            raise cursor.peek().unexpected("some values in brackets")
        closing = {"(": ")", "[": "]", "{": "}"}[opening.text]
        codes = [self._code(column)]
        while cursor.accept(",") and not cursor.peek().means(closing):
            codes.append(self._code(column))
        cursor.expect(closing)
        return codes

    def _code(self, column: int | Recall) -> int:
        start, feature = self.cursor.peek(), self.scope.feature(column)
        if feature.values:
            return feature.codes[self.scope.values(column).take(self.cursor)]
        number = float(take_number(self.cursor) or "nan")
        if not (number.is_integer() and abs(number) < 2**53):
            raise start.unexpected("a whole number")
        return int(number)

    def _sum(self) -> Terms:
        total: Terms = {}
        add(total, self._product(), 1.0)
        while sign := self.cursor.accept("+", "-"):
            add(total, self._product(), -1.0 if sign.text == "-" else 1.0)
        return total

    def _product(self) -> Terms:
        cursor = self.cursor
        factors = [self._factor(cursor.peek())]
        while (mark := cursor.accept("*", "/")) or self._implies_times():
            factors.append(self._factor(mark or cursor.peek()))
        return multiplied(factors)

    def _implies_times(self) -> bool:
        """As in ``0.5x`` or ``2 (x + y)``."""
        cursor = self.cursor
        follows = cursor.peek().is_name or cursor.peek().means("(")
        return follows and cursor.peek(-1).kind == "number" and not cursor.at_line_start

    def _factor(self, mark: Token) -> Factor:
        cursor, sign = self.cursor, 1.0
        while unary := cursor.accept("+", "-"):
            sign = -sign if unary.text == "-" else sign
        terms, power = self._operand(), cursor.peek()
        if cursor.accept("^", "**"):
            exponent = cursor.take()
            if exponent.kind != "number" or float(exponent.text) != 2:
                raise power.error("The only power in a rule is a square, as in x^2.")
            terms = squared(terms, power)
        elif power.says("²") and self._is_power():
            terms = squared(terms, cursor.take())
        return Factor(mark, sign, terms)

    def _is_power(self) -> bool:
        """Whether the ² that comes next is not a name."""
        is_name = self.scope.matches("²") or "²" in self.scope.task.score_names
        return not (is_name or self.cursor.at_line_start)

    def _operand(self) -> Terms:
        cursor = self.cursor
        token = cursor.take()
        if token.kind == "number":
            self._refuse_decimal_comma(token)
            return {None: Fixed(token.text) if token.marked else float(token.text)}
        if token.is_name and cursor.peek().means("(") and not cursor.at_line_start:
            return self._call(token)
        if token.is_name:
            # To the tokenizer ² is a letter, and a feature's name may end in it.
            stem = token.text.removesuffix("²") if token.kind == "word" else token.text
            if stem not in ("", token.text) and not self.scope.matches(token.text):
                base = self._part(replace(token, text=stem, length=len(stem)))
                return squared({base: 1.0}, token)
            return {self._part(token): 1.0}
        if token.means("clip"):
            raise token.error("clip goes round the whole formula of an output. Use min and max.")
        if not token.means("("):
            raise token.unexpected("a number or a feature")
        is_one_word = cursor.peek(1).means(")") or cursor.peek().says("previous")
        self._open(token, listed=False)
        inner = self._alternatives()
        self._close()
        if isinstance(inner, dict):
            part = lone_part(inner)
            if not (is_one_word and part is not None and self.scope.feature(part).is_flag):
                return inner
        return {shallow(Indicator(self._as_test(inner)), token): 1.0}

    def _call(self, name: Token) -> Terms:
        function = name.text.lower()
        if name.kind != "word" or function not in (*_NAMED_FUNCTIONS, *RECALLS):
            known = ", ".join((*_NAMED_FUNCTIONS, *RECALLS))
            raise name.error(f"A rule cannot call {name.text[:40]!r}. Its functions are {known}.")
        self._open(self.cursor.take(), listed=True)
        if function in RECALLS and (output := self.recalls.of_output(name, self.cursor)):
            self._close()
            return output
        arguments = [self._sum()]
        while self.cursor.accept(","):
            arguments.append(self._sum())
        self._close()
        if function in RECALLS:
            return self.recalls.of_sum(name, arguments)
        least, most = FUNCTIONS[function].least, min(FUNCTIONS[function].most, MAX_ARGUMENTS)
        if not least <= len(arguments) <= most:
            wanted = f"{least} to {most}" if most > least else least
            plural = "s" * (most > 1)
            raise name.error(f"{function} takes {wanted} argument{plural}, not {len(arguments)}.")
        return called(function, arguments, name)

    def _open(self, bracket: Token, listed: bool) -> None:
        if len(self._brackets) >= _MAX_BRACKETS:
            depth = max(accumulate(t.means("(") - t.means(")") for t in self.cursor.tokens))
            raise bracket.error(f"Brackets go {over_limit(depth, 'deep', _MAX_BRACKETS)}.")
        self._brackets.append(listed)

    def _close(self) -> None:
        self.cursor.expect(")")
        self._brackets.pop()

    def _part(self, name: Token) -> Part:
        found = self.scope.matches(name.text, name.kind == "quoted")
        if len(found) == 1:
            self.mentions[name] = found[0]
            return found[0]
        if not found and name.text in self._defined:
            raise name.error(f"{name.text[:40]!r} is used before its 'let' has defined it.")
        output = self.scope.remembered_output(name.text, name.kind == "quoted")
        if self._brackets and not found and output is not None:
            spelled = self.scope.output_spelling(output)
            raise name.error(f"{spelled} is an output. A rule can read previous({spelled}).")
        raise name.error(self.scope.complaint(name.text, name.kind == "quoted"))

    def _refuse_decimal_comma(self, number: Token) -> None:
        comma, digits = self.cursor.peek(), self.cursor.peek(1)
        touching = (digits.line, digits.column) == (number.line, comma.column + 1)
        is_decimal = comma.means(",") and digits.kind == "number" and number.text.isdigit()
        if is_decimal and touching and self._brackets[-1:] != [True]:
            raise comma.error(f"Write decimals with a point: {number.text}.{digits.text}.")


def _inequality(left: Terms, sign: str, right: Terms, start: Token) -> Inequality:
    relation = _MIRRORED[_MIRRORED[sign]]
    if is_number(left) and not is_number(right):
        left, relation, right = right, _MIRRORED[sign], left
    difference = dict(left)
    add(difference, right, -1.0)
    return Inequality(as_sum(difference, start), relation)
