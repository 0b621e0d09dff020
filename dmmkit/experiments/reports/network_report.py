"""The page of a user's own network: what it computes, against a target, and how that is known.

It shows the result of `prove`, whose machine is the target that the user gave, or of `extract`,
whose machine was found from the network and may be compared with a target. The evidence says how
the network stands to that machine: `proved` equal, only `tested`, or `refuted` by a string. The
banner's tone is its colour: `good`, `unsure` or `bad`. A refuted proof costs one small extraction
more, to show what the network computes instead.

The result may also come from a live system, such as a server, which has no model. The stepper is a
control on the page that follows a typed string through the machines.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.compare import compare
from dmmkit.analysis.scores import score
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts, sections
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.sections import Figure, Role
from dmmkit.experiments.runs.scores import accuracy_by_length, lengths_to_test
from dmmkit.extraction.extract import extract
from dmmkit.extraction.live.session import LiveExtraction
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.models import answers
from dmmkit.models.computed import NetworkBase
from dmmkit.models.protocols import Model
from dmmkit.support import phrases

_EXTRACTED = "the extracted machine"
_DRAWN_STATES = 32
"""A machine that is extracted only to be shown is of no use past this size."""
_EXAMPLE_LENGTH = 8
"""With no counterexample, the stepper opens with a string that is short enough to follow."""
_SHORTEST_CHARTED = 6
"""A shorter counterexample has too few prefixes to show a trend."""
_MOST_PREFIXES = 100
"""The network is run on this many prefixes of a counterexample, which is enough for a curve."""
_USUAL_LENGTH = 20
"""This stands in for the length of the training strings, which is not known."""
_SYMBOLS_IN_HEADLINE = 60
"""A longer counterexample is abridged in the banner."""


def network_report(result: Extraction, target: Machine | None, name: str) -> str:
    """Return the page. Only the result of `extract` takes a `target`."""
    given = result.method == GIVEN
    own: Machine | None = resolve.deterministic(result.learned)  # The network's own, if known.
    if given:  # The result is that of `prove`, whose machine is the target.
        own, target = _own_machine(result), own
    roles = []
    if own is not None:
        roles.append(Role(own, title="Extracted", in_sentence=_EXTRACTED))
    if target is not None:
        roles.append(Role(target, title="Target", in_sentence="the target"))
    comparison = None if own is None or target is None else compare(own, target)
    # The stepper opens with the headline's failure. After `prove` that is the network's own, and
    # after `extract` with a target it is where the extracted machine and the target differ.
    failure = result.model_counterexample
    if comparison is not None and not given:
        failure = comparison.counterexample
    if not (example := result.model_counterexample):
        alphabet = alphabets.examples(result.learned.symbols)
        codes = np.random.default_rng(0).integers(len(alphabet), size=_EXAMPLE_LENGTH)
        example = alphabets.decode(codes.tolist(), alphabet)
    equivalent = None if given or comparison is None else comparison.equivalent
    subject = "system" if isinstance(result, LiveExtraction) else "network"
    verdict, tone = _verdict(result, f"The {subject}", equivalent)
    charts = [] if tone == "good" else [*_margin_figure(result), *_by_length(result, target, tone)]
    return page(
        "network.html.j2",
        **sections.model_sections(result.model, roles, failure, example),
        result=result,
        given=given,
        subject=subject,
        name=name,
        target=target,
        comparison=comparison,
        verdict=verdict,
        tone=tone,
        charts=charts,
    )


def _own_machine(result: Extraction) -> Machine | None:
    """Find a small machine that a refuted network computes instead of the target.

    The machine is shown in the network's place, so it must not be known to differ from it.
    """
    if isinstance(result, LiveExtraction):
        return result.system_machine
    if (word := result.model_counterexample) is None or result.model is None:
        return None
    with suppress(LimitError):
        found = extract(
            result.model,
            max_states=_DRAWN_STATES,
            max_length=result.max_length,
            batch_size=result.batch_size,
        )
        agrees = found.learned.answer(word) == _output(result.model, word)
        if found.evidence != "refuted" and agrees:
            return found.learned
    return None


def _verdict(result: Extraction, subject: str, equivalent: bool | None) -> tuple[str, str]:
    """Return the headline and its tone. `equivalent` compares an extracted machine and target."""
    machine = "the target" if result.method == GIVEN or equivalent else _EXTRACTED
    if equivalent is False:
        culprit = subject if result.evidence == "proved" else f"{subject}'s machine"
        return f"{culprit} is not the target.", "bad"
    if result.model_counterexample is not None:
        word = phrases.word_text(result.model_counterexample, _SYMBOLS_IN_HEADLINE)
        answer = f" The network {_answer(result)}." if result.model is not None else ""
        return f"{subject} does not compute {machine}: they differ on {word}.{answer}", "bad"
    if result.evidence == "proved":
        return f"The network computes {machine}: that is proved for every string.", "good"
    return f"{subject} may compute {machine}, but that is tested, not proved.", "unsure"


def _answer(result: Extraction) -> str:
    """Say what the network does with the counterexample, as in "accepts it"."""
    assert result.model is not None and result.model_counterexample is not None
    output = _output(result.model, result.model_counterexample)
    if answers.kind_of(result.model) != "dfa":
        return f"gives {output}"
    return "accepts it" if output == "1" else "rejects it"


def _output(model: Model, word: Word) -> str:
    [code] = answers.outputs(model, Strings.of([word], model.alphabet))
    return answers.classes_of(model)[int(code)]


def _margin_figure(result: Extraction) -> Iterator[Figure]:
    """Chart how the network's scores move along the counterexample, if it has scores."""
    model, word = result.model, result.model_counterexample
    if isinstance(model, NetworkBase) and word is not None and len(word) >= _SHORTEST_CHARTED:
        lengths = np.unique(np.linspace(1, len(word), _MOST_PREFIXES).astype(int))
        # `scores` has a row for each prefix and a column for each answer. Some models give bools.
        scores = np.asarray(model.scores([word[:length] for length in lengths]), float)
        if scores.ndim == 1:  # An acceptor may give only the lead of accepting over rejecting.
            scores = np.column_stack([np.zeros_like(scores), scores])
        answer = scores[-1].argmax()
        margins = scores[:, answer] - np.delete(scores, answer, axis=1).max(axis=1)
        yield Figure(
            "Along the counterexample",
            run_charts.margin_chart(lengths, margins),
            f"The network {_answer(result)} in the end. This is that answer's lead over any other "
            "after each prefix: above 0, the network gives it.",
        )


def _by_length(result: Extraction, target: Machine | None, tone: str) -> Iterator[Figure]:
    """Chart the network's accuracy against the target, by the length of the strings."""
    if target is None or result.model is None:
        return
    queries = Queries(result.model, result.max_length, result.batch_size)
    lengths = [n for n in lengths_to_test(_USUAL_LENGTH) if n <= queries.max_length]
    score_on = partial(score, queries.ask_packed, queries.alphabet, queries.classes, name="")
    rows = accuracy_by_length(score_on, target, lengths, seed=0)
    # A line at 100% would flatter a network that is known to fail.
    if any(row.accuracy < 1 or tone != "bad" for row in rows):
        caption = run_charts.by_length_caption(target.outputs_on_transitions)
        yield Figure("Accuracy by length", run_charts.accuracy_chart(rows), caption)
