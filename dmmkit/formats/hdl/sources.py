"""Gathering the files of a Verilog design, as copies that are safe to hand to Yosys.

A design is the files that the user names, those that they include, and the *neighbours* that were
found for what it lacked. A Yosys script can start a shell, so no name of the user's may go into
one. Files are copied under numbers, and folders are linked under numbers. A copy keeps each line of
its file in place, so that Yosys's messages can be traced back.
"""

import os
import re
from functools import cache, partial
from pathlib import Path

from dmmkit.automata.design import outside_brackets
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.neighbours import Neighbours, file_text, has_module
from dmmkit.formats.source import Source

# Words that promise a synthesizer something about a `case` or an `if`. Where the promise is false,
# synthesis differs from simulation, so they are taken out.
_PROMISES = re.compile(
    r"\b(?:(full|parallel)_case|(?:unique0?|priority)(?=\s+(?:case[xz]?|if)\b))\b"
)
# Yosys refuses to print real numbers, so such a call loses its arguments, which are the last group.
# Comments are matched too, so that a call inside one is passed over.
_PRINTING_REALS = re.compile(
    r"""(?sx) //[^\n]* | /\*.*?\*/
    | (\$(?:display|write)\s*\() ( \s*"[^"\n]*%[-0-9.]*[efg][^"\n]*"
      (?: [^();"] | \( (?: [^();"] | \([^();"]*\) )* \) )* ) (?=\))"""
)
# An x that is assigned is rewritten as 0, since an x from slang (a SystemVerilog reader in Yosys)
# means "no driver". The groups are all up to the digits, as in `= 4'b` or `= {4{1'b`, and the
# digits. A parameter may be a wildcard of `casex`, so it is matched only to be passed over.
_ASSIGNED_X = re.compile(
    r"\b(?:parameter|localparam)\b[^;]*"
    r"|((?<![=!<>])=\s*(?:\{[^;{}]*\{)?\d*'[sS]?[bodhBODH]?)([xX_]+)(?=[\s}]*;)"
)
# A file's name after `include, or in a macro that may stand there.
_INCLUDE = re.compile(r'(`include\s*|`define\s+\w+\s+(?="[^"\n]+\.s?vh?"))"([^"\n]+)"')


