"""The named wires in Yosys's JSON listing of a module.

A wire lists its bits from the least significant. Each is the number of a *net*, or else one of the
constants "0", "1", "x" and "z". Several wires may hold the same net, under different names.
"""

from typing import Any

Json = dict[str, Any]
Bit = int | str


def by_preference(module: Json) -> dict[str, Json]:
    """The wires that the source names, with the best names first: ports, then the least nested."""
    wires = {name: wire for name, wire in module["netnames"].items() if not wire["hide_name"]}
    order = sorted(wires, key=lambda name: (name not in module["ports"], name.count(".")))
    return {name: wires[name] for name in order}


def named_bits(name: str, wire: Json) -> dict[str, Bit]:
    """Each bit of a wire under its own name, such as `count[3]`, from the most significant."""
    if len(wire["bits"]) == 1:
        return {name: wire["bits"][0]}
    pairs = zip(reversed(indices_of(wire)), reversed(wire["bits"]), strict=True)
    return {f"{name}[{index}]": bit for index, bit in pairs}


def indices_of(wire: Json) -> range:
    """The indices that the source gives to a wire's bits, from the least significant."""
    lowest = wire.get("offset", 0)
    indices = range(lowest, lowest + len(wire["bits"]))
    return indices[::-1] if wire.get("upto") else indices  # `upto` marks a range such as [0:7].


def parameter_value(wire: Json) -> int | None:
    """Yosys gives each parameter a wire that holds its value. Other wires give None."""
    if "parameter" not in wire["attributes"] and "localparam" not in wire["attributes"]:
        return None
    return sum((bit == "1") << place for place, bit in enumerate(wire["bits"]))
