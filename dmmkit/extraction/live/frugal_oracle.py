"""The equivalence oracle for a live system, whose every step and reset is costly.

It tests a hypothesis of n states and k symbols in this order, and stops at the first wrong answer:

1. Random walks, which go on from one check to the next without a reset. They find most errors.
2. From each state, every word of up to two symbols, followed by each identifier of the state that
   it reaches. This is the method of harmonized state identifiers (HSI): a system that passes is the
   hypothesis, or has at least two states more. It takes about n k² words, which is most of the cost
   of a right hypothesis.
3. Each symbol repeated in each state, which finds counters, and then more walks.
4. Random words in each state that has no exit, since a session that seems closed for good may
   open again after a handshake.

A state's *identifiers* are words whose answers tell it from every other state. A *self-loop* is a
transition that stays in its state, and an *exit* is any other.
Words are *codes*: `str`s whose characters are positions in the alphabet. `Observations` stands
for the system and keeps every answer. Its `runs` are the words sent that no later one extends.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, product
from random import Random

from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.extraction.live.identifiers import identifiers, run
from dmmkit.extraction.live.observations import Observations
from dmmkit.extraction.queries import Queries, unpack
from dmmkit.extraction.refute.guided import access_words
from dmmkit.extraction.refute.oracle import SUSPECTED, Batch, EquivalenceOracle, Hunt
from dmmkit.support import phrases
from dmmkit.support.budget import OutOfBudget

_STEPS_PER_TRANSITION = 30
"""Each round of walks takes this many steps for each transition, or as many as there are answers
already, if that is more: a system that was hard to learn is likely to hide more."""
_LAST_WALKS = 3
"""The last round multiplies that number of answers by this, to seek the hardest states."""
_LEAST_STEPS = 1000
"""The least steps in a round of walks, so that a tiny hypothesis is not accepted too soon."""
_CHECKS_PER_WALK = 4
"""More checks save resets, but lengthen counterexamples and stay in the states easiest to reach."""
_MOST_EXITS = 3
"""The most changes of state between two checks. More reach further, but check less often."""
_LOOP_SHARES = (0, 0.3, 0.6)
"""In each state a walk takes one of these shares of the self-loops, which may be unseen changes of
state. It never takes all, since one of them may undo another."""
_BLIND_SHARE = 0.25
"""The share of the last walks that are drawn without the hypothesis, in case it misleads."""
_BLIND_LENGTH = 24
"""The length of such a walk, which is about that of the others."""
_REPEATS, _REPEATS_AT_START = 12, 130
"""How often a symbol is repeated: past the usual limits on retries, and at the start past 128."""
_SINK_WALKS, _SINK_LENGTH = 8, 100
"""The number and the length of the words in a state with no exit. They cost few resets, and are
likely to hold a handshake that is one of a few hundred words of its length."""


class FrugalOracle(EquivalenceOracle):
    def __init__(self, queries: Queries, training: Strings | None = None, seed: int = 0) -> None:
        super().__init__(queries, training, seed)
        assert isinstance(queries.model, Observations)
        self.observed, self._rng = queries.model, Random(seed)
        self._extra_states: dict[Machine, int | None] = {}
        """For each hypothesis, how many more states a system may have and not fool its tests."""

    def tests(self, hypothesis: Machine, quick: bool) -> Iterator[Batch]:
        """Run the tests one by one, and yield only the first that fails. `quick` has no effect."""
        self._extra_states[hypothesis] = None
        guide = _Guide(hypothesis, self.observed, self._rng)
        for word in self._words(hypothesis, guide):
            word = word[: self.queries.max_length]
            answers, _ = run(guide.targets, guide.outputs, guide.start, word)
            expected = list(answers)
            # This asks the system, unless the answers are known, and stops at the first wrong one.
            if (trace := self.observed.trace(word, expected)) != expected:
                place = next(at for at, answer in enumerate(trace) if answer != expected[at])
                yield self.ask(SUSPECTED, [word[: place + 1]])
                return

    def _words(self, hypothesis: Machine, guide: "_Guide") -> Iterator[str]:
        if self.training is not None:
            yield from unpack(self.training.symbols, self.training.offsets)
        transitions = len(guide.targets) * len(guide.symbols)
        steps, answers = max(_LEAST_STEPS, _STEPS_PER_TRANSITION * transitions), self.observed.size
        yield from guide.walks(max(steps, answers), blind_share=0)
        longest = 0
        for length in range(3):
            for word in guide.complete_tests(length):
                longest = max(longest, len(word))
                yield word
            if length and longest <= self.queries.max_length:  # A test that was cut shows less.
                self._extra_states[hypothesis] = length - 1
        yield from guide.repeats()
        yield from guide.walks(max(steps, _LAST_WALKS * answers), _BLIND_SHARE)
        yield from guide.walks_in_sinks()

    def shorten(self, hypothesis: Machine, code: str) -> str:
        """Leave a counterexample as it is. The learner finds its useful end with fewer steps."""
        return code

    def survey(self, hypothesis: Machine, hints: Iterable[Word] = ()) -> Hunt:
        """Report on every word that the system has been asked, the learner's included."""
        if hypothesis not in self._extra_states:
            with suppress(OutOfBudget):
                self.find_counterexample(hypothesis, hints)
        errors, n_runs = self.observed.errors(hypothesis), len(self.observed.runs)
        length = min([self.observed.complete_length(), *(len(word) - 1 for word in errors)])
        if errors:
            word = self.queries.word(min(errors, key=len))
            return Hunt(word, n_runs, 1 - len(errors) / n_runs, basis="", agrees_to_length=length)
        basis = "The tests that were run guarantee nothing about other strings."
        if (extra := self._extra_states.get(hypothesis)) is not None:
            most = phrases.counted(hypothesis.n_states + extra, "state")
            more = "at most one more state" if extra else "no more states than it"
            basis = f"The machine is right if the system has {more}, which is {most} in all."
        return Hunt(None, n_runs, fidelity=1.0, basis=basis, agrees_to_length=length)


