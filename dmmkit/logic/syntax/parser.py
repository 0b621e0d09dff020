"""`parse`: from text to the machine that it defines.

One equation that reads one signal at several delays is a `MappingFunction`. One equation with no
delays, or any lists of truth-table rows, is a `Combinational` function of named inputs. Everything
else is a `Circuit`. A *tap* is a signal with a delay, such as `u3` or `y[k-3]`.

A `FormulaText` holds the text's `equations`, and the `inputs` and `outputs` that it declares. As
formulas are parsed, it notes the `places` of the signals, and `scanner.timed` if any has a delay.
An equation's `time` is 0 for a present value, 1 for a register's next value, and below 0 for a
start value such as `y[-2] = 1`. `Rows` is a right side that lists minterms, such as `m(0,2)`.
An equation's `head` and `begin` are where it and its formula start in the text. `other_names` is
the argument `names`, such as the signals of a machine with which this one is to be compared.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from string import ascii_uppercase
from typing import NamedTuple

from dmmkit.automata.names import unused_name
from dmmkit.errors import FormulaError, UsageError
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.flip_flops import FlipFlop, named_by, shown_as_outputs
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, Signature, alphabetical
from dmmkit.logic.syntax.expression import Expression, leaf
from dmmkit.logic.syntax.formula import FormulaText, Taps
from dmmkit.logic.syntax.minterms import Rows, rows_of
from dmmkit.logic.syntax.names import LETTER
from dmmkit.logic.syntax.statements import Statement

_LONE_FORMULA = re.compile(  # The words that are a formula by themselves.
    rf"(?i:true|false)|[01]|{LETTER}"
    rf"|({LETTER})(?:(?:_?[0-9]+|_[ktn]|[₀-₉ₖₜₙ]+)\1?)+"  # Taps of one letter, as in u3 and u0u1.
)
_PATTERN = re.compile(  # A regular expression that was typed without its prefix.
    r"(?=.*[01].*[01]|.*[*+?])[01()|*+?.\[\] ]+"  # Only bits and a pattern's signs: (0|1)*1.
    r"|(?=.*\|)(?=.*\*)[a-z()|*+?.]+"  # Letters with both | and *: a*|b.
    r"|(?=.*[a-z]{2})(?=.*\)\*)[a-z()|*+?.]+"  # Letters side by side, and a starred group: (ab)*.
)


def parse(
    text: str,
    depth: int | None = None,
    start: str | None = None,
    taps: Taps | None = None,
    *,
    names: Iterable[str] = (),
    infer_flip_flops: bool = True,
) -> MappingFunction | Circuit:
    """Read a Boolean formula, or the equations of a circuit.

    Parameters
    ----------
    text : str
        A formula such as `u2 ^ u0 u1` or `AB + A'C`, or equations such as `y = u ^ y[k-3]`.
    depth : int, optional
        The length of a function's window, if it is to be longer than the formula needs.
    start : str, optional
        The bits of the start state, oldest first. By default they are all 0.
    taps : mapping or str, optional
        A delay for each name, as in `"a=0,b=1"`. The names are then taps of one input.
    names : iterable of str, optional
        Words that are each one signal, even if they look like taps or products.
    infer_flip_flops : bool
        Whether equations for `JA` and `KA`, or the like, define a flip-flop `A`.

    Returns
    -------
    MappingFunction, Combinational or Circuit
        A function of one input's recent values; a function of named inputs; or, for several
        equations or delayed signals, a circuit.

    Raises
    ------
    FormulaError
        If the text cannot be read. The message shows the place.
    UsageError
        If `depth` or `taps` is given for a circuit.

    Examples
    --------
    >>> dmmkit.parse("u2 ^ u0 u1")
    <function of depth 3: u2 ^ u0 u1>
    >>> dmmkit.parse("AB + A'C").inputs
    ('A', 'B', 'C')
    >>> dmmkit.parse("y = u ^ y[k-3]").n_states
    8
    """
    source = FormulaText(text, taps, names)
    if not taps:
        _refuse_look_alikes(source)
    equations = source.equations
    is_lone = len(equations) == 1 and not equations[0].time  # One equation, and of no register.
    flip_flops = _flip_flops(source) if infer_flip_flops else []
    if flip_flops:
        registers = [each.name for each in flip_flops]  # Knowing these may split words otherwise.
        source = FormulaText(text, taps, source.other_names, flip_flops=registers)
        circuit = _circuit(source, flip_flops)
    elif not is_lone or source.outputs not in ((), (equations[0].name,)):
        circuit = _circuit(source)
    elif rows := rows_of(source.text, equations[0]):
        circuit = _combinational(source, {equations[0].name or "y": rows})
    else:
        expression = source.formula(equations[0])
        output = source.sole_output(expression)
        read = [name for name, _ in expression.signals]
        if _reads_one_window(source, read, output):
            return _function(source, expression, output, depth, start)
        if source.taps:
            raise source.second_input_error()
        if output in read or source.scanner.timed:
            circuit = Circuit({output: expression}, inputs=source.inputs or None)
        else:
            circuit = _combinational(source, {output: expression})
    if depth is not None or taps:
        raise UsageError(
            "--depth and --taps belong to a function of one input's window, and this is a circuit. "
            "Write its delays in the equations, as in a[k-2]."
        )
    circuit = circuit if start is None else circuit.starting_at(start)
    # Where there was a doubt, every command states the reading, which it finds in `read_as`.
    takes_y_for_output = not equations[0].name and circuit.has_feedback
    if flip_flops:
        driven = [f"{each.name} ({' and '.join(each.pins)})" for each in flip_flops]
        said = f"a circuit with {names_text('flip-flop', driven)}"
        circuit.read_as = circuit.reading.replace("a circuit", said, 1)
    elif source.names.guessed or source.digits_became_delays or takes_y_for_output:
        circuit.read_as = circuit.reading
    return circuit


def _function(
    source: FormulaText, expression: Expression, output: str, depth: int | None, start: str | None
) -> MappingFunction:
    """Make the function of a formula that reads the taps of one input."""
    name = expression.signals[0].name if expression.signals else "u"
    unnamed = expression.renamed(lambda signal: Signal("", signal.delay))
    function = replace(MappingFunction.from_expression(unnamed, depth, start), ports=(name, output))
    if source.digits_became_delays:
        vars(function)["read_as"] = (  # The function is frozen, so this cannot be assigned.
            f"Read as a function of one input, {name}, where a number is a delay. For "
            f"separate inputs, list them, as in f({name}1, {name}2) = …."
        )
    return function


def _flip_flops(source: FormulaText) -> list[FlipFlop]:
    """Find the flip-flops that equations such as `JA = …; KA = …` drive.

    `JA` and `KA` are the *pins* of the flip-flop `A`. A name that is defined, or is listed as an
    input, is no flip-flop. The flip-flops of one kind, such as JK, count only if the text reads one
    of them or lists it as an output.
    """
    equations = [each for each in source.equations if each.name and not each.is_at_fixed_time]
    taken = {*(each.name for each in equations), *source.inputs, *source.taps, *source.other_names}
    pins = [each for each in equations if not (each.time or rows_of(source.text, each))]
    found = named_by(dict.fromkeys(each.name for each in pins))
    if not (found := [each for each in found if each.name not in taken]):
        return []
    # Parse the text as if they were all flip-flops, to see which of them it reads.
    names = [each.name for each in found]
    trial = FormulaText(source.text, source.taps, source.other_names, flip_flops=names)
    for equation in equations:
        with suppress(FormulaError):  # It is reported when the equation is read in earnest.
            trial.formula(equation)
    used = {*source.outputs, *(name for name, _ in trial.places)}
    kinds = {each.kind for each in found if each.name in used}
    found = [each for each in found if each.kind in kinds]
    # Beside whole JK or SR flip-flops, one that has only half of its equations is a mistake.
    for equation, kind in product(pins, kinds & {"JK", "SR"}):
        other = kind.replace(equation.name[0], "") + equation.name[1:]  # KA for JA.
        for halved in named_by([equation.name, other]):
            if halved.kind == kind and other not in taken and halved.name in used - taken:
                raise source.error(equation.head, f"{equation.name} needs an equation for {other}.")
    return found


def _refuse_look_alikes(source: FormulaText) -> None:
    """Refuse a regular expression or a mistyped name, which would parse as some formula."""
    text = source.text.strip()
    if _PATTERN.fullmatch(text):
        advice = f"Write 'regex:{text[:40]}'"
        if "+" in text:
            advice += ", or with textbook: if + is union"
        raise FormulaError(f"{text[:40]!r} looks like a pattern, not a formula. {advice}.")
    is_word = re.fullmatch(r"\w+", text) and not _LONE_FORMULA.fullmatch(text)
    if is_word and not source.names.is_given(text):
        raise FormulaError(
            f"{text[:40]!r} is no file, built-in name or formula. A lone word is a formula "
            f"only if it is a tap such as u3; to mean a formula, write 'y = {text[:40]}'."
        )


def _reads_one_window(source: FormulaText, read: Sequence[str], output: str) -> bool:
    """Whether a lone equation that reads these names is a function of one input's window."""
    has_several_inputs = len({name.lower() for name in read}) > 1
    if has_several_inputs or output in read or (read and not source.scanner.timed):
        return False
    if len(source.other_names) > 1 and set(read).intersection(source.other_names):
        return False  # It reads one of the several inputs of the machine that it is compared with.
    # `inputs u` asks for a circuit, but the argument in `f(u) = u0 ^ u1` does not.
    return not source.inputs or (source.scanner.timed and len(source.equations[0].inputs) == 1)


