"""A plain count of a circuit's reachable and minimal states, to confirm dmmkit's own.

It shares the reader and `Circuit.advance` with dmmkit, and none of its searches or minimizers. In
each state the gates are evaluated on sets of input vectors, held as truth tables or as BDDs.
"""

from collections import defaultdict

from oxidd.bdd import BDDManager

WIDEST_TRUTH_TABLE = 11


def counts(circuit):
    width = len(circuit.inputs)
    if width <= WIDEST_TRUTH_TABLE:
        none, every = 0, (1 << 2**width) - 1
        inputs = [sum(1 << row for row in range(2**width) if row >> n & 1) for n in range(width)]
    else:
        manager = BDDManager(2**24, 2**20, 1)
        inputs = list(map(manager.var, manager.add_vars(width)))
        none, every = manager.false(), manager.true()
    states, number, kinds, moves = [circuit.start], {circuit.start: 0}, [], []
    for state in states:
        bits = [every if bit == "1" else none for bit in state]
        outputs, following = circuit.advance(bits, inputs, none, every)
        parts = {"": every}
        for bit in following:
            parts = {
                target + digit: part
                for target, vectors in parts.items()
                for digit, part in (("1", vectors & bit), ("0", vectors ^ (vectors & bit)))
                if part != none
            }
        for target in parts:
            if number.setdefault(target, len(states)) == len(states):
                states.append(target)
        kinds.append(tuple(outputs))
        moves.append([(number[target], vectors) for target, vectors in parts.items()])
    return len(states), n_classes(kinds, moves, none)


def n_classes(kinds, moves, none):
    """Split blocks by the set of vectors that leads into a splitter. The largest part need not."""
    entering, groups = [[] for _ in moves], defaultdict(set)
    for state, own in enumerate(moves):
        groups[kinds[state]].add(state)
        for target, vectors in own:
            entering[target].append((state, vectors))
    blocks = list(groups.values())
    block_of = {state: n for n, block in enumerate(blocks) for state in block}
    waiting = list(range(len(blocks)))
    while waiting:
        leads, touched = defaultdict(lambda: none), defaultdict(lambda: defaultdict(set))
        for target in blocks[waiting.pop()]:
            for state, vectors in entering[target]:
                leads[state] |= vectors
        for state, vectors in leads.items():
            touched[block_of[state]][vectors].add(state)
        for old, parts in touched.items():
            for part in parts.values():
                blocks[old] -= part
            *smaller, blocks[old] = sorted(filter(None, [blocks[old], *parts.values()]), key=len)
            for part in smaller:
                block_of.update(dict.fromkeys(part, len(blocks)))
                waiting.append(len(blocks))
                blocks.append(part)
    return len(blocks)
