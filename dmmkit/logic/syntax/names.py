"""Which signal a word in a formula names.

Textbooks write a product with no sign, so `AB` may be A and B, while `cin` is one name, and `u3`
is a *tap*: the signal u, delayed by three steps. An *index* is what gives the delay, such as the
`3` of `u3`, `_k` or `[k-3]`. The rest of the text settles each doubt:

- A name that the text defines or declares is *given*, and is never split.
- A word is a product if all its pieces are known names, or are neighbours in the alphabet.
- If the text marks any product with a sign or a space, its other lower-case words are names.

`Vocabulary.guessed` records that there was a doubt, so that answers can state the reading.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

LETTER = r"[A-Za-zΑ-ω]"  # Latin or Greek.
NAME = r"[^\W\d][^\W₀-₉ₖₜₙ]*"  # An identifier, which ends before any subscript in small type.
MINUS = "-−–₋"
# A time is a letter with an optional offset, as in k-3, or a number.
_TIME = rf"\s*(?:{LETTER}\s*(?:[-−–+]\s*[0-9]+\s*)?|[-−–]?\s*[0-9]+\s*)"
# An index in brackets or in small type: _{k-3}, [k-3], (k-3), ₃ or ₖ₋₃.
BRACKETED = rf"_\{{{_TIME}\}}|\[{_TIME}\]|\({_TIME}\)|[₀-₉]+|[ₖₜₙ](?:[₋₊][₀-₉]+)?"
INDEX = (
    r"_?[0-9]+(?![0-9_])"  # 3 or _3.
    rf"|_{LETTER}(?!{LETTER}(?![_0-9\[(]))"  # _k, as in u_k and u_ku_3, but not in u_key.
    rf"|{BRACKETED}"
)

# A name under a LaTeX bar, and its index: \bar{u}_k.
_BARRED = re.compile(rf"\\(?:bar|overline)\s*\{{\s*(?P<name>{LETTER}+)\s*\}}(?P<index>{INDEX})?")
_LETTER_WITH_NUMBER = re.compile(r"\w(?:_?[0-9]+)?")
_TAP = re.compile(rf"(?P<name>{LETTER}+)(?P<index>{INDEX})")
# The shortest name that a bracketed index follows, or else a whole word.
_WORD = re.compile(rf"(?P<name>{NAME}?)(?:(?P<index>{BRACKETED})|(?!\w))")
_SHIFTED = re.compile(rf"[\[({{]\s*({LETTER})\s*[-−–+]\s*[0-9]+\s*[\])}}]")  # As [k-1].
_SPELLED_PRODUCT = re.compile(
    r"[&*·⋅•×∧](?!\}?\s*=)"  # A sign for "and", but not that of a left side such as `Q* =`.
    r"|\.[ \t]*[\w(~!¬]"  # A full stop before an operand.
    r"|\b(?i:and)\b|\\(?:land|wedge|cdot)"
)
# Two words with only spaces between them, but for a prime on the first or a "not" on the second.
_SPACED_PRODUCT = re.compile(r"\b(\w+)['’′]? +(?=[~!¬]?(\w+))")
_USUAL_TIME_LETTERS = "ktni"
_CARRIES = ("cin", "Cin", "CIN")  # The one long name that textbooks write inside a product.
_NEAR = 2  # An exercise's variables lie within so many letters of another: ABD, wxz, JK.


class Reference(NamedTuple):
    """One mention of a signal, which ends at the position `end` of the text."""

    name: str
    written_index: str
    """It is empty for a bare name."""
    end: int
    negated: bool = False


def time_letters_of(text: str) -> set[str]:
    """Find the letters that plainly stand for time, as k does in `u[k-1]`."""
    return set(_SHIFTED.findall(text))


def is_time_letter(letter: str, time_letters: set[str], subscript_of: str | None = None) -> bool:
    """Whether a letter in an index stands for time, given the text's `time_letters`.

    If the letter follows an underscore, `subscript_of` is the name before that.
    """
    if letter == "k" or letter in time_letters:
        return True
    # As the subscript of a long name it is part of the name, as in `rst_n` and `data_i`.
    return letter in _USUAL_TIME_LETTERS and len(subscript_of or "") < 2


def without_underscore(name: str) -> str:
    """Drop the underscore before a name's number, so that `Q_1` becomes `Q1`."""
    return re.sub(r"_(?=[0-9]+$)", "", name)


