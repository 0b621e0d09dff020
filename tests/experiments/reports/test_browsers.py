"""The pages on a phone's width and in print, in each engine whose WebDriver is installed.

Debian has `chromium-driver`, `webkit2gtk-driver` and `firefox-esr`, which needs `geckodriver` too.
"""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import dmmkit

webdriver = pytest.importorskip("selenium.webdriver")
PHONE = 390
TARGET = "state,0,1\nA,A/0,B/0\nB,C/0,B/0\nC,D/0,B/1\nD,A/1,B/0\n"
OUT_OF_SIGHT = """return [...document.querySelectorAll(arguments[0])]
    .filter((each) => each.getBoundingClientRect().right > innerWidth + 0.5).length"""
SMALLEST_LETTERS = """return Math.min(...[...document.querySelectorAll(".node text")]
    .map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""
VIEW_WIDTH = "return document.querySelector('.zoom svg').viewBox.baseVal.width"
FILL = "return getComputedStyle(document.querySelector('.node.now').children[1]).fill"
# WebDriver cannot switch a page to the print medium, so this does what the browser then does.
AS_IN_PRINT = """for (const sheet of document.styleSheets)
    for (const { media } of sheet.cssRules)
        if (media) media.mediaText = media.mediaText === "print" ? "all" : "not all";
    dispatchEvent(new Event("beforeprint"))"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


def chromium(stack):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    for argument in ("--headless", "--no-sandbox"):  # CI runs as root, which the sandbox refuses.
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(stack):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit(stack):
    driver = program("WebKitWebDriver")  # It has no headless mode, so it gets a virtual screen.
    screen = subprocess.Popen([program("Xvfb"), "-displayfd", "1"], stdout=subprocess.PIPE)
    stack.enter_context(screen)
    stack.callback(screen.terminate)
    environment = os.environ | {"DISPLAY": f":{int(screen.stdout.readline())}"}
    service = webdriver.WebKitGTKService(driver, env=environment)
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


@pytest.fixture(scope="module", params=[chromium, firefox, webkit])
def driver(request):
    with ExitStack() as stack:
        yield stack.enter_context(request.param(stack))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    model, answer = folder / "model.csv", folder / f"kim_{'submission_' * 12}.json"
    model.write_text(TARGET)
    dmmkit.report(dmmkit.learn(model, "rpni", train_size=2), folder / "run.html")
    dmmkit.convert("regex:(abba){3}", answer)
    dmmkit.grade("regex:(abba){2}", answer, out=folder / "class.html")
    dmmkit.grade("regex:(abba){2}", answer, out=folder / "feedback")
    next((folder / "feedback").glob("*.html")).rename(folder / "student.html")
    design = {"targets": str(answer), "learners": ["rpni", "edsm"], "trials": 2, "paired": True}
    dmmkit.sweep(design | {"extract": False}, folder / "sweep", workers=1)
    return folder


def on_a_phone(driver, folder, name):
    """A desktop browser's window cannot be made so narrow, but a frame can."""
    frame = folder / "phone.html"
    frame.write_text(f'<iframe src="{name}" width="{PHONE}" height="700" frameborder="0"></iframe>')
    driver.get(frame.as_uri() + f"?{name}")
    driver.switch_to.frame(0)
    assert driver.execute_script("return innerWidth") == PHONE
    assert driver.execute_script("return document.documentElement.scrollWidth") <= PHONE


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("class.html", ".marks td"),
        ("student.html", ".verdict p"),
        ("sweep/report.html", ".statistics td:last-child"),
        ("run.html", "#stepper button, .cards td"),
    ],
)
def test_a_phone_keeps_the_results_in_sight(driver, folder, name, parts):
    on_a_phone(driver, folder, name)
    assert driver.find_elements("css selector", parts)
    assert driver.execute_script(OUT_OF_SIGHT, parts) == 0


def test_feedback_can_be_read_on_a_phone_and_is_whole_in_print(driver, folder):
    on_a_phone(driver, folder, "student.html")
    assert driver.execute_script(SMALLEST_LETTERS) >= 9
    assert driver.execute_script(OUT_OF_SIGHT, "svg") == 2  # They scroll sideways.
    driver.execute_script(AS_IN_PRINT)
    assert driver.execute_script(OUT_OF_SIGHT, "svg") == 0


def test_print_has_the_whole_diagram_without_the_stepper_s_colours(driver, folder):
    on_a_phone(driver, folder, "run.html")
    whole, lit = driver.execute_script(VIEW_WIDTH), driver.execute_script(FILL)
    driver.execute_script("document.querySelector('[title=\"Zoom in\"]').click()")
    zoomed = driver.execute_script(VIEW_WIDTH)
    driver.execute_script(AS_IN_PRINT)
    assert driver.execute_script(VIEW_WIDTH) == whole > zoomed
    assert driver.execute_script(FILL) != lit
    driver.execute_script("dispatchEvent(new Event('afterprint'))")
    assert driver.execute_script(VIEW_WIDTH) == zoomed


def test_the_stepper_shows_a_mealy_machine_s_outputs(driver, folder):
    driver.get((folder / "run.html").as_uri())
    word = driver.find_element("id", "word")
    word.clear()
    word.send_keys("101")
    outputs = driver.find_elements("css selector", "#tape .cell small:last-child")
    assert [each.text for each in outputs] == ["0", "0", "1"]
    assert "Target gives 1 in C, and goes to B." in driver.find_element("id", "status").text
