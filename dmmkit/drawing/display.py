"""What Jupyter shows for machines and results: their text, and pictures as SVG."""

from collections.abc import Iterable, Sequence
from html import escape

from dmmkit.analysis.comparison import Comparison
from dmmkit.analysis.formula import Formula
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.drawing import formulas, pictures, shapes, views
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, marks
from dmmkit.drawing.pictures.comparison import compared, is_small, side_by_side
from dmmkit.drawing.pictures.states import overview, state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import LimitError
from dmmkit.extraction.result import Extraction

_FEW_STATES = 16  # A diagram of more states, under a formula's gates, would fill the screen.
_FITTED = '<svg style="max-width:100%;height:auto" '  # A wide picture shrinks to fit its cell.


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
            return _verdict_pictures(value)
        case Comparison():
            titles = "the first", "the second"
            return [pair_picture([value.first, value.second], titles, value.counterexample)]
        case Formula():
            return [machine_picture(value.function)]
        case _ if hasattr(value, "_pictures"):  # Runs and sweeps bring their own.
            return value._pictures()
        case Extraction():
            return [machine_picture(value.learned)]
    return ()


def machine_picture(machine: Machine) -> Group:
    """A machine's states or, if formulas define it, its gates above its states if they are few."""
    if machine.has_probabilities:
        return state_picture(views.state_diagram(machine, views.Options()))
    if not machine.is_symbolic:
        return overview(machine_graph(machine))
    gates = pictures.circuit.circuit(machine)
    if machine.n_states > _FEW_STATES or machine.is_combinational:
        return gates
    return shapes.stacked([gates, overview(machine_graph(machine))])


def pair_picture(machines: Sequence[Machine], titles: tuple[str, str], word: Word | None) -> Group:
    """Two machines and the `word` on which they differ, or one of two large and equal ones."""
    first, second = formulas.simplified(machines)
    if word is not None or all(is_small(machine_graph(machine)) for machine in (first, second)):
        return side_by_side(compared((first, second), titles, word), titles)
    return machine_picture(machines[0])


def _verdict_pictures(verdict: Verdict) -> list[Group]:
    """A small machine that was checked, with the states that merge marked."""
    machine, graph = verdict.machine, machine_graph(verdict.machine)
    if not is_small(graph):
        return []
    diagram = diagrams.whole(graph)
    if verdict.minimal is False and machine.is_deterministic and not machine.has_dont_cares:
        marks.mark_merges(diagram)
    return [state_picture(diagram)]
