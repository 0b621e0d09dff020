"""Designs are read as Icarus simulates them, and what cannot be modelled is refused by name."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest

import dmmkit
from dmmkit.formats.hdl.source_text import Assignments
from dmmkit.support import hdl_tools

DESIGNS = Path(__file__).with_name("designs")
pytestmark = pytest.mark.skipif(not hdl_tools.located("Yosys"), reason="needs Yosys")
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


@pytest.fixture
def read(tmp_path):
    def load(body, ports="input clk, rst, a, b, output y", name="m.v", **options):
        (tmp_path / name).write_text(f"module m({ports});\n{body}\nendmodule\n")
        return dmmkit.load(tmp_path / name, **options)

    return load


def icarus(folder, *files):
    subprocess.run(["iverilog", "-g2012", "-o", folder / "sim", *files], check=True)
    return subprocess.run(["vvp", "-n", folder / "sim"], capture_output=True, text=True).stdout


@needs_icarus
@pytest.mark.parametrize(("name", "param"), [("handshake.v", None), ("timer.sv", {"WIDTH": 2})])
def test_the_minimal_module_drops_in_and_both_pass_in_icarus(tmp_path, name, param):
    original = tmp_path / name
    original.write_text((DESIGNS / name).read_text().replace("WIDTH = 8", "WIDTH = 2"))
    design = dmmkit.load(DESIGNS / name, param=param)
    dmmkit.save(dmmkit.minimize(design), tmp_path / "small.v", testbench=True)
    for module in (tmp_path / "small.v", original):
        assert icarus(tmp_path, module, tmp_path / "small_tb.v").startswith("PASS")
    small = dmmkit.load(tmp_path / "small.v")
    for field in ("module", "ports", "clock", "resets", "parameters"):
        assert getattr(small.design, field) == getattr(design.design, field)
    text = (tmp_path / "small.v").read_text()
    assert text.count("default:") == text.count("endcase")


@pytest.mark.parametrize("from_path", [False, True])
def test_states_have_the_names_of_parameters_and_enums(monkeypatch, from_path):
    if from_path:
        if not shutil.which("yosys"):
            pytest.skip("needs a yosys on the path")
        monkeypatch.setattr(hdl_tools, "find_spec", lambda _: None)
    bus = dmmkit.load(DESIGNS / "handshake.v")
    assert set(bus.listed().names) == {"IDLE", "REQUEST", "SEND", "RETRY", "FINISH"}
    assert "clock clk; reset rst_n (asynchronous, active low)" in bus.read_as
    timer = dmmkit.load(DESIGNS / "timer.sv", start="PAUSED count=3")
    assert timer.name(timer.start) == "count=3 PAUSED"


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("`define A 0\n`define B 2\nalways @(posedge clk) s <= s == `A ? `B : `A;", {0: "A", 2: "B"}),
        ("localparam A=0, B=1; always @(posedge clk) if (a) s[A] <= 1; else s[B] <= 1;", {1: "A", 2: "B"}),
        ("localparam LO=0, HI=3; always @(posedge clk) if (s == HI) s <= LO; else s <= s + 1;", {}),
    ],
)  # fmt: skip
def test_macros_and_one_hot_indices_name_states_and_a_counter_has_none(read, body, names):
    assert read(f"reg [1:0] s; assign y = s[1];\n{body}").design.registers[0].values == names


@pytest.mark.parametrize(
    ("ports", "update", "options", "same"),
    [
        ("clk, rst", "(posedge clk) q <= rst ? 1 : q ^ a", {}, "q+ = q ^ a; q[0] = 1"),
        ("clk, reset", "(negedge clk) q <= !reset ? 1 : q ^ a", {}, "q+ = q ^ a; q[0] = 1"),
        ("c, z", "(posedge c or negedge z) if (!z) q <= 1; else q <= a", {}, "q+ = a; q[0] = 1"),
        ("clk, first", "(posedge clk) q <= first ? 0 : a", {}, "q+ = ~first a"),
        ("clk, rst", "(posedge clk) q <= rst ? 0 : a", {"reset": "none"}, "q+ = ~rst a"),
        ("clk, go", "(posedge clk) q <= go ? a : 1", {"reset": "~go"}, "q+ = a; q[0] = 1"),
        ("clk, en", "(posedge clk) if (en) q <= a", {"tie": {"en": 1}}, "q+ = a"),
        ("clk, rst, n_rst", "(posedge clk) q <= n_rst & a", {}, "q+ = a"),
    ],
)
def test_the_clock_and_the_reset(read, ports, update, options, same):
    circuit = read(f"always @{update};", f"input {ports}, a, output reg q", **options)
    assert dmmkit.compare(circuit, f"{same}; outputs q").equivalent


def test_the_start_is_what_reset_leaves_and_other_registers_are_named(read):
    circuit = read(
        "reg late, q, held = 1, free; integer i; assign y = q & held & free;"
        "always @(posedge clk) begin late <= rst; q <= late | a; free <= b;"
        "for (i = 0; i < 2; i = i + 1) held <= held ^ a; end"
    )
    assert [word.name for word in circuit.design.registers] == ["free", "held", "late", "q"]
    assert circuit.start == "0111"
    assert circuit.read_as.endswith("initial value, in register free.")


def test_a_macro_is_found_nearby_and_printing_is_ignored(read, tmp_path):
    (tmp_path / "settings.v").write_text("`define MASK 1'b1\n")
    circuit = read(
        'initial $display("%.0f; // ns", 1.5); // $display("\n'
        "reg q = 0; assign y = q; always @(posedge clk) q <= a & `MASK;"
    )
    assert circuit.read_as.endswith("nearby file settings.v.")
    assert circuit.run(["010", "000"]) == ["0", "1"]


def test_initial_values_flow_on_during_reset_until_nothing_changes(read):
    circuit = read(
        "reg kept = 1, late = 0, q; reg [4:0] n = 0; assign y = late & q & n[4];"
        "always @(posedge clk) begin if (!rst) kept <= a; late <= kept;"
        "q <= !rst & a; if (n < 20) n <= n + 1; end"
    )
    assert circuit.name(circuit.start) == "kept=1 late=1 n=20 q=0"


def test_a_register_whose_clock_is_tied_keeps_its_initial_value_during_reset(read):
    body = "reg p = 1, q; assign y = p & q; always @(posedge b) p <= a;"
    circuit = read(f"{body} always @(posedge clk) q <= !rst & a;", tie="b=0")
    assert circuit.start == "10"


def test_a_start_is_one_real_cycle_of_a_reset_that_never_settles(read):
    circuit = read(
        "reg first = 1, q; reg [2:0] ring = 0; assign y = q; always @(posedge clk) begin"
        " first <= 0; ring <= first ? 1 : {ring[1:0], ring[2]}; q <= !rst & ring[2]; end"
    )
    assert circuit.name(circuit.start) == "first=0 q=0 ring=1"
    assert "a longer one changes register ring[2:0]" in circuit.read_as


def test_a_latch_that_is_closed_during_reset_is_refused(read):
    with pytest.raises(dmmkit.FileError, match="h is a latch"):
        read(
            "reg h = 0, q, r; always @* if (!rst) h = 1; assign y = q & r;"
            "always @(posedge clk) begin q <= h; r <= !rst & a; end"
        )


def test_a_port_that_is_a_reset_of_only_one_design_is_asked_about(read, tmp_path):
    plain = read("reg q; assign y = q; always @(posedge clk) q <= a & !rst;")
    body = "reg q, r; assign y = q & !r; always @(posedge clk) {q, r} <= {a, rst};"
    with pytest.raises(dmmkit.MachineError, match="--reset rst"):
        dmmkit.compare(plain, read(body))
    assert dmmkit.compare(plain, read(body, reset="rst")).equivalent


def test_resets_that_act_differently_are_not_taken_for_one(read, tmp_path):
    ports = "input clk, rst_a, rst_b, a, output y"
    body = """reg p, q; assign y = q;
    always @(posedge clk) begin p <= rst_a ? 0 : p ^ a; q <= (WHEN) ? 0 : q ^ p; end"""
    with pytest.raises(dmmkit.FileError, match="could be rst_a or rst_b"):
        read(body.replace("WHEN", "rst_b"), ports)
    design = read(body.replace("WHEN", "rst_a | rst_b"), ports)
    assert design.inputs == ("rst_b", "a")
    other = read(body.replace("WHEN", "rst_a | rst_b").replace("rst_a", "!rst_a"), ports)
    with pytest.raises(dmmkit.MachineError, match="rst_a is active high in one design"):
        dmmkit.compare(design, other)


@pytest.mark.parametrize(
    ("events", "note"),
    [("negedge clk", "opposite edges"), ("posedge clk, posedge rst", "Only one")],
)
def test_a_comparison_says_how_two_designs_differ_between_edges(read, events, note):
    body = "reg q; assign y = q; always @({}) if (rst) q <= 0; else q <= a;"
    first = read(body.format("posedge clk"))
    assert note in str(dmmkit.compare(first, read(body.format(events))))
    assert note not in str(dmmkit.compare(first, first))


def test_an_accumulator_too_large_to_count_gets_what_is_proved(read):
    body = """reg [7:0] p, q, n; reg [15:0] sum; assign y = sum, hit = n == 200;
    always @(posedge clk) if (en) begin p <= a; q <= b; sum <= sum + (p + q); n <= n + 1; end"""
    design = read(body, "input clk, en, input [7:0] a, b, output [15:0] y, output hit")
    assert dmmkit.check(design).at_least > 1000


def test_a_parameter_of_x_stays_a_wildcard(read):
    body = """localparam ANY = 1'bx; reg q; assign y = q;
    always @* casex ({a, b}) {1'b1, ANY}: q = 1; default: q = 0; endcase"""
    assert read(body, "input a, b, output y").run(["10", "11", "01"]) == ["1", "1", "0"]


def test_a_trace_sets_the_parameters_that_the_user_set(read, tmp_path):
    body = "parameter N = 3; reg q; assign y = q; always @(posedge clk) q <= !rst & (a ^ N[1]);"
    first, second = read(body, param="N=1"), read(body.replace("^", "&"), param="N=1")
    dmmkit.compare(first, second).save_trace(tmp_path / "tb.v")
    assert "m #(.N(1)) dut" in (tmp_path / "tb.v").read_text()


def test_names_of_two_generate_branches_are_not_mixed_up(read):
    branch = """begin localparam {0} = 0, {1} = 1; always @(posedge clk)
    case (state) {0}: if (a) state <= {1}; {1}: state <= {0}; endcase end"""
    body = f"""reg state; assign y = state;
    if (0) {branch.format("IDLE", "RUN")} else {branch.format("OFF", "ON")}"""
    assert read(body).design.registers[0].values in ({}, {0: "OFF", 1: "ON"})


def test_an_asynchronous_input_that_is_not_the_reset_acts_at_once(read):
    circuit = read(
        "reg q; assign y = q; always @(posedge clk or posedge rst or posedge b)"
        "if (rst) q <= 0; else if (b) q <= 1; else q <= a;"
    )
    assert dmmkit.compare(circuit, "y = q + b; q+ = a + b").equivalent


def test_a_register_that_another_clears_at_once_changes_on_the_same_edge(read):
    circuit = read(
        "reg clear = 0, q = 1; assign y = q; always @(posedge clk) clear <= a;"
        "always @(posedge clk or posedge clear) if (clear) q <= 0; else q <= 1;",
        "input clk, a, output y",
    )
    assert circuit.path("0100") == ["01", "01", "10", "00", "01"]
    assert circuit.run("01000") == list("11001")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("reg p, q; always @(posedge clk) p <= a; always @(posedge b) q <= p; assign y = q;", "several clocks.*posedge b for q"),
        ("reg q; wire g = clk & a; always @(posedge g) q <= b; assign y = q;", "q is clocked by g"),
        ("reg q; always @* if (a) q = b; assign y = ~q;", r"q is a latch.*m\.v, line 2"),
        ("wire w = ~(a & y); assign y = ~(b & w);", "loop of gates.*w"),
        ("assign y = a ? b : 1'bz;", "y is a tri-state"),
        ("sub u(a, y);", "module sub is missing.*--source"),
        ("assign y = a & b; assign y = a ^ b;", "y has more than one driver"),
        ("wire w; assign y = a & w;", "nothing drives w"),
        ("reg q; always @(posedge clk) q <= a; assign y = q & clk;", "clk is also used as data"),
        ("\nassign y = a +;", r"m\.v, line 3: Yosys cannot read this"),
    ],
)  # fmt: skip
def test_refusals(read, body, cause):
    with pytest.raises(dmmkit.FileError, match=cause):
        read(body)


