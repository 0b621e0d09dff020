"""`Certificate`: a model, a machine, and the invariant that shows the one to compute the other.

This module hands a certificate to the right part of the checker, and converts it to and from a
file's JSON header and named arrays. A file is accepted only if writing the certificate again would
give the same header and arrays, so nothing in it is ignored or read loosely.

A recurrent network has a `step`, and its invariant is `Boxes` of hidden states. A network with none
reads only its last few symbols, and its invariant is `Cases`: trees that split on those symbols.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.checker.claims import FREE, Integers, MooreTable, check_pairs, require
from dmmkit.checker.recurrent import Boxes, Dynamics, check_boxes, dynamics_of
from dmmkit.checker.windows import Cases, DecisionDiagram, Window, Wiring, check_cases, window_of
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.errors import FileError
from dmmkit.models import computation
from dmmkit.models.computation import Arrays, Computation
from dmmkit.models.tensor_file import CERTIFICATE, TensorFile, grouped, prefixed, tensor_bytes
from dmmkit.support import files, memory, phrases

VERSION = 2
"""Version 2 added kinds of operation. A file of version 1 is read in the same way."""
MALFORMED = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError
"""What arrays and headers that do not fit together raise."""


class Pairs(NamedTuple):
    """The invariant for a model that is an automaton."""

    states: Integers
    """A row for each state of the model and state of the machine that one string reaches."""


_MACHINES = {"table": MooreTable, "function": DecisionDiagram, "wiring": Wiring}
_INVARIANTS = {"boxes": Boxes, "cases": Cases, "pairs": Pairs}
_KINDS = {kind: name for name, kind in (*_MACHINES.items(), *_INVARIANTS.items())}
_REAL_FIELDS = ("low", "high", "centres", "scales", "shapes")
"""All other arrays of machines and invariants hold integers."""


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A proof that a model computes a machine on every string, which holds both of them.

    A `proved` result has one. `dmmkit.save` writes it, and `dmmkit.verify` checks it.

    Attributes
    ----------
    alphabet, classes : tuple of str
        The symbols and the outputs. The arrays below give both as positions in these.
    model : Computation, MooreTable or None
        The network or the automaton. None stands for a model that shows only bounds of its own,
        on which the proof then rests, or for networks that are wired together.
    machine : MooreTable, DecisionDiagram or Wiring
        The machine: a table, a function of the last symbols, or the wires of a circuit.
    invariant : Boxes, Cases, Pairs or tuple of Certificate
        What the checker confirms. With a wiring, it is a certificate for each output bit.

    Examples
    --------
    >>> dmmkit.prove(dmmkit.machine("regex:(10)*"), "tomita-2").certificate
    <Certificate for an automaton of 3 states>
    """

    alphabet: Alphabet
    classes: tuple[str, ...]
    model: Computation | MooreTable | None
    machine: MooreTable | DecisionDiagram | Wiring
    invariant: "Boxes | Cases | Pairs | tuple[Certificate, ...]"

    @property
    def parts(self) -> tuple["Certificate", ...]:
        """The certificate of each output bit, if the networks are wired together."""
        # Any other invariant is a tuple of arrays, and so gives no parts.
        return tuple(each for each in self.invariant if isinstance(each, Certificate))

    @property
    def subject(self) -> str:
        """What the model is, in words that come from its arrays and not from its title."""
        if self.parts:
            return f"{phrases.counted(len(self.parts), 'network')} wired to the signals"
        if self.model is None:
            return "a model that gives its own bounds"
        if isinstance(self.model, MooreTable):
            return f"an automaton of {phrases.counted(len(self.model.outputs), 'state')}"
        _, arrays = computation.stored(self.model)
        size = phrases.counted(sum(array.size for array in arrays.values()), "stored number")
        if self.model.step is not None:
            return f"a recurrent network of {size}"
        precision = " in float64" if self.model.double else ""
        return f"a network of {size}{precision} that reads a window of {self.model.depth}"

    def check(self, trusted: Dynamics | Window | None = None) -> None:
        """Put the certificate to the checker. `dmmkit.verify` does this and reports the result.

        Parameters
        ----------
        trusted : Dynamics or Window, optional
            The model's own bounds, if the certificate holds no model.

        Raises
        ------
        Refusal
            If it does not prove its claim.

        Examples
        --------
        >>> proof = dmmkit.prove(dmmkit.machine("regex:(10)*"), "tomita-2").certificate
        >>> proof.check()
        """
        model, machine, invariant = self.model, self.machine, self.invariant
        memory.keep_freed_memory()  # This hint to the allocator only saves time.
        for names in (self.alphabet, self.classes):
            require(len(set(names)) == len(names), "two symbols or two outputs have one name")
        if isinstance(machine, Wiring):
            return self._check_wired(machine)
        sizes = len(self.alphabet), len(self.classes)
        machine.check(*sizes)
        # The checker passes over a free output, which only a Mealy machine's start may have.
        if isinstance(machine, MooreTable):
            after_a_symbol = machine.outputs[machine.transitions]
        else:  # A decision diagram keeps the outputs of its leaves among its children.
            after_a_symbol = machine.children
        require(after_a_symbol != FREE, "the machine leaves a string's output unspecified")
        if isinstance(model, Computation):
            same = (model.alphabet, model.classes) == (self.alphabet, self.classes)
            require(same, "the network reads or gives other symbols than the machine")
            trusted = window_of(model) if model.step is None else dynamics_of(model)
        match trusted or model, machine, invariant:
            case Dynamics() as dynamics, MooreTable() as table, Boxes() as boxes:
                check_boxes(dynamics, table, boxes, _work_counter())
            case Window() as window, _, Cases() as cases:
                check_cases(window, machine, cases, _work_counter())
            case MooreTable() as own, MooreTable() as table, Pairs(states):
                own.check(*sizes)
                check_pairs(own, table, states)
            case _:
                require(False, "the invariant is of another kind than the model")

    def _check_wired(self, wiring: Wiring) -> None:
        parts = self.parts
        require(self.model is None and len(parts) > 0, "a wiring needs a proof for each output")
        n_inputs = (len(self.alphabet) - 1).bit_length()
        require(
            _are_bit_strings(self.alphabet, n_inputs)
            and _are_bit_strings(self.classes, len(parts)),
            "a wiring's symbols and outputs are not the strings of its bits",
        )
        diagrams = [part.machine for part in parts if isinstance(part.machine, DecisionDiagram)]
        are_binary = all(part.alphabet == part.classes == BINARY for part in parts)
        require(len(diagrams) == len(parts) and are_binary, "an output is no function of bits")
        for part in parts:
            part.check()
        depth = max((int(each.delays.max()) + 1 for each in diagrams), default=0)
        wiring.check(n_inputs, len(parts), depth)

    def file_bytes(self) -> bytes:
        """Internal: the content of the safetensors file that `dmmkit.save` writes."""
        header, arrays = _stored(self)
        return tensor_bytes(CERTIFICATE, {"version": VERSION, **header}, arrays)

    def __repr__(self) -> str:
        return f"<Certificate for {self.subject}>"


