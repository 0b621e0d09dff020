"""A verdict is about the module as its user calls it, or else there is none."""

import gc
import time

import numpy as np
import pytest

import dmmkit
import dmmkit_torch
from dmmkit import LearnerError

torch = pytest.importorskip("torch")
nn, TorchModel, TorchConvModel = torch.nn, dmmkit_torch.TorchModel, dmmkit_torch.TorchConvModel


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


def with_own_start(kind, size):
    """A subclass that starts from `size` in every unit, unless it is given a state."""

    class OwnStart(kind):
        def forward(self, inputs, hidden=None):
            if hidden is None:
                rows = (1, inputs.size(1)) if kind is nn.GRU else (len(inputs),)
                hidden = torch.full((*rows, 4), size)
            return super().forward(inputs, hidden)

    return OwnStart(2, 4)


def hooked(rnn, before=None, after=None):
    if before:
        rnn.register_forward_pre_hook(lambda _, arguments: before(*arguments))
    if after:
        rnn.register_forward_hook(lambda _, __, result: after(*result))
    return rnn


def supply_state(inputs, hidden=None):
    return inputs, torch.ones(1, inputs.size(1), 4) if hidden is None else hidden


@pytest.mark.parametrize(
    "make",
    [
        lambda: with_own_start(nn.GRU, 0.5),
        lambda: with_own_start(nn.GRU, 1e-5),
        lambda: with_own_start(nn.RNNCell, 0.5),
        lambda: hooked(nn.GRU(2, 4), before=supply_state),
    ],
)
def test_a_start_of_its_own_is_refused(make):
    with pytest.raises(LearnerError, match="initial="):
        TorchModel(make(), nn.Linear(4, 1), "01")


@torch.no_grad()
def test_a_start_of_its_own_that_is_declared_is_the_one_that_is_described():
    rnn, head = with_own_start(nn.GRU, 0.5), nn.Linear(4, 1)
    model = TorchModel(rnn, head, "01", initial=torch.full((4,), 0.5))
    score = dmmkit.computed_model(model.computation()).scores(["10"])[0, 1]
    assert score == pytest.approx(head(rnn(torch.eye(2)[[1, 0], None])[0][-1]).item(), abs=1e-6)


def on_tensors(change):
    return lambda first, *rest: (change(first) if torch.is_tensor(first) else first, *rest)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(
    ("hooks", "length"),
    [
        (lambda time: {"after": on_tensors(torch.neg)}, 1),
        (lambda time: {"after": on_tensors(lambda output: output.cumsum(time))}, 2),
        (lambda time: {"before": on_tensors(lambda inputs: inputs.flip(time))}, 2),
        (lambda time: {"before": on_tensors(lambda inputs: inputs.split(512, time)[0])}, 1100),
    ],
)
def test_a_hook_that_changes_what_the_user_gets_is_refused(batch_first, hooks, length):
    rnn = hooked(nn.LSTM(2, 4, batch_first=batch_first), **hooks(int(batch_first)))
    with pytest.raises(LearnerError, match=f"strings of length {length},"):
        TorchModel(rnn, nn.Linear(4, 1), "01")


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
@pytest.mark.parametrize("gain", [3, 8, 30])
@torch.no_grad()
def test_a_chaotic_stock_module_is_not_refused(kind, gain):
    rnn = kind(2, 32, 2)
    for weights in rnn.parameters():
        weights *= gain
    assert TorchModel(rnn, nn.Linear(32, 1), "01").computation().step


class Cutting(nn.Module):
    def __init__(self, cut):
        super().__init__()
        self.conv, self.cut = nn.Conv1d(2, 4, 3), cut

    def forward(self, inputs):
        return self.conv(nn.functional.pad(self.cut(inputs), (2, 0)))


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        (lambda x: x[:, :, :8], "not its steps in"),
        (lambda x: x[..., :100_000], "depends on the length"),
        (lambda x: x[:, :, : min(x.shape[2], 512)], "depends on the length"),
        (lambda x: x if x.shape[2] < 64 else -x, "depends on the length"),
    ],
)
def test_a_stack_that_treats_long_strings_otherwise_is_refused(cut, message):
    with pytest.raises(LearnerError, match=message):
        TorchConvModel(Cutting(cut), nn.Linear(4, 1), "01")


def test_a_cut_that_follows_the_length_is_harmless():
    assert TorchConvModel(Cutting(lambda x: x[:, :, : x.size(2)]), nn.Linear(4, 1), "01").depth == 3


