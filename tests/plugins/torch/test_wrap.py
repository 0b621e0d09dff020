"""A whole module goes in as it is, and its own forward is the judge."""

import logging
import math
import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import dmmkit
import dmmkit_torch
from dmmkit import LearnerError
from oracles import words_up_to

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
HERE = Path(__file__).parent
SHAPES = runpy.run_path(HERE.parents[2] / "benchmarks/module_shapes.py")
CASES = runpy.run_path(HERE / "misleading.py")
IN_PARTS = runpy.run_path(HERE / "in_parts.py")["MODELS"]
SAVED = HERE.parents[1] / "extraction/prove"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def short_tests(monkeypatch):
    monkeypatch.setattr("dmmkit_torch.trace.derive._FAR", 9)
    monkeypatch.setattr("dmmkit_torch.agreement.TESTED_LENGTHS", (1, 2, 30))
    monkeypatch.setattr("dmmkit.models.by_length._LONGEST_TRIED", 120)


class EndsInOne(nn.Module):
    def __init__(self, longest=None):
        super().__init__()
        self.drop, self.longest = nn.Dropout(), longest

    def forward(self, tokens):
        assert self.longest is None or tokens.shape[1] <= self.longest
        return self.drop(tokens[:, -1] - 0.5)


def test_the_empty_string_and_long_ones_are_left_out_and_the_mode_is_restored():
    module = EndsInOne(longest=37)
    found = dmmkit.extract(module, "01")
    assert found.learned.kind == "dfa" and found.learned_states == 2
    assert dmmkit.compare(found.learned, "regex:[01]*1").counterexample is None
    assert "empty string, which is left out" in found.basis and "most 37 symbols" in found.basis
    assert module.training and module.drop.training
    assert dmmkit.prove(module, "regex:([01]*1)?").evidence != "refuted"
    assert dmmkit.prove(module, "regex:[01]*11|1").model_counterexample == "01"


def test_a_call_may_give_a_score_for_each_class():
    def call(module, tokens):
        return nn.functional.one_hot(tokens.sum(1) % 3, 3).float()

    found = dmmkit.extract(dmmkit_torch.wrap(nn.Identity(), "ab", call, classes="xyz"))
    assert found.learned.run("babb") == list("yyzx")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _, tokens: tokens.float(), "at each position"),
        (lambda _, tokens: (tokens.float().sum(1), None), "gave a tuple"),
        (lambda _, tokens: tokens.sum(1), "gave torch.int64"),
        (lambda _, tokens: tokens.float()[-1], "time first"),
    ],
)
def test_what_is_no_score_for_each_string_is_refused(call, message):
    with pytest.raises(LearnerError, match=message):
        dmmkit_torch.wrap(nn.Identity(), "01", call)


@pytest.mark.parametrize("shape", SHAPES["RECURRENT"])
@torch.no_grad()
def test_the_recurrence_of_each_shape_gives_its_answers(shape, short_tests):
    module = shape(4).eval()
    model = dmmkit.computed_model(dmmkit_torch.wrap(module, "01", SHAPES["call"]).computation())
    tokens = torch.randint(2, (9, 13))
    wanted = SHAPES["call"](module, tokens).reshape(9, -1)
    wanted = wanted.log() if shape.__name__ == "OwnGates" else wanted
    wanted = wanted[:, 0] if wanted.shape[1] == 1 else wanted[:, 1] - wanted[:, 0]
    given = model.scores(dmmkit.Strings.from_rows(tokens.numpy(), "01"))
    np.testing.assert_allclose(given[:, 1] - given[:, 0], wanted, atol=1e-5)


@pytest.mark.parametrize("units", [8, 16])
def test_a_batch_may_swap_the_factors_of_an_einsum(units, short_tests):
    assert dmmkit_torch.wrap(SHAPES["DeltaNet"](units), "01").computation().step


def test_inference_mode_changes_nothing(short_tests):
    model = dmmkit_torch.wrap(CASES["Honest"](), "01")
    usual = model.computation()
    with torch.inference_mode():
        assert model.computation() == usual


TRACED_TRULY = ("rare_window", "write_through_a_view")


