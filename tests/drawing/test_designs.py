"""The diagrams of hardware: named states, conditions on edges, and outputs in states."""

import random
from itertools import product
from pathlib import Path

import pytest

import dmmkit
from dmmkit.drawing.condition_graph import condition_graph
from dmmkit.drawing.pictures.schematic import schematic
from dmmkit.support import hdl_tools

DESIGNS = Path(__file__).parents[1] / "formats" / "hdl" / "designs"
needs_yosys = pytest.mark.skipif(not hdl_tools.located("Yosys"), reason="needs Yosys")
needs_the_wheel = pytest.mark.skipif(
    not hdl_tools.find_spec("pyosys"), reason="an older Yosys gives no place for an index"
)


def edges(graph):
    moves = [move for state in range(graph.size) for move in graph.moves(state)]
    return {(graph.name(m.source), graph.name(m.target)): (m.symbol, m.output) for m in moves}


@needs_yosys
def test_a_small_design_is_drawn_whole(tmp_path):
    design = dmmkit.load(DESIGNS / "handshake.v")
    graph = condition_graph(design)
    assert edges(graph)["IDLE", "REQUEST"] == ("go & ~ack", "")
    assert edges(graph)["FINISH", "IDLE"] == ("always", "done=~err")
    assert graph.answer(graph.find("RETRY")) == "req, busy"
    for name, options in (
        ("a.svg", {"word": "100 010"}),
        ("a.dot", {}),
        ("b.svg", {"minimal": True}),
    ):
        dmmkit.draw(design, tmp_path / name, **options)
        assert "~ack" in (tmp_path / name).read_text()
    assert "does not reach the state DEBUG" in (tmp_path / "a.svg").read_text()


@needs_yosys
def test_a_large_design_is_drawn_by_its_state_register(tmp_path):
    assert "the register state alone" in str(dmmkit.draw(DESIGNS / "timer.sv", tmp_path / "t.svg"))
    for state in (None, "state"):
        found = edges(condition_graph(dmmkit.load(DESIGNS / "timer.sv", state=state)))
        assert found["COUNTING", "RINGING"][0] == "count == limit"
        assert found["PAUSED", "STOPPED"][0] == "command == 3"
        assert len(found) == 10


@needs_yosys
def test_two_state_registers_of_a_large_design_are_drawn_together(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, a, output y);
    localparam A = 0, B = 1, C = 0, D = 1; reg p, q; reg [15:0] n; assign y = q;
    always @(posedge clk) begin n <= n + 1;
      case (p) A: if (a) p <= B; B: p <= A; endcase
      case (q) C: if (n == 9) q <= D; D: q <= C; endcase
    end endmodule""")
    graph = condition_graph(dmmkit.load(tmp_path / "m.v"))
    assert graph.size == 4
    assert "registers p, q alone" in graph.caveat
    assert "n == 9" in edges(graph)["A C", "B D"][0]


@needs_yosys
def test_of_two_large_state_registers_the_larger_is_drawn_with_its_wires_names(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, a, input [1:0] mode, output reg y);
    reg [2:0] rx_state; reg [1:0] tx_state; wire go = mode[1];
    always @(posedge clk) begin
      if (go & y) rx_state <= rx_state + 1;
      if (a) tx_state <= tx_state + 1;
      y <= mode[0];
    end endmodule""")
    graph = condition_graph(dmmkit.load(tmp_path / "m.v"))
    assert graph.size == 8 and "--state draws the register tx_state" in graph.caveat
    assert set(edges(graph)["rx_state=0", "rx_state=1"][0].split(" & ")) == {"go", "y"}


@needs_yosys
def test_a_design_that_cannot_be_modelled_is_drawn_by_its_state_register(tmp_path):
    text = """module m(input clk, slow, a, inout pin, output reg y);
    localparam OFF = 0, ON = 1; reg state; assign pin = a ? y : 1'bz;
    always @(posedge slow) y <= state;
    always @(posedge clk) case (state) OFF: if (WHEN) state <= ON; ON: state <= OFF; endcase
    endmodule"""
    (path := tmp_path / "m.v").write_text(text.replace("WHEN", "y"))
    said = str(dmmkit.draw(path, tmp_path / "m.svg"))
    assert "only state is drawn" in said and "several clocks" in said
    assert ">OFF<" in (tmp_path / "m.svg").read_text()
    with pytest.raises(dmmkit.FileError, match="several clocks"):
        dmmkit.check(path)
    path.write_text(text.replace("WHEN", "pin"))
    assert edges(condition_graph(dmmkit.load(path, state="state")))["OFF", "ON"][0] == "pin"
    path.write_text(text.replace("WHEN", "clk"))
    with pytest.raises(dmmkit.FileError, match="several clocks"):
        dmmkit.draw(path, tmp_path / "n.svg")


