"""What is written reads back as the same machine, here and in the format's own tools."""

import pickle
import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from automata.fa.nfa import NFA
from hypothesis import example, given, settings, strategies as st

import dmmkit
from dmmkit import Automaton, FileError, MappingFunction, Sample
from dmmkit.data.alphabets import sorted_alphabet

SIGNS = "abfyq01\"'/|:\\<>{}[](),;#&*=+-@. éя字ελ"
WORDS = "<up> m:0 -> label doublecircle __start0 start accepting output state node &amp; \\n \\N"
WORDS += " <eps> eps 007 1E+5 =1+1 dead true x=0 ∅ q0 window y"
awkward = st.text(SIGNS, min_size=1, max_size=4) | st.sampled_from(WORDS.split())
trimmed = awkward.filter(lambda text: text == text.strip())
characters = st.sampled_from(SIGNS)


@st.composite
def machines(draw, kinds=("dfa", "moore", "mealy"), symbols=awkward, names=awkward, outputs=None):
    kind = draw(st.sampled_from(kinds))
    names = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    alphabet = symbols
    if not isinstance(symbols, tuple):
        alphabet = sorted_alphabet(draw(st.lists(symbols, min_size=1, max_size=3)))
    n_states, n_symbols = len(names), len(alphabet)

    def array(values, *shape):
        size = int(np.prod(shape))
        return np.reshape(draw(st.lists(values, min_size=size, max_size=size)), shape)

    table = array(st.integers(-draw(st.booleans()), n_states - 1), n_states, n_symbols)
    rest = draw(st.integers(0, n_states - 1)), alphabet
    if kind == "dfa":
        return Automaton(table, array(st.booleans(), n_states), *rest, names=names, partial=True)
    shape = table.shape if kind == "mealy" else [n_states]
    texts = array(trimmed if outputs is None else outputs, *shape)
    return getattr(Automaton, kind)(table, texts, *rest, names=names, partial=True)


@st.composite
def nfas(draw, symbols=awkward):
    names = draw(st.lists(trimmed, min_size=1, max_size=4, unique=True))
    alphabet, states = draw(st.sets(symbols, min_size=1, max_size=3)), st.sampled_from(names)
    moves = st.dictionaries(st.sampled_from(["", *sorted(alphabet)]), st.sets(states, min_size=1))
    return NFA(
        states=set(names),
        input_symbols=alphabet,
        transitions={name: draw(moves) for name in names},
        initial_state=draw(states),
        final_states=draw(st.sets(states)),
    )


@st.composite
def functions(draw):
    depth = draw(st.integers(0, 5))
    values = np.array(draw(st.lists(st.integers(0, 2), min_size=2**depth, max_size=2**depth)))
    start = draw(st.text("01", min_size=depth, max_size=depth))
    free = MappingFunction.from_truth_table(values == 2).root if 2 in values else None
    root = MappingFunction.from_truth_table(values == 1).root
    return MappingFunction(root, depth, start, dont_care=free)


def rewritten(value, path):
    path.with_suffix(".syms").unlink(missing_ok=True)
    dmmkit.save(value, path)
    return dmmkit.load(path)


def written(machine):
    """Everything about a machine as its author wrote it, by name."""
    names, texts = machine.names, [*machine.output_alphabet, None]
    rows = {
        names[state]: (
            [names[t] if t < machine.written_states else None for t in machine.transitions[state]],
            [texts[code] for code in machine.outputs[state]],
        )
        for state in range(machine.written_states)
    }
    return machine.kind, machine.alphabet, names[machine.start], rows


def reads_every_symbol(machine):
    return (machine.transitions < machine.written_states).any(axis=0).all()


@pytest.mark.parametrize("extension", ["json", "dot"])
@settings(max_examples=150)
@given(machine=machines(outputs=awkward | st.just("") | st.just("a\nb")))
def test_json_and_dot_hold_any_machine(folder, extension, machine):
    assert written(rewritten(machine, folder / f"m.{extension}")) == written(machine)


