"""How Python's syntax and the textbooks' spell a set of characters, and a power.

A *power* is from `least` to `most` repeats of a base. Where there are two spellings, such as `aaa`
and `a{3}`, the shorter is taken. A `Spelled` is a text, with how tightly its operator binds.
`as_operand` puts it in brackets if it binds less tightly than is asked. `Ranges` is a set of
characters, held as pairs of a first and a last code point.
"""

from math import inf

from dmmkit.automata.patterns import python_syntax, textbook_syntax
from dmmkit.automata.patterns.terms import Binding, Spelled, Syntax
from dmmkit.data import ranges
from dmmkit.data.ranges import Ranges
from dmmkit.errors import MachineError

# A textbook has no ranges, so a set is a union of its characters. A longer one would be unreadable.
_MOST_LISTED = 4096
_MOST_COPIES = 4  # More copies of a part than this are too hard to count by eye.


class PythonSpelling(Syntax):
    """The syntax of `re`, with its classes and its counts such as `{2,5}`."""

    union_sign, no_word, empty_word = "|", "(?!)", "()"

    def spell_set(self, members: Ranges) -> Spelled:
        if ranges.size(members) == 1:
            return Spelled(ranges.escaped(chr(members[0][0]), python_syntax.SIGNS), Binding.ATOM)
        is_dot = ranges.others(members) == ranges.of("\n")
        return Spelled("." if is_dot else ranges.label(members), Binding.ATOM)

    def spell_power(self, base: Spelled, least: int, most: float) -> Spelled:
        atom, copy = base.as_operand(Binding.ATOM), base.as_operand(Binding.CONCATENATION)
        greatest = "" if most == inf else most
        bounds = str(least) if least == most else f"{least},{greatest}"
        counted = Spelled(f"{atom}{{{bounds}}}", Binding.REPEAT)
        # Without a count, it is some `copies` of the base, and a `last` one with a sign after it.
        if most == inf:
            copies, last = max(least - 1, 0), atom + ("+" if least else "*")
        else:
            copies, last = least, (f"{atom}?" if most > least else "")
        if copies > _MOST_COPIES or least + 1 < most < inf:  # A `?` adds only one optional copy.
            return counted
        plain = Spelled(copy * copies + last, Binding.CONCATENATION if copies else Binding.REPEAT)
        return min(plain, counted, key=lambda spelled: len(spelled.text))


class TextbookSpelling(Syntax):
    """Only union, concatenation and star, unless the alphabet is every character."""

    union_sign, no_word, empty_word = "+", "∅", "ε"

    def spell_set(self, members: Ranges) -> Spelled:
        if ranges.size(members) <= _MOST_LISTED:
            codes = [code for first, last in members for code in range(first, last + 1)]
            escaped = textbook_syntax.ESCAPES.values()
            if all(chr(code).isprintable() or chr(code) in escaped for code in codes):
                symbols = [ranges.escaped(chr(code), textbook_syntax.SIGNS) for code in codes]
                return Spelled("+".join(symbols), Binding.UNION if len(codes) > 1 else Binding.ATOM)
        elif not (excluded := ranges.others(members)):
            return Spelled("Σ", Binding.ATOM)
        elif ranges.size(excluded) <= _MOST_LISTED:
            others = self.spell_set(excluded).as_operand(Binding.ATOM)
            return Spelled(f"(Σ&~{others})", Binding.ATOM)
        raise MachineError(
            "A textbook pattern cannot spell this machine's characters. Use --to regex, or "
            "--alphabet if the machine is a pattern."
        )

    def spell_power(self, base: Spelled, least: int, most: float) -> Spelled:
        copy = base.as_operand(Binding.CONCATENATION)
        # After `least` copies comes the `rest`: a star, `(ε+a)(ε+a)`, or `ε+a+aa`.
        if most == inf:
            rest = Spelled(base.as_operand(Binding.ATOM) + "*", Binding.REPEAT)
        else:
            extra = int(most) - least
            rest = Spelled(f"(ε+{base.text})" * extra, Binding.CONCATENATION)
            if 0 < extra <= _MOST_COPIES:
                options = ["ε", base.text, *(copy * count for count in range(2, extra + 1))]
                listed = Spelled("+".join(options), Binding.UNION)
                rest = min(listed, rest, key=lambda spelled: len(spelled.text))
        if not least:
            return rest
        return Spelled(copy * least + rest.as_operand(Binding.CONCATENATION), Binding.CONCATENATION)