@pytest.mark.parametrize("case", ["case (a) // synopsys full_case", "unique case (a)"])
def test_a_promise_to_the_synthesizer_does_not_change_the_behaviour(read, case):
    body = f"reg q; assign y = q; always @(posedge clk) {case}\n1: q <= b; endcase"
    assert read(body, name="m.sv").run(["011", "000", "000"]) == ["0", "1", "1"]


@pytest.mark.parametrize("include", ['`include "in/a.vh"', '`define F "in/a.vh"\n`include `F'])
def test_nor_does_a_promise_in_an_included_file(read, tmp_path, include):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.vh").write_text('// `include "a.vh"\n`include "b.vh"')
    (tmp_path / "in/b.vh").write_text("case (a) // synopsys full_case\n1: q <= b; endcase")
    body = f"reg q; assign y = q; always @(posedge clk)\n{include}"
    assert read(body).run(["011", "000", "000"]) == ["0", "1", "1"]
    (tmp_path / "in/b.vh").write_text("\nq <= <= b;")
    with pytest.raises(dmmkit.FileError, match=r"b\.vh, line 2"):
        read(body)


def test_a_latch_that_is_open_in_every_reached_state_is_logic(read):
    body = """logic [1:0] s, n; assign y = s[1]; always_ff @(posedge clk) s <= rst ? 0 : n;
    always_comb case (s) 0: n = a; 1: n = 2; 2: n = LAST; endcase"""
    circuit = read(body.replace("LAST", "0"), name="m.sv")
    assert "open in every state that is reached, on signal n" in circuit.read_as
    assert circuit.run(["10", "00", "00", "00"]) == ["0", "0", "1", "0"]
    with pytest.raises(dmmkit.FileError, match=r"n\[.\] is a latch"):
        read(body.replace("LAST", "3"), name="m.sv")


