"""Marks on a state diagram: the path of a word, or sets of states that can merge.

Each function changes the diagram in place, and explains its marks in the diagram's notes.
A state's `answer` is its output, or "1" if it accepts. Two answers `conflict` if both are given and
differ. An event machine allows or refuses each symbol, and gives no other output.
"""

from collections import Counter
from collections.abc import Sequence

from dmmkit import automata
from dmmkit.automata.cubes import conflict
from dmmkit.drawing.pictures.diagram import ON_PATH, StateDiagram
from dmmkit.errors import UsageError
from dmmkit.support import phrases

_SYMBOLS_SHOWN = 60  # A longer word would not fit a line of the caption.
_SET_LETTERS = "αβγδζηθμξπστφψω"
"""Greek, since states have Latin names and steps have numbers. None looks Latin or empty."""


def mark_word(diagram: StateDiagram, word: Sequence[str]) -> None:
    diagram.notes.insert(0, path_note(word, [f"the machine {mark_path(diagram, word)}"]))


def path_note(word: Sequence[str], outcomes: Sequence[str]) -> str:
    return f"The path of {phrases.word_text(word, _SYMBOLS_SHOWN)}: {'; '.join(outcomes)}."


def mark_path(diagram: StateDiagram, word: Sequence[str]) -> str:
    """Mark and number a word's steps. Return what the machine does, such as `accepts it`."""
    graph, machine = diagram.graph, diagram.graph.machine
    moves = graph.walk(word)
    visited = graph.visited(moves)
    for state in diagram.states.keys() & visited:
        diagram.states[state].pen = ON_PATH
    read = 0
    for move in moves:
        read += 1 if move.symbol else 0  # An ε-move reads nothing, and gets no number.
        if transition := diagram.transitions.get((move.source, move.target)):
            width = transition.pen.width if transition.chances else ON_PATH.width
            transition.pen = ON_PATH._replace(width=width)  # A width that shows a chance stays.
            if move.symbol:
                transition.steps.append(read)

    end = phrases.abridged(graph.name(visited[-1]))
    if read < len(word):
        stuck = f"state {end} has no transition on the symbol {phrases.word_text([word[read]])}"
        if machine.is_event_machine:
            return f"does not allow it, as {stuck}"
        if not machine.is_deterministic:
            return f"rejects it, as no run gets farther than this one, where {stuck}"
        return f"rejects it, as {stuck}" if machine.is_acceptor else f"stops, as {stuck}"
    if graph.has_conditions:  # Its arrows bear texts such as `go & ~ack`, and not symbols.
        return f"ends in {end}"
    if machine.is_event_machine:
        return f"allows it, and ends in {end}"
    if machine.outputs_on_transitions and not moves:
        return "gives no output"
    answer = moves[-1].output if machine.outputs_on_transitions else graph.answer(visited[-1])
    if answer is None:
        return "ends in a don't-care"
    if machine.is_acceptor:
        return "accepts it" if answer == "1" else "rejects it"
    return f"ends with the output {answer}"


def mark_groups(diagram: StateDiagram) -> None:
    """Mark a function's failing 1-groups.

    A 1-group is a pair of states that differ in their oldest input alone. It fails if the two have
    the same output, for then they can merge.
    """
    graph = diagram.graph
    if not graph.is_function:
        raise UsageError("Only a function has 1-groups. For a state machine, use --mark merges.")
    oldest_bit = graph.size // 2  # A state's number is its last inputs, read in binary.
    failing = {
        state: state % oldest_bit
        for state in diagram.states
        if oldest_bit and not conflict(graph.answer(state), graph.answer(state ^ oldest_bit))
    }
    _mark_sets(diagram, failing)
    diagram.notes.append(
        "States marked alike are a failing 1-group: they differ in the oldest input alone and "
        "have the same output, so they can merge."
        if failing
        else "No 1-group here fails: each has one accepting and one rejecting state."
    )


def mark_merges(diagram: StateDiagram) -> None:
    """Mark each set of states that become one in the minimal machine."""
    machine = diagram.graph.machine
    if not machine.is_deterministic:
        raise UsageError("Only the states of a deterministic machine are marked as merging.")
    if machine.has_dont_cares:
        raise UsageError(
            "With don't-cares a state may merge into several. `minimize --steps` lists them; "
            "--minimal draws the result, and --fill 0 settles them."
        )
    if diagram.graph.circuit and machine.is_symbolic:
        raise UsageError("The circuit has too many states to mark those that merge.")
    minimal, found = automata.minimize.minimize_with_classes(machine.listed())
    classes = found.tolist()  # For each state, the state of the minimal machine that it becomes.
    members = Counter(each for each in classes if each != automata.minimize.UNREACHABLE)
    merging = {state: classes[state] for state in diagram.states if members[classes[state]] > 1}
    _mark_sets(diagram, merging)
    verdict = "States marked alike merge" if merging else "No states here merge"
    size = phrases.counted(minimal.n_states, "state")
    diagram.notes.append(f"{verdict}; the minimal machine has {size}.")
    unreached = [each.name for state, each in diagram.states.items() if not members[classes[state]]]
    if unreached:
        diagram.notes.append(f"No string reaches {phrases.alphabet_text(unreached)}.")


def _mark_sets(diagram: StateDiagram, set_of: dict[int, int]) -> None:
    """Number the sets afresh from 0, and give each a letter that begins no state's name."""
    taken = {state.name[:1] for state in diagram.states.values()}
    letters = [letter for letter in _SET_LETTERS if letter not in taken] or ["#"]
    numbers: dict[int, int] = {}
    for state, which in set_of.items():
        group = diagram.states[state].group = numbers.setdefault(which, len(numbers))
        rounds, letter = divmod(group, len(letters))
        diagram.states[state].tag += f"{letters[letter]}{rounds or ''}"
