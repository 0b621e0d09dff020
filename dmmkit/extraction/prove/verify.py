"""`verify`: check a certificate, and that it is about a given model and a given machine.

A certificate holds a model, a machine and a proof that they agree, so the checker needs nothing
else. The exception is a proof that rests on bounds which a plugin's model computes itself: that
model must be given, and is trusted. What remains is to tie the certificate to the user's own
things: their model must have the very same weights, and their machine must behave as the
certificate's does. No search is run.

A certificate's machine is a `MooreTable`, a `DecisionDiagram` over the last few symbols, or a
`Wiring`. The last is for a `WiredModel`, which has a network for each output bit and feeds its
outputs back. The certificate's `parts` are then a certificate for each of those networks.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import compare
from dmmkit.analysis.differences import difference
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import as_mealy, over
from dmmkit.checker.claims import MooreTable, Refusal, check_pairs
from dmmkit.checker.windows import DecisionDiagram, Wiring
from dmmkit.data import alphabets
from dmmkit.errors import LearnerError, MachineError, UsageError
from dmmkit.extraction import modules
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certificate import MALFORMED, Certificate, read_certificate, restored
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import classes_of
from dmmkit.models.computation import Computation, DescribedModel
from dmmkit.models.computed import computed_model
from dmmkit.models.model_file import model_path, read_model_file
from dmmkit.models.protocols import Model, SignalNames
from dmmkit.models.wired import WiredModel
from dmmkit.support.files import PathLike
from dmmkit.support.results import Result

RUN_CERTIFICATE = "certificate.safetensors"
_COMPARED_LENGTHS = [*range(1, 17)] * 4
"""Two descriptions of a network are compared on random strings of these lengths. On longer ones, a
recurrent network could magnify the difference in their rounding."""
_SAME_SCORE = 1e-4
"""Their scores may differ by this much, which is some hundred roundings of a usual logit."""


@dataclass(frozen=True)
class Verification(Result):
    """The result of `verify`. It is true if the certificate is valid.

    Attributes
    ----------
    valid : bool
        Whether the certificate proves its claim, about the model and the machine if they are given.
    reason : str
        What it proves, or why it is not valid.

    Examples
    --------
    >>> proof = dmmkit.prove(dmmkit.machine("regex:(10)*"), "tomita-2").certificate
    >>> print(dmmkit.verify(proof, machine="tomita-1"))
    Not valid. The certificate is about another machine.
    """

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
    """Check that a certificate proves the model in it to compute the machine in it.

    Parameters
    ----------
    certificate : Certificate, str or path
        A certificate, its file, or the folder of a run that has one.
    model : Model, PyTorch module, str, path or StateDict, optional
        If it is given, the certificate must hold this model's very weights.
    machine : Machine, str or path, optional
        If it is given, the certificate's machine must behave as this one does.
    **reading
        How to read `machine`, as in `dmmkit.machine`. `alphabet` also names a state dict's tokens.

    Returns
    -------
    Verification
        Whether it is valid, and why. Contents that do not fit together are not valid.

    Raises
    ------
    FileError
        If the file is no certificate, is damaged, or has a later version.
    LimitError
        If checking it takes more work than the limit `CHECK_WORK`.

    Examples
    --------
    >>> proof = dmmkit.prove(dmmkit.machine("regex:(10)*"), "tomita-2").certificate
    >>> dmmkit.verify(proof, machine="tomita-2").valid
    True
    """
    version = None
    if isinstance(certificate, str | os.PathLike):
        path = Path(certificate)
        header, arrays = read_certificate(path / RUN_CERTIFICATE if path.is_dir() else path)
        try:
            certificate, version = restored(header, arrays), header["version"]
        except MALFORMED as error:
            return _malformed(error)
    if not isinstance(certificate, Certificate):
        raise UsageError(
            f"Expected a certificate or its path, not {type(certificate).__name__}. Only a result "
            "that is proved has a certificate."
        )
    option = reading.pop("alphabet", None)
    symbols = certificate.alphabet if option is None else alphabets.listed(option)
    if isinstance(model, str | os.PathLike):
        model = read_model_file(model_path(model), symbols).model
    model = cast(Model | None, modules.wrapped(model, symbols))
    if machine is not None and resolve.is_pattern(machine):
        reading["alphabet"] = symbols
    given_machine = None if machine is None else resolve.deterministic(machine, **reading)
    needs_model = certificate.model is None and not certificate.parts
    if model is None and needs_model:
        reason = "The proof rests on a model's own bounds. Give that model with --model."
        return Verification(False, reason)
    if version == 1 and isinstance(model, DescribedModel):
        certificate = _as_described_now(certificate, model)
    if model is not None and not _is_about(certificate, model):
        return Verification(False, "The certificate is about another model.")
    try:
        certificate.check(forms.own_bounds(model) if model and needs_model else None)
    except Refusal as refusal:
        return Verification(False, f"The proof does not hold: {refusal}.")
    except MALFORMED as error:
        return _malformed(error)
    signals = getattr(model, "signal_names", None)
    if given_machine is not None and not _behaves_as(certificate, given_machine, signals):
        return Verification(False, "The certificate is about another machine.")
    whose = "The model in it" if model is None else "The model"
    which = "the machine in it" if given_machine is None else "the machine given"
    reason = f"{whose}, {certificate.subject}, computes {which} on every string."
    if given_machine is not None and certificate.parts and signals is None:
        reason += " A certificate names no signals, so they were matched by position."
    # A title in the certificate is anyone's text. That of the model given says how it was read.
    if isinstance(model, DescribedModel) and isinstance(certificate.model, Computation):
        reason += f' The model given describes itself as "{model.computation().title}".'
    return Verification(True, reason)


def _malformed(error: Exception) -> Verification:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return Verification(False, f"The certificate is malformed: {cause}.")


def _as_described_now(certificate: Certificate, model: DescribedModel) -> Certificate:
    """The certificate with the model's own network, if that gives the same scores as the one in it.

    Version 1 wrote some PyTorch layers as other operations than a trace now gives. The scores only
    tell that it is the same network. The proof is then checked on the model's own weights.
    """
    if isinstance(held := certificate.model, Computation):
        with suppress(LearnerError, *MALFORMED):
            own, rng = model.computation(), np.random.default_rng(0)
            words = [rng.choice(held.alphabet, length).tolist() for length in _COMPARED_LENGTHS]
            then, now = (computed_model(each).scores(words) for each in (held, own))
            if held.alphabet == own.alphabet and np.allclose(then, now, rtol=0, atol=_SAME_SCORE):
                return replace(certificate, model=own)
    return certificate


def _is_about(certificate: Certificate, model: Model) -> bool:
    """Whether the certificate holds this model's symbols, outputs and weights."""
    if not isinstance(model, Model):
        raise UsageError(f"Expected a model or its path, not {type(model).__name__}.")
    if (tuple(model.alphabet), classes_of(model)) != (certificate.alphabet, certificate.classes):
        return False
    if isinstance(model, WiredModel):
        return (
            0 < len(certificate.parts) == len(model.networks)
            and np.array_equal(np.transpose(model.wires), certificate.machine)
            and all(map(_is_about, certificate.parts, model.networks))
        )
    if certificate.parts:
        return False
    try:
        own, held = forms.weights_or_table(model), certificate.model
    except forms.Unprovable:
        return False
    if isinstance(own, MooreTable) and isinstance(held, MooreTable):
        return all(map(np.array_equal, own, held))
    if isinstance(own, Computation) and isinstance(held, Computation):
        # A proof that allows for the rounding of float32 also covers that of float64.
        return held in (own, replace(own, double=False))
    return own is None and held is None  # The model gives only bounds, so no weights are held.