class Vocabulary:
    """The names of one text.

    `given` are those that it defines or declares, and `keywords` are operators' words such as `or`.
    """

    def __init__(self, text: str, given: Iterable[str], keywords: Mapping[str, object]) -> None:
        self.text, self.given = text, set(given)
        # These leave out LaTeX's commands, and whatever is inside an index.
        words = re.findall(r"(?<![\\\w])\w+", re.sub(BRACKETED, " ", text))
        self.known = self.given | {word for word in words if len(word) == 1 and word.isalpha()}
        """The certain names: the given ones, and letters that stand alone."""
        self.time_letters = time_letters_of(text)
        self.products_are_marked = bool(_SPELLED_PRODUCT.search(text)) or any(
            left.lower() not in keywords and right.lower() not in keywords
            for left, right in _SPACED_PRODUCT.findall(text)
        )
        self._spellings = {without_underscore(name): name for name in sorted(self.given)}
        self._likely_letters: set[str] = set()
        """The letters of words that look like products, such as `ax` and `BCD`."""
        self._long_names: set[str] = set()
        """Words that stand alone and may be factors of others, as `En` is of `EnD`."""
        self._lengths = sorted({len(name) for name in self.given} - {1}, reverse=True)
        if not self.products_are_marked:
            operands = {word for word in words if word.lower() not in keywords}
            self._find_factors(operands - self.given)
        # Between two operands the letter v means "or". It is a signal only in a text with no
        # indices that writes "or" as `+`, or that also has the next letter, w.
        has_indices = re.search(r"[0-9\[]|\([ktn]|_", text) is not None
        self.v_is_or = has_indices or not ("+" in text or "w" in self.known - self.given)
        self._factor_at: dict[int, str] = {}
        """For the words that have been split, the factor that begins at each position."""
        self._next_tap: int | None = None
        """The position just after a tap such as `in0`, where its word may go on with another."""
        self.guessed = False
        """Whether letters were taken for a name, a product, a time or "or", with some doubt."""

    def _find_factors(self, words: set[str]) -> None:
        """Collect the likely factors of a text that writes its products with no sign."""
        for word in words:
            are_neighbours = ord(max(word)) - ord(min(word)) <= len(word)  # In the alphabet.
            if len(word) == 2 or are_neighbours:
                self._likely_letters.update(word)
        candidates = sorted(
            word for word in {*words, *_CARRIES} if word.isalpha() and len(word) > 1
        )
        self._lengths = sorted({*self._lengths, *map(len, candidates)}, reverse=True)
        for word in sorted(candidates, key=len):
            is_english = word.islower() and len(word) > 2  # `setup` is no product of `set`.
            if word in _CARRIES or not (is_english or self._is_product(word, self._pieces(word))):
                self._long_names.add(word)

    def at(self, position: int, end: int) -> Reference | None:
        """Read the signal whose name begins at `position`, looking no further than `end`.

        Each call reads one factor of a product. So in `ABu3` three calls give A, B and the tap u3.
        """
        if barred := self._barred(position, end):
            return barred
        # There are two candidates: letters with any index (`tap`), and a whole `word`.
        tap = _TAP.match(self.text, position, end)
        if tap and not self._is_time(tap["name"], tap["index"]):
            tap = None
        # In `in0in1in2` one tap follows another. Matching the rest of the word at each of them
        # would take quadratic time.
        if tap and position == self._next_tap:
            return self._tap(tap)
        word = self._word(position, end)
        return None if word is None else self._first_factor(word, tap)

    def _barred(self, position: int, end: int) -> Reference | None:
        """Read a tap or one letter under a LaTeX bar. A bar over anything else is an operator."""
        if barred := _BARRED.match(self.text, position, end):
            name, index = barred["name"], barred["index"] or ""
            if self._is_time(name, index):
                return self._indexed(name, index, barred.end())._replace(negated=True)
            if len(name) == 1:  # What looked like its index is left to be read next.
                return Reference(name, "", barred.end() - len(index), negated=True)
        return None

    def _word(self, position: int, end: int) -> re.Match[str] | None:
        """Match a word and any bracketed index. In a word that has been split, match one factor."""
        if position in self._factor_at:
            factor_end = position + len(self._factor_at[position])
            if factor_end in self._factor_at:  # Only the last factor can have the word's index.
                end = factor_end
        return _WORD.match(self.text, position, end)

    def _first_factor(self, word: re.Match[str], tap: re.Match[str] | None) -> Reference:
        """Choose what a word begins with: a known name, a name with a delay, or a new name.

        `tap` is the tap that begins at the same position, if there is one.
        """
        position, whole = word.start(), word["name"]
        has_delay = self._is_time(whole, word["index"])
        if position not in self._factor_at and whole not in self.given and not has_delay:
            self.guessed |= len(whole) > 1 and not tap
            self._split(whole, position)
        name = self._factor_at.get(position, whole)
        bare = Reference(name, "", position + len(name))
        has_own_delay = has_delay and name == whole
        if (name in self.known or name in self._long_names) and not has_own_delay:
            return bare
        tap_comes_first = tap is not None and tap.end() < word.end("name")  # As in `u0y[k-1]`.
        if has_delay and not tap_comes_first:  # As in `carry[k-1]`.
            return Reference(name, word["index"], word.end())
        if tap and tap.end("name") <= bare.end:  # As in `u3`, but not for the A of `Au3`.
            return self._tap(tap)
        return bare

    def _split(self, word: str, position: int) -> None:
        """If the word at a position is a product, note where each of its factors begins."""
        pieces = self._pieces(word)
        if self._is_product(word, pieces):
            for factor in pieces:
                self._factor_at[position] = factor
                position += len(factor)

    def _tap(self, tap: re.Match[str]) -> Reference:
        may_go_on = tap["index"][-1].isdigit() and tap.end() not in self._factor_at
        self._next_tap = tap.end() if may_go_on else None
        return self._indexed(tap["name"], tap["index"], tap.end())

    def _indexed(self, name: str, index: str, end: int) -> Reference:
        """Read a name with an index as a tap, unless it spells a given name, as `Q_1` does `Q1`."""
        given = self._spellings.get(without_underscore(name + index))
        return Reference(given, "", end) if given else Reference(name, index, end)

    def is_given(self, word: str) -> bool:
        """Whether a word is a given name, or a product of them."""
        return self.given.issuperset(self._pieces(word))

    def _is_time(self, name: str, index: str | None) -> bool:
        """Whether `index` is a delay. It is none in the product `a(b)` or in the name `rst_n`."""
        index = index or ""
        if letter := re.fullmatch(rf"\(\s*({LETTER})\s*\)|_({LETTER})", index):
            bracketed, subscript = letter.groups()
            subscript_of = name if subscript else None
            is_time = is_time_letter(bracketed or subscript, self.time_letters, subscript_of)
            self.guessed |= is_time and not self.time_letters  # `a(t)` could be a product.
            return is_time
        # In `u0(1)` and `u0[1]` the 0 is the delay, so the bracket is a factor.
        numbered = name[-1].isdigit() and name not in self.given
        is_factor = numbered and not re.search(rf"{LETTER}|[-−–ₖₜₙ]", index)
        return bool(index) and not is_factor

    def _pieces(self, word: str) -> list[str]:
        """Cut a word from the left into the longest names that fit, or else numbered letters."""
        pieces, at = [], 0
        while at < len(word):
            fitting = (word[at : at + size] for size in self._lengths)
            names = (each for each in fitting if each in self.given or each in self._long_names)
            pieces.append(next(names, None) or _LETTER_WITH_NUMBER.match(word, at)[0])  # type: ignore[index]
            at += len(pieces[-1])
        return pieces

    def _is_known(self, name: str) -> bool:
        is_given = without_underscore(name) in self._spellings
        return is_given or name in self.known or name in self._long_names

    def _is_product(self, word: str, pieces: list[str]) -> bool:
        """Whether a word is the product of its pieces. Only pieces that are `new` leave a doubt."""
        new = [each for each in pieces if not self._is_known(each)]
        if not new:
            return True
        if not all(re.fullmatch(LETTER, piece) for piece in new):
            return False
        if any(piece[-1].isdigit() for piece in pieces):  # As in q1q0x.
            return True
        if long := [piece for piece in pieces if len(piece) > 1]:  # As in ACin and EnD.
            stand_out = all(len(piece) == 2 and piece[0].isupper() for piece in long)
            is_likely = stand_out or word.endswith(_CARRIES) or self._likely_letters.issuperset(new)
            return is_likely and not self.products_are_marked
        # Only single letters are left. A product repeats none, and `rst` is a reset.
        if len(set(pieces)) < len(pieces) or word.lower().endswith("rst"):
            return False
        is_out_of_order = len(word) > 2 and pieces != sorted(pieces)
        if not word.isupper() and (self.products_are_marked or is_out_of_order):
            return False
        # It is a product if each new letter is near some other letter of the text, as in `wxz`.
        names = {*new, *self.known, *self._likely_letters}
        letters = {ord(name) for name in names if len(name) == 1}
        if all(any(0 < abs(ord(piece) - other) <= _NEAR for other in letters) for piece in new):
            return True
        # So is a word of capitals, if one of them is known or all are likely.
        return word.isupper() and (len(new) < len(pieces) or self._likely_letters.issuperset(word))
