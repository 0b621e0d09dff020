"""Having Yosys turn Verilog, BLIF or AIGER into flat simple gates, which it writes as JSON.

A Yosys script can start a shell, so no text of the user's goes into one. `sources.py` numbers the
files. A module's or a parameter's name must be an identifier in the design, and a parameter's value
is rewritten as a number.

To *elaborate* a design is to resolve its parameters and submodules. Yosys has its own reader for
that, and the pyosys wheel adds *slang*, a reader of all SystemVerilog.

`Neighbours` finds nearby files that define what a design lacks. A module that it cannot supply is
*left out*: `gap` says why, and `sources.cut_off` names the wires that were connected to it. The
whole design is then refused later, but the state machine in one of its registers can still be read.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dmmkit import limits
from dmmkit.errors import FileError, LimitError, UsageError
from dmmkit.formats.design_options import NotInDesign
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.neighbours import Neighbours
from dmmkit.formats.hdl.sources import Sources
from dmmkit.formats.hdl.wires import Json
from dmmkit.formats.source import Source
from dmmkit.support import files, hdl_tools

REGISTER = "dmmkit_register"
"""The attribute that tells a register's own name from those of the wires that it drives."""
_IDENTIFIER = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_READ_SLANG = (
    "read_slang -j 1 --single-unit --compat vcs --ignore-timing --ignore-assertions "
    "-Wno-misplaced-trailing-separator "  # Yosys's own reader allows a last comma too.
    "--unroll-limit 100000000 --max-constexpr-steps 100000000"  # The limit on time bounds these.
)
# How Yosys's own reader, or else slang, names what it lacks. A definition is an interface's, a
# package's or a macro's.
_MISSING_INCLUDE = re.compile(r"Can't open include file `(.+)'!|'(.+)': No such file")
_MISSING_MODULE = re.compile(
    r"Module `\\?(.+?)' referenced .* not part of the design|unknown module '([\w$]+)"
)
_MISSING_DEFINITION = re.compile(
    r"(?:unknown (?:interface|(?:class or )?package|macro or compiler directive) '"
    r"|undefined macro )(`?[\w$]+)"
)
# The name that Yosys's own reader, or slang, makes up for a block, as in `$unnamed_block$1.state`.
_UNNAMED_BLOCK = re.compile(r"\$(?:unnamed_block\$)?([0-9]+)\.")
# A variable that nothing drives must not be read as 0. slang gives it a buffer of x, which this
# rule for `techmap` takes away again.
_UNDRIVE = b"""(* techmap_celltype = "$buf" *) module undrive(A, Y);
  parameter WIDTH = 1, _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTVAL_A_ = 0;
  input [WIDTH-1:0] A; output [WIDTH-1:0] Y; genvar i;
  for (i = 0; i < WIDTH; i = i + 1)
    if (!_TECHMAP_CONSTMSK_A_[i] || _TECHMAP_CONSTVAL_A_[i] !== 1'bx) assign Y[i] = A[i];
endmodule"""
# Yosys's selections are postfix. %u, %i, %d and %n are union, intersection, difference and
# complement, and %% is the union of all. %ci and %co add what drives or reads a selection.
# An output of a module that is left out may also get a buffer of its initial value, or of 0 if it
# is a `bit`. From some selected wires, this goes to their buffers, less those that read a wire.
_CONSTANT_DRIVERS = "%ci1:+$buf[Y] t:$buf %i w:* %co1:+$buf[A] %d"
# An array of such outputs is taken for a memory that has a name, and that nothing writes.
_UNWRITTEN_MEMORIES = "r:WR_PORTS=0 c:$* %d"
# The selection is the wires on the Q pins of all cells.
_MARK_REGISTERS = f"setattr -set {REGISTER} 1 c:* %co:+[Q] w:* %i"
# Only logic is simplified, so that the registers stay as their author wrote them. The option
# -keepdc stops Yosys from choosing a value for an x.
_TO_GATES = (
    # Make one flat module of operators on words, with a flip-flop for each bit of a memory.
    "setattr -unset always_comb p:*",  # Yosys would stop at a latch there, even a harmless one.
    "proc -noopt",
    "tribuf",
    "flatten",
    "opt_expr -keepdc",
    "opt_expr t:$div t:$mod t:$mul",  # By a power of two these are shifts, of far fewer gates.
    "memory_collect",
    "select -set unmapped {unmapped}",  # What is read from these memories has no driver.
    "memory_map @unmapped %n",
    # Drop unused logic, share equal operators and narrow them, but keep every flip-flop.
    _MARK_REGISTERS,
    "setattr -set keep 1 t:*dff*",
    "opt_clean",
    "select -set logic c:* t:*dff* %d",
    "opt_merge @logic",
    "wreduce -keepdc @logic",
    "opt_clean",
    # List the words. A test on words, such as a comparison, is an operator with a result of one bit
    # and a wider operand. Keep each one's result, so that it is found among the gates.
    "select -set tests r:A_WIDTH>1 r:B_WIDTH>1 %u r:Y_WIDTH=1 %i t:$bmux r:WIDTH=1 %i %u",
    "setattr -set keep 1 @tests %co:+[Y] w:* %i",
    "write_json words.json",
    # Make gates, and flip-flops without enables, and list those.
    "techmap",
    "dffunmap",
    "opt_expr -keepdc t:$_AND_ t:$_OR_ t:$_XOR_ t:$_MUX_",  # An inverter may be a condition.
    "opt_clean",
    "write_json gates.json",
)


