"""`draw` and `to_graphviz`: read what the user named, and write its picture in a file's format.

`views.py` decides what the picture shows. A design is a machine read from a hardware file.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import dmmkit
from dmmkit.analysis import pairing, resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.drawing import backends, shapes, views
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.errors import FileError, LearnerError, UsageError, unknown
from dmmkit.formats.design_options import TooMuchToModel
from dmmkit.models.architecture import DrawableModel
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from graphviz import Digraph

    from dmmkit.logic.state_codes import Encoding
    from dmmkit.logic.two_level import Form

_LANGUAGES = {"dot": "DOT", "gv": "DOT", "mmd": "Mermaid", "mermaid": "Mermaid"}
"""The formats that describe states and transitions, and leave the layout to another program."""
FORMATS = ("svg", "png", "pdf", "tex", "tikz", *_LANGUAGES)


@dataclass(frozen=True)
class Drawing(Result):
    """The result of `draw`.

    Attributes
    ----------
    file : str
        The path that was written.
    read_as : str or None
        How a table or a text was read, and any caveat about the picture.

    Examples
    --------
    >>> dmmkit.draw("tomita-4", "states.svg").file
    'states.svg'
    """

    file: str
    read_as: str | None

    def to_json(self) -> dict[str, object]:
        return self._values("file read_as")

    def _lines(self) -> Iterable[str | None]:
        return self.read_as, files.wrote(self.file)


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
    subject, other = _subjects(machine, against, reading)
    options = views.Options(
        word, around, radius, mark, hide_dead, minimal, other, layout, form, flip_flops, encoding
    )
    titles, language = phrases.titles(machine, against), _LANGUAGES.get(format)
    readings = [getattr(each, "read_as", None) for each in (subject, other)]
    if other is not None:
        readings = [f"{name}: {each}" for name, each in zip(titles, readings, strict=True) if each]
    view = views.chosen(subject, view, options, only_states=language is not None)
    if not isinstance(subject, Machine) or view != "states" or other is not None:
        if language:
            raise FileError(
                f"{language} holds one state diagram. Use .svg, .png, .pdf or .tex for this."
            )
        _write(path, views.picture(subject, view, options, titles), format, plain, caption)
    elif language == "Mermaid":
        options.refuse_all_but({"minimal"}, "Mermaid")
        dmmkit.save(views.minimal(subject) if minimal else subject, path, format="mermaid")
    else:
        diagram = views.state_diagram(subject, options, is_dot=language == "DOT")
        readings.append(diagram.graph.caveat)
        if language == "DOT":
            _write_dot(path, diagram, plain)
        else:
            _write(path, state_picture(diagram), format, plain, caption)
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
    options = views.Options(word, around, radius, mark, hide_dead, minimal)
    diagram = views.state_diagram(resolve.machine(machine, **reading), options, is_dot=True)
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


def _write(path: PathLike, picture: shapes.Group, format: str, plain: bool, caption: bool) -> None:
    if plain:
        picture = shapes.uncoloured(picture)
    if not caption:
        picture = shapes.without_captions(picture)
    if format == "svg":
        files.write(path, svg_text(picture))
    elif format in ("tex", "tikz"):
        files.write(path, backends.tikz.tikz_text(picture, standalone=format == "tex"))
    else:
        files.write(path, backends.painted.painted(picture, format))


def _write_dot(path: PathLike, diagram: StateDiagram, plain: bool) -> None:
    if diagram.layout is not None:
        raise UsageError("--layout does not go with DOT, which Graphviz lays out.")
    if not backends.dot.reads_back(diagram):
        raise FileError(
            "DOT cannot hold this machine's don't-cares. Draw it as .svg, .png, .pdf or .tex, "
            "or settle them with --fill."
        )
    files.write(path, backends.dot.digraph(diagram, plain).source)


def _subjects(
    spec: object, against: object, reading: Reading
) -> tuple[Machine | DrawableModel, Machine | None]:
    """What is to be drawn, and the machine that it is compared against."""
    first, second = _drawable(spec), _drawable(against)
    if second is None:
        return (first if isinstance(first, DrawableModel) else _machine(first, reading)), None
    if isinstance(first, DrawableModel) or isinstance(second, DrawableModel):
        raise UsageError("--against compares machines. `dmmkit extract` gives a model's.")
    machine, other = pairing.pair(first, second, **reading)
    return machine, other


def _machine(spec: MachineLike, reading: Reading) -> Machine:
    """Read a machine or, of a design that cannot be modelled whole, its state register."""
    try:
        return resolve.machine(spec, **reading)
    except TooMuchToModel as refusal:
        with suppress(FileError):
            part = resolve.machine(spec, **reading | {"state": refusal.state})
            cause = (
                f"The whole design cannot be read, so only {refusal.state[0]} is drawn. {refusal}"
            )
            vars(part)["read_as"] = f"{cause}\n{part.read_as}"  # An `Automaton` is frozen.
            return part
        raise


def _drawable(spec: object) -> MachineLike | DrawableModel:
    """A model's file becomes the model, and a result or a learned automaton its machine."""
    if resolve.is_file(spec) and Path(str(spec)).suffix.lower() == ".safetensors":
        spec = dmmkit.load_model(str(spec))
    if isinstance(spec, Machine | DrawableModel) or not hasattr(spec, "predict"):
        return getattr(spec, "learned", spec)  # An extraction's result has a `learned` machine.
    if not hasattr(spec, "automaton"):
        raise LearnerError(
            f"A {type(spec).__name__} does not describe its architecture, so it cannot be "
            "drawn. `dmmkit extract` gives its machine."
        )
    return spec.automaton
