"""What the rule's box shows beside its text: the live branch, shares of steps, and values."""

from ...engine.insight.branches import percent
from ...engine.rules.places import Places
from ..model.branches import Account
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.code import Note
from .refit import FIXED_HINT
from .words import readings


def annotations(workspace: Workspace) -> tuple[set[int], dict[int, Note]]:
    """The lines to light up, and the note for each line that has one."""
    if not (current := _current(workspace)):
        return set(), {}
    (account, places), branches, colours = current, workspace.branches, theme().colours
    lit, notes = set(), {}
    for root, leaf in branches.live:
        place = places.leaves[root][leaf]
        if place.opening or root >= len(places.quantities):
            lit |= {*place.lines, place.opening or place.lines[0]}
    for (root, leaf), use in account.uses.items():
        line = places.leaves[root][leaf].lines[0]
        if branches.never_fires((root, leaf)):
            notes[line] = Note("never fires", colours.warning)
        elif line not in notes and places.leaves[root][1:]:
            notes[line] = Note(f"{percent(use.share)} of steps", colours.muted)
    for line, reading in zip(places.quantities, readings(workspace), strict=False):
        notes[line] = Note(reading, colours.accent)
    return lit, notes


def tip_for(workspace: Workspace, line: int, column: int, word: str) -> str:
    """For the word at a place: how to use it or, failing that, the sentence for its line."""
    if word[:-1] and word.endswith("!"):
        return FIXED_HINT
    if not (current := _current(workspace)):
        return ""
    account, places = current
    if (index := workspace.editor.quantity_at(line, column)) is not None:
        return f"{account.sentences[index].text}\nDouble-click the name, or press F2, to rename it."
    for sentence in account.sentences[len(places.quantities) :]:
        place = places.leaves[sentence.root][leaf := sentence.leaf or 0]
        if line in (*place.lines, place.opening):
            use = account.uses.get((sentence.root, leaf))
            whose = workspace.session.reference.possessive
            return sentence.text + (f"\nIn {whose} episodes: {use.summary}." if use else "")
    return ""


def _current(workspace: Workspace) -> tuple[Account, Places] | None:
    """The account, if it is of the rule that the text says, and where that rule's parts are."""
    account = workspace.branches.account
    if not (account and account.rule == workspace.session.rule):
        return None
    places = workspace.editor.places
    return (account, places) if places else None
