import pytest

import dmmkit
from dmmkit import Automaton

ENDS_IN_A = Automaton([[1, 0], [1, 0]], [False, True], alphabet="ab")
START = "i [shape=point]; i -> p;"
EDGES = "p -> q [label=a]; p -> p [label=b]; q -> q [label=a]; q -> p [label=b];"
DRAWINGS = [
    f"digraph {{ node [shape=doublecircle]; q; node [shape=circle]; {START} {EDGES} }}",
    f'strict DiGraph G {{ rankdir = LR size="8,5" {EDGES} q [peripheries=2] {START} }};',
    f'digraph {{ "" [shape=none] "" -> p {EDGES} q [color=red][shape="double" + "circle"] }}',
    f"digraph {{ {{ node [shape=doublecircle] q }} x [style=invis] x -> p [label=start] {EDGES} }}",
    f"digraph {{ start -> p {EDGES} q [shape=doublecircle] p -> q [style=invis] }}",
    f"""/* a -> b */ digraph "a {{ b" {{ // q [shape=circle]
# 1 "m.dot"
        q [shape=doublecircle, label=<<b>q</b>>] {START} legend [shape=plaintext label="a -> b"]
        {{p q}} -> q [label=a]  edge [label=b]  p:n -> p:s:e  subgraph cluster {{ q -> p }} }}""",
    f"digraph {{ {START} q [shape=doublecircle] p -> q -> q [label=<a>] p, q -> {{p}} [label=b] }}",
]


@pytest.mark.parametrize("text", DRAWINGS)
def test_ways_to_draw_one_machine(read, text):
    machine = read("m.dot", text)
    assert dmmkit.minimize(machine) == ENDS_IN_A
    assert sorted(machine.names) == ["p", "q"]


def looping(*labels, node="shape=doublecircle", start=START):
    loops = "".join(f'p -> p [label="{label}"];\n' for label in labels)
    return f"digraph {{ {start} p [{node}];\n{loops}}}"


@pytest.mark.parametrize(
    ("labels", "alphabet"),
    [
        (["a,b"], "a b"),
        (["go, stop"], "go stop"),
        (["a\\nb", "c"], "a b c"),
        (["f(1,2)", ","], ", f(1,2)"),
        (["(, )"], "( )"),
        (["10", "2"], "2 10"),
        (["&lt;up&gt;"], "<up>"),
    ],
)
def test_lists_of_symbols(read, labels, alphabet):
    assert read("m.dot", looping(*labels)).alphabet == tuple(alphabet.split())


@pytest.mark.parametrize(
    ("labels", "moves"),
    [
        (["0/1, 1/0"], {"0": "1", "1": "0"}),
        (["0,1 / x"], {"0": "x", "1": "x"}),
        (["a / 1\\nb / 2\\n"], {"a": "1", "b": "2"}),
        (["Hello / Hello, Done / Closed"], {"Hello": "Hello, Done / Closed"}),
        (["GET /a / ok"], {"GET /a": "ok"}),
        (["up, down/x", "a/"], {"up": "x", "down": "x", "a": ""}),
    ],
)
def test_mealy_labels(read, labels, moves):
    machine = read("m.dot", looping(*labels, node="", start="__start0 [shape=none] __start0 -> p"))
    assert {symbol: machine.run([symbol])[0] for symbol in machine.alphabet} == moves


def test_a_learning_library_may_write_a_comma_in_a_symbol(refusal):
    text = looping("up,down/x", node="", start="__start0 [shape=none] __start0 -> p")
    assert "may be one symbol or a list" in refusal("m.dot", text)


@pytest.mark.parametrize(
    "look",
    [
        "shape=doublecircle",
        "shape=doubleoctagon",
        "shape=tripleoctagon",
        "shape=Mcircle",
        "shape=box, peripheries=4",
        'peripheries="2.0"',
        "shape=doublecircle, peripheries=1",
        "shape=doublecircle, peripheries=0",
        "shape=record, peripheries=2",
    ],
)
def test_a_state_accepts_if_graphviz_draws_two_rings(read, look):
    import pygraphviz

    picture = pygraphviz.AGraph(f"digraph {{ p [{look}] }}").draw(format="svg", prog="dot")
    rings = picture.count(b"<ellipse") + picture.count(b"<polygon") - 1  # One is the background.
    machine = read("m.dot", f"digraph {{ kind=dfa; {START} p [{look}]; p -> p [label=a] }}")
    assert machine.accepts("") == (rings >= 2)


