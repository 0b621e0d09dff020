"""Mermaid's state diagrams, written and read."""

import random

import pytest

import dmmkit
from dmmkit.errors import FileError

AWKWARD = [
    *("state", "end", "a b", "a:b", "x;y", "#1", "&amp;", "<b>", "[*]", "a-->b", 'say "hi"', "ε"),
    *("p/q", "a,b", "%% c", "_x_", "direction LR", "é", "{", "a|b", "\\n", " pad", "0-9", "else"),
]
README = """# The door

| Option | Meaning |
| --- | --- |
| -v | talk |

```mermaid
---
title: Door
---
stateDiagram-v2
    direction LR
    accDescr {
        A --> B
    }
    classDef hot fill:#f00
    state "Wide open" as Open
    Shut : nobody can enter
    [*] --> Shut
    Shut --> Open:::hot : pull [not locked && awake] %% why not
    note right of Open
        Shut --> Lost
    end note
    note left of Shut : at rest
    Open --> Shut: push / click
    Open --> Ajar
```

Shut --> Elsewhere is prose.
"""


def read(tmp_path, text, name="m.mmd"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return dmmkit.load(tmp_path / name)


def test_a_diagram_in_a_readme(tmp_path):
    door = read(tmp_path, README, "README.md")
    assert door.is_event_machine
    assert list(door.names) == ["Wide open", "Shut", "Ajar"]
    assert door.symbols == ("pull [not locked && awake]", "push / click")
    assert dmmkit.check(door).stuck == ["Ajar"]


@pytest.mark.parametrize(
    ("body", "kind", "word", "answer"),
    [
        ("[*] --> p\np --> q: a, b\nq --> [*]", "dfa", "b", "1"),
        ("[*] --> p\np --> [*]: quit", "dfa", ["quit"], "1"),
        ("[*] --> p\np --> p: a\np --> q: a\nq --> [*]", "nfa", "aa", "1"),
        ("[*] --> p\np --> p: 0/1<br/>1/0", "mealy", "1", "0"),
        ("[*] --> p\np: z=0\nq: z=1\np --> q: a", "moore", "a", "1"),
        ("[*] --> p\np --> q\nq --> p\nq --> r", "events", "qr", "1"),
        ("[*] --> p\np --> q\nq --> p\nq --> r\nr --> [*]", "dfa", "qr", "1"),
        ("[*] --> p\np --> q: go / log\nq --> r\nr --> [*]", "nfa", ["go / log"], "1"),
    ],
)
def test_the_kind_follows_from_the_marks(tmp_path, body, kind, word, answer):
    machine = read(tmp_path, f"stateDiagram-v2\n{body}\n")
    assert (machine.kind, machine.answer(word)) == (kind, answer)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stateDiagram-v2\n[*] --> A\nstate A {\nB --> C\n}\n", "line 3: states inside states"),
        ("stateDiagram-v2\nA -> B\n", "line 2: expected a state or a transition"),
        ("stateDiagram\nA --> B\n```\n```mermaid\nstateDiagram\nA\n", "line 5: a second diagram"),
        ("flowchart LR\nA --> B\n", "Only state diagrams"),
        ("stateDiagram\nnote left of A\nA --> B\n", "end note"),
    ],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path, text)


def awkward_machine(rng):
    names, symbols, outputs = (rng.sample(AWKWARD, 3) for _ in range(3))
    table = [rng.choices(range(3), k=3) for _ in names]
    make, answers = rng.choice(
        [
            (dmmkit.Automaton, [rng.random() < 0.5 for _ in names]),
            (dmmkit.Automaton.moore, outputs),
            (dmmkit.Automaton.mealy, [rng.choices(outputs, k=3) for _ in names]),
        ]
    )
    return make(table, answers, rng.randrange(3), symbols, names=names)


def test_awkward_names_are_read_back(tmp_path):
    for seed in range(150):
        machine, path = awkward_machine(random.Random(seed)), tmp_path / "m.md"
        dmmkit.save(machine, path, format="mermaid")
        again = dmmkit.load(path)
        assert (again.kind, list(again.names)) == (machine.kind, list(machine.names))
        assert dmmkit.compare(machine, again).equivalent


def test_cubes_of_bits_are_kept(tmp_path):
    machine = read(tmp_path, ".i 3\n.o 2\n1-- a b -1\n0-- a a 00\n--- b a 1-\n", "m.kiss2")
    assert read(tmp_path, dmmkit.convert(machine, to="mermaid")) == machine


def test_draw_writes_it_too(tmp_path):
    dmmkit.draw("u0 u1", tmp_path / "m.mmd", minimal=True)
    assert dmmkit.minimize(tmp_path / "m.mmd") == dmmkit.minimize("u0 u1")
    assert dmmkit.load(tmp_path / "m.mmd").n_states == 3