@pytest.mark.parametrize("name", [name for name in CASES["MISLEADING"] if name not in TRACED_TRULY])
def test_a_misleading_module_gets_no_proof(name, short_tests):
    """The tests are too short to show any of them, so the trace itself must."""
    call, witness = CASES["MISLEADING"][name]
    assert witness is None or CASES["is_wrong_on"](name, witness)
    with pytest.raises(LearnerError, match="cannot follow"):
        dmmkit_torch.wrap(CASES["Honest"](), "01", call).computation()


def test_a_module_may_log_its_sizes(short_tests):
    def call(module, tokens):
        count, _ = tokens.shape
        logging.getLogger("net").debug(f"{count} strings of length %d", tokens.size(1))
        return module(tokens)

    assert dmmkit_torch.wrap(CASES["Honest"](), "01", call).computation().step


@dataclass
class Settings:
    units: int = 4
    pooling: str = "last"
    dropout: float = 0.1


class Ordinary(nn.Module):
    """Python that handles sizes, settings and attributes in the usual, harmless ways."""

    def __init__(self):
        super().__init__()
        self.settings, self.vocabulary = Settings(), dict.fromkeys("abcdefghijk", 2)
        self.embed, self.head = nn.Embedding(3, 4), nn.Linear(4, 1)
        self.cells = nn.ModuleList([nn.GRUCell(4, 4), nn.GRUCell(4, 4)])

    def first_state(self, count):
        return [next(self.parameters()).new_zeros(count, self.settings.units) for _ in self.cells]

    def forward(self, tokens, mask=None):
        batch, length = tokens.shape
        assert tokens.dim() == 2 and mask is None
        x = self.embed(tokens) * math.sqrt(self.settings.units) / np.sqrt(2 * self.head.in_features)
        if self.settings.dropout > 0:
            x = F.dropout(x, self.settings.dropout, self.training)
        columns, outputs = x.view(*x.shape[:-1], -1).unbind(1), []
        self.hidden = self.first_state(batch)
        for t in range(length):
            below = columns[t] + self.embed.weight[self.vocabulary["a"]]
            for i, (cell, hidden) in enumerate(zip(self.cells[:2], self.hidden, strict=True)):
                below = self.hidden[i] = cell(below, hidden)
            outputs.append(below)
        self.outputs = torch.stack(outputs, 1)
        if self.settings.pooling == "last":
            return self.head(self.outputs[range(batch), len(outputs) - 1])


def test_ordinary_python_hides_no_recurrence(short_tests):
    assert dmmkit_torch.wrap(Ordinary(), "01").computation().step
    assert "len" not in globals()


def unpadded(tokens):
    """Whether 101 occurs. Only a string that is shorter than the kernel is padded."""
    x = 2.0 * tokens[:, None] - 1
    if x.shape[2] < 3:
        x = F.pad(x, (0, 3 - x.shape[2]))
    return F.conv1d(x, torch.tensor([[[1.0, -1, 1]]])).amax(2) - 2.5


@pytest.mark.parametrize(
    ("scores", "pattern"),
    [
        (unpadded, "[01]*101[01]*"),
        (lambda tokens: tokens.float().cumsum(1)[:, -1] - 1.5, "0*10*1[01]*"),
        (lambda tokens: tokens.float().cumprod(1)[:, -1] - 0.5, "1+"),
        (lambda tokens: (tokens - 0.5).cummin(1).values[:, -1], "1+"),
    ],
)
def test_unpadded_convolutions_and_scans_have_recurrences(scores, pattern, short_tests):
    model = dmmkit_torch.wrap(nn.Identity(), "01", lambda _, tokens: scores(tokens))
    words, target = list(words_up_to(7))[1:], dmmkit.machine(f"regex:{pattern}", alphabet="01")
    traced = dmmkit.computed_model(model.computation())
    assert (traced.predict(words) == target.predict(words)).all()
    if scores is unpadded:
        assert dmmkit.prove(model, target).evidence == "proved"


