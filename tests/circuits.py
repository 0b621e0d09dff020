"""Random circuits whose equations are also Python, and what brute force says of them."""

from itertools import product


class Plain:
    """A circuit that is run by `eval`. A state is a tuple of its `bits`, each a name and delay."""

    def __init__(self, inputs, outputs, registers, bits, ones):
        self.inputs, self.outputs, self.registers, self.bits = inputs, outputs, registers, bits
        self.start = tuple(int(bit in ones) for bit in bits)
        self.symbols = ["".join(symbol) for symbol in product("01", repeat=len(inputs))]
        self.code = {
            name: compile(text.replace("[k-", "[").replace("[k]", "[0]"), "<equation>", "eval")
            for name, text in (outputs | registers).items()
        }
        self.text = "; ".join(
            [f"inputs {', '.join(inputs)}"]
            + [f"{name}[k] = {text}" for name, text in outputs.items()]
            + [f"{name}[k+1] = {text}" for name, text in registers.items()]
            + [f"{name}[{-delay}] = 1" for name, delay in ones]
        )

    def move(self, state, symbol):
        values = {name: {} for name in (*self.inputs, *self.code)}
        for (name, delay), bit in zip(self.bits, state, strict=True):
            values[name][delay] = bit
        for name, bit in zip(self.inputs, symbol, strict=True):
            values[name][0] = int(bit)
        for name in self.outputs:
            values[name][0] = eval(self.code[name], dict(values)) & 1
        for name in self.registers:
            values[name][-1] = eval(self.code[name], dict(values)) & 1
        output = "".join(str(values[name][0]) for name in self.outputs)
        return output, tuple(values[name][delay - 1] for name, delay in self.bits)

    def run(self, word):
        state, outputs = self.start, []
        for symbol in word:
            output, state = self.move(state, symbol)
            outputs.append(output)
        return outputs

    def table(self):
        """Each reachable state's outputs and next states."""
        rows, queue = {}, [self.start]
        for state in queue:
            if state not in rows:
                rows[state] = [self.move(state, symbol) for symbol in self.symbols]
                queue += [target for _, target in rows[state]]
        return rows

    def classes(self):
        """Moore's refinement: a number for each reachable state."""
        rows = self.table()
        classes, size = dict.fromkeys(rows, 0), 0
        while size < (size := len(set(classes.values()))):
            keys = {s: tuple((output, classes[t]) for output, t in row) for s, row in rows.items()}
            number = {key: n for n, key in enumerate(set(keys.values()))}
            classes = {state: number[key] for state, key in keys.items()}
        return classes

    def definite_order(self):
        rows, classes = self.table(), self.classes()
        after = {classes[s]: [classes[target] for _, target in row] for s, row in rows.items()}
        apart, before, order = set(product(after, after)) - {(c, c) for c in after}, None, 0
        while apart and apart != before:
            moved = (pair for p, q in apart for pair in zip(after[p], after[q], strict=True))
            apart, before, order = {(p, q) for p, q in moved if p != q}, apart, order + 1
        return None if apart else order

    def first_difference(self, other):
        """The length of a shortest word on which two circuits differ."""
        layer, seen, length = {(self.start, other.start)}, set(), 0
        while layer:
            seen, length = seen | layer, length + 1
            moves = [(self.move(p, a), other.move(q, a)) for p, q in layer for a in self.symbols]
            if any(ours[0] != theirs[0] for ours, theirs in moves):
                return length
            layer = {(ours[1], theirs[1]) for ours, theirs in moves} - seen
        return None


def random_circuit(rng, affine=False, like=None):
    """With `like`, that circuit with one equation or its start changed."""
    if like:
        inputs, outputs, registers = like.inputs, dict(like.outputs), dict(like.registers)
    else:
        inputs = "ab"[: rng.choice([1, 1, 2])]
        outputs = dict.fromkeys("yz"[: rng.choice([1, 1, 2])])
        registers = dict.fromkeys("pqr"[: rng.randrange(4)])
    names = [*inputs, *registers, *outputs]
    delayed = [f"{rng.choice(names)}[k-{rng.randint(1, 2)}]" for _ in range(rng.randrange(4))]

    def formula(leaves, size):
        if size == 1:
            return rng.choice(["", "", "~"]) + rng.choice(leaves)
        left = rng.randrange(1, size)
        sign = "^" if affine else rng.choice("^^&|")
        return f"({formula(leaves, left)} {sign} {formula(leaves, size - left)})"

    changed, leaves = rng.choice(names), delayed + [f"{n}[k]" for n in (*inputs, *registers)]
    for equations in (outputs, registers):
        for name in equations:
            if not like or name == changed:
                equations[name] = formula(leaves, rng.randint(1, 4))
            leaves.append(f"{name}[k]")
    text = " ".join((outputs | registers).values())
    bits = [
        (name, delay)
        for name in names
        for delay in range(2 if f"{name}[k-2]" in text else f"{name}[k-1]" in text, -1, -1)
        if delay or name in registers
    ]
    kept = like and [bit for bit, one in zip(like.bits, like.start, strict=True) if one]
    ones = [bit for bit in bits if (rng.random() < 0.1) != (bit in kept if like else False)]
    return Plain(inputs, outputs, registers, bits, ones)
