"""Each guard of the checker has a forged certificate that it stops, and that no other guard does.

A guard is a call of `require`, and is known by its reason. Each forgery is checked twice: as it
is, and with its one guard removed. It must then pass, unless its arrays are of such a shape that
the checker cannot go on at all.
"""

import ast
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import dmmkit
from dmmkit import Computation, Program
from dmmkit.checker import (
    claims,
    networks,
    operations,
    recurrent,
    windows,
    zonotopes,
)
from dmmkit.checker.claims import FOREIGN, FREE, MooreTable, Refusal
from dmmkit.checker.recurrent import Boxes, trusted_dynamics
from dmmkit.checker.windows import Cases, DecisionDiagram, Wiring
from dmmkit.extraction.prove import certificate as certificate_module
from dmmkit.extraction.prove.certificate import MALFORMED, Certificate, Pairs, read_certificate

GUARDED = claims, networks, operations, recurrent, windows, zonotopes, certificate_module
SAVED = Path(__file__).parent / "version-1"
BITS, HUGE = ("0", "1"), 2.0**51


def of(kind, *fields):
    return kind(*map(np.array, fields))


def program(inputs, *lines, results=None):
    """Each line is an operator, its sources, and its arrays. The last vector is the result."""
    made = Program(inputs)
    for operator, sources, *arrays in lines:
        made.add(operator, *sources, arrays=arrays)
    return made.giving(*results or [inputs + len(lines) - 1])


def constant(*values):
    return "lookup", [], [values, values]


def changed(made, **fields):
    """The program, with these fields of its last operation changed."""
    made.operations[-1] = made.operations[-1]._replace(**fields)
    return made


EVERYTHING = of(MooreTable, [[0, 0]], [1])
ENDS_IN_1 = of(MooreTable, [[0, 1], [0, 1]], [0, 1])
BOX = of(Boxes, [[0.5]], [[2.0]], [0], [[-1, -1]])
LAST_SYMBOL = "lookup", [], [[-1], [1]]


def recurrence(machine=EVERYTHING, boxes=BOX, **fields):
    """Unless it is changed, a network whose one unit is always 1, and accepts everything."""
    parts = {"start": program(0, constant(1)), "step": program(1, constant(1))}
    network = Computation(**{"alphabet": BITS, "output": program(1), **parts, **fields})
    return Certificate(network.alphabet, network.classes, network, machine, boxes)


def computing(*lines):
    """The same, with operations in its step whose results are not used."""
    return recurrence(step=program(1, *lines, constant(1)))


def stepping(line, **fields):
    return recurrence(step=program(1, line), **fields)


DIAGRAM = of(DecisionDiagram, [-1, -1, 0], [[0, 0], [1, 1], [0, 1]], [2], [0])
CASES = of(Cases, [0, -1, -1], [1, 0, 0], [0])


def window(*lines, machine=DIAGRAM, cases=CASES, **fields):
    """Unless it is changed, a network that gives the last symbol."""
    network = Computation(BITS, **{"output": program(0, LAST_SYMBOL, *lines), **fields})
    return Certificate(BITS, BITS, network, machine, cases)


def diagram(**fields):
    return window(machine=DIAGRAM._replace(**{k: np.array(v) for k, v in fields.items()}))


def cases(**fields):
    return window(cases=CASES._replace(**{k: np.array(v) for k, v in fields.items()}))


def boxes(machine=EVERYTHING, **fields):
    return recurrence(machine, BOX._replace(**{k: np.array(v) for k, v in fields.items()}))


def automaton(model=ENDS_IN_1, machine=ENDS_IN_1, pairs=((0, 0), (1, 1))):
    return Certificate(BITS, BITS, model, machine, of(Pairs, pairs))


def wired(signals=(0,), delays=(0,), part=None, **fields):
    wiring = Wiring(np.array(signals, int), np.array(delays, int))
    return replace(Certificate(BITS, BITS, None, wiring, (part or window(),)), **fields)


