import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LEAVES = {
    "check_minimality.py": "minimal.json",
    "draw_diagrams.py": "pictures/turnstile.tex",
    "prove_a_gru.py": "proof.safetensors",
    "learn_a_machine.py": "run/report.html",
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_script(script, tmp_path, monkeypatch):
    if "import torch" in script.read_text("utf-8"):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert (tmp_path / LEAVES[script.name]).stat().st_size


def test_the_tour_runs_and_every_cell_shows_something(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    nbclient.execute(notebook, cwd=tmp_path)
    for cell in cells:
        assert {"image/svg+xml", "text/html"} & cell.outputs[-1].data.keys(), cell.source


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_one_command_makes_every_picture_in_the_docs(tmp_path):
    pytest.importorskip("playwright")
    runpy.run_path(str(ROOT / "docs/gallery/make.py"))["main"](tmp_path)
    pages = "".join(
        page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    )
    shown = set(re.findall(r"gallery/([\w-]+\.(?:svg|png))", pages))
    assert shown == {path.name for path in tmp_path.iterdir()}
