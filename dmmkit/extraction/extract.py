"""`extract`: choose a method by what a model offers, and have the judge rule on its machine."""

from collections.abc import Iterable
from dataclasses import replace

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.errors import LearnerError, LimitError, UsageError, unknown
from dmmkit.extraction import subject
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.judge import Judge, Proposal
from dmmkit.extraction.propose.proposal import Inquiry
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.result import Extraction
from dmmkit.extraction.search import Search
from dmmkit.extraction.subject import ModelLike, Training
from dmmkit.extraction.windows import propose_windowed
from dmmkit.extraction.wired import propose_wired
from dmmkit.formats import registry
from dmmkit.models.answers import kind_of
from dmmkit.models.protocols import Model, SymbolicModel
from dmmkit.models.stateful import StatefulModel
from dmmkit.models.windowed import WindowedModel
from dmmkit.models.wired import WiredModel
from dmmkit.support import files, numbers
from dmmkit.support.budget import Budget
from dmmkit.support.files import PathLike

_NEEDS: dict[str, type] = {
    "auto": Model,
    "automaton": SymbolicModel,
    "enumerate": WindowedModel,
    "bound": WindowedModel,
    "quantize": StatefulModel,
    "kmeans": StatefulModel,
    "lstar": Model,
}
METHODS = tuple(_NEEDS)
CONTRADICTION = "The model's predict contradicts its other methods: see dmmkit.check_learner."
_STATEFUL_SHARES = {"quantize": 0.3, "lstar": 0.7, "kmeans": 1.0}
"""In the order tried, each method's share of the work that is left by then."""
_NETWORK_STATES, _BLACK_BOX_STATES = 2048, 10_000
_NETWORK_SPARE, _BLACK_BOX_SPARE = 8, 512
"""States to try past a machine that is nearly right. A function's rare case may well be meant."""
_FALLBACK_SHARE = 0.3
"""Of a search's usual work, for L* on a model whose own machine proved too large."""


def extract(
    model: ModelLike,
    alphabet: Iterable[object] | None = None,
    *,
    batched: bool = False,
    method: str = "auto",
    training: Training | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_states: int | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
) -> Extraction:
    """The machine that a model computes, with the evidence that it does.

    `model` is a trained model, the path of a saved one, or a function of a word over `alphabet`
    (of a list of words, if `batched`). It is asked about no word past `max_length`, and no more
    than `batch_size` at once. The `training` strings are always among those tested. `seconds` and
    `max_states` replace the search's own caps. The machine is saved to `out`, in `format` if its
    extension does not tell, and a proof to `certificate`.
    """
    subject.check_seconds(seconds)
    if max_states is not None:
        numbers.whole(max_states, "max_states", 1)
    if out is not None:
        registry.output_format(out, format)
    files.refuse_overwriting(subject.model_path(model), out, force)
    subject.check_certificate_path(certificate, force, model)
    files.refuse_sharing(out, certificate)
    method = known_method(method)
    hunter = subject.hunter_for(
        model, alphabet, batched, training, seed, max_length, batch_size, method == "lstar"
    )
    _check_offered(hunter.queries.model, method)
    result = _extracted(Judge(hunter, seconds), method, seconds, max_states)
    if isinstance(result.model, CallableModel):
        result.model.check_nones()
    if out is not None:
        registry.save(result.learned, out, format=format)
    if certificate is not None and result.certificate is not None:
        registry.save(result.certificate, certificate)
    return result


def own_machine(queries: Queries, method: str, seed: int, seconds: float | None) -> Proposal | None:
    """The machine that a model is, or that its window gives, if the method is to take that."""
    model = queries.model
    if isinstance(model, SymbolicModel) and method in ("auto", "automaton"):
        if not isinstance(model.automaton, Automaton):
            raise LearnerError("The model's automaton must be a dmmkit.Automaton.")
        return Proposal(minimize(model.automaton), "automaton")
    budget = Budget(limits.PROOF_WORK.value) if seconds is None else Budget(seconds=seconds)
    if isinstance(model, WiredModel) and method == "auto":
        return Proposal(*propose_wired(model, budget, seed))
    windowed = isinstance(model, WindowedModel) and method in ("auto", "enumerate", "bound")
    if windowed and (kind_of(model) == "dfa" or method != "auto"):
        assert isinstance(model, WindowedModel)
        return Proposal(*propose_windowed(model, budget, method=method, seed=seed))
    return None


def _extracted(judge: Judge, method: str, seconds: float | None, most: int | None) -> Extraction:
    try:
        proposal = own_machine(judge.queries, method, judge.hunter.seed, seconds)
    except LimitError as error:
        if method != "auto":
            raise
        cause = str(error)
    else:
        if proposal is None:
            return _searched(judge, method, seconds, most)
        machine, listed = proposal.machine, isinstance(proposal.machine, Automaton)
        if not (most and listed and proposal.method != "automaton" and machine.n_states > most):
            doubt = proposal.attempt and not proposal.attempt.certificate and proposal.attempt.basis
            return judge.rule(proposal, remark=doubt or CONTRADICTION)
        cause = f"The model's own automaton has {machine.n_states:,} states."
    found = _searched(judge, "lstar", seconds, most, _FALLBACK_SHARE)
    return replace(found, basis=f"{cause} This machine is from L*. {found.basis}")


def _searched(
    judge: Judge, method: str, seconds: float | None, max_states: int | None, share: float = 1
) -> Extraction:
    queries, hunter = judge.queries, judge.hunter
    stateful = isinstance(queries.model, StatefulModel)
    if isinstance(queries.model, SymbolicModel | WindowedModel) and kind_of(queries.model) == "dfa":
        judge.unproved = Attempt(None, "L* only asks the model.")  # Not its own machine.
    shares = {method: 1.0} if method != "auto" else _STATEFUL_SHARES if stateful else {"lstar": 1.0}
    usual = _NETWORK_STATES if stateful else _BLACK_BOX_STATES
    spare = _NETWORK_SPARE if stateful or queries.bounded else _BLACK_BOX_SPARE
    inquiry = Inquiry(queries, hunter.training, hunter.seed, max_states or usual)
    search = Search(judge, inquiry, seconds, None if seconds or max_states else spare)
    return search.run(shares, share * limits.SEARCH_WORK.value)


def known_method(method: str) -> str:
    name = str(method).lower().replace("-", "").replace("*", "star")
    if name not in _NEEDS:
        raise UsageError(unknown("method", method, METHODS))
    return name


def _check_offered(model: Model, method: str) -> None:
    if not isinstance(model, _NEEDS[method]):
        offered = [each for each, needs in _NEEDS.items() if isinstance(model, needs)]
        raise UsageError(
            f"The method {method} needs a {_NEEDS[method].__name__}. "
            f"For this model, choose from: {', '.join(offered)}."
        )
