"""The units of a rule's quantities and sums, worked out from those of its features."""

from collections.abc import Iterable, Iterator, Sequence

from ..tasks.frames import per_time
from ..tasks.outputs import Amount, Output
from .formulas import Call, Part, Recall, Sum, pieces
from .model import Formulas, Node, Rule, leaves, lines


def column_units(rule: Rule) -> tuple[str, ...]:
    """Of the features and then the quantities. "" where there is none, or it cannot be told.

    A quantity has the unit of its part whose weight is 1. One with no such part, like a target,
    takes the unit of what it is compared with, or of the output that it sets.
    """
    first = len(rule.task.features)
    units = [feature.unit for feature in rule.task.features] + [""] * len(rule.quantities)
    uses = list(_uses(rule)) if rule.quantities else []
    known = None
    while known != units:
        known = list(units)
        for column, quantity in enumerate(rule.quantities, first):
            own = (unit_of(form, units, rule.task.outputs) for (form,) in _formulas(quantity.root))
            units[column] = units[column] or _shared(own)
        if known == units:
            lent: dict[int, list[str]] = {}
            for forms, wanted in uses:
                unit = _shared(unit_of(form, units) for form in forms) or wanted
                for part in (part for form in forms for part in _unweighted(form)):
                    if isinstance(part, int) and part >= first and not units[part]:
                        lent.setdefault(part, []).append(unit)
            for column, offered in lent.items():
                units[column] = _shared(offered)
    return tuple(units)


def unit_of(form: Sum, units: Sequence[str], outputs: Sequence[Output] = ()) -> str:
    """That of the parts whose weight is 1 or −1, unless they differ."""
    return _shared(_part_unit(part, units, outputs) for part in _unweighted(form))


def _part_unit(part: Part, units: Sequence[str], outputs: Sequence[Output]) -> str:
    match part:
        case int():
            return units[part]
        case Recall(output=int(index)):
            return output.unit if outputs and isinstance(output := outputs[index], Amount) else ""
        case Recall():
            unit, time = unit_of(part.argument, units, outputs), "step" if part.period == 1 else "s"
            if part.function == "total" and unit:
                return f"{unit}·{time}".removesuffix(f"/{time}·{time}")
            return per_time(unit, time) if part.function == "rate" else unit
        case Call("angle"):
            return "rad"
        case Call("abs" | "min" | "max", arguments):
            return _shared(unit_of(argument, units, outputs) for argument in arguments)
        case Call("square", (base,)) if unit := unit_of(base, units, outputs):
            return f"{unit}²" if unit.isalpha() else f"({unit})²"
    return ""


def _unweighted(form: Sum) -> list[Part]:
    return [part for part, weight in form.parts if abs(weight) == 1]


def _shared(units: Iterable[str]) -> str:
    known = set(units) - {""}
    return known.pop() if len(known) == 1 else ""


def _formulas(root: Node) -> Iterator[tuple[Sum, ...]]:
    return (leaf.outputs for leaf in leaves(root) if isinstance(leaf, Formulas))


def _uses(rule: Rule) -> Iterator[tuple[tuple[Sum, ...], str]]:
    """Sums that must have one unit, with that of the output that they set, if any."""
    for piece in (p for root in rule.roots for line in lines(root) for p in pieces(line)):
        if isinstance(piece, Sum):
            yield (piece,), ""
        elif isinstance(piece, Call) and piece.function in ("min", "max"):
            yield piece.arguments, ""
    for tree in rule.trees:
        for forms in _formulas(tree.root):
            for index, form in zip(tree.outputs, forms, strict=True):
                if isinstance(output := rule.task.outputs[index], Amount):
                    yield (form,), output.unit
