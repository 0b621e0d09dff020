"""`draw` and `to_graphviz`: from a machine or a model, and the view asked for, to a picture."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack, cast

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import named_as_in
from dmmkit.analysis.naming import MOST_NAMED, lettered_subsets
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data.typed import typed_word
from dmmkit.drawing import backends, formulas, pictures, shapes, text
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.layout.choose import LAYOUTS
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, marks
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.errors import FileError, LearnerError, MachineError, UsageError, unknown
from dmmkit.models.architecture import DrawableModel
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike

if TYPE_CHECKING:
    from graphviz import Digraph

    from dmmkit.analysis.run import WordTraces
    from dmmkit.logic.state_codes import Encoding
    from dmmkit.logic.two_level import Form

FORMATS = ("svg", "png", "pdf", "dot", "gv", "tex", "tikz", "mmd", "mermaid")
_DESIGN_OPTIONS = {"form", "flip_flops", "encoding"}
_VIEW_OPTIONS = {
    "states": {"word", "around", "radius", "mark", "hide_dead", "minimal", "against", "layout"},
    "circuit": _DESIGN_OPTIONS,
    "karnaugh": {"against", *_DESIGN_OPTIONS},
    "windows": {"against", *_DESIGN_OPTIONS},
    "timing": {"word"},
    "network": set(),
}
_MARKS = {"groups": marks.mark_groups, "merges": marks.mark_merges}
_LISTED_INPUTS = 2  # Textbooks label edges with the bits of so few inputs, as in `01 / 1`.
_LONGEST_NOTE = 400  # In characters. The codes of more states would outweigh the picture.
_WHOLE_WITH_PATH = 32  # Among more states a path is lost, so only its surroundings are shown.


class Options(NamedTuple):
    """What a picture is asked to show. The names are those of `draw`'s parameters."""

    word: str | Iterable[object] | None = None
    around: str | int | None = None
    radius: int | None = None
    mark: str | None = None
    hide_dead: bool = False
    minimal: bool = False
    against: Machine | None = None
    layout: str | None = None
    form: "Form | None" = None
    flip_flops: str | None = None
    encoding: "Encoding | None" = None

    def given(self) -> set[str]:
        values = self._asdict().items()
        return {name for name, value in values if value is not None and value is not False}

    def refuse_all_but(self, allowed: set[str], where: str) -> None:
        for name in sorted(self.given() - allowed):
            option = "path" if name == "word" else name.replace("_", "-")
            raise UsageError(f"--{option} does not go with {where}.")


