"""`draw`: from a machine or a model, and the view asked for, to a picture in a file."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import minimize
from dmmkit.data import alphabets
from dmmkit.drawing import shapes, text
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.layout.choose import LAYOUTS
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.diagram import Diagram
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.drawing.walkers import Walker, walker
from dmmkit.errors import FileError, LearnerError, MachineError, UsageError, unknown
from dmmkit.models.architecture import DrawableModel
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike

FORMATS = ("svg", "png", "pdf", "dot", "gv", "tex", "tikz")
_OPTIONS = {
    "states": {"word", "around", "radius", "mark", "hide_dead", "minimal", "against", "layout"},
    "circuit": set(),
    "windows": {"against"},
    "network": set(),
}
_MARKS = {"groups": diagrams.mark_groups, "merges": diagrams.mark_merges}
_WHOLE_WITH_PATH = 32
"""In a machine with more states, a path is shown with its surroundings alone."""


class Choices(NamedTuple):
    word: str | Iterable[object] | None = None
    around: str | int | None = None
    radius: int | None = None
    mark: str | None = None
    hide_dead: bool = False
    minimal: bool = False
    against: Any = None
    layout: str | None = None

    def refuse_others(self, allowed: set[str], where: str) -> None:
        for name, value in self._asdict().items():
            if name not in allowed and value is not None and value is not False:
                option = "path" if name == "word" else name.replace("_", "-")
                raise UsageError(f"--{option} does not go with {where}.")


def draw(
    machine: Any,
    path: PathLike,
    *,
    view: str | None = None,
    word: str | Iterable[object] | None = None,
    around: str | int | None = None,
    radius: int | None = None,
    mark: str | None = None,
    hide_dead: bool = False,
    minimal: bool = False,
    against: Any = None,
    layout: str | None = None,
    plain: bool = False,
    caption: bool = True,
    to: str | None = None,
    force: bool = False,
    **options: Any,
) -> None:
    """Draw a machine or a model as .svg, .png, .pdf, .dot, .tex (a document) or .tikz (a picture).

    `view` is `states`, `circuit` or `windows`, and for a model `network`. A state diagram can mark
    a `word`'s path, show only what is within `radius` of that or of the state `around`, `mark`
    failing `groups` or `merges`, and stand beside the machine that it is compared `against`.
    Other options are those of `dmmkit.machine`.
    """
    format = _format(path, to)
    files.refuse_overwriting([machine, against], path, force)
    if layout not in (None, *LAYOUTS):
        raise UsageError(unknown("layout", layout, LAYOUTS))
    choices = Choices(word, around, radius, mark, hide_dead, minimal, against, layout)
    subject = _subject(machine, options)
    view = view or ("network" if isinstance(subject, DrawableModel) else "states")
    if view not in _OPTIONS:
        raise UsageError(unknown("view", view, _OPTIONS))
    choices.refuse_others(_OPTIONS[view], f"the {view} view")
    if (view == "network") != isinstance(subject, DrawableModel):
        raise UsageError(
            "The network view is for a trained model, and a model has no other. "
            "`dmmkit extract` gives a model's machine."
        )
    if format in ("dot", "gv"):
        if view != "states" or against is not None:
            raise FileError("DOT holds one state diagram. Use .svg, .png, .pdf or .tex for this.")
        from dmmkit.drawing.backends.dot import dot_text

        files.write(path, dot_text(state_diagram(subject, choices), plain))
        return
    titles = _title(machine, "first"), _title(against, "second")
    if against is not None:
        choices = choices._replace(against=_other(against, options))
    picture = _picture(subject, view, choices, titles)
    files.write(
        path, encoded(picture if caption else shapes.without_captions(picture), format, plain)
    )


def encoded(picture: Group, format: str, plain: bool = False) -> str | bytes:
    if plain:
        picture = shapes.uncoloured(picture)
    if format == "svg":
        return svg_text(picture)
    if format in ("tex", "tikz"):
        from dmmkit.drawing.backends.tikz import tikz_text

        return tikz_text(picture, format == "tex", plain)
    from dmmkit.drawing.backends.canvas import painted

    return painted(picture, format)


def _format(path: PathLike, to: str | None) -> str:
    try:
        format = Path(path).suffix.lower().removeprefix(".")
    except TypeError:
        raise UsageError(f"Expected a file's path, not {type(path).__name__}.") from None
    if to is not None and to not in FORMATS:
        raise UsageError(unknown("format", to, FORMATS))
    format = to or ("svg" if files.is_standard_output(path) else format)
    if format not in FORMATS:
        known = " ".join(f".{name}" for name in FORMATS)
        raise FileError(f"Cannot draw to {path}: the extension must be one of {known}.")
    return format


def _subject(spec: Any, options: dict[str, Any]) -> Any:
    """A machine, or a model that can describe its architecture."""
    if resolve.is_file(spec) and Path(spec).suffix.lower() == ".safetensors":
        from dmmkit.models.model_file import load_model

        spec = load_model(spec)
    if isinstance(spec, DrawableModel):
        return spec
    if hasattr(spec, "predict") and not hasattr(spec, "accepts"):
        if not hasattr(spec, "automaton"):
            raise LearnerError(
                f"A {type(spec).__name__} does not describe its architecture, so it cannot be "
                "drawn. `dmmkit extract` gives its machine."
            )
        spec = spec.automaton
    return resolve.machine(getattr(spec, "learned", spec), **options)


def _other(spec: Any, options: dict[str, Any]) -> Any:
    """The second machine. Of the first one's options, only the taps can be meant for it too."""
    is_formula = isinstance(spec, str) and not resolve.is_file(spec)
    other = _subject(spec, {"taps": options.get("taps")} if is_formula else {})
    if isinstance(other, DrawableModel):
        raise UsageError("--against takes a machine. `dmmkit extract` gives a model's.")
    return other


