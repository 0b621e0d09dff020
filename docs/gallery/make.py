"""Make the pictures in this folder: `python docs/gallery/make.py [FOLDER]`.

The report's screenshot needs playwright, and Chromium on the PATH.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

import dmmkit

DETECTOR = dmmkit.Automaton.mealy(
    [[0, 1], [2, 1], [0, 3], [2, 4], [2, 1]], [[0, 0]] * 4 + [[1, 0]], names="ABCDE"
)
LIGHT = dmmkit.Automaton.moore(
    [[0, 1], [1, 2], [2, 0]], ["stop", "go", "slow"], alphabet=["wait", "tick"], names="RGY"
)
REQUESTS = "CONNECT AUTHENTICATE SUBSCRIBE UNSUBSCRIBE PUBLISH ACKNOWLEDGE KEEP_ALIVE DISCONNECT"
REPLIES = ["PROTOCOL_ERROR", "CONNECTION_ACCEPTED", "ACKNOWLEDGED", "MESSAGE_DELIVERED", "CLOSED"]
TARGETS = "10000000 12111110 22322220 33324330 44424340"
ANSWERS = "10000000 02000004 00202024 00223024 00020224"
PROTOCOL = dmmkit.Automaton.mealy(
    [[*map(int, row)] for row in TARGETS.split()],
    [[REPLIES[int(reply)] for reply in row] for row in ANSWERS.split()],
    alphabet=REQUESTS.split(),
    names=["closed", "open", "ready", "listening", "sending"],
)
VENDING = dmmkit.Automaton.mealy(
    [[0, 1, 2, 0], [1, 2, 0, 1], [2, 0, 0, 2]],
    [["00", "00", "00", None], ["00", "00", "10", None], ["00", "10", "11", None]],
    alphabet=["00", "01", "10", "11"],
    names=["idle_paid_over", "five", "fives_ten"],
)
SESSION = dmmkit.Automaton(
    [[1, 2, 1, 1], [1, 1, 1, 1], [0, 1, 2, 2]],
    [True, False, False],
    alphabet=["close", "open", "read", "write"],
)
SEQUENCE = dmmkit.Automaton.mealy([[0, 1], [2, 1], [0, 1]], [[0, 0], [0, 0], [0, 1]], names="ABC")
JK = {"flip_flops": "jk", "encoding": "A=00,B=01,C=10"}
ALMOST = "u10 <-> ~u0 ~u1 ~u2 + ~u2 u3 u5 + u1 u2"
PICTURES = {
    "de-bruijn.svg": ("u2 ^ u0 u1", {}),
    "mealy.svg": (DETECTOR, {}),
    "moore.svg": (LIGHT, {}),
    "protocol.svg": (PROTOCOL, {}),
    "path.svg": ("tomita-3", {"word": "11011", "hide_dead": True}),
    "groups.svg": ("u3 (u0 + u1)", {"mark": "groups"}),
    "beside.svg": ("regex:(1|01)*0?", {"against": "tomita-4"}),
    "handshake.svg": (Path(__file__).parents[2] / "tests/formats/hdl/designs/handshake.v", {}),
    "vending.svg": (VENDING, {}),
    "session.svg": (SESSION, {"hide_dead": True}),
    "gru.svg": ("regex:(10){0,6}", {"against": "regex:(10)*"}),
    "ring.png": ("clouse-3", {}),
    "long-path.svg": ("clouse-3", {"word": "1101001"}),
    "circuit.svg": ("s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)", {"view": "circuit"}),
    "karnaugh.svg": ("F(A,B,C,D) = m(0,2,5,7,8,10,13) + d(1,15)", {"view": "karnaugh"}),
    "flip-flops.svg": (SEQUENCE, JK),
    "excitation.svg": (SEQUENCE, JK | {"view": "karnaugh"}),
    "timing.svg": (SEQUENCE, {"view": "timing", "word": "0101101"}),
    "windows.svg": ("clouse-3", {"view": "karnaugh", "against": ALMOST}),
}


def shrink(image: Image.Image, path: Path, width: int) -> None:
    """A narrower picture in fewer colours, to keep the repository small."""
    image.thumbnail((width, 10 * width), Image.Resampling.LANCZOS)
    image.convert("RGB").quantize().save(path, optimize=True)


def photograph(report: Path, path: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1080, "height": 800}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        bottom = page.locator(".figures").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1080, "height": bottom["y"] + bottom["height"]}
        shrink(Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))), path, 1620)


def worked_solutions(scratch: Path, path: Path) -> None:
    """Typeset the teaching guide's two exercises side by side. This needs pdflatex and pdftoppm."""
    guide = (Path(__file__).parents[1] / "guide" / "teaching.md").read_text("utf-8")
    pages = []
    for name in ("groups", "contains"):
        table = scratch / f"{name}.csv"
        table.write_text(guide.split(f"# {name}.csv\n")[1].split("```")[0], "utf-8")
        (scratch / f"{name}.tex").write_text(dmmkit.steps(table).to_latex(), "utf-8")
        for command in (f"pdflatex {name}.tex", f"pdftoppm -png -singlefile {name}.pdf {name}"):
            subprocess.run(command.split(), cwd=scratch, check=True, capture_output=True, input=b"")
        page = Image.open(scratch / f"{name}.png").convert("RGB")
        pages.append(ImageOps.expand(page.crop(ImageOps.invert(page).getbbox()), 30, "white"))
    size = sum(page.width for page in pages) + 4, max(page.height for page in pages)
    both = Image.new("RGB", size, "white")
    both.paste("silver", (pages[0].width, 0, pages[0].width + 4, both.height))
    both.paste(pages[0])
    both.paste(pages[1], (pages[0].width + 4, 0))
    shrink(both, path, 1500)


def main(folder: Path) -> None:
    for name, (machine, options) in PICTURES.items():
        dmmkit.draw(machine, folder / name, **options)
    shrink(Image.open(folder / "ring.png"), folder / "ring.png", 1000)
    run = dmmkit.learn("clouse-3", learner="idnn", train_fraction=0.1, hidden=7)
    dmmkit.draw(run.model, folder / "network.svg")
    with tempfile.TemporaryDirectory() as scratch:
        dmmkit.learn("tomita-3", learner="rnn", train_size=25, out=scratch)
        photograph(Path(scratch, "report.html"), folder / "report.png")
        if folder == Path(__file__).parent:  # The guide's picture is made only in place.
            worked_solutions(Path(scratch), folder.with_name("guide") / "steps.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
