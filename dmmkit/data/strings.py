"""`Strings`: many words packed in two arrays, which is the form that compiled kernels read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.errors import SampleError
from dmmkit.support import phrases


class Strings(Sequence[Word]):
    """An immutable sequence of words over one alphabet.

    Word `i` is `symbols[offsets[i]:offsets[i + 1]]`. The arrays are checked here, so kernels may
    trust them. Indexing gives a word, slicing gives `Strings`, and `+` joins two. `Strings.of` is
    the usual way to make one.

    Parameters
    ----------
    symbols : array of int
        The symbols of all the words, one word after another, as positions in `alphabet`.
    offsets : array of int
        Where each word begins in `symbols`, and last the length of `symbols`.
    alphabet : iterable
        The symbols, which become strings.

    Raises
    ------
    SampleError
        If a symbol is outside the alphabet, or the offsets do not rise from 0 to the end.

    Examples
    --------
    >>> list(dmmkit.Strings([0, 1, 1], [0, 2, 2, 3], "ab"))
    ['ab', '', 'b']
    """

    def __init__(self, symbols: ArrayLike, offsets: ArrayLike, alphabet: Iterable[object]) -> None:
        self.alphabet = alphabets.as_alphabet(alphabet)
        codes, bounds = np.asarray(symbols), np.asarray(offsets)
        if any(a.ndim != 1 or (a.size and a.dtype.kind not in "iub") for a in (codes, bounds)):
            raise SampleError("Symbols and offsets must be flat arrays of whole numbers.")
        if codes.size and not 0 <= codes.min() <= codes.max() < len(self.alphabet):
            raise SampleError(f"Symbols must be positions from 0 to {len(self.alphabet) - 1}.")
        self.symbols: NDArray[np.int32] = frozen(codes.astype(np.int32))
        self.offsets: NDArray[np.int64] = frozen(bounds.astype(np.int64))
        if not bounds.size or bounds[0] or bounds[-1] != codes.size or (self.lengths < 0).any():
            raise SampleError("Offsets must rise from 0 to the number of symbols.")

    @classmethod
    def of(cls, items: Iterable[Any], alphabet: Iterable[object] | None = None) -> "Strings":
        """Pack words.

        Parameters
        ----------
        items : iterable of words
            Each word is a string of one-character symbols, or a sequence of symbols.
        alphabet : iterable, optional
            By default it is the symbols that occur, sorted; or 0 and 1 if no others occur.

        Returns
        -------
        Strings

        Raises
        ------
        SampleError
            If a word has a symbol outside `alphabet`.

        Examples
        --------
        >>> dmmkit.Strings.of([["open", "close"], ["open"]])
        <2 strings over {close, open}>
        """
        wanted = None if alphabet is None else alphabets.as_alphabet(alphabet)
        if isinstance(items, Strings):
            return items if wanted is None else items.over(wanted)
        if isinstance(items, str):
            raise SampleError(f"Give a list of words, not the one word {items!r}.")
        try:
            items = list(items)
            lengths = np.fromiter(map(len, items), np.int64, len(items))
        except TypeError:
            raise SampleError("Each word must be a string or a sequence of symbols.") from None
        check_size(len(items), int(lengths.sum()))
        if all(isinstance(item, str) for item in items):
            # In UTF-32 each character is one number, so numpy can code them all at once.
            text = "".join(items).encode("utf-32-le", "surrogatepass")
            points = np.frombuffer(text, np.int32)
            present = np.bincount(points) > 0
            used = [chr(point) for point in np.flatnonzero(present)]
            codes = (np.cumsum(present, dtype=np.int32) - 1)[points]
        else:
            seen: dict[str, int] = {}
            codes = np.array([seen.setdefault(str(s), len(seen)) for w in items for s in w], int)
            used = list(seen)
        packed = cls(codes, offsets_of(lengths), used)
        return packed.over(alphabets.inferred(used) if wanted is None else wanted)

    @classmethod
    def from_rows(cls, rows: NDArray[np.integer], alphabet: Iterable[object]) -> "Strings":
        """Pack words of one length.

        Parameters
        ----------
        rows : matrix of int
            A row for each word, with positions in `alphabet`.
        alphabet : iterable
            The symbols.

        Returns
        -------
        Strings

        Examples
        --------
        >>> list(dmmkit.Strings.from_rows(np.array([[0, 1], [1, 1]]), "ab"))
        ['ab', 'bb']
        """
        return cls(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1], alphabet)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The length of each word."""
        return self.offsets[1:] - self.offsets[:-1]

    def over(self, alphabet: Alphabet) -> "Strings":
        """Code the same words by another alphabet.

        Parameters
        ----------
        alphabet : tuple of str
            It must hold every symbol that occurs.

        Returns
        -------
        Strings

        Raises
        ------
        SampleError
            If a word has a symbol outside `alphabet`.

        Examples
        --------
        >>> dmmkit.Strings.of(["bc"]).over(("a", "b", "c")).symbols.tolist()
        [1, 2]
        """
        if alphabet == self.alphabet:
            return self
        recoded = np.array(alphabets.positions(self.alphabet, alphabet), np.int32)[self.symbols]
        if recoded.size and recoded.min() < 0:  # The position of a missing symbol is -1.
            raise alphabets.foreign_symbol(self.alphabet[self.symbols[recoded.argmin()]], alphabet)
        return Strings(recoded, self.offsets, alphabet)

    def take(self, which: ArrayLike | slice) -> "Strings":
        """Pick some of the words.

        Parameters
        ----------
        which : array of int, array of bool or slice
            The words to keep, as numpy would index them.

        Returns
        -------
        Strings

        Examples
        --------
        >>> list(dmmkit.Strings.of(["a", "b", "ab"]).take([2, 0]))
        ['ab', 'a']
        """
        starts = self.offsets[:-1][which]  # type: ignore[index]
        lengths = self.lengths[which]  # type: ignore[index]
        offsets = offsets_of(lengths)
        positions = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Strings(self.symbols[positions], offsets, self.alphabet)

    def __add__(self, other: "Strings") -> "Strings":
        other = other.over(self.alphabet)
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Strings(np.concatenate([self.symbols, other.symbols]), offsets, self.alphabet)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(index)
        index = range(len(self))[index]
        codes = self.symbols[self.offsets[index] : self.offsets[index + 1]]
        return alphabets.decode(codes.tolist(), self.alphabet)

    def __iter__(self) -> Iterator[Word]:
        flat: Word  # All the words are decoded as one, and then cut apart.
        if alphabets.is_characters(self.alphabet):  # For a class such as [a-z], a member stands in.
            points = np.array([*map(ord, alphabets.examples(self.alphabet))], "<u4")[self.symbols]
            flat = points.tobytes().decode("utf-32-le", "surrogatepass")
        else:
            flat = alphabets.decode(self.symbols.tolist(), self.alphabet)
        return (flat[begin:end] for begin, end in pairwise(self.offsets.tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self.symbols, self.offsets, self.alphabet)

    def __repr__(self) -> str:
        return f"<{len(self):,} strings over {phrases.alphabet_text(self.alphabet)}>"


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where runs of these lengths begin when they are laid end to end, and where the last ends."""
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum(out=offsets)


def check_size(n_strings: int, n_symbols: int) -> None:
    """Refuse strings past the limits, before the memory for them is taken."""
    limits.STRINGS.check(n_strings, "That is {} strings")
    limits.SYMBOLS.check(n_symbols, "The strings would hold {} symbols")


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array
