import pytest

import dmmkit
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.experiments.reports.sweep_report import sweep_plots

A4_PRINTED = (680, 1000)
"""In CSS pixels, within margins of 15 mm."""
FILE = """
title = "Many learners"
targets = ["u3 ^ u0 u1 + u2 u1 u0 + ~u3 ~u2 ~u1 + u0 u2 u3 + ~u0 ~u1 u2"]
train_sizes = [10, 20]
trials = 50
LEARNERS

[[claims]]
claim = "A claim of some length, as the papers make them, which more strings should bear out"
tests = [{ statistic = "mean", of = "test_error", below = 1.0 }]
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "many.toml"
    learners = [
        f'{{ name = "rpni", label = "a_learner_with_a_long_label_{i}" }}' for i in range(14)
    ]
    path.write_text(FILE.replace("LEARNERS", f"learners = [{', '.join(learners)}]"))
    return dmmkit.sweep(path, out=path.with_name("results"), trials=2, workers=1)


def test_every_learner_is_in_some_plot(sweep):
    plots = sweep_plots(sweep)
    drawn = "".join(svg_text(plot.picture) for plot in plots)
    assert all(f">{learner}</text>" in drawn for learner in sweep.design.levels("learner"))
    assert "learners 9 to 14 of 14" in plots[1].caption


def test_print_cuts_off_no_column(opened, sweep):
    page = opened(sweep, A4_PRINTED)
    page.emulate_media(media="print")
    rights = "[...document.querySelectorAll('td, svg')].map(e => e.getBoundingClientRect().right)"
    assert max(page.evaluate(rights)) <= A4_PRINTED[0]


def test_a_phone_shows_each_claim_s_outcome(opened, sweep):
    page = opened(sweep, (360, 700))
    box = page.locator(".claim .badge").bounding_box()
    assert page.inner_text(".claim .badge") == "holds" and box["x"] + box["width"] <= 360
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_gives_the_trials_that_were_run(opened, sweep):
    page = opened(sweep)
    assert "trials = 2\n" in page.inner_text("#source")
    assert "--trials 2" in page.inner_text("#command")
