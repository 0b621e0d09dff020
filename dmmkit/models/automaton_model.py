"""`AutomatonModel`: a ready-made model for any learner whose result is an automaton.

It wraps the automaton in the `Model` protocol, and converts it to and from the data and arrays that
a model file stores.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.minimize import minimize
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample
from dmmkit.errors import LearnerError
from dmmkit.models.computation import Arrays
from dmmkit.models.protocols import History, Words


@dataclass(frozen=True)
class AutomatonModel:
    """A model that answers by running an automaton.

    Parameters
    ----------
    automaton : Automaton
        A DFA, a Moore machine or a Mealy machine.
    learner : str
        The registered name of the learner that made it, which a model file records.
    history : History, optional
        How training went.

    Examples
    --------
    >>> dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), "mine").alphabet
    ('0', '1')
    """

    automaton: Automaton
    learner: str
    history: History | None = None

    @classmethod
    def of(
        cls,
        transitions: NDArray[np.integer],
        outputs: NDArray[np.integer],
        sample: Sample,
        learner: str,
        history: History | None = None,
    ) -> "AutomatonModel":
        """Build a model from a transition table, and minimize its automaton.

        Parameters
        ----------
        transitions : ndarray of shape (states, symbols)
            The next states. State 0 is the start. An acceptor may have -1, which rejects.
        outputs : ndarray of int
            Positions in `sample.classes`: one for each state or, for traces, for each transition.
        sample : Sample
            The training sample, which gives the machine's kind, alphabet and classes.
        learner : str
            The learner's registered name.
        history : History, optional
            How training went.

        Returns
        -------
        AutomatonModel

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["", "a"], [True, False])
        >>> model = dmmkit.AutomatonModel.of(np.array([[1], [0]]), np.array([1, 0]), sample, "mine")
        >>> model.automaton.accepts("aaaa")
        True
        """
        if sample.kind == "dfa":
            machine = Automaton(transitions, outputs, alphabet=sample.alphabet, partial=True)
        else:
            build = Automaton.mealy if sample.kind == "mealy" else Automaton.moore
            names = np.array(sample.classes)[outputs]
            machine = build(transitions, names, alphabet=sample.alphabet)
        return cls(minimize(machine), learner, history)

    @property
    def alphabet(self) -> Alphabet:
        """The symbols that the automaton reads."""
        return self.automaton.alphabet

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """Run the automaton on each word.

        Parameters
        ----------
        strings : Strings or iterable of words
            The words to classify.

        Returns
        -------
        ndarray
            A bool for each word from a DFA, and otherwise the name of each word's last output.

        Examples
        --------
        >>> model = dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), "mine")
        >>> model.predict(["001", "000"])
        array([ True, False])
        """
        if self.automaton.is_acceptor:
            return self.automaton.predict(strings)
        # A Mealy machine gives -1 for the empty string, which selects the last name.
        names = np.array([*self.automaton.output_alphabet, ""])
        return names[self.automaton.final_outputs(strings)]

    def to_arrays(self) -> tuple[dict[str, object], Arrays]:
        """Convert the model to what a model file stores.

        Returns
        -------
        data, arrays : dict
            Plain JSON data, and the automaton's tables by name.

        Examples
        --------
        >>> model = dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), "mine")
        >>> model.to_arrays()[0]
        {'alphabet': ['0', '1'], 'start': 0}
        """
        machine = self.automaton
        data: dict[str, object] = {"alphabet": list(machine.alphabet), "start": machine.start}
        if machine.is_acceptor:
            return data, {"transitions": machine.transitions, "accepting": machine.accepting}
        data |= {"kind": machine.kind, "classes": list(machine.output_alphabet)}
        return data, {"transitions": machine.transitions, "outputs": machine.outputs}

    @classmethod
    def restored(cls, data: Mapping[str, object], arrays: Arrays, learner: str) -> "AutomatonModel":
        """Rebuild a model from the result of `to_arrays`. A learner's `restore` calls this.

        Parameters
        ----------
        data, arrays : mapping
            What `to_arrays` returned, as read from a file.
        learner : str
            The learner's registered name.

        Returns
        -------
        AutomatonModel

        Raises
        ------
        DmmkitError, KeyError
            If the data or the arrays are malformed, or lack an entry.

        Examples
        --------
        >>> model = dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), "mine")
        >>> dmmkit.AutomatonModel.restored(*model.to_arrays(), "mine") == model
        True
        """
        kind, start, alphabet = data.get("kind", "dfa"), data["start"], data["alphabet"]
        if kind not in ("dfa", "moore", "mealy"):
            raise LearnerError(f"The model has the unknown kind {kind!r:.20}.")
        if not (isinstance(start, int) and isinstance(alphabet, list)):
            raise LearnerError("The model's start or alphabet is malformed.")
        table = arrays["transitions"]
        if kind == "dfa":
            return cls(Automaton(table, arrays["accepting"], start, alphabet), learner)
        names, codes = np.array(data["classes"], str), arrays["outputs"]
        if codes.dtype.kind != "i" or not np.isin(codes, range(-1, len(names))).all():
            raise LearnerError("The model's outputs are not positions among its classes.")
        if -1 in codes:  # A don't-care is stored as -1, which picks this last entry.
            names = np.array([*names.tolist(), None])
        outputs = names[codes.astype(np.intp)]
        if kind == "mealy":
            return cls(Automaton.mealy(table, outputs, start, alphabet), learner)
        return cls(Automaton.moore(table, outputs.ravel(), start, alphabet), learner)
