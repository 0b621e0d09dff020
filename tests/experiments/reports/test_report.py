import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, Extraction
from dmmkit.experiments.reports.report import run_report

MARKUP = "</script><img src=x onerror=alert(1)>"


@dataclass
class Fixed:
    """A stranger's learner, whose model is a given automaton and has no history."""

    automaton: Automaton

    @property
    def alphabet(self):
        return self.automaton.alphabet

    def fit(self, sample, seed):
        return self

    def predict(self, strings):
        return self.automaton.predict(strings)


def run_of(learned, target):
    """A run in which the given machine was extracted, whatever its size."""
    run = dmmkit.learn("u0", Fixed(dmmkit.minimize("u0")), max_length=3)
    machine = dmmkit.machine(learned)
    extraction = Extraction(machine, "proved", "given", "It was given.")
    return replace(run, target=dmmkit.machine(target), model=machine, extraction=extraction)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a run's report. It must make no request and no complaint, then or later."""
    page, noise, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: noise.append(what))

    def open_report(run):
        path.write_text(run_report(run), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert noise == []


def result(page):
    return page.get_attribute("#status", "data-result")


@pytest.mark.parametrize(
    ("learned", "target"),
    [
        ("regex:(1|01)*0?", "tomita-4"),
        ("u2 ^ u0 u1", "u2 ^ u0 u1 ~u3"),
        ("u255 ^ u0", "u255 ^ u0 ^ u3 u9"),
        ("tomita-4", "u0 + u1 + u2 + u20"),
        ("random-dfa:20000:1", "random-dfa:30:2"),
    ],
)
def test_stepping_the_counterexample_ends_in_disagreement(opened, learned, target):
    run = run_of(learned, target)
    page = opened(run)
    assert page.input_value("#word") == run.counterexample
    assert result(page) == "disagree"
    page.dispatch_event("#reset", "click")
    for _ in run.counterexample:
        assert result(page) == "agree"
        page.click("#step")
    assert result(page) == "disagree"
    assert page.is_disabled("#step")
    for machine in "01":
        assert page.locator(f'[data-machine="{machine}"] .node.now').count() >= 1


@pytest.mark.parametrize("pair", [("tomita-3", "ten-state"), ("clouse-3", "u3 ^ u40")])
def test_typed_strings_get_the_machines_own_answers(opened, pair):
    run, rng = run_of(*pair), np.random.default_rng(0)
    page = opened(run)
    for length in (0, 1, 5, 12, 45, 60):
        word = "".join(rng.choice(["0", "1"], length))
        page.fill("#word", word)
        answers = [part.split()[-1] for part in page.locator("#status span").all_inner_texts()[1:3]]
        assert answers == [
            f"{'accept' if m.accepts(word) else 'reject'}s." for m in (run.learned, run.target)
        ]
    page.fill("#word", "012")
    assert result(page) == "invalid"


def test_diagrams_pan_and_zoom(opened):
    page = opened(run_of("tomita-4", "tomita-4"))
    frame = page.locator(".zoom").first
    node = frame.locator(".node").first
    frame.scroll_into_view_if_needed()
    whole = node.bounding_box()
    page.locator("figure").first.get_by_title("Zoom in").click()
    zoomed = node.bounding_box()
    assert zoomed["width"] == pytest.approx(1.5 * whole["width"], rel=0.05)
    frame.locator("svg").drag_to(frame.locator("svg"), target_position={"x": 5, "y": 50})
    assert node.bounding_box()["x"] < zoomed["x"] - 20
    page.locator("figure").first.get_by_title("Show all").click()
    assert node.bounding_box()["width"] == pytest.approx(whole["width"])


def test_users_text_stays_text(opened):
    options = {"alphabet": [MARKUP, "b"], "names": [MARKUP, "{{ 7 * 7 }}"]}
    target = Automaton([[1, 0], [0, 1]], [1, 0], **options)
    run = dmmkit.learn(target, Fixed(Automaton([[1, 0], [1, 1]], [1, 0], **options)))
    page = opened(replace(run, target_name=MARKUP, command=MARKUP, notes=(MARKUP,)))
    assert page.locator("img").count() == 0
    assert page.inner_text("#command") == MARKUP
    assert f"Target is in {MARKUP}" in page.inner_text("#status")
    assert result(page) == "disagree"


def titles(page):
    return page.locator("figure h3").all_inner_texts()


def test_a_delay_network_s_report_has_formulas_curves_and_weights(opened):
    run = dmmkit.learn("u5 ^ u0 u1", "idnn")
    page = opened(run)
    assert page.locator("h1").all_inner_texts() == [run.verdict]
    assert page.locator("#formulas .math").count() == 2
    assert {"Training loss", "Accuracy by length", "Layers and weights"} <= set(titles(page))
    assert page.inner_text("#command") == run.command
    assert "could not be drawn" not in page.content()


def test_a_recurrent_network_s_report_has_hidden_states(opened):
    run = dmmkit.learn("tomita-4", "rnn")
    chart = opened(run).locator("figure", has_text="Hidden states")
    assert chart.locator("g > title").all_text_contents() == list(run.learned.names)


def test_a_run_from_a_sample_has_one_machine(opened):
    sample = dmmkit.Sample.from_strings(["", "a", "aa", "b"], [True, False, True, False])
    page = opened(dmmkit.learn(sample, "rpni"))
    page.fill("#word", "aa")
    assert "accepts" in page.inner_text("#status")
    assert (result(page), titles(page)[0]) == ("", "Learned")


def test_a_fault_in_a_model_s_drawing_does_not_cost_the_report():
    class Faulty(Fixed):
        def architecture(self):
            raise RuntimeError("out of ink")

    assert "out of ink" in run_report(dmmkit.learn("tomita-4", Faulty(dmmkit.machine("tomita-4"))))
