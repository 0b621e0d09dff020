"""ONNX files are run as black boxes."""

import pytest

import dmmkit

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

# Each graph accepts the strings that hold at least two of the second symbol.
COUNT = """
    axis = Constant <value = int64[1] {1}> ()
    bound = Constant <value = float {1.5}> ()
    numbers = Cast <to = 1> (x)
    count = ReduceSum <keepdims = 0> (numbers, axis)
    logit = Sub (count, bound)
"""
ONE_HOT = COUNT + "second = Constant <value = int64 {1}> () y = Gather <axis = 1> (logit, second)"


def saved(folder, signature, body):
    text = f'<ir_version: 8, opset_import: ["" : 17]> net {signature} {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), folder / "net.onnx")
    return folder / "net.onnx"


@pytest.mark.parametrize(
    ("signature", "body", "reading"),
    [
        ("(int64[n, t] x) => (float[n] y)", COUNT + "y = Identity (logit)", "above 0."),
        ("(float[1, t, 1] x) => (float[1, 1] y)", COUNT + "y = Sigmoid (logit)", "above 0.5"),
        ("(float[n, t, 2] x) => (float[n] y)", ONE_HOT, "one-hot"),
    ],
)
def test_the_input_and_the_score_are_read_and_stated(cli, tmp_path, signature, body, reading):
    path = saved(tmp_path, signature, body)
    found = cli("extract", path, "--alphabet", "a,b", "-o", "found.json", "--json").json
    assert found["evidence"] == "tested" and reading in found["basis"]
    assert dmmkit.compare("found.json", "regex:a*ba*b[ab]*").equivalent
    assert cli("prove", path, "regex:a*b[ab]*", "--json").json["model_counterexample"] == ["b"]


def test_the_highest_of_several_scores_gives_the_class(tmp_path):
    path = saved(tmp_path, "(float[n, t, 3] x) => (float[n, 3] y)", COUNT + "y = Identity (logit)")
    assert dmmkit.load_model(path, "abc").predict(["cbc", "b", "aab"]).tolist() == ["2", "1", "0"]


@pytest.mark.parametrize(
    ("signature", "body", "cause"),
    [
        ("(int64[n, 5] x) => (float[n] y)", COUNT + "y = Identity (logit)", "exactly 5 symbols"),
        ("(float[n, t, 7] x) => (float[n, 7] y)", COUNT + "y = Identity (logit)", "length, 2]"),
        ("(float[n, t] x) => (float[n, t] y)", "y = Identity (x)", "each position"),
        ("(int64[n, t] x) => (int64[n, t] y)", "y = Identity (x)", "must give scores"),
        ("(float[n, t] x) => (float[n, t] y)", "y = Unheard (x)", "cannot open"),
    ],
)
def test_other_graphs_are_refused_with_the_cause(cli, tmp_path, signature, body, cause):
    refusal = cli("extract", saved(tmp_path, signature, body), "--alphabet", "0,1")
    assert refusal.code == 2 and cause in refusal.err


def test_the_empty_string_is_left_out_for_a_gru(tmp_path):
    gru = """
        w = Constant <value = float[1, 3, 1] {0, 0, 1}> ()
        steps = Transpose <perm = [1, 0, 2]> (x)
        states, y = GRU <hidden_size = 1> (steps, w, w)
    """
    model = dmmkit.load_model(
        saved(tmp_path, "(float[n, t, 1] x) => (float[1, n, 1] y)", gru), "01"
    )
    assert model.skips_empty_string and model.predict(["00", "1111111"]).tolist() == [False, True]
