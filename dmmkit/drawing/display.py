"""What Jupyter shows for machines and results."""

from collections.abc import Iterator
from html import escape
from typing import Any

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import Comparison
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.automaton import Automaton
from dmmkit.drawing import shapes
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.circuit import circuit
from dmmkit.drawing.pictures.comparison import is_small, side_by_side
from dmmkit.drawing.pictures.glance import compact, glance
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.drawing.walkers import walker

_DIAGRAM_DEPTH = 4
_FITTED = '<svg style="max-width:100%;height:auto" '


def mime_bundle(value: Any) -> dict[str, str]:
    """A machine's picture, or a result's text and pictures. If that fails, Jupyter shows `repr`."""
    try:
        if isinstance(value, Automaton) or resolve.is_function(value):
            return {"image/svg+xml": svg_text(_machine(value)), "text/plain": repr(value)}
        plain = str(value)
        pictures = [svg_text(picture).replace("<svg ", _FITTED, 1) for picture in _pictures(value)]
    except Exception:
        return {}
    words = f'<pre style="white-space:pre-wrap">{escape(plain)}</pre>'
    return {"text/html": words + "".join(pictures), "text/plain": plain}


def _machine(machine: Any) -> Group:
    if not resolve.is_function(machine):
        return glance(walker(machine))
    if machine.depth > _DIAGRAM_DEPTH:
        return circuit(machine)
    return shapes.stacked([circuit(machine), glance(walker(machine))], 16)


def _pictures(result: Any) -> Iterator[Group]:
    if isinstance(result, Verdict):
        states = walker(result.machine)
        if is_small(states):
            diagram = diagrams.whole(states)
            if result.minimal is False:
                diagrams.mark_merges(diagram)
            yield state_picture(diagram)
    elif isinstance(result, Comparison):
        yield from _pair([result.first, result.second], ("the first", "the second"), result)
    elif type(result).__name__ == "Sweep":  # Told by name, to keep experiments out of the imports.
        from dmmkit.experiments.reports.sweep_report import sweep_plots

        yield from (shapes.captioned(plot.picture, [plot.caption]) for plot in sweep_plots(result))
    elif getattr(result, "target", None) is not None and hasattr(result, "learned"):
        yield from _pair([result.learned, result.target], ("learned", "target"), result)
    elif (machine := getattr(result, "learned", getattr(result, "function", None))) is not None:
        yield _machine(machine)


def _pair(machines: list[Any], titles: tuple[str, str], result: Any) -> Iterator[Group]:
    first, second = compact(machines)
    if result.counterexample is not None or all(is_small(walker(m)) for m in (first, second)):
        yield side_by_side((first, second), titles, result.counterexample)
    else:
        yield _machine(machines[0])