def trusting(step_bounds, score_bounds):
    dynamics = trusted_dynamics(np.ones(1), 2, step_bounds, score_bounds)
    return replace(recurrence(), model=None), dynamics


TWO_BOXES = {"low": [[0.5]] * 2, "high": [[2.0]] * 2, "marks": [0, 0]}
TWO_SCORES = {"output": program(1, constant(1, 1))}
TWO_STATES = of(MooreTable, [[1, 1], [1, 1]], [1, 0])
NARROW = {
    "centres": np.array([[0.5]]),
    "scales": np.ones((1, 1)),
    "shapes": np.full((1, 1, 1), 0.1),
}
FAR_APART = np.arange(2**13.0)

FORGERIES = {
    "two symbols or two outputs have one name": [recurrence(alphabet=("0", "0"))],
    "the machine leaves a string's output unspecified": [
        recurrence(of(MooreTable, [[0, 0]], [FREE])),
        diagram(children=[[0, 0], [FREE, FREE], [0, 1]]),
    ],
    "the network reads or gives other symbols than the machine": [
        replace(recurrence(), classes=("1", "0")),
        replace(recurrence(), alphabet=("1", "0")),
    ],
    "the invariant is of another kind than the model": [recurrence(boxes=CASES)],
    "a wiring needs a proof for each output": [wired(model=ENDS_IN_1)],
    "a wiring's symbols and outputs are not the strings of its bits": [
        wired(alphabet=("1", "0")),
        wired(classes=("00", "01", "10", "11")),
    ],
    "an output is no function of bits": [wired(part=automaton())],
    "a wire carries a signal that does not exist": [wired([3], [1]), wired([-1], [1])],
    "the wires' delays are malformed": [wired(delays=[-1]), wired(delays=[0, 0])],
    "a function reads a place that has no wire": [wired([], [])],
    "a signal is fed back with no delay": [wired([1], [0])],
    "a table's outputs are malformed": [automaton(*[of(MooreTable, [[0, 1], [0, 1]], [0, 2])] * 2)],
    "a table's transitions are malformed": [recurrence(of(MooreTable, [[0, 0, 0]], [1]))],
    "a pair names a state that does not exist": [
        automaton(EVERYTHING, of(MooreTable, [[1, 1], [1, 1]], [1, 1]), [[0, 0], [0, 1], [0, -1]])
    ],
    "the pair of start states is left out": [
        automaton(of(MooreTable, [[1, 1], [1, 1]], [0, 0]), TWO_STATES, [[1, 1]])
    ],
    "a pair of states that is reached is left out": [automaton(EVERYTHING, TWO_STATES, [[0, 0]])],
    "two paired states' outputs differ": [
        automaton(EVERYTHING, TWO_STATES, [[0, 0], [0, 1]]),
        automaton(*[of(MooreTable, [[0, 0]], [FOREIGN])] * 2, [[0, 0]]),
    ],
    "the network has only one of a start and a step": [window(start=program(0, constant(1)))],
    "a recurrent network has a delay": [computing(("delay", [0], [1]))],
    "a step changes the state's shape": [stepping(constant(0.6, 1))],
    "the network does not give one vector of scores": [
        recurrence(output=program(1, results=[0, 0]))
    ],
    "the network's padding is no string of symbols": [recurrence(padding=(2,))],
    "the number of scores does not fit the classes": [recurrence(classes=("0", "1", "2"))],
    "the signs do not fit the scores and the classes": [
        recurrence(signs=np.ones((1, 1), int), machine=of(MooreTable, [[0, 0]], [0])),
        recurrence(signs=np.ones((1, 0), bool), machine=of(MooreTable, [[0, 0]], [0])),
        recurrence(signs=np.array([[0, 0], [1, 1], [0, 1]], bool), **TWO_SCORES),
    ],
    "two classes have the same signs": [recurrence(signs=np.ones((2, 1), bool))],
    "a program has the wrong number of inputs": [recurrence(output=program(2, results=[0]))],
    "an operation is unknown to the checker": [
        recurrence(output=changed(program(1, ("relu", [0])), operator="sine"))
    ],
    "a weight is not finite": [recurrence(start=program(0, ("lookup", [], [[1], [np.nan]])))],
    "an operation's error is negative or not finite": [
        recurrence(output=changed(program(1, ("relu", [0])), error=-1.0))
    ],
    "an operation's inputs and arrays do not fit together": [
        computing(("tanh", [0], [1])),
        computing(("lookup", [], [[1]])),
        computing(("affine", [0], [[1]], [[0, 0]])),
        computing(("affine", [0], [[[1]]], [[0]])),
        computing(constant(1, 1), constant(1, 1, 1), ("sum", [1, 2])),
    ],
    "a window network is no chain": [
        window(output=program(0, LAST_SYMBOL, ("relu", [0]), results=[0]))
    ],
    "a window network has weights for each symbol": [
        window(("affine", [0], [[1]], [[[0]], [[0]]]))
    ],
    "a weighted sum might overflow": [computing(constant(HUGE), ("affine", [1], [[1]], [[0]]))],
    "a weight is too large": [computing(constant(0), ("affine", [1], [[HUGE]], [[0]]))],
    "a gate may lie outside 0 to 1": [
        computing(("blend", [0, 0, 0])),
        computing(constant(-1), ("blend", [1, 0, 0])),
    ],
    "a blend might overflow": [computing(constant(1), constant(HUGE), ("blend", [1, 2, 2]))],
    "a function might overflow, or be undefined": [
        computing(constant(40), ("exp", [1])),
        computing(constant(1), ("affine", [1], [[1]], [[-1]]), ("reciprocal", [2])),
    ],
    "a sum might overflow": [computing(constant(HUGE), ("sum", [1, 1]))],
    "a product might overflow": [computing(constant(2**26), ("product", [1, 1]))],
    # The ellipsoid of the second box lies wholly outside that box.
    "an operation's bounds are not numbers in order": [
        replace(
            computing(("relu", [0]), ("relu", [1])),
            invariant=of(
                Boxes,
                [[0.5]] * 2,
                [[2.0]] * 2,
                [0, 0],
                [[-1, -1]] * 2,
                [[1.0], [9.0]],
                np.ones((2, 1)),
                np.full((2, 1, 1), 0.1),
            ),
        )
    ],
    "a step's bounds are out of order": [
        trusting(lambda low, high, _: (0 * low + 3, 0 * low), lambda low, _: (0 * low + 1,) * 2)
    ],
    "a score's bounds are not numbers in order": [
        trusting(lambda low, high, _: (low, high), lambda low, high: (low, -high))
    ],
    "a mark is no state of the machine": [
        boxes(**TWO_BOXES | {"marks": [0, -1]}, tree=[[-1, -1]] * 2)
    ],
    "the boxes do not fit the state": [boxes(low=[[0.5, 0.5]], high=[[2.0, 2.0]])],
    "a box is empty": [boxes(**TWO_BOXES | {"low": [[0.5], [3.0]]}, tree=[[-1, -1]] * 2)],
    "a tree is malformed": [boxes(tree=[[-1, -1, -1]]), boxes(tree=[[-1, -1], [-1, -2]])],
    "a tree is endless": [boxes(**TWO_BOXES, tree=[[-1, -1], [0, 0]])],
    "an ellipsoid is malformed": [
        boxes(centres=[[1.0]]),
        boxes(centres=[[1.0]], scales=[[1.0]], shapes=[[[0.5], [0.0]]]),
    ],
    "the empty string's output may differ": [
        boxes(
            of(MooreTable, [[1, 1], [1, 1]], [0, 1]),
            **TWO_BOXES | {"marks": [0, 1]},
            tree=[[-2, -2]] * 2,
        )
    ],
    "the first box is not marked with the start state": [
        boxes(of(MooreTable, [[2, 2], [1, 1], [2, 2]], [1, 1, 0]), marks=[1])
    ],
    "the start lies outside the first box": [
        recurrence(start=program(0, constant(3))),
        recurrence(start=program(0, constant(0.25))),
        stepping(constant(0.5), boxes=BOX._replace(**NARROW)),
    ],
    "a box is reached in another state than its mark": [
        recurrence(of(MooreTable, [[1, 1], [2, 2], [2, 2]], [1, 1, 0]))
    ],
    "hidden states may leave the boxes": [
        stepping(("affine", [0], [[0.5]], [[-0.2]])),
        stepping(constant(3)),
        recurrence(start=program(0, constant(0.5)), boxes=BOX._replace(**NARROW)),
    ],
    "an output may differ from the machine's": [
        boxes(TWO_STATES, **TWO_BOXES | {"marks": [0, 1]}, tree=[[-2, -2]] * 2)
    ],
    "the machine's delays are malformed": [diagram(delays=[-1, -2, 0])],
    "the machine's roots are malformed": [diagram(roots=[-1])],
    "the machine's padding is malformed": [diagram(padding=[0, 2])],
    "the machine's nodes do not fit the symbols": [diagram(children=[[0] * 3, [1] * 3, [0, 1, 1]])],
    "a node of the machine leads to no earlier node": [diagram(children=[[0, 0], [1, 1], [0, -2]])],
    "a leaf of the machine does not hold one output": [diagram(children=[[0, 1], [1, 1], [0, 1]])],
    "the cases' delays are malformed": [cases(delays=[0, -2, -1])],
    "the cases' roots are malformed": [cases(roots=[-3])],
    "the cases' children are malformed": [cases(children=[1])],
    "a case does not split into later cases": [cases(children=[-2, 0, 0])],
    "the network's window is too deep": [
        window(("delay", [0], [0, 2**20]), ("affine", [1], [[1], [0]], [[0]]))
    ],
    "the network is too large": [
        window(
            ("delay", [0], 0 * FAR_APART),
            ("affine", [1], np.ones((2**13, 1)), [[0]]),
            ("delay", [2], FAR_APART),
            ("affine", [3], np.eye(2**13, 1), [[0]]),
        )
    ],
    "in one case the output may differ from the machine's": [
        diagram(children=[[0, 0], [1, 1], [1, 0]]),
        cases(delays=[-1, -1, -1]),
        diagram(padding=[1]),
        window(machine=of(MooreTable, [[1, 2], [1, 2], [1, 2]], [1, 0, 1])),
    ],
    "the machine remembers more than the network's window holds": [
        window(machine=of(MooreTable, [[1, 2], [3, 3], [1, 2], [3, 3]], [0, 0, 1, 0]))
    ],
}
CANNOT_GO_ON = {
    "a recurrent network has a delay",
    "a step changes the state's shape",
    "the network does not give one vector of scores",
    "an operation is unknown to the checker",
    "an operation's inputs and arrays do not fit together",
    "the boxes do not fit the state",
}
"""Without these guards, numpy may stumble over the forgery."""


