"""dmmkit's own file: one JSON object, with a version and a kind. Equal machines give equal bytes.

Each machine is written in the lowest version that can hold it. The fields of the larger kinds are
in `json_states`, `json_function` and `json_netlist`. `five_parts` reads JSON that is not ours.
"""

import json
from contextlib import suppress

import numpy as np

from dmmkit.automata.machine import KIND_TITLES, Machine
from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.errors import MachineError
from dmmkit.formats import json_function, json_netlist, json_states
from dmmkit.formats.functions.formula import equations_text
from dmmkit.formats.json_fields import Fields, field, list_in
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states import five_parts
from dmmkit.formats.values import as_states
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse

FORMAT, VERSIONS = "dmmkit-machine", (1, 2, 3)
_KINDS = (*KIND_TITLES, "function", "circuit", "netlist", "combinational", "probabilistic")


def write(machine: Machine, target: Target) -> str:
    return _text({"format": FORMAT, **_fields_of(machine)}) + "\n"


def _fields_of(machine: Machine) -> Fields:
    if isinstance(machine, MappingFunction):
        return {"version": 1, "kind": "function", **json_function.fields_of(machine)}
    if isinstance(machine, Combinational):
        outputs = {name: json_function.fields_of(each) for name, each in machine.functions.items()}
        return {"version": 2, "kind": "combinational", "inputs": machine.inputs, "outputs": outputs}
    if isinstance(machine, Circuit):
        if machine.design is None:  # Equations cannot hold a hardware file's ports and clock.
            with suppress(Unfit):  # Nor can they hold every name.
                return {"version": 2, "kind": "circuit", "equations": equations_text(machine, "; ")}
        return {"version": 3, "kind": "netlist", **json_netlist.fields_of(machine)}
    if isinstance(machine, ProbabilisticAutomaton):
        return _probabilistic_fields(machine)
    return json_states.fields_of(as_states(machine))


def _text(value: object, indent: str = "") -> str:
    """JSON with a line for each key, however long its list."""
    if not (isinstance(value, dict) and value):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    lines = [f"{indent}  {_text(key)}: {_text(each, indent + '  ')}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _probabilistic_fields(machine: ProbabilisticAutomaton) -> Fields:
    """Tables with a row for each state and a column for each symbol.

    `probabilities` and `seen` (the steps that the log had) have a last column for stopping.
    `held_out` pairs each anomaly score with the number of held-out strings that had it.
    """
    fields: Fields = {"version": 3, "kind": "probabilistic", "alphabet": machine.alphabet}
    if machine.given_names is not None:
        fields["names"] = machine.names[: machine.written_states]
    fields |= {"start": machine.start, "next": machine.targets}
    fields |= {"probabilities": machine.probabilities, "seen": machine.seen.astype(int)}
    return fields | {"held_out": sorted(machine.held_out.items())}


def read(source: Source) -> Machine:
    try:
        fields = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg.lower()}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON nests too deeply, or a number is too long.") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        return five_parts.machine(fields, source)
    if (version := field(fields, "version", int)) not in VERSIONS:
        raise source.error(
            f"the file has version {shown(version)}, and this dmmkit reads up to {VERSIONS[-1]}. "
            "A newer dmmkit may read it."
        )
    match kind := field(fields, "kind", str):
        case "function":
            return json_function.function_of(fields)
        case "circuit":
            # A saved register has an equation of its own, so any other name is an input.
            return parse(field(fields, "equations", str), infer_flip_flops=False)
        case "netlist":
            return json_netlist.circuit_of(fields)
        case "probabilistic":
            return ProbabilisticAutomaton(
                list_in(fields, "next", list),
                list_in(fields, "probabilities", list),
                field(fields, "start", int),
                list_in(fields, "alphabet", str),
                names=list_in(fields, "names", str) if "names" in fields else None,
                seen=fields.get("seen"),
                held_out=fields.get("held_out", ()),
            )
        case "combinational":
            outputs = field(fields, "outputs", dict)
            functions = {
                name: json_function.function_of(field(outputs, name, dict)) for name in outputs
            }
            return Combinational(list_in(fields, "inputs", str), functions)
        case "dfa" | "nfa" | "moore" | "mealy" | "events":
            return json_states.machine_of(fields, kind, source)
    raise MachineError(f'"kind" must be one of {", ".join(_KINDS)}, not {shown(kind)}.')
