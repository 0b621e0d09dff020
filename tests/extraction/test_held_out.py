"""Extraction is judged on the user's own strings, of which some are held out."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import dmmkit
from dmmkit.data.strings import Strings
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.held_out import HeldOutStrings, last_two_symbols
from dmmkit.extraction.queries import Queries

RNG = np.random.default_rng(0)
SESSIONS = ["open" + "".join(row) for row in RNG.choice(list("open"), (300, 30))]


def in_sessions_only(word):
    """Its last two symbols decide a session. On other strings it is not regular."""
    if word.startswith("open") and len(word) == 34:
        return word[-1] == word[-2] or word[-1] == "n"
    return word.count("o") > 2 * word.count("p")


@pytest.fixture
def little_work(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_SEARCH_WORK", str(10**8))


def test_a_table_of_the_last_two_symbols_wins_where_it_does_best(little_work):
    found = dmmkit.extract(in_sessions_only, "open", training=SESSIONS)
    assert (found.method, found.evidence) == ("table", "refuted")
    assert (found.held_out_strings, found.held_out_agreement) == (60, 1)
    assert all(found.learned.accepts(word) == in_sessions_only(word) for word in SESSIONS)
    assert "100% of 60 training strings" in str(found).splitlines()[1]


def test_a_machine_that_the_table_beats_is_not_called_the_best_fit(little_work):
    found = dmmkit.extract(in_sessions_only, "open", training=SESSIONS, max_states=3)
    assert found.learned_states <= 3 and found.held_out_agreement < 1
    assert "fits it best" not in found.basis and "fits better" in found.basis


def test_a_needle_is_found_even_if_it_is_held_out():
    words = sorted({word[-9:] for word in SESSIONS[:60]})
    queries = Queries(CallableModel(bool, tuple("open"), False))
    needle = HeldOutStrings(queries, Strings.of(words, "open"), 0).strings[0]
    found = dmmkit.extract(lambda word: word == needle, "open", training=words)
    assert found.learned.accepts(needle) and found.learned_states == len(needle) + 2


def test_repeats_stay_together_and_few_strings_are_all_kept():
    queries = Queries(CallableModel(bool, tuple("open"), False))
    split = HeldOutStrings(queries, Strings.of(SESSIONS * 2, "open"), 0)
    assert len(split.strings) == 120 and set(split.strings).isdisjoint(split.kept)
    assert dmmkit.extract(bool, "open", training=SESSIONS[:49]).held_out_agreement is None


def test_the_table_gives_the_commonest_answer_after_two_symbols():
    queries = Queries(CallableModel(lambda word: word.count("o") % 3, tuple("open"), False))
    strings = Strings.of([word[-1 - place % 5 :] for place, word in enumerate(SESSIONS)], "open")
    answers = queries.ask_packed(strings)
    table, votes = last_two_symbols(queries, strings, answers), defaultdict(Counter)
    for word, answer in zip(strings, answers, strict=True):
        votes[word[-2:]][queries.classes[answer]] += 1
    for word in strings:
        assert votes[word[-2:]][table.answer(word)] == max(votes[word[-2:]].values())
