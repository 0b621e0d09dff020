"""The form that PLA and KISS2 files share: lines such as `.i 4` among rows of data.

A line that begins with a full stop gives a keyword its value. `.e` or `.end` ends the file.
"""

import re
from itertools import compress, count

from dmmkit.formats.source import Source, shown


class Keywords:
    """Each keyword's text in `values` and line in `lines`; and the `rows`, on their `row_lines`."""

    def __init__(self, source: Source) -> None:
        self.source, self.ended = source, False
        self.values: dict[str, str] = {}
        self.lines: dict[str, int] = {}
        text = re.sub("#.*", "", source.text) if "#" in source.text else source.text
        lines = list(map(str.strip, text.split("\n")))
        for at in [at for at, line in enumerate(lines) if line[:1] == "."]:
            if not self.values:  # As in Espresso, text above the first keyword is a title.
                lines[:at] = ["" if re.match(r"\S*[^\W\d]", line) else line for line in lines[:at]]
            word, *rest = lines[at][1:].split(None, 1) or [""]
            word, value = word.lower(), "".join(rest)
            if word in ("i", "o", "r", "type") and self.values.get(word, value) != value:
                raise source.error(f".{word} was given on line {self.lines[word]} too.", at + 1)
            self.values[word], self.lines[word], lines[at] = value, at + 1, ""
            if word in ("e", "end", "end_kiss"):
                self.ended = True
                del lines[at:]
                break
        self.rows, self.row_lines = list(filter(None, lines)), list(compress(count(1), lines))

    def number(self, word: str, what: str, least: int = 0) -> int:
        """Return the value of a keyword that the file must have. `what` says what it counts."""
        if word not in self.values:
            raise self.source.error(f"the line .{word}, with the number of {what}, is missing.")
        value = self.values[word]
        if not re.fullmatch("[0-9]{1,18}", value) or int(value) < least:
            cause = f".{word} takes the number of {what}, {least} or more, not {shown(value)}."
            raise self.source.error(cause, self.lines[word])
        return int(value)

    def check_count(self, word: str, what: str, found: int) -> None:
        """Refuse a file that was cut short. Other tools ignore these counts, so some are stale."""
        # A file that has its `.e` may hold fewer, unless it promises more than it has characters.
        promised = self.number(word, what) if word in self.values else 0
        if found < promised and (not self.ended or promised > len(self.source.text)):
            cause = f".{word} promises {promised:,} {what}, but the file has {found:,}."
            raise self.source.error(cause, self.lines[word])
