"""Find the start, the step and the output that a network's expressions repeat, and check them.

A *node* is an expression for one number, and its `last` is the last position that it reads. We have
the nodes of the scores on strings of each length. Cut the string in the middle: the *state* is the
nodes that read no later symbol, but that later nodes read. Comparing the scores of each length with
those of the length before pairs each node with the one that had its role a symbol earlier. That
gives the state one symbol before the cut, and the step is what lies between the two states.

All that is only a guess. It counts once every traced score has been matched, node by node, with
the output of so many steps from one start. The cost is about linear in the number of nodes.

The steps may begin only after a *warm-up* of a few symbols, as when a convolution has no padding.
The first state, and the scores of shorter strings, are then computed as the trace shows them.

A node is known by its number in the `Graph`, and equal expressions have one number. Positions count
from 0, and a node that reads none has a `last` of -1. A `lookup` node is a table of the symbol at
one position. An `affine` node is a weighted sum, and its one source is a node listing its inputs.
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


class _Guess(NamedTuple):
    """A step and an output that give the scores of every string from `warm_up` symbols on."""

    step: list[int]
    output: list[int]
    warm_up: int  # It is 1 if the steps fit from the first symbol on.
    first: State  # The state after so many symbols, as the trace shows it.


def find_recurrence(graph: Graph, scores: Scores, empty: list[int]) -> Recurrence:
    """The recurrence that gives all these scores, or a `LearnerError`.

    `empty` holds the scores of the empty string as plain constants, if it has any.
    """
    cut, earlier = max(scores) // 2 + 1, _counterparts(graph, scores)
    crossing = {
        source
        for number in graph.reachable(each for length in scores for each in scores[length])
        if graph[number].last >= cut
        for source in graph[number].sources
        if 0 <= graph[source].last < cut
    }
    found = []  # There are two guesses at the state, and one that needs no warm-up wins.
    for nodes in (_before_weights(graph, crossing), crossing):
        at_cut = _needed(graph, nodes | {each for each in scores[cut] if graph[each].last >= 0})
        if earlier.keys() >= set(at_cut):
            step = graph.rewritten(at_cut, _as_state(graph, map(earlier.__getitem__, at_cut)))
            output = graph.rewritten(scores[cut], _as_state(graph, at_cut))
            warm_up, first = _first_state(graph, step, output, scores)
            guess = _Guess(step, output, warm_up, first)
            if warm_up == 1:
                return _started(graph, guess, scores, empty)
            if warm_up < cut:
                found.append(guess)
    if not found:
        raise LearnerError(
            "its trace shows no state of a fixed size that each symbol updates alike."
        )
    return _started(graph, found[0], scores, empty)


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

    def reading_symbols(number: int) -> list[int]:
        return [each for each in graph[number].sources if graph[each].last >= 0]

    found = set()
    for number in nodes:
        while graph[number].operator in ("sum", "product") and len(reading_symbols(number)) == 1:
            [number] = reading_symbols(number)
        is_affine = graph[number].operator == "affine"
        inputs = reading_symbols(graph[number].sources[0]) if is_affine else []
        is_of_one_time = {graph[each].last for each in inputs} == {graph[number].last}
        found.update(inputs if is_of_one_time else [number])
    return found


def _needed(graph: Graph, nodes: set[int]) -> list[int]:
    """Those of the nodes that cannot be computed from the others."""
    known, needed = set[int](), []
    for number in graph.reachable(nodes):  # Each node comes after its sources.
        _, sources, _, last = graph[number]
        if last < 0 or (sources and known.issuperset(sources)):
            known.add(number)
        elif number in nodes:
            known.add(number)
            needed.append(number)
    return needed


def _as_state(graph: Graph, nodes: Iterable[int]) -> dict[int, int]:
    return {number: graph.add("state", data=place) for place, number in enumerate(nodes)}


def _first_state(
    graph: Graph, step: list[int], output: list[int], scores: Scores
) -> tuple[int, State]:
    """Go back from the longest string while the scores fit. Return that length, and its state."""
    read = {graph[each].last for each in graph.reachable(step) if graph[each].operator == "lookup"}
    if len(read) > 1 or any(graph[each].last >= 0 for each in output):
        return max(scores), {}  # A step must read one symbol, and the output none.
    state: State = {}
    for length in range(max(scores), 0, -1):
        pairs = [(step[place], number) for place, number in state.items()]
        found = _matched(graph, [*pairs, *zip(output, scores[length], strict=True)], length)
        if found is None:
            return length + 1, state
        state = found
    return 1, state


class _WarmUpUnits:
    """Further units of the state, which tell what happened in the first few steps."""

    def __init__(self, graph: Graph, step: list[int]) -> None:
        self.graph, self._size = graph, len(step)
        self._symbol = max((graph[each].last for each in step), default=0)
        self.units: dict[tuple[int, int], int] = {}
        """By the node that each unit takes at a step and its value at the start, its own node."""

    def _delayed(self, number: int, delay: int, first_value: int = 0) -> int:
        """The unit that holds a node's value from `delay` steps ago, through a chain of units."""
        for _ in range(delay):
            unit = self.graph.add("state", data=self._size + len(self.units))
            key = number, self.graph.constant(first_value)
            number, first_value = self.units.setdefault(key, unit), 0
        return number

    def is_at(self, length: int) -> int:
        """The unit that is 1 after exactly so many symbols, and otherwise 0."""
        only_at_start = self._delayed(self.graph.constant(0), delay=1, first_value=1)
        return self._delayed(only_at_start, delay=length)

    def chosen_at(self, length: int, special: Iterable[int], usual: Iterable[int]) -> list[int]:
        """Nodes that equal the `special` ones after exactly so many symbols, and else the usual."""
        pairs = zip(special, usual, strict=True)  # blend(g, a, b) is g * a + (1 - g) * b.
        return [self.graph.add("blend", self.is_at(length), *pair) for pair in pairs]

    def recalled(self, nodes: Sequence[int], length: int, known: Mapping[int, int]) -> list[int]:
        """The nodes as they can be computed after so many symbols, and perhaps from the next.

        What they read of earlier symbols comes from chains of units that delay it. `known` gives
        some nodes a replacement.
        """
        graph, replacements = self.graph, dict(known)
        for number in graph.reachable(nodes):
            if graph[number].operator == "lookup":  # Only a constant's table needs `n_symbols`.
                present = graph.lookup(self._symbol, graph.table(number, n_symbols=0))
                replacements[number] = self._delayed(present, length - graph[number].last)
        return graph.rewritten(nodes, replacements)


