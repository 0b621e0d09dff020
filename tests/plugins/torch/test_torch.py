from itertools import product

import numpy as np
import pytest

import dmmkit
import dmmkit_torch
from dmmkit import LearnerError
from dmmkit.models.claims import check_states

torch = pytest.importorskip("torch")
nn, TorchModel = torch.nn, dmmkit_torch.TorchModel
rng = np.random.default_rng(0)
WORDS = ["".join(rng.choice(list("abc"), n)) for n in [0, 1, 150, *rng.integers(1, 12, size=60)]]
BINARY = ["".join(word) for length in range(8) for word in product("01", repeat=length)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@torch.no_grad()
def last_states(rnn, embed, initial=None):
    """Each word's final output, computed the usual way, one unbatched sequence at a time."""
    tokens = [torch.tensor(["abc".index(symbol) for symbol in word]) for word in WORDS[1:]]
    return torch.stack([rnn(embed(each), initial)[0][-1] for each in tokens])


def one_hot(tokens):
    return torch.eye(3)[tokens]


@torch.no_grad()
def balanced_head(states, outputs=1):
    """A linear head that accepts about half of the words."""
    head = nn.Linear(states.shape[1], outputs)
    head.bias -= head(states).mean(0)
    return head


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
@pytest.mark.parametrize(
    ("layers", "batch_first", "embedded", "outputs"),
    [(1, False, False, 1), (3, True, True, 2), (2, True, False, 1)],
)
def test_it_answers_as_the_network_does(kind, layers, batch_first, embedded, outputs, monkeypatch):
    monkeypatch.setattr("dmmkit_torch.model._BLOCK_VALUES", 200)
    embedding = nn.Embedding(3, 5) if embedded else None
    rnn = kind(5 if embedded else 3, 8, layers, batch_first=batch_first)
    states = last_states(rnn, embedding or one_hot)
    head = balanced_head(states, outputs)
    expected = head(states).argmax(1) == 1 if outputs == 2 else head(states)[:, 0] > 0
    model = TorchModel(rnn, head, "abc", embedding=embedding)
    assert model.predict(WORDS)[1:].tolist() == expected.tolist()
    check_states(model, dmmkit.Strings.of(WORDS))


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_projections_a_learned_start_and_a_padding_token():
    embedding, rnn = nn.Embedding(5, 4), nn.LSTM(4, 8, 2, proj_size=3)
    initial = torch.randn(2, 3), 4 * torch.randn(2, 8)
    states = last_states(rnn, lambda tokens: embedding(tokens + 1), initial)
    head = balanced_head(states)
    model = TorchModel(rnn, head, "abc", embedding=embedding, tokens=[1, 2, 3], initial=initial)
    assert model.predict(WORDS[1:]).tolist() == (head(states)[:, 0] > 0).tolist()


def test_a_probability_is_not_taken_for_a_logit():
    rnn = nn.GRU(3, 8)
    head = balanced_head(last_states(rnn, one_hot))
    expected = TorchModel(rnn, head, "abc").predict(WORDS).tolist()
    for squashed in (nn.Sequential(head, nn.Sigmoid()), lambda h: head(h).sigmoid().squeeze(-1)):
        assert TorchModel(rnn, squashed, "abc").predict(WORDS).tolist() == expected


def test_dropout_is_off_in_the_copy_alone():
    rnn, head = nn.GRU(3, 8, 2, dropout=0.5), nn.Sequential(nn.Dropout(0.5), nn.Linear(8, 1))
    model = TorchModel(rnn, head, "abc")
    check_states(model, dmmkit.Strings.of(WORDS))
    assert rnn.training and head.training and not model.rnn.training


@torch.no_grad()
def test_a_cell_in_double_precision():
    cell = nn.GRUCell(3, 8).double()
    model = TorchModel(cell, nn.Linear(8, 1).double(), "abc")
    states = rng.normal(size=(3, 8))
    expected = cell(torch.eye(3).double(), torch.tensor(states))
    np.testing.assert_allclose(model.step(states, np.arange(3)), expected.numpy(), rtol=1e-12)


@pytest.mark.parametrize(
    ("rnn", "head", "message"),
    [
        (nn.GRU(3, 8, bidirectional=True), nn.Linear(16, 1), "bidirectional"),
        (nn.Linear(3, 8), nn.Linear(8, 1), "not a Linear"),
        (nn.GRU(5, 8), nn.Linear(8, 1), "Pass its embedding"),
        (nn.GRU(3, 8), nn.Linear(9, 1), "do not fit together"),
        (nn.GRU(3, 8), nn.Sequential(nn.Linear(8, 1), nn.Softplus()), "Pass threshold="),
    ],
)
def test_parts_that_do_not_fit_are_refused(rnn, head, message):
    with pytest.raises(LearnerError, match=message):
        TorchModel(rnn, head, "abc")


def test_a_module_that_takes_no_tokens_is_pointed_to_the_wrapper():
    with pytest.raises(LearnerError, match="wrap with call="):
        dmmkit.extract(nn.GRU(2, 4), alphabet="01")


@pytest.mark.parametrize("name", ["gru", "lstm"])
def test_a_trained_network_gives_its_target(name):
    target = dmmkit.machine("u2 ^ u0")
    sample = dmmkit.Sample.from_strings(BINARY, target.predict(BINARY))
    state = torch.get_rng_state()
    model = dmmkit.make_learner(name, hidden=12).fit(sample, 0)
    assert model.history.converged and torch.equal(state, torch.get_rng_state())
    result = dmmkit.extract(model, training=sample, seconds=2)
    assert (result.evidence == "proved") == (result.certificate is not None)
    assert (result.learned.predict(BINARY) == sample.labels).all()


def test_training_that_does_not_fit_says_so_and_can_resume():
    sample = dmmkit.Sample.from_strings(BINARY, rng.integers(2, size=len(BINARY)))
    learner = dmmkit.make_learner("gru", hidden=4, max_epochs=2)
    model = learner.fit(sample, 0)
    assert not model.history.converged
    assert learner.resume(model, sample, 0).history.epoch.tolist() == [1, 2, 3, 4]
