"""A whole module goes in as it is, and its own forward is the judge."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import dmmkit
import dmmkit_torch
from dmmkit import LearnerError

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
HERE = Path(__file__).parent
SHAPES = runpy.run_path(HERE.parents[2] / "benchmarks/module_shapes.py")
CASES = runpy.run_path(HERE / "misleading.py")
SAVED = HERE.parents[1] / "extraction/prove"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def short_tests(monkeypatch):
    monkeypatch.setattr("dmmkit_torch.trace.derive._FAR", 9)
    monkeypatch.setattr("dmmkit_torch.agreement.TESTED_LENGTHS", (1, 2, 30))
    monkeypatch.setattr("dmmkit_torch.wrapped._LONGEST_TRIED", 120)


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


def test_inference_mode_changes_nothing(short_tests):
    model = dmmkit_torch.wrap(CASES["Honest"](), "01")
    usual = model.computation()
    with torch.inference_mode():
        assert model.computation() == usual


TRACED_TRULY = ("rare_window", "write_through_a_view")


@pytest.mark.parametrize("name", [name for name in CASES["MISLEADING"] if name not in TRACED_TRULY])
def test_a_misleading_module_gets_no_proof(name, request):
    if name not in ("long_by_a_float", "keeps_part_of_a_list"):  # Only long strings show these.
        request.getfixturevalue("short_tests")
    call, witness = CASES["MISLEADING"][name]
    assert witness is None or CASES["is_wrong_on"](name, witness)
    with pytest.raises(LearnerError, match="cannot follow"):
        dmmkit_torch.wrap(CASES["Honest"](), "01", call).computation()


@pytest.mark.parametrize("part", [slice(-3000, None), slice(3000)])
def test_a_search_of_part_of_the_string_gets_no_proof(part):
    def call(_, tokens):
        return torch.stack(list(tokens.T - 0.5)[part]).amax(0)

    with pytest.raises(LearnerError, match="not those that its trace implies"):
        dmmkit_torch.wrap(nn.Identity(), "01", call).computation()


@pytest.mark.parametrize(
    "ending",
    [
        lambda logits: logits.sigmoid().amax(1),
        lambda logits: logits.amax(1).sigmoid().clamp(1e-6, 1 - 1e-6),
        lambda logits: F.logsigmoid(logits.amax(1)).exp(),
    ],
)
def test_a_probability_may_be_pooled_or_clamped(ending):
    model = dmmkit_torch.wrap(nn.Identity(), "01", lambda _, tokens: ending(tokens - 0.5))
    assert model.predict(["00", "10"]).tolist() == [False, True]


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
