"""Which learner to train when the user names none, and which settings go to which learner."""

from collections.abc import Mapping, Sequence
from typing import Any

from dmmkit.analysis.memory import definiteness
from dmmkit.analysis.minimize import minimize
from dmmkit.data.sample import Sample
from dmmkit.errors import LearnerError, UsageError, unknown
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.measures import Target
from dmmkit.experiments.runs.sources import target_of
from dmmkit.experiments.runs.training import Trainer, identified
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.logic.function import MappingFunction
from dmmkit.models.discovery import setting_names

_MOST_RECURRENT_STATES = 20
_FEWEST_TO_HOLD_OUT = 100
_CLEARLY_BETTER = 0.005


def choose_learner(
    source: Target | Sample, settings: Mapping[str, Any], seed: int
) -> tuple[str, str]:
    """A name, and the sentence that explains it. A sample must hold training strings only."""
    name, reason = _choice(source, settings, seed)
    return name, f"Chose the learner {name}, since {reason}."


def _choice(source: Target | Sample, settings: Mapping[str, Any], seed: int) -> tuple[str, str]:
    if isinstance(source, MappingFunction):
        return "idnn", "the target is a function of recent inputs"
    if "depth" in settings:
        return "idnn", "a depth was given"
    if "prior" in settings and isinstance(target_of(settings["prior"]), MappingFunction):
        return "idnn", "the prior is a function of recent inputs"
    if isinstance(source, Sample):
        if settings or len(source) < _FEWEST_TO_HOLD_OUT:
            return "rnn", "it can hold any small machine"
        return _better_on_held_out(source, seed)
    n_states = minimize(source).n_states
    if n_states <= _MOST_RECURRENT_STATES:
        return "rnn", "the target is a small state machine"
    if definiteness(source).order is not None:
        return "idnn", "the target is definite: its recent inputs fix its state"
    if settings:
        return "rnn", "the target is not definite"
    return "rpni", f"{n_states:,} states are more than a recurrent network learns reliably"


def _better_on_held_out(sample: Sample, seed: int) -> tuple[str, str]:
    training, held_out, _ = Selection(fraction=0.8).split(sample, seed)

    def accuracy(name: str) -> float:
        model = Trainer.of(name, {}, training).fit(training, seed)
        return measures.share(measures.correct(model, held_out)) or 0

    recurrent = accuracy("rnn")
    if recurrent < 1 - _CLEARLY_BETTER and accuracy("idnn") > recurrent + _CLEARLY_BETTER:
        return "idnn", "it did better than rnn on a held-out fifth of the training strings"
    return "rnn", "idnn could do no better on a held-out fifth of the training strings"


def share_settings(learners: Sequence[Any], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each setting goes to every learner that has it; `idnn.hidden` goes to `idnn` alone."""
    fields = {name: setting_names(kind) for name, kind in map(identified, learners)}
    if len(names := list(fields)) < len(learners):
        raise UsageError("A learner is given twice. To compare its settings, use a sweep.")
    shares: dict[str, dict[str, Any]] = {name: {} for name in names}
    for given in sorted(settings, key=lambda key: "." in key):
        owner, _, key = given.rpartition(".")
        key = key.replace("-", "_")
        if owner and owner.lower() not in names:
            raise UsageError(f"The setting {given} is for {owner}, which is not being trained.")
        asked = [owner.lower()] if owner else names
        takers = [name for name in asked if key in fields[name]]
        # A learner with no recipes to choose from has its default one.
        if not takers and (key, settings[given]) != ("recipe", "default"):
            valid = dict.fromkeys(field for name in asked for field in fields[name])
            raise LearnerError(unknown(f"{' or '.join(asked)} setting", key, valid))
        for name in takers:
            shares[name][key] = settings[given]
    return list(shares.values())
