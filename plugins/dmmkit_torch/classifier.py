"""The base of `TorchModel` and `TorchConvModel`: how symbols enter, and how scores become outputs.

Each symbol has a token number, and enters through an embedding, or else one-hot. The head is the
module or function that turns the network's last hidden vector into scores. One score accepts above
a threshold, which the head's last layer usually tells. Of several scores the largest wins. For a
language model, the output is the set of next tokens whose probability is above the threshold.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dmmkit import Computation, LearnerError, NetworkBase, Strings
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.trace.derive import ASSUMPTION, Traceable, derive
from dmmkit_torch.trace.endings import THRESHOLDS, last_operator
from dmmkit_torch.wrapped import Floats, as_array

Function = Callable[[Tensor], Tensor]

MISFITS = RuntimeError, IndexError, TypeError, ValueError, AttributeError
"""What modules raise when they are given something that they cannot take."""
WRAP_IT = "Give dmmkit the whole module, or use dmmkit_torch.wrap."
_UNLIKELY = 0.1
"""By default a token is allowed with this share of the chance that a uniform guess gives it."""
_WALKS, _WALK_LENGTH = 256, 32
"""A language model's sets of tokens are collected on so many random strings, of this length. More
would find rarer sets, and slow down every wrapping."""
_MOST_SETS = 63
"""Only so many of the commonest sets become classes, since each class is a column of scores."""
_OTHER_SET = "other"
_PROBED_ROWS = 3
"""The size of the batch on which the head is tried. With 1, a squeeze would hide that axis."""


class Classifier(NetworkBase):
    """A subclass gives `raw_scores` and `_traced_scores`, and calls `_read_head` once it is set up.

    `like` is a tensor with the network's precision and device, and `reads` is the number of inputs
    of its first layer. The other arguments are those of `TorchModel`.
    """

    assumptions: Sequence[str] = (ASSUMPTION,)
    _scores_each_prefix = False
    _tested: Computation | None = None

    def __init__(
        self, like: Tensor, head: Function, alphabet: Iterable[object],
        embedding: Function | None, tokens: Sequence[int] | None, reads: int,
    ) -> None:  # fmt: skip
        self.alphabet = Strings.of([], alphabet).alphabet
        self.head, self.embedding = evaluating(head), evaluating(embedding)
        self._like, self._reads, count = like.new_zeros(()), reads, len(self.alphabet)
        if tokens is None:
            tokens = range(count)
            known = reads if embedding is None else getattr(embedding, "num_embeddings", count)
            if known != count:
                raise LearnerError(
                    f"The network reads {known} inputs, but there are {count} symbols. "
                    "Pass its embedding if it has one, or each symbol's number as tokens."
                )
        if len(tokens) != count:
            raise LearnerError(f"There are {len(tokens)} tokens for {count} symbols.")
        self._tokens = torch.as_tensor(list(tokens), dtype=torch.long, device=like.device)

    def _inputs(self) -> Tensor:
        """A row for each symbol. It is never kept, since the embedding's weights may be edited."""
        if self.embedding is None:
            return nn.functional.one_hot(self._tokens, self._reads).to(self._like)
        return self.embedding(self._tokens).reshape(len(self._tokens), self._reads).to(self._like)

    def _read_head(
        self, width: int, threshold: float | None, classes: Iterable[object] | None,
        next_tokens: Iterable[object] | None,
    ) -> None:  # fmt: skip
        """Set the threshold and the classes, for a head that reads vectors of this width."""
        self._width, self._softmax, self.threshold = width, None, threshold
        self._check_embedding()
        hidden = self._like.new_zeros(_PROBED_ROWS, width)
        last = last_operator(self.head, hidden)
        self._count = count = self.head(hidden).numel() // _PROBED_ROWS
        if next_tokens is not None:
            self.threshold = _UNLIKELY / count if threshold is None else threshold
            self._softmax = last not in ("softmax", "sigmoid")
            return self._find_sets(tuple(map(str, next_tokens)))
        self.classes = tuple(map(str, range(max(count, 2)) if classes is None else classes))
        if not count or not len(self.classes) == len(set(self.classes)) == max(count, 2):
            raise LearnerError(f"The head gives {count} scores: name {max(count, 2)} classes.")
        if count > 1 and threshold is not None:
            raise LearnerError(
                f"The head gives {count} scores, of which the largest wins. Leave threshold out, "
                "or give a head of one score, such as lambda h: head(h).softmax(-1)[:, 1]."
            )
        if count == 1 and threshold is None:
            if last not in THRESHOLDS:
                raise LearnerError(
                    f"The head ends in {last or 'no layer'}, which does not tell where it begins "
                    "to accept. Pass threshold=0 for a logit, or threshold=0.5 for a probability."
                )
            self.threshold = THRESHOLDS[last]

    def _check_embedding(self) -> None:
        """It is asked about all tokens at once, so it must treat each on its own."""
        if self.embedding is not None:
            twice = self.embedding(self._tokens.repeat(2)).reshape(2, -1).to(self._like)
            if not torch.allclose(twice, self._inputs().reshape(1, -1), atol=1e-6):
                raise LearnerError(
                    "The embedding depends on more than the token, such as its position. " + WRAP_IT
                )

    def _find_sets(self, tokens: tuple[str, ...]) -> None:
        """The classes: the commonest sets of tokens along random walks, and one for all others.

        Half of the walks follow the tokens that the model allows, and their sets come first.
        """
        if len(tokens) != self._count:
            raise LearnerError(
                f"The head gives {self._count} scores for {len(tokens)} next tokens."
            )
        rng, seen = np.random.default_rng(0), Counter[tuple[bool, ...]]()
        spells = np.equal.outer(np.array(tokens, object), self.alphabet).astype(int)
        words, led = np.zeros((_WALKS, 0), np.int32), np.arange(_WALKS) % 2  # 1 if it follows.
        for _ in range(_WALK_LENGTH):
            allowed = self.raw_scores(Strings.from_rows(words, self.alphabet)) > 0
            for row, weight in zip(allowed.tolist(), (1 + _WALKS * led).tolist(), strict=True):
                seen[tuple(row)] += weight
            preference = (allowed @ spells) * led[:, None] + rng.random(
                (_WALKS, len(self.alphabet))
            )
            words = np.column_stack([words, preference.argmax(axis=1)])
        self.signs = np.array(sorted(row for row, _ in seen.most_common(_MOST_SETS)))
        names = ("{" + ", ".join(np.array(tokens)[row]) + "}" for row in self.signs)
        self.classes = (*names, _OTHER_SET)

    def _head_scores(self, hidden: Tensor) -> Tensor:
        scores = self.head(hidden).reshape(len(hidden), self._count)
        return scores.softmax(1) if self._softmax else scores

    def _scored(self, hidden: Tensor) -> Floats:
        """Raw scores from the vectors that the head reads."""
        return as_array(self._head_scores(hidden) - (self.threshold or 0))

    def _traced_scores(self, tokens: Tensor) -> Tensor:
        """The head's scores, with the modules called as their user calls them."""
        raise NotImplementedError

    def computation(self) -> Computation:
        """Return the network as plain data, which is what a proof is about.

        Raises
        ------
        LearnerError
            If the modules call a function that has no bounds, branch on values or on the length,
            draw random numbers, or run in half precision or under autocast.
        """
        source = Traceable(
            self, self._traced_scores, self.threshold, self._like.device,
            each_prefix=self._scores_each_prefix,
        )  # fmt: skip
        self._tested = derive(source, self._tested)
        return self._tested
