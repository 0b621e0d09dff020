"""`formula`: a machine as a short formula, as equations, or in a shortest two-level form.

A machine whose output depends only on its last few inputs (a *definite* one) becomes a function of
those inputs, its *window*, each of which is a *tap*. The *start window* stands for the inputs
before the first. One that needs its last few outputs too becomes equations that feed them back.

A two-level form is a sum of products (`sop`) or a product of sums (`pos`); its terms are called a
*cover*. With flip-flops, any machine becomes an equation for each of their inputs. The searches
work on functions of taps, and a `Signature` says which named signal each tap stands for.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Unpack

from dmmkit import automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.excitation import Excitation, excitation
from dmmkit.analysis.minimize import minimize
from dmmkit.analysis.prime_chart import PrimeChart, prime_chart
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import FormulaError, UsageError, unknown
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, Signature, alphabetical
from dmmkit.logic.state_codes import Encoding
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.syntax.parser import parse
from dmmkit.logic.two_level import BASIC_FORMS, FORM_TITLES, Form, TwoLevel, shortest_form
from dmmkit.support.phrases import counted
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from sympy import Basic

# The shortest two-level forms of up to this many variables take a hundredth of a second, so they
# are tried even when no form was asked for.
_QUICK_TAPS = 7
_Source = tuple[MappingFunction, Signature]
_LONGEST_START = 64  # A longer start window of zeros would not fit on a line, and is described.


@dataclass(frozen=True, repr=False)
class Formula(Result):
    """The result of `formula`. Printing it gives the formula and what is known of its length.

    `formula`, `latex` and `sympy` write it out, and `terms` and `literals` give its size.

    Examples
    --------
    >>> result = dmmkit.formula("AB + A'C + BC", form="sop")
    >>> result.formula, result.terms, result.literals, result.exact
    ('A B + ~A C', 2, 4, True)
    """

    function: MappingFunction | Circuit
    """The machine that the formula defines."""
    expressions: dict[str, Expression] = field(compare=False)
    """The right side of each equation, by its left side. A function's formula is under `y`."""
    covers: dict[str, TwoLevel] = field(default_factory=dict, compare=False)
    """The terms of each equation, if it is in a two-level form."""
    sources: dict[str, _Source] = field(default_factory=dict, compare=False)
    """The function that each of the `covers` was found for, and the names of its variables."""
    steps: tuple[PrimeChart, ...] = field(default=(), compare=False)
    """The prime implicants of each equation and their chart, if those were asked for."""
    excitation: Excitation | None = field(default=None, compare=False)
    """With flip-flops: the `table` of what their inputs must be, with its don't-cares."""
    note: str = field(default="", compare=False)  # It is printed above the formula.
    read_as: str | None = field(default=None, compare=False)
    """How the table or the text that it came from was read."""

    @property
    def _is_bare(self) -> bool:
        """Whether it is one formula, which needs no left side."""
        is_function = isinstance(self.function, MappingFunction | Combinational)
        return is_function and len(self.expressions) == 1

    @property
    def formula(self) -> str:
        """The text, which `dmmkit.parse(formula, depth=depth, start=start)` reads back."""
        if self._is_bare:
            return str(*self.expressions.values())
        whole = str(self.function)
        if self.codes is None:
            return whole
        # With flip-flops, the equations of their inputs and the start values are usually enough.
        # That shorter text is given if it reads back as the same circuit.
        brief = [f"{name} = {each}" for name, each in self.expressions.items()]
        brief += [line for line in whole.split("; ") if line.endswith("[0] = 1")]
        for lines in (brief, [f"inputs {', '.join(self.function.input_names)}", *brief]):
            with suppress(FormulaError):
                if _outline(parse("; ".join(lines))) == _outline(self.function):
                    return "; ".join(lines)
        return whole

    @property
    def codes(self) -> dict[str, dict[str, str]] | None:
        """With flip-flops: the bits of the `states`, and of named `inputs` and `outputs`."""
        return None if self.excitation is None else self.excitation.codes

    @property
    def latex(self) -> str:
        """The formula or the equations as LaTeX."""
        if self._is_bare:
            return next(iter(self.expressions.values())).to_latex()
        return self.function.to_latex()

    @property
    def sympy(self) -> "Basic | dict[str, Basic]":
        """The formula in sympy or, for several equations, the right side of each by its name."""
        found = {n: logic.syntax.sympy_form.to_sympy(e) for n, e in self.expressions.items()}
        return next(iter(found.values())) if self._is_bare else found

    @property
    def depth(self) -> int | None:
        """The length of a function's window. Equations have none."""
        return self.function.depth if isinstance(self.function, MappingFunction) else None

    @property
    def start(self) -> str | None:
        """A function's start window. Equations state their own start."""
        return self.function.start if isinstance(self.function, MappingFunction) else None

    @property
    def terms(self) -> int | None:
        """The number of terms in all, if the equations are in a two-level form."""
        return sum(cover.terms for cover in self.covers.values()) if self.covers else None

    @property
    def literals(self) -> int:
        """The number of occurrences of signals, in all the equations."""
        return sum(expression.n_taps for expression in self.expressions.values())

    @property
    def exact(self) -> bool:
        """Whether each equation is proved to be a shortest one of its form."""
        return bool(self.covers) and all(cover.exact for cover in self.covers.values())

    def to_json(self) -> dict[str, object]:
        values = self._values("formula depth start latex", if_any="read_as")
        if self.covers:
            values |= self._values("terms literals exact")
        if self.codes is not None:
            values["codes"] = self.codes
        if self.steps:
            values["steps"] = [chart.to_json() for chart in self.steps]
        if self.covers and not self._is_bare:
            values["outputs"] = [
                {"name": name, "formula": str(self.expressions[name])}
                | {key: getattr(cover, key) for key in ("terms", "literals", "exact")}
                for name, cover in self.covers.items()
            ]
        return values

    def _lines(self) -> Iterator[str | None]:
        yield from (self.read_as, self.note, *(f"{chart}\n" for chart in self.steps))
        yield from self.formula.split("; ")
        if (start := self.start) is not None:
            shown = start if "1" in start or 0 < len(start) <= _LONGEST_START else "all zeros"
            yield f"Depth {len(start):,}; start window {shown}."
        if self.covers:
            title = next(iter(self.covers.values())).title
            size = f"{counted(self.terms or 0, 'term')}, {counted(self.literals, 'literal')}"
            each = "" if len(self.covers) == 1 else " for each"
            if self.exact:
                yield f"A shortest {title}{each}: {size}."
            else:
                yield f"A short {title}{each}: {size}. A limit was met, so there may be a shorter."

    def __repr__(self) -> str:
        return f"Formula({self.formula!r})"


