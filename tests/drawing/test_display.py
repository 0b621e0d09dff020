import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton
from dmmkit.drawing.display import mime_bundle


@pytest.mark.parametrize(
    "spec",
    [
        "1",
        "u2 ^ u0 u1",
        "u999 ^ u0",
        "tomita-3",
        "random-dfa:300:1",
        "AB + C",
        "y[k] = u[k] ^ y[k-2]",
    ],
)
def test_machines_show_a_picture(spec):
    assert dmmkit.machine(spec)._repr_mimebundle_()["image/svg+xml"].startswith("<svg")


def test_a_huge_machine_shows_its_start():
    table = np.random.default_rng(0).integers(2**20, size=(2**20, 2))
    picture = Automaton(table, table[:, 0] % 2)._repr_mimebundle_()["image/svg+xml"]
    assert "of 1,048,576" in picture
    assert len(picture) < 100_000


@pytest.mark.parametrize(
    ("make", "pictures"),
    [
        (lambda: dmmkit.check("u2 u0"), 1),
        (lambda: dmmkit.check("u255 u0"), 0),
        (lambda: dmmkit.compare("tomita-3", "tomita-4"), 1),
        (lambda: dmmkit.compare("u255 ^ u0", "u0 ^ u255"), 1),
        (lambda: dmmkit.formula("u1 u0 + u1"), 1),
        (lambda: dmmkit.extract(lambda word: word.endswith("<"), alphabet="<>"), 1),
        (lambda: dmmkit.learn("tomita-4", "rpni"), 1),
    ],
)
def test_results_show_their_text_and_a_picture(make, pictures):
    result = make()
    bundle = result._repr_mimebundle_()
    assert bundle["text/plain"] == str(result)
    assert bundle["text/html"].count("<svg") == pictures


def test_a_sweep_shows_its_plots():
    design = {"targets": ["tomita-4"], "learners": ["rpni"], "train_sizes": [20, 40], "trials": 2}
    assert mime_bundle(dmmkit.sweep(design, workers=1))["text/html"].count("<svg") == 1


def test_past_a_limit_jupyter_gets_the_text(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_DRAWN_STATES", "1")
    machine = dmmkit.machine("tomita-3")
    assert machine._repr_mimebundle_() == {"text/plain": repr(machine)}


def test_a_fault_in_drawing_is_not_hidden(monkeypatch):
    monkeypatch.setattr("dmmkit.drawing.display.overview", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        dmmkit.machine("tomita-3")._repr_mimebundle_()
