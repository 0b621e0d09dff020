"""`extract`: choose a method by what a model offers, and check what comes of it."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import FileError, LearnerError, LimitError, UsageError, unknown
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.queries import pack
from dmmkit.extraction.refute import probes
from dmmkit.extraction.refute.hunt import hunt
from dmmkit.extraction.result import Extraction
from dmmkit.formats import registry
from dmmkit.models.answers import predictions, unsteady
from dmmkit.models.model_file import SUFFIX, read_model_file
from dmmkit.models.protocols import Model, SymbolicModel
from dmmkit.models.stateful import StatefulModel
from dmmkit.models.windowed import WindowedModel
from dmmkit.support import numbers, phrases
from dmmkit.support.files import PathLike, refuse_overwriting

_NEEDS: dict[str, type] = {
    "auto": Model,
    "automaton": SymbolicModel,
    "enumerate": WindowedModel,
    "bound": WindowedModel,
    "quantize": StatefulModel,
    "kmeans": StatefulModel,
    "lstar": Model,
}
METHODS = tuple(_NEEDS)
_FALLBACK_SECONDS = 3
_CROSS_CHECK_EFFORT = 1 / 16


def extract(
    model: Any,
    alphabet: Iterable[object] | None = None,
    *,
    batched: bool = False,
    method: str = "auto",
    training: Sample | Iterable[Any] | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_states: int | None = None,
    out: PathLike | None = None,
    format: str | None = None,
) -> Extraction:
    """The machine that a model computes, with the evidence that it does.

    `model` is a trained model, the path of a saved one, or a function of a word over `alphabet`
    (of a list of words, if `batched`). The `training` strings are always among those tested.
    `seconds` and `max_states` replace the method's own caps. The machine is saved to `out`, in
    `format` if its extension does not tell.
    """
    _check_options(seed, seconds, max_states)
    if out is not None:
        registry.output_format(out, format)
    if isinstance(model, str | os.PathLike):
        model, stored = _saved(Path(model), out)
        training = stored if training is None else training
    if isinstance(training, Sample):
        training = training.strings
    strings = None if training is None else Strings.of(training, _alphabet_of(model, alphabet))
    model = _as_model(model, alphabet, batched, strings)
    method = _checked_method(model, method)
    _check_steady(model)
    options = {"training": strings, "seed": seed, "seconds": seconds, "max_states": max_states}
    result = _by_method(model, method, {k: v for k, v in options.items() if v is not None})
    if isinstance(model, CallableModel):
        model.check_nones()
    if result.evidence == "proved":
        # A proof rests on what a model says of its own insides, and `predict` has the last word.
        found = hunt(model, result.learned, training=strings, seed=seed, effort=_CROSS_CHECK_EFFORT)
        if found.counterexample is not None:
            remark = "The model's predict contradicts its other methods: see dmmkit.check_learner."
            result = found.extraction(result.learned, result.method, remark)
    if out is not None:
        registry.save(result.learned, out, format=format)
    return result


def _check_options(seed: object, seconds: object, max_states: object) -> None:
    numbers.whole(seed, "The seed")
    if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
        raise UsageError(f"seconds must be a positive number, not {seconds!r}.")
    if max_states is not None:
        numbers.whole(max_states, "max_states", 1)


def _saved(path: Path, out: PathLike | None) -> tuple[Model, Strings | None]:
    """A model file, or the one in a run's folder."""
    if path.is_dir():
        inside = sorted(path.glob(f"*{SUFFIX}")) or sorted(path.glob(f"*/*{SUFFIX}"))
        if len(inside) != 1:
            choice = f" Name one: {', '.join(map(str, inside[:8]))}." * bool(inside)
            raise FileError(f"The folder {path} holds {len(inside) or 'no'} model files.{choice}")
        path = inside[0]
    refuse_overwriting(path, out)
    saved = read_model_file(path)
    return saved.model, saved.training


def _alphabet_of(model: Any, given: Iterable[object] | None) -> Any:
    return model.alphabet if isinstance(model, Model) else given


def _as_model(
    model: Any, alphabet: Iterable[object] | None, batched: bool, training: Strings | None
) -> Model:
    if isinstance(alphabet, set | frozenset):
        alphabet = alphabets.sorted_alphabet(map(str, alphabet))
    symbols = None if alphabet is None else alphabets.as_alphabet(alphabet)
    if isinstance(model, Model):
        if symbols is not None and set(symbols) != set(model.alphabet):
            own = phrases.alphabet_text(tuple(model.alphabet))
            raise UsageError(f"The model has its own alphabet, {own}. Leave alphabet out.")
        return model
    if not callable(model):
        raise UsageError(
            f"Cannot extract from a {type(model).__name__}. Give a trained model, a model file's "
            "path, or a function of a word."
        )
    if symbols is None and training is not None:
        symbols = training.alphabet
    if not symbols:
        raise UsageError('A function needs the symbols that it reads, such as alphabet="01".')
    return CallableModel(model, symbols, batched)


def _checked_method(model: Model, method: str) -> str:
    name = str(method).lower().replace("-", "").replace("*", "star")
    if name not in _NEEDS:
        raise UsageError(unknown("method", method, METHODS))
    if not isinstance(model, _NEEDS[name]):
        offered = [each for each, needs in _NEEDS.items() if isinstance(model, needs)]
        raise UsageError(
            f"The method {name} needs a {_NEEDS[name].__name__}. "
            f"For this model, choose from: {', '.join(offered)}."
        )
    return name


def _check_steady(model: Model) -> None:
    """Each answer must depend on its word alone: not on chance, nor on the rest of a batch."""
    strings = pack(probes.all_short(len(model.alphabet), 16)[:16], tuple(model.alphabet))
    for index, answer in enumerate(predictions(model, strings)):
        if predictions(model, strings[index : index + 1])[0] != answer:
            raise unsteady(strings[index])


def _by_method(model: Model, method: str, options: dict[str, Any]) -> Extraction:
    if isinstance(model, SymbolicModel) and method in ("auto", "automaton"):
        if not isinstance(model.automaton, Automaton) or model.automaton.kind != "dfa":
            raise LearnerError("The model's automaton must be a dmmkit.Automaton, and an acceptor.")
        return Extraction(minimize(model.automaton), "proved", "automaton", "The model is a DFA.")
    if isinstance(model, WindowedModel) and method in ("auto", "enumerate", "bound"):
        return _from_windows(model, method, options)
    if isinstance(model, StatefulModel):
        from dmmkit.extraction.recurrent import extract_stateful

        return extract_stateful(model, method=method, **options)
    from dmmkit.extraction.propose.lstar import extract_lstar

    return extract_lstar(model, **options)


def _from_windows(model: WindowedModel, method: str, options: dict[str, Any]) -> Extraction:
    """If the model's own automaton cannot be listed, a smaller one that comes close to it."""
    from dmmkit.extraction.windows import extract_windowed

    most = options.get("max_states")
    try:
        own = {key: value for key, value in options.items() if key != "max_states"}
        found = extract_windowed(model, method=method, **own)
        if not (most and isinstance(found.learned, Automaton) and found.learned.n_states > most):
            return found
        cause = f"The model's own automaton has {found.learned.n_states:,} states."
    except LimitError as error:
        if method != "auto":
            raise
        cause = str(error)
    from dmmkit.extraction.propose.lstar import extract_lstar

    options.setdefault("seconds", _FALLBACK_SECONDS)
    found = extract_lstar(model, **options)
    return replace(found, basis=f"{cause} This machine is from L*. {found.basis}")
