"""What is proved of a PyTorch network is what its modules compute."""

import re
from pathlib import Path

import numpy as np
import pytest

import dmmkit
import dmmkit_torch
from dmmkit import FileError, LearnerError, Strings
from dmmkit.extraction.prove.certify import certify
from dmmkit.models import answers
from dmmkit.models.computation import ACTIVATION_ERROR
from dmmkit.support.budget import Budget
from oracles import words_up_to

torch = pytest.importorskip("torch")
prune = pytest.importorskip("torch.nn.utils.prune")
nn, TorchModel, TorchConvModel = torch.nn, dmmkit_torch.TorchModel, dmmkit_torch.TorchConvModel
rng = np.random.default_rng(0)
WORDS = ["".join(rng.choice(list("abc"), n)) for n in [0, 1, 60, *rng.integers(1, 12, size=40)]]
STRINGS = Strings.of(WORDS, "abc")
TARGET = dmmkit.machine("tomita-5")
SAVED = Path(__file__).parents[2] / "extraction/prove/version-1"


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


def assert_described(model, scores=True):
    """The computation gives the modules' own numbers, also once it has been saved."""
    dmmkit.save_model(model, "model.safetensors")
    loaded = dmmkit.load_model("model.safetensors")
    assert loaded.computation() == model.computation()
    assert (answers.outputs(loaded, STRINGS) == answers.outputs(model, STRINGS)).all()
    if scores:
        np.testing.assert_allclose(loaded.scores(WORDS), model.scores(WORDS), atol=1e-5)


def attempt(model, machine=TARGET):
    return certify(model, machine, Budget(2e9), thorough=True)


def trained():
    """A GRU of 8 units that computes Tomita 5."""
    from safetensors.torch import load_file

    network = nn.ModuleDict({"rnn": nn.GRU(2, 8), "head": nn.Linear(8, 1)})
    network.load_state_dict(load_file(SAVED / "gru-state-dict.safetensors"))
    return network


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.RNN(5, 6, 2),
        lambda: nn.RNN(5, 6, nonlinearity="relu", bias=False),
        lambda: nn.GRU(5, 6, 3, batch_first=True, dropout=0.5),
        lambda: nn.LSTM(5, 6, 2),
        lambda: nn.LSTM(5, 9, 2, bias=False, proj_size=6),
        lambda: nn.RNNCell(5, 6),
        lambda: nn.GRUCell(5, 6, bias=False),
        lambda: nn.LSTMCell(5, 6),
        lambda: prune.l1_unstructured(nn.GRU(5, 6), "weight_hh_l0", 0.5),
        lambda: prune.l1_unstructured(nn.LSTMCell(5, 6), "weight_hh", 0.5),
        lambda: nn.utils.parametrizations.weight_norm(nn.LSTM(5, 6), "weight_hh_l0"),
    ],
)
def test_every_stock_module_is_described(make):
    norm = nn.BatchNorm1d(7)
    norm(torch.randn(9, 7) + 1)
    first = prune.l1_unstructured(nn.Linear(6, 7), "weight", 0.3)
    last = nn.utils.parametrizations.weight_norm(nn.Linear(7, 3))
    head = nn.Sequential(first, norm, nn.ReLU(inplace=True), nn.Dropout(), nn.Tanh(), last)
    assert_described(TorchModel(make(), head, "abc", embedding=nn.Embedding(3, 5)))


def test_pytorchs_curves_keep_within_the_error_that_is_allowed():
    nets = torch.linspace(-30, 30, 600_001)
    for curve in (torch.tanh, torch.sigmoid):
        assert (curve(nets) - curve(nets.double())).abs().max() < ACTIVATION_ERROR / 4
    lstm = nn.LSTM(1, 1, bias=False)  # On a CPU it has curves of its own, from oneDNN.
    with torch.no_grad():
        lstm.weight_ih_l0.fill_(1)
        given = lstm(nets[None, :, None])[1][1].flatten()
    assert (given - nets.double().sigmoid() * nets.double().tanh()).abs().max() < ACTIVATION_ERROR


@pytest.mark.parametrize(
    "ending",
    [
        nn.Sigmoid(),
        nn.LogSigmoid(),
        nn.Tanh(),
        nn.Flatten(0),
        lambda logit: (logit * torch.tensor([0.0, 1.0])).log_softmax(-1),
        lambda logit: (logit * torch.tensor([0.0, 1.0])).softmax(1)[:, 1],
        lambda logit: logit.sigmoid() - 0.5,
        lambda logit: logit @ torch.ones(1) + 0,
    ],
)
def test_the_last_layer_tells_the_threshold(ending):
    network = trained()
    model = TorchModel(network.rnn, lambda hidden: ending(network.head(hidden)), "01")
    assert attempt(model).certificate
    assert (model.predict(words := list(words_up_to(5))) == TARGET.predict(words)).all()


def test_a_logit_that_stays_between_0_and_1_is_still_a_logit():
    head = nn.Sequential(nn.Linear(8, 4), nn.Tanh(), nn.Linear(4, 1))
    with torch.no_grad():
        head[2].weight.fill_(0.01), head[2].bias.fill_(0.2)
    assert TorchModel(nn.GRU(3, 8), head, "abc").predict(WORDS).all()


