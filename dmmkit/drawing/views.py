"""Which picture `draw` makes: the view, and for a state diagram the part and the marks to show.

A view is a kind of picture, such as a machine's states or its circuit. Each takes only some of
`draw`'s options, and the others are refused. A design is a machine read from a hardware file.
A machine's `written_states` are those that its author wrote, without any dead state that was added.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, cast

import dmmkit
from dmmkit.analysis.minimize import named_as_in
from dmmkit.analysis.naming import MOST_NAMED, lettered_subsets
from dmmkit.automata.machine import Machine
from dmmkit.data.typed import typed_word
from dmmkit.drawing import formulas, pictures, shapes, text
from dmmkit.drawing.layout.choose import LAYOUTS
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, marks
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.shapes import Group
from dmmkit.errors import MachineError, UsageError, unknown
from dmmkit.models.architecture import DrawableModel

if TYPE_CHECKING:
    from dmmkit.analysis.run import WordTraces
    from dmmkit.logic.state_codes import Encoding
    from dmmkit.logic.two_level import Form

_FORMULA_OPTIONS = {"form", "flip_flops", "encoding"}
_VIEW_OPTIONS = {
    "states": {"word", "around", "radius", "mark", "hide_dead", "minimal", "against", "layout"},
    "circuit": _FORMULA_OPTIONS,
    "karnaugh": {"against", *_FORMULA_OPTIONS},
    "windows": {"against", *_FORMULA_OPTIONS},  # This is another name for the Karnaugh map.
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
        if refused := self.given() - allowed:
            name = min(refused)
            option = "path" if name == "word" else name.replace("_", "-")
            raise UsageError(f"--{option} does not go with {where}.")


def chosen(
    subject: Machine | DrawableModel, view: str | None, options: Options, only_states: bool
) -> str:
    """The view that was asked for, or else the usual one. It must suit the subject and options.

    `only_states` says that the format, such as DOT, can hold nothing but a state diagram.
    """
    view = view or _usual_view(subject, options, only_states)
    if view not in _VIEW_OPTIONS:
        raise UsageError(unknown("view", view, _VIEW_OPTIONS))
    if options.layout not in (None, *LAYOUTS):
        raise UsageError(unknown("layout", options.layout, LAYOUTS))
    options.refuse_all_but(_VIEW_OPTIONS[view], f"the {view} view")
    is_model = not isinstance(subject, Machine)
    if (view == "network") != is_model:
        raise UsageError(
            "The network view is for a trained model, and a model has no other. "
            "`dmmkit extract` gives a model's machine."
        )
    return view


def _usual_view(subject: Machine | DrawableModel, options: Options, only_states: bool) -> str:
    if not isinstance(subject, Machine):
        return "network"
    if options.given() & _FORMULA_OPTIONS:
        return "circuit"
    if only_states or not subject.is_combinational or options.given() - {"against"}:
        return "states"
    # A function without memory has one state, whose diagram would say nothing.
    if options.against is None:
        return "circuit"
    return "karnaugh" if options.against.is_combinational else "states"


def picture(
    subject: Machine | DrawableModel, view: str, options: Options, titles: tuple[str, str]
) -> Group:
    """Any picture but the state diagram of one machine, which `state_diagram` describes."""
    if not isinstance(subject, Machine):
        return pictures.network.network(subject.architecture())
    other = options.against
    if view == "timing":
        if options.word is None:
            raise UsageError("A timing diagram needs a word to read. Give one with --path.")
        (trace,) = cast("WordTraces", dmmkit.run(subject, options.word))
        return pictures.timing.timing(trace)
    if options.given() & _FORMULA_OPTIONS:
        options.refuse_all_but(_FORMULA_OPTIONS, "--form, --flip-flops or --encoding")
        return _of_formula(subject, view, options)
    if view == "circuit":
        return pictures.circuit.circuit(subject)
    if view != "states" or other is None:
        return pictures.karnaugh.karnaugh(subject, other, titles)
    options.refuse_all_but({"against", "hide_dead", "minimal", "layout"}, "--against")
    pair = formulas.on_same_inputs(subject, other)  # Minimizing would lose the signals' names.
    if options.minimal:
        pair = minimal(pair[0]), minimal(pair[1])
    for each in pair:
        each.require_start()
    word = dmmkit.compare(*pair).counterexample
    parts = pictures.comparison.compared(pair, titles, word, options.hide_dead, options.layout)
    return pictures.comparison.side_by_side(parts, titles)


def _of_formula(machine: Machine, view: str, options: Options) -> Group:
    """The circuit or the maps of the equations that `formula` finds with the same options."""
    form, flip_flops, encoding = options.form, options.flip_flops, options.encoding
    if view == "circuit" and not machine.is_symbolic:  # Listed states need flip-flops to hold them.
        flip_flops = flip_flops or "d"
    found = dmmkit.formula(machine, form=form, flip_flops=flip_flops, encoding=encoding)
    if view == "circuit":
        drawn = pictures.circuit.circuit(found.function)
    else:  # With flip-flops, the maps are those of their inputs: the excitation table.
        mapped = machine if found.excitation is None else found.excitation.table
        drawn = pictures.karnaugh.karnaugh(mapped, round_zeros=form in ("pos", "nor"))
    notes = [text.shortened(line, _LONGEST_NOTE) for line in found.note.splitlines()]
    return shapes.captioned(drawn, notes)


def minimal(machine: Machine) -> Machine:
    """The minimal machine. Up to `MOST_NAMED` states, its names are made from the old ones."""
    if (nfa := machine.as_nfa()) is not None and nfa.written_states <= MOST_NAMED:
        machine, _ = lettered_subsets(nfa)  # Its sets of states are called A, B, C and so on.
    if machine.design is not None and machine.written_states > MOST_NAMED:
        found = dmmkit.minimize(machine)
        return named_as_in(found, machine) if found.n_states <= MOST_NAMED else found
    return dmmkit.minimize(machine, keep_names=machine.written_states <= MOST_NAMED)


def _graph(machine: Machine, options: Options, is_dot: bool) -> MachineGraph:
    """Label the edges with conditions such as `go & ~ack`, for a design or for many inputs.

    Other machines' DOT keeps its bits, which `load` reads back exactly.
    """
    has_many_inputs = len(machine.input_names) > _LISTED_INPUTS and not is_dot
    can_use_names = machine.output_names and not machine.has_dont_cares and options.mark is None
    if can_use_names and (machine.design or has_many_inputs):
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
    graph = _graph(minimal(machine) if options.minimal else machine, options, is_dot)
    word = None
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
        pictures.traffic.add_probabilities(diagram)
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
