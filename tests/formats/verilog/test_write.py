import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, MappingFunction
from dmmkit.automata.edges import Edges
from dmmkit.automata.sparse import from_edges
from dmmkit.data.symbol_sets import cube
from dmmkit.formats.verilog.write import module_text, testbench_text as bench_text
from dmmkit.support import hdl_tools

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

RNG = np.random.default_rng(0)
ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b); o = s[k-2] & ~a[k-1]; c[0] = 1; s[-1] = 1"
DEBOUNCER = Automaton.moore(
    [[0, 1], [0, 2], [3, 2], [0, 2]], [0, 0, 1, 1], names=["low", "rising", "high", "falling"]
)
VENDING = Automaton.mealy(
    [[1, 0, 0], [2, 0, 1], [2, 0, 0]],
    [["none", "none", "none"], ["none", "coin back", "none"], ["coin back", "coin back", "tea"]],
    alphabet=["coin", "eject", "push\n`define é"],
    names=["wait", "5 ¢", "state"],
)
CUBES = from_edges(
    "mealy",
    3,
    Edges(
        [cube(label) for label in ("1--", "0-1", "000", "---", "-1-")],
        *np.array([[0, 0, 0, 1, 2], [0, 1, 2, 3, 4], [1, 2, -1, 2, 0], [0, 1, 2, 1, 2]]),
    ),
    output_alphabet=[cube("1-"), "01", "10"],
)
PARTIAL = Automaton([[1, -1], [-1, 0]], [1, 0], alphabet=["2", "7"], partial=True)
LISTED = [DEBOUNCER, VENDING, CUBES, PARTIAL, Automaton([[0, 0]], [1])]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulate(*sources, standard="2001"):
    Path("all.v").write_text("\n".join(sources))
    built = subprocess.run(["iverilog", f"-g{standard}", "-Wall", "all.v"], capture_output=True)
    assert (built.returncode, built.stderr) == (0, b"")
    return subprocess.run(["vvp", "a.out"], capture_output=True, text=True, timeout=120)


def outputs_of(module, inputs, width, name="m", ports=".u(u), .y(y)", reset=-1):
    """The outputs before each rising edge, by a bench that shares nothing with dmmkit's."""
    cycles = "".join(
        f'u = \'b{bits}; rst = {int(k == reset)}; #1 $display("%b", y); clk = 1; #1 clk = 0;\n'
        for k, bits in enumerate(inputs)
    )
    bench = f"""module bench; reg clk = 0, rst = 0; reg [{len(inputs[0]) - 1}:0] u;
      wire [{width - 1}:0] y; {name} machine (.clk(clk), .rst(rst), {ports});
      initial begin {cycles} end endmodule"""
    return simulate(module, bench).stdout.split()


@pytest.mark.parametrize(
    ("stem", "name", "function"),
    [
        ("clouse-3", "clouse_3", dmmkit.machine("clouse-3", start="10110011101")),
        ("module", "dmm_module", dmmkit.parse("~(u3 -> ~u1 -> u0) ^ ~(u2 <-> ~u4) + u0 u5")),
        ("1", "dmm_1", dmmkit.parse("~u1", start="01")),
        ("m", "m", dmmkit.parse("~u0")),
        ("m", "m", dmmkit.parse("1")),
        ("m", "m", dmmkit.parse("u300 ^ u7", start="1" * 301)),
        ("m", "m", MappingFunction.from_truth_table(RNG.random(2**10) < 0.5, "0101010111")),
        ("m", "m", dmmkit.machine("regex:(0|1)*101")),
        ("m", "m", dmmkit.machine("tomita-5")),
    ],
    ids=range(9),
)
def test_an_acceptor_answers_for_the_inputs_so_far(stem, name, function):
    inputs, reset = "".join(np.random.default_rng(1).choice(["0", "1"], 900)), 400
    seen = outputs_of(module_text(function, Path(f"{stem}.v")), inputs, 1, name, reset=reset)
    runs = inputs[: reset + 1], inputs[reset + 1 :]
    expected = function.predict([run[: k + 1] for run in runs for k in range(len(run))])
    assert seen == list(map(str, expected.astype(int)))