def _title(spec: Any, place: str) -> str:
    return text.shortened(str(spec), 48) if isinstance(spec, str | Path) else f"the {place}"


def _picture(subject: Any, view: str, choices: Choices, titles: tuple[str, str]) -> Group:
    if view == "network":
        from dmmkit.drawing.pictures.network import network

        return network(subject.architecture())
    if view == "circuit":
        from dmmkit.drawing.pictures.circuit import circuit

        return circuit(_function(subject))
    if view == "windows":
        from dmmkit.drawing.pictures.window_map import window_map

        other = None if choices.against is None else _function(choices.against)
        return window_map(_function(subject), other, titles)
    if choices.against is None:
        return state_picture(state_diagram(subject, choices))
    from dmmkit.analysis.compare import compare
    from dmmkit.drawing.pictures.comparison import side_by_side

    choices.refuse_others({"against", "hide_dead", "minimal", "layout"}, "--against")
    prepare = minimize if choices.minimal else resolve.deterministic
    pair = prepare(subject), prepare(choices.against)
    return side_by_side(
        pair, titles, compare(*pair).counterexample, choices.hide_dead, choices.layout
    )


def _function(machine: Any) -> Any:
    if resolve.is_function(machine):
        return machine
    from dmmkit.logic.from_automaton import function_of

    return function_of(resolve.listed(machine))


def state_diagram(machine: Any, choices: Choices) -> Diagram:
    word, around, radius, mark, hide_dead, minimal, _, layout = choices
    if radius is not None and (not isinstance(radius, int) or radius < 0):
        raise UsageError(f"The radius must be a whole number of 0 or more, not {radius!r}.")
    if radius is not None and word is None and around is None:
        raise UsageError("--radius needs --around or --path to measure from.")
    if mark is not None and mark not in _MARKS:
        raise UsageError(unknown("mark", mark, _MARKS))
    states = walker(minimize(machine) if minimal else machine)
    symbols = () if word is None else _symbols(word, states.alphabet)
    moves = states.walk(symbols)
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
        spelled = phrases.word_text(
            alphabets.decode(alphabets.encode(symbols, states.alphabet), states.alphabet), 60
        )
        outcome = diagrams.outcome(states, symbols, moves)
        diagram.notes.insert(0, f"The path of {spelled}: the machine {outcome}.")
    return diagram


def _state(states: Walker, name: str | int) -> int:
    """A state by its name. `start` is the start state, unless a state is called that."""
    try:
        return states.find(name)
    except MachineError:
        if name == "start":
            return states.start
        raise


def _symbols(word: str | Iterable[object], alphabet: alphabets.Alphabet) -> list[str]:
    """A word's symbols. In typed text, spaces or commas part them, unless they are symbols."""
    if isinstance(word, str):
        separators = "".join(c for c in " ," if not any(c in symbol for symbol in alphabet))
        pieces = re.split(f"[{separators}]+", word) if separators else [word]
        word = "".join(pieces) if alphabets.is_characters(alphabet) else filter(None, pieces)
    return [alphabet[code] for code in alphabets.encode(word, alphabet)]