def _are_bit_strings(names: tuple[str, ...], width: int) -> bool:
    """Whether these are all the strings of so many bits, in counting order."""
    counting = tuple(format(number, f"0{width}b") for number in range(len(names)))
    return len(names) == 2**width and names == counting


def read_certificate(path: files.PathLike) -> tuple[Mapping, Arrays]:
    file = TensorFile(path, files.read_bytes(path))
    if (header := file.header(CERTIFICATE, VERSION)) is None:
        raise FileError(
            f"{path} is not a certificate. `dmmkit prove -o FILE` and `dmmkit extract "
            "--certificate FILE` write one."
        )
    return header, file.arrays()


def restored(header: Mapping, arrays: Arrays) -> Certificate:
    """The certificate that a file holds. Malformed contents raise one of `MALFORMED`."""
    certificate = _restored(header, arrays)
    own_header, own_arrays = _stored(certificate)
    if json.loads(json.dumps(own_header)) | {"version": header["version"]} != header:
        raise ValueError("its header has a field that is unknown or of the wrong type")
    same = (np.array_equal(own_arrays[key], each) for key, each in arrays.items())
    if own_arrays.keys() != arrays.keys() or not all(same):
        raise ValueError("it has an array that is unknown, or that holds the wrong kind of number")
    return certificate


def _restored(header: Mapping, arrays: Arrays) -> Certificate:
    def fields(prefix: str) -> dict[str, np.ndarray]:
        return {
            name: array.astype(float if name in _REAL_FIELDS else np.int64, casting="safe")
            for name, array in grouped(f"{prefix}.", arrays).items()
        }

    model: Computation | MooreTable | None = None
    if "network" in header:
        model = computation.restored(header["network"], grouped("network.", arrays))
    elif table := fields("automaton"):
        model = MooreTable(**table)
    if "parts" in header:
        parts = enumerate(header["parts"])
        invariant = tuple(_restored(part, grouped(f"part{n}.", arrays)) for n, part in parts)
    else:
        invariant = _INVARIANTS[header["invariant"]](**fields(header["invariant"]))
    alphabet, classes = (tuple(map(str, header[key])) for key in ("alphabet", "classes"))
    machine = _MACHINES[header["machine"]](**fields("machine"))
    return Certificate(alphabet, classes, model, machine, invariant)


def _stored(certificate: Certificate) -> tuple[dict[str, object], Arrays]:
    model, machine, invariant = certificate.model, certificate.machine, certificate.invariant
    header: dict[str, object] = {"alphabet": certificate.alphabet, "classes": certificate.classes}
    header["machine"] = _KINDS[type(machine)]
    arrays = prefixed("machine.", _fields(machine))
    if isinstance(invariant, Boxes | Cases | Pairs):
        header["invariant"] = kind = _KINDS[type(invariant)]
        arrays |= prefixed(f"{kind}.", _fields(invariant))
    else:
        parts = [_stored(part) for part in invariant]
        header["parts"] = [own for own, _ in parts]
        for number, (_, held) in enumerate(parts):
            arrays |= prefixed(f"part{number}.", held)
    if isinstance(model, Computation):
        header["network"], weights = computation.stored(model)
        arrays |= prefixed("network.", weights)
    elif model is not None:
        arrays |= prefixed("automaton.", _fields(model))
    return header, arrays


def _fields(part: MooreTable | DecisionDiagram | Wiring | Boxes | Cases | Pairs) -> Arrays:
    return {
        name: array if name in _REAL_FIELDS else array.astype(np.int32)
        for name, array in part._asdict().items()
        if array is not None
    }


def _work_counter() -> Callable[[float], None]:
    """A limit on the work of a check, since a few bytes can describe a tree of any size."""
    done, most = 0.0, limits.CHECK_WORK.value

    def spend(work: float) -> None:
        nonlocal done
        if (done := done + work) > most:
            raise limits.CHECK_WORK.error("Checking the certificate takes too many steps")

    return spend
