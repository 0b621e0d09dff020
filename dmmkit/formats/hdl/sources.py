"""Gathering the files of a Verilog design, as copies that are safe to hand to Yosys.

A design is the files that the user names, those that they include, and the *neighbours*: files in
the same folders that define a module or a package which the design lacks. A Yosys script can start
a shell, so no name of the user's may go into one. Files are copied under numbers, and folders are
linked under numbers.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from dmmkit.errors import FileError
from dmmkit.formats.hdl import source_text
from dmmkit.formats.source import Source
from dmmkit.support import files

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
# A file's name after `include, or in a macro that may stand there.
_INCLUDE = re.compile(r'(`include\s*|`define\s+\w+\s+(?="[^"\n]+\.s?vh?"))"([^"\n]+)"')


class Sources:
    """The files of the design in `source`, with some `neighbours` added."""

    def __init__(self, source: Source, neighbours: list[Path]) -> None:
        self.source, self.neighbours = source, neighbours
        named = [source, *(Source(Path(path)) for path in source.design.sources)]
        self.folders = [*(each.path.parent for each in named), *map(Path, source.design.includes)]
        if missing := [folder for folder in self.folders if not folder.is_dir()]:
            raise FileError(f"There is no folder {missing[0]} to include files from.")
        texts = {each.path: each.text for each in named}
        texts |= {path: _text(path) for path in neighbours}
        # A file with no module holds macros or packages, which must come before their uses.
        self._paths = sorted(
            texts, key=lambda p: (_has_module(texts[p]), "`define" not in texts[p])
        )
        self.names = list(map(self._copy_name, self._paths))
        """The copies that Yosys must read. They include the others."""
        self.given: dict[str, bytes | Path] = {}
        """The contents of each copy, and the target of each link, by its name."""
        self.user_names: dict[str, str] = {}
        """For each path by which Yosys knows a file or a folder, the user's name for it."""
        for path in self._paths:  # The list grows as included files are found.
            if path not in texts:
                texts[path] = _text(path)
            self._copy(path, texts[path])
        for n, folder in enumerate(self.folders):
            self._link(f"folder{n}", folder)
        self.text = source_text.without_comments("\n".join(map(texts.__getitem__, self._paths)))

    @property
    def arguments(self) -> str:
        """What follows a command that reads Verilog."""
        return " ".join([*(f"-Ifolder{n}" for n in range(len(self.folders))), *self.names])

    def _copy_name(self, path: Path) -> str:
        number = list(map(path.samefile, self._paths)).index(True)
        return f"{number}.sv" if path.suffix.lower() == ".sv" else f"{number}.v"

    def _copy(self, path: Path, text: str) -> None:
        text = _PROMISES.sub(lambda promise: f"was_{promise[1]}" if promise[1] else "", text)
        text = _PRINTING_REALS.sub(_without_arguments, text)
        text = _INCLUDE.sub(partial(self._redirected, path.parent), text)
        name = self._copy_name(path)
        # The directive makes Yosys look beside the real file for what $readmemh loads.
        beside = f"beside{Path(name).stem}"
        self.given[name] = f'`line 1 "{beside}/{name}" 0\n{text}\n'.encode()
        self.user_names[f"{beside}/{name}"] = str(path)
        self._link(beside, path.parent)

    def _link(self, name: str, folder: Path) -> None:
        self.given[name] = folder
        self.user_names[f"{name}/"] = str(folder / "_")[:-1]  # The current folder has no prefix.

    def _redirected(self, beside: Path, include: re.Match[str]) -> str:
        """Point an `include at the copy of its file. Yosys reports one that is not found."""
        places = (folder / include[2] for folder in (beside, *self.folders))
        if (path := next(filter(os.path.isfile, places), None)) is None:
            return include[0]
        if not any(map(path.samefile, self._paths)):
            self._paths.append(path)
        return f'{include[1]}"{self._copy_name(path)}"'

    def completed(self, missing: str) -> "Sources | None":
        """Add the neighbour that defines a `missing` name, and in turn those that it uses."""
        defining, added = self._definitions_nearby(), list[Path]()
        if len(rivals := defining.get(missing, [])) > 1:
            listed = " and ".join(map(str, rivals))
            raise self.source.error(f"{missing} is defined in {listed}. Pick one with --source.")
        known, waiting = source_text.definitions(self.text), [missing]
        for name in waiting:  # The list grows, which spares a run of Yosys for each file.
            found = defining.get(name, [])
            if len(found) == 1 and name not in known:
                added += found
                text = source_text.without_comments(_text(found[0]))
                known |= source_text.definitions(text)
                waiting += source_text.used_names(text)
        return Sources(self.source, self.neighbours + added) if added else None

    def _definitions_nearby(self) -> dict[str, list[Path]]:
        """The unread files that define each name. One that bears the name outranks the others."""
        nearby = {path.resolve(): path for each in self.folders for path in sorted(each.iterdir())}
        read, found = {path.resolve() for path in self._paths}, defaultdict(list)
        for real, path in nearby.items():
            if path.suffix.lower() in (".v", ".sv") and real.is_file() and real not in read:
                with suppress(FileError):  # An unreadable file may be no part of the design.
                    for name in source_text.definitions(source_text.without_comments(_text(path))):
                        found[name].append(path)
        return {name: [p for p in each if p.stem == name] or each for name, each in found.items()}


def _without_arguments(call: re.Match[str]) -> str:
    """Have a call print nothing. Its line ends stay, with their backslashes if in a macro."""
    return call[1] + '""' + "".join(re.findall(r"\\?\n", call[2])) if call[1] else call[0]


def _text(path: Path) -> str:
    return files.read_bytes(path).decode("utf-8-sig", errors="replace")


def _has_module(text: str) -> bool:
    return bool(source_text.modules(source_text.without_comments(text)))
