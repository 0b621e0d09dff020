"""`prove` and `hunt`: does a model compute the machine that the user names?

Both load the model, and then restate the machine over the model's own symbols. `prove` hands the
two to the `Judge`, which looks for both a proof and a counterexample. `hunt` only runs the tests.
A *symbolic* machine is given by equations over named signals, and not by a table of states.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from dmmkit.analysis import resolve
from dmmkit.analysis.circuit_pairs import side_by_side
from dmmkit.analysis.differences import difference
from dmmkit.analysis.minimize import minimize
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import as_mealy, over
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError, MachineError, UsageError
from dmmkit.extraction import modules, system
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.extract import extract, own_machine
from dmmkit.extraction.judge import Hypothesis, Judge
from dmmkit.extraction.live.observations import Observations
from dmmkit.extraction.live.session import Session, is_live
from dmmkit.extraction.prove.forms import reads_alphabet
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.refute.oracle import Hunt, OracleFactory
from dmmkit.extraction.refute.standard_oracle import StandardOracle
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.extraction.shared_outputs import SharedOutputs
from dmmkit.extraction.system import ModelLike, Training
from dmmkit.formats import registry
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.syntax.expression import constant
from dmmkit.models.answers import classes_of, kind_of
from dmmkit.models.protocols import Model, SignalNames
from dmmkit.models.stateful import StatefulModel
from dmmkit.support import phrases
from dmmkit.support.budget import Budget
from dmmkit.support.files import PathLike

_AGREEMENT_EFFORT = 4
"""A factor on the work for `agrees_to_length`. Unlike `extract`, `prove` judges one machine."""


class _Question(NamedTuple):
    """A model and a machine, made ready to be compared."""

    queries: Queries
    training: Strings | None
    given: Machine
    """The machine as the user wrote it."""
    fitted: Machine
    """The same machine over the model's symbols, with its signals in the model's order."""
    note: str
    """Sentences on how the signals were matched, if there are any."""


@takes_reading
def prove(
    model: ModelLike,
    machine: MachineLike,
    *,
    batched: bool = False,
    training: Training | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_steps: int | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    oracle: OracleFactory | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Extraction:
    """Decide whether a model computes a machine on every string.

    Parameters
    ----------
    model : Model, path, Machine, callable or live system
        Anything that `extract` takes. A function or a live system can be refuted, but never proved.
    machine : Machine, str or path
        The machine to compare it with. If both have named signals, they are matched by name.
    batched, training, seed, max_steps, max_length, batch_size, oracle
        How the model is asked and tested, as in `extract`.
    seconds : float, optional
        The time for the proof, and again for the tests, in place of a fixed amount of work.
    out : path, optional
        Where to save the certificate, if there is a proof. A live system refuses it.
    force : bool
        Whether `out` may replace the file of the model or the machine.
    **reading
        How to read `machine`, as in `dmmkit.machine`. A model with no alphabet of its own reads
        `alphabet` if that is given, and otherwise the machine's.

    Returns
    -------
    Extraction
        Its `evidence` is "proved", "refuted" or, if neither could be shown, "tested".

    Raises
    ------
    MachineError
        If the two read different symbols or share no output, or the machine has don't-cares.
    LearnerError
        If the model raises, gives an answer that is no class, or answers one word in two ways.

    Examples
    --------
    >>> result = dmmkit.prove(lambda word: "0000" not in word, "tomita-4")
    >>> result.evidence, result.model_counterexample
    ('refuted', '000')
    """
    system.check_search(seed, seconds)
    system.check_certificate_path(out, force, model, machine)
    question = _question(model, machine, reading, batched, training, max_length, batch_size)
    if is_live(question.queries, max_steps, out):
        session = Session(question.queries, question.training, oracle, seed, seconds, max_steps)
        with session.running():
            return replace(session.prove(question.fitted), learned=question.given)
    tester = (oracle or StandardOracle)(question.queries, question.training, seed)
    judge = Judge(tester, seconds, agreement_effort=_AGREEMENT_EFFORT)
    result = judge.decide(*_hypothesis_and_hints(question, seed, seconds))
    result = modules.with_remarks(result, question.queries)
    # This refuses a function that answers at random, or that forgot its `return`.
    question.queries.check_function(result.model_counterexample)
    if out is not None and result.certificate is not None:
        registry.save(result.certificate, out)
    return replace(result, learned=question.given, basis=f"{question.note} {result.basis}".strip())


@takes_reading
def hunt(
    model: ModelLike,
    machine: MachineLike,
    *,
    batched: bool = False,
    training: Training | None = None,
    seed: int = 0,
    hints: Iterable[Word] = (),
    effort: float = 1.0,
    seconds: float | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    **reading: Unpack[Reading],
) -> Hunt:
    """Test a model against a machine, as `prove` does, but seek no proof.

    Parameters
    ----------
    model, machine, batched, training, seed, max_length, batch_size, **reading
        As in `prove`.
    hints : iterable of words
        Words to test first.
    effort : float
        This multiplies the number of strings, which is about 7,000 by default.
    seconds : float, optional
        Stop after this long, and report on the tests done so far.

    Returns
    -------
    Hunt
        A named tuple of `counterexample` (None if none was found), `tested_strings`, `fidelity`,
        `basis` and `agrees_to_length`. They mean what they do in an `Extraction`.

    Raises
    ------
    MachineError, LearnerError
        As in `prove`.

    Examples
    --------
    >>> dmmkit.hunt(lambda word: "0000" not in word, "tomita-4").counterexample
    '000'
    """
    system.check_search(seed, seconds)
    system.check_positive(effort, "effort")
    question = _question(model, machine, reading, batched, training, max_length, batch_size)
    if is_live(queries := question.queries):
        raise UsageError("A live system is tested by prove.")
    queries.budget = Budget(seconds=seconds)
    found = StandardOracle(queries, question.training, seed, effort).survey(question.fitted, hints)
    queries.check_function(found.counterexample)
    return found._replace(basis=f"{question.note} {found.basis}".strip())


def _question(
    model: ModelLike,
    machine: MachineLike,
    reading: Reading,
    batched: bool,
    training: Training | None,
    max_length: int | None,
    batch_size: int | None,
) -> _Question:
    """Load the model and the machine. Each may supply the alphabet that the other lacks.

    A model's own alphabet always holds, and `system.connect` refuses an `alphabet` that differs.
    """
    option = reading.pop("alphabet", None)
    symbols = None if option is None else alphabets.listed(option)
    given = matched = resolve.machine(machine, **reading)
    model, note = system.named(model), ""
    if isinstance(model, Machine) and (model.is_symbolic or given.is_symbolic):
        model, matched, note, _ = side_by_side(model, given)  # This matches signals by name.
    # A class of characters, such as a pattern's wildcard, is no symbol to ask a model about.
    machine_symbols = None if symbol_sets.has_sets(matched.alphabet) else matched.alphabet
    loaded = system.load(model, symbols or machine_symbols, training)
    if not symbols:
        symbols = loaded.model.alphabet if isinstance(loaded.model, Model) else machine_symbols
    if resolve.is_pattern(machine):  # Its wildcards range over what the model reads.
        given = matched = resolve.machine(machine, **reading | {"alphabet": symbols})
    if not isinstance(model, Machine) and given.is_symbolic:
        matched, note, model_compared = _in_models_order(given, loaded.model)
        loaded = loaded._replace(model=model_compared)
    queries, strings = system.connect(loaded, symbols, option, batched, max_length, batch_size)
    fitted = _fitted(matched, queries.model)
    return _Question(queries, strings, given, fitted, " ".join(note.split()))


def _in_models_order(machine: Machine, model: Any) -> tuple[Machine, str, Any]:
    """Put a circuit's signals in the order of a model's, and say how they were matched.

    The model is returned too, without any outputs that the circuit lacks.
    """
    signals: SignalNames | None = getattr(model, "signal_names", None)
    if signals is None:
        inputs, outputs = machine.input_names, machine.output_names
        if len(inputs) < 2 and len(outputs) < 2:
            return machine, "", model
        note = (
            "The model does not name its signals, so they are matched by position: "
            f"{names_text('input', inputs)}; {names_text('output', outputs)}."
        )
        return machine, note, model
    # Only the names of this circuit matter, so its outputs are constants.
    ports = Circuit(dict.fromkeys(signals.outputs, constant(False)), inputs=signals.inputs)
    needed, reordered, note, _ = side_by_side(ports, machine)
    if needed.input_names != signals.inputs:
        raise MachineError(
            f"The model has the {names_text('input', signals.inputs)}. "
            "The machine must read no other."
        )
    if needed.output_names != signals.outputs:
        model = SharedOutputs(model, [signals.outputs.index(name) for name in needed.output_names])
    return reordered, note, model


def _fitted(machine: Machine, model: Model) -> Machine:
    """Restate the machine over the model's symbols, as a table unless it can stay as equations."""
    machine.require_start()
    machine.require_specified()
    symbols, classes = tuple(model.alphabet), classes_of(model)
    # A function's classes are known only as it is asked.
    if not isinstance(model, CallableModel) and set(classes).isdisjoint(machine.output_alphabet):
        raise MachineError(
            f"The model gives {phrases.alphabet_text(classes)}, but the machine gives "
            f"{phrases.alphabet_text(machine.output_alphabet)}. Name the outputs alike."
        )
    # Hidden states are paired with the rows of a table, and a live system's tests walk through one.
    needs_table = isinstance(model, StatefulModel | Observations)
    if machine.is_symbolic and not needs_table and set(symbols) == set(machine.alphabet):
        return machine
    listed = minimize(machine)
    if not reads_alphabet(listed, symbols):
        raise MachineError(
            f"The model reads {phrases.alphabet_text(symbols)}, "
            f"but the machine reads {phrases.alphabet_text(listed.alphabet)}."
        )
    listed = over(listed, symbols)
    return minimize(as_mealy(listed) if kind_of(model) == "mealy" else listed)


def _hypothesis_and_hints(
    question: _Question, seed: int, seconds: float | None
) -> tuple[Hypothesis, tuple[Word, ...]]:
    """Return the hypothesis to judge, and any words to test first.

    A model that is an automaton, or reads only a window, has a machine that can be read off. That
    is compared exactly with the user's. A difference is then a likely counterexample, and if there
    is none, the proof of the model's own machine serves for the user's too.
    """
    machine, model = question.fitted, question.queries.model
    if isinstance(model, SharedOutputs):  # It hides the model's outputs that the machine lacks.
        whole = extract(model.whole, training=question.training, seed=seed, seconds=seconds)
        assert isinstance(whole, Extraction)
        return model.hypothesis(machine, whole)
    with suppress(LimitError):
        if own := own_machine(model, method="auto", seed=seed, seconds=seconds):
            # `difference` ignores names, as it must: those in a model's own circuit are made up.
            if (word := difference(own.machine, machine).counterexample) is not None:
                return Hypothesis(machine, method=GIVEN), (word,)
            return Hypothesis(machine, method=GIVEN, attempt=own.attempt), ()
    return Hypothesis(machine, method=GIVEN), ()
