"""`Log`: strings that have no labels, such as the sessions of a log."""

from collections.abc import Sequence

import numpy as np

from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings


class Log(Sample):
    """Strings with no labels. Wherever labels are needed, every string counts as accepted.

    `counts` says how often each string was seen, and `cases` names the sessions if the file did.

    >>> Log(Strings.of(["ab", "b"]), cases=["Ann", "Bob"]).counts.tolist()
    [1, 1]
    """

    has_labels = False
    cases: Sequence[str] | None

    def __init__(
        self,
        strings: Strings,
        cases: Sequence[str] | None = None,
        counts: np.ndarray | None = None,
    ) -> None:
        super().__init__(strings, np.ones(len(strings), bool), counts=counts)
        vars(self)["cases"] = cases  # A `Sample` is frozen, so plain assignment would fail.

    def _with(self, strings: Strings, codes: np.ndarray, counts: np.ndarray) -> "Log":
        """Make `take` and `over` give a log too. The sessions' names are not kept."""
        return Log(strings, counts=counts)

    def __add__(self, other: Sample) -> Sample:
        both = super().__add__(other)
        return both if other.has_labels else Log(both.strings, counts=both.counts)