@pytest.mark.parametrize("extension", ["csv", "tsv"])
@settings(max_examples=150)
@given(machine=machines(symbols=trimmed, names=trimmed))
def test_transition_tables(folder, extension, machine):
    assert written(rewritten(machine, folder / f"m.{extension}")) == written(machine)


@given(machines(symbols=characters.filter(lambda c: c not in "ελ[")).filter(reads_every_symbol))
def test_jflap(folder, machine):
    assert written(rewritten(machine, folder / "m.jff")) == written(machine)


@given(
    machines(["mealy"], ("00", "01", "10", "11"), outputs=st.text("01-", min_size=2, max_size=2))
)
def test_kiss2(folder, machine):
    if not machine.outputs.max() < 0:
        read = rewritten(machine, folder / "m.kiss2")
        names = [re.sub(r"[ #]", "_", name) for name in machine.names]
        if set(names) == set(read.names):
            assert written(read) == written(machine.changed(names=names))
        assert read.written_states == machine.written_states


@pytest.mark.parametrize("extension", ["json", "dot", "jff", "att", "csv"])
@settings(max_examples=60)
@given(machine=machines(["dfa"]) | nfas() | nfas(characters))
def test_an_acceptor_is_kept_with_its_alphabet_or_refused(folder, extension, machine):
    path = folder / f"m.{extension}"
    try:
        read = rewritten(machine, path)
    except FileError as error:
        assert str(error).startswith("Cannot write") and extension in ("jff", "csv")
    else:
        assert dmmkit.minimize(read) == dmmkit.minimize(machine)


@given(nfas())
def test_json_keeps_an_nfa(folder, nfa):
    read = rewritten(nfa, folder / "m.json")
    assert dmmkit.to_automata_lib(read).input_parameters == nfa.input_parameters


@pytest.mark.parametrize("extension", ["json", "pla", "csv", "tsv", "txt", "formula"])
@settings(max_examples=50)
@given(function=functions())
def test_functions(folder, extension, function):
    if function.has_dont_cares and extension in ("txt", "formula"):
        with pytest.raises(FileError, match="--fill"):
            dmmkit.save(function, folder / f"f.{extension}")
        function = function.filled(1)
    read = rewritten(function, folder / f"f.{extension}")
    assert read == function and read.dont_care == function.dont_care


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt", "abbadingo"])
@settings(max_examples=80)
@given(
    alphabet=st.lists(characters | awkward, min_size=1, max_size=3, unique=True).filter(
        lambda symbols: " " not in "".join(symbols) and not re.search("./.", symbols[0])
    ),
    rows=st.dictionaries(st.lists(st.integers(0, 2), max_size=4).map(tuple), st.booleans()),
)
@example(alphabet=["0", "1"], rows={(): True, (0,): False, (0, 0, 1): True})
@example(alphabet=["0", "1"], rows={(): True})
def test_samples(folder, extension, alphabet, rows):
    labelled = {tuple(alphabet[c % len(alphabet)] for c in word): y for word, y in rows.items()}
    read = rewritten(Sample.from_strings(labelled, labelled.values()), folder / f"s.{extension}")
    assert [(tuple(word), label) for word, label in read] == list(labelled.items())


# AALpy's loader knows no escapes, and makes numbers of digits.
for_aalpy = st.text("ab|:<>()[],;#*=+-.éя字ε", min_size=1, max_size=4)


@given(machines(symbols=for_aalpy, outputs=for_aalpy.map("a/".__add__)))
def test_aalpy_reads_our_dot(folder, machine):
    from aalpy.utils import load_automaton_from_file

    dmmkit.save(machine, folder / "m.dot")
    theirs = dmmkit.from_aalpy(load_automaton_from_file(folder / "m.dot", machine.kind))
    if reads_every_symbol(machine) and "->" not in "".join(machine.output_alphabet):
        assert written(theirs.changed(names=None)) == written(machine.changed(names=None))