class _Guide:
    """A minimal Mealy machine as plain tables, and the test words that it suggests."""

    def __init__(self, hypothesis: Machine, observed: Observations, rng: Random) -> None:
        machine = over(hypothesis.listed(), observed.alphabet)
        positions = [observed.position(name) for name in machine.output_alphabet]
        self.targets, self.start, self.rng = machine.transitions.tolist(), machine.start, rng
        self.outputs = [[positions[each] for each in row] for row in machine.outputs.tolist()]
        self.symbols = [chr(symbol) for symbol in range(len(observed.alphabet))]
        self.identifiers = identifiers(self.targets, self.outputs, rng)
        self.access = access_words(machine.transitions, self.start, most=machine.n_states)
        """A shortest word to each state, which is its *access word*."""
        rows = list(enumerate(self.targets))
        self.loops = [[chr(at) for at, to in enumerate(row) if to == state] for state, row in rows]
        self.exits = [[chr(at) for at, to in enumerate(row) if to != state] for state, row in rows]
        self.entries: list[list[tuple[int, str]]] = [[] for _ in rows]
        """For each state, the exits that lead to it, as their state and symbol."""
        for state, row in rows:
            for symbol in self.exits[state]:
                self.entries[row[ord(symbol)]].append((state, symbol))
        self.shortest_entries = [
            [entry for entry in entries if len(self.access[entry[0]]) < len(self.access[state])]
            for state, entries in enumerate(self.entries)
        ]
        """Of those, the ones that end a shortest word to the state."""
        # Many transitions of a protocol lead to a few states, such as "closed", where a walk learns
        # little. So an exit is the less likely, the more exits share its target.
        # The square root tempers this, so that common exits are still taken.
        self.exit_weights = []
        for state, row in rows:
            sharing = (len(self.entries[to]) * row.count(to) for to in row if to != state)
            self.exit_weights.append(list(accumulate(count**-0.5 for count in sharing)))

    def _after(self, state: int, word: str) -> int:
        for symbol in word:
            state = self.targets[state][ord(symbol)]
        return state

    def walks(self, steps: int, blind_share: float) -> Iterator[str]:
        """Yield walks from each state in turn, of about this many steps in all."""
        while steps > 0:
            for state in self.rng.sample(list(self.access), len(self.access)):
                is_blind = len(self.access) == 1 or self.rng.random() < blind_share
                walk = self._blind_walk(state) if is_blind else self._guided_walk(state)
                word = self._route(state) + walk
                steps -= 1 + len(word)
                yield word

    def walks_in_sinks(self) -> Iterator[str]:
        """Yield random words from each state with no exit, where other walks soon end."""
        for state in self.access:
            for _ in range(0 if self.exits[state] else _SINK_WALKS):
                yield self._route(state) + "".join(self.rng.choices(self.symbols, k=_SINK_LENGTH))

    def _route(self, state: int) -> str:
        """Draw a short word to a state, since two ways into it may really lead to two states.

        Half of the words are shortest ones, and the others end in any of the state's entries.
        """
        word, entries = "", self.rng.choice([self.entries, self.shortest_entries])[state]
        while entries:
            state, symbol = self.rng.choice(entries)
            word, entries = symbol + word, self.shortest_entries[state]
        return word

    def _blind_walk(self, state: int) -> str:
        """Draw each symbol by itself. Each walk has its own favourites, which makes long runs."""
        word, weights = "", [self.rng.expovariate(1) for _ in self.symbols]
        for symbol in self.rng.choices(self.symbols, weights, k=_BLIND_LENGTH):
            word, state = word + symbol, self._after(state, symbol)
            if not self.exits[state] and self.exits[self.start] and len(word) > 1:
                break
        return word + self.rng.choice(self.identifiers[state])

    def _guided_walk(self, state: int) -> str:
        """Take some self-loops and an exit a few times, check the state reached, and go on."""
        word, rng = "", self.rng
        for _ in range(_CHECKS_PER_WALK):
            for _ in range(rng.randint(1, _MOST_EXITS)):
                if not self.exits[state]:
                    return word + rng.choice(self.symbols) + rng.choice(self.identifiers[state])
                loops = self.loops[state]
                word += "".join(rng.sample(loops, round(rng.choice(_LOOP_SHARES) * len(loops))))
                word += rng.choices(self.exits[state], cum_weights=self.exit_weights[state])[0]
                state = self._after(state, word[-1])
            check = rng.choice(self.identifiers[state])
            word, state = word + check, self._after(state, check)
            if not self.exits[state]:
                break
        return word

    def complete_tests(self, length: int) -> Iterator[str]:
        """Yield every join of an access word, a word of this length, and an identifier."""
        middles = list(map("".join, product(self.symbols, repeat=length)))
        for middle in self.rng.sample(middles, len(middles)):
            for state, access in self.access.items():
                for identifier in self.identifiers[self._after(state, middle)]:
                    yield access + middle + identifier

    def repeats(self) -> Iterator[str]:
        """Repeat each symbol in each state, then check the state and try every symbol."""
        for (state, access), symbol in product(self.access.items(), self.symbols):
            repeated = symbol * (_REPEATS if access else _REPEATS_AT_START)
            check = self.rng.choice(self.identifiers[self._after(state, repeated)])
            every = "".join(self.rng.sample(self.symbols, len(self.symbols)))
            yield access + repeated + check + every
