from . import (
    circuit_pairs as circuit_pairs,
    circuit_verdicts as circuit_verdicts,
    divergence as divergence,
    model_checker as model_checker,
    scores as scores,
)