@pytest.mark.parametrize("part", [slice(-3000, None), slice(3000)])
def test_a_search_of_part_of_the_string_gets_no_proof(part, monkeypatch):
    def call(_, tokens):
        return torch.stack(list(tokens.T - 0.5)[part]).amax(0)

    with pytest.raises(LearnerError, match="uses slice"):
        dmmkit_torch.wrap(nn.Identity(), "01", call).computation()
    # The tests on long strings are a second defence.
    monkeypatch.setattr("dmmkit_torch.trace.surroundings._is_stateless", lambda _: True)
    with pytest.raises(LearnerError, match="not those that its trace implies"):
        dmmkit_torch.wrap(nn.Identity(), "01", call).computation()


@pytest.mark.parametrize(
    "ending",
    [
        lambda logits: logits.sigmoid().amax(1),
        lambda logits: logits.amax(1).sigmoid().clamp(1e-6, 1 - 1e-6),
        lambda logits: F.logsigmoid(logits.amax(1)).exp(),
        lambda logits: 1 / (1 + torch.exp(-logits.amax(1))),
        lambda logits: logits.amax(1).exp() / (1 + logits.amax(1).exp()),
        lambda logits: 0.5 * (1 + torch.tanh(logits.amax(1) / 2)),
        lambda logits: 1 - torch.sigmoid(-logits.amax(1)),
        lambda logits: -F.softplus(-logits.amax(1)),
        lambda logits: torch.log(logits.amax(1).sigmoid() + 1e-9),
        lambda logits: logits.amax(1).relu(),
        lambda logits: logits.amax(1).sigmoid() - 0.5,
    ],
)
def test_a_probability_is_known_however_it_is_written(ending):
    model = dmmkit_torch.wrap(nn.Identity(), "01", lambda _, tokens: ending(tokens - 0.5))
    assert model.predict(["00", "10"]).tolist() == [False, True]


def test_a_sigmoid_that_is_written_out_is_proved(short_tests):
    model = dmmkit_torch.wrap(CASES["Honest"](), "01", lambda net, x: 1 / (1 + torch.exp(-net(x))))
    proof = dmmkit.prove(model, "tomita-5")
    assert proof.evidence == "proved" and "probability" in proof.basis


def test_a_positive_score_that_is_no_probability_needs_a_threshold():
    def odds(_, tokens):
        return (tokens[:, -1] - 0.5).exp()

    with pytest.raises(LearnerError, match="threshold="):
        dmmkit_torch.wrap(nn.Identity(), "01", odds)
    model = dmmkit_torch.wrap(nn.Identity(), "01", odds, threshold=1)
    assert model.predict(["10", "01"]).tolist() == [False, True]


def test_a_maximum_of_probabilities_is_proved(short_tests):
    model = dmmkit_torch.wrap(nn.Identity(), "01", lambda _, x: (x - 0.5).sigmoid().amax(1))
    assert dmmkit.prove(model, "regex:[01]*1[01]*").evidence == "proved"


def test_a_module_may_take_one_string_at_a_time(short_tests):
    model = dmmkit_torch.wrap(nn.Identity(), "01", lambda _, tokens: (tokens[0] - 0.5).max())
    assert dmmkit.prove(model, "regex:[01]*1[01]*").evidence == "proved"


def test_a_module_with_its_own_switch_of_mode_must_be_switched_first():
    class Switched(EndsInOne):
        sign = -1

        def train(self, mode=True):
            self.sign = -1 if mode else 1
            return super().train(mode)

        def forward(self, tokens):
            return self.sign * super().forward(tokens)

    with pytest.raises(LearnerError, match="eval"):
        dmmkit_torch.wrap(Switched(), "01")
    assert dmmkit_torch.wrap(Switched().eval(), "01").predict(["01"])


def test_a_write_through_a_view_is_seen(short_tests):
    def call(module, tokens):
        scores = module(tokens)
        scores.data.view(-1).neg_()
        return scores

    model = dmmkit_torch.wrap(CASES["Honest"](), "01", call)
    assert dmmkit.prove(model, dmmkit.complement(dmmkit.machine("tomita-5"))).evidence == "proved"


