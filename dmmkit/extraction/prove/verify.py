"""`verify`: check a certificate, and that it is about a given model and machine."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import compare
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import as_mealy, over
from dmmkit.data import alphabets, symbol_sets
from dmmkit.errors import MachineError, UsageError
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certificate import MALFORMED, Certificate, read_certificate
from dmmkit.extraction.prove.checker.claims import MooreTable, Refusal, check_pairs
from dmmkit.extraction.prove.checker.windows import DecisionDiagram, Wiring
from dmmkit.logic.bdd import NodeTable
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import classes_of
from dmmkit.models.computation import Computation
from dmmkit.models.model_file import model_path, read_model_file
from dmmkit.models.protocols import Model
from dmmkit.models.wired import WiredModel
from dmmkit.support.files import PathLike

RUN_CERTIFICATE = "certificate.safetensors"


@dataclass(frozen=True)
class Verification:
    valid: bool
    reason: str

    def __bool__(self) -> bool:
        return self.valid

    def to_json(self) -> dict[str, object]:
        return {"valid": self.valid, "reason": self.reason}

    def __str__(self) -> str:
        return f"{'Valid' if self.valid else 'Not valid'}. {self.reason}"


@takes_reading
def verify(
    certificate: Certificate | PathLike,
    *,
    model: Model | PathLike | None = None,
    machine: MachineLike | None = None,
    **reading: Unpack[Reading],
) -> Verification:
    """Whether a certificate proves that the model in it computes the machine in it.

    With `model` or `machine`, it must also hold that model's very weights, and a machine that
    behaves as that one does. A folder stands for the certificate of the run in it.
    """
    if isinstance(certificate, str | os.PathLike):
        path = Path(certificate)
        stored = read_certificate(path / RUN_CERTIFICATE if path.is_dir() else path)
        try:
            certificate = Certificate.restored(*stored)
        except MALFORMED as error:
            return Verification(False, f"The certificate is malformed: {error!r}.")
    if not isinstance(certificate, Certificate):
        raise UsageError(
            f"Expected a certificate or its path, not {type(certificate).__name__}. Only a result "
            "that is proved has a certificate."
        )
    given = reading.pop("alphabet", None)
    symbols = certificate.alphabet if given is None else alphabets.listed(given)
    if isinstance(model, str | os.PathLike):
        model = read_model_file(model_path(model), symbols).model
    if machine is not None and resolve.is_pattern(machine):
        reading["alphabet"] = symbols
    named = None if machine is None else resolve.deterministic(machine, **reading)
    trusting = certificate.model is None and not certificate.parts
    if model is None and trusting:
        return Verification(
            False, "It rests on a model's own bounds. Give that model with --model."
        )
    if model is not None and not _is_about(certificate, model):
        return Verification(False, "The certificate is about another model.")
    try:
        certificate.check(forms.trusted(model) if model and trusting else None)
    except Refusal as refusal:
        return Verification(False, f"The proof does not hold: {refusal}.")
    except MALFORMED as error:
        return Verification(False, f"The certificate is malformed: {error!r}.")
    if named is not None and not _behaves_as(certificate, named):
        return Verification(False, "The certificate is about another machine.")
    whose = "The model, " if model is not None else "The model in it, "
    which = "the machine in it" if named is None else "the machine given"
    return Verification(True, f"{whose}{certificate.subject}, computes {which} on every string.")


def _is_about(certificate: Certificate, model: Model) -> bool:
    if not isinstance(model, Model):
        raise UsageError(f"Expected a model or its path, not {type(model).__name__}.")
    if isinstance(model, WiredModel):
        return (
            0 < len(certificate.parts) == len(model.networks)
            and tuple(model.alphabet) == certificate.alphabet
            and np.array_equal(np.transpose(model.wires), certificate.machine)
            and all(map(_is_about, certificate.parts, model.networks))
        )
    if certificate.parts:
        return False
    try:
        shown, held = forms.shown_by(model), certificate.model
    except forms.Unprovable:
        return False
    if (tuple(model.alphabet), classes_of(model)) != (certificate.alphabet, certificate.classes):
        return False
    if isinstance(shown, MooreTable) and isinstance(held, MooreTable):
        return all(map(np.array_equal, shown, held))
    return type(shown) is type(held) and shown == held


def _behaves_as(certificate: Certificate, machine: Machine) -> bool:
    """Whether the certificate's machine gives every output that this one asks for."""
    held, alphabet = certificate.machine, certificate.alphabet
    if isinstance(held, DecisionDiagram):
        return _is_function(certificate, held) and _same(_function(held), machine)
    if isinstance(held, Wiring):
        pairs = [(part, cast(DecisionDiagram, part.machine)) for part in certificate.parts]
        if not all(_is_function(*pair) for pair in pairs):
            return False
        functions = [_function(diagram) for _, diagram in pairs]
        return _same(forms.wired_circuit(len(alphabet[0]), held, functions), machine)
    listed = machine.listed()
    if set(listed.alphabet) - set(alphabet) and not symbol_sets.has_sets(listed.alphabet):
        return False
    if listed.kind != "dfa" and min(alphabets.positions(alphabet, listed.alphabet)) < 0:
        return False
    if isinstance(certificate.model, Computation) and certificate.model.mealy:
        listed = as_mealy(over(listed, alphabet))  # A tagger has no output to ask for at the start.
    asked = forms.moore_table(listed, alphabet, certificate.classes)
    try:
        check_pairs(held, asked, forms.reached_pairs(held, asked))
    except Refusal:
        return False
    return True


def _is_function(certificate: Certificate, diagram: DecisionDiagram) -> bool:
    """Whether the diagram is a BDD as we write them: the two constants, and then questions."""
    binary = certificate.alphabet == certificate.classes == alphabets.BINARY
    constants = diagram.children[diagram.delays < 0, 0].tolist() == [0, 1]
    return binary and constants and max(diagram.delays[:2].tolist()) < 0 and len(diagram.roots) == 1


def _function(diagram: DecisionDiagram) -> MappingFunction:
    rows = [tuple(row) for row in np.column_stack([diagram.delays, diagram.children]).tolist()]
    depth = max(len(diagram.padding), int(diagram.delays.max()) + 1)
    start = "".join(map(str, diagram.padding[:depth][::-1])).zfill(depth)
    return MappingFunction.from_node_table(NodeTable(rows, int(diagram.roots[0])), depth, start)


def _same(held: Machine, machine: Machine) -> bool:
    try:
        return compare(held, machine).equivalent
    except MachineError:  # They read different symbols.
        return False