def test_a_graph_in_a_comment_is_a_comment(read):
    text = "/*\ndigraph old { a -> b }\n*/\n// }digraph {\n" + DRAWINGS[0]
    assert dmmkit.minimize(read("m.dot", text)) == ENDS_IN_A


def test_positions_are_kept(read, tmp_path):
    machine = read("m.dot", looping("a", node='shape=doublecircle, pos="30,40!"'))
    assert machine.positions.tolist() == [[30, -40]]
    dmmkit.save(machine, tmp_path / "m.jff")
    assert dmmkit.load(tmp_path / "m.jff").positions.tolist() == [[30, 90]]


def test_groups_that_stand_for_too_many_edges(refusal, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_DOT_EDGES", "1000")
    for size in (40, 4000):
        group = "{" + " ".join(f"n{n}" for n in range(size)) + "}"
        assert "DMMKIT_MAX_DOT_EDGES" in refusal("m.dot", f"digraph {{ {group} -> {group} }}")


def test_an_alphabet_longer_than_graphvizs_strings(read):
    symbols = ",".join(f"symbol{n}" for n in range(3000))
    machine = read("m.dot", f'digraph {{ kind=dfa; alphabet="{symbols}";\n{START} }}')
    assert len(machine.alphabet) == 3000


def test_a_table_of_moves_in_an_html_label(read):
    rows = (
        "<tr><td>a</td><td>/</td><td>x &amp; y</td></tr>\n<tr><td>b</td><td>/</td><td>z</td></tr>"
    )
    machine = read("m.dot", f"digraph {{ {START} p -> p [label=<<table>{rows}</table>>] }}")
    assert machine.run("ab") == ["x & y", "z"]


@pytest.mark.parametrize("label", ["p|a/b", "{ p | a/b }", "p / a/b", "p/a/b"])
def test_moore_labels(read, label):
    machine = read("m.dot", looping("x", node=f'label="{label}"'))
    assert (machine.kind, machine.names[0], machine.run("x")) == ("moore", "p", ["a/b"])


def test_the_empty_word_and_several_starts_make_an_nfa(read):
    text = (
        f'digraph {{ {START} i -> r; q [shape=doublecircle] p -> q [label="ε"] r -> q [label=a] }}'
    )
    nfa = read("m.dot", text)
    assert [nfa.accepts(word) for word in ("", "a", "aa")] == [True, True, False]
    assert dmmkit.check(nfa).states == 3


def test_a_state_drawn_as_bare_text_is_not_a_start_mark(read):
    text = f"digraph {{ {START} q [shape=doublecircle] r [shape=none] r -> q [label=a] {EDGES} }}"
    assert read("m.dot", text).written_states == 3


def test_an_output_keeps_its_slashes(read):
    edges = '0 -> 1 [label="get / dir/a"]; 1 -> 0 [label="get / dir/b"]'
    machine = read("m.dot", f"digraph {{ i [shape=none]; i -> 0; {edges} }}")
    assert machine.run(["get", "get"]) == ["dir/a", "dir/b"]
    assert dmmkit.minimize(machine).n_states == 2


def test_an_input_keeps_its_slashes(tmp_path):
    machine = Automaton.mealy([[0, 0]], [["b/c", "c"]], 0, ["a", "a/b"])
    dmmkit.save(machine, tmp_path / "m.dot")
    assert dmmkit.load(tmp_path / "m.dot") == machine


def test_angle_brackets_are_quoted(tmp_path):
    dmmkit.save(Automaton([[0, 0]], [True], 0, ["<up>", "k"]), tmp_path / "m.dot")
    assert 'label="<up>"' in (tmp_path / "m.dot").read_text()
    assert dmmkit.load(tmp_path / "m.dot").alphabet == ("<up>", "k")


def test_colons_are_not_ports_and_a_backslash_ends_no_string(tmp_path):
    import pygraphviz

    machine = Automaton([[1], [-1]], [0, 1], 0, "\\", names=["m:0", "m:1"], partial=True)
    dmmkit.save(machine, tmp_path / "m.dot")
    graph = pygraphviz.AGraph(str(tmp_path / "m.dot"))
    graph.delete_node("__start0")
    assert [node.attr["label"] for node in graph] == ["m:0", "m:1"] and len(graph.edges()) == 1
    assert dmmkit.load(tmp_path / "m.dot") == machine


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (looping("a", start=""), "where the start is"),
        (looping("a", node="shape=DoubleCircle"), "Graphviz knows no shape 'DoubleCircle'"),
        (looping("a", ""), "expected a symbol (ε for the empty word) on the edge from 'p' to 'p'"),
        (looping("a/0", "b", node=""), "expected input/output"),
        (looping("a/0", "a/1", node=""), "this Mealy machine is nondeterministic"),
        (looping("a/x:0.5", "a/y:0.5", node=""), "Probabilistic"),
        (looping("a", "( / push(x)"), "Pushdown"),
        ("graph { a -- b }", "undirected"),
        ('digraph {\n a -> b [label="x];\n}', "a string or a comment is never closed"),
        ('digraph { a [label="\\', "never closed"),
        ("digraph {\n a -> ;\n}", "line 2: Graphviz finds a syntax error near ';'"),
        ("digraph {\n a -> b\n", "at the end of the file"),
        ("digraph {" + "{" * 10**4, "nest too deeply"),
        ("digraph { a }\ndigraph { b }", "more than one graph"),
        ("// nothing", "no graph"),
        (looping("a", "!a"), "condition"),
        (looping("a & b", "c"), "condition"),
        (looping("a", "else"), "condition"),
        (looping("a", "[^a]"), "condition"),
        (looping("a", "a+b"), "pattern"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(refusal, text, cause):
    assert cause in refusal("m.dot", text)


@pytest.mark.parametrize("write", [dmmkit.convert, dmmkit.draw])
@pytest.mark.parametrize("pattern", [r"regex:\w+@[^\s,]+", r"regex:.*[a-f]\n", r"regex:[^\\]-"])
def test_classes_of_characters_stay_classes(tmp_path, write, pattern):
    write(pattern, tmp_path / "m.dot")
    assert (tmp_path / "m.dot").stat().st_size < 5000
    assert dmmkit.compare(dmmkit.load(tmp_path / "m.dot"), dmmkit.machine(pattern)).equivalent


@pytest.mark.parametrize("label", ["0 or 1", "0;1", "x=0, x=1", "'0', '1'"])
def test_more_ways_to_list_both_bits(read, label):
    text = f'digraph {{ {START} p [shape=doublecircle] p -> p [label="{label}"] }}'
    assert read("m.dot", text).alphabet == ("0", "1")


def test_a_range_is_one_among_words_too(read):
    text = f'digraph {{ {START} p [shape=doublecircle] p -> p [label="0-9, space, x-y"] }}'
    assert set(read("m.dot", text).alphabet) == {*"0123456789", "space", "x", "y"}


def test_a_word_of_the_other_symbols_is_ambiguous(refusal):
    text = f"digraph {{ {START} {EDGES} q [shape=doublecircle] q -> p [label=ab] }}"
    assert "'ab' looks like" in refusal("m.dot", text)


def test_open_inputs_of_machines_with_outputs(read):
    edges = 'p -> q [label="1/0"] p -> p [label="0/0"] q -> p [label="X/1"]'
    assert read("m.dot", f"digraph {{ {START} {edges} }}").run("1011") == list("0101")
    moore = 'p [label="p/0"] q [label="q/1"] p -> q [label="1X"] q -> p [label=XX]'
    assert read("m.dot", f"digraph {{ {START} {moore} }}").run(["10", "01"]) == ["1", "0"]