@needs_yosys
def test_a_state_register_may_have_its_own_reset_and_a_clock_that_the_design_makes(tmp_path):
    (path := tmp_path / "m.v").write_text("""module m(input clk, a, rd_rst, wr_rst, output y);
    localparam OFF = 0, ON = 1; reg state, slow; assign y = state;
    always @(posedge clk) slow <= !wr_rst & !slow;
    always @(posedge slow) if (rd_rst) state <= ON;
      else case (state) OFF: if (a) state <= ON; ON: state <= OFF; endcase
    endmodule""")
    assert "clock slow; reset rd_rst" in str(dmmkit.draw(path, tmp_path / "m.svg"))
    assert dmmkit.load(path, state="state").run("001") == ["11", "00", "00"]


@needs_yosys
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("&n", "n == 255"),
        ("n + k - 3 < 9", "n + k - 3 < 9"),
        ("n[5:2] > k", "n[5:2] > k"),
        ("4 * n > k", "{n,2'b00} > k"),
        ("n + 1'b1 == k", "n + 1'b1 == k"),
        ("$signed(n) > $signed({1'b0, k})", "$signed(n) > $signed({1'b0, k})"),
        ("$signed(n) < $signed(k)", "$signed(n) < $signed(k)"),
        ("{n[3:0], k[7:4]} == k", "{n[3:0],k[7:4]} == k"),
        ("n[4] & ~n[3] & n[2]", "n[4:2] == 5"),
        ("n[4] | ~n[3] | n[2]", "n[4:2] != 2"),
        pytest.param("n[k[2:0]]", "n[k[2:0]]", marks=needs_the_wheel),
        ("!(n < /* or 9 */ (k[0] ?\n k : 8'd9))", "n >= (k[0] ? k : 8'd9)"),
        ("!(n >> k == 3)", "n >> k != 3"),
        ("!(k[0] && n)", "~(k[0] && n)"),
        ("^n", "^n"),
    ],
)
def test_comparisons_are_worded(tmp_path, written, shown):
    def design(value):
        (tmp_path / "m.v").write_text(f"""module m(input clk, input [7:0] n, k, output reg q);
        always @(posedge clk) q <= {value}; endmodule""")
        return dmmkit.load(tmp_path / "m.v")

    found = edges(condition_graph(original := design(written)))
    assert found["0", "1"][0] == shown
    assert dmmkit.compare(original, design(shown)).equivalent
    if (opposite := found["0", "0"][0]) != "else":
        assert dmmkit.compare(original, design(f"1'b1 ^ ({opposite})")).equivalent


@needs_yosys
@pytest.mark.parametrize(
    ("statements", "shown"),
    [
        ("q <= &a;", "&a"),
        ("q <= a > 4'd5;", "a > 4'd5"),
        ("q <= a > -3;", "a > -3"),
        ("q <= up[0] & up[1] & ~up[2];", "up[0:2] == 6"),
        ("q <= odd(up);", "(^a)@2"),
        ("begin n = n + 1; q <= n == 9; n = up; end", "(n == 9)@3"),
    ],
)
def test_a_label_keeps_its_signs_its_order_and_its_scope(tmp_path, statements, shown):
    (path := tmp_path / "m.v").write_text(
        f"""module m(input clk, input signed [3:0] a, input [0:3] up, output reg q); reg [3:0] n;
        function odd(input [3:0] a); odd = ^a; endfunction
        always @(posedge clk) {statements} endmodule"""
    )
    assert edges(condition_graph(dmmkit.load(path, state="q")))["0", "1"][0] == shown


@needs_yosys
def test_a_test_in_a_loop_is_not_quoted(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, input [1:0] n, k, output reg q);
    integer i; always @(posedge clk) for (i = 0; i < 2; i = i + 1) if (^(n ^ k[i])) q <= i;
    endmodule""")
    labels = edges(condition_graph(dmmkit.load(tmp_path / "m.v"))).values()
    assert not any("[i]" in condition for condition, _ in labels)


@needs_yosys
def test_a_registers_next_value_is_not_called_by_its_name(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, output reg state); reg [7:0] n;
    always @(posedge clk) begin n <= n + 8'd1; state <= n + 8'd1 == 8'd5; end endmodule""")
    found = edges(condition_graph(dmmkit.load(tmp_path / "m.v", state="state")))
    assert found["0", "1"][0] == "n + 8'd1 == 8'd5"