def test_names_of_files_are_data_and_options_are_never_commands(tmp_path):
    folder = tmp_path / "my designs; v2"
    (folder / "inc").mkdir(parents=True)
    (folder / "inc" / "d.vh").write_text("`define OP ^\n")
    (folder / "rom.hex").write_text("1\n0\n")
    (sub := folder / "-sub #1.v").write_text(
        '`include "d.vh"\nmodule sub(input a, b, output y); reg rom [0:1];'
        'initial $readmemh("rom.hex", rom); assign y = rom[a] `OP b; endmodule'
    )
    (top := folder / 'top "new".v').write_text(
        'module top #(parameter K = "ON") (input \\a;b , c, output y);'
        'sub u(\\a;b , K == "ON" ? c : 1\'b0, y); endmodule',
        encoding="utf-8-sig",
    )
    options = {"source": sub, "include": folder / "inc"}
    assert dmmkit.load(top, **options).run(["00", "01", "10"]) == ["1", "0", "0"]
    assert dmmkit.load(top, param="K=NO", **options).run(["01"]) == ["1"]
    for wrong in ({"top": "top; help"}, {"param": "K=1; help"}, {"param": "K;help=1"}):
        with pytest.raises(dmmkit.UsageError):
            dmmkit.load(top, **options, **wrong)


