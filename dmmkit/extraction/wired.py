"""Read off the circuit of a model that has one network for each output bit.

Each network reads *wires*, which carry delayed inputs and outputs, as its window. Its Boolean
function is extracted separately, and the functions are connected to the same wires. If every
function is proved, then so is the circuit, since the two feed back the same values at each step.
"""

import numpy as np

from dmmkit.checker.claims import Refusal
from dmmkit.checker.windows import Wiring
from dmmkit.errors import LearnerError
from dmmkit.extraction.judge import Hypothesis
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.windows import propose_windowed
from dmmkit.models.answers import classes_of
from dmmkit.models.wired import WiredModel
from dmmkit.support.budget import Budget


def propose_wired(model: WiredModel, budget: Budget, seed: int) -> Hypothesis:
    """Return the model's circuit, with its proof or the reason that there is none."""
    parts = [propose_windowed(network, budget, seed=seed) for network in model.networks]
    functions = [each for part in parts if (each := part.machine.as_function()) is not None]
    if len(functions) < len(parts):
        raise LearnerError("A wired model's networks must read 0 and 1, after a start window.")
    method, attempts = parts[0].method, [part.attempt for part in parts if part.attempt]
    alphabet, wiring = tuple(model.alphabet), Wiring(*np.array(model.wires, np.int64).T)
    try:
        wiring.check(len(alphabet[0]), len(parts), max(each.order for each in functions))
    except Refusal as refusal:
        raise LearnerError(f"The model is wired wrongly: {refusal}.") from None
    circuit = forms.wired_circuit(len(alphabet[0]), wiring, functions)
    for attempt in attempts:
        if attempt.certificate is None or attempt.certificate.model is None:
            failure = Attempt(None, f"One output has no proof. {attempt.basis}")
            return Hypothesis(circuit, method, failure)
    proofs = tuple(attempt.certificate for attempt in attempts if attempt.certificate)
    certificate = Certificate(alphabet, classes_of(model), None, wiring, proofs)
    certificate.check()
    basis = (
        "Each output's network gives its equation's value on every window, with a margin for "
        "rounding, and so the same values are fed back."
    )
    return Hypothesis(circuit, method, Attempt(certificate, basis))
