import io
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image

import dmmkit
from dmmkit import Automaton
from dmmkit.experiments.reports.run_report import run_report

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
    machine = dmmkit.machine(learned)
    stand_in = Automaton([[0] * len(machine.alphabet)], [True], alphabet=machine.alphabet)
    run = dmmkit.learn(stand_in, Fixed(stand_in), max_length=3)
    return replace(run, target=dmmkit.machine(target), model=machine, learned=machine)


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


def spoken(page):
    return page.locator("#status span").all_inner_texts()[1:3]


def test_a_miss_does_not_open_in_green(opened):
    page = opened(run_of("regex:(1|01)*0?", "tomita-4"))
    assert "The two machines disagree" in page.inner_text("#status")
    page.click("#reset")
    assert page.locator("#status .good").count() == 0


def test_a_run_that_did_not_fit_is_not_green_and_warns_at_the_top(opened):
    sample = dmmkit.Sample.from_strings(["0", "1", "01", "10", "11"], [1, 0, 1, 0, 1])
    page = opened(dmmkit.learn(sample, Fixed(dmmkit.minimize("u0"))))
    assert "good" not in page.get_attribute("#verdict", "class")
    assert "did not fit" in page.inner_text("#warnings")
    assert (
        page.locator("#warnings").bounding_box()["y"] < page.locator(".cards").bounding_box()["y"]
    )


def test_the_accuracy_card_shows_failure_on_longer_strings(opened):
    page = opened(
        dmmkit.learn("u0", Fixed(dmmkit.minimize("u0 ^ u12")), max_length=8, train_size=99)
    )
    rates = page.locator("#accuracy .badge").all_inner_texts()
    assert rates[0] == rates[-1] == "100%" and float(rates[-2].rstrip("%")) < 60


def test_accuracy_on_a_lopsided_set_stands_beside_the_commonest_label_s(opened, tmp_path):
    words = [f"{number:b}" for number in range(64)]
    sample = dmmkit.Sample.from_strings(words, [word.endswith("1111") for word in words])
    dmmkit.save(sample, tmp_path / "held.train")
    never = Automaton([[0, 0]], [False])
    page = opened(dmmkit.learn("u0 u1 u2 u3", Fixed(never), test=[tmp_path / "held.train"]))
    row = page.locator("#accuracy tr", has_text="held.train")
    assert row.locator(".number").all_inner_texts() == ["93.75%", "93.75%"]
    assert "balanced rate 0%" in row.inner_text()
    table = page.locator(".confusion", has_text="held.train")
    assert table.locator("td").all_inner_texts() == ["60", "0", "100%", "4", "0", "0%"]


@pytest.mark.parametrize("make", [Automaton.moore, Automaton.mealy])
def test_machines_with_outputs_give_them_as_they_step(opened, make):
    outputs = (
        ["low", "mid", "high"] if make is Automaton.moore else [["x", "y"], ["y", "z"], ["z", "x"]]
    )
    target = make([[0, 1], [1, 2], [2, 0]], outputs, alphabet="ab")
    page = opened(dmmkit.learn(target, "rpni"))
    for word in ("b", "abba", "bbbab"):
        page.fill("#word", word)
        [trace] = dmmkit.run(target, word)
        *_, before, last = trace.states
        said = f"is in {last} and gives {trace.answer}"
        if make is Automaton.mealy:
            said = f"gives {trace.answer} in {before}, and goes to {last}"
        assert spoken(page)[1] == f"Target {said}."
        assert page.locator("#tape .cell small:last-child").all_inner_texts() == trace.outputs
    page.fill("#word", "ε")
    assert page.inner_text("#status").startswith("After 0 of 0")
    assert "could not be drawn" not in page.content()


def test_a_small_circuit_keeps_the_key_to_its_bits():
    page = run_report(dmmkit.learn("s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)", "rpni"))
    assert "A state is named by c. An edge gives a b / s." in page


def test_many_classes_show_their_commonest_mistakes():
    ring = [[(state + 1) % 20, state] for state in range(20)]
    target, wrong = (Automaton.moore(ring, [*range(19), last]) for last in (19, 0))
    page = run_report(replace(dmmkit.learn(wrong, "rpni"), testing=dmmkit.sample(target)))
    assert '<td class="words">19</td><td class="words">0</td>' in page


def test_a_class_of_characters_takes_any_member(opened):
    page = opened(dmmkit.learn("regex:[a-z]*@.", "rpni"))
    page.fill("#word", "cab@é")
    assert spoken(page)[-1].endswith("accepts.")


