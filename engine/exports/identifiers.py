"""Any names at all, as distinct identifiers for exported code."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..rules.model import Rule
from ..tasks.features import Feature
from ..tasks.outputs import Choice

_LONGEST = 60


class Identifiers:
    """A rule's names in ASCII. They differ from each other and from the ``reserved`` words.

    columns, outputs: a variable for each of the wide rule's, in lower case if ``lower``.
    actions: for each output, a constant for each of its actions. An amount has none.
    values: for each feature, a constant for each code that has a name other than its number.
    Every constant begins with ``prefix``, and no identifier with an underscore.
    With ``any_case`` they differ in more than case. They are cut to ``longest`` before a number is
    added to tell them apart.
    """

    def __init__(
        self,
        rule: Rule,
        reserved: Iterable[str],
        prefix: str = "",
        lower: bool = False,
        any_case: bool = False,
        longest: int | None = None,
    ) -> None:
        self._key = str.lower if any_case else str
        self._taken = set(map(self._key, reserved))
        self._prefix, self._lower, self._longest = prefix, lower, longest
        task = rule.task
        self.columns = self._variables(rule.wide.rule.task.feature_names, "s")
        self.columns += self._variables([quantity.name for quantity in rule.quantities], "q")
        self.outputs = self._variables(task.output_names, "a")
        self.actions = [
            self.constants(output.actions, "a", variable if len(task.outputs) > 1 else "")
            if isinstance(output, Choice)
            else []
            for output, variable in zip(task.outputs, self.outputs, strict=True)
        ]
        self.values = list(map(self._values, task.features, self.columns))

    def constants(self, names: Sequence[str], alias: str, group: str = "") -> list[str]:
        """More identifiers, in upper case, each after the name of its ``group``."""
        start = self._prefix + (f"{group}_" if group else "")
        return [
            self._new((start + _word(name, alias, i)).upper(), i) for i, name in enumerate(names)
        ]

    def _variables(self, names: Sequence[str], alias: str) -> list[str]:
        words = [_word(name, alias, i) for i, name in enumerate(names)]
        return [self._new(word.lower() if self._lower else word, i) for i, word in enumerate(words)]

    def _values(self, feature: Feature, variable: str) -> dict[int, str]:
        if not has_value_names(feature):
            return {}
        return dict(zip(feature.codes, self.constants(feature.values, "v", variable), strict=True))

    def _new(self, word: str, index: int) -> str:
        word = word[: self._longest].rstrip("_")
        while self._key(word) in self._taken:
            word += f"_{index}"
        self._taken.add(self._key(word))
        return word


def _word(name: str, alias: str, index: int) -> str:
    """A name with no Latin letter or digit in it becomes its alias, such as ``s2``."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    word = "_".join(re.findall("[A-Za-z0-9]+", unaccented))[:_LONGEST].rstrip("_")
    return word if word[:1].isalpha() else f"{alias}{index}_{word}".rstrip("_")


def has_value_names(feature: Feature) -> bool:
    """Whether it is a category whose values are called anything but their own numbers."""
    return feature.values != tuple(map(str, feature.codes))


def annotation(identifier: str, name: str, unit: str = "") -> str:
    """For a comment: the unit, and the name if the identifier does not show it."""
    if f"_{identifier.lower()}".endswith(f"_{name.lower()}"):
        return unit
    return f"{name} ({unit})" if unit else name
