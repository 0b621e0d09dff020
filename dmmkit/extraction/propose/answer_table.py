"""A sparse table of a model's answers, from which the learner chooses its next question.

A row is a prefix, a column is a suffix, and a cell is the answer to the two joined. Two rows are
*apart* if a column holds different answers for them: they then lead to different states. A set of
rows is an integer with a bit for each, so that one cell rules out many rows in one operation.
Words are *codes*: `str`s whose characters are positions in the alphabet.
"""

from collections import defaultdict
from itertools import islice

from dmmkit.support.bit_sets import set_bits


class _Column:
    def __init__(self) -> None:
        self.filled = 0
        """The rows that have a cell in this column."""
        self.by_answer: dict[int, int] = {}
        """For each answer, the rows that hold it."""


class AnswerTable:
    """Rows are numbered by the caller. A cell is filled once, and never changes."""

    def __init__(self) -> None:
        self.cells: defaultdict[int, dict[str, int]] = defaultdict(dict)
        self._columns: defaultdict[str, _Column] = defaultdict(_Column)
        self._witnesses: dict[tuple[int, int], str] = {}

    def fill(self, row: int, suffix: str, answer: int) -> None:
        column = self._columns[suffix]
        self.cells[row][suffix] = answer
        column.filled |= 1 << row
        column.by_answer[answer] = column.by_answer.get(answer, 0) | 1 << row

    def answering_otherwise(self, suffix: str, answer: int) -> int:
        """Return the rows that are known to give another answer to this suffix."""
        column = self._columns[suffix]
        return column.filled ^ column.by_answer.get(answer, 0)

    def apart_from(self, row: int) -> int:
        found, columns = 0, self._columns
        for suffix, answer in self.cells[row].items():
            column = columns[suffix]  # A call of `answering_otherwise` would slow this hot loop.
            found |= column.filled ^ column.by_answer[answer]
        return found

    def separating_suffixes(self, rows: int, count: int) -> list[str]:
        """Return up to `count` suffixes that tell apart some of these pairwise apart rows.

        Each separates the two lowest rows that are left. The next is chosen for the worst case, in
        which the answer to this one is the commonest, and so rules out the fewest rows.
        """
        found: list[str] = []
        while rows.bit_count() > 1 and len(found) < count:
            found.append(suffix := self._witness(*islice(set_bits(rows), 2)))
            column = self._columns[suffix]
            alike = max((rows & each for each in column.by_answer.values()), key=int.bit_count)
            rows = rows & ~column.filled | alike
        return found

    def _witness(self, first: int, second: int) -> str:
        """Return a suffix that tells two rows apart: of those that do, the one most often asked."""
        if (first, second) not in self._witnesses:
            others = self.cells[first]
            self._witnesses[first, second] = max(
                (each for each, own in self.cells[second].items() if others.get(each, own) != own),
                key=lambda each: self._columns[each].filled.bit_count(),
            )
        return self._witnesses[first, second]

    def confirming_suffix(self, guess: int, rows: int, sent: str) -> str:
        """Return the suffix that rules out most `rows`, if the system answers as row `guess` does.

        The system has read `sent` so far, and the result begins with that. It answers every symbol,
        so each prefix of the suffix counts too. The shortest wins a tie, which may be `sent`.
        """
        ruled_out = {sent: 0}
        for suffix, answer in self.cells[guess].items():  # A suffix comes after its beginnings.
            if (before := ruled_out.get(suffix[:-1])) is not None:
                ruled_out[suffix] = before | rows & self.answering_otherwise(suffix, answer)
        return max(ruled_out, key=lambda suffix: (ruled_out[suffix].bit_count(), -len(suffix)))