class HasAOne(nn.Module):
    """A probability, from the maximum over time of a layer with most kinds of operation."""

    def forward(self, tokens):
        x = F.layer_norm(F.one_hot(F.pad(tokens, (1, 0)), 2).float(), (2,))[..., 1]
        x = F.gelu(x) + F.silu(x) / F.softplus(x).exp()
        return (x.amax(1) - 0.3).sigmoid()


def test_a_proof_covers_the_module_as_it_is_now(short_tests, tmp_path):
    module = CASES["Honest"]()
    model = dmmkit_torch.wrap(module, "01")
    proof = dmmkit.prove(model, "tomita-5")
    assert proof.evidence == "proved" and "assumes" in proof.basis
    assert dmmkit.verify(proof.certificate, model=module, machine="tomita-5")
    module.head.bias.data += 99
    assert not dmmkit.verify(proof.certificate, model=model)


def test_pooling_and_normalization_are_proved_and_version_2_opens(short_tests):
    found = dmmkit.extract(HasAOne(), "01")
    assert (found.evidence, found.learned_states) == ("proved", 2) and "probability" in found.basis
    model = dmmkit.load_model(SAVED / "version-2/pooled-model.safetensors")
    assert dmmkit.verify(SAVED / "version-2/pooled.safetensors", model=model, machine=found.learned)


def test_a_certificate_of_version_1_still_fits_its_modules():
    module = CASES["Honest"]()
    model = dmmkit_torch.TorchModel(module.rnn, module.head, "01")
    assert dmmkit.verify(SAVED / "version-1/gru.safetensors", model=model)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("name", IN_PARTS)
def test_certificates_of_version_1_fit_every_kind_of_part(name, short_tests):
    model, path = IN_PARTS[name](), HERE / f"version-1/{name}.safetensors"
    assert dmmkit.verify(path, model=model)
    with torch.no_grad():
        for weights in model.module.parameters():
            weights += 0.01
    assert "another model" in dmmkit.verify(path, model=model).reason


@pytest.mark.parametrize("residual", [False, True])
def test_causal_convolutions_after_a_begin_token_are_proved(residual, short_tests):
    module = nn.ModuleList([nn.Embedding(3, 3), nn.Conv1d(3, 3, 2), nn.Conv1d(3, 3, 2, dilation=2)])

    def call(layers, tokens):
        x = layers[1](F.pad(layers[0](F.pad(tokens, (1, 0), value=2)).mT, (1, 0))).tanh()
        return (layers[2](F.pad(x, (2, 0))) + x if residual else layers[2](F.pad(x, (2, 0))))[
            ..., -1
        ]

    model = dmmkit_torch.wrap(module, "ab", call)
    found = dmmkit.extract(model)
    words = ["", "a", "b", "ba", "abb", "babab", "bbaab", "aaaaaba"]
    assert found.evidence == "proved" and found.learned_states > 1
    assert [found.learned.answer(word) for word in words] == model.predict(words).tolist()


def test_explicit_steps_show_the_state_even_with_no_trace(short_tests):
    def start(_, count):
        return torch.zeros(2, count, 3), torch.ones(2, count, 3)

    def step(lstm, state, tokens):
        return lstm(torch.eye(2)[tokens][None], state)[1]

    lstm = nn.LSTM(2, 3, 2)
    traced = dmmkit_torch.wrap_steps(lstm, "ab", start, step, lambda _, state: state[0][1, :, 0])
    assert traced.computation().step
    model = dmmkit_torch.wrap_steps(
        lstm, "ab", start, step, lambda _, state: state[0][1, :, 0].sin()
    )
    shown = model.examined()
    states = shown.step(
        shown.step(np.tile(shown.start(), (2, 1)), np.array([0, 1])), np.ones(2, int)
    )
    np.testing.assert_allclose(shown.output(states), model.scores(["ab", "bb"])[:, 1], atol=1e-6)


def test_a_small_module_runs_on_one_thread_and_the_count_is_restored():
    seen = set()

    def call(module, tokens):
        seen.add(torch.get_num_threads())
        return module(tokens)

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        dmmkit_torch.wrap(CASES["Honest"](), "01", call).predict(["01"])
        assert (seen, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)