def _outline(machine: MappingFunction | Circuit) -> tuple[object, ...]:
    """Return the role of each name, and the start, which equations must keep when read back."""
    circuit = machine.as_circuit()
    return machine.input_names, machine.output_names, machine.start, circuit and circuit.stored


@takes_reading
def formula(
    machine: MachineLike,
    *,
    form: Form | None = None,
    flip_flops: str | None = None,
    encoding: Encoding | None = None,
    steps: bool = False,
    **reading: Unpack[Reading],
) -> Formula:
    """Find a short formula of least depth or, for a machine that needs them, equations.

    Parameters
    ----------
    machine : machine, str or path
        Anything that `machine` takes. Without `flip_flops`, its inputs and outputs must be bits or
        strings of bits.
    form : {"sop", "pos", "nand", "nor"}, optional
        Ask for a shortest sum of products or product of sums, or for those in NAND or NOR gates.
    flip_flops : {"d", "t", "jk", "sr"}, optional
        Ask for the equations of these flip-flops' inputs, and of the outputs.
    encoding : {"binary", "gray", "one-hot"}, str or mapping, optional
        The states' codes, by a rule or as in `"A=00,B=01"`. Alone, it asks for D flip-flops.
    steps : bool, default False
        Also list the prime implicants of each equation, and their chart.
    **reading
        The options of `machine`.

    Returns
    -------
    Formula
        Its `formula`, `latex` and `sympy` give the result in those notations, and `function` gives
        it as a machine. With `form`, `exact` says whether it is proved to be a shortest one.

    Raises
    ------
    MachineError
        If, without flip-flops, no number of recent inputs and outputs fixes the machine's state.
    UsageError
        If an option is unknown, or the encoding does not give each state a code of its own.

    Examples
    --------
    >>> dmmkit.formula("regex:(0|1)*10").formula
    '~u0 u1'
    >>> dmmkit.formula("AB + A'C + BC", form="sop").formula
    'A B + ~A C'
    >>> dmmkit.formula("y = A; A+ = A ^ x", flip_flops="jk").formula
    'JA = x; KA = x; y = A'
    """
    if form not in (None, *BASIC_FORMS):
        raise UsageError(unknown("form", form, BASIC_FORMS))
    if flip_flops is not None or encoding is not None:
        result = _of_flip_flops(resolve.machine(machine, **reading), flip_flops, encoding, form)
    else:
        if steps and not form:  # A chart is the work behind some two-level form.
            form = "sop"
        result = _of_machine(resolve.deterministic(machine, **reading), form)
    if not steps:
        return result
    charts = [
        prime_chart(name, function, signature, result.covers[name])
        for name, (function, signature) in result.sources.items()
    ]
    return replace(result, steps=tuple(charts))