@settings(max_examples=40)
@given(machines())
def test_graphviz_reads_our_dot_and_shows_the_names(folder, machine):
    import pygraphviz

    dmmkit.save(machine, folder / "m.dot")
    graph = pygraphviz.AGraph(str(folder / "m.dot"))
    assert len(graph.edges()) == (machine.transitions < machine.written_states).sum() + 1
    picture = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
    texts = {n[0].text: n.findtext("{*}text") for n in picture.iterfind(".//*[@class='node']")}
    assert len(texts) == machine.written_states + 1
    for state in range(machine.written_states * (machine.kind != "moore")):
        assert texts[f"s{state}"].replace("\xa0", " ") == machine.names[state]


@given(machines(["dfa"], awkward.filter(lambda symbol: " " not in symbol)))
def test_openfst_reads_our_att(folder, machine):
    pywrapfst = pytest.importorskip("pywrapfst")
    rewritten(machine, folder / "m.att")
    symbols = pywrapfst.SymbolTable.read_text(folder / "m.syms")
    compiler = pywrapfst.Compiler(isymbols=symbols, osymbols=symbols)
    compiler.write((folder / "m.att").read_text("utf-8"))
    fst = compiler.compile()
    for word in (w for length in range(4) for w in product(machine.alphabet, repeat=length)):
        states = [fst.start()]
        for label in map(symbols.find, word):
            states = [arc.nextstate for s in states for arc in fst.arcs(s) if arc.ilabel == label]
        assert any(float(fst.final(state)) == 0 for state in states) == machine.accepts(word)


@given(machines())
def test_other_libraries_objects(machine):
    assert written(dmmkit.from_networkx(dmmkit.to_networkx(machine))) == written(machine)
    if machine.kind == "dfa":
        assert written(dmmkit.from_automata_lib(dmmkit.to_automata_lib(machine))) == written(
            machine
        )
        machine = machine.changed(is_partial=False)
    if reads_every_symbol(machine):
        assert written(dmmkit.from_aalpy(dmmkit.to_aalpy(machine))) == written(machine)


def test_other_libraries_run_what_they_are_given():
    function = dmmkit.parse("u2 ^ u0 u1", start="101")
    dfa, learned = dmmkit.to_automata_lib(function), dmmkit.to_aalpy(function)
    for word in map("".join, product("01", repeat=5)):
        last = learned.execute_sequence(learned.initial_state, word)[-1]
        assert dfa.accepts_input(word) == last == function.accepts(word)
    assert dmmkit.to_networkx(function).graph["start"] == "101"


@pytest.mark.parametrize("extension", ["json", "dot", "jff", "att", "csv"])
def test_a_long_chain_needs_no_recursion(tmp_path, extension):
    chain = Automaton([[s] for s in [*range(1, 3001), -1]], np.arange(3001) == 3000, partial=True)
    read = pickle.loads(pickle.dumps(rewritten(chain, tmp_path / f"m.{extension}")))
    assert read == chain and len(read.names) == dmmkit.minimize(read).n_states == 3002


@pytest.mark.parametrize("extension", ["json", "pla", "formula"])
def test_a_deep_function(tmp_path, extension):
    function = ~dmmkit.parse("u999 ^ u500 u0", depth=1200, start="10" * 600)
    assert rewritten(function, tmp_path / f"f.{extension}") == function


def test_a_pla_of_a_function_with_no_short_cover(tmp_path):
    function = MappingFunction.from_truth_table(np.random.default_rng(0).random(2**15) < 0.5)
    assert rewritten(function, tmp_path / "f.pla") == function


def test_a_saved_circuit_gains_no_flip_flop_and_loses_none(read, tmp_path):
    equations = "JA = B x; KA = ~B; y = A"
    head = '"format": "dmmkit-machine", "version": 2, "kind": "circuit"'
    saved = read("m.json", f'{{{head}, "equations": "{equations}"}}')
    assert (saved.inputs, saved.n_states) == (("A", "B", "x"), 1)
    dmmkit.save(dmmkit.parse(equations), tmp_path / "new.json")
    assert dmmkit.load(tmp_path / "new.json") == dmmkit.parse(equations)
