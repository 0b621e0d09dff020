"""`wrap`: any PyTorch module as a model, called just as its user calls it.

Strings of one length go to the module together, so none is ever padded. Begin and end tokens,
packing and pooling are all left to the module's own code. Every answer that dmmkit gets comes from
there. A *trace* records the module's arithmetic on a few short strings. A recurrence that is found
in it serves only to steer the tests, and for proofs.
"""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dmmkit import Computation, LearnerError, NetworkBase, StatefulModel, Strings, computed_model
from dmmkit.models.by_length import Floats, NetworkByLength
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.trace.derive import derive
from dmmkit_torch.trace.endings import possible_scores, threshold_of

Call = Callable[[nn.Module, Tensor], Tensor]

_ASSUMPTION = (
    "The proof assumes that the steps seen in the trace of forward go on alike, at every length "
    "and in every call. dmmkit followed its code, and saw nothing that could change them."
)
_AS_A_PROBABILITY = "The module's score was read as a probability, which accepts above 1/2."
_ABOUT_STRINGS = "alphabet", "classes", "mealy", "max_length", "skips_empty_string", "remarks"
"""What extraction reads from a model about the strings that it takes, and its answers."""
_ABOUT_INSIDES = "start", "step", "output", "depth", "start_window", "window_bounds"
"""The members of `StatefulModel` and of `WindowedModel`."""
# A pretrained model may compute 50,000 logits at each position before `call` picks a few. A batch
# of this many symbols then takes 400 MB.
_BATCH_SYMBOLS = 2048


