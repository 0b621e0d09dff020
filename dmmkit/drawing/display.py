"""What Jupyter shows for machines and results."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Protocol, runtime_checkable

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import Comparison
from dmmkit.analysis.formula import Formula
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.drawing import pictures, shapes
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.comparison import is_small, side_by_side
from dmmkit.drawing.pictures.overview import overview, simplified
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import LimitError
from dmmkit.extraction.result import Extraction
from dmmkit.logic.circuit import Circuit

_FEW_STATES = 16
"""Up to this, equations are shown with their state diagram."""
_FITTED = '<svg style="max-width:100%;height:auto" '


@runtime_checkable
class Illustrated(Protocol):
    """A result of a package that builds on this one, which so brings its own pictures."""

    def pictures(self) -> Iterable[Group]: ...


def mime_bundle(value: object) -> dict[str, str]:
    """A machine's picture, or a result's text and pictures. Past a limit, the text alone."""
    plain = repr(value) if isinstance(value, Machine) else str(value)
    try:
        drawn = [svg_text(picture) for picture in _pictures(value)]
    except LimitError:
        return {"text/plain": plain}
    if isinstance(value, Machine):
        return {"image/svg+xml": drawn[0], "text/plain": plain}
    words = f'<pre style="white-space:pre-wrap">{escape(plain)}</pre>'
    fitted = (each.replace("<svg ", _FITTED, 1) for each in drawn)
    return {"text/html": words + "".join(fitted), "text/plain": plain}


def _pictures(value: object) -> Iterable[Group]:
    match value:
        case Machine():
            return [machine_picture(value)]
        case Verdict():
            return _merging(value)
        case Comparison():
            titles = "the first", "the second"
            return [pair_picture([value.first, value.second], titles, value.counterexample)]
        case Formula():
            return [machine_picture(value.function)]
        case Extraction():
            return [machine_picture(value.learned)]
        case Illustrated():
            return value.pictures()
    return ()


def machine_picture(machine: Machine) -> Group:
    if not (resolve.is_function(machine) or isinstance(machine, Circuit)):
        return overview(machine_graph(machine))
    gates = pictures.circuit.circuit(machine)
    if machine.n_states > _FEW_STATES or (isinstance(machine, Circuit) and not machine.stored):
        return gates
    return shapes.stacked([gates, overview(machine_graph(machine))], 16)


def pair_picture(machines: Sequence[Machine], titles: tuple[str, str], word: Word | None) -> Group:
    """Two machines and the `word` on which they differ, or one of two large and equal ones."""
    first, second = simplified(machines)
    if word is not None or all(is_small(machine_graph(machine)) for machine in (first, second)):
        return side_by_side((first, second), titles, word)
    return machine_picture(machines[0])


def _merging(verdict: Verdict) -> list[Group]:
    states = machine_graph(verdict.machine)
    if not is_small(states):
        return []
    diagram = diagrams.whole(states)
    if verdict.minimal is False and states.kind != "nfa" and not verdict.machine.has_dont_cares:
        diagrams.mark_merges(diagram)
    return [state_picture(diagram)]