class Negated(nn.GRU):
    def forward(self, inputs, hidden):
        return super().forward(inputs, -hidden)


class Renamed(nn.GRU):
    def forward(self, inputs, hidden):
        return super().forward(inputs, hidden)


def test_subclasses_and_hooks_are_seen_for_what_they_do():
    network, seen = trained(), []

    def tried(rnn=network.rnn, head=network.head, machine=TARGET):
        rnn.load_state_dict(network.rnn.state_dict())
        return attempt(TorchModel(rnn, head, "01", threshold=0), machine)

    watched, hooked = Renamed(2, 8), nn.GRU(2, 8)
    watched.register_forward_hook(lambda _, __, result: seen.append(result[1].detach()))
    assert tried(watched).certificate and seen
    hooked.register_forward_hook(lambda _, __, result: (result[0], result[1].sin().asin()))
    assert "calls sin" in tried(hooked).basis
    with pytest.raises(LearnerError, match="a step at a time"):
        tried(Negated(2, 8))
    # No test finds where this head turns, and no proof may pass over it.
    branching = tried(head=lambda h: network.head(h) if (h < 0.99999).any() else -network.head(h))
    assert "calls lt" in branching.basis
    network.head.register_forward_hook(lambda _, __, result: -result)
    assert not tried().certificate and tried(machine=dmmkit.complement(TARGET)).certificate


def test_weights_drawn_at_each_call_and_embedded_positions_have_no_proof():
    network = trained()

    def noisy(hidden):
        return nn.functional.linear(
            hidden, network.head.weight + torch.randn(8) / 99, network.head.bias
        )

    def placed(tokens):
        return torch.eye(2)[tokens] + torch.arange(len(tokens))[:, None] / 99

    assert "from call to call" in attempt(TorchModel(network.rnn, noisy, "01")).basis
    with pytest.raises(LearnerError, match="its position"):
        TorchModel(network.rnn, network.head, "01", embedding=placed)


def test_half_precision_has_no_proof():
    network = trained().bfloat16()
    with pytest.raises(LearnerError, match="bfloat16"):
        TorchModel(network.rnn, network.head, "01").computation()


@torch.no_grad()
def test_edits_to_a_models_own_weights_leave_nothing_stale():
    model = TorchModel(nn.GRU(5, 6), nn.Linear(6, 1), "abc", embedding=nn.Embedding(3, 5))
    before = model.scores(WORDS)
    model.rnn.weight_hh_l0.mul_(3), model.embedding.weight.neg_()
    assert not np.allclose(before, model.scores(WORDS))
    assert_described(model)


def test_a_float64_default_changes_nothing():
    sample = dmmkit.Sample.from_strings(WORDS, [len(word) % 2 for word in WORDS])
    learner = dmmkit.make_learner("lstm", hidden=3, max_epochs=1)
    usual = learner.fit(sample, 0).scores(WORDS)
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_array_equal(learner.fit(sample, 0).scores(WORDS), usual)
        assert_described(TorchModel(nn.GRU(3, 4), nn.Linear(4, 1), "abc"))
    finally:
        torch.set_default_dtype(torch.float32)


@torch.no_grad()
def last_symbol():
    """An RNN whose unit i is near 1 just after symbol i, and otherwise 0."""
    rnn = nn.RNN(3, 3, bias=False)
    rnn.weight_ih_l0.copy_(5 * torch.eye(3)), rnn.weight_hh_l0.zero_()
    return rnn


def fixed(weights, biases):
    head = nn.Linear(len(weights[0]), len(weights))
    head.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
    return head


@pytest.mark.parametrize("per_step", [False, True])
def test_several_classes_and_taggers_are_proved(per_step):
    head = fixed((4 * np.eye(3)).tolist(), [0.0, 0.0, 0.0 if per_step else 1.0])
    model = TorchModel(last_symbol(), head, "abc", classes="XYZ", per_step=per_step)
    found = dmmkit.extract(model)
    assert (found.evidence, found.learned.kind) == ("proved", "mealy" if per_step else "moore")
    assert found.learned.run("abca") == list("XYZX") and model.predict(["ab"]) == ["Y"]
    assert dmmkit.verify(found.certificate, model=model, machine=found.learned)


def test_a_language_models_allowed_tokens_are_a_moore_machine():
    head = fixed([[-9.0, 0, 0], [0, -9, 0], [0, 0, -9], [0, 0, 9]], [0.0, 0, 0, -9])
    model = TorchModel(last_symbol(), head, "abc", next_tokens=[*"abc", "end"])
    found = dmmkit.extract(model)
    assert (found.evidence, found.learned.answer("")) == ("proved", "{a, b, c}")
    assert found.learned.run("ac") == ["{b, c}", "{a, b, end}"]
    assert_described(model)


class Chomped(nn.Conv1d):
    def forward(self, inputs):
        return super().forward(inputs)[:, :, : -self.padding[0]]


