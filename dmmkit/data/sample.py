"""`Sample`: labelled strings, from which learners learn and on which models are scored.

A label belongs either to a whole string, or to each step of a string. A string with a label for
each step is called a trace: it is what a Mealy machine gives. Labels are held as positions in a
list of classes, and two classes called 0 and 1 mean rejected and accepted.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.data import alphabets, symbol_sets, traces
from dmmkit.data.alphabets import BINARY, Alphabet, Word
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.strings import Strings, frozen
from dmmkit.errors import MachineError, SampleError
from dmmkit.support import hashing, phrases

Label = bool | str


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Sample:
    """Strings with a label for each, or with a label for each symbol of each.

    A string may repeat, even with other labels. Iterating gives pairs of a word and its label, and
    `+` joins two samples. `Sample.from_strings` is the usual way to make one.

    Parameters
    ----------
    strings : Strings
        The words.
    labels : array
        A label for each string. Labels that are all True, False, 1 or 0 mean accepted and rejected.
        Any others are the names of classes; among vectors of bits, a dash leaves its bit open.
    classes : iterable, optional
        The possible labels, in order. By default they are those that occur, or 0 and 1 for bits.
    per_step : bool
        Whether `labels` has one for each symbol, string after string.
    counts : array of int, optional
        How often each string was seen. By default each was seen once.

    Raises
    ------
    SampleError
        If the labels or the counts do not match the strings.

    Examples
    --------
    >>> dmmkit.Sample(dmmkit.Strings.of(["ab", "b"]), [True, False])
    <sample: 2 strings over {a, b}, 1 accepted>
    """

    strings: Strings
    codes: NDArray[np.int32]
    """The labels as positions in `classes`. With `per_step` they lie beside `strings.symbols`."""
    classes: tuple[str, ...]
    per_step: bool
    counts: NDArray[np.int64]
    """How often each string was seen with its label."""
    read_as: str | None = None
    """The sentence that says how the file was read, if the sample came from one."""
    has_labels = True
    """False for a log, whose strings only count as accepted."""

    def __init__(
        self,
        strings: Strings,
        labels: ArrayLike,
        classes: Iterable[object] | None = None,
        *,
        per_step: bool = False,
        counts: ArrayLike | None = None,
    ) -> None:
        codes, names = _coded(labels, classes)
        self._fill(strings, codes, names, per_step, counts)

    @classmethod
    def from_codes(
        cls,
        strings: Strings,
        codes: ArrayLike,
        classes: Iterable[object] = BINARY,
        *,
        per_step: bool = False,
        counts: ArrayLike | None = None,
    ) -> "Sample":
        """Make a sample from labels that are given as positions in a list of classes.

        Parameters
        ----------
        strings : Strings
            The words.
        codes : array of int
            The position in `classes` of each label.
        classes : iterable
            The names of the classes. By default they are 0 and 1, for rejected and accepted.
        per_step, counts
            As in `Sample`.

        Returns
        -------
        Sample

        Examples
        --------
        >>> list(dmmkit.Sample.from_codes(dmmkit.Strings.of(["a", "b"]), [1, 0], ["low", "high"]))
        [('a', 'high'), ('b', 'low')]
        """
        sample = object.__new__(cls)
        sample._fill(strings, np.asarray(codes), _class_names(classes), per_step, counts)
        return sample

    @classmethod
    def from_strings(
        cls,
        strings: Iterable[Iterable[object]],
        labels: Iterable[object],
        alphabet: Iterable[object] | None = None,
        *,
        per_step: bool = False,
    ) -> "Sample":
        """Make a sample from words and their labels.

        Parameters
        ----------
        strings : iterable of words
            Each word is a string of one-character symbols, or a sequence of symbols.
        labels : iterable
            A label for each word or, with `per_step`, a sequence of labels as long as the word.
        alphabet : iterable, optional
            By default it is the symbols that occur.
        per_step : bool
            Whether each symbol has a label.

        Returns
        -------
        Sample

        Raises
        ------
        SampleError
            If the labels do not match the words.

        Examples
        --------
        >>> list(dmmkit.Sample.from_strings(["ab"], [["low", "high"]], per_step=True))
        [('ab', ['low', 'high'])]
        """
        packed, given = Strings.of(strings, alphabet), list(labels)
        if per_step:
            rows = [list(trace) if isinstance(trace, Iterable) else [trace] for trace in given]
            if list(map(len, rows)) != packed.lengths.tolist():
                raise SampleError("Each string needs one output for each of its symbols.")
            given = [label for trace in rows for label in trace]
        return cls(packed, given, per_step=per_step)  # type: ignore[arg-type]

    def _fill(
        self,
        strings: Strings,
        codes: NDArray[np.integer],
        classes: tuple[str, ...],
        per_step: bool,
        counts: ArrayLike | None,
    ) -> None:
        """Check the fields, and set them in spite of the class being frozen."""
        wanted, what = (strings.symbols.size, "steps") if per_step else (len(strings), "strings")
        if codes.shape != (wanted,):
            labels = phrases.counted(codes.size, "label")
            raise SampleError(f"There are {wanted:,} {what} but {labels}.")
        are_whole = codes.dtype.kind in "biu"
        if wanted and not (are_whole and 0 <= codes.min() <= codes.max() < len(classes)):
            raise SampleError(f"Codes must be positions from 0 to {len(classes) - 1}.")
        seen = np.ones(len(strings), np.int64) if counts is None else np.asarray(counts)
        are_counts = not seen.size or (seen.dtype.kind in "iu" and seen.min() >= 1)
        if seen.shape != (len(strings),) or not are_counts:
            raise SampleError("Counts must be whole numbers from 1 up, one for each string.")
        self.__dict__.update(
            strings=strings,
            codes=frozen(codes.astype(np.int32)),
            classes=classes,
            per_step=bool(per_step),
            counts=frozen(seen.astype(np.int64)),
        )

    @property
    def alphabet(self) -> Alphabet:
        """The symbols of the strings."""
        return self.strings.alphabet

    @property
    def kind(self) -> Literal["dfa", "moore", "mealy"]:
        """The kind of machine that labels strings in this way."""
        if self.per_step:
            return "mealy"
        return "dfa" if self.classes == BINARY else "moore"

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        """Bools if the classes are 0 and 1; otherwise the names of the classes."""
        names = np.array([False, True] if self.classes == BINARY else self.classes)
        return frozen(names[self.codes])

    @property
    def weights(self) -> NDArray[np.int64]:
        """How often each label was seen: `counts`, with an entry for each of `codes`."""
        return np.repeat(self.counts, self.strings.lengths) if self.per_step else self.counts

    @property
    def class_counts(self) -> NDArray[np.int64]:
        """How often each class was seen."""
        return np.bincount(self.codes, self.weights, len(self.classes)).astype(np.int64)

    @cached_property
    def read_classes(self) -> Alphabet:
        """`classes`, in which a pattern such as `1-` is a `Cube`: the set of the bits it allows."""
        width = max(map(len, self.classes), default=0)
        if width < 2:  # Beside 0 and 1, a dash may well be a class.
            return self.classes
        all_open = symbol_sets.Cube("-" * width)
        return tuple(each or all_open for each in symbol_sets.open_outputs(self.classes))

    @property
    def has_open_bits(self) -> bool:
        """Whether the labels are vectors of bits, of which some are don't-cares."""
        return symbol_sets.has_sets(self.read_classes)

    def filled(self) -> "Sample":
        """Internal: the sample with each don't-care in a label, such as the dash of `1-`, as 0."""
        if not self.has_open_bits:
            return self
        classes, recode = np.unique(alphabets.examples(self.read_classes), return_inverse=True)
        return Sample.from_codes(
            self.strings, recode[self.codes], classes, per_step=self.per_step, counts=self.counts
        )

    def conflict(self) -> tuple[int, int] | None:
        """Find two strings that give different labels to one word or, in traces, to one prefix.

        Returns
        -------
        tuple of int, or None
            Their positions, or None. Labels are compared as text, so `1-` differs from `10`.

        Examples
        --------
        >>> dmmkit.Sample.from_strings(["a", "b", "a"], [1, 0, 0]).conflict()
        (0, 2)
        """
        places, owners = self._places, np.arange(len(self))  # A label's owner is its string.
        if self.per_step:
            owners = np.repeat(owners, self.strings.lengths)
        clashes = np.flatnonzero(self.codes != self.codes[places])
        return (int(owners[places[clashes[0]]]), int(owners[clashes[0]])) if clashes.size else None

    def majority(self) -> "Sample":
        """Give each string the label that it most often has. A tie goes to the first class.

        Returns
        -------
        Sample
            The same strings in the same order, with no conflict left.

        Examples
        --------
        >>> dmmkit.Sample.from_strings(["a", "a", "a"], [1, 0, 1]).majority().labels.tolist()
        [True, True, True]
        """
        # Count votes for each pair of a string and a label, and sort each string's winner first.
        pairs = self._places * len(self.classes) + self.codes
        distinct, which = np.unique(pairs, return_inverse=True)
        places, codes = np.divmod(distinct, len(self.classes))
        order = np.lexsort((codes, -np.bincount(which, self.weights), places))
        firsts = order[np.unique(places[order], return_index=True)[1]]
        winners = np.zeros(len(pairs), np.int32)
        winners[places[firsts]] = codes[firsts]
        return self._with(self.strings, winners[self._places], self.counts)

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        """For each label, the position of the first label of the same word, or the same prefix."""
        if not self.per_step:
            return first_occurrences(self.strings).astype(np.int64)
        nodes = PrefixTree.of(self.strings).steps()
        _, firsts, which = np.unique(nodes, return_index=True, return_inverse=True)
        return firsts[which]

    def whole(self) -> "Sample":
        """Turn traces into whole strings: each distinct prefix, labelled with its last output.

        Returns
        -------
        Sample
            A sample that has a label for each string is returned as it is.

        Examples
        --------
        >>> list(dmmkit.Sample.from_strings(["ab"], ["01"], per_step=True).whole())
        [('a', False), ('ab', True)]
        """
        if not self.per_step:
            return self
        keys = self._places * len(self.classes) + self.codes  # One for each prefix and label.
        _, ends, which = np.unique(keys, return_index=True, return_inverse=True)
        prefixes = traces.prefixes(self.strings, ends, traces.prefix_lengths(self.strings)[ends])
        counts = np.bincount(which, self.weights).astype(np.int64)
        return Sample.from_codes(prefixes, self.codes[ends], self.classes, counts=counts)

    def over(self, alphabet: Alphabet) -> "Sample":
        """Code the same sample by another alphabet.

        Parameters
        ----------
        alphabet : tuple of str
            It must hold every symbol that occurs.

        Returns
        -------
        Sample

        Examples
        --------
        >>> dmmkit.Sample.from_strings(["a"], [1]).over(("a", "b"))
        <sample: 1 string over {a, b}, 1 accepted>
        """
        return self._with(self.strings.over(alphabet), self.codes, self.counts)

    def take(self, which: ArrayLike | slice) -> "Sample":
        """Pick some of the strings, with their labels and counts.

        Parameters
        ----------
        which : array of int, array of bool or slice
            The strings to keep, as numpy would index them.

        Returns
        -------
        Sample

        Examples
        --------
        >>> list(dmmkit.Sample.from_strings(["a", "b"], [1, 0]).take([1]))
        [('b', False)]
        """
        rows = np.arange(len(self))[which]  # type: ignore[index]
        if self.per_step:  # The labels are packed as the symbols are, so they are picked alike.
            codes = Strings(self.codes, self.strings.offsets, self.classes).take(rows).symbols
        else:
            codes = self.codes[rows]
        return self._with(self.strings.take(rows), codes, self.counts[rows])

    def _with(
        self, strings: Strings, codes: NDArray[np.int32], counts: NDArray[np.int64]
    ) -> "Sample":
        return Sample.from_codes(
            strings, codes, self.classes, per_step=self.per_step, counts=counts
        )

    def __add__(self, other: "Sample") -> "Sample":
        if self.per_step != other.per_step:
            raise SampleError(
                "One sample has a label for each step, and the other for each string."
            )
        classes = tuple(dict.fromkeys(self.classes + other.classes))
        recoded = np.array(alphabets.encode(other.classes, classes), np.int32)[other.codes]
        return Sample.from_codes(
            self.strings + other.strings,
            np.concatenate([self.codes, recoded]),
            classes,
            per_step=self.per_step,
            counts=np.concatenate([self.counts, other.counts]),
        )

    def __len__(self) -> int:
        return len(self.strings)

    def __iter__(self) -> Iterator[tuple[Word, Label | Sequence[Label]]]:
        """Each word with its label, or with `per_step` the list of its labels."""
        labels = self.labels.tolist()
        if self.per_step:
            labels = [labels[a:b] for a, b in pairwise(self.strings.offsets.tolist())]
        return zip(self.strings, labels, strict=True)

    def __repr__(self) -> str:
        if self.kind == "dfa":
            labels = f"{self.codes.sum():,} accepted"
        else:
            named = "outputs at each step" if self.per_step else "classes"
            labels = f"{named} {phrases.alphabet_text(self.classes)}"
        alphabet = phrases.alphabet_text(self.alphabet)
        return f"<sample: {phrases.counted(len(self), 'string')} over {alphabet}, {labels}>"


