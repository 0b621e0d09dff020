"""`check_learner`: test that a plugin's learner and its models follow their protocols.

The learner is trained on a few small samples. Each model then gets the basic checks, and one more
for each optional protocol that it offers. A check fails by raising `Broken` (which is what
`require` does) or any other exception. All failures are collected and reported together.
"""

import dataclasses
import json
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.models import answers, claims
from dmmkit.models.claims import Broken, require, require_agreement
from dmmkit.models.computation import DescribedModel
from dmmkit.models.discovery import learner_class, settings_of, tags_of
from dmmkit.models.protocols import (
    History,
    Learner,
    Model,
    RestoringLearner,
    ResumableLearner,
    SavableModel,
    SymbolicModel,
    Tags,
)
from dmmkit.models.stateful import BoundedStatefulModel, StatefulModel
from dmmkit.models.windowed import WindowedModel

_SEED = 1
"""Any seed would do. It is fixed so that a failure can be repeated."""


def check_learner(learner: str | Learner | type[Learner]) -> list[str]:
    """Test that a learner and its models follow the plugin protocols.

    The learner is trained several times on small samples. How well it learns is not judged.

    Parameters
    ----------
    learner : str, Learner or class
        A registered name, a learner with its settings, or a learner's class.

    Returns
    -------
    list of str
        The names of the checks, all of which it passed.

    Raises
    ------
    LearnerError
        If any check fails. The message lists every failure.

    Examples
    --------
    >>> dmmkit.check_learner("rpni")[:4]
    ['settings', 'fit', 'predict', 'repeatable']
    """
    if isinstance(learner, str):
        learner = learner_class(learner)
    name = (learner if isinstance(learner, type) else type(learner)).__name__
    outcomes = _Outcomes()
    with outcomes.recording("settings"):
        made = _checked_settings(learner)
    if not outcomes.failures:
        for index, sample in enumerate(_acceptor_samples()):
            _check_on(made, sample, outcomes, may_refuse=index > 0)
        for check, sample in _samples_for_tags(tags_of(made)):
            with outcomes.recording(check):
                _check_outputs(made.fit(sample, _SEED), sample)
    if outcomes.failures:
        lines = [f"- {check}: {why}" for check, why in outcomes.failures.items()]
        raise LearnerError("\n".join([f"{name} does not conform.", *lines])) from outcomes.cause
    return list(outcomes.passed)


class _Outcomes:
    """The checks that passed, and the first failure of each check that did not."""

    def __init__(self) -> None:
        self.passed: dict[str, None] = {}
        self.failures: dict[str, str] = {}
        self.cause: Exception | None = None

    @contextmanager
    def recording(self, check: str, where: str = "") -> Iterator[None]:
        """Record how the block ends, and swallow its exception so that later checks still run."""
        try:
            yield
            self.passed[check] = None
        except Broken as error:
            self.failures.setdefault(check, f"{error}{where}.")
        except Exception as error:
            self.failures.setdefault(check, f"it raised {error!r}{where}.")
            self.cause = self.cause or error


def _checked_settings(learner: Any) -> Learner:
    """Check the learner's fields, and return an instance of it."""
    require(dataclasses.is_dataclass(learner), "a learner must be a dataclass of its settings")
    require(callable(getattr(learner, "fit", None)), "it has no fit method")
    kind = learner if isinstance(learner, type) else type(learner)
    for field in dataclasses.fields(kind):
        unset = all(each is dataclasses.MISSING for each in (field.default, field.default_factory))
        require(not (field.init and unset), f"the setting {field.name} has no default")
    typing.get_type_hints(kind)  # This raises if an annotation cannot be resolved.
    return kind() if learner is kind else learner


def _acceptor_samples() -> Iterator[Sample]:
    """Yield a binary sample, one with long and unsorted symbols, and one that accepts nothing.

    A learner may refuse the last two. The first two accept a word if the alphabet's second symbol
    is its last, and also one of the two before that: a rule that a window of three can learn.
    """
    for alphabet, longest in ((alphabets.BINARY, 5), (("up", "down", "x"), 3)):
        strings = [w for length in range(longest + 1) for w in product(alphabet, repeat=length)]
        marked = [[symbol == alphabet[1] for symbol in ("", "", "", *w)] for w in strings]
        labels = [marks[-1] and (marks[-2] or marks[-3]) for marks in marked]
        yield Sample.from_strings(strings, labels, alphabet)
    yield Sample.from_strings(["0", "01", "000"], [False] * 3)


def _samples_for_tags(tags: Tags) -> Iterator[tuple[str, Sample]]:
    """Yield traces and several classes, if the tags allow. The last two symbols fix an output."""
    words = ["".join(word) for word in product("01", repeat=5)]
    outputs = [[f"0{word}"[step : step + 2] for step in range(5)] for word in words]
    if tags.per_step:  # A trace has an output after each symbol.
        labels = outputs if tags.classes else [[out[0] for out in row] for row in outputs]
        yield "traces", Sample.from_strings(words, labels, per_step=True)
    if tags.classes:
        yield "classes", Sample.from_strings(words, [row[-1] for row in outputs])


def _check_outputs(model: Model, sample: Sample) -> None:
    """Check a model that was trained on traces or on several classes."""
    classes, strings = np.array(answers.classes_of(model)), sample.strings
    require(set(classes) <= set(sample.classes), "its model has classes that the sample lacks")
    require(answers.kind_of(model) == sample.kind, f"its model must be of the kind {sample.kind}")
    last = answers.outputs(model, strings)
    steps = answers.step_outputs(model, strings)[strings.offsets[1:] - 1]
    require((last == steps).all(), "its last step's output is not that of the whole string")
    names = classes[last] == "1" if sample.classes == alphabets.BINARY else classes[last]
    require_agreement(model, strings, names, "its scores")