@pytest.mark.parametrize(
    ("make", "depth"),
    [
        (lambda: [nn.ConstantPad1d((2, 0), 0), nn.Conv1d(3, 4, 3), nn.Tanh()], 3),
        (lambda: [Chomped(3, 5, 2, padding=1), nn.ReLU(), Chomped(5, 4, 2, 1, 2, 2)], 4),
        (
            lambda: [
                nn.ConstantPad1d((2, 0), 0),
                nn.Conv1d(3, 5, 2),
                nn.ReLU(),
                nn.Conv1d(5, 4, 2),
            ],
            3,
        ),
        (lambda: [nn.Conv1d(3, 5, 1), nn.Sigmoid(), Chomped(5, 4, 3, padding=2)], 3),
    ],
)
@pytest.mark.parametrize("classes", [1, 3])
@torch.no_grad()
def test_causal_convolutions_are_proved(make, depth, classes):
    stack, head = nn.Sequential(*make()), nn.Linear(4, classes)
    words = [word for word in words_up_to(depth + 1, "abc") if word]
    inputs = (torch.eye(3)[["abc".index(symbol) for symbol in word]].T[None] for word in words)
    features = torch.cat([stack(each)[:, :, -1] for each in inputs])
    head.bias -= head(features).mean(0)
    scores = head(features)
    expected = scores.argmax(1) if classes > 1 else scores[:, 0] > 0
    model = TorchConvModel(stack, head, "abc")
    found = dmmkit.extract(model)
    assert (model.depth, found.evidence) == (depth, "proved")
    assert [int(found.learned.answer(word)) for word in words] == expected.long().tolist()
    assert_described(model)


@pytest.mark.parametrize("padding", [1, "same", 0])
def test_convolutions_that_see_ahead_are_refused(padding):
    with pytest.raises(LearnerError, match=r"depends on later ones|do not fit"):
        TorchConvModel(nn.Conv1d(3, 4, 3, padding=padding), nn.Linear(4, 1), "abc")


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.LSTMCell])
@pytest.mark.parametrize(("embedded", "classes"), [(False, 1), (True, 2), (True, 4)])
def test_a_state_dict_gives_the_same_computation(kind, embedded, classes):
    layers = {"num_layers": 2} if issubclass(kind, nn.RNNBase) else {}
    parts = {"body": kind(6 if embedded else 3, 6, **layers), "fc": nn.Linear(6, classes)}
    embedding = {"embedding": nn.Embedding(3, 6)} if embedded else {}
    prune.l1_unstructured(parts["fc"], "weight", 0.3)
    torch.save({"epoch": 3, "model": nn.ModuleDict(parts | embedding).state_dict()}, "saved.pt")
    model = TorchModel(parts["body"], parts["fc"], "abc", **embedding)
    with pytest.raises(FileError, match="name its layers") as refusal:
        dmmkit.load_model("saved.pt", "a,b,c")
    saved = dmmkit.StateDict("saved.pt", re.search("--layers (.*)", str(refusal.value))[1])
    assert dmmkit.load_model(saved, "a,b,c").computation() == model.computation()


def test_a_state_dict_is_proved_from_the_command_line(cli):
    torch.save(trained().state_dict(), "gru.pt")
    refused, layers = cli("prove", "gru.pt", "tomita-5"), ("--layers", "rnn,head")
    assert refused.code == 2 and "\n  --layers rnn,head\n" in refused.err
    assert cli("prove", "gru.pt", "tomita-5", *layers, "-o", "proof.safetensors").code == 0
    weights = SAVED / "gru-state-dict.safetensors"
    assert cli("verify", "proof.safetensors", "--model", weights, *layers).code == 0
    assert "--alphabet 0,1" in cli("extract", "gru.pt", *layers).err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda network: network, "other pickles are never opened"),
        (lambda network: network.state_dict() | {"h0": torch.ones(8)}, "h0"),
        (
            lambda network: network.state_dict() | {"fc.weight": torch.ones(8, 8)},
            "dmmkit_torch.wrap",
        ),
        (lambda _: nn.GRU(2, 8, bidirectional=True).state_dict(), "both ways"),
    ],
)
def test_a_file_that_does_not_tell_its_network_is_refused(change, message):
    torch.save(change(trained()), "unclear.pt")
    with pytest.raises(FileError, match=message):
        dmmkit.load_model("unclear.pt", "0,1")


def test_a_network_saved_by_version_1_opens():
    model = dmmkit.load_model(SAVED / "torch-model.safetensors")
    assert dmmkit.verify(SAVED / "gru.safetensors", model=model)


@pytest.mark.parametrize("per_step", [False, True])
def test_the_learners_take_any_outputs(per_step):
    words = list(words_up_to(3, "abc"))[1:]
    labels = [word.upper() if per_step else word[-1].upper() for word in words]
    sample = dmmkit.Sample.from_strings(words, labels, per_step=per_step)
    model = dmmkit.make_learner("gru", hidden=4, learning_rate=0.05, max_epochs=8).fit(sample, 0)
    dmmkit.save_model(model, "model.safetensors")
    loaded = dmmkit.load_model("model.safetensors")
    assert loaded.kind == sample.kind and loaded.predict(["ab", "cca"]).tolist() == ["B", "A"]