def _combinational(source: FormulaText, equations: dict[str, Expression | Rows]) -> Combinational:
    """Make the function of equations with no delays, each a formula or a list of rows."""
    lists = [each for each in equations.values() if isinstance(each, Rows)]
    formulas = {name: each for name, each in equations.items() if isinstance(each, Expression)}
    inputs = source.inputs or alphabetical(n for e in formulas.values() for n, _ in e.signals)
    if lists and not source.inputs:
        width = max(rows.width for rows in lists)
        letters = [letter for letter in ascii_uppercase if letter not in equations]
        if formulas or width > len(letters):
            raise FormulaError("Name the inputs that number the rows, as in F(A,B,C) = m(0,2).")
        inputs = tuple(letters[:width])
    signature = Signature.of_columns(inputs)  # It numbers the inputs as the taps of a window.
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


class _Definitions(NamedTuple):
    """A text's equations, sorted by what they define."""

    present: dict[str, Expression | Rows]
    """The present value of each output, and of each *wire*, which is an internal signal."""
    registers: dict[str, Expression]
    """The next value of each register."""
    starts: list[Statement]
    """The equations that give start values."""


def _circuit(source: FormulaText, flip_flops: Sequence[FlipFlop] = ()) -> Circuit:
    """Join the equations into a circuit, in which each flip-flop is a register."""
    present, registers, starts = _definitions(source, flip_flops)
    formulas = {name: each for name, each in present.items() if isinstance(each, Expression)}
    if any(isinstance(each, Rows) for each in present.values()):
        if registers or starts:
            raise FormulaError("Lists of rows give a combinational function, with no registers.")
        table = _combinational(source, _with_dont_cares(present, source.outputs))
        return table.with_ports(inputs=table.inputs, outputs=source.outputs or table.output_names)
    ones = _starting_at_one(source, starts)
    # A name has one role. So `outputs q; q+ = a` is read as `q = q_reg; q_reg+ = a`.
    for name in [name for name in source.outputs if name in registers]:
        taken = [*source.names.given, *(signal.name for signal in source.places)]
        register = Signal(unused_name(f"{name}_reg", taken))
        registers[register.name] = registers.pop(name)
        formulas[name] = leaf(register)  # This expression just reads the register.
        if Signal(name) in ones:
            ones[register] = ones.pop(Signal(name))
    # Unless the text lists its outputs, they are all the present values but flip-flops' pins.
    pins = {pin for each in flip_flops for pin in each.pins}
    output_names = source.outputs or [name for name in formulas if name not in pins]
    outputs = {name: formulas.pop(name) for name in output_names}  # Those left are wires.
    if not outputs:  # It is a counter, whose outputs show its flip-flops.
        outputs = shown_as_outputs(each.name for each in flip_flops)
    circuit = Circuit(outputs, registers, inputs=source.inputs or None, ones=ones, wires=formulas)
    for signal, statement in ones.items():
        if signal not in circuit.ones:  # A circuit keeps only the start values of bits it stores.
            raise source.error(statement.head, f"the circuit does not store {signal}.")
    return circuit


