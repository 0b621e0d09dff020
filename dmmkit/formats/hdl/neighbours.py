"""Finding the files that a Verilog design needs, and that the user did not name.

A *neighbour* is a file that defines a module, an interface, a package or a macro which the design
lacks, or that an `include names. It is sought in the folders of the design's own files, and then in
the git repository that holds the design. It is taken only if no different file fits as well.

A module that cannot be supplied is *left out*. The whole design is then refused, but the machine of
one register can still be read, with the module's outputs as free inputs. The caller runs Yosys,
passes what it reports missing to an `add_` or `leave_` method, and runs it again if that says True.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from dmmkit.errors import FileError
from dmmkit.formats.hdl import source_text
from dmmkit.formats.source import Source
from dmmkit.support import files

_SUFFIXES = ".v", ".sv", ".vh", ".svh"
_MOST_FILES = 50_000  # A larger repository is not searched, as that would take many seconds.
_LARGEST_FILE = 2**20  # In bytes. A larger file elsewhere in a repository is a generated netlist.


class Neighbours:
    """What has been added to the design in `source` so far, and what has been left out of it."""

    def __init__(self, source: Source) -> None:
        self._source, options = source, source.design
        self._own_files = [source.path, *map(Path, options.sources)]
        self.folders = [*(path.parent for path in self._own_files), *map(Path, options.includes)]
        """The folders of the files that the user named, and those of `--include`."""
        if missing := [folder for folder in self.folders if not folder.is_dir()]:
            raise FileError(f"There is no folder {missing[0]} to include files from.")
        self.defining: list[Path] = []
        """The files that were added for what they define."""
        self.included: dict[str, Path] = {}
        """The files that were found for an `include, by the name that it gives."""
        self.left_out: list[str] = []
        """The modules whose instances must be taken out of the text."""
        self.gap = ""
        """If modules are left out, the sentence that says why."""
        self._takes_modules = True  # False once the added modules have been given up.
        self._defined_in = cache(lambda folder: self._definitions(sorted(folder.iterdir())))

    @property
    def names(self) -> list[str]:
        """The path of each neighbour, from the design's own folder."""
        added = [*self.defining, *self.included.values()]
        return [os.path.relpath(path, self._source.path.parent) for path in added]

    def add_included(self, name: str) -> bool:
        """Find the file that an `include names, and return whether there is just one."""
        ending = tuple(part for part in Path(name).parts if part != "..")
        found = _distinct(p for p in self._repository if p.parts[-len(ending) :] == ending)
        if len(found) != 1 or name in self.included:
            return False
        self.included[name] = found[0]
        return True

    def add_definition(self, name: str, design_text: str) -> bool:
        """Add the file that defines a name, and in turn those that it uses. Return whether any."""
        known, waiting, before = source_text.definitions(design_text), [name], len(self.defining)
        for wanted in waiting:  # The list grows, which spares a run of Yosys for each file.
            # A name that a neighbour seems to use may be no module, so it gets no wider search.
            found = self._files_defining(wanted, in_repository=wanted == name)
            if len(found) == 1 and wanted not in known:
                text = source_text.without_comments(file_text(found[0]))
                if self._takes_modules or not source_text.modules(text):
                    self.defining += found
                    known |= source_text.definitions(text)
                    waiting += source_text.used_names(text)
        return len(self.defining) > before

    def rivals(self, name: str) -> str:
        """If several files define a name, the sentence that asks the user to choose."""
        if len(found := self._files_defining(name, in_repository=True)) < 2:
            return ""
        return f"{name} is defined in {' and '.join(map(str, found))}. Pick one with --source."

    def leave_out(self, module: str) -> bool:
        """Go on without a module, and return whether it was still in."""
        if module in self.left_out:
            return False
        self.left_out.append(module)
        missing = f"the module {module} is missing. Add its file with --source."
        self.gap = self.gap or self.rivals(module) or missing
        return True

    def leave_out_added_modules(self, cause: str) -> bool:
        """Go on without the neighbours that hold modules, and return whether there were any."""
        kept = [path for path in self.defining if not has_module(file_text(path))]
        if kept == self.defining:
            return False
        self.defining, self._takes_modules = kept, False
        self.gap = f"it cannot be read with its submodules: {cause}"
        return True

    def _files_defining(self, name: str, in_repository: bool) -> list[Path]:
        """The files that define a name in the design's folders, or else in its repository."""
        found = self._in_folders(name, self.folders)
        if found:  # A neighbour from elsewhere may mean the file beside itself.
            found += self._in_folders(name, (path.parent for path in self.defining))
        elif in_repository:
            found = self._defined_in_repository.get(name, [])
        return _distinct(found)

    def _in_folders(self, name: str, folders: Iterable[Path]) -> list[Path]:
        found = []
        for folder in dict.fromkeys(folders):
            in_folder = self._defined_in(folder).get(name, [])
            # In one folder, a file that bears the name outranks the others.
            found += [path for path in in_folder if path.stem == name] or in_folder
        return found

    @cached_property
    def _defined_in_repository(self) -> dict[str, list[Path]]:
        return self._definitions(p for p in self._repository if p.stat().st_size <= _LARGEST_FILE)

    def _definitions(self, paths: Iterable[Path]) -> dict[str, list[Path]]:
        """For each name that these files define, those that do. The user's own are passed over."""
        found = defaultdict(list)
        for path in paths:
            is_verilog = path.suffix.lower() in _SUFFIXES and path.is_file()
            if is_verilog and not any(map(path.samefile, self._own_files)):
                with suppress(FileError):  # An unreadable file may be no part of the design.
                    text = source_text.without_comments(file_text(path))
                    for name in source_text.definitions(text):
                        found[name].append(path)
        return found

    @cached_property
    def _repository(self) -> list[Path]:
        """The files of the git repository that holds the design, if one does."""
        path = self._source.path.resolve()
        root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
        found = list(islice(_visible_files(root), _MOST_FILES + 1)) if root else []
        return sorted(found) if len(found) <= _MOST_FILES else []


def _visible_files(root: Path) -> Iterator[Path]:
    """Yield the files under a folder, but for those in hidden folders such as `.git`."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


def _distinct(paths: Iterable[Path]) -> list[Path]:
    """Keep the first of any files that have the same text."""
    by_text: dict[str, Path] = {}
    for path in paths:
        by_text.setdefault(file_text(path), path)
    return list(by_text.values())


def file_text(path: Path) -> str:
    return files.read_bytes(path).decode("utf-8-sig", errors="replace")


def has_module(text: str) -> bool:
    return bool(source_text.modules(source_text.without_comments(text)))
