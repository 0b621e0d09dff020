"""A mapping function as a sequential machine in Verilog-2001: a shift register and its logic."""

import re
from typing import NoReturn

from dmmkit.errors import LimitError
from dmmkit.formats.source import Source, Target
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.syntax.expression import Expression

_READABLE_LITERALS = 400
_OPERATORS = {"and": " & ", "or": " | ", "xor": " ^ ", "iff": " ~^ "}
_KEYWORDS = """always and assign automatic begin bit buf bufif0 bufif1 byte case casex casez cell
checker class cmos config const cover cross deassign default defparam design disable do edge else
end endcase endconfig endfunction endgenerate endmodule endprimitive endspecify endtable endtask
enum event expect export final for force forever fork function generate genvar highz0 highz1 if iff
ifnone implies import incdir include initial inout input instance int integer interface join large
liblist library local localparam logic macromodule matches medium module nand negedge new nmos nor
noshowcancelled not notif0 notif1 null or output package parameter pmos posedge primitive priority
program property pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent rand rcmos real
realtime ref reg release repeat return rnmos rpmos rtran rtranif0 rtranif1 scalared sequence
showcancelled signed small specify specparam static string strong0 strong1 supply0 supply1 table
task this time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type union unique unsigned use
uwire var vectored void wait wand weak0 weak1 while wire wor xnor xor"""


def read(source: Source) -> NoReturn:
    raise source.error("dmmkit writes Verilog but does not read it. Give the function as a PLA.")


def write(function: MappingFunction, target: Target) -> str:
    path = target.path
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    if name[:1].isdigit() or name in ["", *_KEYWORDS.split()]:
        name = f"dmm_{name}"
    stages = function.depth - 1
    lines = [
        f"// A definite-memory machine of depth {function.depth}. u is the current input, and",
        "// past[i] the input i clock cycles ago. y follows u within the cycle: read it before",
        "// the rising edge. rst is synchronous and active high.",
        f"module {name} (input wire clk, input wire rst, input wire u, output wire y);",
    ]
    if stages > 0:
        # The start window's oldest input is pushed out by the first u.
        start = f"{stages}'b{function.start[1:]}"
        shifted = f"{{past[{stages - 1}:1], u}}" if stages > 1 else "u"
        lines += [
            f"  reg [{stages}:1] past = {start};",
            "",
            "  always @(posedge clk)",
            f"    past <= rst ? {start} : {shifted};",
            "",
        ]
    return "\n".join([*lines, *_logic(function), "endmodule\n"])


def _logic(function: MappingFunction) -> list[str]:
    """One expression if there is a short one, and otherwise a multiplexer for each BDD node."""
    expression = function.written
    try:
        if expression is None or len(str(expression)) > 8 * _READABLE_LITERALS:
            expression = short_expression(function.root, _READABLE_LITERALS)
        return [f"  assign y = {expression.fold(_gate)};"]
    except LimitError:
        rows, root = function.node_table
        wires = ["1'b0", "1'b1", *(f"n{node}" for node in range(2, len(rows)))]
        lines = [
            f"  wire {wires[node]} = {_tap(delay)} ? {wires[high]} : {wires[low]};"
            for node, (delay, low, high) in enumerate(rows[2:], 2)
        ]
        return [*lines, f"  assign y = {wires[root]};"]


def _gate(node: Expression, operands: list[str]) -> str:
    if not operands:
        return _tap(node.value) if node.operator == "tap" else f"1'b{node.value}"
    parts = [
        f"({text})" if " " in text and inner.operator != "not" else text
        for inner, text in zip(node.operands, operands, strict=True)
    ]
    if node.operator in ("not", "implies"):
        parts[0] = f"~({parts[0]})" if parts[0][0] == "~" else f"~{parts[0]}"
    return _OPERATORS.get(node.operator, " | ").join(parts)


def _tap(delay: int) -> str:
    return f"past[{delay}]" if delay else "u"
