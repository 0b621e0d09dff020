"""A log with a session on each line, whose events are parted by blanks or by any usual separator.

A line may begin with its session's name, which is told from an event by never occurring again.
Almost any text fits this layout, so it is tried last, and it refuses what looks like prose or like
a table whose columns hold different things. An error with `line=0` says that no row could be read.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from dmmkit.data import alphabets
from dmmkit.data.log import Log
from dmmkit.formats.samples.packing import split_symbols
from dmmkit.formats.samples.symbols import strings_of
from dmmkit.formats.source import Source, shown
from dmmkit.formats.stating import named, stated
from dmmkit.formats.text.labels import is_label, roles
from dmmkit.support import phrases

TABLE_OR_LINES = (
    "what does this table hold? If each row is an event of a log, name its columns with "
    "--case and --event. If each line is a session, add --format log-lines."
)
_TRACES_OR_LINES = (
    "are these inputs and outputs? Put each trace on a row, under the header 'input,output'. If "
    "each line is a session of a log, add --format log-lines."
)
_SEPARATORS = ("->", "→", "\t", ";", "|", ",", ">")  # Of two that are as common, the first wins.
# The groups are a session's name, and its events.
_NAME = re.compile(r'"?(\w+ \d+(?=:)|[^\s,;|"]+?)"? *(?::\s|[,;|\s])\s*(.*)')
_WORD = re.compile(r"""(?m)^\w+ \d+(?=:)|[^\s,;|"]+?(?=:?(?:[\s,;|"]|$))""")  # A name, or an event.
_LIST = re.compile(r"[\[(<⟨]([^][()<>⟨⟩]*)[])>⟩]")  # As in ['a', 'b'] or <a, b>.
_DOCUMENT = re.compile(
    r"""(?mx) ^(?:[%#]+\ \w | ``` | (?:-+>|→)\ ?\*?\w)  # A heading, a code fence or an arrow.
    | (?<=[\w|]\n)(?=.*?[-=]{3})[^\w\n]+\n(?=.*\w)     # A ruled line between lines of words.
    | (?i:^(?:start|initial|final|accept\w*)(?:\ states?)?\ ?[:=])  # A note on a machine.
    | ^\|(?=.*\w).*\|$                                 # A row in a frame of bars.
    | \w\ \w+[.:]$                                    # The end of a sentence.
    | \A[,;] | \A\t.*\n\S | \A\w+\ ?\\\ ?\w+[,;\t]  # A table's corner."""
)
_TITLE = re.compile(r"\s*(?:sep=.\n|.+\n[ \t,;]*\n)")
_TABLE_SHARE = 0.6  # A table with a few broken rows still has this share of them at one length.
_HEADER_LINES = 2  # A header is among so many lines, after a title or a row of groups.
_SAMPLED_LINES = 1000  # These show whether a text is a table, and take milliseconds to look at.
_TELLING_LINES = 8  # Among fewer lines, each may well begin with an event that occurs only there.


@dataclass(frozen=True)
class SessionLines:
    """How the lines of one file are cut. Its first lines decide that for all the rest."""

    separator: str | None
    """None stands for blanks, and "" for one event in each character."""
    has_names: bool
    are_lists: bool
    title: str
    """What stands above the first session."""

    @classmethod
    def of(
        cls, head: str, alphabet: alphabets.Alphabet | None = None, may_be_named: bool = True
    ) -> "SessionLines":
        """`alphabet` holds the events that a model knows, which settle what a lone word is."""
        title = _title(head)
        head = head.removeprefix(title)
        lines = [line.strip() for line in head.split("\n") if line.strip()]
        words = Counter(_WORD.findall(head))
        found, events = list(map(_NAME.fullmatch, lines)), alphabet or ()
        have_colons = all(re.match(r"\S+(?: \d+)?:\s", line) for line in lines)
        is_telling = len(lines) >= _TELLING_LINES or have_colons
        are_names = (each and words[each[1]] == 1 and each[1] not in events for each in found)
        has_names = may_be_named and is_telling and all(are_names)
        lines = [each[2] for each in found if each] if has_names else lines
        are_lists = all(map(_LIST.fullmatch, lines)) and any("," in line for line in lines)
        return cls("," if are_lists else _separator(lines, alphabet), has_names, are_lists, title)

    def read(self, source: Source) -> Log:
        text = unicodedata.normalize("NFC", source.text.removeprefix(self.title))
        blank = " \t" + (self.separator or "")  # A spreadsheet's blank row has its separators.
        numbered = enumerate(text.split("\n"), 1 + self.title.count("\n"))
        filled = {number: line.strip() for number, line in numbered if line.strip().strip(blank)}
        lines, numbers, cases = list(filled.values()), list(filled), None
        if self.has_names:
            # With a blank after it, a name alone matches too, and has an empty session.
            found = [_NAME.match(line + " ") or ("", line, "") for line in lines]
            cases, lines = [each[1] for each in found], [each[2].strip() for each in found]
        if self.separator == "":
            strings = strings_of(lines, error_at=lambda cause, at: source.error(cause, numbers[at]))
            return Log(strings, cases)
        if self.are_lists:
            lines = [line.strip("[]()<>⟨⟩").replace("'", "") for line in lines]
        if '"' in text:
            lines = [line.replace('"', "") for line in lines]
        if self.separator is not None:  # A spreadsheet pads the shorter rows with empty cells.
            sign = re.escape(self.separator)
            empty = re.compile(rf"^(?:\s*{sign})+|{sign}\s*(?={sign}|$)")
            lines = [empty.sub("", line).strip() for line in lines]
        return Log(split_symbols(lines, self.separator), cases)

    @property
    def description(self) -> str:
        names = ", after its name" if self.has_names else ""
        return f"a log with a session on each line{names}{', under a title' if self.title else ''}"


def _separator(lines: list[str], alphabet: alphabets.Alphabet | None) -> str | None:
    """The sign that the most lines have, unless far more have blanks: it is then in an event."""
    n_spaced, has_tags = sum(" " in line for line in lines), any("<" in line for line in lines)
    signs = [sign for sign in _SEPARATORS if not (sign == ">" and has_tags)]
    uses = {sign: sum(sign in line for line in lines) for sign in signs}
    best = max(uses, key=uses.__getitem__)
    if 2 * uses[best] > n_spaced:
        return best
    if alphabet is not None and " " in "".join(alphabet):
        return "\t"  # Events have blanks in them, so each line is one event.
    are_words = alphabet is not None and not alphabets.is_characters(alphabet)
    return None if n_spaced or are_words else ""


def _title(head: str) -> str:
    """Comments, Excel's `sep=,`, or a first line that stands apart and has only its own words."""
    if comments := re.match(r"(?:# .*\n)+", head):
        return comments[0]
    if not (found := _TITLE.match(head)):
        return ""
    title, rest = found[0], head[found.end() :].strip()
    is_apart = "\n" in rest and "\n\n" not in rest
    own_words, other_words = (set(re.findall(r"\w+", text)) for text in (title, rest))
    is_unlike = own_words.isdisjoint(other_words) and not set(title.strip()) <= set(rest)
    return title if is_apart and is_unlike else ""


def read(source: Source) -> Log:
    lines, is_chosen = SessionLines.of(source.head), source.layout == "log-lines"
    if not is_chosen:
        _refuse_other_texts(source, lines)
    log = lines.read(source)
    if lines.separator != "" and not is_chosen:
        _refuse_table(source, list(log.strings[:_SAMPLED_LINES]), lines)
    return stated(log, f"{lines.description}: {described(log)}")


def _refuse_other_texts(source: Source, lines: SessionLines) -> None:
    """Refuse a page, a document, aligned columns, and two columns, which make a sample."""
    if source.path.suffix in (".md", ".tex"):
        raise source.error("this page has no table that dmmkit can read.", 1)
    rows = [line.strip(" ") for line in source.head.split("\n") if line.strip()]
    pairs = (sum(row.count(separator) == 1 for row in rows) for separator in ",;\t")
    n_aligned = sum("  " in row for row in rows)
    if max(n_aligned, *pairs) > _TABLE_SHARE * len(rows):
        raise source.error("these columns are a table's, and not the events of a log.", line=0)
    if found := _DOCUMENT.search(source.head.removeprefix(lines.title)):
        line = source.head.count("\n", 0, len(lines.title) + found.start())
        text = shown(source.head.split("\n")[line])
        raise source.error(f"{text} is neither a row of a table nor a string.", line + 1)


def _refuse_table(source: Source, words: list[alphabets.Word], lines: SessionLines) -> None:
    """Refuse labelled strings, a header, and rows of one length with a column that stands apart."""
    if not any(words):
        raise source.error("the file has nothing but separators.")
    ends, others = {word[-1] for word in words if word}, {s for word in words for s in word[:-1]}
    if all(map(is_label, ends)) and ends.isdisjoint(others):
        raise source.error("is the last word of each line its label? Put a comma before it.")
    if _are_traces(words):
        raise source.question(_TRACES_OR_LINES)
    has_cells = lines.separator is not None
    if _has_a_stray_line(words) or (has_cells and (_is_headed(words) or _has_own_column(words))):
        raise source.error(TABLE_OR_LINES, line=0)


def _are_traces(words: list[alphabets.Word]) -> bool:
    """Say whether the lines begin as "Input: 0 1" does, or the events are pairs such as a/0."""
    firsts = {word[0].lower() for word in words if len(word) > 1}
    if firsts == {"input", "output"} or all(word[0].endswith(":") for word in words if word):
        return True
    halves = [event.split("/") for event in set().union(*words)]
    are_pairs = all(len(each) == 2 for each in halves)
    return are_pairs and len({output for _, output in halves}) < len(halves)


def _is_headed(words: list[alphabets.Word]) -> bool:
    """Say whether the first line has the headings of a machine or of a sample."""
    only_in_first = set(words[0]).difference(*words[1:])
    own = roles(*(event for event in only_in_first if len(event) > 1))
    return {"state", "next"} <= roles(*words[0]) or bool(own & {"string", "label", "state"})


def _has_a_stray_line(words: list[alphabets.Word]) -> bool:
    """Say whether a line at the top is a header or a sentence, whose words do not recur."""
    texts = [re.findall(r"\w+", " ".join(word)) for word in words]
    n_lines_with = Counter(term for text in texts for term in set(text))
    return len(words) > 2 and any(
        2 * sum(n_lines_with[term] == 1 for term in text) > len(text) + 1
        for text in texts[:_HEADER_LINES]
    )


def _has_own_column(words: list[alphabets.Word]) -> bool:
    """Say whether most lines are equally long, and a column has several events of its own alone."""
    [(width, times)] = Counter(map(len, words)).most_common(1)
    if width < 2 or times <= max(1, _TABLE_SHARE * len(words)):
        return False
    columns = list(map(set, zip(*(word for word in words if len(word) == width), strict=True)))
    n_columns_with = Counter(event for column in columns for event in column)
    return any(len(each) > 1 and all(n_columns_with[e] == 1 for e in each) for each in columns)


def described(log: Log) -> str:
    sessions = phrases.counted(len(log), "session")
    return f"{sessions}; {named('event', log.alphabet)}"
