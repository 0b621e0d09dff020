"""`extract`: find the machine that a model computes, by the method that suits the model.

Some models have a machine of their own, which can be read off exactly: automata, *windowed* models,
which read only the last few symbols, and *wired* ones, which have such a network for each output
bit. For any other model a learning loop proposes machines and tests them. A recurrent network gets
three methods in turn, and a black box gets L#. Either way, the `Judge` then proves, tests or
refutes the machine. A live system has a loop of its own, in `live/session.py`. The method that runs
L# is named `lstar`, after its ancestor L*. *Work* is counted in place of time, so results repeat.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.errors import LearnerError, LimitError, UsageError, unknown
from dmmkit.extraction import language, modules, system
from dmmkit.extraction.held_out import HeldOutStrings
from dmmkit.extraction.judge import Hypothesis, Judge
from dmmkit.extraction.live.session import Session, is_live
from dmmkit.extraction.propose.task import LearningTask
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.refute.oracle import OracleFactory
from dmmkit.extraction.refute.standard_oracle import BLACK_BOX_EFFORT, StandardOracle
from dmmkit.extraction.result import Extraction
from dmmkit.extraction.search import Search
from dmmkit.extraction.system import ModelLike, Training
from dmmkit.extraction.windows import propose_windowed, propose_wired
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
"""The protocol that a model must follow for each method."""
METHODS = tuple(_NEEDS)

_RECURRENT_METHODS = {"quantize": 0.3, "lstar": 0.7, "kmeans": 1.0}
"""The methods for a recurrent network, cheapest first, each with its share of the work left."""
_NETWORK_STATES = 2048
"""The default cap on states for a recurrent network, each of whose queries is costly."""
_BLACK_BOX_STATES = 10_000
"""The default cap on states for any other model. L#'s table grows faster than the states do."""
_NETWORK_EXTRA_STATES = 8
"""Extra states to try once a machine is nearly right. A network's rare errors are mostly noise."""
_BLACK_BOX_EXTRA_STATES = 512
"""The same for a function, whose rare cases may well be intended and worth learning."""
_FALLBACK_SHARE = 0.3
"""L# gets only this share of its usual work after a model's own machine has proved too large."""
_REPORT_SHARE = 1 / 4
"""The share of the user's `seconds` that the last proof gets after the search. So do the tests."""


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
    max_steps: int | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    oracle: OracleFactory | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
) -> Extraction | language.LanguageExtraction:
    """Find the machine that a model computes, with the evidence that it does.

    Parameters
    ----------
    model : Model, path, Machine, callable or live system
        A trained model, a PyTorch module, a model file, a run's folder, a `StateDict`, an ONNX
        file, a function of a word, a built-in name or a pattern. A module is called as
        `dmmkit_torch.wrap` describes. A live system has `reset()` and `step(symbol)`, or is a
        `Command` or one of AALpy's.
    alphabet : iterable, optional
        The symbols that a function or a live system reads. For a module, a state dict or an ONNX
        file, they are in token order.
    batched : bool
        Whether a function takes a list of words and returns an answer for each.
    method : {"auto", "automaton", "enumerate", "bound", "quantize", "kmeans", "lstar"}
        "auto" tries those that suit the model, cheapest first. "lstar" works on every model.
        "enumerate" and "bound" settle all of a windowed model's windows, singly or by branch and
        bound. "quantize" and "kmeans" group a recurrent network's states, by a grid or by clusters.
    training : Sample, iterable of words or path, optional
        Strings like those that the model meets in use; by default, those in a model's file. All
        are tested. Of 50 or more, a fifth is held out from the search, to choose and score by.
    seed : int
        The seed of the random tests.
    seconds : float, optional
        Search for this long, in place of a fixed amount of work. The last proof and the last tests
        may take half as long again.
    max_states : int, optional
        The largest machine that the search may try.
    max_steps : int, optional
        For a live system, a cap on its steps and resets together.
    max_length : int, optional
        The longest word that the model can read. The evidence covers no longer one.
    batch_size : int, optional
        The most words that the model can take at once.
    oracle : subclass of EquivalenceOracle, optional
        What tests each hypothesis, in place of the standard tests.
    out : path, optional
        Where to save the machine. Until then, a live system's answers are kept beside it.
    format : str, optional
        The format of `out`, if its extension does not tell.
    certificate : path, optional
        Where to save the proof, if there is one. A language model or a live system refuses it.
    force : bool
        Whether an output may replace the model's own file.

    Returns
    -------
    Extraction
        The machine is its `learned`, and its `evidence` is "proved", "tested" or "refuted".
        A language model gives a `LanguageExtraction`, whose machine has probabilities.

    Raises
    ------
    UsageError
        If an option is not valid, or the method does not suit the model.
    LearnerError
        If the model raises, gives an answer that is no class, or answers one word in two ways.

    See Also
    --------
    prove : Compare a model with a machine that you already have.

    Examples
    --------
    >>> result = dmmkit.extract(lambda word: word.count("1") % 3 == 0, alphabet="01")
    >>> result.learned_states, result.evidence
    (3, 'tested')
    >>> result.learned.accepts("10101")
    True
    """
    system.check_search(seed, seconds)
    if max_states is not None:
        numbers.whole(max_states, "max_states", least=1)
    if out is not None:
        registry.output_format(out, format)
    files.refuse_overwriting(system.model_path(model), out, force)
    system.check_certificate_path(certificate, force, model)
    files.refuse_sharing(out, certificate)
    method = known_method(method)

    symbols = system.read_alphabet(alphabet, model)
    loaded = system.load(system.named(model), symbols, training)
    if getattr(loaded.model, "next_token", False) is True:  # It is a language model.
        if method != "auto" or any((oracle, seconds, max_steps, certificate)):
            raise UsageError(
                "A language model has one method, which takes no oracle, seconds or max_steps, "
                "and gives no certificate."
            )
        found = language.extract_language(loaded, seed, max_states, max_length)
        if out is not None:
            registry.save(found.learned, out, format=format)
        return found
    queries, strings = system.connect(loaded, symbols, alphabet, batched, max_length, batch_size)
    _check_offered(queries.model, method)
    if is_live(queries, max_steps, certificate):
        with Session(queries, strings, oracle, seed, seconds, max_steps).running(out) as session:
            learned = session.extract(max_states or _BLACK_BOX_STATES)
            if out is not None:
                registry.save(learned.learned, out, format=format)
        return learned
    if oracle is None:
        # Asking for lstar treats any model as a black box.
        oracle = partial(StandardOracle, effort=BLACK_BOX_EFFORT if method == "lstar" else None)
    report_seconds = None if seconds is None else seconds * _REPORT_SHARE
    held_out = HeldOutStrings(queries, strings, seed)
    judge = Judge(oracle(queries, held_out.kept, seed), report_seconds)
    result = _read_off_or_learn(judge, held_out, method, seconds, max_states)
    result = modules.with_remarks(held_out.scored(result), queries)
    # This refuses a function that answers at random, or that forgot its `return`.
    queries.check_function(result.model_counterexample)
    if out is not None:
        registry.save(result.learned, out, format=format)
    if certificate is not None and result.certificate is not None:
        registry.save(result.certificate, certificate)
    return result


