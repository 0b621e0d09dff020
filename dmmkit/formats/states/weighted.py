"""Writing a probabilistic automaton as DOT and as weighted AT&T text.

Its tables have a row for each state, a column for each symbol, and a last column for stopping.
`seen` marks the steps of its *plain* automaton: a learned machine leaves out those its log lacked.
"""

import math

import numpy as np

from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.formats.source import Target
from dmmkit.formats.states import att
from dmmkit.formats.states.dot_text import escape, machine_attributes


def write(machine: ProbabilisticAutomaton, target: Target) -> str:
    return _dot_text(machine) if target.format == "dot" else _att_text(machine, target)


def _dot_text(machine: ProbabilisticAutomaton) -> str:
    """The plain automaton, as which the file reads back, with probabilities as outer labels."""
    lines = ["digraph machine {", machine_attributes("dfa", machine.alphabet), "rankdir=LR;"]
    for state, (*chances, stop) in enumerate(machine.probabilities.tolist()):
        look = "shape=doublecircle" if machine.accepting[state] else "shape=circle"
        if machine.seen[state, -1]:
            look += f', xlabel="stop {stop:.3g}", probability="{stop!r}"'
        lines.append(f's{state} [label="{escape(machine.name(state))}", {look}];')
        for code in np.flatnonzero(machine.seen[state, :-1]):
            label, chance = escape(machine.alphabet[code]), chances[code]
            look = f'label="{label}", xlabel="{chance:.3g}", probability="{chance!r}"'
            lines.append(f"s{state} -> s{machine.targets[state, code]} [{look}];")
    lines += ['__start0 [label="", shape=none];', f"__start0 -> s{machine.start};", "}\n"]
    return "\n".join(lines)


def _att_text(machine: ProbabilisticAutomaton, target: Target) -> str:
    """Every possible step, weighted by minus the log of its probability, as OpenFst's arcs are."""
    labels, lines = att.written_labels(machine.alphabet, target), []
    # The state on the first line is the start.
    for state in sorted(range(machine.written_states), key=lambda state: state != machine.start):
        *chances, stop = machine.probabilities[state].tolist()
        for label, to, chance in zip(labels, machine.targets[state], chances, strict=False):
            if chance:
                lines.append(f"{state}\t{to}\t{label}\t{label}\t{abs(math.log(chance))!r}\n")
        if stop or not machine.stops:  # If no state ever stops, each is final with the weight 0.
            lines.append(f"{state}\t{abs(math.log(stop or 1))!r}\n")
    return "".join(lines)
