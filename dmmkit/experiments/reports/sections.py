"""The parts that a run's page and a network's page share: machines, formulas and the model.

A page shows one machine, or a learned machine beside its target. Above their diagrams stands the
stepper, a control that takes a typed string and marks the state of each machine, symbol by symbol.
A machine that is too large to draw whole is drawn only along one string, or as an overview.
A function reads a window of its last inputs. Its `root` is its decision diagram.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.drawing import shapes
from dmmkit.drawing.formulas import on_same_inputs, simplified
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, marks, network
from dmmkit.drawing.pictures.circuit import circuit
from dmmkit.drawing.pictures.comparison import compared, is_small
from dmmkit.drawing.pictures.karnaugh import karnaugh
from dmmkit.drawing.pictures.states import overview, state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts
from dmmkit.experiments.reports.stepper import stepper_data
from dmmkit.models.architecture import DrawableModel
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel

_FORMULA_LITERALS = 200
"""A formula with more literals than this fills several lines, and nobody would read it."""
_EQUATION_CHARACTERS = 1600
"""The same bound for a circuit's equations, at about eight characters to a literal."""
_HALF_PAGE = 480
"""Two diagrams that are wider than this, in points, must shrink to stand side by side."""
_WIDE_RATIO = 2.4
"""If they are also this many times as wide as tall, they fit better one above the other."""


class Figure(NamedTuple):
    title: str
    picture: Group | None
    caption: str = ""
    machine: int | None = None
    """For a state diagram, which machine the stepper should follow on it."""


class Role(NamedTuple):
    """A machine, and what a page calls it."""

    machine: Machine
    title: str
    in_sentence: str


class Stepping(NamedTuple):
    """What the stepper needs, and the diagrams and notes that stand under it."""

    data: dict[str, object]
    """The machines as JSON data, for the stepper's script."""
    first: MachineGraph
    """The first machine, as it is drawn."""
    figures: list[Figure]
    notes: Sequence[str] = ()
    more: Sequence[Figure] = ()
    """The diagrams that come after the notes."""

    @property
    def wide(self) -> bool:
        """Whether the two diagrams should stand one above the other. A size is width + height·j."""
        sizes = [figure.picture.size for figure in self.figures if figure.picture]
        return len(sizes) > 1 and all(
            size.real > max(_WIDE_RATIO * size.imag, _HALF_PAGE) for size in sizes
        )


def model_sections(
    model: Model | None, roles: Sequence[Role], failure: Word | None, example: Word
) -> dict[str, Any]:
    """Return what `model.html.j2` shows of any model. The first role is the model's machine.

    `failure` is a counterexample, if there is one, and `example` is a string to show otherwise.
    """
    stepping = _stepping(roles, failure, example)
    hidden, layers = list[Figure](), list[Figure]()
    if stepping and isinstance(model, StatefulModel):
        caption = (
            "On their two principal axes, after each prefix of some random strings, and marked by "
            f"the state of {roles[0].in_sentence}."
        )
        draw = partial(run_charts.hidden_state_chart, model, stepping.first)
        hidden = [_from_plugin("Hidden states", draw, caption)]
    if isinstance(model, DrawableModel):
        layers = [_from_plugin("Layers and weights", lambda: network.network(model.architecture()))]
    written = {"formulas": _formulas(roles), "logic": [*_logic(roles)]}
    return {"stepping": stepping, "hidden": hidden, "layers": layers, **written}


def _stepping(roles: Sequence[Role], failure: Word | None, example: Word) -> Stepping | None:
    """Draw one machine or two, or return None if they are too large.

    The stepper opens with the string `failure`, whose path is marked, or else with the `example`.
    """
    try:
        machines = simplified([role.machine for role in roles])
        machines = [*on_same_inputs(*machines)] if len(machines) > 1 else machines
        graphs = list(map(machine_graph, machines))
    except LimitError:
        return None
    titles, small = [role.title for role in roles], all(map(is_small, graphs))
    data = stepper_data(graphs, titles, example if failure is None else failure)
    if len(roles) == 1 and failure is not None:
        [graph] = graphs
        diagram = diagrams.whole(graph) if small else diagrams.along(graph, failure, radius=0)
        marks.mark_word(diagram, failure)
        return Stepping(data, graph, [Figure(titles[0], state_picture(diagram), machine=0)])
    if len(roles) == 1 or (failure is None and not small):
        title = titles[0]
        if len(roles) > 1:  # With no counterexample, the two machines are taken to be equivalent.
            title += f", and the same as {roles[1].in_sentence}"
        return Stepping(data, graphs[0], [Figure(title, overview(graphs[0]), machine=0)])
    # It gets the machines and not their graphs, so that a circuit's legend can name its bits.
    names = roles[0].in_sentence, roles[1].in_sentence
    panels, legend, notes = compared((machines[0], machines[1]), titles=names, word=failure)
    suffix = "" if small else ", along the counterexample"
    figures = [Figure(titles[i] + suffix, panel, machine=i) for i, panel in enumerate(panels)]
    more = [Figure("Short names", shapes.stacked(legend, align="left"))] if legend else []
    if not small:
        more.append(Figure(titles[0], overview(graphs[0]), machine=0))
    return Stepping(data, graphs[0], figures, notes, more)


def _formulas(roles: Sequence[Role]) -> list[tuple[str, str | None, str]]:
    """List each machine that has a formula: its title, the formula if short, and a remark."""
    rows: list[tuple[str, str | None, str]] = []
    for machine, title, _ in roles:
        if (function := machine.as_function()) is not None:
            remark = f"depth {function.depth}"
            if function.start_window:
                remark += f", from the start window {function.start}"
            rows.append((title, function.brief(_FORMULA_LITERALS), remark))
        elif (text := machine.formula_text()) is not None:
            rows.append((title, text if len(text) <= _EQUATION_CHARACTERS else None, ""))
    return rows


def _logic(roles: Sequence[Role]) -> Iterator[Figure]:
    """Draw the first machine's gates and Karnaugh map, if it is written as a formula."""
    first, last = roles[0], roles[-1]
    function, other = first.machine.as_function(), last.machine.as_function()
    if (written := function or first.machine.as_circuit()) is not None:
        yield Figure(f"{first.title}, as a sequential machine", circuit(written, captioned=False))
    if function is not None and other is not None and other.root != function.root:
        picture = karnaugh(function, other, (first.in_sentence, last.in_sentence))
        yield Figure("The windows on which they differ", picture)
    elif function is not None:
        yield Figure("Its windows", karnaugh(function))


def _from_plugin(title: str, draw: Callable[[], Group], caption: str = "") -> Figure:
    """Draw with a model's optional methods. A fault in them must not cost the whole page."""
    try:
        return Figure(title, draw(), caption)
    except Exception as error:
        return Figure(title, None, f"This could not be drawn: {type(error).__name__}: {error}")
