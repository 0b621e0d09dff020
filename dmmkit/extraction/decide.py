"""`prove`: does a model compute the machine that the user names?"""

from contextlib import suppress
from dataclasses import replace
from typing import Unpack

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import compare
from dmmkit.analysis.minimize import minimize
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.automata.recode import as_mealy, over
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError, MachineError
from dmmkit.extraction import subject
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.extract import own_machine
from dmmkit.extraction.judge import CLOSING_SHARE, Judge, Proposal
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.extraction.subject import ModelLike, Training
from dmmkit.formats import registry
from dmmkit.models.answers import classes_of, kind_of
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel
from dmmkit.support import phrases
from dmmkit.support.files import PathLike

_PATIENCE = 4
"""With one machine to judge, there is time to list longer strings than `extract` does."""


@takes_reading
def prove(
    model: ModelLike,
    machine: MachineLike,
    *,
    batched: bool = False,
    training: Training | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Extraction:
    """Whether a model computes a machine: `proved`, `refuted`, or undecided and so `tested`.

    The model and its options are as in `extract`. If it has no alphabet of its own, it reads
    `alphabet`, or else the machine's. A proof's certificate is saved to `out`.
    """
    subject.check_seconds(seconds)
    subject.check_certificate_path(out, force, model, machine)
    given = reading.pop("alphabet", None)
    symbols = None if given is None else alphabets.listed(given)
    named = resolve.machine(machine, **reading)
    usual = None if symbol_sets.has_sets(named.alphabet) else named.alphabet
    loaded, training = subject.loaded(model, symbols, training, usual)
    symbols = symbols or (loaded.alphabet if isinstance(loaded, Model) else usual)
    if resolve.is_pattern(machine):  # Its wildcards range over what the model reads.
        named = resolve.machine(machine, **reading | {"alphabet": symbols})
    hunter = subject.hunter_for(loaded, symbols, batched, training, seed, max_length, batch_size)
    # There is no search, so the proof and the tests each get all of the seconds.
    judge = Judge(hunter, seconds and seconds / CLOSING_SHARE, _PATIENCE)
    fitted = _fitted(named, hunter.queries.model)
    result = judge.rule(*_compared(judge, fitted, seconds))
    if isinstance(result.model, CallableModel):
        result.model.check_nones()
    if out is not None and result.certificate is not None:
        registry.save(result.certificate, out)
    return replace(result, learned=named)


def _fitted(machine: Machine, model: Model) -> Machine:
    """The machine over the model's own symbols, listed unless it may stay as equations."""
    machine.require_start()
    machine.require_specified()
    ours, classes = tuple(model.alphabet), classes_of(model)
    # A function's classes are known only as it is asked.
    if not isinstance(model, CallableModel) and set(classes).isdisjoint(machine.output_alphabet):
        raise MachineError(
            f"The model gives {phrases.alphabet_text(classes)}, but the machine gives "
            f"{phrases.alphabet_text(machine.output_alphabet)}. Name the outputs alike."
        )
    symbolic = not machine.is_listed and not isinstance(model, StatefulModel)
    if symbolic and set(ours) == set(machine.alphabet):
        return machine
    listed = minimize(machine)
    columns = alphabets.positions(ours, listed.alphabet)
    unread = set(listed.alphabet) - set(ours) and not symbol_sets.has_sets(listed.alphabet)
    if unread or (MISSING in columns and listed.kind != "dfa"):
        raise MachineError(
            f"The model reads {phrases.alphabet_text(ours)}, "
            f"but the machine reads {phrases.alphabet_text(listed.alphabet)}."
        )
    listed = over(listed, ours)
    return minimize(as_mealy(listed) if kind_of(model) == "mealy" else listed)


def _compared(
    judge: Judge, machine: Machine, seconds: float | None
) -> tuple[Proposal, tuple[Word, ...]]:
    """Where the model can show its own machine, an exact comparison finds what no test would."""
    with suppress(LimitError):
        if own := own_machine(judge.queries, "auto", judge.hunter.seed, seconds):
            if (word := compare(own.machine, machine).counterexample) is not None:
                return Proposal(machine, GIVEN), (word,)
            return Proposal(machine, GIVEN, own.attempt), ()
    return Proposal(machine, GIVEN), ()