def _behaves_as(certificate: Certificate, machine: Machine, signals: SignalNames | None) -> bool:
    """Whether the certificate's machine gives every output that this one specifies.

    Signals are matched by name if the model gave names to its `signals`, and else by position.
    """
    held, alphabet = certificate.machine, certificate.alphabet
    if isinstance(held, DecisionDiagram):
        return _is_function(certificate, held) and _same(_function(held), machine)
    if isinstance(held, Wiring):  # Each symbol then has a bit for each input.
        pairs = [(part, cast(DecisionDiagram, part.machine)) for part in certificate.parts]
        if not all(_is_function(*pair) for pair in pairs):
            return False
        functions = [_function(diagram) for _, diagram in pairs]
        circuit = forms.wired_circuit(len(alphabet[0]), held, functions, signals)
        return _same(circuit, machine, by_position=signals is None)
    listed = machine.listed()
    if not forms.reads_alphabet(listed, alphabet):
        return False
    if isinstance(certificate.model, Computation) and certificate.model.mealy:
        listed = as_mealy(over(listed, alphabet))  # It has no output for the empty string.
    asked = forms.moore_table(listed, alphabet, certificate.classes)
    try:
        check_pairs(held, asked, forms.reached_pairs(held, asked))
    except Refusal:
        return False
    return True


def _is_function(certificate: Certificate, diagram: DecisionDiagram) -> bool:
    """Whether the diagram is a BDD with one root, whose only leaves are its nodes 0 and 1."""
    leaves = np.flatnonzero(diagram.delays < 0)  # A leaf's children are its output.
    is_binary = certificate.alphabet == certificate.classes == alphabets.BINARY
    has_constants = leaves.tolist() == diagram.children[leaves, 0].tolist() == [0, 1]
    return is_binary and has_constants and len(diagram.roots) == 1


def _function(diagram: DecisionDiagram) -> MappingFunction:
    """The logic function that such a BDD stands for, whose start window is its padding."""
    rows = [tuple(row) for row in np.column_stack([diagram.delays, diagram.children]).tolist()]
    depth = max(len(diagram.padding), int(diagram.delays.max()) + 1)
    start = "".join(map(str, diagram.padding[::-1])).zfill(depth)  # The padding is newest first.
    with bdd.limited():
        root = bdd.from_node_table(bdd.NodeTable(rows, int(diagram.roots[0])))
    return MappingFunction(root, depth, start)


def _same(held: Machine, machine: Machine, by_position: bool = False) -> bool:
    try:
        if by_position and machine.output_names:
            sizes = {(len(each.input_names), len(each.output_names)) for each in (held, machine)}
            return len(sizes) == 1 and difference(held, machine).counterexample is None
        return compare(held, machine).equivalent
    except MachineError:  # They read different symbols.
        return False
