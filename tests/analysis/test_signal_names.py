"""Signals that share a name are the same signal, whatever their order."""

import pickle
import random
from itertools import product

import pytest

import dmmkit

HALF_ADDER = "s = a ^ b; c = a b"


def table(path, inputs, outputs, kind="csv"):
    """Write a truth table, with a Python function of the named inputs for each output."""
    rows = []
    for bits in product((0, 1), repeat=len(inputs)):
        values = dict(zip(inputs, bits, strict=True))
        rows.append(([*map(str, bits)], [str(each(values)) for each in outputs.values()]))
    if kind == "csv":
        lines = [",".join([*inputs, *outputs]), *(",".join(a + b) for a, b in rows)]
    else:
        lines = [f".i {len(inputs)}", f".o {len(outputs)}", f".ilb {' '.join(inputs)}"]
        lines += [f".ob {' '.join(outputs)}", *(f"{''.join(a)} {''.join(b)}" for a, b in rows)]
    path = path.with_suffix(f".{kind}")
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    ("first", "second", "equivalent", "by_position"),
    [
        (HALF_ADDER, "c = a b; s = a ^ b", True, False),
        (HALF_ADDER, "c = a ^ b; s = a b", False, False),
        (HALF_ADDER, "C = A B; S = A ^ B", True, False),
        (HALF_ADDER, "c = a b", True, False),
        (HALF_ADDER, "c = a ^ b", False, False),
        (HALF_ADDER, "t = a + b; c = a b; s = t ~c", True, False),
        (HALF_ADDER, "sum = a ^ b; carry = a b", True, True),
        (HALF_ADDER, "s = x ^ z; c = x z", True, True),
        (HALF_ADDER, "s = a ^ d; c = a d", False, False),
        ("y = a b[k-1]", "y = b c[k-1]", False, False),
        ("a b + c", "x y + z", True, True),
        ("y = u[k-1]; z = u ^ u[k-1]", "z = u0 ^ u1", True, False),
        ("y = u[k-1]; z = u ^ u[k-1]", "y = u0 ^ u1", False, False),
        ("y = a c[k-1]; c = b", "y = a c[k-1]", False, False),
    ],
)
def test_equations(first, second, equivalent, by_position):
    for pair in ((first, second), (second, first)):
        found = dmmkit.compare(*pair)
        assert (found.equivalent, "by position" in str(found)) == (equivalent, by_position)
        assert found.matched_by_position == by_position
        word = found.counterexample
        assert word is None or found.first.answer(word) != found.second.answer(word)
        copy = pickle.loads(pickle.dumps(found))
        assert (str(copy), copy.differing_share(2)) == (str(found), found.differing_share(2))


def test_outputs_that_only_one_has():
    found = dmmkit.compare(HALF_ADDER, "c = a b")
    assert found.omitted_outputs == (("s",), ()) and "Only the first has s" in str(found)
    with pytest.raises(dmmkit.MachineError, match="among the other's"):
        dmmkit.compare(HALF_ADDER, "s = a ^ b; carry = a b")


def test_tables_in_any_order_of_columns(tmp_path):
    verdicts = set()
    for seed in range(60):
        rng = random.Random(seed)
        masks = [{name: rng.getrandbits(8) for name in "FG"[: rng.randint(1, 2)]}]
        masks.append({name: masks[0].get(name, 1) for name in "FG"[: rng.randint(1, 2)]})
        row, is_same = rng.randrange(8), rng.random() < 0.5
        masks[1]["F"] ^= 0 if is_same else 1 << row
        paths = []
        for side, own in enumerate(masks):
            outputs = {
                name: lambda v, mask=own[name]: mask >> 4 * v["A"] + 2 * v["B"] + v["C"] & 1
                for name in rng.sample(list(own), len(own))
            }
            kind = rng.choice(["csv", "pla"])
            paths.append(table(tmp_path / str(side), rng.sample("ABC", 3), outputs, kind))
        found = dmmkit.compare(*paths)
        assert found.equivalent == is_same and "by position" not in str(found)
        assert not found.matched_by_position
        verdicts.add(is_same)
    assert len(verdicts) == 2


def test_a_one_output_table(tmp_path):
    path = table(tmp_path / "ba", "BA", {"F": lambda v: v["A"] & ~v["B"] & 1})
    for same in ("A B'", "F = A B'; G = B", "u0 ~u1"):
        assert dmmkit.compare(path, same).equivalent
    assert not dmmkit.compare(path, "F = A' B; G = B").equivalent
    other = table(tmp_path / "xy", "XY", {"F": lambda v: v["Y"] & ~v["X"] & 1})
    found = dmmkit.compare(path, other)
    assert found.equivalent and "by position: inputs B, A with inputs X, Y" in str(found)
    assert found.matched_by_position


def test_a_kiss2_file_may_name_its_bits(tmp_path):
    path, rows = tmp_path / "m.kiss2", "10 s s 11\n01 s s 01\n00 s s 00\n11 s s 00\n"
    for outputs, equivalent in (("borrow diff", True), ("diff borrow", False)):
        path.write_text(f".i 2\n.o 2\n.ilb b a\n.ob {outputs}\n{rows}")
        found = dmmkit.compare("diff = a ^ b; borrow = ~a b", path)
        assert (found.equivalent, found.matched_by_position) == (equivalent, False)
    path.write_text(f".i 2\n.o 2\n.ilb a a\n{rows}")
    with pytest.warns(UserWarning, match=r"line 3.*a name of its own"):
        assert not dmmkit.load(path).input_names


def test_a_right_table_of_several_outputs_is_graded_without_an_error(tmp_path):
    path = table(
        tmp_path / "t", "ba", {"c": lambda v: v["a"] & v["b"], "s": lambda v: v["a"] ^ v["b"]}
    )
    [grade] = dmmkit.grade(HALF_ADDER, [path])
    assert (grade.equivalent, grade.error, grade.minimal) == (True, None, None)


def test_filling_the_dont_cares_keeps_the_names(tmp_path):
    rows = "10 s s 11\n01 s s 01\n00 s s 00\n11 s s -0\n"
    (path := tmp_path / "m.kiss2").write_text(f".i 2\n.o 2\n.ilb b a\n.ob borrow diff\n{rows}")
    assert dmmkit.compare(path, "diff = a ^ b; borrow = ~a b", fill=0).equivalent
    [grade] = dmmkit.grade("diff = a ^ b; borrow = ~a b", [path])
    assert (grade.counterexample, grade.warning) == (("11",), None)


@pytest.mark.parametrize("names", [("b", "a"), ("y", "x")])
@pytest.mark.parametrize("flip_flops", [None, "d"])
def test_equations_keep_the_names_of_a_listed_machine(names, flip_flops):
    outputs = [["0", "0", "1", "0"], ["1", "1", "0", "0"]]
    listed = dmmkit.Automaton.mealy(
        [[0, 0, 1, 0], [1, 1, 0, 0]], outputs, alphabet=["00", "01", "10", "11"]
    ).with_signals(names)
    found = dmmkit.formula(listed, flip_flops=flip_flops)
    assert found.function.input_names == names
    assert dmmkit.compare(listed, found.formula).equivalent


def test_a_function_keeps_its_names_in_json(tmp_path):
    dmmkit.save(dmmkit.parse("z = x ^ x[k-1]"), tmp_path / "f.json")
    found = dmmkit.compare(tmp_path / "f.json", "w = x; z = x ^ x[k-1]")
    assert found.equivalent and not found.matched_by_position
