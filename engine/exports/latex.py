"""A rule as a small LaTeX document that needs no packages. Its body can be pasted anywhere."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from ..rules.formulas import Among, Call, Indicator, Part, Recall, Sum, Test, all_of
from ..rules.model import Action, Branch, Formulas, Highest, Node, Rule
from ..rules.names import Scope, alias_index, printable
from ..rules.text import PASSED_OVER, can_be_clipped, format_number
from ..rules.timing import Timing
from ..tasks.outputs import Amount, Choice
from .origin import Origin, header_lines, nan_note
from .spelling import GAP, Spelling

_RELATIONS = {">": ">", ">=": r"\geq", "<": "<", "<=": r"\leq"}
_DEEPEST_INDENT = 12
_SYMBOLS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{sign}{{}}" for sign in "-`'"},  # Which would join into ligatures.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "°": r"$^\circ$",
    "²": "$^2$",
    "³": "$^3$",
    "·": r"$\cdot$",
    "µ": r"$\mu$",
    **{
        letter: f"$\\{name.lower() if letter.islower() else name.title()}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
        for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0307\u0308\u030a\u030c\u0327", "`'^~.\"rvc", strict=True)
)


def export_latex(rule: Rule, origin: Origin) -> str:
    task, writer = rule.task, _Latex(rule)
    notes = [
        *header_lines(rule, origin),
        "Precision: every digit of the rule is printed.",
        nan_note(rule),
        *(f"Feature {i}: {printable(task.features[i].label)}" for i in rule.features_used),
        *(f"Quantity {i}: {printable(q.name)}" for i, q in enumerate(rule.quantities)),
    ]
    for i, output in enumerate(task.outputs):
        actions = f": {', '.join(output.actions)}" if isinstance(output, Choice) else ""
        notes.append(printable(f"Output {i}: {output.label}{actions}"))
    # In a comment, TeX would still read ^^M as the end of the line.
    lines = [f"% {note.replace('^^', '^ ^ ')}" for note in notes]
    lines += [r"\documentclass{article}", r"\begin{document}", "", r"\begin{flushleft}"]
    lines += [
        r"\newcommand{\ruleline}[1]{\par\hangindent=#1em\advance\hangindent 3em\hspace*{#1em}}"
    ]
    for depth, text in writer.lines():
        indent = min(depth, _DEEPEST_INDENT)
        lines.append(f"{'  ' * indent}\\ruleline{{{1.5 * indent:g}}}{text.replace(GAP, ' ')}")
    if units := list(writer.units()):
        lines.append(rf"\par\medskip{{\small Units: {'; '.join(units)}.\par}}")
    return "\n".join([*lines, r"\end{flushleft}", "", r"\end{document}", ""])


class _Latex(Spelling):
    """The printed rule, line for line, with its sums and tests in math mode."""

    AND, OR = r"\mathbin{\mathbf{and}}", r"\mathbin{\mathbf{or}}"
    NOT, INDICATOR, AMONG = r"\mathbf{{not}}\,({})", "[{}]", r"{} \in \{{{}\}}"
    TIMES, EQUALS, COMPARISONS, HAS_RANGES = r"\,", "=", _RELATIONS, True

    def __init__(self, rule: Rule) -> None:
        self._rule, self._task, self._scope = rule, rule.task, Scope.of(rule)
        # Where s0, s1, … are states, a feature that has no name of its own needs another letter.
        features = _names(rule.task.feature_names, "x" if rule.task.state_space else "s")
        super().__init__([*features, *_names([q.name for q in rule.quantities], "q")])
        self._outputs = _names(rule.task.output_names, "a")

    def number(self, value: float) -> str:
        digits, _, exponent = format_number(value).partition("e")
        if exponent:
            return rf"{digits} \times 10^{{{int(exponent)}}}"
        return digits.replace("inf", r"\infty")

    def value(self, column: int | Recall, code: int) -> str:
        feature = self._scope.feature(column)
        if code not in feature.codes:
            return str(code)
        name = feature.text(code)
        is_own = name.strip() and name != str(code) and feature.values.count(name) == 1
        return _italic(name) if is_own else str(code)

    def call(self, function: str, arguments: Sequence[str]) -> str:
        return rf"\mathrm{{{function}}}({', '.join(arguments)})"

    def order(self, form: Sum) -> Sequence[tuple[Part, float]]:
        return form.written

    def test(self, test: Test) -> str:
        if isinstance(test, Among) and test.flag:
            return self.part(test.column)
        return super().test(test)

    def part(self, part: Part) -> str:
        match part:
            case Indicator(_, int(state)):
                return f"s_{{{state}}}"
            case Recall(output=int(output)):
                return self.call("previous", [self._outputs[output]])
            case Recall("smooth"):
                return self.call("smooth", [self.sum(part.argument), self.number(part.factor)])
            case Call("square", (base,)):
                nested = any(getattr(p, "function", "") == "square" for p, _ in base.parts)
                return f"({self.sum(base)})^2" if nested else f"{self.factor(base)}^2"
            case Call("product", factors):
                return r" \cdot ".join(map(self.factor, factors))
        return super().part(part)

    def _fail_safe(self) -> Iterator[tuple[int, str]]:
        if not (self._rule.fail_safe and self._rule.watched):
            return
        yield 0, r"\textit{Fail-safe: unless each of these inputs is there, finite and in range,}"
        for each in self._rule.watched:
            yield 1, f"${self.test(all_of(each.tests)) if each.tests else self.part(each.column)}$"
        yield 0, r"\textit{the outputs are}"
        for index, value in enumerate(self._rule.fail_safe.safe):
            is_choice = isinstance(self._task.outputs[index], Choice)
            safe = self._actions(index)[int(value)] if is_choice else self.number(value)
            yield 1, f"${self._outputs[index]} = {safe}$"

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its depth."""
        rule = self._rule
        if rule.task.masked:
            yield 0, rf"\textit{{{PASSED_OVER}.}}"
        if rule.period != 1:
            yield 0, rf"\textit{{A step takes ${self.number(rule.period)}$ s.}}"
        for index, value in sorted(Timing.of(rule).initial.items()):
            is_choice = isinstance(self._task.outputs[index], Choice)
            before = self._actions(index)[int(value)] if is_choice else self.number(value)
            yield 0, rf"\textit{{Before the first step,}} ${self._outputs[index]} = {before}$."
        yield from self._fail_safe()
        for column, quantity in enumerate(rule.quantities, len(self._task.features)):
            if isinstance(quantity.root, Formulas):
                yield (
                    0,
                    rf"\textbf{{let}} ${self.part(column)} = {self.sum(*quantity.root.outputs)}$",
                )
            else:
                yield 0, rf"\textbf{{let}} ${self.part(column)}$:"
                yield from self._node(quantity.root, (), 1)
        for tree in rule.trees:
            first = tree.outputs[0]
            headed = len(rule.trees) > 1 and isinstance(self._task.outputs[first], Choice)
            if headed:
                yield 0, f"${self._outputs[first]}$:"
            yield from self._node(tree.root, tree.outputs, int(headed))

    def units(self) -> Iterator[str]:
        for i in self._rule.features_used:
            if unit := self._task.features[i].unit:
                yield f"${self.part(i)}$ in {_escaped(unit)}"
        for name, output in zip(self._outputs, self._task.outputs, strict=True):
            if isinstance(output, Amount) and output.unit:
                yield f"${name}$ in {_escaped(output.unit)}"

    def _node(
        self, node: Node, outputs: Sequence[int], depth: int, opening: str = "if"
    ) -> Iterator[tuple[int, str]]:
        """A quantity has no ``outputs``."""
        match node:
            case Branch(test, then, otherwise):
                yield depth, rf"\textbf{{{opening}}} ${self.test(test)}$:"
                yield from self._node(then, outputs, depth + 1)
                if isinstance(otherwise, Branch):
                    yield from self._node(otherwise, outputs, depth, "else if")
                else:
                    yield depth, r"\textbf{else}:"
                    yield from self._node(otherwise, outputs, depth + 1)
            case Action(action):
                yield depth, f"${self._actions(outputs[0])[action]}$"
            case Highest(actions, scores):
                names = self._actions(outputs[0])
                yield depth, r"\textbf{highest of}:"
                for action, score in zip(actions, scores, strict=True):
                    yield depth + 1, f"${names[action]}$: ${self.sum(score)}$"
            case Formulas(forms):
                for place, form in enumerate(forms):
                    text = self._formula(form, outputs[place]) if outputs else self.sum(form)
                    yield depth, f"${text}$"

    def _actions(self, output: int) -> list[str]:
        return _names(self._task.outputs[output].score_names, "a")

    def _formula(self, form: Sum, output: int) -> str:
        amount, text = self._task.outputs[output], self.sum(form)
        assert isinstance(amount, Amount)
        if can_be_clipped(form, amount):
            text = self.call("clip", [text, self.number(amount.low), self.number(amount.high)])
        return f"{self._outputs[output]} = {self.call('round', [text]) if amount.whole else text}"


def _names(names: Sequence[str], prefix: str) -> list[str]:
    """For math mode. A name that is blank, shared or its own alias is set as s with an index."""
    uses = Counter(names)
    return [
        _italic(name)
        if name.strip() and uses[name] == 1 and alias_index(name, prefix) != index
        else f"{prefix}_{{{index}}}"
        for index, name in enumerate(names)
    ]


def _italic(name: str) -> str:
    return rf"\mbox{{\textit{{{_escaped(name)}}}}}"


def _escaped(text: str) -> str:
    """ASCII that typesets the text. What LaTeX's own fonts lack is shown as its code point."""
    pieces: list[str] = []
    for character in unicodedata.normalize("NFD", printable(text)):
        if character in _ACCENTS and pieces and pieces[-1].isalpha():
            pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
        elif character == "\u0307" and pieces and pieces[-1].startswith("$\\"):
            pieces[-1] = rf"$\dot{{{pieces[-1][1:-1]}}}$"
        else:
            plain = character if character.isascii() else f"[U+{ord(character):04X}]"
            pieces.append(_SYMBOLS.get(character, plain))
    return "".join(pieces)
