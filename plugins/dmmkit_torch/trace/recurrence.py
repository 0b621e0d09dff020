"""Find the start, the step and the output that a network's expressions repeat, and check them.

We have the nodes of the scores on strings of each length. Cut the string somewhere in the middle:
the *state* is the nodes that read no later symbol, but that later nodes read. Laying the scores of
each length over those of the length before pairs each node with the one that had its role a symbol
earlier. That gives the state before the cut, and the step is what lies between the two states.

All that is only a guess. It counts once every traced score has been matched, node by node, with
the output of so many steps from one start. The cost is about linear in the number of nodes.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmmkit import LearnerError
from dmmkit_torch.trace.graph import Graph

Scores = Mapping[int, Sequence[int]]
"""For each length, the nodes of the scores. Only the empty string may be missing."""
State = dict[int, int]
"""For some places in the state, the node that is there at one time. The others are never read."""


class Recurrence(NamedTuple):
    """Nodes for the first state, the next state and the scores. The last two read `state` nodes."""

    start: list[int]
    step: list[int]
    output: list[int]


def find_recurrence(graph: Graph, scores: Scores, empty: list[int]) -> Recurrence:
    """The recurrence that gives all these scores, or a `LearnerError`.

    `empty` holds the scores of the empty string as plain constants, if it has any.
    """
    cut, earlier = max(scores) // 2 + 1, _counterparts(graph, scores)
    crossing = {
        source
        for number in graph.cone(each for length in scores for each in scores[length])
        if graph[number].last >= cut
        for source in graph[number].sources
        if 0 <= graph[source].last < cut
    }
    for nodes in (_before_weights(graph, crossing), crossing):
        after = _needed(graph, nodes | {each for each in scores[cut] if graph[each].last >= 0})
        if earlier.keys() >= set(after):
            step = graph.rewritten(after, _as_state(graph, map(earlier.__getitem__, after)))
            output = graph.rewritten(scores[cut], _as_state(graph, after))
            if (first := _first_state(graph, step, output, scores)) is not None:
                return _started(graph, step, output, first, scores, empty)
    raise LearnerError("its trace shows no state of a fixed size that each symbol updates alike.")


def _counterparts(graph: Graph, scores: Scores) -> dict[int, int]:
    """For each node, the one that has its role on a string that is one symbol shorter."""
    earlier: dict[int, int] = {}
    # The longest come last, and so are taken first. The shortest may be irregular.
    lengths = [length for length in sorted(scores) if length - 1 in scores]
    waiting = [pair for n in lengths for pair in zip(scores[n], scores[n - 1], strict=True)]
    while waiting:
        number, counterpart = waiting.pop()
        own, other = graph[number], graph[counterpart]
        if number not in earlier and own.last > 0 and other.last == own.last - 1:
            earlier[number] = counterpart
            if own.operator == other.operator:
                waiting += zip(own.sources, other.sources, strict=False)
    return earlier


def _before_weights(graph: Graph, nodes: Iterable[int]) -> set[int]:
    """Replace each W h + b by h. It reads no new symbol, so it crosses the cut in place of h."""

    def moving(number: int) -> list[int]:
        return [each for each in graph[number].sources if graph[each].last >= 0]

    found = set()
    for number in nodes:
        while graph[number].operator in ("sum", "product") and len(moving(number)) == 1:
            [number] = moving(number)
        inputs = moving(graph[number].sources[0]) if graph[number].operator == "affine" else []
        is_of_one_time = {graph[each].last for each in inputs} == {graph[number].last}
        found.update(inputs if is_of_one_time else [number])
    return found


def _needed(graph: Graph, nodes: set[int]) -> list[int]:
    """Those of the nodes that cannot be computed from the others."""
    known, needed = set[int](), []
    for number in graph.cone(nodes):
        _, sources, _, last = graph[number]
        if last < 0 or (sources and known.issuperset(sources)):
            known.add(number)
        elif number in nodes:
            known.add(number)
            needed.append(number)
    return needed


def _as_state(graph: Graph, nodes: Iterable[int]) -> dict[int, int]:
    return {number: graph.add("state", data=place) for place, number in enumerate(nodes)}


def _first_state(graph: Graph, step: list[int], output: list[int], scores: Scores) -> State | None:
    """Go back from the longest string to the state after one symbol, or None if a score misfits."""
    read = {graph[each].last for each in graph.cone(step) if graph[each].operator == "lookup"}
    if len(read) > 1 or any(graph[each].last >= 0 for each in output):
        return None  # A step reads one symbol, and the output reads none.
    state: State = {}
    for length in range(max(scores), 0, -1):
        pairs = [(step[place], number) for place, number in state.items()]
        found = _matched(graph, [*pairs, *zip(output, scores[length], strict=True)], length)
        if found is None:
            return None
        state = found
    return state


def _started(
    graph: Graph, step: list[int], output: list[int], first: State, scores: Scores, empty: list[int]
) -> Recurrence:
    """Find the start from which a step gives the `first` state, and the output the `empty` scores.

    A running maximum has no such start, and some modules treat the empty string apart. A further
    unit, which is 1 only at the start, then chooses between the first value and the usual one.
    """
    at_start = graph.add("state", data=len(step))
    symbol = max((graph[each].last for each in step), default=0)
    start: State = {}

    def is_regular(pairs: list[tuple[int, int]]) -> bool:
        found = _matched(graph, pairs, 0)
        if found is None or any(start.get(place, each) != each for place, each in found.items()):
            return False
        start.update(found)
        return True

    regular = set(first)
    if not is_regular([(step[place], number) for place, number in first.items()]):
        regular = {place for place, number in first.items() if is_regular([(step[place], number)])}
    known = {first[place]: step[place] for place in regular}
    for number in graph.cone(first.values()):
        if graph[number].operator == "lookup":
            known[number] = graph.lookup(symbol, graph.table(number, 0))
    step, irregular = list(step), sorted(first.keys() - regular)
    for place, number in zip(
        irregular, graph.rewritten([first[n] for n in irregular], known), strict=True
    ):
        step[place] = graph.add("blend", at_start, number, step[place])
    if 0 in scores and not is_regular(list(zip(output, scores[0], strict=True))):
        output = [graph.add("blend", at_start, *pair) for pair in zip(empty, output, strict=True)]
    values = [start.get(place, graph.constant(0)) for place in range(len(step))]
    if at_start in graph.cone([*step, *output]):
        return Recurrence([*values, graph.constant(1)], [*step, graph.constant(0)], output)
    return Recurrence(values, step, output)


def _matched(graph: Graph, pairs: list[tuple[int, int]], position: int) -> State | None:
    """The state with which each pattern is its node, if it reads the symbol at this position.

    The state must read only earlier symbols.
    """
    seen: dict[int, int] = {}
    state: State = {}
    while pairs:
        pattern, number = pairs.pop()
        if pattern in seen:
            if seen[pattern] != number:
                return None
            continue
        seen[pattern] = number
        wanted, node = graph[pattern], graph[number]
        if wanted.operator == "state":
            state[wanted.data] = number
            fits = node.last < position
        else:
            fits = (wanted.operator, wanted.data) == (node.operator, node.data)
            fits &= len(wanted.sources) == len(node.sources)
            fits &= wanted.operator != "lookup" or node.last == position
            pairs += zip(wanted.sources, node.sources, strict=False)
        if not fits:
            return None
    return state