def check(forgery):
    certificate, trusted = forgery if isinstance(forgery, tuple) else (forgery, None)
    certificate.check(trusted)


def test_the_certificates_that_are_forged_from_are_valid():
    for genuine in (recurrence(), window(), window(machine=ENDS_IN_1), automaton(), wired()):
        assert dmmkit.verify(genuine)


def test_every_guard_has_a_reason_of_its_own_and_a_forgery():
    nodes = (
        node for each in GUARDED for node in ast.walk(ast.parse(Path(each.__file__).read_text()))
    )
    calls = (node for node in nodes if isinstance(node, ast.Call))
    reasons = [call.args[1].value for call in calls if getattr(call.func, "id", "") == "require"]
    assert sorted(reasons) == sorted(FORGERIES)


@pytest.mark.parametrize(
    ("reason", "forgery"),
    [pytest.param(reason, each, id=reason) for reason, some in FORGERIES.items() for each in some],
)
def test_a_forgery_is_stopped_by_its_guard_alone(reason, forgery, monkeypatch):
    with pytest.raises(Refusal) as refusal:
        check(forgery)
    assert str(refusal.value) == reason
    if reason == "the network is too large":
        return  # Without its guard, this forgery takes the gigabytes that it asks for.
    require = claims.require

    def all_but_one(holds, why, word=None):
        require(True if why == reason else holds, why, word)

    for module in GUARDED:
        monkeypatch.setattr(module, "require", all_but_one)
    stumbles = (*MALFORMED, NotImplementedError) if reason in CANNOT_GO_ON else ()
    with suppress(*stumbles):
        check(forgery)


