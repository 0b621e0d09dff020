"""`MappingFunction`: a Boolean function of the last `depth` inputs, as a machine.

The last `depth` inputs are the *window*, which is written oldest first and is the machine's state.
A *tap* is one place in it: `u0` is the newest input, and `u3` that of three steps ago. The function
is held as a binary decision diagram (BDD), so most questions cost time in the diagram's size and
not in the 2^depth states. A formula whose diagram would be too large stays a formula, and a SAT
solver answers for it. `bdd.limited` turns running out of BDD nodes into a `LimitError`.

Methods with no docstring are those of `Machine`, which documents them. Modules that need numpy are
reached through the lazy package `logic`, so that a symbolic question never waits for it.
"""

from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar, cast

import dmmkit
from dmmkit import automata, limits, logic
from dmmkit.automata.machine import MISSING, Kind, Machine, Words
from dmmkit.data import alphabets
from dmmkit.data.alphabets import BINARY
from dmmkit.errors import FormulaError, LimitError, MachineError
from dmmkit.logic import bdd, satisfy
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.syntax.expression import Expression, constant, leaf

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from sympy import Basic

    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.syntax.formula import Taps

_DEEPEST_LISTED = 16  # Up to this depth the windows are quick to list, at most 65,536 of them.


@dataclass(frozen=True, eq=False, repr=False)
class MappingFunction(Machine[str]):
    """An acceptor that accepts a word when a Boolean function of its last inputs is 1.

    Its state is the window of the last `depth` symbols, oldest first. The window holds `start`
    before any symbol is read. Make one with `parse`, `from_truth_table` or `from_sympy`. Functions
    combine by `&`, `|`, `^` and `~`, if their start windows agree.

    Attributes
    ----------
    depth : int
        The number of bits in the window.
    start : str
        The first window.
    order : int
        The depth that the function really needs: the longest delay that matters, plus one.
    taps : tuple of int
        The delays on which the function depends, newest first.
    written : Expression or None
        The formula as it was given, if the function came from one.
    built : Bdd or None
        The binary decision diagram (BDD), or None if it is too large to build unless needed.
    dont_care : Bdd or None
        The windows that a truth table left open. The function is 0 on them.
    ports : pair of str
        A formula's own names for its one input and its output. A truth table's headings are in
        `columns`: the taps, oldest first, and then the output.

    Examples
    --------
    >>> function = dmmkit.parse("u2 ^ u0 u1")
    >>> function.depth, function.n_states
    (3, 8)
    >>> function.accepts("100"), (~function).accepts("100")
    (True, False)
    """

    built: Bdd | None
    depth: int
    start: str
    written: Expression | None = None
    dont_care: Bdd | None = None
    columns: tuple[str, ...] | None = None
    ports: tuple[str, str] = ("u", "y")

    kind: ClassVar[Kind] = "dfa"
    alphabet: ClassVar[alphabets.Alphabet] = BINARY
    output_alphabet: ClassVar[alphabets.Alphabet] = BINARY
    is_symbolic = True

    def __post_init__(self) -> None:
        _check_depth(self.depth, self.expression.depth if self.built is None else self.order)
        if self.dont_care is not None and not self.dont_care.satisfiable():
            object.__setattr__(self, "dont_care", None)
        if not self._is_window(self.start):
            raise FormulaError(
                f"The start must be a window of {self.depth} binary digits, oldest first, "
                f"not {self.start!r}."
            )

    def _is_window(self, text: object) -> bool:
        return isinstance(text, str) and not text.strip("01") and len(text) == self.depth

    @classmethod
    def from_bdd(
        cls,
        root: Bdd,
        depth: int | None = None,
        start: str | None = None,
        *,
        written: Expression | None = None,
        dont_care: Bdd | None = None,
        columns: tuple[str, ...] | None = None,
    ) -> "MappingFunction":
        """Internal: make a function from a binary decision diagram (BDD), such as another's `root`.

        `depth` and `start` are as in `parse`, and by default the depth is the least that the
        diagram needs. The other arguments become the attributes of those names.
        """
        if dont_care is not None:
            root = bdd.without(root, dont_care)  # A function is kept as 0 on its don't-cares.
        oldest = max(bdd.top_delay(each) for each in (root, dont_care) if each is not None)
        depth = oldest + 1 if depth is None else depth
        _check_depth(depth, needed=0)
        start = "0" * depth if start is None else start
        return cls(root, int(depth), start, written=written, dont_care=dont_care, columns=columns)

    @classmethod
    def from_expression(
        cls, expression: Expression, depth: int | None = None, start: str | None = None
    ) -> "MappingFunction":
        """Internal: the function of a formula's tree. `depth` and `start` are as in `parse`."""
        needed = expression.depth
        depth = needed if depth is None else depth
        _check_depth(depth, needed)
        built = expression.to_bdd() if satisfy.has_small_bdd(expression) else None
        return cls(built, int(depth), "0" * depth if start is None else start, written=expression)

    @classmethod
    def from_truth_table(cls, values: "ArrayLike", start: str | None = None) -> "MappingFunction":
        """Make a function from its value on every window.

        Parameters
        ----------
        values : array_like
            The 2^depth values, each 0 or 1, in the binary order of their windows.
        start : str, optional
            The first window. By default it is all zeros.

        Returns
        -------
        MappingFunction

        Raises
        ------
        FormulaError
            If `values` is not a flat list of 0s and 1s whose length is a power of two.

        Examples
        --------
        >>> dmmkit.MappingFunction.from_truth_table([0, 1, 1, 0])
        <function of depth 2: u1 ^ u0>
        """
        root = logic.tables.truth_table_bdd(values)  # This checks that `values` is a flat list.
        return cls.from_bdd(root, depth=len(cast(Sized, values)).bit_length() - 1, start=start)

    @classmethod
    def from_sympy(
        cls,
        expression: "Basic",
        depth: int | None = None,
        start: str | None = None,
        taps: "Taps | None" = None,
    ) -> "MappingFunction":
        """Make a function from a sympy Boolean expression.

        Parameters
        ----------
        expression : sympy.Basic
            Its symbols are named as taps, such as `u0` and `u3`.
        depth, start, taps : optional
            As in `parse`.

        Returns
        -------
        MappingFunction

        Raises
        ------
        FormulaError
            If the expression is not Boolean, or its symbols are not taps of one input.

        Examples
        --------
        >>> import sympy
        >>> dmmkit.MappingFunction.from_sympy(sympy.Symbol("u0") & sympy.Symbol("u2"))
        <function of depth 3: u0 u2>
        """
        written = logic.syntax.sympy_form.from_sympy(expression, taps)
        return cls.from_expression(written, depth, start)

    @cached_property
    def root(self) -> Bdd:
        """The function's BDD, which is built now if that was put off."""
        return self.expression.to_bdd() if self.built is None else self.built

    @cached_property
    def order(self) -> int:
        if self.built is None:
            return satisfy.order(self.expression)
        return 1 + max(bdd.top_delay(node) for node in self._bounds())

    def _bounds(self) -> list[Bdd]:
        """Return the function with its don't-cares as 0 and, if it has any, with them as 1."""
        return [self.root] if self.dont_care is None else [self.root, self.root | self.dont_care]

    @property
    def n_states(self) -> int:
        return 1 << self.depth

    @cached_property
    def node_table(self) -> NodeTable:
        """The function's BDD as plain data."""
        return bdd.node_table(self.root)

    @cached_property
    def taps(self) -> tuple[int, ...]:
        return tuple(sorted(self.node_table.delays))

    @cached_property
    def expression(self) -> Expression:
        """The formula as it was written, or else a short one."""
        return self.written or short_expression(self.root, dont_care=self.dont_care)

    def brief(self, max_literals: int = 60) -> str | None:
        """Internal: a formula of about `max_literals` taps at most, or None if none is found."""
        # A literal and its operator take up to about eight characters, as in " + ~u123".
        if self.written and len(text := str(self.written)) <= 8 * max_literals:
            return text
        if self.built is None:
            return None
        try:
            return str(short_expression(self.root, max_literals, self.dont_care))
        except LimitError:
            return None

    def to_latex(self) -> str:
        r"""Write the formula as LaTeX.

        Returns
        -------
        str

        Examples
        --------
        >>> print(dmmkit.parse("u1 ^ ~u0").to_latex())
        u_{k-1} \oplus \bar{u}_k
        """
        return self.expression.to_latex()

    def to_sympy(self) -> "Basic":
        """Convert the formula to sympy.

        Returns
        -------
        sympy.Basic
            A Boolean expression in the symbols `u0`, `u1` and so on.

        Examples
        --------
        >>> dmmkit.parse("u0 u1").to_sympy()
        u0 & u1
        """
        return logic.syntax.sympy_form.to_sympy(self.expression)

    def with_window(self, depth: int | None = None, start: str | None = None) -> "MappingFunction":
        """Return the same function on a window of another depth, or from another start.

        Parameters
        ----------
        depth : int, optional
            The new depth, which must be at least the function's `order`.
        start : str, optional
            The new first window. By default the old one is cut, or padded with older zeros.

        Returns
        -------
        MappingFunction

        Raises
        ------
        FormulaError
            If the depth is too small, or the start is not a window of that depth.

        Examples
        --------
        >>> dmmkit.parse("u1", start="11").with_window(depth=4).start
        '0011'
        """
        depth = self.depth if depth is None else depth
        if depth == self.depth and start is None:
            return self  # A copy would lose all that this one has cached.
        _check_depth(depth, self.order)
        padded = self.start.zfill(depth)
        written = self.written if depth >= self.depth else None
        if self.built is None:  # The taps that are cut off do not matter, so 0 will do for them.
            written = self.expression.substituted(
                lambda tap: leaf(tap) if tap.delay < depth else constant(False)
            )
        return replace(
            self,
            depth=depth,
            start=padded[len(padded) - depth :] if start is None else start,
            written=written,
            columns=self.columns if depth == self.depth else None,
        )

    def shares_start(self, other: "MappingFunction") -> bool:
        """Internal: whether two functions' start windows agree on the taps that both have."""
        return self.start.endswith(other.start) or other.start.endswith(self.start)

    def shortened(self) -> "MappingFunction":
        """Make the same function with a shorter formula, if one can be found.

        Returns
        -------
        MappingFunction

        Examples
        --------
        >>> print(dmmkit.parse("u0 u1 + ~u0 u1").shortened())
        u1
        """
        if self.written is None or self.built is None:
            return self
        try:
            most = self.written.literals - 1  # Constants count, so `u0` is shorter than `u0 + 0`.
            shorter = short_expression(self.root, most, self.dont_care)
            return replace(self, written=shorter)
        except LimitError:
            return self

    def window_after(self, word: Iterable[object]) -> str:
        """Return the state that a word reaches.

        Parameters
        ----------
        word : iterable
            A string or a sequence of 0s and 1s.

        Returns
        -------
        str
            The last `depth` symbols, with the start window before the word.

        Examples
        --------
        >>> dmmkit.parse("u2").window_after("11")
        '011'
        """
        digits = self.start + "".join(BINARY[c] for c in alphabets.encode(word, BINARY))
        return digits[len(digits) - self.depth :]

    def step(self, state: str, symbol: str) -> str:
        return (state + BINARY[alphabets.encode([symbol], BINARY)[0]])[1:]

    def output(self, state: str, symbol: str | None = None) -> str | None:
        if self.dont_care is not None and bdd.follow(self.dont_care, state).valid():
            return None
        if self.built is None:
            return BINARY[satisfy.value_on(self.expression, state)]
        return "1" if bdd.follow(self.built, state).valid() else "0"  # `valid` means "always 1".

    def answer(self, word: Iterable[object]) -> str | None:
        return self.output(self.window_after(word))

    def state(self, name: str | int) -> str:
        if self._is_window(name):
            return str(name)
        raise MachineError(f"There is no state {name!r}: states have {self.depth} binary digits.")

    def starting_at(self, name: str | int) -> "MappingFunction":
        return self.with_window(start=str(name))

    def listed(self) -> "Automaton":
        return logic.debruijn.de_bruijn(self)

    def minimal(self) -> "Automaton":
        return super().minimal() if self.has_dont_cares else logic.build.minimal_automaton(self)

    def specification(self) -> "Automaton":
        if self.depth <= _DEEPEST_LISTED:
            return self.listed()
        # One small machine tracks the value, and another whether that is a don't-care. The value
        # is 0 on a don't-care, so the difference there is -1, which marks a missing output.
        ones, free = self.filled(0).minimal(), self.open_windows.minimal()
        return automata.pairs.product(ones, free, lambda value, is_free: value - is_free)

    @property
    def open_windows(self) -> "MappingFunction":
        """The function that is 1 on this one's don't-cares."""
        return self.filled(0) ^ self.filled(1)

    @property
    def window(self) -> int:
        return self.depth

    @property
    def start_window(self) -> str | None:
        return self.start if "1" in self.start else None

    def formula_text(self) -> str | None:
        return self.brief()

    def as_function(self) -> "MappingFunction":
        return self

    @property
    def has_dont_cares(self) -> bool:
        return self.dont_care is not None

    @bdd.limited()
    def filled(self, bit: int) -> "MappingFunction":
        if self.dont_care is None:
            return self
        root = self.root | self.dont_care if bit else self.root
        return replace(self, built=root, written=None, dont_care=None)

    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        packed = dmmkit.Strings.of(strings, BINARY)
        codes = logic.tables.evaluate(self.node_table, self.start, packed).astype("int32")
        if self.dont_care is not None:
            is_open = logic.tables.evaluate(bdd.node_table(self.dont_care), self.start, packed)
            codes[is_open] = MISSING
        return codes

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        from dmmkit.data import traces  # This loads numpy.

        return traces.at_each_step(self.final_outputs, dmmkit.Strings.of(strings, BINARY))

    def truth_table(self) -> "NDArray[np.bool_]":
        """List the function's value on every window.

        Returns
        -------
        numpy.ndarray of bool
            The 2^depth values, in the binary order of their windows.

        Raises
        ------
        MachineError
            If the function has don't-cares.

        Examples
        --------
        >>> dmmkit.parse("u1 ~u0").truth_table().tolist()
        [False, False, True, False]
        """
        self.require_specified()
        return logic.tables.truth_table(self.node_table, self.depth)

    def count_windows(self) -> int:
        """Count the windows on which the function is 1, without listing them.

        Returns
        -------
        int

        Examples
        --------
        >>> dmmkit.parse("u0 u99").count_windows() == 2**98
        True
        """
        return bdd.count(self.root, self.depth)

    @bdd.limited()
    def _combined(self, other: object, apply: Callable[[Bdd, Bdd], Bdd]) -> "MappingFunction":
        """Apply an operator. The result is a don't-care wherever don't-cares could change it."""
        if not isinstance(other, MappingFunction):
            return NotImplemented
        if not self.shares_start(other):
            raise MachineError(f"The start windows {self.start} and {other.start} disagree.")
        longer = max(self.start, other.start, key=len)
        cases = [apply(ours, theirs) for ours in self._bounds() for theirs in other._bounds()]
        if len(cases) == 1:
            return MappingFunction(cases[0], depth=len(longer), start=longer)
        surely, perhaps = bdd.combine("and", cases), bdd.combine("or", cases)
        return MappingFunction(surely, depth=len(longer), start=longer, dont_care=perhaps ^ surely)

    def __and__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__and__)

    def __or__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__or__)

    def __xor__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__xor__)

    @bdd.limited()
    def __invert__(self) -> "MappingFunction":
        # The result must be 0 on the don't-cares too, so they are set to 1 first.
        return replace(self, built=~self.filled(1).root, written=None)

    def __eq__(self, other: object) -> bool:
        """Whether the values, the depth and the start are the same, however written."""
        if not isinstance(other, MappingFunction):
            return NotImplemented
        same_window = self.depth == other.depth and self.start == other.start
        return same_window and self._bounds() == other._bounds()

    def __hash__(self) -> int:
        return hash((self.root, self.depth, self.start))

    def __getstate__(self) -> dict[str, object]:
        """Its fields, with each BDD as plain data, which can be pickled."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: bdd.node_table(v) if isinstance(v, Bdd) else v for name, v in values.items()}

    @bdd.limited()
    def __setstate__(self, values: dict[str, object]) -> None:
        for name, value in values.items():
            vars(self)[name] = bdd.from_node_table(value) if isinstance(value, NodeTable) else value

    def __str__(self) -> str:
        return str(self.expression)

    def __repr__(self) -> str:
        return f"<function of depth {self.depth}: {self.brief() or 'no short formula'}>"


def _check_depth(depth: object, needed: int) -> None:
    if not isinstance(depth, Integral) or depth < 0:
        raise FormulaError(f"The depth must be a whole number of 0 or more, not {depth!r}.")
    if depth < needed:
        raise FormulaError(
            f"The tap u{needed - 1} needs a depth of at least {needed}, not {depth}."
        )
    limits.DEPTH.check(int(depth), "The window has depth {}")
