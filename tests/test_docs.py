"""Every example in the README and docs/ runs, and prints what the page says that it prints."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import dmmkit
import dmmkit_baselines.limits
import dmmkit_neural.limits
from dmmkit import limits
from dmmkit.support import hdl_tools

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_console(cli, block):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "dmmkit"
        outcome = cli(*arguments)
        assert outcome.code in (0, 1) or expected.startswith("dmmkit:"), outcome.err
        if expected.strip():
            printed = outcome.err if outcome.code == 2 else outcome.out
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(expected, printed, flags), (
                f"{command}\n{printed}"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli):
    namespace = {"__name__": "__main__"}
    if page.name == "README.md":  # It leaves the text of this design to the guide.
        if not hdl_tools.located("Yosys"):
            pytest.skip("needs Yosys")
        shutil.copy(ROOT / "tests/formats/hdl/designs/handshake.v", ".")
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            run_console(cli, block)
        elif language == "python":
            if "import torch" in block or "dmmkit_torch" in block:
                pytest.importorskip("torch")
            exec(compile(block, page.name, "exec"), namespace)
        elif named := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", block):
            if language == "verilog" and not hdl_tools.located("Yosys"):
                pytest.skip("needs Yosys")
            Path(named[1]).write_text(block[named.end() :], encoding="utf-8")


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_table_of_limits_is_the_code_s():
    rows = re.findall(
        r"^\| `(\w+)` \| ([\d,]+) \| (.*) \|$",
        (ROOT / "docs/reference/limits.md").read_text("utf-8"),
        re.MULTILINE,
    )
    modules = limits, dmmkit_baselines.limits, dmmkit_neural.limits
    values = [value for module in modules for value in vars(module).values()]
    defined = [limit for limit in values if isinstance(limit, limits.Limit)]
    assert rows == [(limit.name, f"{limit.default:,}", limit.reason) for limit in defined]


def test_the_reference_names_every_public_name_and_command(cli):
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    code = " ".join(re.findall(r"`([^`]+)`", BLOCK.sub("", pages)))
    code += " ".join(block for _, block in BLOCK.findall(pages))
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE)
    assert "check" in commands
    assert {*dmmkit.__all__, *commands} - set(re.findall(r"\w+", code)) == set()