@pytest.mark.parametrize("equations", [False, True])
@pytest.mark.parametrize("encoding", ["binary", "gray", "one-hot"])
@pytest.mark.parametrize("kind", ["moore", "mealy"])
def test_outputs_come_in_their_own_cycle(kind, encoding, equations):
    rng, vectors = np.random.default_rng(2), ["00", "01", "10", "11"]
    table = rng.integers(0, 5, (5, 4))
    outputs = rng.choice(["001", "110", "011"], (5, 4) if kind == "mealy" else 5)
    machine = getattr(Automaton, kind)(table, outputs, 2, vectors)
    columns, state, expected = rng.integers(0, 4, 200), 2, []
    for column in columns:
        expected.append(outputs[state, column] if kind == "mealy" else outputs[state])
        state = table[state, column]
    module = module_text(machine, Path("m.v"), encoding, equations)
    assert outputs_of(module, [vectors[column] for column in columns], 3) == expected


@pytest.mark.parametrize("encoding", [None, "gray"])
def test_a_circuit_s_ports_are_its_signals(encoding):
    circuit, inputs = dmmkit.parse(ADDER), RNG.choice(["00", "01", "10", "11"], 100).tolist()
    ports = ".a(u[1]), .b(u[0]), .s(y[1]), .o(y[0])"
    module = module_text(circuit, Path("m.v"), encoding)
    assert outputs_of(module, inputs, 2, ports=ports) == circuit.run(inputs)


def test_a_circuit_s_wires_stay_inside():
    circuit = dmmkit.parse("outputs s, q; p = a ^ b; s = p ^ q ^ p[k-2]; q+ = a b + p q")
    inputs, ports = (
        RNG.choice(circuit.alphabet, 100).tolist(),
        ".a(u[1]), .b(u[0]), .s(y[1]), .q(y[0])",
    )
    module = module_text(circuit, Path("m.v"))
    assert outputs_of(module, inputs, 2, ports=ports) == circuit.run(inputs)


def test_dont_cares_stay_open_until_equations_settle_them():
    function = dmmkit.parse("F(A,B) = m(0,2) + d(1)")
    kept, settled = (
        outputs_of(
            module_text(function, Path("m.v"), equations=each),
            ["00", "01", "10", "11"],
            1,
            ports=".A(u[1]), .B(u[0]), .F(y)",
        )
        for each in (False, True)
    )
    assert (kept, settled) == (list("1x10"), list("1010"))
    assert outputs_of(module_text(CUBES, Path("m.v")), ["100", "000", "100"], 2) == [
        "1x",
        "01",
        "xx",
    ]


def test_states_keep_their_names_and_codes():
    module = module_text(DEBOUNCER, Path("m.v"), "gray")
    codes = re.findall(r"localparam \[1:0\] (\w+) = 2'b(\d+)", module)
    assert codes == [("low", "00"), ("rising", "01"), ("high", "11"), ("falling", "10")]
    with pytest.raises(dmmkit.UsageError, match="one-hot"):
        module_text(DEBOUNCER, Path("m.v"), "johnson")
    with pytest.raises(dmmkit.DmmkitError, match="--alphabet"):
        module_text(dmmkit.machine("regex:a."), Path("m.v"))


@pytest.mark.parametrize("stem", ["context", "assert", "bool", "é"])
def test_no_name_is_a_keyword_of_systemverilog(stem):
    path, circuit = Path(f"{stem}.sv"), dmmkit.parse("inputs do, rst; bit = do ^ rst ^ bit[k-1]")
    for machine in (VENDING, circuit):
        done = simulate(module_text(machine, path), bench_text(machine, path), standard="2012")
        assert done.stdout.startswith("PASS")


@pytest.mark.parametrize(
    ("machine", "encoding", "equations"),
    [
        *((machine, "binary", False) for machine in LISTED),
        *((machine, "one-hot", True) for machine in LISTED),
        *((machine, "gray", True) for machine in LISTED),
        ("random-dfa:40:1", "one-hot", False),
        ("u0 ^ u3", None, False),
        ("y[k] = u[k] ^ y[k-39] ^ y[k-58]", None, False),
        (ADDER, None, False),
        ("y = c; c[k+1] = ~c", None, False),
        ("y = c; c[k+1] = ~c", "binary", True),
    ],
)
def test_each_testbench_passes(machine, encoding, equations):
    machine, path = dmmkit.machine(machine), Path("m.v")
    done = simulate(module_text(machine, path, encoding, equations), bench_text(machine, path))
    assert done.returncode == 0 and done.stdout.startswith("PASS")


def test_the_testbench_catches_every_wrong_next_state():
    bench = bench_text(DEBOUNCER, Path("m.v"))
    for state, column, shift in np.ndindex(4, 2, 3):
        table = DEBOUNCER.transitions.copy()
        table[state, column] = (table[state, column] + 1 + shift) % 4
        done = simulate(module_text(DEBOUNCER.changed(transitions=table), Path("m.v")), bench)
        assert done.returncode == 1 and "FAIL" in done.stdout and "PASS" not in done.stdout