@pytest.mark.parametrize(
    "fields",
    [
        {"output": program(1, constant(-1))},
        {"output": program(1, constant(1, -1))},
        {"signs": np.ones((1, 1), bool)},
    ],
)
def test_no_score_gives_an_output_that_has_no_score(fields):
    """These networks give class 0, which must not pass for a foreign or a missing class."""
    assert dmmkit.verify(recurrence(of(MooreTable, [[0, 0]], [0]), **fields))
    for output in (FOREIGN, 1):
        assert not dmmkit.verify(recurrence(of(MooreTable, [[0, 0]], [output]), **fields))


def test_a_tie_has_no_winner():
    assert not dmmkit.verify(recurrence(**TWO_SCORES))


@pytest.mark.parametrize("operator", ["tanh", "sigmoid", "softmax"])
def test_a_certificate_cannot_claim_a_more_exact_library(operator):
    def accepts_by(margin):
        output = program(1, constant(0), (operator, [1]))
        value = {"tanh": 0, "sigmoid": 0.5, "softmax": 1}[operator]
        changed(output, error=0.0).giving(
            output.add("sum", 2, output.add("lookup", arrays=[[[margin - value]]]))
        )
        return dmmkit.verify(recurrence(output=output))

    assert accepts_by(1e-5) and not accepts_by(5e-7)