class Drawing(NamedTuple):
    """The file that `draw` wrote, and how it read the tables or texts that it was given."""

    file: str
    read_as: str | None

    def to_json(self) -> dict[str, object]:
        return self._asdict()

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.read_as, f"Wrote {self.file}."]))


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
    form: "Form | None" = None,
    flip_flops: str | None = None,
    encoding: "Encoding | None" = None,
    plain: bool = False,
    caption: bool = True,
    to: str | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Drawing:
    """Draw a machine or a trained model in a file.

    Parameters
    ----------
    machine : Machine, model, str or path
        What to draw. A formula, a file, a pattern or a built-in name may stand for a machine.
    path : str or path
        The file to write: .svg, .png, .pdf, .dot, .gv, .tex (a document), .tikz (a picture) or
        .mmd (Mermaid).
    view : {"states", "circuit", "karnaugh", "windows", "timing", "network"}, optional
        By default a model gets its network, a function without memory its circuit, and any other
        machine its states. "windows" is another name for "karnaugh".
    word : str or iterable of symbols, optional
        A word whose path is marked and numbered, or whose timing diagram is drawn.
    around : str or int, optional
        A state, or "start". Only the states near it are drawn.
    radius : int, optional
        How many transitions to go from `around` (by default 2) or from the path (1).
    mark : {"groups", "merges"}, optional
        Mark a function's failing 1-groups, or each set of states that merge.
    hide_dead : bool, default False
        Leave out the states from which nothing is accepted.
    minimal : bool, default False
        Minimize the machine first.
    against : Machine, str or path, optional
        A second machine to draw beside it, with a shortest word on which they differ.
    layout : {"row", "layered", "circle", "kept"}, optional
        Where the states stand; "kept" is where a JFLAP file puts them. By default it is chosen.
    form : {"sop", "pos", "nand", "nor"}, optional
        The form of a circuit's gates. With "pos" or "nor", a map has its loops round the zeros.
    flip_flops, encoding : optional
        The kind of flip-flop and the states' codes, as in `formula`, for a circuit or its maps.
    plain : bool, default False
        Draw in black and white.
    caption : bool, default True
        Whether to put explaining sentences under the picture.
    to : str, optional
        The format to write, whatever the extension of `path`.
    force : bool, default False
        Let `path` replace a file that was read.
    **reading
        How the machine is read, as in `machine`.

    Returns
    -------
    Drawing
        Its `file` is the path, and its `read_as` says how a table or a text was read.

    Raises
    ------
    UsageError
        If an option is unknown, or does not go with the view or the machine.
    FileError
        If the format cannot hold the picture, or the file cannot be written.
    LimitError
        If the machine is too large to draw whole. The message names views that would work.

    Examples
    --------
    >>> print(dmmkit.draw("tomita-4", "path.svg", word="1000"))
    Wrote path.svg.
    """
    format = _format(path, to)
    files.refuse_overwriting([machine, against], path, force)
    if layout not in (None, *LAYOUTS):
        raise UsageError(unknown("layout", layout, LAYOUTS))
    subject, other = _subjects(machine, against, reading)
    options = Options(
        word, around, radius, mark, hide_dead, minimal, other, layout, form, flip_flops, encoding
    )
    is_dot, is_mermaid = format in ("dot", "gv"), format in ("mmd", "mermaid")
    titles = phrases.titles(machine, against)
    view = view or _usual_view(subject, options, is_dot or is_mermaid)
    if view not in _VIEW_OPTIONS:
        raise UsageError(unknown("view", view, _VIEW_OPTIONS))
    options.refuse_all_but(_VIEW_OPTIONS[view], f"the {view} view")
    if (view == "network") == isinstance(subject, Machine):
        raise UsageError(
            "The network view is for a trained model, and a model has no other. "
            "`dmmkit extract` gives a model's machine."
        )
    if (is_dot or is_mermaid) and (view != "states" or other is not None):
        name = "DOT" if is_dot else "Mermaid"
        raise FileError(f"{name} holds one state diagram. Use .svg, .png, .pdf or .tex for this.")
    diagram = None
    if isinstance(subject, Machine) and view == "states" and other is None and not is_mermaid:
        diagram = state_diagram(subject, options, is_dot)
    if is_mermaid and isinstance(subject, Machine):
        options.refuse_all_but({"minimal"}, "Mermaid")
        dmmkit.save(_minimal(subject) if minimal else subject, path, format="mermaid")
    elif is_dot and diagram is not None:
        if layout is not None:
            raise UsageError("--layout does not go with DOT, which Graphviz lays out.")
        files.write(path, backends.dot.dot_text(diagram, plain))
    else:
        picture = state_picture(diagram) if diagram else _picture(subject, view, options, titles)
        if not caption:
            picture = shapes.without_captions(picture)
        files.write(path, _encoded(picture, format, plain))
    readings = [getattr(each, "read_as", None) for each in (subject, other)]
    if other is not None:
        readings = [f"{name}: {each}" for name, each in zip(titles, readings, strict=True) if each]
    readings.append(diagram and diagram.graph.caveat)
    return Drawing(str(path), "\n".join(filter(None, readings)) or None)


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
    """Return a machine's state diagram as a Graphviz graph, to be restyled.

    Parameters
    ----------
    machine : Machine, str or path
        A machine, or a formula, a file, a pattern or a built-in name.
    word, around, radius, mark, hide_dead, minimal, plain : optional
        What to show and to mark, as in `draw`.
    **reading
        How the machine is read, as in `machine`.

    Returns
    -------
    graphviz.Digraph
        Its `graph_attr`, `node_attr` and `edge_attr` hold the style.

    Raises
    ------
    LimitError
        If the machine is too large to draw whole.

    Examples
    --------
    >>> dmmkit.to_graphviz("tomita-4", hide_dead=True).graph_attr
    {'rankdir': 'LR'}
    """
    options = Options(word, around, radius, mark, hide_dead, minimal)
    diagram = state_diagram(resolve.machine(machine, **reading), options, is_dot=True)
    return backends.dot.digraph(diagram, plain)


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


