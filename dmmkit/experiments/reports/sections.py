"""The parts that a run's page and a network's page share: machines, formulas and the model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.drawing import shapes
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, network
from dmmkit.drawing.pictures.circuit import circuit
from dmmkit.drawing.pictures.comparison import compared, is_small
from dmmkit.drawing.pictures.karnaugh import karnaugh
from dmmkit.drawing.pictures.overview import overview, simplified
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts
from dmmkit.experiments.reports.stepper import stepper_data
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.models.architecture import DrawableModel
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel
from dmmkit.support import phrases

_FORMULA_LITERALS = 200
_WIDE, _HALF_PAGE = 2.4, 480
"""Diagrams that are this flat, and this many points wide, fit better one above the other."""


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
    """The diagrams that stand under the stepper, and those that follow."""

    figures: list[Figure]
    notes: list[str]
    more: list[Figure]
    data: dict[str, object]
    first: MachineGraph
    """The first machine, as it is drawn."""

    @property
    def wide(self) -> bool:
        sizes = [figure.picture.size for figure in self.figures if figure.picture]
        return len(sizes) > 1 and all(
            size.real > max(_WIDE * size.imag, _HALF_PAGE) for size in sizes
        )


def stepping(roles: Sequence[Role], failure: Word | None, example: Word) -> Stepping | None:
    """One machine or two, with the path of a string that shows a `failure`. None if too large."""
    try:
        graphs = [
            machine_graph(machine) for machine in simplified([role.machine for role in roles])
        ]
    except LimitError:
        return None
    titles, small = [role.title for role in roles], all(map(is_small, graphs))
    data = stepper_data(graphs, titles, example if failure is None else failure)
    if len(roles) == 1 and failure is not None:
        figure = Figure(titles[0], _with_path(graphs[0], failure), machine=0)
        return Stepping([figure], [], [], data, graphs[0])
    if len(roles) == 1 or (failure is None and not small):
        title = titles[0] + f", and the same as {roles[-1].in_sentence}" * (len(roles) > 1)
        return Stepping([Figure(title, overview(graphs[0]), machine=0)], [], [], data, graphs[0])
    panels, legend, notes = compared(
        (graphs[0].machine, graphs[1].machine),
        (roles[0].in_sentence, roles[1].in_sentence),
        failure,
    )
    suffix = ", along the counterexample" * (not small)
    figures = [Figure(titles[i] + suffix, panel, machine=i) for i, panel in enumerate(panels)]
    more = [Figure("Short names", shapes.stacked(legend, 16, 0))] if legend else []
    more += [] if small else [Figure(titles[0], overview(graphs[0]), machine=0)]
    return Stepping(figures, notes, more, data, graphs[0])


def _with_path(machine: MachineGraph, word: Word) -> Group:
    moves = machine.walk(word)
    diagram = diagrams.whole(machine) if is_small(machine) else diagrams.along(machine, moves, 0)
    diagrams.mark_path(diagram, moves)
    outcome = diagrams.outcome(machine, word, moves)
    diagram.notes.insert(0, f"The path of {phrases.word_text(word, 60)}: the machine {outcome}.")
    return state_picture(diagram)


def formulas(roles: Sequence[Role]) -> list[tuple[str, str | None, str]]:
    """For each machine that has one: its title, its formula if that is short, and a remark."""
    rows: list[tuple[str, str | None, str]] = []
    for machine, title, _ in roles:
        if isinstance(machine, MappingFunction):
            start = f", from the start window {machine.start}" * ("1" in machine.start)
            rows.append((title, machine.brief(_FORMULA_LITERALS), f"depth {machine.depth}{start}"))
        elif isinstance(machine, Circuit):
            text = "; ".join(machine.equations())
            rows.append((title, text if len(text) <= 8 * _FORMULA_LITERALS else None, ""))
    return rows


def logic(roles: Sequence[Role]) -> Iterator[Figure]:
    (machine, title, name), (other, _, other_name) = roles[0], roles[-1]
    if isinstance(machine, MappingFunction | Circuit):
        yield Figure(f"{title}, as a sequential machine", circuit(machine, captioned=False))
    if isinstance(machine, MappingFunction):
        if isinstance(other, MappingFunction) and other.root != machine.root:
            picture = karnaugh(machine, other, (name, other_name))
            yield Figure("The windows on which they differ", picture)
        else:
            yield Figure("Its windows", karnaugh(machine))


def hidden_states(model: Model, machine: MachineGraph, name: str) -> Iterator[Figure]:
    if isinstance(model, StatefulModel):
        yield _from_plugin(
            "Hidden states",
            lambda: run_charts.hidden_state_chart(model, machine),
            "On their two principal axes, after each prefix of some random strings, and marked by "
            f"the state of {name}.",
        )


def layers(model: object) -> Iterator[Figure]:
    if isinstance(model, DrawableModel):
        yield _from_plugin("Layers and weights", lambda: network.network(model.architecture()))


def _from_plugin(title: str, draw: Callable[[], Group], caption: str = "") -> Figure:
    """A picture that calls a model's optional methods. A fault in them must not cost the run."""
    try:
        return Figure(title, draw(), caption)
    except Exception as error:
        return Figure(title, None, f"This could not be drawn: {type(error).__name__}: {error}")
