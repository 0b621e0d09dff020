"""`Certificate`: a model, a machine, and the invariant that shows the one to compute the other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import FileError
from dmmkit.extraction.prove.checker.claims import FREE, MooreTable, Refusal, Whole, check_pairs
from dmmkit.extraction.prove.checker.recurrent import Boxes, Dynamics, check_boxes, dynamics_of
from dmmkit.extraction.prove.checker.windows import (
    Cases,
    DecisionDiagram,
    Window,
    Wiring,
    check_cases,
    window_of,
)
from dmmkit.models.computation import Arrays, Computation
from dmmkit.models.tensor_file import CERTIFICATE, TensorFile, grouped, prefixed, tensor_bytes
from dmmkit.support import files, memory, phrases

VERSION = 1
MALFORMED = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError
"""What arrays and headers that do not fit together raise."""


class Pairs(NamedTuple):
    states: Whole
    """A row for each state of the model, with a state of the machine that it may be in with it."""


_MACHINES = {"table": MooreTable, "function": DecisionDiagram, "wiring": Wiring}
_INVARIANTS = {"boxes": Boxes, "cases": Cases, "pairs": Pairs}
_REAL_FIELDS = ("low", "high", "centres", "scales", "shapes")


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """`dmmkit.save` writes it, and `dmmkit.verify` checks it."""

    alphabet: Alphabet
    classes: tuple[str, ...]
    """The names of the outputs, which the model and the machine give as positions."""
    model: Computation | MooreTable | None
    """None for a plugin that shows only bounds of its own, on which the proof then rests."""
    machine: MooreTable | DecisionDiagram | Wiring
    invariant: "Boxes | Cases | Pairs | tuple[Certificate, ...]"
    """With a wiring, a certificate for each output, which holds its network and its function."""

    @property
    def parts(self) -> tuple["Certificate", ...]:
        return tuple(each for each in self.invariant if isinstance(each, Certificate))

    def check(self, trusted: Dynamics | Window | None = None) -> None:
        """Raise a `Refusal` unless the checker agrees. `trusted` stands in for a missing model."""
        model, machine, invariant = self.model, self.machine, self.invariant
        memory.keep_freed_memory()
        if _leaves_open(machine):
            raise Refusal("the machine leaves open the output of a string that is not empty")
        if isinstance(model, Computation):
            if (model.alphabet, model.classes) != (self.alphabet, self.classes):
                raise Refusal("the network reads or gives other symbols than the machine")
            trusted = window_of(model) if model.step is None else dynamics_of(model)
        match trusted or model, machine, invariant:
            case Dynamics() as dynamics, MooreTable() as table, Boxes() as boxes:
                check_boxes(dynamics, table, boxes, _counter())
            case Window() as window, MooreTable() | DecisionDiagram(), Cases() as cases:
                check_cases(window, machine, cases, _counter())
            case MooreTable() as own, MooreTable() as table, Pairs(states):
                check_pairs(own, table.checked(len(self.alphabet)), states)
            case None, Wiring() as wiring, _ if self.parts:
                diagrams = [p.machine for p in self.parts if isinstance(p.machine, DecisionDiagram)]
                if len(diagrams) < len(self.parts):
                    raise Refusal("an output's machine is no function of a window")
                depth = max(int(each.delays.max()) + 1 for each in diagrams)
                wiring.check(len(self.alphabet[0]), len(diagrams), depth)
                for part in self.parts:
                    part.check()
            case _:
                raise Refusal("the invariant is of another kind than the model")

    def stored(self) -> tuple[dict[str, object], Arrays]:
        header: dict[str, object] = {"alphabet": self.alphabet, "classes": self.classes}
        header["machine"] = _kind(self.machine, _MACHINES)
        arrays = prefixed("machine.", _fields(self.machine))
        if isinstance(self.invariant, Boxes | Cases | Pairs):
            header["invariant"] = kind = _kind(self.invariant, _INVARIANTS)
            arrays |= prefixed(f"{kind}.", _fields(self.invariant))
        else:
            parts = [part.stored() for part in self.invariant]
            header["parts"] = [own for own, _ in parts]
            for number, (_, held) in enumerate(parts):
                arrays |= prefixed(f"part{number}.", held)
        if isinstance(self.model, Computation):
            header["network"], weights = self.model.stored()
            arrays |= prefixed("network.", weights)
        elif self.model is not None:
            arrays |= prefixed("automaton.", _fields(self.model))
        return header, arrays

    @classmethod
    def restored(cls, header: Mapping, arrays: Arrays) -> "Certificate":
        model: Computation | MooreTable | None = None
        if "network" in header:
            model = Computation.restored(header["network"], grouped("network.", arrays))
        elif own := _typed(grouped("automaton.", arrays)):
            model = MooreTable(**own)
        parts = enumerate(header.get("parts", ()))
        proofs = tuple(cls.restored(part, grouped(f"part{n}.", arrays)) for n, part in parts)
        kind = None if proofs else header["invariant"]
        return cls(
            tuple(map(str, header["alphabet"])),
            tuple(map(str, header["classes"])),
            model,
            _MACHINES[header["machine"]](**_typed(grouped("machine.", arrays))),
            proofs if kind is None else _INVARIANTS[kind](**_typed(grouped(f"{kind}.", arrays))),
        )

    def file_bytes(self) -> bytes:
        header, arrays = self.stored()
        return tensor_bytes(CERTIFICATE, {"version": VERSION, **header}, arrays)

    @property
    def subject(self) -> str:
        if isinstance(self.model, Computation):
            return self.model.title
        if self.parts:
            return f"{self.parts[0].subject} for each output, wired to the signals"
        if self.model is None:
            return "a model that gives its own bounds"
        return f"an automaton of {phrases.counted(len(self.model.outputs), 'state')}"

    def __repr__(self) -> str:
        return f"<Certificate for {self.subject}>"


def read_certificate(path: files.PathLike) -> tuple[Mapping, Arrays]:
    file = TensorFile(path, files.read_bytes(path))
    if (header := file.header(CERTIFICATE, VERSION)) is None:
        raise FileError(
            f"{path} is not a certificate. `dmmkit prove -o FILE` and `dmmkit extract "
            "--certificate FILE` write one."
        )
    return header, file.arrays()


def _kind(part: object, kinds: Mapping[str, type]) -> str:
    return next(name for name, kind in kinds.items() if isinstance(part, kind))


def _leaves_open(machine: MooreTable | DecisionDiagram | Wiring) -> bool:
    """The checker passes over an open output, which only a Mealy machine's start may have."""
    if isinstance(machine, MooreTable):
        return FREE in machine.outputs[machine.transitions]
    return isinstance(machine, DecisionDiagram) and FREE in machine.children


def _fields(part: MooreTable | DecisionDiagram | Wiring | Boxes | Cases | Pairs) -> Arrays:
    given = {name: array for name, array in part._asdict().items() if array is not None}
    return {n: a if n in _REAL_FIELDS else a.astype(np.int32) for n, a in given.items()}


def _typed(arrays: Arrays) -> dict[str, np.ndarray]:
    return {
        name: array.astype(float if name in _REAL_FIELDS else np.int64, casting="safe")
        for name, array in arrays.items()
    }


def _counter() -> Callable[[float], None]:
    """A few bytes can describe a tree of any size."""
    done, most = 0.0, limits.CHECK_WORK.value

    def spend(work: float) -> None:
        nonlocal done
        if (done := done + work) > most:
            raise limits.CHECK_WORK.error("Checking the certificate takes too many steps")

    return spend