class WrappedModule(NetworkByLength):
    """A module as a model, as `wrap` returns it.

    Attributes
    ----------
    module : nn.Module
        The user's own module, and not a copy.
    max_length : int or None
        The longest string that it reads, if there is one.
    threshold : float or None
        A single score accepts above it. For a logit it is 0, and for a probability 0.5.
    skips_empty_string : bool
        Whether it raises on the empty string, or gives no number for it.
    """

    assumptions: tuple[str, ...] = (_ASSUMPTION,)
    at_each_position: Callable[[Tensor], Tensor] | None = None
    """If set, it gives the scores of every prefix, so that one trace serves for all lengths."""
    takes_batches = True
    """A module that is written for one string at a time gets a call for each."""
    _tested: Computation | None = None
    """The last network that was found in a trace, and has been tested against the module."""

    def __init__(
        self, module: nn.Module, alphabet: Iterable[object], call: Call | None = None,
        classes: Iterable[object] | None = None, threshold: float | None = None,
    ) -> None:  # fmt: skip
        if not isinstance(module, nn.Module):
            raise LearnerError(f"Give an nn.Module, not a {type(module).__name__}.")
        # Only the flags are switched, since a module's own `train` may change its weights.
        if any(x.training and type(x).train is not nn.Module.train for x in module.modules()):
            raise LearnerError("The module has a train() of its own. Call .eval() on it first.")
        self.module, self.call = module, call
        self.alphabet = Strings.of([], alphabet).alphabet
        self._find_shape()
        count = max(self.n_scores, 2)
        self.classes = tuple(map(str, range(count) if classes is None else classes))
        if not len(self.classes) == len(set(self.classes)) == count:
            raise LearnerError(f"The network gives {self.n_scores} scores: name {count} classes.")
        if self.n_scores > 1 and threshold is not None:
            raise LearnerError(
                f"The network gives {self.n_scores} scores, of which the largest wins. Leave "
                "threshold out, or give one score, such as scores.softmax(-1)[:, 1]."
            )
        self.threshold = threshold
        if self.n_scores == 1 and threshold is None:
            self.threshold = threshold_of(possible_scores(self._run_at_random))
            if self.threshold:  # It is 0 for a logit.
                self._reads_probability = True  # Each later score is checked to be a probability.
                self.remarks = (_AS_A_PROBABILITY,)
        self.find_lengths()  # This sets `max_length`, `skips_empty_string` and `mealy`.

    def _find_shape(self) -> None:
        """Find how many scores the module gives, and whether it takes several strings at once."""
        every_symbol = np.arange(len(self.alphabet))[:, None]
        self.n_scores = self.forward(every_symbol[:1]).shape[1]
        is_per_string = self.forward(np.zeros((1, 2), int)).shape[1] == self.n_scores
        try:
            batch = self.forward(np.vstack([every_symbol] * 2))
            self.takes_batches = batch.shape[1] == self.n_scores
        except LearnerError:
            if not is_per_string:
                raise
            self.takes_batches = False
            self.forward(every_symbol)  # This raises if the fault lay with a token.
        if not is_per_string:
            raise LearnerError(
                "The module gives scores at each position, and not for each string. Pick those "
                "that count, as in call=lambda module, tokens: module(tokens)[:, -1]."
            )

    def _run_at_random(self, rng: np.random.Generator) -> Tensor:
        return self.run(self.tokens(rng.integers(len(self.alphabet), size=(1, 2))))

    def run(self, tokens: Tensor) -> Tensor:
        """Internal: call the module in evaluation mode, for a row of scores for each string."""
        try:
            with evaluating(self.module):
                scores = self.call(self.module, tokens) if self.call else self.module(tokens)
        except Exception as error:
            raise LearnerError(
                f"Given a LongTensor of the shape {tuple(tokens.shape)}, with a row for each "
                f"string, the module raised {error!r:.200}. If it takes something else, use "
                "dmmkit_torch.wrap with call=, which can also pad a string that is too short. "
                "If it reads only so many symbols, give max_length."
            ) from error
        if not isinstance(scores, Tensor) or not scores.is_floating_point():
            given = scores.dtype if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
            raise LearnerError(
                f"The module must give a tensor of logits, but gave {given}. Use dmmkit_torch.wrap "
                "to pick them, as in call=lambda module, tokens: module(tokens)[0]."
            )
        # The axis for strings must come first, but for any of size 1, such as a GRU's layers.
        axes = [size for size in scores.shape if size != 1] or [1]
        if not scores.numel() or len(tokens) not in (1, axes[0]):
            raise LearnerError(
                f"For {len(tokens)} strings, the module gave the shape {tuple(scores.shape)}. If "
                "it wants time first, wrap it with call=lambda module, tokens: module(tokens.T)."
            )
        return scores.reshape(len(tokens), -1)

    def tokens(self, symbols: NDArray[np.integer]) -> Tensor:
        """Internal: positions in the alphabet, as a new LongTensor on the module's device."""
        device = next((each.device for each in self.module.parameters()), None)
        return torch.tensor(symbols, dtype=torch.long, device=device)

    def forward(self, symbols: NDArray[np.integer]) -> Floats:
        """Internal: the module's own scores for strings of one length, as rows of positions."""
        batches = [symbols] if self.takes_batches else symbols[:, None]
        return np.vstack([as_array(self.run(self.tokens(each))) for each in batches])

    def computation(self) -> Computation:
        """Trace the module as it is now.

        Returns
        -------
        Computation
            The network as plain data, which is what a proof is about.

        Raises
        ------
        LearnerError
            If the trace shows no recurrence, or might not hold for every call. It says why.

        Examples
        --------
        >>> model = wrap(nn.Identity(), "01", lambda _, tokens: (tokens - 0.5).amax(1))
        >>> model.computation().title
        'a recurrence whose state has the size 2'
        """
        self._tested = derive(self, self._tested)
        return self._tested

    def examined(self) -> NetworkBase:
        """Internal: this model with all that its trace shows. `extract` and `prove` begin so."""
        return Examined(self)


class Examined(NetworkBase):
    """A wrapped module, with the hidden state or the window that a trace of it showed, if any."""

    assumptions = (_ASSUMPTION,)
    is_slow = True
    """Extraction tests a black box on extra strings, unless it is slow. A module is slow, since
    each length of string takes a call of its own."""

    def __init__(self, wrapped: WrappedModule) -> None:
        self.wrapped, self._network, self._failure = wrapped, None, ""
        insides = wrapped if isinstance(wrapped, StatefulModel) else None
        try:
            self._network = wrapped.computation()
            insides = computed_model(self._network)  # type: ignore[assignment]
        except LearnerError as error:
            self._failure = str(error)
        for source, names in ((wrapped, _ABOUT_STRINGS), (insides, _ABOUT_INSIDES)):
            for name in names:
                if hasattr(source, name):
                    setattr(self, name, getattr(source, name))

    def raw_scores(self, strings: Strings) -> Floats:
        return self.wrapped.raw_scores(strings)

    def computation(self) -> Computation:
        if self._network is None:
            raise LearnerError(self._failure)
        return self._network