class Elaborated(NamedTuple):
    module: str
    gates: Json
    words: Json
    """The same module before its arithmetic and its comparisons became gates, if it is Verilog."""
    port_order: list[str]
    """Words of the file in order, the ports among them, if Yosys loses the ports' order."""
    sources: Sources | None = None
    """The files of the design, if it is Verilog."""


def verilog(source: Source) -> Elaborated:
    """Elaborate the top module. Each time that Yosys lacks something, supply it and start again."""
    neighbours = Neighbours(source)
    sources = Sources(source, neighbours)
    top, first_error = _top(source, sources.text), None
    while True:
        try:
            if elaborated := _attempt(sources, top):
                return elaborated
        except (FileError, LimitError) as error:
            first_error = first_error or (source.error(neighbours.gap) if neighbours.gap else error)
            # The fault may lie in a submodule, which the machine of one register can do without.
            if not neighbours.leave_out_added_modules(cause=str(error)):
                raise first_error from None
        sources = Sources(source, neighbours)


def _attempt(sources: Sources, top: str) -> Elaborated | None:
    """Try Yosys's readers in turn. Return None if one lacked something that is now supplied."""
    unmapped = _large_memories()
    if sources.neighbours.left_out:
        unmapped += f" {_UNWRITTEN_MEMORIES} %u"
    to_gates = [command.format(unmapped=unmapped) for command in _TO_GATES]
    failure = ""
    for commands, more_files in _readers(sources, top):
        outcome = hdl_tools.run("Yosys", [*commands, *to_gates], sources.given | more_files)
        if outcome.succeeded:
            if conflict := re.search(r"Driver-driver conflict for \\?(\S+)", outcome.log):
                raise sources.source.error(f"{conflict[1]} has more than one driver.")
            gates = _module(outcome.files["gates.json"], top)
            words = _module(outcome.files["words.json"], top)
            port_order = []
            if commands[0].startswith(_READ_SLANG):  # slang does not keep the ports' order.
                port_order = re.findall(r"[\w$]+", source_text.modules(sources.text)[top])
            return Elaborated(top, gates, words, port_order, sources)
        if _supply(sources, outcome.log):
            return None
        if "No such command: read_slang" not in outcome.log:
            failure = outcome.log
    missing = _MISSING_DEFINITION.search(failure)
    if missing and (which_file_question := sources.neighbours.rivals(missing[1])):
        raise sources.source.error(which_file_question)
    raise _error(sources.source, failure, sources.user_names)