def _class_names(classes: Iterable[object]) -> tuple[str, ...]:
    try:
        return alphabets.as_alphabet(
            int(c) if isinstance(c, bool | np.bool_) else c for c in classes
        )
    except MachineError:
        raise SampleError("The classes need different names, and none may be empty.") from None


def _coded(
    labels: ArrayLike, classes: Iterable[object] | None
) -> tuple[NDArray[np.intp], tuple[str, ...]]:
    """Labels as positions among the given classes, or else among those that occur."""
    try:
        marks = np.asarray(labels)
    except ValueError:
        raise SampleError("Each label must be one value. For traces, give per_step=True.") from None
    if marks.dtype.kind == "O" and all(isinstance(mark, str | int) for mark in marks.flat):
        marks = np.array(marks.tolist())
    if marks.dtype.kind == "f" and np.isfinite(marks).all() and (marks % 1 == 0).all():
        marks = marks.astype(np.int64)
    if marks.dtype.kind not in "biuU":
        raise SampleError("Each label must be True or False, a whole number or a class's name.")
    values, codes = np.unique(marks, return_inverse=True)
    used = _class_names(values.tolist())
    names = alphabets.inferred(used) if classes is None else _class_names(classes)
    if strangers := set(used) - set(names):
        raise SampleError(
            f"The label {min(strangers)!r} is not among {phrases.alphabet_text(names)}."
        )
    return np.array(alphabets.encode(used, names), np.intp)[codes].reshape(marks.shape), names


def first_occurrences(strings: Strings) -> NDArray[np.int32]:
    """For each string, the position of the first that equals it."""
    return hashing.first_equal_runs(strings.symbols, strings.offsets)