@needs_yosys
def test_a_condition_that_is_too_long_gives_what_it_needs(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, go, input [63:0] n, output reg q);
    reg odd; integer i; always @(posedge clk) begin odd = 0;
      for (i = 0; i < 64; i = i + 1) odd = odd ^ n[i];
      q <= go & odd; end endmodule""")
    found = edges(condition_graph(dmmkit.load(tmp_path / "m.v")))
    assert (found["0", "1"][0], found["0", "0"][0]) == ("go & …", "else")


@needs_yosys
def test_a_long_condition_is_factored_and_stands_under_the_picture(tmp_path):
    condition = "(a0 & (b0 | c0 & (a1 | b1 & (c1 | a0 & a2)))) | (b2 & (c2 | b0 & (a3 | b3 & c3)))"
    condition = condition.replace("a", "alpha").replace("b", "beta").replace("c", "gamma")
    inputs = ", ".join(f"{name}{n}" for name in ("alpha", "beta", "gamma") for n in range(4))
    (path := tmp_path / "m.v").write_text(f"""module m(input clk, {inputs}, output reg q);
    always @(posedge clk) q <= !q & ({condition}); endmodule""")
    written, _ = edges(condition_graph(dmmkit.load(path)))["0", "1"]
    assert written.count("&") + written.count("|") <= 12
    assert dmmkit.compare(f"y = {condition}", f"y = {written}").equivalent
    dmmkit.draw(path, tmp_path / "m.svg")
    picture = (tmp_path / "m.svg").read_text()
    assert picture.count(">[1]<") == 2 and "gamma3" in picture


@needs_yosys
@pytest.mark.parametrize("more", ["", "missing unit(.x(a));"])
def test_a_state_to_return_to_takes_only_its_own_values(tmp_path, more):
    (path := tmp_path / "m.v").write_text(f"""module m(input clk, rst, a, output y);
    localparam IDLE = 0, SEND = 3, STOP = 5, WAIT = 9; reg [3:0] state, back; reg [9:0] n;
    assign y = state == SEND; {more}
    always @(posedge clk) if (rst) state <= IDLE; else begin n <= n + 1;
      case (state) IDLE: if (a) begin state <= WAIT; back <= SEND; end
        SEND: begin state <= WAIT; back <= STOP; end
        STOP: state <= IDLE; WAIT: if (n == 7) state <= back; endcase
    end endmodule""")
    dmmkit.draw(path, tmp_path / "m.dot")
    assert "state=" not in (tmp_path / "m.dot").read_text()
    assert "back == " in (tmp_path / "m.dot").read_text()
    if not more:
        found = edges(condition_graph(dmmkit.load(path)))
        assert {target for source, target in found if source == "WAIT"} == {"WAIT", "SEND", "STOP"}
        assert found["WAIT", "STOP"][0] == "(n == 7) & (back == STOP)"


@needs_yosys
def test_another_registers_values_are_named_and_omitted_outputs_are_listed(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, a, output reg [7:0] n, output busy);
    localparam A = 0, B = 1, C = 2; reg [1:0] mode; reg state; assign busy = state;
    always @(posedge clk) begin n <= n + 1; state <= mode == C;
      case (mode) A: if (a) mode <= B; B: mode <= C; C: mode <= A; endcase
    end endmodule""")
    alone = condition_graph(dmmkit.load(tmp_path / "m.v", state="state"))
    assert edges(alone)["0", "1"][0] == "mode == C"
    notes = " ".join(condition_graph(dmmkit.load(tmp_path / "m.v")).notes)
    assert "The diagram leaves out the outputs n, busy." in notes


@needs_yosys
def test_a_design_with_a_missing_module_is_drawn_by_its_state_register(tmp_path):
    (path := tmp_path / "m.v").write_text("""module m(input clk, a, output y, output [7:0] data);
    localparam OFF = 0, ON = 1; reg state; wire full; assign y = state;
    mux #(.DEPTH(4)) queue(.clk(clk), .push(state), .full(full), .data(data));
    always @(posedge clk) case (state) OFF: if (a & !full) state <= ON; ON: state <= OFF; endcase
    endmodule""")
    said = str(dmmkit.draw(path, tmp_path / "m.svg"))
    assert "only state is drawn" in said and "mux is missing" in said
    part = dmmkit.load(path, state="state")
    assert (part.inputs, part.output_names) == (("a", "full"), ("state", "y"))
    assert edges(condition_graph(part))["OFF", "ON"][0] == "a & ~full"
    with pytest.raises(dmmkit.FileError, match="mux is missing"):
        dmmkit.check(path)