def _supply(sources: Sources, log: str) -> bool:
    """Add or leave out the first thing that a log reports missing. Return whether there was any."""
    neighbours = sources.neighbours
    if include := _MISSING_INCLUDE.search(log):
        return neighbours.add_included(include[1] or include[2])
    if definition := _MISSING_DEFINITION.search(log):
        return neighbours.add_definition(definition[1], sources.text)
    if found := _MISSING_MODULE.search(log):
        module = found[1] or found[2]
        return neighbours.add_definition(module, sources.text) or neighbours.leave_out(module)
    return False


def _large_memories() -> str:
    """Select the writable memories that have more bits than a circuit may store.

    A selection cannot multiply, so each of several widths is paired with the size that it allows.
    """
    most, widths = limits.REGISTERS.value, (1, 2, 4, 8, 16, 32, 64, 128, 256)
    sizes = " ".join(f"r:WIDTH>={width} r:SIZE>{most // width} %i" for width in widths)
    return f"{sizes} %% r:WR_PORTS>0 %i"


def _readers(sources: Sources, top: str) -> Iterator[tuple[list[str], dict[str, bytes]]]:
    """Yield the commands of each way to read the design, with any more files that they need."""
    values = _parameters(sources, top)
    settings = "".join(f" -G {name}={value}" for name, value in values.items())
    slang = [f"{_READ_SLANG} --top {top}{settings} {sources.arguments}"]
    if sources.cut_off:  # These names were matched as identifiers, so they hold no command.
        wires = " ".join(f"w:{name} w:*.{name}" for name in sorted(sources.cut_off))
        slang.append(f"delete {wires} %% {_CONSTANT_DRIVERS}")
    slang, slang_files = [*slang, "techmap -map undrive.v"], {"undrive.v": _UNDRIVE}
    # Yosys's own reader can take minutes over a function's loops, such as those that set up a CRC.
    has_loop = re.search(r"\bfunction\b(?:(?!\bendfunction\b).)*?\bfor\b", sources.text, re.DOTALL)
    if has_loop:
        yield slang, slang_files
    choose, more = [f"hierarchy -check -top {top}"], {}
    if values:  # An instance sets them, as the option -chparam would lose a number's sign.
        listed = ", ".join(f".{name}({value})" for name, value in values.items())
        more = {"outer.v": f"module dmmkit_outer; {top} #({listed}) top (); endmodule".encode()}
        choose = [
            "hierarchy -check -top dmmkit_outer",
            "delete dmmkit_outer",
            "hierarchy -auto-top",
        ]
    is_system_verilog = any(name.endswith(".sv") for name in sources.names)
    for dialect in ["-sv"] if is_system_verilog else ["", "-sv"]:  # -sv adds some SystemVerilog.
        # Without -nodpi, a design could have Yosys call any function of the C library.
        options = f"{dialect} -nodpi -noblackbox -defer -pwires"
        yield [f"read_verilog {options} {sources.arguments} {' '.join(more)}", *choose], more
    if not has_loop:
        yield slang, slang_files


def netlist(source: Source, format: str) -> Elaborated:
    """Read a BLIF or an AIGER file."""
    if format == "blif":
        data, text = source.text.encode() + b"\n", re.sub("#.*", "", source.text)
        read = ["read_blif -sop netlist", f"hierarchy -check {_blif_top(source, text)}", "flatten"]
        order = text.split()
    else:
        data, read = files.read_bytes(source.path), ["read_aiger -module_name netlist netlist"]
        if not data.startswith(b"aig "):
            data = source.text.strip().encode() + b"\n"
        symbols = re.findall(r"[io]([0-9]+) (\S+)", data.decode(errors="replace"))
        order = [name for _, name in sorted(symbols, key=lambda symbol: int(symbol[0]))]
    commands = [*read, _MARK_REGISTERS, "simplemap t:$dff t:$ff", "write_json gates.json"]
    outcome = hdl_tools.run("Yosys", commands, {"netlist": data})
    if not outcome.succeeded:
        raise _error(source, outcome.log, {})
    [(name, gates), *_] = json.loads(outcome.files["gates.json"])["modules"].items()
    return Elaborated(name if format == "blif" else source.path.stem, gates, {}, order)