@pytest.mark.skipif(not shutil.which("yosys"), reason="needs Yosys")
@pytest.mark.parametrize("machine", [DEBOUNCER, CUBES, VENDING])
def test_the_synthesized_gates_have_no_latch_and_pass_the_testbench(machine):
    Path("m.v").write_text(module_text(machine, Path("m.v"), "one-hot"))
    script = "read_verilog m.v; synth -top m; check -assert; select -assert-none t:*LATCH*; "
    subprocess.run(["yosys", "-q", "-p", script + "write_verilog -noattr gates.v"], check=True)
    done = simulate(Path("gates.v").read_text(), bench_text(machine, Path("m.v")))
    assert done.stdout.startswith("PASS")


def test_the_command_writes_a_module_and_its_testbench(cli):
    dmmkit.save(DEBOUNCER, "d.json")
    written = cli(
        "convert", "d.json", "-o", "d.v", "--encoding", "one-hot", "--testbench", "--json"
    )
    assert written.json == {"path": "d.v", "testbench": "d_tb.v"}
    assert "4'b0100" in Path("d.v").read_text()
    assert simulate(Path("d.v").read_text(), Path("d_tb.v").read_text()).stdout.startswith("PASS")
    cli("convert", "d.json", "--testbench", "bench.v", "-o", "d.v", "--equations")
    assert Path("bench.v").read_text() == Path("d_tb.v").read_text()
    assert "assign next[1]" in Path("d.v").read_text()
    assert "PASS" in simulate(cli("convert", "d.json", "--to", "verilog", "--testbench").out).stdout
    assert ".sv file" in cli("convert", "d.json", "-o", "d.v", "--testbench", "d.json").err
    assert "for Verilog" in cli("convert", "d.json", "-o", "d.dot", "--encoding", "gray").err
    assert cli("convert", "d.json", "stray.v", "-o", "d.v").code == 2


def test_a_testbench_replaces_only_a_named_file_or_its_own(tmp_path):
    module, bench = tmp_path / "m.v", tmp_path / "m_tb.v"
    for machine in ("u0 u1", "u0 ^ u2"):
        dmmkit.convert(machine, module, testbench=True)
    edited, before = bench.read_text().replace("#1", "#2"), module.read_text()
    for own in (edited, "module m_tb; endmodule\n", ""):
        bench.write_text(own)
        with pytest.raises(dmmkit.FileError, match="To replace it, name it"):
            dmmkit.convert("u1", module, testbench=True)
        assert (bench.read_text(), module.read_text()) == (own, before)
    dmmkit.convert("u1", module, testbench=bench)
    assert "PASS" in bench.read_text()


def design_of(body):
    text = f"module m(input wire clk, rst, a, output wire y);\n{body}\nendmodule\n"
    Path("design.v").write_text(text)
    return text, dmmkit.load("design.v")


@pytest.mark.skipif(not hdl_tools.located("Yosys"), reason="needs Yosys")
@pytest.mark.parametrize(
    "body",
    [
        # The reset passes through two registers on its way.
        """reg r1, r2, q; assign y = q;
        always @(posedge clk) begin r1 <= rst; r2 <= r1; q <= r2 ? 1'b0 : q ^ a; end""",
        # Only `q` is reset. The register `p` takes its value from `q` and from the input.
        """reg q, p; assign y = p;
        always @(posedge clk) begin q <= rst ? 1'b0 : q ^ a; p <= q | a; end""",
    ],
)
def test_a_testbench_holds_reset_until_the_design_is_in_its_start_state(body):
    text, design = design_of(body)
    for machine in (design, dmmkit.minimize(design)):
        bench = bench_text(machine, Path("m.v"))
        for module in (text, module_text(machine, Path("m.v"))):
            assert simulate(module, bench).stdout.startswith("PASS")
    assert "FAIL" in simulate(text.replace("q ^ a", "q | a"), bench).stdout


@pytest.mark.skipif(not hdl_tools.located("Yosys"), reason="needs Yosys")
def test_a_trace_resets_briefly_if_a_register_runs_on_during_reset():
    body = """reg [1:0] count = 0; reg q; assign y = q ^ count[0];
        always @(posedge clk) begin count <= count + 1; q <= rst ? 1'b0 : a; end"""
    text, design = design_of(body)
    other, changed = design_of(body.replace(": a", ": ~a"))
    dmmkit.compare(design, changed).save_trace("trace.v")
    assert simulate(text, Path("trace.v").read_text()).stdout.startswith("PASS")
    assert "FAIL" in simulate(other, Path("trace.v").read_text()).stdout