@pytest.mark.parametrize("kind", [nn.GRU, nn.RNN, nn.GRUCell])
def test_autocast_has_no_proof(kind):
    class Mixed(kind):
        def forward(self, *arguments):
            with torch.autocast("cpu", torch.bfloat16):
                return super().forward(*arguments)

    with pytest.raises(LearnerError):
        TorchModel(Mixed(2, 4), nn.Linear(4, 1), "01").computation()
    model = TorchModel(kind(2, 4), lambda hidden: hidden[:, 0], "01", threshold=0)
    with torch.autocast("cpu", torch.bfloat16), pytest.raises(LearnerError, match="autocast"):
        model.computation()
    assert model.computation().step


def test_a_lambda_head_is_run_in_evaluation_mode_and_left_as_it_was():
    rnn, layers = nn.GRU(2, 4), nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    layers(torch.randn(9, 4))
    before = {name: each.clone() for name, each in layers.state_dict().items()}
    model = TorchModel(rnn, lambda hidden: layers(hidden), "01")
    model.predict(["0", "10", "110"])
    assert model.computation() == TorchModel(rnn, layers, "01").computation()
    assert all(torch.equal(each, before[name]) for name, each in layers.state_dict().items())
    assert all(each.training for each in layers.modules())


def test_a_batch_norm_that_cannot_be_switched_is_refused_before_it_runs():
    mean, variance = torch.zeros(4), torch.ones(4)

    def head(hidden):
        return nn.functional.batch_norm(hidden + 1, mean, variance, training=True)

    with pytest.raises(LearnerError, match="training mode"):
        TorchModel(nn.GRU(2, 4), head, "01")
    assert not mean.any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@torch.no_grad()
def test_a_state_dict_runs_in_the_precision_that_it_names(dtype):
    """Its count stops at 2^24 in float32, and so never passes the threshold."""
    rnn, head = nn.RNN(2, 1, nonlinearity="relu", bias=False), nn.Linear(1, 1)
    rnn.weight_ih_l0.copy_(torch.tensor([[1.0, 2**24]])), rnn.weight_hh_l0.fill_(1)
    head.weight.fill_(1), head.bias.fill_(-(2**24) - 4)
    torch.save(nn.ModuleDict({"rnn": rnn, "head": head}).to(dtype).state_dict(), "net.pt")
    model = dmmkit.load_model(dmmkit.StateDict("net.pt", "rnn:relu,head"), "01")
    real = head(rnn(torch.eye(2, dtype=dtype)[[1, *[0] * 9]])[0][-1]).item() > 0
    assert model.predict(["1" + "0" * 9])[0] == real == (dtype == torch.float64)
    assert f"{str(dtype).removeprefix('torch.')} arithmetic" in repr(model)
    dmmkit.save_model(model, "model.safetensors")
    assert dmmkit.load_model("model.safetensors").predict(["1" + "0" * 9])[0] == real


def test_a_stack_in_a_state_dict_runs_in_float32():
    network = nn.ModuleDict({"conv": nn.Conv1d(2, 3, 2), "head": nn.Linear(3, 1)})
    torch.save(network.state_dict(), "net.pt")
    model = dmmkit.load_model(dmmkit.StateDict("net.pt", "conv,relu,head"), "01")
    assert model.scores(["0110"]).dtype == np.float32


def test_the_refusal_of_a_state_dict_says_what_its_line_would_assume():
    parts = {"out": nn.Linear(4, 2), "rnn": nn.RNN(3, 4), "emb": nn.Embedding(2, 3, max_norm=1)}
    torch.save(nn.ModuleDict(parts).state_dict(), "net.pt")
    with pytest.raises(dmmkit.FileError, match="--layers emb,rnn:tanh,out\n") as refusal:
        dmmkit.prove("net.pt", "tomita-1")
    assert all(each in str(refusal.value) for each in ("ReLU", "max_norm", "pooling", "at zero"))


def test_the_garbage_collectors_callbacks_are_not_taken_for_the_modules_code():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.head = nn.Embedding(2, 2), nn.Linear(2, 1)
            self.rnn = nn.RNN(2, 2, batch_first=True)

        def forward(self, tokens):
            return self.head(self.rnn(self.embed(tokens))[0][:, -1])

    threshold = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.perf_counter())
    gc.set_threshold(20, 10**6, 10**6)
    try:
        assert dmmkit_torch.wrap(Net(), "01").computation().step is not None
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.pop()
