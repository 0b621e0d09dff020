"""Read `regex:` and `textbook:` patterns as minimal DFAs, and choose their alphabet.

A *wildcard*, such as `.` or `[^a]`, stands for characters that the pattern does not name. So its
meaning depends on the alphabet, which is the first of these that applies: the one that the user
gave; 0 and 1, if nothing else is named; the symbols of a machine that the pattern will meet, with
its own; every character. Characters that the pattern treats alike then share one column.

Each leaf of a pattern's tree is a `OneOf`. It matches its `members`, and spells out those that are
`named`: `[^ab]` names a and b. Both are sets of characters, held as ranges of code points.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.patterns import build, python_syntax, textbook_syntax
from dmmkit.automata.patterns.tree import BadPattern, OneOf, leaves
from dmmkit.data import alphabets, ranges, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.ranges import EVERY_CHARACTER, Ranges
from dmmkit.errors import MachineError
from dmmkit.support import phrases

_PARSERS = {"regex": python_syntax.parse, "textbook": textbook_syntax.parse}
# Each character of a range such as `a-z` gets its own column. A wider range than this stays one
# class, since its columns would swell the table.
_WIDEST_LISTED = 256
_BITS = ranges.of(BINARY)
_NON_BITS = ranges.others(ranges.of("01\n"))  # Less the newline, which `.` omits without naming it.


def pattern_automaton(text: str, beside: Alphabet | None = None) -> Automaton:
    """The minimal DFA of one pattern, which is given with its prefix."""
    return pattern_automata([text], beside=beside)[0]


def pattern_automata(
    texts: Sequence[str], alphabet: Alphabet | None = None, beside: Alphabet | None = None
) -> list[Automaton]:
    """The minimal DFAs of patterns that are used together, all over one alphabet.

    That is `alphabet` if it is given. `beside` is that of a machine which they will meet.
    """
    trees, sets = [], []
    for text in texts:
        syntax, _, pattern = text.partition(":")
        with _refusing(pattern):
            trees.append(_PARSERS[syntax](pattern))
            own = list(leaves(trees[-1]))
            if alphabet is not None:
                _require_within(own, alphabet)
            sets += own
    symbols = alphabets.sorted_alphabet(_implied(sets, beside) if alphabet is None else alphabet)
    with _refusing(texts[0].partition(":")[2]):
        return [build.minimal_dfa(tree, symbols) for tree in trees]


@contextmanager
def _refusing(pattern: str) -> Iterator[None]:
    try:
        yield
    except (BadPattern, RecursionError) as error:
        cause = error if isinstance(error, BadPattern) else "its brackets nest too deeply."
        raise MachineError(f"The pattern '{pattern[:80]}' is not valid: {cause}") from None


def _require_within(sets: Iterable[OneOf], alphabet: Alphabet) -> None:
    """A range is cut to the alphabet, but a symbol that is wholly outside it is a mistake."""
    known = symbol_sets.characters_of(alphabet)
    for each in sets:
        if each.named and not each.wildcard and ranges.without(each.named, known) == each.named:
            label = symbol_sets.characters(each.named)
            raise BadPattern(f"{label} is not in the alphabet {phrases.alphabet_text(alphabet)}.")


def _implied(sets: Sequence[OneOf], beside: Alphabet | None) -> Iterable[str]:
    """The alphabet of patterns with these sets of characters, when the user has given none."""
    named = ranges.joined(run for each in sets for run in each.named)
    wildcards = [each for each in sets if each.wildcard]
    is_binary = ranges.within(named, _BITS) and all(map(_names_only_bits, wildcards))
    if is_binary and wildcards and set(beside or ()) <= set(BINARY):
        return BINARY  # The dot of `.*1` may be 0, even beside a machine that reads only 1.
    if beside is not None:
        theirs = symbol_sets.characters_of(beside)
        if wildcards or ranges.within(named, theirs):
            return _columns(sets, ranges.joined(named + theirs), beside)
    if is_binary:
        return BINARY
    return _columns(sets, EVERY_CHARACTER if wildcards else named)


def _columns(sets: Sequence[OneOf], whole: Ranges, beside: Alphabet = ()) -> list[str]:
    """Cut the characters in `whole` into symbols, so that no set holds only a part of a symbol.

    Each named character is a symbol, and the others form classes. So `[ab].` over every character
    gets the symbols `a`, `b`, the newline (which the dot omits), and one class for all the rest.
    """
    narrow = ranges.joined(
        (first, last)
        for each in sets
        for first, last in each.named
        if last - first < _WIDEST_LISTED
    )
    singles = [chr(code) for first, last in narrow for code in range(first, last + 1)]
    outside = ranges.others(whole)
    classes = {whole, *(ranges.without(each.members, outside) for each in sets)}
    overlapping = [*beside, *singles, *(symbol_sets.characters(each) for each in classes if each)]
    disjoint, _ = symbol_sets.refined_characters(overlapping)
    return disjoint


def _names_only_bits(wildcard: OneOf) -> bool:
    """Whether it treats all symbols but 0 and 1 alike, as `.` does and `\\d` does not."""
    return ranges.without(_NON_BITS, wildcard.members) in ((), _NON_BITS)