class Sources:
    """The files of the design in `source`, with its `neighbours`."""

    def __init__(self, source: Source, neighbours: Neighbours) -> None:
        self.source, self.neighbours = source, neighbours
        named = [source, *(Source(Path(path)) for path in source.design.sources)]
        texts = {each.path: each.text for each in named}
        # These neighbours define what was lacking. One may need another that was found after it.
        texts |= {path: file_text(path) for path in reversed(neighbours.defining)}
        # A file with no module holds macros or packages, which must come before their uses.
        self._paths = sorted(texts, key=lambda p: (has_module(texts[p]), "`define" not in texts[p]))
        self.names = list(map(self._copy_name, self._paths))
        """The copies that Yosys must read. They include the others."""
        self.given: dict[str, bytes | Path] = {}
        """The contents of each copy, and the target of each link, by its name."""
        self.user_names: dict[str, str] = {}
        """For each path by which Yosys knows a file or a folder, the user's name for it."""
        self.copies: dict[str, str] = {}
        """The text of each copy, by the path by which Yosys knows it."""
        self.cut_off: set[str] = set()
        """The names in the connections of the instances that were taken out, or `*` for all."""
        for path in self._paths:  # The list grows as included files are found.
            if path not in texts:
                texts[path] = file_text(path)
            self._copy(path, texts[path])
        for number, folder in enumerate(neighbours.folders):
            self._link(f"folder{number}", folder)
        self.text = source_text.without_comments("\n".join(texts[path] for path in self._paths))

        self.lines_in_modules = cache(
            lambda file: source_text.lines_in_modules(self.copies.get(file, ""))
        )
        """Gives the lines of a copy that lie in modules, by their numbers."""

    def short_name(self, file: str) -> str:
        """The user's name for a copy, without its folder."""
        return Path(self.user_names[file]).name

    @property
    def arguments(self) -> str:
        """What follows a command that reads Verilog."""
        includes = (f"-Ifolder{number}" for number in range(len(self.neighbours.folders)))
        return " ".join([*includes, *self.names])

    def _copy_name(self, path: Path) -> str:
        number = list(map(path.samefile, self._paths)).index(True)
        return f"{number}.sv" if path.suffix.lower() in (".sv", ".svh") else f"{number}.v"

    def _copy(self, path: Path, text: str) -> None:
        text = _PROMISES.sub(lambda promise: f"was_{promise[1]}" if promise[1] else "", text)
        text = _PRINTING_REALS.sub(_without_arguments, text)
        text = _ASSIGNED_X.sub(lambda x: x[1] + "0" * len(x[2]) if x[1] else x[0], text)
        text = _INCLUDE.sub(partial(self._redirected, path.parent), text)
        for module in self.neighbours.left_out:  # No file could supply these modules.
            text = self._without_instances(module, text)
        name = self._copy_name(path)
        # The directive makes Yosys look beside the real file for what $readmemh loads.
        beside = f"beside{Path(name).stem}"
        self.given[name] = f'`line 1 "{beside}/{name}" 0\n{text}\n'.encode()
        self.user_names[f"{beside}/{name}"], self.copies[f"{beside}/{name}"] = str(path), text
        self._link(beside, path.parent)

    def _link(self, name: str, folder: Path) -> None:
        self.given[name] = folder
        self.user_names[f"{name}/"] = str(folder / "_")[:-1]  # The current folder has no prefix.

    def _redirected(self, beside: Path, include: re.Match[str]) -> str:
        """Point an `include at the copy of its file. Yosys reports one that is not found."""
        directive, name = include.groups()
        places = (folder / name for folder in (beside, *self.neighbours.folders))
        path = next(filter(os.path.isfile, places), self.neighbours.included.get(name))
        if path is None:
            return include[0]
        if not any(map(path.samefile, self._paths)):
            self._paths.append(path)
        return f'{directive}"{self._copy_name(path)}"'

    def _without_instances(self, module: str, text: str) -> str:
        """Put an empty block in place of each instance of a module.

        An instance is the module's name, then a `#` or its own name and a bracket, and all up to a
        semicolon. A `defparam` goes too, if it sets parameters of such instances alone.
        """
        instance = rf"(?<![\w$.`]){re.escape(module)}(?:\s*#|\s+(?:[\w$]+|\\\S+)\s*[(\[])[^;]*;"
        code = source_text.with_comments_blank(text)
        statements = list(re.finditer(instance, code))
        names = {
            name for each in statements for name in re.findall(r"\w+", outside_brackets(each[0]))
        }
        for each in statements:  # A name after a dot and before a bracket is the module's own port.
            self.cut_off.update(
                re.findall(r"\b(?<![.$])[A-Za-z_]\w*|(?<=\.)\w+\b(?!\s*\()", each[0], re.ASCII)
            )
            if re.search(r"\.\s*\*", each[0]):  # `.*` may connect any signal.
                self.cut_off.add("*")
        for defparam in re.finditer(r"\bdefparam\b[^;]*;", code):
            owners = re.findall(r"(\w+)\s*\.\s*\w+\s*=", defparam[0])
            if owners and names.issuperset(owners):
                statements.append(defparam)
        for start, end in sorted((each.span() for each in statements), reverse=True):
            text = f"{text[:start]}initial begin end{_line_ends(text[start:end])}{text[end:]}"
        return text


def _without_arguments(call: re.Match[str]) -> str:
    """Have a call print nothing. A comment, which has no groups, stays as it is."""
    opening, arguments = call.groups()
    return f'{opening}""{_line_ends(arguments)}' if opening else call[0]


def _line_ends(text: str) -> str:
    """The line ends of a text, with their backslashes if it is in a macro."""
    return "".join(re.findall(r"\\?\n", text))
