"""`formula`: a machine as a short formula, as equations, or in a shortest two-level form."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Unpack

from dmmkit import automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import minimize
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signature, alphabetical
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.two_level import FORM_TITLES, Form, TwoLevel, shortest_form
from dmmkit.support.notebook import Displayable
from dmmkit.support.phrases import counted

if TYPE_CHECKING:
    from sympy import Basic

_QUICK_TAPS = 7  # Shortest two-level forms of so few take a hundredth of a second.


@dataclass(frozen=True, repr=False)
class Formula(Displayable):
    function: MappingFunction | Circuit
    """The machine that the formula defines."""
    expressions: dict[str, Expression] = field(compare=False)
    """The right side of each equation."""
    covers: dict[str, TwoLevel] = field(default_factory=dict, compare=False)
    """Those of a two-level form."""
    note: str = field(default="", compare=False)

    @property
    def _is_bare(self) -> bool:
        is_function = isinstance(self.function, MappingFunction | Combinational)
        return is_function and len(self.expressions) == 1

    @property
    def formula(self) -> str:
        """`dmmkit.parse(formula, depth=depth, start=start)` reads it back."""
        return str(*self.expressions.values()) if self._is_bare else str(self.function)

    @property
    def latex(self) -> str:
        if self._is_bare:
            return next(iter(self.expressions.values())).to_latex()
        return self.function.to_latex()

    @property
    def sympy(self) -> "Basic | dict[str, Basic]":
        """For several equations, the right side of each."""
        found = {n: logic.syntax.sympy_form.to_sympy(e) for n, e in self.expressions.items()}
        return next(iter(found.values())) if self._is_bare else found

    @property
    def depth(self) -> int | None:
        return self.function.depth if isinstance(self.function, MappingFunction) else None

    @property
    def start(self) -> str | None:
        """A function's start window. Equations state their own start."""
        return self.function.start if isinstance(self.function, MappingFunction) else None

    @property
    def terms(self) -> int | None:
        return sum(cover.terms for cover in self.covers.values()) if self.covers else None

    @property
    def literals(self) -> int:
        return sum(expression.n_taps for expression in self.expressions.values())

    @property
    def exact(self) -> bool:
        """Whether each equation is proved to be a shortest one of its form."""
        return bool(self.covers) and all(cover.exact for cover in self.covers.values())

    def to_json(self) -> dict[str, object]:
        keys = ["formula", "depth", "start", "latex"] + ["terms", "literals", "exact"] * bool(
            self.covers
        )
        values = {key: getattr(self, key) for key in keys}
        if self.covers and not self._is_bare:
            values["outputs"] = [
                {"name": name, "formula": str(self.expressions[name])}
                | {key: getattr(cover, key) for key in ("terms", "literals", "exact")}
                for name, cover in self.covers.items()
            ]
        return values

    def __str__(self) -> str:
        lines = [self.note] * bool(self.note) + self.formula.split("; ")
        if isinstance(function := self.function, MappingFunction):
            start = (
                function.start if "1" in function.start or 0 < function.depth <= 64 else "all zeros"
            )
            lines.append(f"Depth {function.depth:,}; start window {start}.")
        if self.covers:
            title = FORM_TITLES[next(iter(self.covers.values())).form]
            size = f"{counted(self.terms or 0, 'term')}, {counted(self.literals, 'literal')}"
            each = "" if len(self.covers) == 1 else " for each"
            lines.append(
                f"A shortest {title}{each}: {size}."
                if self.exact
                else f"A short {title}{each}: {size}. A limit was met, so there may be a shorter."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Formula({self.formula!r})"


@takes_reading
def formula(
    machine: MachineLike, *, form: Form | None = None, **reading: Unpack[Reading]
) -> Formula:
    """A short formula of least depth or, for a machine that needs them, equations with feedback.

    With `form`, a shortest sum of products (`sop`) or product of sums (`pos`).
    """
    if form not in (None, *FORM_TITLES):
        raise UsageError(unknown("form", form, FORM_TITLES))
    named = resolve.deterministic(machine, **reading)
    found = named if isinstance(named, MappingFunction | Circuit) else _logic_of(named)
    if isinstance(found, MappingFunction):
        if form and found.columns:
            return _of_combinational(Combinational.of(found), form)
        return _of_function(found, form)
    note = found.reading if found.was_ambiguous else ""
    if named.kind != "mealy" and found.has_feedback:
        note = "The machine needs feedback. Its equations give no output for the empty string."
    if isinstance(found, Combinational):
        return replace(_of_combinational(found, form or "sop"), note=note)
    return replace(_of_circuit(found, form), note=note)


def _logic_of(machine: Machine) -> MappingFunction | Circuit:
    minimal = minimize(machine).filled(0).listed()
    is_binary = set(minimal.alphabet) == {"0", "1"} >= set(minimal.output_alphabet)
    if is_binary and automata.definite.definite_order(minimal) is not None:
        return logic.from_automaton.function_of(minimal)
    return logic.sequential.equations.with_feedback(minimal)


def _of_function(function: MappingFunction, form: Form | None) -> Formula:
    covers = {"y": shortest_form(function, form)} if form else {}
    expression = covers["y"].expression() if form else _short(function)
    if function.has_dont_cares:
        function = MappingFunction.from_expression(expression, function.depth, function.start)
    function = function.with_window(function.order)
    if function.built is None:
        return Formula(function, {"y": function.expression}, covers)
    return Formula(replace(function, written=expression), {"y": expression}, covers)


def _short(function: MappingFunction) -> Expression:
    """As written, unless one with fewer literals is found."""
    if not function.has_dont_cares:
        function = function.with_window(function.order).shortened()
    found = [function.expression]
    if len(found[0].signals) <= _QUICK_TAPS and function.built is not None:
        found += [shortest_form(function, form).expression() for form in FORM_TITLES]
    return min(found, key=lambda expression: expression.literals)


def _of_combinational(table: Combinational, form: Form) -> Formula:
    covers = {name: shortest_form(function, form) for name, function in table.functions.items()}
    shortest = Combinational(
        table.inputs,
        {
            name: MappingFunction.from_expression(cover.expression())
            for name, cover in covers.items()
        },
    )
    return Formula(shortest, shortest.outputs, covers)


def _of_circuit(circuit: Circuit, form: Form | None) -> Formula:
    """Each equation by itself, over the signals that it reads."""
    expressions, covers = {}, {}
    rank = {name: rank for rank, name in enumerate(alphabetical(circuit.depths))}
    for name, expression in (circuit.outputs | circuit.registers).items():
        signals = sorted(expression.signals, key=lambda signal: (rank[signal.name], signal.delay))
        signature = Signature(signals[::-1] if form else signals)  # So that terms come in order.
        function = MappingFunction.from_expression(signature.as_taps(expression))
        if form:
            covers[name] = shortest_form(function, form)
        expressions[name] = signature.named(covers[name].expression() if form else _short(function))
    outputs, registers = (
        {n: expressions[n] for n in part} for part in (circuit.outputs, circuit.registers)
    )
    return Formula(Circuit(outputs, registers, circuit.inputs, circuit.ones), expressions, covers)
