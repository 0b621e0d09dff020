"""`draw`: from a machine or a model, and the view asked for, to a picture in a file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.naming import MOST_NAMED
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data.typed import typed_word
from dmmkit.drawing import backends, pictures, shapes
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.layout.choose import LAYOUTS
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import FileError, LearnerError, MachineError, UsageError, unknown
from dmmkit.models.architecture import DrawableModel
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike

if TYPE_CHECKING:
    from graphviz import Digraph

FORMATS = ("svg", "png", "pdf", "dot", "gv", "tex", "tikz")
_OPTIONS = {
    "states": {"word", "around", "radius", "mark", "hide_dead", "minimal", "against", "layout"},
    "circuit": set(),
    "karnaugh": {"against"},
    "windows": {"against"},
    "network": set(),
}
_MARKS = {"groups": diagrams.mark_groups, "merges": diagrams.mark_merges}
_WHOLE_WITH_PATH = 32
"""In a machine with more states, a path is shown with its surroundings alone."""


class Showing(NamedTuple):
    """What a picture is asked to show."""

    word: str | Iterable[object] | None = None
    around: str | int | None = None
    radius: int | None = None
    mark: str | None = None
    hide_dead: bool = False
    minimal: bool = False
    against: Machine | None = None
    layout: str | None = None

    def given(self) -> list[str]:
        return [
            n for n, value in self._asdict().items() if value is not None and value is not False
        ]

    def refuse_others(self, allowed: set[str], where: str) -> None:
        for name in self.given():
            if name not in allowed:
                option = "path" if name == "word" else name.replace("_", "-")
                raise UsageError(f"--{option} does not go with {where}.")


@takes_reading
def draw(
    machine: MachineLike | DrawableModel,
    path: PathLike,
    *,
    view: str | None = None,
    word: str | Iterable[object] | None = None,
    around: str | int | None = None,
    radius: int | None = None,
    mark: str | None = None,
    hide_dead: bool = False,
    minimal: bool = False,
    against: MachineLike | None = None,
    layout: str | None = None,
    plain: bool = False,
    caption: bool = True,
    to: str | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> None:
    """Draw a machine or a model as .svg, .png, .pdf, .dot, .tex (a document) or .tikz (a picture).

    `view` is `states`, `circuit` or `karnaugh`, and for a model `network`. A state diagram can mark
    a `word`'s path, show only what is within `radius` of that or of the state `around`, `mark`
    failing `groups` or `merges`, and stand beside the machine that it is compared `against`. Its
    `layout` may be `row`, `layered`, `circle` or `kept`. A `plain` picture is black and white.
    """
    format = _format(path, to)
    files.refuse_overwriting([machine, against], path, force)
    if layout not in (None, *LAYOUTS):
        raise UsageError(unknown("layout", layout, LAYOUTS))
    subject, other = _subjects(machine, against, reading)
    showing = Showing(word, around, radius, mark, hide_dead, minimal, other, layout)
    as_dot = format in ("dot", "gv")
    view = view or _usual_view(subject, showing, as_dot)
    if view not in _OPTIONS:
        raise UsageError(unknown("view", view, _OPTIONS))
    showing.refuse_others(_OPTIONS[view], f"the {view} view")
    if (view == "network") == isinstance(subject, Machine):
        raise UsageError(
            "The network view is for a trained model, and a model has no other. "
            "`dmmkit extract` gives a model's machine."
        )
    if as_dot:
        if view != "states" or other is not None or not isinstance(subject, Machine):
            raise FileError("DOT holds one state diagram. Use .svg, .png, .pdf or .tex for this.")
        if layout is not None:
            raise UsageError("--layout does not go with DOT, which Graphviz lays out.")
        files.write(path, backends.dot.dot_text(state_diagram(subject, showing), plain))
        return
    picture = _picture(subject, view, showing, phrases.titles(machine, against))
    shown = picture if caption else shapes.without_captions(picture)
    files.write(path, encoded(shown, format, plain))


@takes_reading
def to_graphviz(
    machine: MachineLike,
    *,
    word: str | Iterable[object] | None = None,
    around: str | int | None = None,
    radius: int | None = None,
    mark: str | None = None,
    hide_dead: bool = False,
    minimal: bool = False,
    plain: bool = False,
    **reading: Unpack[Reading],
) -> "Digraph":
    """A state diagram as a `graphviz.Digraph`, to be restyled. The options are those of `draw`."""
    showing = Showing(word, around, radius, mark, hide_dead, minimal)
    return backends.dot.digraph(state_diagram(resolve.machine(machine, **reading), showing), plain)


def encoded(picture: Group, format: str, plain: bool = False) -> str | bytes:
    if plain:
        picture = shapes.uncoloured(picture)
    if format == "svg":
        return svg_text(picture)
    if format in ("tex", "tikz"):
        return backends.tikz.tikz_text(picture, format == "tex", plain)
    return backends.canvas.painted(picture, format)


def _format(path: PathLike, to: str | None) -> str:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"Expected a file's path, not {type(path).__name__}.")
    if to not in (None, *FORMATS):
        raise UsageError(unknown("format", to, FORMATS))
    format = to or ("svg" if files.is_standard_output(path) else Path(path).suffix[1:].lower())
    if format not in FORMATS:
        known = " ".join(f".{name}" for name in FORMATS)
        raise FileError(f"Cannot draw to {path}: the extension must be one of {known}.")
    return format


def _subjects(
    spec: object, against: object, reading: Reading
) -> tuple[Machine | DrawableModel, Machine | None]:
    first = _unwrapped(spec)
    if against is None:
        alone = first if isinstance(first, DrawableModel) else resolve.machine(first, **reading)
        return alone, None
    second = _unwrapped(against)
    if isinstance(first, DrawableModel) or isinstance(second, DrawableModel):
        raise UsageError("--against compares machines. `dmmkit extract` gives a model's.")
    machine, other = resolve.pair(first, second, **reading)
    return machine, other


def _unwrapped(spec: object) -> MachineLike | DrawableModel:
    """What names a machine, or a model that can describe its architecture."""
    if resolve.is_file(spec) and Path(str(spec)).suffix.lower() == ".safetensors":
        spec = dmmkit.load_model(str(spec))
    if isinstance(spec, Machine | DrawableModel) or not hasattr(spec, "predict"):
        return getattr(spec, "learned", spec)
    if not hasattr(spec, "automaton"):
        raise LearnerError(
            f"A {type(spec).__name__} does not describe its architecture, so it cannot be "
            "drawn. `dmmkit extract` gives its machine."
        )
    return spec.automaton


def _usual_view(subject: Machine | DrawableModel, showing: Showing, as_dot: bool) -> str:
    if not isinstance(subject, Machine):
        return "network"
    # The one state of a combinational function says nothing.
    if as_dot or not _is_combinational(subject) or set(showing.given()) - {"against"}:
        return "states"
    if showing.against is None:
        return "circuit"
    return "karnaugh" if _is_combinational(showing.against) else "states"


def _is_combinational(machine: Machine) -> bool:
    return not machine.is_listed and isinstance(machine, dmmkit.Circuit) and not machine.stored


def _picture(
    subject: Machine | DrawableModel, view: str, showing: Showing, titles: tuple[str, str]
) -> Group:
    if not isinstance(subject, Machine):
        return pictures.network.network(subject.architecture())
    other = showing.against
    if view == "circuit":
        return pictures.circuit.circuit(_logic(subject))
    if view != "states":
        return pictures.karnaugh.karnaugh(
            _mappable(subject), None if other is None else _mappable(other), titles
        )
    if other is None:
        return state_picture(state_diagram(subject, showing))
    showing.refuse_others({"against", "hide_dead", "minimal", "layout"}, "--against")
    pair = (_minimal(subject), _minimal(other)) if showing.minimal else (subject, other)
    for each in pair:
        each.require_start()
    word = dmmkit.compare(*pair).counterexample
    return pictures.comparison.side_by_side(pair, titles, word, showing.hide_dead, showing.layout)


def _logic(machine: Machine) -> "dmmkit.MappingFunction | dmmkit.Circuit":
    """A machine as equations."""
    if isinstance(machine, dmmkit.MappingFunction | dmmkit.Circuit):
        return machine
    machine.require_specified()
    return dmmkit.formula(machine).function


def _mappable(machine: Machine) -> "dmmkit.MappingFunction | dmmkit.Circuit":
    found = _logic(machine)
    # Most rows of past inputs and outputs never occur, and a map would give them values.
    if found is not machine and isinstance(found, dmmkit.Circuit) and found.has_feedback:
        raise UsageError(
            "No window of inputs fixes this machine's output, so it has no Karnaugh map. "
            "--view circuit draws it with its outputs fed back."
        )
    return found


def _minimal(machine: Machine) -> Machine:
    return dmmkit.minimize(machine, keep_names=machine.written_states <= MOST_NAMED)


def state_diagram(machine: Machine, showing: Showing) -> StateDiagram:
    word, around, radius, mark, hide_dead, minimal, _, layout = showing
    if radius is not None and (not isinstance(radius, int) or radius < 0):
        raise UsageError(f"The radius must be a whole number of 0 or more, not {radius!r}.")
    if radius is not None and word is None and around is None:
        raise UsageError("--radius needs --around or --path to measure from.")
    if mark is not None and mark not in _MARKS:
        raise UsageError(unknown("mark", mark, _MARKS))
    states = machine_graph(_minimal(machine) if minimal else machine)
    if word is not None:
        states.machine.require_start()
    symbols = () if word is None else typed_word(word, states.alphabet)
    moves = [] if word is None else states.walk(symbols)
    if around is not None:
        centre = _state(states, around)
        diagram = diagrams.around(states, centre, 2 if radius is None else radius, hide_dead)
    elif word is not None and (radius is not None or states.size > _WHOLE_WITH_PATH):
        diagram = diagrams.along(states, moves, 1 if radius is None else radius, hide_dead)
    else:
        diagram = diagrams.whole(states, hide_dead)
    diagram.layout = layout
    if mark is not None:
        _MARKS[mark](diagram)
    if word is not None:
        diagrams.mark_path(diagram, moves)
        outcome = diagrams.outcome(states, symbols, moves)
        diagram.notes.insert(
            0, f"The path of {phrases.word_text(symbols, 60)}: the machine {outcome}."
        )
    return diagram


def _state(states: MachineGraph, name: str | int) -> int:
    """A state by its name. `start` is the start state, unless a state is called that."""
    try:
        return states.find(name)
    except MachineError:
        if name == "start" and states.starts:
            return states.start
        raise
