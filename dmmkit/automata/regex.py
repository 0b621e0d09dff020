"""Regular expressions → automata, through automata-lib's NFAs.

The pattern is rewritten first, with a private character for each symbol. Left to itself the library
takes the signs of ranges, escapes and repeats into the alphabet, and reads `{0}` as `?`.
"""

import re
import string
from dataclasses import dataclass

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.automata.nfa import determinize
from dmmkit.data import alphabets
from dmmkit.errors import MachineError

_TOKEN = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])*\]|\(\?:|(?:\{[0-9,\s]*\}|[*+?])\??|\S", re.DOTALL)
_MEMBER = re.compile(r"(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_REPEAT = re.compile(r"\{([0-9]{0,18})(,?)([0-9]{0,18})\}")
_ESCAPES = {
    "d": string.digits,
    "w": string.ascii_letters + string.digits + "_",
    "n": "\n",
    "t": "\t",
}
_PRIVATE = 0xF0000


@dataclass(frozen=True)
class _Choice:
    """One symbol from a set, or from its complement."""

    symbols: frozenset[str]
    negated: bool = False


def regex_automaton(pattern: str) -> Automaton:
    """The minimal DFA, over the pattern's symbols; over both 0 and 1 if it has no others."""
    from automata.base.exceptions import RegexException
    from automata.fa.nfa import NFA

    try:
        tokens = _tokens(pattern)
        used = {
            symbol for token in tokens if isinstance(token, _Choice) for symbol in token.symbols
        }
        alphabet = (
            alphabets.BINARY if used <= set(alphabets.BINARY) else alphabets.sorted_alphabet(used)
        )
        limits.REGEX_SIZE.check(len(alphabet), "The pattern has {} symbols")
        # One more character, which no word holds, spells a choice among no symbols.
        private = [chr(_PRIVATE + code) for code in range(len(alphabet) + 1)]
        spelled = [_spelled(token, alphabet, private) for token in tokens]
        nfa = NFA.from_regex(_joined(spelled), input_symbols=set(private))
    except (RegexException, ValueError) as error:
        cause = error if isinstance(error, ValueError) else "an operator lacks its operand."
        raise MachineError(f"The pattern {pattern[:80]!r} is not valid: {cause}") from None
    found = determinize(nfa)
    return minimize(found.changed(transitions=found.transitions[:, :-1].copy(), alphabet=alphabet))


def _tokens(pattern: str) -> list[_Choice | str]:
    texts = _TOKEN.findall(pattern)
    # The whole string is always matched, so anchors at the ends say nothing.
    texts = texts[texts[:1] == ["^"] : len(texts) - (texts[-1:] == ["$"])]
    return list(map(_token, texts))


def _token(text: str) -> _Choice | str:
    if text in ("^", "$", "[", "]", "{", "}", "\\"):
        hint = " Write a power as {2}." if text == "^" else ""
        raise ValueError(f"{text} is out of place; as a symbol it is \\{text}.{hint}")
    if text[0] in "*+?{":  # A `?` after one of these changes how it matches, but not what.
        return text[0] + "".join(text[1:].removesuffix("?").split())
    if text[0] in "()|&∪ελ":
        return {"∪": "|", "ε": "()", "λ": "()"}.get(text, text[0])
    if text in ".∅":
        return _Choice(frozenset(), negated=text == ".")
    if text[0] != "[":
        return _Choice(frozenset(_symbols(text)))
    members: set[str] = set()
    for first, last in _MEMBER.findall(text[1:-1].removeprefix("^")):
        if not last:
            members.update(_symbols(first))
        elif len(ends := _symbols(first) + _symbols(last)) == 2 and ends[0] <= ends[1]:
            members.update(map(chr, range(ord(ends[0]), ord(ends[1]) + 1)))
        else:
            raise ValueError(f"{first}-{last} is not a range.")
    return _Choice(frozenset(members), negated=text[1] == "^")


def _symbols(text: str) -> str:
    if len(text) == 2 and text[1].isascii() and text[1].isalnum():
        if text[1] not in _ESCAPES:
            raise ValueError(f"the escapes are \\d, \\w, \\n and \\t, not {text}.")
        return _ESCAPES[text[1]]
    return text[-1]


def _spelled(token: _Choice | str, alphabet: alphabets.Alphabet, private: list[str]) -> str:
    if isinstance(token, str):
        return token
    codes = alphabets.symbol_codes(alphabet)
    chosen = codes.keys() - token.symbols if token.negated else token.symbols
    text = "".join(private[codes[symbol]] for symbol in chosen) or private[-1]
    return text if len(text) == 1 else f"[{text}]"


def _joined(tokens: list[str]) -> str:
    """The library's pattern, with empty parts spelled out, unless its NFA would be too large."""
    parts = ["("]
    outer: list[tuple[int, int, int]] = []
    # The size so far is `factor` × `total`: repeats copy the last atom, and & multiplies.
    factor, total, atom_size, atom_begins = 1, 0, 0, 0
    for token in tokens:
        if token in ("|", ")") and parts[-1] in ("(", "|"):
            parts.append("()")
        if token[0] in "*+?{" and parts[-1] in ("(", "|", "&"):
            raise ValueError(f"{token} has nothing to repeat.")
        if token == "(":
            outer.append((factor, total, len(parts)))
            limits.NESTING.check(len(outer), "The pattern's brackets nest too deeply")
            factor, total = 1, 0
        elif token == ")":
            if not outer:
                raise ValueError("a ) closes nothing.")
            atom_size = factor * max(total, 1)
            factor, total, atom_begins = outer.pop()
            total += atom_size
        elif token == "&":
            factor, total = factor * (total + 1), 0
        elif token[0] == "{":
            token, copies = _repeat(token)
            total, atom_size = total + atom_size * (copies - 1), atom_size * copies
            if not copies:
                del parts[atom_begins:]
                token = "()"
        elif token not in "*+?|":
            total, atom_size, atom_begins = total + 1, 1, len(parts)
        parts.append(token)
    if outer:
        raise ValueError("a ( is never closed.")
    limits.REGEX_SIZE.check(factor * total, "With its repeats written out, the pattern is too long")
    return "".join(parts) + "()" * (parts[-1] == "|") + ")"


def _repeat(token: str) -> tuple[str, int]:
    """The repeat with both its bounds, and the most copies that it makes."""
    found = _REPEAT.fullmatch(token)
    if not found or not (found[1] or found[3]):
        raise ValueError(f"a repeat is {{n}}, {{m,n}}, {{m,}} or {{,n}}, not {token}.")
    least, most = int(found[1] or 0), found[3] if found[2] else found[1]
    if most and int(most) < least:
        raise ValueError(f"the bounds of {token} are in the wrong order.")
    return f"{{{least},{most}}}", int(most) if most else least + 1