def rewritten(path, header, arrays):
    path.write_bytes(safetensors.numpy.save(arrays, {"dmmkit-certificate": json.dumps(header)}))
    return dmmkit.verify(path)


def test_a_title_is_not_repeated_as_a_fact(tmp_path):
    header, arrays = read_certificate(SAVED / "gru.safetensors")
    header["network"]["title"] = "the autopilot"
    found = rewritten(path := tmp_path / "proof.safetensors", header, arrays)
    assert found and "autopilot" not in str(found) and "a recurrent network of" in str(found)
    model = dmmkit.load_model(SAVED / "torch-model.safetensors")
    assert "a GRU of 8 units" in str(dmmkit.verify(path, model=model))


def test_nothing_in_a_file_is_passed_over_or_read_loosely(tmp_path):
    header, arrays = read_certificate(SAVED / "gru.safetensors")
    path, network = tmp_path / "proof.safetensors", header["network"]
    fields = {"mealy": "no", "double": 7, "padding": [0.5], "alphabet": "01", "extra": 1}
    lies = [(header | {"network": network | {key: value}}, arrays) for key, value in fields.items()]
    lies += [(header | {"classes": [0, 1]}, arrays), (header | {"checked": True}, arrays)]
    for name in ("network.step.0.biases", "boxes.extra", "extra"):
        lies.append((header, arrays | {name: np.ones((1, 1))}))
    lies.append((header, arrays | {"network.signs": np.array([[0], [7]])}))
    for lie in lies:
        assert "malformed" in rewritten(path, *lie).reason
    for signs in (np.ones((2, 0), bool), np.ones((0, 1), bool), np.ones((2, 1), bool)):
        assert "signs" in rewritten(path, header, arrays | {"network.signs": signs}).reason


def test_wired_outputs_are_matched_by_position_whatever_they_are_called():
    negated = window(
        ("affine", [0], [[-1]], [[0]]),
        machine=DIAGRAM._replace(children=np.array([[0, 0], [1, 1], [1, 0]])),
    )
    both = wired(classes=("00", "01", "10", "11"), invariant=(window(), negated))
    assert dmmkit.verify(both, machine="z = u; y = ~u")
    assert not dmmkit.verify(both, machine="z = ~u; y = u")
