"""Having Yosys turn Verilog, BLIF or AIGER into flat simple gates, which it writes as JSON.

A Yosys script can start a shell, so no text of the user's goes into one. `sources.py` numbers the
files. A module's or a parameter's name must be an identifier in the design, and a parameter's value
is rewritten as a number.

To *elaborate* a design is to resolve its parameters and submodules. Yosys has its own reader for
that, and the pyosys wheel adds *slang*, a reader of all SystemVerilog.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dmmkit import limits
from dmmkit.errors import FileError, UsageError
from dmmkit.formats.design_options import NotInDesign
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.conditions import COMPARISONS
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
# How Yosys's own reader, and slang, name a module, a package or a macro that no file defines.
_MISSING = re.compile(
    r"Module `\\?(.+?)' referenced .* not part of the design"
    r"|(?:unknown (?:module|interface|(?:class or )?package|macro or compiler directive) '"
    r"|undefined macro )(`?[\w$]+)"
)
_MISSING_MODULE = "the module {} is missing. Add its file with --source."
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
    "select -set large {large_memories}",
    "memory_map @large %n",
    # Drop unused logic, share equal operators and narrow them, but keep every flip-flop.
    _MARK_REGISTERS,
    "setattr -set keep 1 t:*dff*",
    "opt_clean",
    "select -set logic c:* t:*dff* %d",
    "opt_merge @logic",
    "wreduce -keepdc @logic",
    "opt_clean",
    # List the words, and keep the result of each comparison so that it is found among the gates.
    f"select -set comparisons {' '.join(f't:{kind}' for kind in COMPARISONS)}",
    "setattr -set keep 1 @comparisons %co:+[Y] w:* %i",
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
    text: str
    """The Verilog without its comments."""
    port_order: list[str]
    """Names in the order of the file, where Yosys does not keep its ports so."""
    paths: Mapping[str, str]
    """For each name under which Yosys knows a file, the user's name for it."""
    neighbours: Sequence[Path] = ()
    """The files that were added because they define what the design lacked."""
    gap: str = ""
    """If a module is missing, the sentence that says so. Its instances are left as they are."""


def verilog(source: Source, sources: Sources | None = None, gap: str = "") -> Elaborated:
    """Elaborate the top module, by the first of Yosys's readers that can."""
    sources = sources or Sources(source, [])
    top, failure = _top(source, sources.text), ""
    large = _large_memories()
    to_gates = [command.format(large_memories=large) for command in _TO_GATES]
    for commands, more in _readers(sources, top, "" if gap else "-check"):
        script = [*commands, *to_gates]
        succeeded, log, written = hdl_tools.run("Yosys", script, sources.given | more)
        if succeeded:
            if conflict := re.search(r"Driver-driver conflict for \\?(\S+)", log):
                raise source.error(f"{conflict[1]} has more than one driver.")
            gates, words = (_module(written[f"{each}.json"], top) for each in ("gates", "words"))
            order = []
            if commands[0].startswith(_READ_SLANG):  # slang does not keep the ports' order.
                order = re.findall(r"[\w$]+", source_text.modules(sources.text)[top])
            paths, neighbours = sources.user_names, sources.neighbours
            return Elaborated(top, gates, words, sources.text, order, paths, neighbours, gap)
        if "No such command: read_slang" not in log:
            failure = log
        if not gap and (missing := _MISSING.search(log)):
            if completed := sources.completed(missing[1] or missing[2]):
                return verilog(source, completed)
            if missing[1]:  # Another reader would miss the module too.
                return verilog(source, sources, _MISSING_MODULE.format(missing[1]))
    raise source.error(gap) if gap else _error(source, failure, sources.user_names)


def _large_memories() -> str:
    """Select the writable memories that have more bits than a circuit may store.

    A selection cannot multiply, so each of several widths is paired with the size that it allows.
    """
    most, widths = limits.REGISTERS.value, (1, 2, 4, 8, 16, 32, 64, 128, 256)
    sizes = " ".join(f"r:WIDTH>={width} r:SIZE>{most // width} %i" for width in widths)
    return f"{sizes} %% r:WR_PORTS>0 %i"


def _readers(
    sources: Sources, top: str, check: str
) -> Iterator[tuple[list[str], dict[str, bytes]]]:
    """Yield the commands of each way to read the design, with any more files that they need.

    `check` is the option by which Yosys refuses a missing module, or else empty.
    """
    values = _parameters(sources, top)
    settings = "".join(f" -G {name}={value}" for name, value in values.items())
    slang = [f"{_READ_SLANG} --top {top}{settings} {sources.arguments}"]
    # Yosys's own reader can take minutes over a function's loops, such as those that set up a CRC.
    has_loop = re.search(r"\bfunction\b(?:(?!\bendfunction\b).)*?\bfor\b", sources.text, re.DOTALL)
    if has_loop:
        yield slang, {}
    choose, more = [f"hierarchy {check} -top {top}"], {}
    if values:  # An instance sets them, as the option -chparam would lose a number's sign.
        listed = ", ".join(f".{name}({value})" for name, value in values.items())
        more = {"outer.v": f"module dmmkit_outer; {top} #({listed}) top (); endmodule".encode()}
        choose = [
            f"hierarchy {check} -top dmmkit_outer",
            "delete dmmkit_outer",
            "hierarchy -auto-top",
        ]
    is_system_verilog = any(name.endswith(".sv") for name in sources.names)
    for dialect in ["-sv"] if is_system_verilog else ["", "-sv"]:  # -sv adds some SystemVerilog.
        # Without -nodpi, a design could have Yosys call any function of the C library.
        options = f"{dialect} -nodpi -noblackbox -defer -pwires"
        yield [f"read_verilog {options} {sources.arguments} {' '.join(more)}", *choose], more
    if not has_loop:
        yield slang, {}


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
    return Elaborated(name if format == "blif" else source.path.stem, gates, {}, "", order, {})


def _blif_top(source: Source, text: str) -> str:
    """The option that picks the top model, which in BLIF is the first."""
    models = re.findall(r"(?m)^\s*\.model[ \t]+(\S+)", text)
    if not models:
        raise source.error("a BLIF file needs a line such as `.model name`.")
    return f"-top {models[0]}" if _IDENTIFIER.fullmatch(models[0]) else "-auto-top"


def _module(data: bytes, top: str) -> Json:
    modules = json.loads(data)["modules"]
    return modules.get(top) or next(m for m in modules.values() if "top" in m["attributes"])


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
    if (missing := _MISSING.search(log)) and missing[1]:
        return source.error(_MISSING_MODULE.format(missing[1]))
    if "is not a valid top-level module" in log:
        return source.error("a parameter of the top module has no value. Give it one with --param.")
    found = re.search(r"(?m)^(.*?)ERROR: (.*)", log)
    place, cause = found.groups() if found else ("", "it stopped without a message.")
    cause = cause.replace("`\\", "`").rstrip(".!") + "."
    if "include file" in cause or "No such file" in cause:
        cause += " Add its folder with --include."
    elif cause.startswith(("unknown package", "unknown macro")):
        cause += " Add the file that defines it with --source."
    message = f"Yosys cannot read this: {located(cause, paths)}"
    return FileError(located(place, paths) + message) if place else source.error(message)
