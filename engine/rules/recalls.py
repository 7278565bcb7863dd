"""Reading ``previous``, ``rate``, ``smooth`` and ``total``, once their brackets are open."""

from collections.abc import Sequence
from dataclasses import replace

from .formulas import Recall
from .names import Scope
from .terms import Fixed, Terms, as_sum, is_number, shallow
from .text import Notation
from .timing import MAX_CELLS, Timing, too_many_cells
from .tokens import Cursor, Token
from .wording import listed


class Recalls:
    """Makes the cells of one text. One that the task has as a feature is that column.

    With no ``timing`` the text is about a wide rule, and there can be no others.
    """

    def __init__(self, scope: Scope, timing: Timing | None) -> None:
        self._scope, self._is_closed, self._timing = scope, timing is None, timing or Timing()
        self._cells: set[Recall] = set()
        self._first_over: Token | None = None

    def check_count(self) -> None:
        """Call it when the whole text has been read, since the message has the whole count."""
        if self._first_over:
            raise self._first_over.error(too_many_cells(len(self._cells)))

    def of_output(self, name: Token, cursor: Cursor) -> Terms | None:
        """If ``name`` is ``previous``, and all that its brackets hold is an output."""
        word = cursor.peek()
        if not (name.says("previous") and word.is_name and cursor.peek(1).means(")")):
            return None
        output = self._scope.remembered_output(word.text, word.kind == "quoted")
        if output is None:
            return None
        cursor.take()
        initial = self._timing.initial_of(self._scope.task, output)
        return self._terms(Recall.of_output(output, initial), name)

    def of_sum(self, name: Token, arguments: Sequence[Terms]) -> Terms:
        function, (read, *rest) = name.text.lower(), arguments
        cell = Recall(function, (as_sum(read, name),))
        if function == "smooth":
            factor = rest[0][None] if len(rest) == 1 and is_number(rest[0]) else 0.0
            if not 0 < factor <= 1:
                raise name.error(
                    "smooth takes a sum and then a factor above 0 and at most 1, "
                    "as in smooth(x, 0.1)."
                )
            cell = replace(cell, factor=float(factor), fixed=type(factor) is Fixed)
        elif rest:
            raise name.error(f"{function} takes 1 argument, not {len(arguments)}.")
        return self._terms(
            replace(cell, period=self._timing.period) if cell.is_timed else cell, name
        )

    def _terms(self, cell: Recall, name: Token) -> Terms:
        scope, task = self._scope, self._scope.task
        if task.remembered or (task.frames > 1 and cell.period == 1):
            column = scope.past_column(Notation(scope).part(cell))
            if column is not None:
                return {column: 1.0}
        if self._is_closed:
            known = scope.spellings[task.first_earlier : len(task.features)]
            raise name.error(
                f"The rule does not remember {Notation(scope).part(cell)}."
                + (f" It remembers {listed(known[:12])}." if known else "")
            )
        self._cells.add(shallow(cell, name))
        if len(self._cells) > MAX_CELLS:
            self._first_over = self._first_over or name
        return {cell: 1.0}
