"""What `TorchModel` and `TorchConvModel` share: each joins its parts into a module, and wraps that.

Each symbol has a token number, and enters through an embedding, or else one-hot. The *body* is the
recurrent or convolutional part. The *head* turns its last vector into scores. For a language model,
the output is the set of next tokens whose probability is above the threshold.

The base class `WrappedModule` calls a module on strings. It finds `n_scores`, the number of scores
that the head gives. Its `raw_scores` have the threshold taken off, and if it is `mealy` it answers
at every step. The tensor `tokens` that a module gets holds positions in the alphabet, but the
constructor's `tokens` are the symbols' token numbers. `n_inputs` is the width of the body's input.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dmmkit import LearnerError, Strings
from dmmkit.models.by_length import are_probabilities
from dmmkit_torch.evaluation import copied, evaluating
from dmmkit_torch.trace.endings import possible_scores
from dmmkit_torch.wrapped import WrappedModule

Function = Callable[[Tensor], Tensor]

WRAP_IT = "Give dmmkit the whole module, or use dmmkit_torch.wrap."
_UNLIKELY = 0.1
"""By default a token is allowed with this share of the chance that a uniform guess gives it."""
_WALKS, _WALK_LENGTH = 256, 32
"""A language model's sets of tokens are collected on so many random strings, of this length. More
would find rarer sets, and slow down every wrapping."""
_MOST_SETS = 63
"""So many of the commonest sets become classes, and `other` is the 64th. Each costs a column."""
_OTHER_SET = "other"


class Joined(nn.Module):
    """Copies of the parts, as one module. A subclass says how the body gives its last vector."""

    def __init__(
        self, body: Any, head: Function, embedding: Function | None, tokens: Sequence[int] | None,
        n_symbols: int, first_weight: Tensor, n_inputs: int,
    ) -> None:  # fmt: skip
        super().__init__()
        self.body, self.head, self.embedding = copied(body), copied(head), copied(embedding)
        self.n_inputs, self.adds_softmax = n_inputs, False
        self.uses_head = True
        """`TorchModel` turns this off for a while, to test the body alone."""
        self.prototype = nn.Parameter(first_weight.new_zeros(()))
        """It has the network's precision and device, and follows them as a parameter does."""
        if tokens is None:
            tokens = range(n_symbols)
            rows = getattr(embedding, "num_embeddings", n_symbols)
            known = n_inputs if embedding is None else rows
            if known != n_symbols:
                raise LearnerError(
                    f"The network reads {known} inputs, but there are {n_symbols} symbols. "
                    "Pass its embedding if it has one, or each symbol's number as tokens."
                )
        if len(tokens) != n_symbols:
            raise LearnerError(f"There are {len(tokens)} tokens for {n_symbols} symbols.")
        self.token_numbers = first_weight.new_tensor(list(tokens), dtype=torch.long)

    def embedded(self, numbers: Tensor) -> Tensor:
        if self.embedding is None:
            return nn.functional.one_hot(numbers, self.n_inputs).to(self.prototype)
        return self.embedding(numbers).reshape(len(numbers), self.n_inputs).to(self.prototype)

    def inputs(self, tokens: Tensor) -> Tensor:
        """The body's inputs, by string, time and channel."""
        return self.embedded(self.token_numbers)[tokens]

    def last_vector(self, tokens: Tensor) -> Tensor:
        raise NotImplementedError

    def scores(self, vectors: Tensor) -> Tensor:
        scores = self.head(vectors).reshape(len(vectors), -1) if self.uses_head else vectors
        return scores.softmax(1) if self.adds_softmax else scores

    def forward(self, tokens: Tensor) -> Tensor:
        return self.scores(self.last_vector(tokens))

    def try_out(self) -> np.ndarray:
        """Refuse parts that do not fit together, and return scores that the head might give."""
        tokens = self.token_numbers.new_zeros(2, 1)  # Two strings of one symbol.
        try:
            with evaluating(self):
                vectors = self.last_vector(tokens)
                # This runs the head often, with random numbers as its linear layers' results.
                possible = possible_scores(lambda _: self.scores(vectors.clone()))
                once, twice = (self.embedded(self.token_numbers.repeat(n)) for n in (1, 2))
        except (RuntimeError, IndexError, TypeError, ValueError, AttributeError) as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error
        if not torch.allclose(twice, once.repeat(2, 1), atol=1e-6):
            raise LearnerError(
                f"The embedding depends on more than the token, such as its position. {WRAP_IT}"
            )
        return possible


class Classifier(WrappedModule):
    """A `Joined` module, wrapped. The other arguments are those of `TorchModel`."""

    module: Joined

    def __init__(
        self, module: Joined, alphabet: Iterable[object], threshold: float | None,
        classes: Iterable[object] | None, per_step: bool, next_tokens: Iterable[object] | None,
    ) -> None:  # fmt: skip
        possible = module.eval().try_out()
        if next_tokens is None:
            super().__init__(module, alphabet, classes=classes, threshold=threshold)
        else:
            module.adds_softmax = not are_probabilities(possible)
            super().__init__(module, alphabet)
            self.threshold = _UNLIKELY / self.n_scores if threshold is None else threshold
            self._find_sets(tuple(map(str, next_tokens)))
        self.mealy |= per_step

    @property
    def head(self) -> Any:
        """The model's own copy of the head."""
        return self.module.head

    @property
    def embedding(self) -> Any:
        """The model's own copy of the embedding, or None if tokens enter one-hot."""
        return self.module.embedding

    def examined(self) -> "Classifier":
        """Internal: extraction asks for a model that shows its insides, which this already does."""
        return self

    def _find_sets(self, tokens: tuple[str, ...]) -> None:
        """The classes: the commonest sets of tokens along random walks, and one for all others.

        Half of the walks are *led*: they follow the tokens that the model allows. One led walk
        counts for more than all the unled ones together.
        """
        if len(tokens) != self.n_scores:
            raise LearnerError(
                f"The head gives {self.n_scores} scores for {len(tokens)} next tokens."
            )
        rng, seen = np.random.default_rng(0), Counter[tuple[bool, ...]]()
        # By next token and symbol, 1 where the two are the same.
        is_symbol = np.equal.outer(np.array(tokens, object), self.alphabet).astype(int)
        words, is_led = np.zeros((_WALKS, 0), np.int32), np.arange(_WALKS) % 2 == 1
        for _ in range(_WALK_LENGTH):
            allowed = self.raw_scores(Strings.from_rows(words, self.alphabet)) > 0
            for row, led in zip(allowed.tolist(), is_led, strict=True):
                seen[tuple(row)] += 1 + _WALKS if led else 1
            chance = rng.random((_WALKS, len(self.alphabet)))
            # A led walk takes an allowed symbol if there is one, and chance decides the rest.
            preference = np.where(is_led[:, None], allowed @ is_symbol, 0) + chance
            words = np.column_stack([words, preference.argmax(axis=1)])
        # For each class, which scores are above the threshold. The base class picks classes by it.
        self.signs = np.array(sorted(row for row, _ in seen.most_common(_MOST_SETS)))
        names = ("{" + ", ".join(np.array(tokens)[row]) + "}" for row in self.signs)
        self.classes = (*names, _OTHER_SET)