def test_missing_modules_and_packages_are_found_in_the_folder(read, tmp_path):
    inverter = "module {}(input a, output y); assign y = {}a; endmodule\n"
    (tmp_path / "outer.v").write_text("module outer(input a, output y); inner u(a, y); endmodule")
    (tmp_path / "cells.v").write_text(inverter.format("inner", "~"))
    (tmp_path / "unrelated.v").write_text("module unrelated(; // module inner")
    design = read("outer u(a, y);", "input a, output y")
    assert design.run("01") == ["1", "0"] and "nearby files outer.v, cells.v." in design.read_as
    (tmp_path / "old.v").write_text(inverter.format("inner", ""))
    with pytest.raises(dmmkit.FileError, match=r"inner is defined in .*cells\.v and .*old\.v"):
        read("outer u(a, y);", "input a, output y")
    chosen = read("outer u(a, y);", "input a, output y", source=tmp_path / "old.v")
    assert chosen.run("01") == ["0", "1"]
    (tmp_path / "inner.v").write_text(inverter.format("inner", "1 | "))
    assert read("outer u(a, y);", "input a, output y").run("01") == ["1", "1"]
    if hdl_tools.find_spec("pyosys"):
        (tmp_path / "p.sv").write_text("package codes; localparam ON = 1; endpackage")
        body = "import codes::*; assign y = a ^ ON;"
        assert read(body, "input a, output y", "m.sv").run("01") == ["1", "0"]