class LanguageModel:
    """A language model, as `wrap(…, next_token=True)` returns it for `dmmkit.extract`.

    Its `alphabet`, `max_length` and `skips_empty_string` are those of its module, `wrapped`.

    Examples
    --------
    >>> wrap(nn.Embedding(2, 2), "ab", next_token=True).alphabet
    ('a', 'b')
    """

    next_token = True

    def __init__(self, wrapped: WrappedModule) -> None:
        self.wrapped, self.alphabet = wrapped, wrapped.alphabet
        self.max_length, self.skips_empty_string = wrapped.max_length, wrapped.skips_empty_string

    def raw_scores(self, strings: Strings) -> np.ndarray:
        """Internal: a row of logits for each string."""
        order = np.argsort(strings.lengths, kind="stable")  # Strings of one length share a call.
        cuts = np.flatnonzero(np.diff(strings.lengths[order].cumsum() // _BATCH_SYMBOLS)) + 1
        rows = [self.wrapped.raw_scores(strings.take(batch)) for batch in np.split(order, cuts)]
        return np.concatenate(rows)[np.argsort(order)]


def as_array(tensor: Tensor) -> Floats:
    """A tensor as an array. Half precision becomes float32, since numpy lacks bfloat16."""
    return tensor.detach().to("cpu", torch.promote_types(tensor.dtype, torch.float32)).numpy()


def wrap(
    module: nn.Module,
    alphabet: Iterable[object],
    call: Call | None = None,
    *,
    classes: Iterable[object] | None = None,
    threshold: float | None = None,
    next_token: bool = False,
) -> WrappedModule | LanguageModel:
    """Make a PyTorch module into a model for `dmmkit.extract` and `dmmkit.prove`.

    The module is neither copied nor changed. It is in evaluation mode only while dmmkit calls it.

    Parameters
    ----------
    module : nn.Module
        The whole network.
    alphabet : str or iterable
        The symbols, in the order of their tokens 0, 1 and so on.
    call : callable, optional
        `call(module, tokens)` gets a LongTensor of the shape (strings, length). It returns a logit
        for each string, or a score for each class. By default it is `module(tokens)`.
    classes : iterable, optional
        A name for each score. By default they are 0, 1, and so on.
    threshold : float, optional
        A single score accepts above it. By default it is 0, unless the module's last steps keep
        the score between 0 and 1, or take the logarithm of such a score. That is a probability.
    next_token : bool, default False
        Whether the module is a language model. Its scores are then a logit for each next symbol,
        and perhaps a last one for the end. If it gives them at each position, the last counts.

    Returns
    -------
    WrappedModule or LanguageModel
        The model.

    Raises
    ------
    LearnerError
        If the module cannot read strings of one and two symbols, or gives anything but scores.
        Also if its score is always positive and no probability, and there is no `threshold`.

    Examples
    --------
    >>> from torch import nn
    >>> bag = nn.EmbeddingBag(3, 1)
    >>> model = wrap(bag, "ab", call=lambda module, tokens: module(tokens + 1))
    >>> model.predict(["ab", "bba"]).shape
    (2,)
    """
    if not next_token:
        return WrappedModule(module, alphabet, call, classes, threshold)

    def last_logits(module: nn.Module, tokens: Tensor) -> Tensor:
        logits = module(tokens) if call is None else call(module, tokens)
        is_per_position = isinstance(logits, Tensor) and logits.dim() == 3
        return logits[:, -1] if is_per_position and len(logits) == len(tokens) else logits

    return LanguageModel(WrappedModule(module, alphabet, last_logits))
