from dataclasses import dataclass
from typing import Literal

import pytest

import dmmkit
from dmmkit.models.discovery import typed_settings


@dataclass
class Toy:
    hidden: tuple[int, ...] = (3,)
    depth: int | None = None
    learning_rate: float = 0.1
    recipe: Literal["default", "paper"] = "default"
    shuffle: bool = True


def test_text_becomes_each_setting_s_type():
    given = {
        "hidden": "4,4",
        "depth": "None",
        "learning-rate": "1e-2",
        "recipe": "Paper",
        "shuffle": "no",
    }
    assert Toy(**typed_settings(Toy, "toy", given)) == Toy((4, 4), None, 0.01, "paper", False)
    assert typed_settings(Toy, "toy", {"hidden": 7}) == {"hidden": (7,)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hiden": 3}, "Did you mean 'hidden'.*depth, learning_rate"),
        ({"depth": 2.5}, "a whole number or none"),
        ({"recipe": "best"}, "one of default, paper"),
        ({"hidden": "a,b"}, "each a whole number"),
    ],
)
def test_a_mistake_is_answered_with_what_is_valid(settings, message):
    with pytest.raises(dmmkit.LearnerError, match=message):
        typed_settings(Toy, "toy", settings)


def test_a_mistyped_learner_is_answered_with_the_installed_ones():
    with pytest.raises(dmmkit.LearnerError, match=r"Did you mean 'idnn'.*nnfir"):
        dmmkit.make_learner("idn")


def test_a_broken_plugin_spoils_only_its_own_row(tmp_path, monkeypatch):
    info = tmp_path / "broken-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dmmkit.learners]\nbroken = no_such_module:Learner\n")
    monkeypatch.syspath_prepend(tmp_path)
    errors = {row.name: row.error for row in dmmkit.learners()}
    assert "no_such_module" in errors["broken"]
    assert errors["idnn"] is None
