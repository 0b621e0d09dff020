"""Text → a function of a window, a combinational function or a circuit."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from dmmkit.errors import FormulaError, UsageError
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, Signature, alphabetical
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.syntax.formula import (
    FormulaText,
    Taps as Taps,
    parse_expression as parse_expression,
)
from dmmkit.logic.syntax.minterms import Rows, rows_of
from dmmkit.logic.syntax.names import LETTER
from dmmkit.logic.syntax.statements import Statement

_TAPS_OF_ONE_LETTER = re.compile(
    rf"(?i:true|false)|[01]|{LETTER}|({LETTER})(?:(?:_?[0-9]+|_[ktn]|[₀-₉ₖₜₙ]+)\1?)+"
)
# Only constants and a pattern's signs, or a `*` beside a `|` or beside letters that need none.
_PATTERN = re.compile(
    r"(?=.*[01].*[01]|.*[*+?])[01()|*+?.\[\] ]+"
    r"|(?:(?=.*\|)(?=.*\*)|(?=.*[a-z]{2})(?=.*\)\*))[a-z()|*+?.]+"
)


def parse(
    text: str,
    depth: int | None = None,
    start: str | None = None,
    taps: Taps | None = None,
    *,
    names: Iterable[str] = (),
) -> MappingFunction | Circuit:
    """Read a formula such as `u2 ^ u0 u1` or `AB + A'C`, or equations such as `y = u ^ y[k-3]`.

    Each of the `names` is one signal, even if it looks like a tap or a product.
    """
    source = FormulaText(text, taps, names)
    if not taps:
        _refuse_look_alikes(source)
    found = _circuit(source) if _is_circuit(source.statements) else _one_equation(source)
    if isinstance(found, Expression):
        return MappingFunction.from_expression(found, depth, start)
    if depth is not None or taps:
        raise UsageError(
            "--depth and --taps belong to a function of one input's window, and this is a circuit. "
            "Write its delays in the equations, as in a[k-2]."
        )
    found = found if start is None else found.starting_at(start)
    found.was_ambiguous = source.names.guessed
    return found


def _refuse_look_alikes(source: FormulaText) -> None:
    text = source.text.strip()
    if _PATTERN.fullmatch(text):
        raise FormulaError(
            f"{text[:40]!r} looks like a pattern, not a formula. Write 'regex:{text[:40]}'"
            + (", or with textbook: if + is union." if "+" in text else ".")
        )
    is_word = re.fullmatch(r"\w+", text) and not _TAPS_OF_ONE_LETTER.fullmatch(text)
    if is_word and not source.names.is_given(text):
        raise FormulaError(
            f"{text[:40]!r} is no file, built-in name or formula. A lone word is a formula "
            f"only if it is a tap such as u3; to mean a formula, write 'y = {text[:40]}'."
        )


def _is_circuit(statements: Sequence[Statement]) -> bool:
    equations = [each for each in statements if not each.is_declaration]
    return len(equations) != 1 or equations[0].time != 0


def _one_equation(source: FormulaText) -> Expression | Circuit:
    """An expression if it is a function of one input's window."""
    statement = source.statements[-1]
    if rows := rows_of(source.text, statement):
        return _combinational(source, {statement.name or "y": rows})
    expression = source.formula(statement)
    read = {name for name, _ in expression.signals}
    output = source.sole_output(expression)
    one_input = len({name.lower() for name in read}) <= 1
    # The argument in `f(u) = u0 ^ u1` declares nothing, unlike a statement of the inputs.
    one_input &= not source.declared or (source.timed and len(statement.declared) == 1)
    one_input &= not (len(source.beside) > 1 and read.intersection(source.beside))
    if one_input and output not in read and (source.timed or not read):
        return expression.renamed(lambda signal: Signal("", signal.delay))
    if source.taps:
        raise source.second_input()
    if output not in read and not source.timed:
        return _combinational(source, {output: expression})
    return Circuit({output: expression}, inputs=source.declared or None)


def _combinational(source: FormulaText, equations: dict[str, Expression | Rows]) -> Combinational:
    lists = [each for each in equations.values() if isinstance(each, Rows)]
    formulas = {name: each for name, each in equations.items() if isinstance(each, Expression)}
    inputs = source.declared or alphabetical(n for e in formulas.values() for n, _ in e.signals)
    if lists and not source.declared:
        width = max(rows.width for rows in lists)
        letters = [letter for letter in ascii_uppercase if letter not in equations]
        if formulas or width > len(letters):
            raise FormulaError("Name the inputs that number the rows, as in F(A,B,C) = m(0,2).")
        inputs = tuple(letters[:width])
    signature = Signature.of_columns(inputs)

    for signal in (signal for each in formulas.values() for signal in each.signals):
        if signal not in signature.position:
            raise FormulaError(f"{signal} is not among the inputs, {', '.join(inputs)}.")

    def function(equation: Expression | Rows) -> MappingFunction:
        if isinstance(equation, Expression):
            return MappingFunction.from_expression(signature.as_taps(equation), len(inputs))
        written, free = map(signature.as_taps, equation.expressions(inputs))
        with bdd.limited():
            ones = written.to_bdd() & ~free.to_bdd()
        return MappingFunction.from_bdd(ones, len(inputs), written=written, dont_care=free.to_bdd())

    return Combinational(inputs, {name: function(each) for name, each in equations.items()})


def _circuit(source: FormulaText) -> Circuit:
    outputs: dict[str, Expression | Rows] = {}
    registers: dict[str, Expression] = {}
    starts: list[Statement] = []
    for statement in source.statements:
        name = statement.name
        if statement.is_declaration:
            continue
        if not name:
            message = "beside other equations this needs a name: y = …, or for a register q+ = …."
            raise source.error(statement.begin, message)
        if statement.is_at_fixed_time and (statement.time or source.is_register(name)):
            starts.append(statement)
        elif statement.time not in (0, 1):
            message = "write an output at the present, as y[k], and a register as c[k+1]."
            raise source.error(statement.head, message)
        elif name in outputs or name in registers:
            raise source.error(statement.head, f"{name} is defined twice.")
        elif statement.time:
            registers[name] = source.formula(statement)
        else:
            outputs[name] = rows_of(source.text, statement) or source.formula(statement)
    formulas = {name: each for name, each in outputs.items() if isinstance(each, Expression)}
    if len(formulas) < len(outputs):
        if registers or starts:
            raise FormulaError("Lists of rows give a combinational function, with no registers.")
        return _combinational(source, _with_dont_cares(outputs))
    ones = {Signal(each.name, -each.time): each for each in starts if _start_bit(source, each)}
    circuit = Circuit(formulas, registers, source.declared or None, ones)
    for signal in ones.keys() - circuit.ones:
        raise source.error(ones[signal].head, f"the circuit does not store {signal}.")
    return circuit


def _with_dont_cares(equations: dict[str, Expression | Rows]) -> dict[str, Expression | Rows]:
    """In `F = Σ(1,3); d = Σ(0)` the second lists don't-cares, and is no output."""
    match list(equations.items()):
        case [(name, Rows() as rows), ("d" | "dc", Rows() as free)] if (
            name not in ("a", "b", "c")
            and free.inputs in ((), rows.inputs)
            and set(rows.listed).isdisjoint(free.listed)
        ):
            return {name: rows._replace(free=sorted({*rows.free, *free.listed}))}
    return equations


def _start_bit(source: FormulaText, statement: Statement) -> int:
    value = source.formula(statement)
    if value.operator != "constant":
        raise source.error(statement.begin, "a signal starts at 0 or at 1.")
    return value.value
