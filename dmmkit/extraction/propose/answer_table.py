"""A sparse table of a model's answers, from which the learner chooses its next question.

A row is a prefix, a column is a suffix, and a cell is the answer to the two joined. Two rows are
*apart* if a column holds different answers for them: they then lead to different states. A set of
rows is an integer with a bit for each, so that one cell rules out many rows in one operation.
Words are *codes*: `str`s whose characters are positions in the alphabet.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

_LOOKAHEAD = 24
"""The longest adaptive suffix. It bounds the recursion, and `witness` serves past it."""
_DISCOUNT = 0.9
"""What a pair told apart one step later is worth. Below 1, it makes shorter suffixes win."""


def members(rows: int) -> Iterator[int]:
    """Yield the rows of a set, lowest first."""
    while rows:
        lowest = rows & -rows
        yield lowest.bit_length() - 1
        rows ^= lowest


class _Column:
    def __init__(self) -> None:
        self.filled = 0
        """The rows that have a cell in this column."""
        self.by_answer: dict[int, int] = {}
        self.next_symbols: list[str] = []
        """The symbols that extend this suffix to another column's."""
        self.plans: dict[int, tuple[float, str]] = {}
        """The results of `AnswerTable.plan`, by set of rows."""


class AnswerTable:
    """Rows are numbered by the caller. A cell is filled once, and never changes."""

    def __init__(self) -> None:
        self.cells: defaultdict[int, dict[str, int]] = defaultdict(dict)
        self._columns = {"": _Column()}
        self._witnesses: dict[tuple[int, int], str] = {}

    def fill(self, row: int, suffix: str, answer: int) -> None:
        if suffix not in self._columns:
            self._columns[suffix] = _Column()
            if shorter := self._columns.get(suffix[:-1]):
                shorter.next_symbols.append(suffix[-1])
        column = self._columns[suffix]
        self.cells[row][suffix] = answer
        column.filled |= 1 << row
        column.by_answer[answer] = column.by_answer.get(answer, 0) | 1 << row

    def forget_plans(self, suffix: str) -> None:
        """Drop the plans that a new cell in this column may improve."""
        for end in range(min(len(suffix), _LOOKAHEAD)):
            if column := self._columns.get(suffix[:end]):
                column.plans.clear()

    def differing(self, suffix: str, answer: int) -> int:
        """Return the rows that are known to give another answer to this suffix."""
        column = self._columns[suffix]
        return column.filled ^ column.by_answer.get(answer, 0)

    def apart(self, row: int) -> int:
        """Return the rows that are apart from this one."""
        found, columns = 0, self._columns
        for suffix, answer in self.cells[row].items():
            column = columns[suffix]  # A call of `differing` would slow the learner's hottest loop.
            found |= column.filled ^ column.by_answer[answer]
        return found

    def separating(self, rows: int, count: int) -> list[str]:
        """Return up to so many suffixes that rule out some of these rows, which are all apart.

        Each tells apart the two oldest rows that are left if the answers before it rule out least.
        """
        found: list[str] = []
        while rows.bit_count() > 1 and len(found) < count:
            found.append(suffix := self.witness(*islice(members(rows), 2)))
            column = self._columns[suffix]
            alike = max((rows & each for each in column.by_answer.values()), key=int.bit_count)
            rows = rows & ~column.filled | alike
        return found

    def witness(self, first: int, second: int) -> str:
        """Return a suffix that tells two rows apart: of those that do, the one most often asked."""
        if (first, second) not in self._witnesses:
            others = self.cells[first]
            self._witnesses[first, second] = max(
                (each for each, own in self.cells[second].items() if others.get(each, own) != own),
                key=lambda each: self._columns[each].filled.bit_count(),
            )
        return self._witnesses[first, second]

    def plan(self, suffix: str, rows: int) -> tuple[float, str]:
        """Choose the symbol to send after `suffix`, to find out which of some rows a state is.

        This is one step of an adaptive distinguishing sequence, in which each symbol depends on
        the answers so far. Return the number of pairs of rows that the best such sequence tells
        apart, and its first symbol, which is empty if no symbol helps.
        """
        column = self._columns[suffix]
        if rows.bit_count() < 2 or len(suffix) >= _LOOKAHEAD:
            return 0, ""
        if rows not in column.plans:
            best = 0.0, ""
            for symbol in column.next_symbols:
                longer = self._columns[suffix + symbol]
                if (count := (rows & longer.filled).bit_count()) < 2:
                    continue
                pairs = 0.0
                for alike in longer.by_answer.values():
                    if size := (group := rows & alike).bit_count():
                        pairs += size * (count - size) / 2
                    if size > 1:
                        pairs += _DISCOUNT * self.plan(suffix + symbol, group)[0]
                if pairs > best[0]:
                    best = pairs, symbol
            column.plans[rows] = best
        return column.plans[rows]