def _encoded(picture: Group, format: str, plain: bool) -> str | bytes:
    if plain:
        picture = shapes.uncoloured(picture)
    if format == "svg":
        return svg_text(picture)
    if format in ("tex", "tikz"):
        return backends.tikz.tikz_text(picture, standalone=format == "tex", plain=plain)
    return backends.painted.painted(picture, format)


def _subjects(
    spec: object, against: object, reading: Reading
) -> tuple[Machine | DrawableModel, Machine | None]:
    """What is to be drawn, and the machine that it is compared against."""
    first, second = _drawable(spec), _drawable(against)
    if second is None:
        alone = first if isinstance(first, DrawableModel) else resolve.machine(first, **reading)
        return alone, None
    if isinstance(first, DrawableModel) or isinstance(second, DrawableModel):
        raise UsageError("--against compares machines. `dmmkit extract` gives a model's.")
    machine, other = resolve.pair(first, second, **reading)
    return machine, other


def _drawable(spec: object) -> MachineLike | DrawableModel:
    """A model's file becomes the model, and a result or a state merger becomes its machine."""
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


def _usual_view(subject: Machine | DrawableModel, options: Options, only_states: bool) -> str:
    if not isinstance(subject, Machine):
        return "network"
    if options.given() & _DESIGN_OPTIONS:
        return "circuit"
    if only_states or not formulas.is_combinational(subject) or options.given() - {"against"}:
        return "states"
    # A function without memory has one state, whose diagram would say nothing.
    if options.against is None:
        return "circuit"
    return "karnaugh" if formulas.is_combinational(options.against) else "states"


def _picture(
    subject: Machine | DrawableModel, view: str, options: Options, titles: tuple[str, str]
) -> Group:
    if not isinstance(subject, Machine):
        return pictures.network.network(subject.architecture())
    other = options.against
    if view == "timing":
        if options.word is None:
            raise UsageError("A timing diagram needs a word to read. Give one with --path.")
        (trace,) = cast("WordTraces", dmmkit.run(subject, options.word))
        return pictures.timing.timing(trace)
    if options.given() & _DESIGN_OPTIONS:
        options.refuse_all_but(_DESIGN_OPTIONS, "--form, --flip-flops or --encoding")
        return _designed(subject, view, options)
    if view == "circuit":
        return pictures.circuit.circuit(subject)
    if view != "states" or other is None:
        return pictures.karnaugh.karnaugh(subject, other, titles)
    options.refuse_all_but({"against", "hide_dead", "minimal", "layout"}, "--against")
    pair = formulas.on_same_inputs(subject, other)  # Minimizing would lose the signals' names.
    if options.minimal:
        pair = _minimal(pair[0]), _minimal(pair[1])
    for each in pair:
        each.require_start()
    word = dmmkit.compare(*pair).counterexample
    return pictures.comparison.side_by_side(pair, titles, word, options.hide_dead, options.layout)