def own_machine(model: Model, method: str, seed: int, seconds: float | None) -> Hypothesis | None:
    """Read a model's machine off directly, or return None if this method cannot for this model."""
    if isinstance(model, SymbolicModel) and method in ("auto", "automaton"):
        if not isinstance(model.automaton, Machine):
            raise LearnerError("The model's automaton must be a dmmkit.Automaton.")
        return Hypothesis(model.automaton.minimal(), method="automaton")
    budget = Budget(limits.PROOF_WORK.value) if seconds is None else Budget(seconds=seconds)
    if isinstance(model, WiredModel) and method == "auto":
        return propose_wired(model, budget, seed)
    if isinstance(model, WindowedModel) and (
        method in ("enumerate", "bound") or (method == "auto" and kind_of(model) == "dfa")
    ):
        return propose_windowed(model, budget, method=method, seed=seed)
    return None


def _read_off_or_learn(
    judge: Judge, held_out: HeldOutStrings, method: str, seconds: float | None,
    max_states: int | None,
) -> Extraction:  # fmt: skip
    """Judge the model's own machine. If it has none, or one that is too large, learn one."""

    def fall_back(cause: str) -> Extraction:
        found = _learn(judge, held_out, "lstar", seconds, max_states, _FALLBACK_SHARE)
        return replace(found, basis=f"{cause} This machine is learned from queries. {found.basis}")

    try:
        own = own_machine(judge.queries.model, method, judge.oracle.seed, seconds)
    except LimitError as error:
        if method != "auto":
            raise
        return fall_back(str(error))
    if own is None:
        return _learn(judge, held_out, method, seconds, max_states)
    # `max_states` caps only a table that dmmkit builds: not a formula, or the model's own table.
    is_capped = own.method != "automaton" and not own.machine.is_symbolic
    if is_capped and max_states and own.machine.n_states > max_states:
        return fall_back(f"The model's own automaton has {own.machine.n_states:,} states.")
    if own.attempt is not None and own.attempt.certificate is None:
        why_refuted = own.attempt.basis
    else:
        why_refuted = "The model's predict contradicts its other methods: see dmmkit.check_learner."
    return judge.decide(own, hints=held_out.missed(own.machine), remark=why_refuted)


def _learn(
    judge: Judge, held_out: HeldOutStrings, method: str, seconds: float | None,
    max_states: int | None, share: float = 1,
) -> Extraction:  # fmt: skip
    """Run the learning loop, with this share of the usual work."""
    queries, oracle = judge.queries, judge.oracle
    if isinstance(queries.model, SymbolicModel | WindowedModel) and kind_of(queries.model) == "dfa":
        # A proof would need the model's own machine, which was too large or was not wanted.
        judge.why_no_proof = Attempt("There is no proof, since lstar only queries the model.")
    is_recurrent = isinstance(queries.model, StatefulModel)
    shares = {method: 1.0}
    if method == "auto":
        shares = _RECURRENT_METHODS if is_recurrent else {"lstar": 1.0}
    if seconds or max_states:
        extra_states = None  # The user has said how far to search.
    elif is_recurrent or queries.has_max_length:  # A function with a longest input wraps a network.
        extra_states = _NETWORK_EXTRA_STATES
    else:
        extra_states = _BLACK_BOX_EXTRA_STATES
    default_cap = _NETWORK_STATES if is_recurrent else _BLACK_BOX_STATES
    task = LearningTask(queries, oracle.seed, max_states or default_cap)
    search = Search(judge, task, held_out, seconds, extra_states)
    return search.run(shares, work=share * limits.SEARCH_WORK.value)


def known_method(method: str) -> str:
    """Return a method's standard name, from spellings such as `L*`, `L#` and `k-means` too."""
    name = str(method).lower().replace("-", "").replace("*", "star").replace("#", "star")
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
