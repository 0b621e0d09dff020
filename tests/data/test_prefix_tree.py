import numpy as np
import pytest

from dmmkit import PrefixTree, Strings


@pytest.mark.parametrize("count", [0, 1, 5, 3000])
@pytest.mark.parametrize("alphabet", ["a", "ab", "abcdefghijklmnopqrstuvwxyz"])
def test_the_nodes_are_the_sorted_prefixes(count, alphabet):
    rng = np.random.default_rng(count)
    words = ["".join(rng.choice(list(alphabet), n)) for n in rng.integers(7, size=count)]
    strings = Strings.of(words, alphabet)
    tree, spelled = PrefixTree.of(strings), [""]
    for parent, symbol in zip(tree.parent[1:], tree.symbol[1:], strict=True):
        spelled.append(spelled[parent] + alphabet[symbol])
    prefixes = [word[: n + 1] for word in words for n in range(len(word))]
    assert spelled == sorted({"", *prefixes})
    assert tree.depth.tolist() == list(map(len, spelled))
    assert [spelled[node] for node in tree.ends] == words
    assert [spelled[node] for node in tree.steps()] == prefixes
    assert len(spelled) <= PrefixTree.most_nodes(strings)
