"""How features, quantities, values and actions are written in a rule, and found again."""

import difflib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..core.errors import ShaplineError
from ..tasks.features import FORMER_NAMES, Feature
from ..tasks.frames import earlier_names
from ..tasks.outputs import Amount, Choice, Output
from ..tasks.task import Task
from .formulas import Indicator, Part, Recall, Sum, columns_in
from .model import Rule
from .states import state_indicator, state_names
from .tokens import KEYWORDS, WORD, Cursor, Token

_LISTED = 12


def alias_index(word: str, prefix: str) -> int | None:
    """3 for ``s3``, given the prefix "s". None for a word of any other form."""
    match = re.fullmatch(rf"{prefix}(0|[1-9][0-9]{{0,8}})", word, re.IGNORECASE)
    return int(match[1]) if match else None


def printable(text: str) -> str:
    """The text on one line, with control and invisible characters as JSON escapes."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def spellings(names: Sequence[str], prefix: str) -> tuple[str, ...]:
    """Each name as it is printed: bare, in quotes, or as its alias if it is empty or shared."""
    uses = Counter(names)

    def spell(index: int, name: str) -> str:
        if not name or uses[name] > 1:
            return f"{prefix}{index}"
        return _spelled(name, alias_index(name, prefix) not in (None, index))

    return tuple(spell(index, name) for index, name in enumerate(names))


def _spelled(name: str, quoted: bool = False) -> str:
    if not quoted and WORD.fullmatch(name) and name.lower() not in KEYWORDS:
        return name
    return printable(json.dumps(name, ensure_ascii=False))


def _unknown(noun: str, word: str, spelled: Sequence[str], suggest: bool = True) -> str:
    word = word[:80]
    unknown = f"There is no {noun} {word!r}."
    lower = {spelling.lower(): spelling for spelling in spelled}
    if suggest and (close := difflib.get_close_matches(word.lower(), lower, 1, 0.75)):
        return f"{unknown} Did you mean {lower[close[0]]}?"
    more = f" and {len(spelled) - _LISTED} more" if len(spelled) > _LISTED else ""
    return f"{unknown} The {noun}s are {', '.join(spelled[:_LISTED])}{more}."


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class Vocabulary:
    """The names of the features, the outputs or some actions. ``prefix`` begins their aliases."""

    def __init__(self, names: Sequence[str], prefix: str, noun: str) -> None:
        self.names, self.prefix, self.noun = names, prefix, noun
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._any_case: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._exact[name].append(index)
            self._any_case[_folded(name)].append(index)

    def matches(self, word: str, quoted: bool = False) -> list[int]:
        """A bare alias comes first, then the exact name, then the name in any case."""
        alias = alias_index(word, self.prefix)
        if alias is not None and alias < len(self.names) and not quoted:
            return [alias]
        return self._exact.get(word) or self._any_case.get(_folded(word), [])

    def index(self, token: Token) -> int:
        if not token.is_name:
            raise token.unexpected(f"the name of one of the {self.noun}s")
        found = self.matches(token.text, token.kind == "quoted")
        if len(found) != 1:
            raise token.error(self.complaint(token.text, found))
        return found[0]

    def complaint(self, word: str, found: Sequence[int]) -> str:
        """What to say of a word that matches no name, or several."""
        if found:
            aliases = " or ".join(f"{self.prefix}{index}" for index in found[:_LISTED])
            return f"Several {self.noun}s are called {word!r}. Write {aliases}."
        spelled = spellings(self.names, self.prefix)
        return _unknown(self.noun, word, spelled, alias_index(word, self.prefix) is None)


class Values(Vocabulary):
    """A choice's actions, or with no ``prefix`` a category's values, which have no aliases.

    A bare integer is the environment's own, and ``first`` is the lowest.
    """

    def __init__(self, names: Sequence[str], first: int, prefix: str, noun: str) -> None:
        super().__init__(names, prefix, noun)
        self._numbers = range(first, first + len(names))

    @classmethod
    def of_choice(cls, task: Task, output: int) -> "Values":
        return cls(task.outputs[output].score_names, int(task.first_actions[output]), "a", "action")

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        def spell(name: str, number: int, usual: str) -> str:
            is_lost = not name or len(self._exact[name]) > 1
            return str(number) if name == str(number) or (is_lost and not self.prefix) else usual

        usual = spellings(self.names, self.prefix)
        return tuple(map(spell, self.names, self._numbers, usual))

    def matches(self, word: str, quoted: bool = False) -> list[int]:
        return super().matches(word, quoted or not self.prefix)

    def take(self, cursor: Cursor) -> int:
        """Read a name or a number, and give its index from 0."""
        start = cursor.peek()
        text = take_number(cursor)
        if text is None:
            return self.index(cursor.take())
        if float(text).is_integer() and int(float(text)) in self._numbers:
            return self._numbers.index(int(float(text)))
        if len(found := self.matches(text)) == 1:
            return found[0]
        first, last = self._numbers[0], self._numbers[-1]
        raise start.error(f"The {self.noun}s are numbered from {first} to {last}.")

    def complaint(self, word: str, found: Sequence[int]) -> str:
        if not found:
            return _unknown(self.noun, word, self.spellings, alias_index(word, "a") is None)
        if self.prefix:
            return super().complaint(word, found)
        numbers = " or ".join(str(self._numbers[index]) for index in found[:_LISTED])
        return f"Several {self.noun}s are called {word!r}. Write {numbers}."


def take_number(cursor: Cursor) -> str | None:
    """Read a number with its sign, if one is next."""
    signed = cursor.peek().means("+", "-")
    if cursor.peek(signed).kind != "number":
        return None
    return (cursor.take().text.strip("+") if signed else "") + cursor.take().text


def action_spellings(task: Task, output: int) -> tuple[str, ...]:
    """A choice's actions as its leaves print them."""
    usual = spellings(task.outputs[output].score_names, "a")
    if len(task.outputs) == 1:
        return usual
    # A minus at the start of a line would carry on the score above it.
    pairs = zip(Values.of_choice(task, output).spellings, usual, strict=True)
    return tuple(quoted if bare.startswith("-") else bare for bare, quoted in pairs)


