def test_a_function_from_a_diagram_is_0_on_its_dont_cares_and_as_deep_as_they_are():
    root, free = dmmkit.parse("u0").root, dmmkit.parse("u2").root
    function = dmmkit.MappingFunction.from_bdd(root, dont_care=free)
    assert function.depth == 3
    assert dmmkit.compare(function.filled(0), "u0 ~u2").equivalent