def _of_flip_flops(
    given: Machine, kind: str | None, encoding: Encoding | None, form: Form | None
) -> Formula:
    needed = excitation(given, kind or "d", encoding)
    gates = _of_combinational(needed.table, form)
    circuit, note = needed.circuit(gates.expressions), "\n".join(needed.notes)
    return replace(gates, function=circuit, excitation=needed, note=note, read_as=given.read_as)


def _of_machine(given: Machine, form: Form | None) -> Formula:
    found = given.as_function() or given.as_circuit() or _logic_of(given)
    note = ""
    if not isinstance(found, MappingFunction):
        # Only a circuit with no memory has a function for each output.
        result = _of_combinational(found, form) if found.functions else _of_circuit(found, form)
        if found.has_feedback and not given.outputs_on_transitions:
            note = "The machine needs feedback. Its equations give no output for the empty string."
    elif form and found.columns:  # It is a truth table, so use the names of its columns.
        result = _of_combinational(Combinational.of(found), form)
    else:
        result = _of_function(found, form)
    return replace(result, note=note, read_as=given.read_as)


def _logic_of(machine: Machine) -> MappingFunction | Circuit:
    """Turn a listed machine into a function if it is binary and definite, else into equations."""
    minimal = minimize(machine).filled(0).listed()
    is_binary = set(minimal.alphabet) == {"0", "1"} and set(minimal.output_alphabet) <= {"0", "1"}
    if is_binary and automata.definite.definite_order(minimal) is not None:
        return logic.from_automaton.function_of(minimal)
    return logic.sequential.equations.with_feedback(minimal)


def _of_function(function: MappingFunction, form: Form | None) -> Formula:
    covers = {"y": shortest_form(function, form)} if form else {}
    expression = covers["y"].expression() if form else _short(function)
    taps = Signature(Signal("", delay) for delay in range(function.depth))
    sources = {"y": (function, taps)}
    if function.has_dont_cares:  # The expression has settled them.
        function = MappingFunction.from_expression(expression, function.depth, function.start)
    function = function.with_window(function.order)  # This drops old taps that do not matter.
    if function.built is None:  # Its BDD is too large to build, so the formula stays as written.
        return Formula(function, {"y": function.expression}, covers, sources)
    return Formula(replace(function, written=expression), {"y": expression}, covers, sources)


def _short(function: MappingFunction) -> Expression:
    """Return the formula as it was written, unless one with fewer literals is found."""
    if not function.has_dont_cares:
        function = function.with_window(function.order).shortened()
    found = [function.expression]
    if len(found[0].signals) <= _QUICK_TAPS and function.built is not None:
        found += [shortest_form(function, form).expression() for form in FORM_TITLES]
    return min(found, key=lambda expression: expression.literals)  # Constants count too.


def _of_combinational(table: Circuit, form: Form | None) -> Formula:
    covers = {name: shortest_form(each, form or "sop") for name, each in table.functions.items()}
    functions = {n: MappingFunction.from_expression(c.expression()) for n, c in covers.items()}
    shortest = Combinational(table.inputs, functions)
    signature = Signature.of_columns(table.inputs)
    sources = {name: (each, signature) for name, each in table.functions.items()}
    return Formula(shortest, shortest.outputs, covers, sources)


def _of_circuit(circuit: Circuit, form: Form | None) -> Formula:
    """Shorten each equation by itself, as a function of the signals that it reads."""
    expressions, covers, sources = {}, {}, {}
    names = alphabetical([*circuit.inputs, *circuit.definitions])
    rank = {name: rank for rank, name in enumerate(names)}
    for name, expression in circuit.definitions.items():
        signals = sorted(expression.signals, key=lambda signal: (rank[signal.name], signal.delay))
        # A cover writes its variables in the reverse order of a short formula's.
        signature = Signature(signals[::-1] if form else signals)
        function = MappingFunction.from_expression(signature.as_taps(expression))
        if form:
            covers[name], sources[name] = shortest_form(function, form), (function, signature)
        expressions[name] = signature.named(covers[name].expression() if form else _short(function))
    outputs, registers, wires = (
        {name: expressions[name] for name in part}
        for part in (circuit.outputs, circuit.registers, circuit.wires)
    )
    shorter = Circuit(outputs, registers, circuit.inputs, ones=circuit.ones, wires=wires)
    return Formula(shorter, expressions, covers, sources)