def _designed(machine: Machine, view: str, options: Options) -> Group:
    """The circuit or the maps of the equations that `formula` finds with the same options."""
    form, kind, encoding = options.form, options.flip_flops, options.encoding
    if view == "circuit" and not machine.is_symbolic:
        kind = kind or "d"
    found = dmmkit.formula(machine, form=form, flip_flops=kind, encoding=encoding)
    if view == "circuit":
        picture = pictures.circuit.circuit(found.function)
    else:
        mapped = machine if found.excitation is None else found.excitation.table
        picture = pictures.karnaugh.karnaugh(mapped, round_zeros=form in ("pos", "nor"))
    return shapes.captioned(
        picture, [text.shortened(line, _LONGEST_NOTE) for line in found.note.splitlines()]
    )


def _minimal(machine: Machine) -> Machine:
    """The minimal machine, with its states named as the steps of `minimize` name them."""
    if (nfa := machine.as_nfa()) is not None and nfa.written_states <= MOST_NAMED:
        machine = lettered_subsets(nfa)[0]
    if machine.design is not None and machine.written_states > MOST_NAMED:
        minimal = dmmkit.minimize(machine)
        return named_as_in(minimal, machine) if minimal.n_states <= MOST_NAMED else minimal
    return dmmkit.minimize(machine, keep_names=machine.written_states <= MOST_NAMED)


def _graph(machine: Machine, options: Options, is_dot: bool) -> MachineGraph:
    """Label the edges with conditions if the machine is a design, or has too many inputs for bits.

    Other machines' DOT keeps its bits, which `load` reads back exactly.
    """
    has_many_inputs = len(machine.input_names) > _LISTED_INPUTS and not is_dot
    is_plain = machine.output_names and not machine.has_dont_cares and options.mark is None
    if is_plain and (machine.design or has_many_inputs):
        from dmmkit.drawing.condition_graph import condition_graph  # It loads the BDD library.

        if (graph := condition_graph(machine)) is not None:
            if not is_dot and options.word is None:  # DOT has no sentences, and a path needs edges.
                graph.note_common_edges()
            return graph
    return machine_graph(machine)


def state_diagram(machine: Machine, options: Options, is_dot: bool = False) -> StateDiagram:
    """The part of a machine that the options ask for, with its marks."""
    radius, hide_dead = options.radius, options.hide_dead
    if radius is not None and (not isinstance(radius, int) or radius < 0):
        raise UsageError(f"The radius must be a whole number of 0 or more, not {radius!r}.")
    if radius is not None and options.word is None and options.around is None:
        raise UsageError("--radius needs --around or --path to measure from.")
    if options.mark not in (None, *_MARKS):
        raise UsageError(unknown("mark", options.mark, _MARKS))
    graph, word = _graph(_minimal(machine) if options.minimal else machine, options, is_dot), None
    if options.word is not None:
        graph.machine.require_start()
        word = typed_word(options.word, graph.alphabet)
    if options.around is not None:
        centre = _state(graph, options.around)
        diagram = diagrams.around(graph, centre, 2 if radius is None else radius, hide_dead)
    elif word is not None and (radius is not None or graph.size > _WHOLE_WITH_PATH):
        diagram = diagrams.along(graph, word, 1 if radius is None else radius, hide_dead)
    elif graph.machine.has_probabilities and word is None and options.mark is None:
        diagram = pictures.traffic.common_paths(graph.machine)
    else:
        diagram = diagrams.whole(graph, hide_dead)
    if graph.machine.has_probabilities:
        pictures.traffic.add_probabilities(diagram, graph.machine)
    diagram.layout = options.layout
    if options.mark is not None:
        _MARKS[options.mark](diagram)
    if word is not None:
        marks.mark_word(diagram, word)
    return diagram


def _state(graph: MachineGraph, name: str | int) -> int:
    """A state by its name. `start` is the start state, unless a state is called that."""
    try:
        return graph.find(name)
    except MachineError:
        if name == "start" and graph.starts:
            return graph.start
        raise
