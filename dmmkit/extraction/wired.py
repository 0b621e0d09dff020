"""A wired model's circuit: each network's function of its window, on the same wires."""

import numpy as np

from dmmkit.errors import LearnerError
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.prove.checker.claims import Refusal
from dmmkit.extraction.prove.checker.windows import Wiring
from dmmkit.extraction.windows import propose_windowed
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import classes_of
from dmmkit.models.wired import WiredModel
from dmmkit.support.budget import Budget


def propose_wired(model: WiredModel, budget: Budget, seed: int) -> tuple[Circuit, str, Attempt]:
    parts = [propose_windowed(network, budget, seed=seed) for network in model.networks]
    machines, methods, attempts = zip(*parts, strict=True)
    if not all(isinstance(each, MappingFunction) for each in machines):
        raise LearnerError("A wired model's networks must read 0 and 1, after a start window.")
    alphabet, wiring = tuple(model.alphabet), Wiring(*np.array(model.wires, np.int64).T)
    try:
        wiring.check(len(alphabet[0]), len(parts), max(each.order for each in machines))
    except Refusal as refusal:
        raise LearnerError(f"The model is wired wrongly: {refusal}.") from None
    circuit = forms.wired_circuit(len(alphabet[0]), wiring, machines)
    for attempt in attempts:
        if attempt.certificate is None or attempt.certificate.model is None:
            return circuit, methods[0], Attempt(None, f"One output has no proof. {attempt.basis}")
    proofs = tuple(attempt.certificate for attempt in attempts)
    (certificate := Certificate(alphabet, classes_of(model), None, wiring, proofs)).check()
    basis = (
        "Each output's network gives its equation's value on every window, with a margin for "
        "rounding, and so the same values are fed back."
    )
    return circuit, methods[0], Attempt(certificate, basis)