def _started(graph: Graph, guess: _Guess, scores: Scores, empty: list[int]) -> Recurrence:
    """Complete a guess with a start, and with special cases for what no start can give.

    A place in the state is *regular* if the usual step takes some start to its first value. If the
    step is tanh(h + x) and the first value tanh(0.5 + x), then h starts at 0.5. But with a step of
    max(m, x) and a first value of plain x, no start of m fits. The step then becomes "x if no
    symbol has been read, else max(m, x)". After a warm-up, every place is treated in that way.
    """
    step, output, warm_up, first = guess
    extra, start = _WarmUpUnits(graph, step), State()
    regular = _regular_places(graph, guess, start)
    irregular = sorted(first.keys() - regular)

    # The step that gives the first state is the one that follows `warm_up - 1` symbols.
    known = {first[place]: step[place] for place in regular}
    traced = extra.recalled([first[place] for place in irregular], warm_up - 1, known)
    chosen = extra.chosen_at(warm_up - 1, traced, usual=[step[place] for place in irregular])
    special_steps = dict(zip(irregular, chosen, strict=True))
    step = [special_steps.get(place, usual) for place, usual in enumerate(step)]

    # The empty string, and those that end within the warm-up, may need outputs of their own.
    if 0 in scores:
        pairs = list(zip(output, scores[0], strict=True))
        if warm_up > 1 or not _extend_start(graph, start, pairs):
            output = extra.chosen_at(0, empty, usual=output)
    for length in range(1, warm_up):
        traced = extra.recalled(scores[length], length, known={})
        output = extra.chosen_at(length, traced, usual=output)

    # The usual step is computed even where it is not chosen, and must not divide by zero there.
    defaults = (graph.constant(1 if place in irregular else 0) for place in range(len(step)))
    values = [start.get(place, default) for place, default in enumerate(defaults)]
    return Recurrence(
        start=values + [first_value for _, first_value in extra.units],
        step=step + [number for number, _ in extra.units],
        output=output,
    )


def _regular_places(graph: Graph, guess: _Guess, start: State) -> set[int]:
    """Find the places whose first value the usual step can give, and fill in `start` for them."""
    if guess.warm_up > 1:
        return set()
    pairs = {place: (guess.step[place], number) for place, number in guess.first.items()}
    if _extend_start(graph, start, list(pairs.values())):  # Usually all fit at once.
        return set(pairs)
    return {place for place, pair in pairs.items() if _extend_start(graph, start, [pair])}


def _extend_start(graph: Graph, start: State, pairs: list[tuple[int, int]]) -> bool:
    """Add to `start` what makes each pattern equal its node. Return False if nothing would."""
    found = _matched(graph, pairs, position=0)
    if found is None or any(start.get(place, each) != each for place, each in found.items()):
        return False
    start.update(found)
    return True


def _matched(graph: Graph, pairs: list[tuple[int, int]], position: int) -> State | None:
    """Find the state that makes each pattern equal to its node, or return None.

    A pattern is an expression whose `state` nodes are variables, and whose symbol is taken to be
    the one at `position`. The state must read only earlier symbols.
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