def test_what_a_design_lacks_is_found_in_its_repository_if_only_one_file_fits(tmp_path):
    for name, text in {
        "rtl/top.v": '`include "cfg/ops.vh"\nmodule top(input a, output y); sub u(a `OP `ON, y); endmodule',
        "inc/cfg/ops.vh": "`define OP ^",
        "inc/on.vh": "`define ON 1'b1",
        "lib/cells.v": "module sub(input a, output y); assign y = a; endmodule",
        "copy/cells.v": "module sub(input a, output y); assign y = a; endmodule",
        ".hidden/sub.v": "module sub(input a, output y); assign y = 0; endmodule",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    with pytest.raises(dmmkit.FileError, match="--include"):
        dmmkit.load(tmp_path / "rtl/top.v")
    (tmp_path / ".git").mkdir()
    design = dmmkit.load(tmp_path / "rtl/top.v")
    assert design.run("01") == ["1", "0"]
    assert all(f"../{n}" in design.read_as for n in ("inc/cfg/ops.vh", "inc/on.vh", "copy/cells.v"))
    (tmp_path / "inc/sub.v").write_text("module sub(input a, output y); endmodule")
    with pytest.raises(dmmkit.FileError, match="sub is defined in"):
        dmmkit.load(tmp_path / "rtl/top.v")
    (tmp_path / "inc/sub.v").unlink()
    for name, old, new, cause in (
        ("copy/cells.v", "= a", "= ~a", "sub is defined in .* and .*--source"),
        ("inc/off.vh", "", "`define ON 1'b0", "`ON is defined in .* and .*--source"),
    ):
        path = tmp_path / name
        path.write_text(path.read_text().replace(old, new) if old else new)
        with pytest.raises(dmmkit.FileError, match=cause):
            dmmkit.load(tmp_path / "rtl/top.v")


@pytest.mark.parametrize("needs_slang", [False, True])
@pytest.mark.parametrize("submodule", ["", "module sub(input x, output z); assign z = ; endmodule"])
def test_one_register_is_read_without_a_missing_or_broken_module(
    read, tmp_path, needs_slang, submodule
):
    if needs_slang and not hdl_tools.find_spec("pyosys"):
        pytest.skip("needs slang")
    (tmp_path / "sub.v").write_text(submodule)
    body = f"""logic state, full; assign y = state;
    sub #(.N(2)) u(.x(a), // The instance ends here; or later.
      .z(full));
    defparam u.M = 3;
    always @(posedge clk) state <= full {"inside {1}" * needs_slang};"""
    with pytest.raises(
        dmmkit.FileError, match="with its submodules" if submodule else "sub is missing"
    ):
        read(body, name="m.sv")
    part = read(body, name="m.sv", state="state")
    assert part.inputs == ("full",) and part.run("100") == ["00", "11", "00"]
    body = f"""logic state, ready [2]; assign y = state; sub u(a, ready[0]), v(b, ready[1]);
    always @(posedge clk) state <= ready[a] {"inside {1}" * needs_slang};"""
    part = read(body, name="m.sv", state="state")
    assert part.step(part.start, "1" * len(part.inputs)) == "1"


@pytest.mark.skipif(not hdl_tools.find_spec("pyosys"), reason="needs slang")
def test_slang_reads_no_undriven_variable_as_0_and_no_default_as_a_name(read):
    update = "logic state; assign y = state; always @(posedge clk) state <= d inside {1};"
    with pytest.raises(dmmkit.FileError, match="nothing drives d"):
        read(f"logic d; {update}", name="m.sv")
    assert read(f"logic d; assign d = 'x; {update}", name="m.sv").run(["111"] * 2) == ["0", "0"]
    for unit in "bit d; missing u(.d);", "logic d = 0; missing u(.d);", "bit d; missing u(.*);":
        part = read(f"{unit} {update}", name="m.sv", state="state")
        assert part.inputs == ("d",)
    body = """sub #(.OFF(1), .ON(0)) u(clk, a, y); endmodule
    module sub #(OFF = 0, parameter ON = 1) (input clk, a, output y); logic state; assign y = state;
    always @(posedge clk) state <= state == OFF && a inside {1} ? ON : OFF;"""
    [state] = read(body.replace("(OFF = 0", "(parameter OFF = 0"), name="m.sv").design.registers
    assert state.values in ({}, {0: "ON", 1: "OFF"})


@pytest.mark.skipif(not hdl_tools.find_spec("pyosys"), reason="needs slang")
def test_an_enum_names_a_register_that_a_macro_assigns(read):
    body = """`define FF(q, d) always_ff @(posedge clk) q <= d;
    typedef enum logic {OFF, ON} mode_e; mode_e next, mode; logic other;
    assign y = mode == ON && b inside {1}; assign next = a ? ON : OFF; `FF(mode, next) `FF(other, b)"""
    names = {word.name: word.values for word in read(body, name="m.sv").design.registers}
    assert names["mode"] == {0: "OFF", 1: "ON"} and not names.get("other")


@pytest.mark.parametrize(("indices", "first"), [("[3:1]", 1), ("[1:3]", 4)])
def test_a_one_hot_name_follows_the_declared_range(read, indices, first):
    body = f"""localparam A = 1, B = 2, C = 3; reg {indices} s; assign y = s[C];
    always @(posedge clk) begin s <= 0; if (a) s[A] <= 1; else if (b) s[B] <= 1; else s[C] <= 1; end"""
    assert read(body).design.registers[0].values == {first: "A", 2: "B", 5 - first: "C"}


@pytest.mark.parametrize("initial", ["", "= 0"])
def test_each_module_names_its_own_states_and_an_unnamed_block_its_registers(read, initial):
    if initial and not hdl_tools.find_spec("pyosys"):
        pytest.skip("needs slang")
    body = f"""localparam WIDE = 3; enum {{IDLE, BUSY, DONE}} state; logic [3:0] n; other u(clk, a, y);
    always @(posedge clk) begin logic seen {initial}; seen <= a;
      case (state) IDLE: begin state <= BUSY; n <= seen ? WIDE : 0; end
        BUSY: state <= DONE; default: state <= IDLE; endcase
    end endmodule
    module other(input clk, a, output y); localparam DONE = 1, BUSY = 0; logic state;
    assign y = state; always @(posedge clk) state <= state == BUSY && a ? DONE : BUSY;"""
    names = {word.name: word.values for word in read(body, name="m.sv").design.registers}
    assert names["state"] == {0: "IDLE", 1: "BUSY", 2: "DONE"}
    assert names["u.state"] == {0: "BUSY", 1: "DONE"}
    assert "seen" in names


@pytest.mark.parametrize(
    "loop", ["", "function f(input x); for (int i = 0; i < 1; i++) f = x; endfunction"]
)
@pytest.mark.parametrize(("text", "value"), [("-3", -3), ("2", 2), ("4'shE", -2), ("-4'sd1", -1)])
def test_a_parameter_keeps_its_sign(read, text, value, loop):
    body = f"parameter K = 0; assign y = a < K; {loop}"
    design = read(body, "input signed [2:0] a, output y", "m.sv", param=f"K={text}")
    numbers = range(-4, 4)
    assert design.run([f"{n % 8:03b}" for n in numbers]) == ["01"[n < value] for n in numbers]


def test_signed_division_by_a_power_of_two(read):
    design = read("assign q = a / 4, r = a % 4;", "input signed [4:0] a, output [4:0] q, r")
    for n in range(-16, 16):
        quotient = int(n / 4)
        assert (
            design.answer([f"{n % 32:05b}"]) == f"{quotient % 32:05b}{(n - 4 * quotient) % 32:05b}"
        )


def test_a_runaway_design_meets_a_limit(read, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_HDL_SECONDS", "1")
    with pytest.raises(dmmkit.LimitError, match="DMMKIT_MAX_HDL"):
        read("integer i; reg q; always @* for (i = 0; i >= 0; i = i) q = a; assign y = q;")


def test_without_yosys_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(hdl_tools, "located", lambda _: None)
    with pytest.raises(dmmkit.UsageError, match=r"\[hdl\]"):
        dmmkit.load(DESIGNS / "handshake.v")


@pytest.mark.parametrize("suffix", ["aig", "aag", "blif", "v"])
def test_netlists_are_written_and_read_back(tmp_path, suffix):
    circuit = dmmkit.parse(
        "inputs s, b, a; z = a ^ q ^ b[k-2]; y = s -> z; k = 1; w = a; q+ = z + ~s q; q[0] = 1"
    )
    dmmkit.save(circuit, tmp_path / f"c.{suffix}")
    back = dmmkit.load(tmp_path / f"c.{suffix}")
    assert (back.inputs, back.output_names) == (circuit.inputs, circuit.output_names)
    assert dmmkit.compare(circuit, back).equivalent


def test_bench(tmp_path):
    text = "# A parity.\nINPUT(a)\nINPUT(b)\nOUTPUT(q)\nq = DFF(n)\nn = xor(a, b, q)\n"
    (tmp_path / "c.bench").write_text(text)
    assert dmmkit.compare(tmp_path / "c.bench", "q+ = a ^ b ^ q; outputs q").equivalent
    (tmp_path / "c.bench").write_text(text.replace("xor", "mux"))
    with pytest.raises(dmmkit.FileError, match="line 6"):
        dmmkit.load(tmp_path / "c.bench")


def test_one_register_alone():
    part = dmmkit.load(DESIGNS / "timer.sv", state="state")
    assert {"count[7]", "limit[0]", "command[1]"} <= set(part.inputs)
    assert [word.name for word in part.design.registers] == ["state"]


def test_an_option_may_fit_only_one_of_two_designs(tmp_path):
    options = {"top": "timer", "param": ["WIDTH=2"], "tie": "limit=3"}
    dmmkit.convert(DESIGNS / "timer.sv", tmp_path / "t.aig", **options)
    assert dmmkit.compare(DESIGNS / "timer.sv", tmp_path / "t.aig", **options).equivalent
    with pytest.raises(dmmkit.UsageError, match="Unknown input 'limits'"):
        dmmkit.compare(DESIGNS / "timer.sv", tmp_path / "t.aig", tie="limits=3")


def test_a_design_is_saved_whole(tmp_path):
    design = dmmkit.load(DESIGNS / "handshake.v")
    dmmkit.save(design, tmp_path / "d.json")
    saved = DESIGNS.parents[1] / "version_3" / "netlist.json"
    for other in (dmmkit.load(tmp_path / "d.json"), pickle.loads(pickle.dumps(design))):
        assert (other, other.design) == (design, design.design)
    assert dmmkit.compare(design, saved).equivalent
    assert dmmkit.load(saved).design.registers == design.design.registers
    for rows in (
        [["and", 2, 0, ""]],
        [["tap", 0, 0, "go"], ["tap", 0, 0, "ack"]],
        [["constant", 0, 5, "go"]],
    ):
        broken = json.loads(saved.read_text()) | {"outputs": {"y": rows}}
        (tmp_path / "d.json").write_text(json.dumps(broken))
        with pytest.raises(dmmkit.DmmkitError, match="wrong form"):
            dmmkit.load(tmp_path / "d.json")


def test_a_range_of_redundant_bits_leaves_out_a_bit_that_is_needed(read):
    body = "reg [4:0] s; assign y = s[2]; always @(posedge clk) s <= {b, b, a, b, b};"
    assert "Registers s[4:3], s[1:0] are redundant" in str(dmmkit.check(read(body)))


def test_a_moore_machine_and_an_acceptor_equal_their_designs(read, tmp_path):
    (table := tmp_path / "t.csv").write_text("state,0,1,output\nA,A,B,0\nB,A,C,0\nC,A,C,1\n")
    for machine in (table, "regex:(0|1)*1(0|1)"):
        dmmkit.convert(machine, tmp_path / "own.v")
        assert dmmkit.compare(machine, tmp_path / "own.v").equivalent
    body = "integer s; assign y = s == 2; always @(posedge clk) s <= rst || !a ? 0 : s ? 2 : 1;"
    design = read(body, "input clk, rst, a, output y")
    assert dmmkit.compare(design, table).equivalent
    assert dmmkit.compare(design, "regex:(0|1)*11").equivalent
    assert dmmkit.compare(design, "regex:(0|1)*111").counterexample == "11"


@pytest.mark.parametrize("is_countable", [True, False])
def test_a_wide_moore_design_is_not_compared_a_cycle_late(read, monkeypatch, is_countable):
    moore = dmmkit.Automaton.moore(
        [[0, 0, 1, 0], [1, 0, 1, 0]], [0, 1], alphabet=["00", "01", "10", "11"]
    )
    table = moore.with_signals(["go", "stop"], ["y"])
    ports = "input clk, rst, go, stop, input [7:0] d, output y, output [7:0] z"
    body = """reg on; reg [7:0] p; assign y = on, z = p ^ d;
    always @(posedge clk) begin on <= !rst && NEXT; p <= p * d + 1; end"""
    right = read(body.replace("NEXT", "(go || on) && !stop"), ports)
    wrong = read(body.replace("NEXT", "(go || on) && !stop && d != 7"), ports)
    if not is_countable:
        monkeypatch.setattr(dmmkit.Circuit, "minimal", too_many_states)
    for pair in (right, table), (table, right):
        found = dmmkit.compare(*pair)
        assert found.equivalent and "read as a Moore machine" in found.note
    assert dmmkit.compare(wrong, table).counterexample[0] == "1000000111"


def too_many_states(circuit):
    raise dmmkit.LimitError("It has too many states.")


def test_a_trace_gives_each_register_its_value(read):
    body = """enum logic [1:0] {OFF, ON} s; logic [3:0] n; assign y = s == ON && n[0];
    always @(posedge clk) begin s <= a && s == OFF ? ON : OFF; n <= n + 5; end"""
    rows = list(dmmkit.run(read(body, "input clk, a, output y", "m.sv"), "11")[0].rows())
    assert rows[1:3] == [["n", "0", "5", "10"], ["s", "OFF", "ON", "OFF"]]


def test_a_register_that_is_a_port_has_one_row(read):
    body = "always @(posedge clk) q <= q + a; assign y = q[1];"
    rows = dmmkit.run(read(body, "input clk, a, output reg [1:0] q, output y"), "11")[0].rows()
    assert list(rows) == [["a", "1", "1"], ["q", "0", "1", "2"], ["y", "0", "0"]]


def test_a_source_of_macros_is_read_first(read, tmp_path):
    (tmp_path / "defs.v").write_text("`define INVERT")
    body = "assign y =\n`ifdef INVERT\n~\n`endif\na;"
    assert read(body, "input a, output y", source=tmp_path / "defs.v").run("01") == ["1", "0"]


def test_a_table_of_conditions_names_its_outputs(read, tmp_path):
    rows = "s,a & ~b,s,1,0\ns,else,s,0,0\n"
    design = read("assign y = a & ~b; assign z = 0;", "input a, b, output z, y")
    for outputs, is_same in (("y,z", True), ("z,y", False)):
        (tmp_path / "t.csv").write_text(f"state,input,next state,{outputs}\n{rows}")
        found = dmmkit.compare(tmp_path / "t.csv", design)
        assert found.equivalent == is_same
        assert "matched by name" in found.note


def test_learn_takes_the_options_of_a_design(cli):
    Path("m.v").write_text("module m(input a, b, c, output y); assign y = a ^ b ^ c; endmodule")
    ties = ["--tie", "b=1", "--tie", "c=0"]
    cli("learn", "m.v", "--learner", "rpni", "--max-length", "4", *ties, "-o", "r")
    assert dmmkit.load("r/machine.json").run(["0", "1"]) == ["1", "0"]
    assert " ".join(ties) in Path("r/summary.json").read_text()


@pytest.mark.parametrize("target", ["{c, x}", "{x, c}", "{x[1], c, x[0]}", "c"])
def test_a_register_in_a_concatenation_is_no_temporary(target):
    assert not Assignments(f"always @(posedge clk) {target} <= a + b;").is_temporary("c")
    blocking = f"always @(posedge clk) begin {target} = a + b; y <= c; end"
    assert Assignments(blocking).is_temporary("c")
