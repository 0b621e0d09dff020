"""The binary code of each state of a listed machine, by a rule or as the user lists them."""

import re
from collections.abc import Callable, Mapping, Sequence

from dmmkit.errors import UsageError, unknown
from dmmkit.support.phrases import alphabet_text

Encoding = str | Mapping[str, str]
"""The name of a rule, or each state's code: `"A=00,B=01"` or `{"A": "00", "B": "01"}`."""

_RULES: dict[str, Callable[[int], int]] = {
    "binary": lambda state: state,
    "gray": lambda state: state ^ (state >> 1),
    "one-hot": lambda state: 1 << state,
}
# A state's name and its code, as in `A=00,` or `A: 00;`.
_ASSIGNMENT = re.compile(r"\s*(.+?)\s*[=:]\s*([01]+)(?:\s*[,;]|\s+|\Z)")


class StateCodes:
    """Codes of one `width`. A rule numbers the states in the order of their `names`."""

    def __init__(self, names: Sequence[str], encoding: Encoding) -> None:
        if isinstance(encoding, Mapping) or re.search("[=:]", str(encoding)):
            codes = _chosen(names, encoding)
            self.title, self.width = "the given", len(codes[0])  # It reads "in the given encoding".
            self._number: Callable[[int], int] = lambda state: int(codes[state], 2)
            return
        spelling = re.sub("[-_]", "", str(encoding).lower()).replace("onehot", "one-hot")
        if spelling not in _RULES:
            raise UsageError(f"{unknown('encoding', encoding, _RULES)} Or list codes: A=00,B=01.")
        self.title, self._number = spelling, _RULES[spelling]
        self.width = len(names) if spelling == "one-hot" else max((len(names) - 1).bit_length(), 1)

    def __getitem__(self, state: int) -> str:
        return f"{self._number(state):0{self.width}b}"


def _chosen(names: Sequence[str], encoding: Encoding) -> list[str]:
    """Check that the user gave each state one code of its own, and return them in order."""
    if isinstance(encoding, str):
        pairs = _ASSIGNMENT.findall(encoding)
        if rest := _ASSIGNMENT.sub("", encoding).strip():
            raise UsageError(f"A state's code is binary digits, as in A=00,B=01; not {rest!r}.")
    else:
        pairs = [(str(name), code) for name, code in encoding.items()]
    codes: dict[str, str] = {}
    owners: dict[str, str] = {}
    known = set(names)
    for name, code in pairs:
        if name not in known:
            raise UsageError(f"The encoding names {name!r}, which is not among the states "
                             f"{alphabet_text(names)}.")  # fmt: skip
        if not (isinstance(code, str) and re.fullmatch("[01]+", code)):
            raise UsageError(f"The code of {name} must be a string of 0 and 1, not {code!r}.")
        if len(code) != len(pairs[0][1]):
            raise UsageError(f"The codes {pairs[0][1]} and {code} differ in length.")
        if codes.setdefault(name, code) != code:
            raise UsageError(f"The encoding gives {name} two codes, {codes[name]} and {code}.")
        if owners.setdefault(code, name) != name:
            raise UsageError(f"The states {owners[code]} and {name} both have the code {code}.")
    if missing := [name for name in names if name not in codes]:
        raise UsageError(f"The encoding gives no code to the states {alphabet_text(missing)}.")
    return [codes[name] for name in names]
