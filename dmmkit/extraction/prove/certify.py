"""Find a proof that a model computes a machine on every string, and have the checker confirm it.

The proof is an invariant, whose kind depends on the model. For an automaton it is the pairs of
states that are reached together. For a network that reads a window of the last symbols, it is a
tree of cases. For a recurrent network it is a closed set of boxes or ellipsoids of hidden states,
for which several searches take turns until one succeeds or the budget of work ends.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from sys import maxsize
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.checker.claims import Integers, MooreTable, Reals, Refusal
from dmmkit.checker.recurrent import Boxes, agreeing_lengths, dynamics_of
from dmmkit.checker.windows import Cases, DecisionDiagram
from dmmkit.data import alphabets
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.errors import LimitError
from dmmkit.extraction.propose.window_search import CaseSearch
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.boxes import MOST_NUMBERS, Finding, box_covers
from dmmkit.extraction.prove.certificate import Certificate, Pairs
from dmmkit.extraction.prove.ellipsoids import ellipsoid_covers
from dmmkit.extraction.prove.regions import Regions
from dmmkit.extraction.prove.stepper import Stepper
from dmmkit.models import answers
from dmmkit.models.computation import Computation
from dmmkit.models.protocols import Model
from dmmkit.models.windowed import WindowedModel
from dmmkit.support import memory, phrases
from dmmkit.support.budget import Budget, OutOfBudget

_REACHES = (1, 4, 16)
"""One search for boxes runs for each: about how many words it follows out of a box before it needs
the next. More is tighter and dearer, so each gets work in proportion to its reach."""
_QUICK_TRIES = 4
"""How often boxes are grown when the search is not thorough. Easy proofs need no more."""
_PUMPED_WORDS = 4
"""So many of the words on which a proof failed are also handed on with their endings repeated."""
_LONGEST_ENDING = 6
"""The longest ending that is repeated. Each length adds long strings for the model to run."""
_PUMPS = (1, 4)
"""The repeats make a word longer by so many times its own length, once for each of these."""

_FEW_SYMBOLS = 8
"""With at most so many symbols, `agreement_length` can afford two steps between merges."""
_FIRST_RADIUS = 0.25
"""It first merges states this close, which is cheap and loose. After tanh, 2 is the farthest."""
_SHRINK = 0.4
"""Each further try multiplies that radius by this, and so keeps more and smaller boxes."""
_LEAST_RADIUS = 1e-6
"""Below this radius, merging loses less than rounding does."""
_CHECKER_WORK = 12
"""The budget's charge for a unit of the checker's work. With less, the search would run longer."""

_OUT_OF_WORK = f"No proof within the time or the work allowed (set {limits.PROOF_WORK.variable})."


class Attempt(NamedTuple):
    basis: str
    """How it was proved, or why it was not."""
    certificate: Certificate | None = None
    """The proof, which has passed the checker."""
    suspects: tuple[Word, ...] = ()
    """Words along which the proof failed. The model and the machine may differ on them."""


def certify(model: Model, machine: Machine, budget: Budget, *, thorough: bool) -> Attempt:
    """Try to prove that the model computes the machine.

    Unless `thorough`, only the cheapest search is tried on a recurrent model, and only briefly.
    """
    try:
        subject = forms.weights_or_table(model)  # It is None if the model only bounds itself.
        if isinstance(subject, MooreTable):
            table = _table(model, machine)
            basis = "The model is an automaton, and each of its states gives the machine's output."
            pairs = Pairs(forms.reached_pairs(subject, table))
            return _checked(model, subject, table, pairs, basis)
        # A network that reads a window has no recurrent `step`.
        reads_window = isinstance(model, WindowedModel) if subject is None else subject.step is None
        if reads_window:
            search = CaseSearch(model, subject, budget)
            for length in search.lengths:
                search.settle(length)
            return certify_cases(search, machine)
        return _by_boxes(model, subject, _table(model, machine), budget, thorough)
    except OutOfBudget:
        return Attempt(_OUT_OF_WORK)
    except Refusal as refusal:
        return Attempt(f"No proof: {refusal}.")
    except forms.Unprovable as reason:
        return Attempt(str(reason))
    except LimitError as error:
        return Attempt(f"No proof. {error}")


def certify_cases(search: CaseSearch, machine: Machine) -> Attempt:
    """Put a finished search of a window model to the checker."""
    model, function = search.model, machine.as_function()
    form: MooreTable | DecisionDiagram
    if function is not None and tuple(model.alphabet) == answers.classes_of(model) == BINARY:
        # A function stays a BDD, since its states may be too many to list.
        form = forms.decision_diagram(function, padding=(search.start or ())[::-1])
    else:
        form = _table(model, machine)
    return _checked(model, search.network, form, search.cases(), search.basis)


def _table(model: Model, machine: Machine) -> MooreTable:
    return forms.moore_table(machine, tuple(model.alphabet), answers.classes_of(model))


def _checked(
    model: Model,
    subject: Computation | MooreTable | None,
    machine: MooreTable | DecisionDiagram,
    invariant: Boxes | Cases | Pairs,
    basis: str,
) -> Attempt:
    """Make a certificate, and keep it only if the checker passes it."""
    alphabet = tuple(model.alphabet)
    certificate = Certificate(alphabet, answers.classes_of(model), subject, machine, invariant)
    try:
        certificate.check(forms.own_bounds(model) if subject is None else None)
    except Refusal as refusal:
        if refusal.word is None:
            return Attempt(f"No proof: {refusal}.")
        word = alphabets.decode(refusal.word, alphabet)
        doubt = f"No proof: within rounding, the output on {phrases.word_text(word)} may differ."
        return Attempt(doubt, suspects=(word,))
    if subject is None:
        basis += " The proof rests on the bounds that the model gives of itself."
    elif isinstance(subject, Computation):
        basis += f" It was checked on the weights of {subject.title}, with a margin for rounding."
    return Attempt(basis, certificate)


def _by_boxes(
    model: Model, network: Computation | None, machine: MooreTable, budget: Budget, thorough: bool
) -> Attempt:
    """Search for a proof about a recurrent model. Without its `network`, use its own bounds."""
    memory.keep_freed_memory()
    stepper = Stepper(model, network)
    if not stepper.dynamics.gives(stepper.start, machine.outputs[:1]).all():
        doubt = "No proof: within rounding, the empty string's output may differ."
        return Attempt(doubt, suspects=("",))
    searches = {box_covers(stepper, machine, reach=1, budget=budget): 1}  # Each with its share.
    if thorough and network is not None:
        searches = {box_covers(stepper, machine, reach, budget): reach for reach in _REACHES}
        searches[ellipsoid_covers(stepper, machine, budget)] = sum(_REACHES)
    words: Sequence[list[int]] = ()
    with suppress(OutOfBudget):
        # At each pause a search gives any boxes that seem closed, and words with a doubtful output.
        for tries, (boxes, doubted) in enumerate(_in_turns(searches, budget), 1):
            if boxes is not None:
                shape = "boxes" if boxes.shapes is None else "ellipsoids"
                basis = (
                    "Whatever it reads, the model's hidden state keeps returning to known regions "
                    f"({shape}, {len(boxes.marks):,} in all), and gives the machine's outputs on "
                    "the way."
                )
                attempt = _checked(model, network, machine, boxes, basis)
                if attempt.certificate:
                    return attempt
            words = doubted or words
            if _differ(model, machine, doubted) or (tries == _QUICK_TRIES and not thorough):
                break
    suspects = (alphabets.decode(word, tuple(model.alphabet)) for word in _pumped(words))
    too_wide = "No proof: the bounds on the states stay too wide."
    return Attempt(too_wide if budget.left else _OUT_OF_WORK, suspects=tuple(suspects))


def _in_turns(shares: dict[Iterator[Finding], int], budget: Budget) -> Iterator[Finding]:
    """Run the searches in turns, each getting work in proportion to its share."""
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


def _differ(model: Model, machine: MooreTable, words: Sequence[list[int]]) -> bool:
    """Whether the model itself differs from the machine on one of the words that it can read."""
    words = [word for word in words if len(word) <= (getattr(model, "max_length", None) or np.inf)]
    if not words:
        return False
    finals = [reduce(machine.transitions.item, word, 0) for word in words]  # The start is state 0.
    strings = Strings([*chain(*words)], offsets_of([*map(len, words)]), model.alphabet)
    return bool((answers.outputs(model, strings) != machine.outputs[finals]).any())


def _pumped(words: Sequence[list[int]]) -> list[list[int]]:
    """The words, and some with endings repeated: the model may go wrong later than its bounds."""
    return list(words) + [
        word + word[-period:] * (times * len(word) // period)
        for word in words[:_PUMPED_WORDS]
        for period in range(1, min(len(word), _LONGEST_ENDING) + 1)
        for times in _PUMPS
    ]


def agreement_length(model: Model, machine: Machine, budget: Budget, most: int = maxsize) -> int:
    """A length up to which the checker's bounds show that every string agrees, or else -1.

    This is for a recurrent network with no proof. All strings are followed at once, with nearby
    hidden states merged into boxes, ever more finely, until `most` is reached or the budget ends.
    The checker reads a *stride* of symbols, and then calls `group` to learn which boxes to merge.
    """
    best = -1
    with suppress(forms.Unprovable, LimitError, OutOfBudget, Refusal):
        network = forms.weights_or_table(model)
        if not isinstance(network, Computation) or network.step is None:
            return best
        dynamics, table = dynamics_of(network), _table(model, machine)
        stepper, radius = Stepper(model, network), _FIRST_RADIUS

        def group(low: Reals, high: Reals, states: Integers) -> Integers:
            regions = Regions(stepper.units, stepper.scale, radius)
            labels, _ = regions.assign(regions.midpoints(low, high), states)
            budget.spend(regions.work(len(low)) * stepper.units + stepper.work(stepper.start))
            return labels

        def spend(work: float) -> None:
            budget.spend(_CHECKER_WORK * work + stepper.work(stepper.start))

        stride = 2 if len(model.alphabet) <= _FEW_SYMBOLS else 1
        if stride * len(model.alphabet) * stepper.units**2 > MOST_NUMBERS:
            return best
        while best < most and radius > _LEAST_RADIUS:
            strides = (min(stride, most - length) for length in range(0, most, stride))
            with suppress(Refusal):
                for length in agreeing_lengths(dynamics, table, strides, group, spend):
                    best = max(best, length)
            radius *= _SHRINK
    return best
