import os
import subprocess
import sys
from pathlib import Path

import pytest

G = "(~u0 ~u1 ~u2 + ~u2 u3 + u1 u2)"


def test_check_exits_by_its_verdict(cli):
    assert cli("check", f"u10 <-> {G}").code == 0
    outcome = cli("check", f"u10 & {G}", "--json")
    expected = {
        "kind": "function", "states": 2048, "minimal": False, "minimal_states": 1280,
        "witness": ["00000000001", "10000000001"], "unreachable": 0, "definite_order": 11,
        "depth": 11, "failing_groups": 448,
    }  # fmt: skip
    assert outcome.code == 1
    assert expected.items() <= outcome.json.items()


def test_counts_are_exact_integers(cli):
    assert cli("check", "u4095", "--json").json["states"] == 2**4096


def test_function_options(cli):
    verdict = cli(
        "check", "a ^ b", "--taps", "a=0,b=1", "--depth", 3, "--start", "101", "--json"
    ).json
    assert (verdict["states"], verdict["minimal_states"]) == (8, 4)
    assert cli("compare", "u1", "u1", "--start", "00", "--start-b", "01", "--json").json[
        "counterexample"
    ] == ["0"]
    assert cli("compare", "~u0 ~u1", "regex:(0|1)*00", "--start", "11").code == 0


def test_minimize_writes_what_compare_and_formula_read(cli):
    assert cli("minimize", f"u10 & {G}", "-o", "m.json", "--json").json == {
        "states": 2048,
        "minimal_states": 1280,
        "exact": True,
    }
    assert cli("compare", "m.json", f"u10 & {G}").code == 0
    assert cli("compare", "m.json", "clouse-3").code == 1
    found = cli("formula", "m.json", "--json").json
    assert cli("compare", found["formula"], f"u10 & {G}").code == 0


def test_compare_gives_an_option_to_the_machine_that_it_fits(cli):
    cli("minimize", "u0 ~u1", "-o", "m.dot")
    Path("two.pla").write_text(".i 2\n.o 2\n11 10\n01 01\n")
    assert cli("compare", "a b'", "m.dot", "--taps", "a=0,b=1").code == 0
    assert cli("compare", "m.dot", "two.pla", "--output", 1).code == 0
    assert cli("compare", "m.dot", "two.pla", "--output", 5).code == 2
    assert cli("compare", "m.dot", "m.dot", "--depth", 5).code == 2


def test_minimize_prints_a_table_and_the_classes(cli):
    assert "00_10 holds 00, 10" in cli("minimize", "u0 u1", "--classes").out
    assert "-o FILE" in cli("minimize", "clouse-3").out


def test_compare_counts_by_length(cli):
    rows = cli("compare", "u0", "u0 u1", "--max-length", 2, "--json").json["by_length"]
    assert rows == [
        {"length": 1, "differing": 1, "strings": 2},
        {"length": 2, "differing": 1, "strings": 4},
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "machin.dot"], "There is no file machin.dot. Did you mean machine2.dot?"),
        (["check", "machine2"], "Did you mean machine2.dot?"),
        (["check", "models/machine"], "There is no file"),
        (["check", "tomita3"], "Did you mean 'tomita-3'?"),
        (["check", "clouse-9"], "Unknown built-in"),
        (["check", "random-dfa:999999999999:1"], "DMMKIT_MAX_TRANSITIONS"),
        (["check", "u0 +"], "column 5"),
        (["check", "regex:(0"], "not valid"),
        (["check", "tomita-1", "--depth", "3"], "this is no function"),
        (["minimize", "u0", "-o", "m.xyz"], "extension"),
        (["formula", "tomita-5"], "not definite"),
    ],
)
def test_bad_input_gets_a_message_and_exit_2(cli, arguments, message):
    Path("machine2.dot").touch()
    outcome = cli(*arguments, "--json")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def run(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "dmmkit", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], ["numpy", "lark", "oxidd", "rich"]),
        (["check", "clouse-3"], ["numpy", "sympy"]),
        (["check", f"u10 & {G}"], ["numba", "sympy"]),
        (["check", "ten-state"], ["numba", "lark", "oxidd"]),
        (["compare", "tomita-3", "u0 u1"], ["numba"]),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unneeded):
    finished = run(*arguments)
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert finished.stdout and "click" in imported
    assert not imported.intersection(unneeded)


def test_an_exploding_bdd_is_refused_by_name():
    formula = " + ".join(f"u{n} u{n + 40}" for n in range(40))
    finished = run("minimize", formula, DMMKIT_MAX_BDD_NODES="50000")
    assert finished.returncode == 2
    assert "DMMKIT_MAX_BDD_NODES" in finished.stderr and "Traceback" not in finished.stderr


def test_text_survives_a_terminal_that_is_not_unicode():
    assert "2^253" in run("check", f"u255 & {G}", PYTHONIOENCODING="ascii").stdout


def test_the_text_gives_the_verdict_and_its_reason_and_more_on_request(cli):
    assert len(cli("check", "tomita-4").out.splitlines()) == 2
    assert "Not definite" in cli("check", "tomita-4", "--finite-memory").out
    assert cli("compare", "tomita-1", "tomita-4").out.splitlines() == [
        'They differ. A shortest string that shows it is "0":',
        "  tomita-1 rejects it,",
        "  tomita-4 accepts it.",
        "Every string that tomita-1 accepts, tomita-4 accepts too.",
    ]
    assert "over {0, 1}" in cli("compare", "regex:.*1", "u0").out
    pair = "regex:0{5000}", "regex:∅"
    assert len(cli("compare", *pair).out) < 300
    assert len(cli("compare", *pair, "--json").json["counterexample"]) == 5000
