"""Having Yosys turn Verilog, BLIF or AIGER into flat simple gates, which it writes as JSON.

A Yosys script can start a shell, so no text of the user's goes into one. Files are copied under
numbers, and folders are linked under numbers. A module's or a parameter's name must be an
identifier in the design, and a parameter's value is rewritten as a number.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dmmkit.errors import FileError, UsageError
from dmmkit.formats.design_options import NotInDesign
from dmmkit.formats.hdl import source_text
from dmmkit.formats.source import Source
from dmmkit.support import files, hdl_tools

Json = dict[str, Any]
COMPARISONS = {"$eq": "==", "$ne": "!=", "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
COMPARISONS |= {"$logic_not": "==", "$reduce_bool": "!=", "$reduce_or": "!="}  # With 0.
REGISTER = "dmmkit_register"
"""The attribute that tells a register's own name from those of the wires that it drives."""
_IDENTIFIER = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_READ_SLANG = (
    "read_slang -j 1 --single-unit --compat vcs --ignore-timing --ignore-assertions "
    "--unroll-limit 100000000 --max-constexpr-steps 100000000"  # The limit on time bounds these.
)
# These let synthesis differ from simulation where they are not true, so they are taken out.
_PROMISES = re.compile(
    r"\b(?:(full|parallel)_case|(?:unique0?|priority)(?=\s+(?:case[xz]?|if)\b))\b"
)
# A file's name after `include, or in a macro that may stand there.
_INCLUDE = re.compile(r'(`include\s*|`define\s+\w+\s+(?="[^"\n]+\.s?vh?"))"([^"\n]+)"')
_MARK_REGISTERS = f"setattr -set {REGISTER} 1 c:* %co:+[Q] w:* %i"
# Only logic is simplified, so that the registers stay as their author wrote them.
_TO_GATES = (
    "setattr -unset always_comb p:*",  # Yosys would stop at a latch there, even a harmless one.
    "proc -noopt",
    "tribuf",
    "flatten",
    "opt_expr -keepdc",
    "opt_expr t:$div t:$mod t:$mul",
    "memory_collect",
    "memory_map",
    _MARK_REGISTERS,
    "setattr -set keep 1 t:*dff*",
    "opt_clean",
    "select -set logic c:* t:*dff* %d",
    "opt_merge @logic",
    "wreduce -keepdc @logic",
    "opt_clean",
    f"select -set comparisons {' '.join(f't:{kind}' for kind in COMPARISONS)}",
    "setattr -set keep 1 @comparisons %co:+[Y] w:* %i",
    "write_json words.json",
    "techmap",
    "dffunmap",
    "opt_expr -keepdc t:$_AND_ t:$_OR_ t:$_XOR_ t:$_MUX_",  # An inverter may be a condition.
    "opt_clean",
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


def verilog(source: Source) -> Elaborated:
    """Elaborate the top module, by Yosys's own reader or by slang, the wheel's fuller one."""
    options = source.design
    sources = [source, *(Source(Path(path)) for path in options.sources)]
    # A file with no module holds macros or packages, which must come before their uses.
    sources.sort(
        key=lambda each: bool(source_text.modules(source_text.without_comments(each.text)))
    )
    folders = [*(each.path.parent for each in sources), *map(Path, options.includes)]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise FileError(f"There is no folder {missing[0]} to include files from.")
    given, paths, text = _copies(sources, folders)
    names = list(given)[: len(sources)]
    top, values = _top(source, text), _parameters(options.parameters)
    known = source_text.parameters(text, top)
    for name in options.parameters.keys() - known:
        raise NotInDesign("param", name, "parameter", known)
    listed = " ".join([*(f"-Ifolder{n}" for n in range(len(folders))), *names])
    hierarchy = f"hierarchy -check -top {top}" + "".join(f" -chparam {n} {v}" for n, v in values)
    # Without -nodpi, a design could have Yosys call any function of the C library.
    read = f"read_verilog -nodpi -noblackbox -defer -pwires {listed}"
    attempts = [[read, hierarchy], [read.replace(" ", " -sv ", 1), hierarchy]]
    if any(name.endswith(".sv") for name in names):
        del attempts[0]
    settings = "".join(f" -G {name}={value}" for name, value in values)
    slang = [f"{_READ_SLANG} --top {top}{settings} {listed}"]
    # Yosys's own reader can take minutes over a function's loops, such as those that set up a CRC.
    has_loop = re.search(r"\bfunction\b(?:(?!\bendfunction\b).)*?\bfor\b", text, re.DOTALL)
    attempts.insert(0 if has_loop else len(attempts), slang)
    errors = []
    for commands in attempts:
        outcome = hdl_tools.run("Yosys", [*commands, *_TO_GATES, "write_json gates.json"], given)
        if outcome.succeeded:
            if conflict := re.search(r"Driver-driver conflict for \\?(\S+)", outcome.log):
                raise source.error(f"{conflict[1]} has more than one driver.")
            gates, words = (
                _module(outcome.files[f"{each}.json"], top) for each in ("gates", "words")
            )
            is_slang = commands is slang
            order = re.findall(r"[\w$]+", source_text.modules(text)[top]) if is_slang else []
            return Elaborated(top, gates, words, text, order, paths)
        if "No such command: read_slang" not in outcome.log:
            errors.append(_error(source, outcome.log, paths))
        if "is not part of the design" in outcome.log:
            break
    raise errors[-1]


def _plain(promise: re.Match[str]) -> str:
    return f"was_{promise[1]}" if promise[1] else ""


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
    if not _IDENTIFIER.fullmatch(top := models[0]):
        return "-auto-top"
    return f"-top {top}"


def _module(data: bytes, top: str) -> Json:
    modules = json.loads(data)["modules"]
    return modules.get(top) or next(m for m in modules.values() if "top" in m["attributes"])


def _copies(
    sources: list[Source], folders: list[Path]
) -> tuple[dict[str, bytes | Path], dict[str, str], str]:
    """Copy the sources, and then all that they include, without their promises to a synthesizer.

    Return Yosys's files, the user's names for them, and their text without comments.
    """
    found, texts = [each.path for each in sources], [each.text for each in sources]
    given: dict[str, bytes | Path] = {}
    links = {f"folder{n}": folder for n, folder in enumerate(folders)}
    paths = {}

    def name_of(n: int) -> str:
        return f"{n}.sv" if found[n].suffix.lower() == ".sv" else f"{n}.v"

    def redirected(beside: Path, include: re.Match[str]) -> str:
        for path in filter(os.path.isfile, (each / include[2] for each in (beside, *folders))):
            if not any(map(path.samefile, found)):
                found.append(path)
                texts.append(files.read_bytes(path).decode("utf-8-sig", errors="replace"))
            return f'{include[1]}"{name_of(list(map(path.samefile, found)).index(True))}"'
        return include[0]

    for n, path in enumerate(found):  # The list grows as included files are found.
        text = _INCLUDE.sub(partial(redirected, path.parent), _PROMISES.sub(_plain, texts[n]))
        # The directive makes Yosys look beside the real file for what $readmemh loads.
        given[name_of(n)] = f'`line 1 "beside{n}/{name_of(n)}" 0\n{text}\n'.encode()
        links[f"beside{n}"], paths[f"beside{n}/{name_of(n)}"] = path.parent, str(path)
    paths |= {f"{link}/": str(folder / "_")[:-1] for link, folder in links.items()}
    return given | links, paths, source_text.without_comments("\n".join(texts))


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


def _parameters(given: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each parameter's name, and its value as a Verilog number. A string is its bytes."""
    values = []
    for name, text in given.items():
        if (value := source_text.number(text)) is not None:
            size = re.match(r"\s*([0-9]+)\s*'", text)
            width = int(size[1]) if size else max(32, value.bit_length())
            values.append((name, f"{width}'{'' if size else 's'}h{value:x}"))
        elif word := re.fullmatch(r'"(.+)"|([A-Za-z_]\w*)', text):
            data = (word[1] or word[2]).encode()
            values.append((name, f"{8 * len(data)}'h{data.hex()}"))
        else:
            raise UsageError(f"--param {name} takes a number such as 4'hC, or a string.")
    return values


def located(text: str, paths: Mapping[str, str]) -> str:
    """Rewrite Yosys's `beside0/0.v:12` as the user's file and line."""
    if paths:
        text = re.sub("|".join(map(re.escape, paths)), lambda found: paths[found[0]], text)
    return re.sub(
        r":([0-9]+)(?:[.:][0-9]+(?:-[0-9]+\.[0-9]+)?)?(?=:|$)", r", line \1", text, count=1
    )


def _error(source: Source, log: str, paths: Mapping[str, str]) -> FileError:
    if missing := re.search(r"Module `\\?(.+?)' referenced .* not part of the design", log):
        return source.error(f"the module {missing[1]} is missing. Add its file with --source.")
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
