"""`check` and `compare` on hardware designs."""

import random
import shutil
import subprocess

import pytest

import dmmkit
from circuits import random_circuit
from dmmkit.analysis import model_checker
from dmmkit.support import hdl_tools

pytestmark = pytest.mark.skipif(not hdl_tools.located("ABC"), reason="needs Yosys and ABC")

DOOR = """
module door(input clk, input rst_n, input go, input [31:0] wide, output open, output [31:0] seen);
  localparam IDLE = 0, LEFT = 1, RIGHT = 2, OPEN = 3, JAMMED = 4;
  reg [2:0] state;
  reg [WIDTH-1:0] a, b;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin state <= IDLE; a <= 0; b <= 0; end
    else begin
      case (state)
        IDLE: state <= go ? LEFT : RIGHT;
        LEFT, RIGHT: state <= OPEN;
        JAMMED: state <= JAMMED;
        default: state <= IDLE;
      endcase
      DATAPATH
    end
  assign open = state == OPEN, seen = a ^ b;
endmodule
"""
LOCK = """
module lock(input clk, input rst_n, input [7:0] key, input idle, output [1:0] level);
  reg [1:0] count = 0;
  always @(posedge clk) if (!rst_n) count <= 0; else if (key == KEY) count <= count + 1;
  assign level = count;
endmodule
"""


def saved(folder, name, text):
    (folder / name).write_text(text)
    return str(folder / name)


def test_states_are_reported_by_name(tmp_path, cli):
    door = saved(tmp_path, "door.v", DOOR.replace("WIDTH", "1").replace("DATAPATH", ""))
    outcome = cli("check", door, "--json")
    assert (outcome.json["reachable"], outcome.json["minimal_states"]) == (4, 3)
    assert outcome.json["unreachable_names"] == {"state": ["JAMMED"]}
    [group] = outcome.json["merging"]
    assert {name.split()[-1] for name in group} == {"LEFT", "RIGHT"}
    assert "Register state never reaches JAMMED." in cli("check", door).out


def test_a_design_that_cannot_be_counted(tmp_path, monkeypatch):
    text = DOOR.replace("WIDTH", "12").replace("DATAPATH", "a <= a * b + wide; b <= a;")
    door = dmmkit.machine(saved(tmp_path, "door.v", text))
    monkeypatch.setenv("DMMKIT_MAX_TRANSITIONS", "1000")
    monkeypatch.setenv("DMMKIT_MAX_PAIR_NODES", "1000")
    verdict = dmmkit.check(door)
    assert (verdict.minimal, verdict.minimal_states) == (False, None)
    assert verdict.unreachable_names == {"state": ["JAMMED"]} and verdict.at_least > 1000


def test_abc_agrees_with_brute_force():
    lengths = set()
    for seed in (*range(25), 153):  # The last has no register.
        rng = random.Random(seed)
        first = random_circuit(rng)
        second = random_circuit(rng, like=first) if seed % 4 else first
        found = model_checker.compare(dmmkit.parse(first.text), dmmkit.parse(second.text))
        assert (found.symbols and len(found.symbols)) == first.first_difference(second)
        lengths.add(found.symbols and len(found.symbols))
    assert lengths >= {None, 1, 2}


def test_a_retimed_multiplier(tmp_path):
    head = "module m(input clk, input [5:0] a, input [5:0] b, output [11:0] y);"
    late = "reg [11:0] p = 0; always @(posedge clk) p <= a * b; assign y = p; endmodule"
    early = "reg [5:0] c = 0, d = 0; always @(posedge clk) {c, d} <= {a, b}; assign y = c * d;"
    one = saved(tmp_path, "late.v", head + late)
    assert dmmkit.compare(one, saved(tmp_path, "early.v", head + early + "endmodule")).equivalent
    wrong = head + early.replace("c * d", "c * d + (c == 41 && d == 17)") + "endmodule"
    found = dmmkit.compare(one, saved(tmp_path, "wrong.v", wrong))
    first, last = found.to_json()["trace"]
    assert first["inputs"] == {"a": 41, "b": 17}
    assert (last["first"], last["second"]) == ({"y": 41 * 17}, {"y": 41 * 17 + 1})
    assert_only_the_first_passes(found, tmp_path, one, tmp_path / "wrong.v")


def test_a_long_trace_shows_its_first_cycles_too(tmp_path):
    text = """module m(input clk, go, output y); reg [5:0] n = 0; assign y = n == LAST;
    always @(posedge clk) if (go | n != 0) n <= n + 1; endmodule"""
    one, other = (saved(tmp_path, f"m{n}.v", text.replace("LAST", str(n))) for n in (40, 41))
    table = [line.split() for line in str(dmmkit.compare(one, other)).splitlines()]
    assert ["cycle", "1", "2–40", "41"] in table and ["go", "1", "0", "0"] in table


def test_a_short_search_comes_before_the_model_checkers_whole_time(monkeypatch):
    asked = []

    def gives_up(first, second, seconds):
        asked.append(seconds)
        raise dmmkit.LimitError("It could not decide.")

    monkeypatch.setattr(model_checker, "compare", gives_up)
    monkeypatch.setattr("dmmkit.logic.sequential.equivalence._FEW_GATES", 0)
    assert dmmkit.compare("q+ = a q | b; y = q", "p+ = ~(a ~p | b); y = ~p; p[0] = 1").equivalent
    assert asked == [1]


def assert_only_the_first_passes(comparison, folder, first, second):
    comparison.save_trace(folder / "bench.v")
    if not shutil.which("iverilog"):
        pytest.skip("needs Icarus Verilog")
    for design, word in (first, "PASS"), (second, "FAIL"):
        subprocess.run(["iverilog", "-o", folder / "run", design, folder / "bench.v"], check=True)
        printed = subprocess.run(["vvp", folder / "run"], capture_output=True, text=True).stdout
        assert printed.startswith(word)


def test_a_difference_as_a_table_a_waveform_and_a_testbench(tmp_path, cli):
    one = saved(tmp_path, "one.v", LOCK.replace("KEY", "77"))
    other = saved(tmp_path, "other.v", LOCK.replace("KEY", "77 && count != 2"))
    outcome = cli("compare", one, other, "--trace", str(tmp_path / "wave.vcd"))
    rows = [line.split() for line in outcome.out.splitlines()]
    assert outcome.code == 1 and any(row[:4] == ["key", "77", "77", "77"] for row in rows)
    assert [row[-4:] for row in rows if row[0] == "level"] == [list("0123"), list("0122")]
    wave = (tmp_path / "wave.vcd").read_text()
    assert "$var wire 8 s0 key $end" in wave and "#30\n1c\n" in wave and "\nb11 s2\n" in wave
    assert cli("compare", one, other, "--trace", other).code == 2  # A design is never replaced.
    assert_only_the_first_passes(dmmkit.compare(one, other), tmp_path, one, other)
