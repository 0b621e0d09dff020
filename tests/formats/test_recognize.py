"""What a `.txt` file is taken for."""

import pytest

import dmmkit


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("AB + A'C", dmmkit.Circuit),
        ("inputs b, a\ny = a b\n", dmmkit.Circuit),
        ("s = a ^ b ^ c\nc[k+1] = a b + c (a ^ b)\n", dmmkit.Circuit),
        (
            "A  B  |  S  C\n0  0  |  0  0\n0  1  |  1  0\n1  0  |  1  0\n1  1  |  0  1\n",
            dmmkit.Circuit,
        ),
        ("u0 |\nu1 |\nu2\n", dmmkit.MappingFunction),
        ("p q | p∧q\nT T | T\nT F | F\nF T | F\nF F | F\n", dmmkit.MappingFunction),
        ("A,B,F,Minterm\n0,0,0,\n0,1,1,A'B\n1,0,1,AB'\n1,1,0,\n", dmmkit.MappingFunction),
        ("(())\t1\n(()\t0\n", dmmkit.Sample),
        ("0 1 1\n1 0\n1 1 1 0\n", dmmkit.Sample),
        ("ab 1\nba 0\nb 1\n", dmmkit.Sample),
        ("0 1 a\n1\n", dmmkit.Automaton),
        ("state,on call,idle\n->p,q,p\n*q,q,p\n", dmmkit.Automaton),
    ],
    ids=range(12),
)
def test_the_content_settles_it(read, text, kind):
    assert isinstance(read("f.txt", text), kind)


@pytest.mark.parametrize(
    "text",
    ["Dear sir,\nplease find attached\nmy homework.\n", "AB\\C,0,1\n00,0,1\n01,1,0\n11,0,1\n"],
)
def test_otherwise_it_asks(refusal, text):
    assert "--format" in refusal("f.txt", text)
