"""Other tools' files, against answers that were computed without dmmkit."""

import csv
import os
from pathlib import Path

import pytest

import dmmkit

LISTING = Path(os.environ.get("DMMKIT_CORPUS", "absent")) / "EXPECTED.tsv"
LINES = LISTING.read_text("utf-8").splitlines() if LISTING.exists() else []
CAUSES = {
    "MDP": "probabilit",
    "nondeterministic": "nondeterministic: state 'q0'",
    "pda": "'pda' is not a finite automaton",
    "regular expressions": "regular expression",
    "transducer": "transducer",
}


def rows(*kinds):
    chosen = [row for row in csv.DictReader(LINES, delimiter="\t") if row["kind"] in kinds]
    return pytest.mark.parametrize("row", chosen, ids=[r["file"] + r["output"] for r in chosen])


def check_sizes(machine, row):
    verdict = dmmkit.check(machine)
    assert verdict.minimal_states == int(row["min_states"])
    assert str(verdict.definite_order).lower() == row["definite"]
    return verdict


@rows("dfa", "nfa", "moore", "mealy")
def test_machines(corpus, row):
    machine = dmmkit.load(corpus / row["file"])
    if row["kind"] == "nfa":
        assert len(machine.alphabet) == int(row["alphabet"])
    else:
        assert len(machine.alphabet) == int(row["alphabet"])
        assert machine.is_partial == (row["complete"] == "no")
    if row["min_states"]:
        verdict = check_sizes(machine, row)
        assert (verdict.kind, verdict.states) == (row["kind"], int(row["states_in_file"]))
    else:
        assert machine.written_states == int(row["states_in_file"])
        assert machine.has_dont_cares
        assert dmmkit.check(machine).minimal_states == (4 if "kiss2" in row["file"] else 1)


@rows("pla")
def test_plas(corpus, row):
    function = dmmkit.load(corpus / row["file"], output=int(row["output"]))
    assert (function.depth, function.count_windows()) == (int(row["inputs"]), int(row["on_set"]))
    if row["min_states"]:
        check_sizes(function.filled(0), row)
    if "don't-care" in row["note"]:
        free = dmmkit.MappingFunction.from_bdd(function.dont_care, function.depth)
        assert free.count_windows() == int(row["note"].split()[0])
    else:
        assert function.dont_care is None


@rows("sample")
def test_samples(corpus, row):
    sample = dmmkit.load(corpus / row["file"])
    found = len(sample), sample.labels.sum(), len(sample.alphabet)
    assert found == (int(row["strings"]), int(row["positives"]), int(row["alphabet"]))


@rows("symbols")
def test_symbol_tables(corpus, row, tmp_path):
    text = (corpus / row["file"]).read_text("utf-8")
    (tmp_path / "m.syms").write_text(text, "utf-8")
    numbers = [line.split()[1] for line in text.splitlines()]
    (tmp_path / "m.att").write_text("".join(f"0 0 {number}\n" for number in numbers) + "0\n")
    assert len(dmmkit.load(tmp_path / "m.att").alphabet) == int(row["alphabet"])


@rows("refuse")
def test_refusals(corpus, row, cli):
    outcome = cli("check", corpus / row["file"])
    (cause,) = (cause for note, cause in CAUSES.items() if note in row["note"])
    assert outcome.code == 2
    assert cause in outcome.err and Path(row["file"]).name in outcome.err


@rows("dfa", "nfa", "moore", "mealy", "sample")
def test_the_content_tells_the_format_of_a_txt_file(corpus, row, tmp_path):
    original, copy = corpus / row["file"], tmp_path / "copy.txt"
    copy.write_bytes(original.read_bytes())
    if original.with_suffix(".syms").exists():
        copy.with_suffix(".syms").write_bytes(original.with_suffix(".syms").read_bytes())
    for path, name in ((original, "a"), (copy, "b")):
        dmmkit.convert(path, tmp_path / f"{name}.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
