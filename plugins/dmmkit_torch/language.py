"""A wrapped module whose scores are the logits of the next symbol."""

from typing import TYPE_CHECKING

import numpy as np

from dmmkit import Strings

if TYPE_CHECKING:
    from dmmkit_torch.wrapped import WrappedModule

# A pretrained model may compute 50,000 logits at each position before `call` picks a few. A batch
# of this many symbols then takes 400 MB.
_BATCH_SYMBOLS = 2048


class LanguageModel:
    """A language model, as `wrap(…, next_token=True)` returns it for `dmmkit.extract`."""

    next_token = True

    def __init__(self, wrapped: "WrappedModule") -> None:
        self.wrapped, self.alphabet = wrapped, wrapped.alphabet
        self.max_length, self.skips_empty_string = wrapped.max_length, wrapped.skips_empty_string

    def raw_scores(self, strings: Strings) -> np.ndarray:
        """Return a row of logits for each string."""
        order = np.argsort(strings.lengths, kind="stable")
        cuts = np.flatnonzero(np.diff(strings.lengths[order].cumsum() // _BATCH_SYMBOLS)) + 1
        rows = [self.wrapped.raw_scores(strings.take(batch)) for batch in np.split(order, cuts)]
        return np.concatenate(rows)[np.argsort(order)]
