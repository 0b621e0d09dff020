"""Writing a circuit as equations, such as `y = q; q[k+1] = q ^ a`, in plain text or in LaTeX.

`[k+1]` marks a register's next value, and `[k-2]` a signal's value two steps ago. If any signal is
read with a delay, present values are marked `[k]` too. `q[0] = 1` gives a start value.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dmmkit.logic.signals import Signal, alphabetical
from dmmkit.logic.syntax.expression import Expression, leaf

if TYPE_CHECKING:
    from dmmkit.logic.circuit import Circuit


def text(circuit: "Circuit") -> str:
    """Write text that `dmmkit.parse` reads back as this circuit."""
    declarations = []
    if _must_declare_inputs(circuit):
        declarations.append(f"inputs {', '.join(circuit.inputs)}")
    if circuit.wires:  # These inner signals have equations too, and would be read as outputs.
        declarations.append(f"outputs {', '.join(circuit.outputs)}")
    return "; ".join([*declarations, *equations(circuit)])


def equations(circuit: "Circuit", latex: bool = False) -> Iterator[str]:
    """Write the definitions, and then a start value for each stored bit that starts at 1."""
    timed = any(circuit.depths.values())  # `depths` has each signal's longest delay.
    write = Expression.to_latex if latex else Expression.text

    def at(name: str, time: str) -> str:
        return write(leaf(Signal(name)), timed=False) + (f"_{{{time}}}" if latex else f"[{time}]")

    for name, expression in circuit.definitions.items():
        head = at(name, "k+1") if name in circuit.registers else write(leaf(Signal(name)), timed)
        yield f"{head} = {write(expression, timed)}"
    for signal in circuit.stored:  # They are the registers, and past values such as u[k-2].
        if signal in circuit.ones:
            yield f"{at(signal.name, str(-signal.delay))} = 1"


def _must_declare_inputs(circuit: "Circuit") -> bool:
    """Whether the equations alone would be read with other inputs, or as a function."""
    read = {name for each in circuit.definitions.values() for name, _ in each.signals}
    if alphabetical(read.intersection(circuit.inputs)) != circuit.inputs:
        return True
    if any(circuit.depths.values()):  # One output of one input's past would be read as a function.
        return len(circuit.inputs) == len(circuit.outputs) == 1 and not circuit.has_feedback
    # A long name could be read as a product of letters, and v as "or".
    return any(len(name) > 1 or name in "vV" for name in circuit.inputs)