def _definitions(source: FormulaText, flip_flops: Sequence[FlipFlop]) -> _Definitions:
    """Parse and sort the equations. Each needs a name of its own, and each output an equation."""
    present: dict[str, Expression | Rows] = {}
    registers = {each.name: each.next_value() for each in flip_flops}
    starts: list[Statement] = []
    for equation in source.equations:
        name = equation.name
        if not name:
            message = "beside other equations this needs a name: y = …, or for a register q+ = …."
            raise source.error(equation.begin, message)
        # A start value is `y[-2] = 1`, or `c[0] = 1` for a register. Otherwise y[0] is the present.
        if equation.is_at_fixed_time and (equation.time < 0 or name in source.registers):
            starts.append(equation)
        elif equation.time not in (0, 1):
            message = "write an output at the present, as y[k], and a register as c[k+1]."
            raise source.error(equation.head, message)
        elif name in present or name in registers:
            raise source.error(equation.head, f"{name} is defined twice.")
        elif equation.time == 1:
            registers[name] = source.formula(equation)
        else:
            present[name] = rows_of(source.text, equation) or source.formula(equation)
    for name in source.outputs:
        if name not in present and name not in registers:
            raise FormulaError(f"{name} is listed as an output, but no equation defines it.")
    return _Definitions(present, registers, starts)


def _starting_at_one(source: FormulaText, starts: list[Statement]) -> dict[Signal, Statement]:
    """Find the stored bits that start at 1, each with the equation that says so."""
    ones = {}
    for statement in starts:
        if (start := source.formula(statement)).operator != "constant":
            raise source.error(statement.begin, "a signal starts at 0 or at 1.")
        if start.value == 1:
            ones[Signal(statement.name, delay=-statement.time)] = statement
    return ones


def _with_dont_cares(
    equations: dict[str, Expression | Rows], outputs: Sequence[str]
) -> dict[str, Expression | Rows]:
    """Read the `d` of `F = Σ(1,3); d = Σ(0)` as F's don't-cares, unless it must be an output."""
    match list(equations.items()):
        case [(name, Rows() as rows), ("d" | "dc", Rows() as free)] if (
            name not in ("a", "b", "c")  # After one of these, d is the next output.
            and {"d", "dc"}.isdisjoint(outputs)
            and free.inputs in ((), rows.inputs)
            and set(rows.listed).isdisjoint(free.listed)
        ):
            return {name: rows._replace(free=sorted({*rows.free, *free.listed}))}
    return equations