def _blif_top(source: Source, text: str) -> str:
    """The option that picks the top model, which in BLIF is the first."""
    models = re.findall(r"(?m)^\s*\.model[ \t]+(\S+)", text)
    if not models:
        raise source.error("a BLIF file needs a line such as `.model name`.")
    return f"-top {models[0]}" if _IDENTIFIER.fullmatch(models[0]) else "-auto-top"


def _module(data: bytes, top: str) -> Json:
    """The top module of a listing, with a name for each register of a block that has none."""
    modules = json.loads(data)["modules"]
    module = modules.get(top) or next(m for m in modules.values() if "top" in m["attributes"])
    wires = module["netnames"]
    for made_up in sorted(name for name in wires if REGISTER in wires[name]["attributes"]):
        plain, numbered = (_UNNAMED_BLOCK.sub(block, made_up) for block in ("", r"block\1."))
        name = numbered if plain in wires else plain
        if name != made_up and name not in wires and "$" not in name.removeprefix("$flatten\\"):
            wires[name.removeprefix("$flatten\\")] = wires.pop(made_up) | {"hide_name": 0}
    return module


def _top(source: Source, text: str) -> str:
    if (top := source.design.top) is not None:
        if top not in (known := source_text.modules(text)):
            raise NotInDesign("top", top, "module", known)
    else:
        own = source_text.without_comments(source.text)
        tops = [n for n in source_text.top_modules(own) if n in source_text.top_modules(text)]
        tops = tops or source_text.top_modules(own)
        if len(tops) != 1 and source.path.stem not in tops:
            choice = f"could be {' or '.join(tops)}. Pick one with --top"
            raise source.error(f"the top module {choice}." if tops else "the file has no module.")
        top = tops[0] if len(tops) == 1 else source.path.stem
    return top  # It was matched as an identifier in the text.


def _parameters(sources: Sources, top: str) -> dict[str, str]:
    """The value of each --param, as a Verilog number. A string is its bytes."""
    values, known = {}, source_text.parameters(sources.text, top)
    for name, text in sources.source.design.parameters.items():
        if name not in known:
            raise NotInDesign("param", name, "parameter", known)
        if (value := source_text.number(text.removeprefix("-"))) is not None:
            if size := re.match(r"-?\s*([0-9]+)\s*'([sS]?)", text):  # The 4 and the s of 4'shC.
                width, sign = int(size[1]), size[2]
            else:  # A number with no size is a signed integer, of 32 bits if they are enough.
                width, sign = max(32, value.bit_length() + 1), "s"
            value = -value % (1 << width) if text.startswith("-") else value
            values[name] = f"{width}'{sign}h{value:x}"
        elif word := re.fullmatch(r'"(.+)"|([A-Za-z_]\w*)', text):
            data = (word[1] or word[2]).encode()
            values[name] = f"{8 * len(data)}'h{data.hex()}"
        else:
            raise UsageError(f"--param {name} takes a number such as -3 or 4'hC, or a string.")
    return values


def located(text: str, paths: Mapping[str, str]) -> str:
    """Rewrite Yosys's `beside0/0.v:12` as the user's file and line."""
    if paths:
        text = re.sub("|".join(map(re.escape, paths)), lambda found: paths[found[0]], text)
    return re.sub(
        r":([0-9]+)(?:[.:][0-9]+(?:-[0-9]+\.[0-9]+)?)?(?=:|$)", r", line \1", text, count=1
    )


def _error(source: Source, log: str, paths: Mapping[str, str]) -> FileError:
    """Word the first error in a log. `paths` has the user's name for each of Yosys's files."""
    found = re.search(r"(?m)^(.*?)ERROR: (.*)", log)
    place, cause = found.groups() if found else ("", "it stopped without a message.")
    if "is not a valid top-level module" in cause:
        return source.error("a parameter of the top module has no value. Give it one with --param.")
    cause = cause.replace("`\\", "`").rstrip(".!?") + "."
    if "include file" in cause or "No such file" in cause:
        cause += " Add its folder with --include."
    elif cause.startswith(("unknown package", "unknown macro")):
        cause += " Add the file that defines it with --source."
    message = f"Yosys cannot read this: {located(cause, paths)}"
    return FileError(located(place, paths) + message) if place else source.error(message)
