"""A name for each quantity, from what it is made of."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

from ...rules.formulas import Call, Part, Sum, columns_in
from ...rules.model import Formulas, Quantity, Rule
from ...tasks.naming import unit_of

_LONGEST = 26


def with_names(rule: Rule) -> Rule:
    stems = [_stem(name) for name in rule.task.feature_names]
    taken = {name.casefold() for name in rule.task.feature_names}
    quantities = []
    for column, quantity in enumerate(rule.quantities, len(stems)):
        wishes = _wishes(rule, column, stems)
        fitting = [wish for wish in wishes if len(wish) <= _LONGEST] or wishes[-1:]
        numbered = (f"{fitting[-1]}_{number}" for number in range(2, len(taken) + 3))
        name = next(wish for wish in (*fitting, *numbered) if wish.casefold() not in taken)
        taken.add(name.casefold())
        stems.append(name)
        quantities.append(Quantity(name, quantity.root))
    return replace(rule, quantities=tuple(quantities))


def _wishes(rule: Rule, column: int, stems: list[str]) -> list[str]:
    """Names that would do, best first."""
    n = len(rule.task.features)
    root = rule.quantities[column - n].root
    if not isinstance(root, Formulas):
        later = (q.root.outputs[0] for q in rule.quantities if isinstance(q.root, Formulas))
        compared = (min(columns_in(form)) for form in later if column in columns_in(form))
        return [f"{stems[i]}_target" for i in compared if i < n] or ["target"]
    match root.outputs[0].written:
        case [(Call("angle", (cos, sin)), _)]:
            names = [_word(side, stems) for side in (cos, sin)]
            start, _, length = SequenceMatcher(None, names[0], names[1]).find_longest_match()
            shared = names[0][start : start + length].strip("_") if length > 1 else ""
            is_named = shared[:1].isalpha() and len(shared) > 2
            return [shared] * is_named + [f"angle_{shared}".strip("_"), f"{names[0]}_angle"]
        case [(int() as target, 1.0), (int() as feature, -1.0)] if target >= n > feature:
            if not isinstance(rule.quantities[target - n].root, Formulas):
                return [f"{stems[feature]}_shortfall"]
    words = [_part_word(part, stems) for part, _ in root.outputs[0].written] or ["level"]
    # The first part has a weight of 1, so the sum is in its unit.
    adjusted = f"adjusted_{words[0]}"
    if len(words) == 2:
        join = "minus" if root.outputs[0].written[1][1] < 0 else "plus"
        return [f"{words[0]}_{join}_{words[1]}", adjusted]
    return [adjusted, *(f"{words[0]}_with_{word}" for word in words[1:2]), adjusted]


def _word(form: Sum, stems: list[str]) -> str:
    return _part_word(form.written[0][0], stems) if form.parts else "level"


def _part_word(part: Part, stems: list[str]) -> str:
    if isinstance(part, Call):
        words = [_word(argument, stems) for argument in part.arguments]
        return {"square": f"{words[0]}_squared", "product": "_times_".join(words)}.get(
            part.function, f"{part.function}_{words[0]}"
        )
    return stems[part] if isinstance(part, int) else "state"


def _stem(name: str) -> str:
    """A feature's name as one word, without the unit that it ends in."""
    words = re.findall(r"[^\W_]+", name) or ["input"]
    while len(words) > 1 and (unit_of("_".join(words)) or words[-1] == "per"):
        words.pop()
    return "_".join(words if words[0][0].isalpha() else ["input", *words])
