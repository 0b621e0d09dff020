import json
import os
import random
import select
import shlex
import signal
import subprocess
import sys
import time
from itertools import accumulate, product

import pytest
from aalpy.SULs import AutomatonSUL

import dmmkit
from dmmkit import Automaton, Command, LearnerError, UsageError, extract, prove
from dmmkit.extraction.live import frugal_oracle


def random_mealy(seed, states, alphabet="abc", outputs="xy"):
    rng = random.Random(seed)
    table = [[rng.randrange(states) for _ in alphabet] for _ in range(states)]
    return Automaton.mealy(
        table, [rng.choices(outputs, k=len(alphabet)) for _ in table], 0, alphabet
    )


class Mock:
    def __init__(self, machine, dies_at=None):
        self.machine, self.words, self.cost, self.dies_at = machine, [], 0, dies_at

    def reset(self):
        self.state, self.cost = self.machine.start, self.cost + 1
        self.words.append("")

    def step(self, symbol):
        if self.dies_at is not None and self.cost >= self.dies_at:
            raise KeyboardInterrupt
        self.words[-1] += symbol
        state, self.state = self.state, self.machine.step(self.state, symbol)
        self.cost += 1
        return self.machine.output(state, symbol)


def same(first, second):
    return dmmkit.compare(first, second).equivalent


@pytest.mark.parametrize("states", [1, 2, 7, 40])
def test_a_system_is_learned_and_no_word_is_sent_twice(states):
    system = Mock(random_mealy(states, states))
    result = extract(system, alphabet="abc")
    assert result.learned.kind == "mealy" and same(result.learned, system.machine)
    assert (result.steps, result.resets) == (sum(map(len, system.words)), len(system.words))
    assert result.evidence == "tested" and "at most one more state" in result.basis
    seen = set()
    for word in system.words:
        assert word not in seen
        seen.update(accumulate(word))


def test_the_guarantee_holds_without_the_random_tests(monkeypatch):
    monkeypatch.setattr(frugal_oracle._Guide, "walks", lambda *_, **__: ())
    monkeypatch.setattr(frugal_oracle._Guide, "repeats", lambda *_: ())
    rng = random.Random(0)
    for seed in range(80):
        good = dmmkit.minimize(random_mealy(seed, 5, "ab", "xxxy"))
        table, n = good.transitions.tolist(), good.n_states
        outputs = [[good.output(state, symbol) for symbol in "ab"] for state in range(n)]
        state, symbol = rng.randrange(n), rng.randrange(2)
        copied, table[state][symbol] = table[state][symbol], n
        table, outputs = [*table, table[copied].copy()], [*outputs, outputs[copied]]
        table[n][rng.randrange(2)] = rng.randrange(n + 1)
        faulty = Automaton.mealy(table, outputs, good.start, "ab")
        result, shortest = prove(Mock(faulty), good), dmmkit.compare(faulty, good).counterexample
        assert (result.evidence == "tested") == (shortest is None)
        if shortest is not None:
            assert list(result.system_outputs) == faulty.run(result.model_counterexample)


