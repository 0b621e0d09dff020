"""Which signal a word names, and when a word such as `ab` is a product of two."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

LETTER = r"[A-Za-zΑ-ω]"
NAME = r"[^\W\d][^\W₀-₉ₖₜₙ]*"
MINUS = "-−–₋"
_TIME = rf"\s*(?:{LETTER}\s*(?:[-−–+]\s*[0-9]+\s*)?|[-−–]?\s*[0-9]+\s*)"
BRACKETED = rf"_\{{{_TIME}\}}|\[{_TIME}\]|\({_TIME}\)|[₀-₉]+|[ₖₜₙ](?:[₋₊][₀-₉]+)?"
INDEX = rf"_?[0-9]+(?![0-9_])|_{LETTER}(?!{LETTER}(?![_0-9\[(]))|{BRACKETED}"

_BARRED = re.compile(rf"\\(?:bar|overline)\s*\{{\s*(?P<name>{LETTER}+)\s*\}}(?P<index>{INDEX})?")
_PIECE = re.compile(r"\w(?:_?[0-9]+)?")
_TAP = re.compile(rf"(?P<name>{LETTER}+)(?P<index>{INDEX})")
_WORD = re.compile(rf"(?P<name>{NAME}?)(?:(?P<index>{BRACKETED})|(?!\w))")
_SHIFTED = re.compile(rf"[\[({{]\s*({LETTER})\s*[-−–+]\s*[0-9]+\s*[\])}}]")
_SPELLED_PRODUCT = re.compile(r"[&*·⋅•×∧](?!\}?\s*=)|\b(?i:and)\b|\\(?:land|wedge|cdot)")
_SPACED_PRODUCT = re.compile(r"\b(\w++)['’′]? +(?=[~!¬]?(\w+))")
_CLOCKS = "ktni"
_CARRIES = ("cin", "Cin", "CIN")  # The one long name that textbooks write inside a product.
_NEAR = 2  # The variables of an exercise are neighbours in the alphabet: ABD, wxz, JK.


class Reference(NamedTuple):
    name: str
    subscript: str
    """The delay as it was written; empty for a bare name."""
    end: int
    negated: bool = False


def clocks_of(text: str) -> set[str]:
    """The letters that are plainly times, as k is in `u[k-1]`."""
    return set(_SHIFTED.findall(text))


def is_clock(letter: str, clocks: set[str], subscript_of: str | None = None) -> bool:
    """After a long name only k is taken for one, since `rst_n` and `data_i` are names."""
    return letter in {"k", *clocks} or (letter in _CLOCKS and len(subscript_of or "") < 2)


def unlowered(name: str) -> str:
    """`Q_1` as `Q1`."""
    return re.sub(r"_(?=[0-9]+$)", "", name)


class Vocabulary:
    """The names of one text. `given` are those that it defines or declares."""

    def __init__(self, text: str, given: Iterable[str], keywords: Mapping[str, object]) -> None:
        self.text, self.given = text, set(given)
        words = re.findall(r"(?<![\\\w])\w+", re.sub(BRACKETED, " ", text))
        self.known = self.given | {word for word in words if len(word) == 1 and word.isalpha()}
        self.clocks = clocks_of(text)
        self.products_are_marked = bool(_SPELLED_PRODUCT.search(text)) or any(
            left.lower() not in keywords and right.lower() not in keywords
            for left, right in _SPACED_PRODUCT.findall(text)
        )
        # Where nothing marks a product, other words that look like one lend their letters.
        others = {word for word in words if word.lower() not in keywords} - self.given
        likely = (w for w in others if len(w) == 2 or ord(max(w)) - ord(min(w)) <= len(w))
        self._lent = set() if self.products_are_marked else {*"".join(likely)}
        self._spellings = {unlowered(name): name for name in sorted(self.given)}
        # There too, a word that stands alone may be a factor of another, as `En` is of `EnD`.
        unmarked = () if self.products_are_marked else sorted({*others, *_CARRIES})
        alone = sorted((word for word in unmarked if word.isalpha() and len(word) > 1), key=len)
        self._sizes = sorted({len(name) for name in (*self.given, *alone)} - {1}, reverse=True)
        self._long: set[str] = set()
        for word in alone:
            is_english = word.islower() and len(word) > 2  # `setup` is no product of `set`.
            if word in _CARRIES or not (is_english or self._factors(word)):
                self._long.add(word)
        # Between letters that are summed with `+`, or beside its neighbour, `v` is one of them.
        self.v_is_or = bool(re.search(r"[0-9\[]|\([ktn]|_", text)) or not (
            "+" in text or "w" in self.known - self.given
        )
        self._factors_left: dict[int, str] = {}
        self._next_tap: int | None = None
        self.guessed = False
        """Whether a word was met that could be a name, a product or a tap."""

    def at(self, position: int, end: int) -> Reference | None:
        """The signal whose name begins here."""
        if barred := _BARRED.match(self.text, position, end):
            name, index = barred["name"], barred["index"] or ""
            if self._is_time(name, index):
                return self._indexed(name, index, barred.end())._replace(negated=True)
            if len(name) == 1:
                return Reference(name, "", barred.end() - len(index), negated=True)
        tap = _TAP.match(self.text, position, end)
        tap = tap if tap and self._is_time(tap["name"], tap["index"]) else None
        if tap and position == self._next_tap:  # Within `in0in1in2`, which is not read anew.
            return self._tap(tap)
        after = position + len(self._factors_left.get(position, ""))
        is_inside = after > position and after in self._factors_left  # Leave the rest unread.
        word = _WORD.match(self.text, position, after if is_inside else end)
        if word is None:
            return None
        name, timed = word["name"], self._is_time(word["name"], word["index"])
        if position not in self._factors_left and name not in self.given and not timed:
            at, self.guessed = position, self.guessed or len(name) > 1
            for factor in self._factors(name):
                self._factors_left[at] = factor
                at += len(factor)
        name = self._factors_left.get(position, name)
        if (name in self.known or name in self._long) and not (timed and name == word["name"]):
            return Reference(name, "", position + len(name))
        if timed and not (tap and tap.end() < word.end("name")):
            return Reference(name, word["index"], word.end())
        if tap and tap.end("name") <= position + len(name):
            return self._tap(tap)
        return Reference(name, "", position + len(name))

    def _tap(self, tap: re.Match[str]) -> Reference:
        is_in_word = tap["index"][-1].isdigit() and tap.end() not in self._factors_left
        self._next_tap = tap.end() if is_in_word else None
        return self._indexed(tap["name"], tap["index"], tap.end())

    def _indexed(self, name: str, index: str, end: int) -> Reference:
        """A tap, unless it spells a given name, as `Q_1` spells `Q1`."""
        given = self._spellings.get(unlowered(name + index))
        return Reference(given, "", end) if given else Reference(name, index, end)

    def is_given(self, word: str) -> bool:
        """Whether a word is a given name, or a product of them."""
        return self.given.issuperset(self._pieces(word))

    def _is_time(self, name: str, index: str | None) -> bool:
        """Whether there is an index, as there is not in the product `a(b)` or the name `rst_n`."""
        index = index or ""
        if letter := re.fullmatch(rf"\(\s*({LETTER})\s*\)|_({LETTER})", index):
            return is_clock(letter[1] or letter[2], self.clocks, letter[2] and name)
        # In `u0(1)` and `u0[1]` the delay has been given.
        numbered = name[-1].isdigit() and name not in self.given
        return bool(index) and not (numbered and not re.search(rf"{LETTER}|[-−–ₖₜₙ]", index))

    def _pieces(self, word: str) -> list[str]:
        """From the left, each the longest name that fits, or else a letter with its number."""
        pieces, at = [], 0
        while at < len(word):
            fitting = (word[at : at + size] for size in self._sizes)
            names = (each for each in fitting if each in self.given or each in self._long)
            pieces.append(next(names, None) or _PIECE.match(word, at)[0])  # type: ignore[index]
            at += len(pieces[-1])
        return pieces

    def _factors(self, word: str) -> list[str]:
        """The names of which a word is the product, or none if it is one name."""
        factors = self._pieces(word)
        new = [
            each
            for each in factors
            if not (each in self.known or each in self._long or unlowered(each) in self._spellings)
        ]
        if not new:
            return factors
        if not all(re.fullmatch(LETTER, factor) for factor in new):
            return []
        if any(factor[-1].isdigit() for factor in factors):  # As in q1q0x.
            return factors
        if long := [factor for factor in factors if len(factor) > 1]:
            stand_out = word.endswith(_CARRIES) or all(f[0].isupper() and len(f) == 2 for f in long)
            is_product = not self.products_are_marked and (stand_out or self._lent.issuperset(new))
            return factors if is_product else []
        is_jumbled = len(word) > 2 and factors != sorted(factors)
        if word.lower().endswith("rst"):  # Neighbours in the alphabet, but a reset.
            return []
        if len(set(factors)) < len(factors) or (
            not word.isupper() and (self.products_are_marked or is_jumbled)
        ):
            return []
        letters = {ord(name) for name in {*new, *self.known, *self._lent} if len(name) == 1}
        neighbours = all(
            any(0 < abs(ord(factor) - other) <= _NEAR for other in letters) for factor in new
        )
        likely = len(new) < len(factors) or self._lent.issuperset(word)
        return factors if neighbours or (word.isupper() and likely) else []