class Scope:
    """The columns that sums and tests may read, and their names.

    These are the features, the quantities and then, with ``outputs``, the outputs. A choice's
    column holds its index. A name that an output shares with another column means the output.

    s0, s1, … are the features, or a Discrete observation's states and then its time. A column with
    no such alias gets a suffix if its name is taken.
    """

    def __init__(self, task: Task, quantities: Iterable[str] = (), outputs: bool = False) -> None:
        self.task = task
        self.columns = list(task.features)
        self._states = state_names(task)
        self._categories = task.observation.width if self._states else 0
        names = (*self._states, *task.feature_names[self._categories :])
        self._aliased = Vocabulary(names, "s", "feature")
        self._others: dict[str, int] = {}
        self._values: dict[int | Recall, Values] = {}
        self._decided = Vocabulary(task.output_names, "a", "output")
        for column, name in enumerate(task.feature_names[: self._categories]):
            self._others[self._free(name or "state")] = column
        quantities = list(quantities)
        for name in quantities:
            self.define(self._free(name or "quantity", quantities))
        self._first_output = len(self.columns) if outputs else None
        self._outputs = Vocabulary(task.output_names if outputs else (), "a", "output")
        self.columns += map(_as_feature, task.outputs if outputs else ())

    @classmethod
    def of(cls, rule: Rule, outputs: bool = False) -> "Scope":
        return cls(rule.task, (quantity.name for quantity in rule.quantities), outputs)

    def is_taken(self, name: str) -> bool:
        return name in self._others or bool(self._aliased.matches(name, quoted=True))

    def define(self, name: str) -> None:
        """Add a quantity, whose name is not taken."""
        self._others[name] = len(self.columns)
        self.columns.append(Feature(name))
        self.__dict__.pop("spellings", None)

    def _free(self, name: str, wanted: Sequence[str] = ()) -> str:
        free, suffix = name, 1
        while self.is_taken(free) or (suffix > 1 and free in wanted):
            suffix += 1
            free = f"{name}_{suffix}"
        return free

    @cached_property
    def state_spellings(self) -> tuple[str, ...]:
        return spellings(self._aliased.names, "s")[: len(self._states)]

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Of each column."""
        aliased = list(spellings(self._aliased.names, "s")[len(self._states) :])
        for i, spelling in enumerate(aliased, len(self._states)):
            if self._outputs.matches(self._aliased.names[i], spelling.startswith('"')):
                aliased[i - len(self._states)] = f"s{i}"
        others = [_spelled(name, alias_index(name, "s") is not None) for name in self._others]
        outputs = [
            _spelled(spelling, alias_index(spelling, "s") is not None)
            if spelling[0] != '"'
            else spelling
            for spelling in spellings(self._outputs.names, "a")
        ]
        features, task = [*others[: self._categories], *aliased], self.task
        past = [*earlier_names(features, task.own_features, task.frames)]
        past += (feature.name for feature in task.remembered_features)
        features[len(features) - len(past) :] = past
        return (*features, *others[self._categories :], *outputs)

    def past_column(self, text: str) -> int | None:
        """The task's own feature for a remembered value, by its text, if it has one."""
        past = range(self.task.first_earlier, len(self.task.features))
        return next((column for column in past if self.spellings[column] == text), None)

    def remembered_output(self, word: str, quoted: bool) -> int | None:
        """The output that ``previous(word)`` reads, unless a column is called so."""
        found = self._decided.matches(word, quoted)
        if len(found) != 1 or word in self._others or word in self._aliased.names:
            return None
        is_alias = not quoted and alias_index(word, "a") is not None
        is_exact = is_alias or self._decided.names[found[0]] == word
        is_loose = not quoted and alias_index(word, "s") is not None
        return None if (is_loose or not is_exact) and self.matches(word, quoted) else found[0]

    def output_spelling(self, output: int) -> str:
        """As ``previous`` names it. A feature may be called a0 too, and then A0 is the output."""
        name, spelled = self._decided.names[output], spellings(self._decided.names, "a")[output]
        if name and self.remembered_output(name, spelled[0] == '"') == output:
            return spelled
        return (
            f"a{output}" if self.remembered_output(f"a{output}", False) == output else f"A{output}"
        )

    def feature(self, part: Part) -> Feature:
        """What values it takes. Only ``previous`` keeps those of what it reads."""
        part = _source(part)
        if isinstance(part, Recall) and part.output is not None:
            return _as_feature(self.task.outputs[part.output])
        return self.columns[part] if isinstance(part, int) else Feature("")

    def values(self, column: int | Recall) -> Values:
        """Of a category or a choice."""
        if column not in self._values:
            feature, source = self.feature(column), _source(column)
            if isinstance(source, Recall) and source.output is not None:
                values = Values.of_choice(self.task, source.output)
            elif isinstance(source, int) and source >= (self._first_output or len(self.columns)):
                values = Values.of_choice(self.task, source - (self._first_output or 0))
            else:
                values = Values(feature.values, int(feature.low), "", "value")
            self._values[column] = values
        return self._values[column]

    def value_spelling(self, column: int | Recall, code: int) -> str:
        codes = self.feature(column).codes
        return self.values(column).spellings[code - codes[0]] if code in codes else str(code)

    def matches(self, word: str, quoted: bool = False) -> list[Part]:
        """What a word may mean: a column, or a state of a Discrete observation."""
        alias = None if quoted else alias_index(word, "s")
        is_alias = alias is not None and alias < len(self._aliased.names)
        if not is_alias and (found := self._outputs.matches(word, quoted)):
            return [(self._first_output or 0) + index for index in found]
        if found := self._aliased.matches(word, quoted):
            return [self._aliased_part(index) for index in found]
        if word in self._others:
            return [self._others[word]]
        if found := [i for name, i in self._others.items() if _folded(name) == _folded(word)]:
            return list(found)
        for column, name in enumerate(self.task.feature_names):
            if FORMER_NAMES.get(name) == _folded(word):
                return [column]
        numbered = self.task.features[0].values if self._categories == 1 else ()
        is_state = word in numbered and len(numbered) == len(self._states)
        return [self._aliased_part(numbered.index(word))] if is_state else []

    def _aliased_part(self, index: int) -> Part:
        if index < len(self._states):
            return state_indicator(self.task, index)
        return index - len(self._states) + self._categories

    def spelling(self, part: int | Indicator) -> str:
        """Of a column or a state."""
        if isinstance(part, int):
            return self.spellings[part]
        return self.state_spellings[part.state or 0]

    def complaint(self, word: str, quoted: bool = False) -> str:
        """What to say of a word that matches nothing, or several things."""
        if found := self.matches(word, quoted):
            spelled = [self.spelling(p) for p in found[:_LISTED] if isinstance(p, int | Indicator)]
            noun = "output" if self._outputs.matches(word, quoted) else "feature"
            return f"Several {noun}s are called {word!r}. Write {' or '.join(spelled)}."
        known = (*self.spellings, *self.state_spellings)
        return _unknown("feature", word, known, alias_index(word, "s") is None)


def _source(part: Part) -> Part:
    while isinstance(part, Recall) and part.copied is not None:
        part = part.copied
    return part


def _as_feature(output: Output) -> Feature:
    match output:
        case Choice(name, actions):
            return Feature(name, "", 0.0, len(actions) - 1.0, actions)
        case Amount(name, unit, low, high, whole):
            return Feature(name, unit, low, high, whole=whole)


def feature_indices(features: Iterable[str | int], task: Task) -> tuple[int, ...]:
    """The features that are listed by name or by index from 0, once each and in order.

    A state of a Discrete observation stands for the categories that tell it from the others.
    """
    scope, indices = Scope(task), set()
    is_decoded = bool(task.state_space and task.state_space.table)
    for word in map(str, features):
        found = scope.matches(word)
        if word.isascii() and word.isdigit() and len(word) < 10 and not found:
            is_column = is_decoded and int(word) < len(task.features)
            found = [int(word)] if is_column else scope.matches(f"s{word}")
        if len(found) != 1:
            raise ShaplineError(scope.complaint(word))
        indices |= columns_in(Sum.of([(found[0], 1.0)]))
    return tuple(sorted(indices))