def test_prove_gives_a_shortest_trace_and_a_report_with_both_machines(tmp_path):
    def lock(tries):
        table = [
            [min(state + 1, tries), 0 if state < tries else state] for state in range(tries + 1)
        ]
        return Automaton.mealy(table, [["no", "yes"]] * tries + [["no", "no"]], 0, "wr")

    result = prove(Mock(lock(9)), lock(5))
    assert result.model_counterexample == "wwwwwr" and same(result.system_machine, lock(9))
    keys = result.to_json()
    assert (keys["system_outputs"][-1], keys["machine_outputs"][-1]) == ("yes", "no")
    dmmkit.report(result, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "The system does not compute" in page and "the extracted machine" in page


@pytest.mark.parametrize("length", [200, 201])
def test_a_long_trace_is_cut_to_its_last_steps_in_the_text_only(length):
    def counter(last):
        table = [[min(state + 1, length - 1)] for state in range(length)]
        return Automaton.mealy(table, [["first"], *[["ok"]] * (length - 2), [last]], 0, ["tick"])

    result = prove(Mock(counter("bad")), counter("good"))
    text, is_cut = str(result), length > 200
    table = text[text.index("input") :].split()
    assert ("last 200 steps" in text, "first" not in table) == (is_cut, is_cut)
    assert (table.count("tick"), table.count("bad"), table.count("good")) == (200, 1, 1)
    assert result.to_json()["system_outputs"] == ["first", *["ok"] * (length - 2), "bad"]


@pytest.mark.parametrize("cap", [2, 3, 40, 300, 3000])
def test_the_cap_on_steps_holds_and_promises_no_more_than_was_tested(cap):
    system = Mock(random_mealy(1, 25))
    result = extract(system, "abc", max_steps=cap)
    assert system.cost == result.steps + result.resets == cap
    assert "cap of" in result.basis and "one more state" not in result.basis
    assert same(result.learned, system.machine) == (cap == 3000)
    assert prove(Mock(system.machine), system.machine, max_steps=cap).evidence == "tested"


def test_other_caps():
    system = Mock(random_mealy(1, 25))
    assert extract(system, "abc", max_states=5).evidence == "refuted"
    system.words.clear()
    assert "right if" not in extract(system, "abc", max_length=4).basis
    assert max(map(len, system.words)) == 4
    with pytest.raises(UsageError, match="needs a live system"):
        extract(lambda word: True, "ab", max_steps=10)


@pytest.mark.parametrize("form", [list, tuple, iter, "".join])
def test_a_function_with_an_output_for_each_step(form):
    machine = random_mealy(2, 9)
    assert same(extract(lambda word: form(machine.run(word)), "abc").learned, machine)


def test_a_system_of_aalpys():
    machine = random_mealy(3, 8)
    assert same(extract(AutomatonSUL(dmmkit.to_aalpy(machine)), "abc").learned, machine)


def test_symbols_stay_numbers_and_bools_match_an_acceptor():
    class Zeros:
        def reset(self):
            self.run = 0

        def step(self, bit):
            self.run = 3 if self.run == 3 else (self.run + 1) * (1 - bit)
            return self.run < 3

    assert prove(Zeros(), "tomita-4", alphabet=[0, 1]).evidence == "tested"


def test_own_tests_replace_the_frugal_ones():
    class ThreeSymbols(dmmkit.EquivalenceOracle):
        def tests(self, hypothesis, quick):
            yield self.ask("three-symbol", map(self.queries.code, product("abc", repeat=3)))

    result = extract(Mock(random_mealy(4, 2)), "abc", oracle=ThreeSymbols)
    assert "27 three-symbol" in result.basis and result.steps < 150


def test_two_answers_to_one_word_show_both_traces(tmp_path):
    class Forgetful(Mock):
        def step(self, symbol):
            return "late" if len(self.words) > 3 else "early"

    with pytest.raises(LearnerError, match=r"(?s)two different answers.*first +early.*then +late"):
        extract(Forgetful(random_mealy(0, 1)), "abc", out=tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_run_goes_on_from_its_answers(tmp_path):
    machine, out = random_mealy(5, 12), tmp_path / "m.json"
    with pytest.raises(KeyboardInterrupt):
        extract(first := Mock(machine, dies_at=2000), "abc", out=out)
    with (tmp_path / "m.json.answers").open("a") as file:
        file.write('[12, 0, "')
    result = extract(second := Mock(machine), "abc", out=out)
    assert "earlier run" in result.basis and same(out, machine)
    assert not {prefix for word in first.words for prefix in accumulate(word)} & {*second.words}
    assert list(tmp_path.iterdir()) == [out]


def test_a_run_with_another_alphabet_leaves_the_saved_answers(tmp_path):
    machine, out = random_mealy(5, 12), tmp_path / "m.json"
    for alphabet, steps in ("abc", 500), ("ab", 10):
        with pytest.raises(KeyboardInterrupt):
            extract(Mock(machine, dies_at=steps), alphabet, out=out)
    assert "earlier run" in extract(Mock(machine), "abc", out=out).basis and same(out, machine)


@pytest.mark.parametrize("seed", range(5))
def test_a_handshake_that_reopens_a_closed_session_is_found(seed):
    # `a` closes the session, and then only `abba` opens it again.
    table = [[1, 0], [2, 1], [2, 3], [2, 4], [0, 1]]
    door = Automaton.mealy(table, [["ok"] * 2, *[["closed"] * 2] * 4], 0, "ab")
    assert same(extract(Mock(door), "ab", seed=seed).learned, door)


def program(folder, action):
    """Return the command of a toggle, which does `action` on b when it is on."""
    (folder / "toggle.sh").write_text(
        f"echo $$ >> {folder}/pids; on=0\n"
        f"while read x; do case $x$on in a0) on=1;; a1) on=0;; b1) {action};; esac\n"
        "echo $on; done\n"
    )
    return shlex.join(["sh", str(folder / "toggle.sh")])


def assert_all_ended(folder):
    for pid in (folder / "pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("exec sleep 30", "no answer in 1 s"),
        ("echo broken >&2; exit 4", "ended with status 4: 'broken'"),
        ("kill -TERM $$", r"was ended by a signal \(Terminated"),
        ("exec sleep 30 >&-", "closed its output"),
    ],
)
def test_a_program_that_hangs_or_dies_is_named_with_its_word(tmp_path, action, message):
    with pytest.raises(LearnerError, match=f'While it read "[ab]+b".*{message}'):
        extract(Command(program(tmp_path, action), timeout=1), "ab")
    assert_all_ended(tmp_path)


def test_a_child_that_outlives_the_program_does_not_hide_its_end_and_is_killed(tmp_path):
    # The child inherits the program's output, which so stays open, and also holds a pipe open.
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    command = program(tmp_path, f"exec 3> {pipe}; sleep 30 & exit 4")
    with pytest.raises(LearnerError, match="The program ended with status 4"):
        extract(Command(command, timeout=1), "ab")
    assert select.select([reader], [], [], 10)[0] and os.read(reader, 1) == b""
    os.close(reader)


def test_a_symbol_with_a_line_end_is_refused():
    with pytest.raises(UsageError, match="line end"):
        extract(Command("cat"), ["a", "b\nc"])


@pytest.mark.parametrize(
    ("command", "message"),
    [("sh -c 'echo hello; exec cat'", "more lines than it read"), ("./absent", "Cannot start")],
)
def test_a_program_that_cannot_be_asked(command, message):
    with pytest.raises(LearnerError, match=message):
        extract(Command(command), "ab")


def test_the_commands_resume_after_a_kill_and_prove(tmp_path):
    command = program(
        tmp_path, f"test -e {tmp_path}/go || {{ touch {tmp_path}/go; exec sleep 30; }}"
    )
    start, out = [sys.executable, "-m", "dmmkit"], tmp_path / "m.json"
    line = [*start, "extract", "--command", command, "--alphabet", "a,b", "-o", out, "--json"]
    with subprocess.Popen(line) as killed:
        while not (tmp_path / "go").exists() and killed.poll() is None:
            time.sleep(0.02)
        killed.terminate()
    assert killed.returncode == -signal.SIGTERM
    assert_all_ended(tmp_path)
    keys = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert keys["learned_states"] == 2 and keys["resets"] and "earlier run" in keys["basis"]
    line = [*start, "prove", "--command", program(tmp_path, "on=0"), out, "--json"]
    proved = subprocess.run(line, capture_output=True, check=False)
    assert (proved.returncode, json.loads(proved.stdout)["model_counterexample"]) == (1, ["a", "b"])


def test_a_certificate_is_refused_before_the_system_is_asked():
    system = Mock(random_mealy(1, 3))
    with pytest.raises(UsageError, match="no certificate"):
        extract(system, "abc", certificate="proof.safetensors")
    with pytest.raises(UsageError, match="no certificate"):
        prove(system, system.machine, out="proof.safetensors")
    assert not system.cost
