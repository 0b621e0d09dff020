import pytest

import dmmkit
from dmmkit_neural.recurrent import RNN


def proved_equal(model, target):
    found = dmmkit.extract(model)
    return found.evidence == "proved" and dmmkit.compare(found.learned, target).equivalent


def with_transition(machine, state, symbol, target):
    table = machine.transitions.copy()
    table[state, symbol] = target
    return dmmkit.Automaton(table, machine.accepting, machine.start, machine.alphabet, partial=True)


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize(
    "prior", ["tomita-1", "ten-state", "random-dfa:100:1", "u3 ^ u0 u1", "regex:(ab|c)*d"]
)
def test_a_programmed_network_is_its_machine(prior, recipe, sample_of):
    model = RNN(prior=prior, recipe=recipe, epochs=0).fit(sample_of(prior, 1), 0)
    assert proved_equal(model, prior)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("missing", [False, True], ids=["wrong", "missing"])
def test_data_puts_one_transition_right(seed, missing, sample_of):
    target = dmmkit.machine("ten-state")
    state, symbol = 2 + 2 * seed, seed % 2
    elsewhere = -1 if missing else (target.transitions[state, symbol] + 3) % 10
    prior = with_transition(target, state, symbol, elsewhere)
    assert not dmmkit.compare(prior, target).equivalent
    assert proved_equal(RNN(prior=prior).fit(sample_of(target, 10), seed), target)


def test_a_prior_keeps_what_the_sample_does_not_show(sample_of):
    target = dmmkit.machine("random-dfa:40:3")
    sample = sample_of(target, 7)
    prior = with_transition(target, 1, 0, (target.transitions[1, 0] + 7) % 40)
    model = RNN(prior=prior).fit(sample, 0)
    assert proved_equal(model, target)
    assert model.history.error[0] > 0 == model.history.error[-1] < model.history.epochs
    alone = RNN(attempts=1).fit(sample, 0)
    unseen = sample_of(target, 10)
    assert (alone.predict(unseen.strings) == unseen.labels).mean() < 0.9


def test_free_units_learn_the_states_that_a_prior_lacks(sample_of):
    prior = dmmkit.Automaton([[1, 0], [-1, 0]], [True, True], partial=True)
    assert proved_equal(RNN(prior=prior).fit(sample_of("tomita-4"), 0), "tomita-4")


def test_a_prior_may_order_its_symbols_otherwise(sample_of):
    prior = dmmkit.Automaton([[1, 0], [0, 1]], [True, False], alphabet="10")
    target = "regex:0*(10*10*)*"
    assert proved_equal(RNN(prior=prior, epochs=0).fit(sample_of(target, 1), 0), target)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"prior": "regex:a*"}, "symbol 'a'"), ({"prior": "ten-state", "hidden": 9}, "10 states")],
)
def test_a_prior_that_cannot_be_programmed_is_refused(settings, cause, sample_of):
    with pytest.raises(dmmkit.LearnerError, match=cause):
        RNN(**settings).fit(sample_of("tomita-1", 2), 0)
