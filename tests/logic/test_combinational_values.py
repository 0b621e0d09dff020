import dmmkit


def test_the_order_of_outputs_tells_tables_apart():
    table = dmmkit.parse("F(A,B) = m(1); G(A,B) = m(2)")
    assert table == dmmkit.parse("F(A,B) = m(1); G(A,B) = M(0,1,3)")
    assert table != dmmkit.parse("G(A,B) = m(2); F(A,B) = m(1)")


def test_json_keeps_the_dont_cares_that_a_formula_covers(tmp_path):
    table = dmmkit.parse("F(A,B) = m(1) + d(3)")
    function = table.functions["F"].shortened()
    assert str(function) == "u0"
    dmmkit.save(function, tmp_path / "f.json")
    assert dmmkit.load(tmp_path / "f.json") == function