def _check_on(learner: Learner, sample: Sample, outcomes: _Outcomes, may_refuse: bool) -> None:
    """Train on a sample of accepted and rejected strings, and run every check that applies."""
    where = f" (trained on {sample!r})"
    model = None
    with outcomes.recording("fit", where):
        settings = repr(settings_of(learner))
        try:
            # A sample is read-only, but a faulty plugin could force its arrays open.
            fitted = learner.fit(deepcopy(sample), _SEED)
        except DmmkitError:
            if may_refuse:
                return
            raise
        require(isinstance(fitted, Model), "its model lacks predict or alphabet")
        require(set(fitted.alphabet) == set(sample.alphabet), "its model has another alphabet")
        require(repr(settings_of(learner)) == settings, "fit changed the learner's settings")
        model = fitted
    if model is None:
        return
    rng = np.random.default_rng(0)
    # Mostly short strings, with a few that are far longer than any in the sample.
    lengths = np.append(rng.integers(16, size=200), rng.integers(300, size=8))
    symbols = rng.integers(len(sample.alphabet), size=lengths.sum())
    strings = Strings(symbols, offsets_of(lengths), model.alphabet) + sample.strings
    with outcomes.recording("predict", where):
        _check_predict(model, strings)
    if "predict" in outcomes.failures:
        return
    for name, check in _checks(learner, model, sample).items():
        with outcomes.recording(name, where):
            check(model, strings)


def _checks(learner: Any, model: Any, sample: Sample) -> dict[str, Callable[[Any, Strings], None]]:
    """Return, by name, a check for each protocol that this learner or its model offers."""

    def repeatable(model: Model, strings: Strings) -> None:
        _require_same(model, learner.fit(sample, _SEED), strings, "a second fit from the same seed")

    def saving(model: Any, strings: Strings) -> None:
        require(isinstance(model, SavableModel), "the learner has restore, the model no to_arrays")
        require(isinstance(learner, RestoringLearner), "the learner lacks restore")
        data, arrays = model.to_arrays()
        for name, array in arrays.items():
            require(np.asarray(array).dtype.kind in "biuf", f"the array {name} is not of numbers")
        copies = {name: np.array(array) for name, array in arrays.items()}
        restored = type(learner).restore(json.loads(json.dumps(data)), copies)
        _require_same(model, restored, strings, "the restored model")

    def resuming(model: Model, strings: Strings) -> None:
        before = model.predict(strings)
        opposite = Sample(sample.strings, ~sample.labels)
        _check_predict(learner.resume(model, opposite, _SEED), strings)
        require_agreement(model, strings, before, "the same model before resume")

    bounded = isinstance(model, BoundedStatefulModel | DescribedModel)
    offers: dict[str, tuple[bool, Callable[[Any, Strings], None]]] = {
        "repeatable": (True, repeatable),
        "history": (getattr(model, "history", None) is not None, _check_history),
        "automaton": (isinstance(model, SymbolicModel), claims.check_automaton),
        "windows": (isinstance(model, WindowedModel), claims.check_windows),
        "window bounds": (isinstance(model, WindowedModel), claims.check_window_bounds),
        "states": (isinstance(model, StatefulModel), claims.check_states),
        "state bounds": (isinstance(model, StatefulModel) and bounded, claims.check_state_bounds),
        "computation": (isinstance(model, DescribedModel), claims.check_computation),
        "saving": (isinstance(model, SavableModel) or hasattr(learner, "restore"), saving),
        "resuming": (isinstance(learner, ResumableLearner), resuming),
    }
    return {name: check for name, (offered, check) in offers.items() if offered}


def _check_predict(model: Model, strings: Strings) -> None:
    """`predict` must give a bool for each word, whatever the size and order of the batch."""
    for batch in (strings, strings[:1], strings[:0]):
        given = np.asarray(model.predict(batch))
        require(
            given.shape == (len(batch),) and (given.dtype == bool or not len(batch)),
            f"for {len(batch)} strings it must give as many bools, "
            f"not {given.dtype} in the shape {given.shape}",
        )
    require_agreement(model, strings, model.predict(strings), "a second call")
    require_agreement(model, strings, model.predict(list(strings)), "predict on a list of words")
    require_agreement(model, strings, model.predict(strings[::-1])[::-1], "the batch in reverse")
    alone = [model.predict([word])[0] for word in strings[:32]]
    require_agreement(model, strings[:32], alone, "predict on the word alone")


def _require_same(model: Model, other: Model, strings: Strings, what: str) -> None:
    """Require that `other`, which messages call `what`, has the model's answers and arrays."""
    require(tuple(other.alphabet) == tuple(model.alphabet), f"{what} has another alphabet")
    require_agreement(model, strings, other.predict(strings), what)
    if isinstance(model, SavableModel):
        assert isinstance(other, SavableModel)
        ours, theirs = model.to_arrays()[1], other.to_arrays()[1]
        for name, array in ours.items():
            same = np.array_equal(array, theirs[name], equal_nan=True)
            require(same, f"{what} has other values in the array {name}")


def _check_history(model: Any, _: Strings) -> None:
    history = model.history
    require(isinstance(history, History), "history must be a dmmkit.History")
    shapes = {np.shape(column) for column in (history.epoch, history.loss, history.error)}
    require(shapes == {(len(history.epoch),)}, "epoch, loss and error differ in shape")
    require((np.diff(history.epoch) > 0).all(), "the epochs do not rise")
    require(all(0 <= share <= 1 for share in history.error), "error is not a share from 0 to 1")