@needs_yosys
def test_a_design_with_a_large_memory_is_drawn_by_its_state_register(tmp_path):
    (path := tmp_path / "m.v").write_text("""module m(input clk, input [15:0] at, d, output y);
    localparam OFF = 0, ON = 1; reg state; reg [15:0] ram [0:65535]; assign y = state;
    always @(posedge clk) begin if (state) ram[at] <= d;
      case (state) OFF: if (ram[at] == d) state <= ON; ON: state <= OFF; endcase
    end endmodule""")
    assert "the memory ram has too many bits" in str(dmmkit.draw(path, tmp_path / "m.svg"))
    found = edges(condition_graph(dmmkit.load(path, state="state")))
    assert found["OFF", "ON"][0] == "ram[at] == d"


@needs_yosys
def test_a_long_condition_that_reads_the_state_is_shown_by_its_name(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, go, input [15:0] n, k, output y);
    localparam A = 0, B = 1, C = 2; reg [1:0] state; reg [15:0] limit; assign y = state[0];
    always @(posedge clk) begin limit = k; if (state == B) limit = ~k;
      case (state) A: if (go && n < limit) state <= B; B: if (n < limit) state <= C;
        default: state <= A; endcase
    end endmodule""")
    found = edges(condition_graph(dmmkit.load(tmp_path / "m.v")))
    assert (found["A", "B"][0], found["B", "C"][0]) == ("go & (n < limit)@4", "(n < limit)@4")


@needs_yosys
def test_a_submodules_register_is_shown_by_the_top_modules_wire(tmp_path):
    (tmp_path / "m.v").write_text("""module m(input clk, a, output reg state);
    wire ready; counter u(clk, a, ready); always @(posedge clk) state <= ready; endmodule
    module counter(input clk, a, output y); reg [7:0] n; reg y_reg; assign y = y_reg;
    always @(posedge clk) {y_reg, n} <= n + a; endmodule""")
    assert edges(condition_graph(dmmkit.load(tmp_path / "m.v")))["0", "1"][0] == "ready"


def test_each_condition_holds_exactly_where_its_edge_is_taken():
    rng, names = random.Random(0), ("a", "b", "c", "p", "q")

    def formula():
        return " + ".join(
            " ".join(rng.choice(("", "~")) + n for n in rng.sample(names, 2)) for _ in "12"
        )

    for _ in range(10):
        circuit = dmmkit.parse(
            f"inputs a, b, c; y = {formula()}; p+ = {formula()}; q+ = {formula()}"
        )
        for (source, target), (text, _) in edges(condition_graph(circuit)).items():
            if text != "else":
                when = dmmkit.parse(f"inputs a, b, c; y = {text.replace('always', '1')}")
                for symbol in map("".join, product("01", repeat=3)):
                    assert (when.run([symbol]) == ["1"]) == (circuit.step(source, symbol) == target)


def test_an_edge_that_every_state_has_becomes_a_sentence():
    counter = "inputs stop, en, x; y = p; r+ = ~stop (r ^ en); q+ = ~stop (q ^ en r)"
    graph = condition_graph(dmmkit.parse(f"{counter}; p+ = ~stop (p ^ en r q)"))
    graph.note_common_edges()
    assert graph.notes[0].startswith("From every state, stop leads to 000.")
    assert sorted(text for text, _ in edges(graph).values()) == ["en"] * 8 + ["~en"] * 8


def test_a_moore_machines_gates_show_the_present_states_output():
    machine = dmmkit.Automaton.moore([[0, 1], [0, 2], [0, 2]], [0, 0, 1])
    drawn = dmmkit.parse("; ".join(schematic(machine).written))
    assert drawn.run("11101") == ["0", *machine.run("1110")]


@pytest.mark.skipif(not hdl_tools.find_spec("pyosys"), reason="needs slang")
def test_a_bit_of_a_flattened_array_is_not_shown_as_its_element(tmp_path):
    (path := tmp_path / "m.sv").write_text("""module m(input clk, input req [2], output logic q);
    always_ff @(posedge clk) q <= req[0] inside {1}; endmodule""")
    assert edges(condition_graph(dmmkit.load(path)))["0", "1"][0] == "flattened(req)[1]"
