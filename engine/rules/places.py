"""Where the parts of a rule are in a text. Lines count from 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .formulas import Part
from .model import Branch, Rule
from .tokens import Token


@dataclass(frozen=True)
class LeafPlace:
    """A leaf's own lines, and that of the ``if``, ``elif`` or ``else`` that leads to it."""

    lines: tuple[int, ...]
    opening: int | None


@dataclass(frozen=True)
class Places:
    """``leaves[root][leaf]`` goes by `Rule.roots` and `leaves`, whatever the order in the text.

    ``names`` has each place where a quantity's name is written, with its definition first.
    """

    leaves: tuple[tuple[LeafPlace, ...], ...]
    names: tuple[tuple[Token, ...], ...]

    @property
    def quantities(self) -> tuple[int, ...]:
        """The line of each ``let``."""
        return tuple(names[0].line for names in self.names)

    @classmethod
    def of(
        cls,
        rule: Rule,
        definitions: Sequence[tuple[list[Token], list[LeafPlace]]],
        output_leaves: Mapping[int, list[LeafPlace]],
        mentions: Mapping[Token, Part],
    ) -> "Places":
        """From what a reader notes: each quantity's names and leaves, and each output's leaves."""
        names = {i: list(own) for i, (own, _) in enumerate(definitions, len(rule.task.features))}
        for token, part in mentions.items():
            if isinstance(part, int) and part in names:
                names[part].append(token)
        leaves = [tuple(own) for _, own in definitions]
        for tree in rule.trees:
            if isinstance(tree.root, Branch):
                leaves.append(tuple(output_leaves[tree.outputs[0]]))
            else:  # Bare formulas are one leaf, however far apart they were written.
                lines = {line for o in tree.outputs for line in output_leaves[o][0].lines}
                leaves.append((LeafPlace(tuple(sorted(lines)), None),))
        return cls(tuple(leaves), tuple(map(tuple, names.values())))
