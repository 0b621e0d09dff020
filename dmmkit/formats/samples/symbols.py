"""How a cell spells a string: as characters, or as symbols that blanks or commas part.

One rule holds for a whole column. A heading can declare it, by ending in "(space-separated)" or
"(comma-separated)". Otherwise any list such as `[a, b]` or any blank in the column shows it.
"""

import re
from collections.abc import Callable

from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.formats.samples.packing import split_symbols
from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.text.cells import cell_text
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.labels import heading

ErrorAt = Callable[[str, int], Exception]  # It makes the error for a cause and a cell's position.
_SEPARATORS = {"(space-separated)": None, "(comma-separated)": ","}
_ITEM = r"""(?:[^\s,'"()[\]](?:[^,'"()[\]]*[^\s,'"()[\]])?|'[^,']+'|"[^,"]+")"""
_ITEMS = rf"(?:{_ITEM}(?:, ?{_ITEM})*)?"
_LIST = re.compile(rf"{_ITEMS}|\[{_ITEMS}\]|\({_ITEMS},?\)")  # As in a,b or ['a', 'b'].
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|""")
_SCIENTIFIC = re.compile(r"(?m)^[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+$")  # As in 1.01E+11.
_EMPTY_NAMES = ["ε (empty string)", "ε (empty)", "(empty string)", "empty string"]
_EMPTY_NAMES += ["<empty>", "(empty)", "ε", "λ", "<eps>", "epsilon", "eps", "lambda"]
# With this many long unspaced strings for each spaced one, the blank is more likely a slip.
_UNSPACED_PER_SLIP = 3


def strings_of(cells: Cells, title: str = "", error_at: ErrorAt | None = None) -> Strings:
    """Return the strings of a column. Given `error_at`, refuse cells that look damaged."""
    for ending, separator in _SEPARATORS.items():
        if heading(title).endswith(ending):
            return split_symbols(cells, separator)
    joined = "\n".join(cells)
    texts = _without_empty_names(cells, joined)
    joined = joined if texts is cells else "\n".join(texts)
    if error_at is not None:
        _refuse_damaged(texts, joined, error_at)
    if "," in joined and all(map(_LIST.fullmatch, texts)):
        return split_symbols([re.sub(r"""[][()'"]|,(?=\)$)""", "", text) for text in texts], ",")
    return split_symbols(texts) if " " in joined else Strings.of(texts)


def _without_empty_names(texts: Cells, joined: str) -> Cells:
    """Remove quotation marks that stand round every string, and any name of the empty string."""
    if all(map(_QUOTED.fullmatch, texts)):
        texts = [text[1:-1] for text in texts]
    for name in filter(joined.__contains__, _EMPTY_NAMES):
        # It is no name if other strings hold it or, where it is a plain word, any of its letters.
        is_word = name.isascii() and name.isalpha()
        is_string = is_word and not set(joined.replace(name, "")).isdisjoint(name + " ")
        if joined.count(name) == texts.count(name) and not is_string:
            texts = ["" if text == name else text for text in texts]
    return texts


def _refuse_damaged(texts: Cells, joined: str, error_at: ErrorAt) -> None:
    rounded = _SCIENTIFIC.search(joined) if "+" in joined else None
    if len(texts) > 2 and all(re.fullmatch(r"(?:[01]+\.0)?", text) for text in texts):
        rounded = re.search(".+", joined)  # Every string has become a number such as 10.0.
    if rounded:
        cause = f"a spreadsheet has rounded this string to the number {rounded[0]}."
        advice = "Format the column as text, and enter the strings again."
        raise error_at(f"{cause} {advice}", joined.count("\n", 0, rounded.start()))
    if " " in joined and "," not in joined:
        spaced = [text for text in texts if " " in text]
        unspaced = {text for text in texts if len(text) > 1 and " " not in text}
        if spaced and len(unspaced) > _UNSPACED_PER_SLIP * len(spaced):
            cause = "this string has a space in it, and most have none."
            advice = "If spaces part its symbols, head the column 'symbols (space-separated)'."
            raise error_at(f"{cause} {advice}", texts.index(spaced[0]))


def cells_of(strings: Strings, always_parted: bool = False) -> tuple[str, Cells]:
    """Return the ending that the heading needs, if any, and a cell for each string."""
    letters = "".join(strings.alphabet)
    # Run together, these could spell a list, a name of the empty string or a rounded number.
    is_unclear = bool(re.search("[ελ<,(.'\"]", letters)) or {"+", "e"} <= set(letters.lower())
    if not is_unclear and any(set(name) <= set(letters) for name in _EMPTY_NAMES):
        is_unclear = not set(_EMPTY_NAMES).isdisjoint(map("".join, strings))
    ending, joint = "", ""
    if any(map(str.isspace, letters)):
        ending, joint = "(comma-separated)", ","
        for symbol in strings.alphabet:
            if "," in symbol or symbol != symbol.strip():
                raise Unfit(f"cannot hold {shown(symbol)}: blanks or commas part the symbols.")
    elif always_parted or is_unclear or not alphabets.is_characters(strings.alphabet):
        ending, joint = "(space-separated)", " "
    texts = list(map(joint.join, strings) if joint else map(str, strings))
    return ending, texts if letters.isalnum() else list(map(cell_text, texts))
