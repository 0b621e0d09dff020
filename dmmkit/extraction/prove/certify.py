"""`certify`: find an invariant that shows a model to compute a machine, and have it checked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError
from dmmkit.extraction.propose.window_search import CaseSearch
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.boxes import MOST_TERMS, Finding, box_covers
from dmmkit.extraction.prove.certificate import Certificate, Pairs
from dmmkit.extraction.prove.checker.claims import FREE, MooreTable, Reals, Refusal, Whole
from dmmkit.extraction.prove.checker.recurrent import Boxes, agreeing_lengths, dynamics_of
from dmmkit.extraction.prove.checker.windows import Cases, DecisionDiagram
from dmmkit.extraction.prove.ellipsoids import ellipsoid_covers
from dmmkit.extraction.prove.regions import Regions
from dmmkit.extraction.prove.zonotopes import DescribedStepper, Stepper, TrustedStepper
from dmmkit.logic.function import MappingFunction
from dmmkit.models import answers
from dmmkit.models.computation import Computation
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import BoundedStatefulModel
from dmmkit.models.windowed import WindowedModel
from dmmkit.support import phrases
from dmmkit.support.budget import Budget, OutOfBudget

_REACHES = (1, 4, 16)
"""About how many words are followed out of a box before the next. More is tighter, and dearer."""
_GLANCE_COVERS = 4
_PUMPED_PERIODS, _PUMPS = 6, (1, 4)
_FEW_SYMBOLS = 8
"""With no more, `agreement_length` takes two symbols between boxes."""
_FIRST_RADIUS, _SHRINK, _LEAST_RADIUS = 0.25, 0.4, 1e-6
_CHECKER_WORK = 12
"""The cost of a step that the checker counts."""
_OUT_OF_WORK = f"No proof within the time or the work allowed (set {limits.PROOF_WORK.variable})."


class Attempt(NamedTuple):
    certificate: Certificate | None
    """It has passed the checker."""
    basis: str
    """How it was proved, or why it was not."""
    suspects: tuple[Word, ...] = ()
    """Words along which the proof failed. They may be disagreements."""


def certify(model: Model, machine: Machine, budget: Budget, *, thorough: bool) -> Attempt:
    """Unless `thorough`, give up on a recurrent model that has no plain proof."""
    try:
        shown = forms.shown_by(model)
        if isinstance(shown, MooreTable):
            table = _table(model, machine)
            basis = "The model is an automaton, and each of its states gives the machine's output."
            return _checked(model, shown, table, Pairs(forms.reached_pairs(shown, table)), basis)
        if isinstance(model, WindowedModel) if shown is None else shown.step is None:
            search = CaseSearch(model, shown, budget)
            for length in search.lengths:
                search.settle(length)
            return certify_cases(search, machine)
        return _by_boxes(model, shown, _table(model, machine), budget, thorough)
    except OutOfBudget:
        return Attempt(None, _OUT_OF_WORK)
    except forms.Unprovable as reason:
        return Attempt(None, str(reason))
    except LimitError as error:
        return Attempt(None, f"No proof. {error}")


def certify_cases(search: CaseSearch, machine: Machine) -> Attempt:
    """Put a finished search of a window model to the checker."""
    model, form = search.model, None
    if isinstance(machine, MappingFunction) and tuple(model.alphabet) == BINARY:
        form = forms.decision_diagram(machine, (search.start or ())[::-1])
    plain = form if answers.classes_of(model) == BINARY else None
    cases = search.cases()
    return _checked(model, search.network, plain or _table(model, machine), cases, search.basis)


def _table(model: Model, machine: Machine) -> MooreTable:
    return forms.moore_table(machine, tuple(model.alphabet), answers.classes_of(model))


def _checked(
    model: Model,
    shown: Computation | MooreTable | None,
    machine: MooreTable | DecisionDiagram,
    invariant: Boxes | Cases | Pairs,
    basis: str,
) -> Attempt:
    """The one place where a certificate is made."""
    alphabet = tuple(model.alphabet)
    certificate = Certificate(alphabet, answers.classes_of(model), shown, machine, invariant)
    try:
        certificate.check(forms.trusted(model) if shown is None else None)
    except Refusal as refusal:
        if refusal.word is None:
            return Attempt(None, f"No proof: {refusal}.")
        word = alphabets.decode(refusal.word, alphabet)
        doubt = f"No proof: within rounding, the output on {phrases.word_text(word)} may differ."
        return Attempt(None, doubt, (word,))
    if shown is None:
        basis += " The proof rests on the bounds that the model gives of itself."
    elif isinstance(shown, Computation):
        basis += f" It was checked on the weights of {shown.title}, with a margin for rounding."
    return Attempt(certificate, basis)


def _by_boxes(
    model: Model, network: Computation | None, machine: MooreTable, budget: Budget, thorough: bool
) -> Attempt:
    stepper: Stepper
    if network is None:
        assert isinstance(model, BoundedStatefulModel)
        stepper = TrustedStepper(model)
    else:
        stepper = DescribedStepper(network)
    if machine.outputs[0] not in (FREE, stepper.verdicts(stepper.start)[0]):
        return Attempt(
            None, "No proof: within rounding, the empty string's output may differ.", ("",)
        )
    searches = {box_covers(stepper, machine, 1, budget): 1}
    if thorough and network is not None:
        searches = {box_covers(stepper, machine, reach, budget): reach for reach in _REACHES}
        searches[ellipsoid_covers(network, machine, budget)] = sum(_REACHES)
    words: Sequence[list[int]] = ()
    with suppress(OutOfBudget):
        for tries, (boxes, doubts) in enumerate(_in_turns(searches, budget), 1):
            if boxes is not None:
                attempt = _checked(model, network, machine, boxes, _returning_to(boxes))
                if attempt.certificate:
                    return attempt
            words = doubts or words
            if _differ(model, machine, doubts) or (tries == _GLANCE_COVERS and not thorough):
                break
    suspects = (alphabets.decode(word, tuple(model.alphabet)) for word in _pumped(words))
    reason = (
        _OUT_OF_WORK if not budget.left else "No proof: the bounds on the states stay too wide."
    )
    return Attempt(None, reason, tuple(suspects))


def _in_turns(shares: dict[Iterator[Finding], int], budget: Budget) -> Iterator[Finding]:
    """What the searches find, each getting work in proportion to its share."""
    spent = dict.fromkeys(shares, 0.0)
    while spent:
        search, before = min(spent, key=spent.__getitem__), budget.spent
        with np.errstate(all="ignore"):
            finding = next(search, None)
        spent[search] += (budget.spent - before) / shares[search]
        if finding is None:
            del spent[search]
        else:
            yield finding


def _returning_to(boxes: Boxes) -> str:
    nouns = ("box", "boxes") if boxes.shapes is None else ("ellipsoid", "ellipsoids")
    return (
        f"Whatever it reads, the model's hidden state keeps returning to {len(boxes.marks):,} "
        f"{nouns[len(boxes.marks) > 1]}, and gives the machine's outputs on the way."
    )


def _differ(model: Model, machine: MooreTable, words: Sequence[list[int]]) -> bool:
    """Whether the doubt about one of the words is more than a doubt."""
    if not words:
        return False
    finals = []
    for word in words:
        finals.append(0)
        for symbol in word:
            finals[-1] = machine.transitions[finals[-1], symbol]
    offsets = np.cumsum([0, *map(len, words)])
    strings = Strings([symbol for word in words for symbol in word], offsets, model.alphabet)
    return bool((answers.outputs(model, strings) != machine.outputs[finals]).any())


def _pumped(words: Sequence[list[int]]) -> list[list[int]]:
    """Also with their endings repeated, since boxes fail sooner than the states in them."""
    return list(words) + [
        word + word[-period:] * (times * len(word) // period)
        for word in words[:4]
        for period in range(1, min(len(word), _PUMPED_PERIODS) + 1)
        for times in _PUMPS
    ]


def agreement_length(model: Model, machine: Machine, budget: Budget, most: float = np.inf) -> int:
    """A length up to which the checker's bounds show that every string agrees, or else -1.

    Hidden states are merged ever more finely, until `most` is reached or the budget ends.
    """
    best = -1
    with suppress(forms.Unprovable, LimitError, OutOfBudget, Refusal):
        network = forms.shown_by(model)
        if not isinstance(network, Computation) or network.step is None:
            return best
        dynamics, table = dynamics_of(network), _table(model, machine)
        stepper, radius = DescribedStepper(network), _FIRST_RADIUS

        def group(low: Reals, high: Reals, states: Whole) -> Whole:
            regions = Regions(stepper.units, stepper.scale, radius)
            labels, _ = regions.assign(regions.places(low, high), states)
            budget.spend(regions.work(len(low)) * stepper.units + stepper.work(stepper.start))
            return labels

        def spend(work: float) -> None:
            budget.spend(_CHECKER_WORK * work + stepper.work(stepper.start))

        stride = 1 + (len(model.alphabet) <= _FEW_SYMBOLS)
        if stride * len(model.alphabet) * stepper.units**2 > MOST_TERMS:
            return best
        while best < most and radius > _LEAST_RADIUS:
            ends = takewhile(lambda length: length < most, count(0, stride))
            strides = (int(min(stride, most - length)) for length in ends)
            with suppress(Refusal):
                for length in agreeing_lengths(dynamics, table, strides, group, spend):
                    best = max(best, length)
            radius *= _SHRINK
    return best