def test_symbols_are_typed_as_on_the_command_line(opened):
    alphabet = ["SYN", "ACK", "GET /a", "RST(V,0)"]
    target = Automaton(
        [[1, 0, 0, 0], [0, -1, 2, 0], [2, 2, 2, 0]], [0, 0, 1], 0, alphabet, partial=True
    )
    page = opened(run_of(target.starting_at(1), target))
    for typed in ("SYN,GET /a,RST(V,0)", "SYN GET /a, RST(V,0) "):
        page.fill("#word", typed)
        assert page.locator("#tape span").all_inner_texts() == ["SYN", "GET /a", "RST(V,0)"]
    page.fill("#word", "SYN,ACK,SYN")
    assert spoken(page)[1] == "Target has no transition from q1 on “ACK”, and rejects."
    marked = page.locator('[data-machine="1"] :is(.now, .stuck)')
    assert [each.get_attribute("class") for each in marked.all()] == ["node state-1 stuck"]
    page.fill("#word", "SYN,FIN")
    assert (result(page), page.locator("svg :is(.now, .stuck)").count()) == ("invalid", 0)


def test_a_symbol_with_a_blank_leaves_the_headline_clear():
    target = Automaton([[1, 0], [1, 2], [2, 2]], [0, 0, 1], alphabet=["GET /a", "PUT /b"])
    run = run_of(Automaton([[0, 0]], [0], alphabet=target.alphabet), target)
    assert '"GET /a, PUT /b"' in run.verdict
    assert dmmkit.run(target, "GET /a, PUT /b")[0].accepted


@pytest.mark.parametrize("pair", [("ten-state", "random-dfa:12:1"), ("u11", "u11 ^ u10 u0")])
def test_both_machines_and_the_tape_stay_in_view_while_stepping(opened, pair):
    page = opened(run_of(*pair))
    page.fill("#word", "01" * 100)
    page.click("#back")
    for part in ("#tape .now", '[data-machine="0"] svg', '[data-machine="1"] svg'):
        box = page.locator(part).first.bounding_box()
        assert 0 <= box["x"] <= 1280 - box["width"] and 0 <= box["y"] <= 800 - box["height"], part


def test_keys_pan_and_a_spent_button_keeps_the_focus(opened):
    page = opened(run_of("tomita-3", "tomita-4"))
    page.press("#reset", "Enter")
    assert page.is_disabled("#reset") and page.evaluate("document.activeElement.id") == "reset"
    frame = page.locator(".zoom").first
    frame.press("+")
    before = frame.locator(".node").first.bounding_box()["x"]
    frame.press("ArrowRight")
    assert frame.locator(".node").first.bounding_box()["x"] < before - 20


def test_a_pinch_zooms(opened):
    page = opened(run_of("tomita-4", "tomita-4"), (400, 800), has_touch=True, is_mobile=True)
    svg = page.locator(".zoom svg").first
    svg.scroll_into_view_if_needed()
    box, before = svg.bounding_box(), svg.locator(".node").first.bounding_box()["width"]
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", 0)):
        fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function("() => document.querySelector('.zoom.close')")
    assert svg.locator(".node").first.bounding_box()["width"] == pytest.approx(2 * before, rel=0.1)
    assert page.evaluate("[visualViewport.scale, document.documentElement.scrollWidth]") == [1, 400]


def test_there_is_a_dark_theme_and_print_stays_light(opened):
    page = opened(run_of("tomita-4", "tomita-4"), color_scheme="dark")
    svg = page.locator(".zoom svg").first
    assert np.median(Image.open(io.BytesIO(svg.screenshot())).convert("L")) < 40
    assert np.median(Image.open(io.BytesIO(page.screenshot())).convert("L")) < 40
    page.emulate_media(media="print")
    assert np.median(Image.open(io.BytesIO(svg.screenshot())).convert("L")) > 240


@pytest.mark.parametrize("font", ["monospace", "sans-serif"])
def test_text_fits_in_a_browser_with_no_times(opened, tmp_path, font):
    names = ["waiting for the answer", "WWW", "q12"]
    machine = Automaton([[1, 0], [2, 0], [2, 2]], [0, 0, 1], names=names)
    dmmkit.draw(machine, tmp_path / "m.svg", word="0100", mark="merges")
    svg = re.sub(
        'font-family="[^"]*"', f'font-family="{font}"', (tmp_path / "m.svg").read_text("utf-8")
    )
    (tmp_path / "m.html").write_text(f'<meta charset="utf-8">{svg}', "utf-8")
    spills = opened(tmp_path / "m.html").evaluate(
        """() => [...document.querySelectorAll("text")].filter((text) => {
          const frame = text.closest(".node")?.children[1] ?? text.closest("svg");
          const [inner, outer] = [text, frame].map((each) => each.getBoundingClientRect());
          return inner.left < outer.left || inner.right > outer.right;
        }).map((text) => text.textContent)"""
    )
    assert spills == []


def test_several_learners_get_a_page_that_is_linked_both_ways(opened, cli, tmp_path):
    assert cli("learn", "tomita-4", "--learner", "rpni", "--learner", "edsm", "-o", "d").code == 0
    page = opened(tmp_path / "d" / "report.html")
    assert page.locator("#learners a").all_inner_texts() == ["rpni", "edsm"]
    page.click("#learners a >> nth=1")
    assert page.title() == "edsm on tomita-4"
    page.click("#up")
    assert page.title() == "Learners on tomita-4"
