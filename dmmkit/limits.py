"""Every size limit, with its reason. `DMMKIT_MAX_<NAME>` in the environment changes one.

Some terms in the reasons: a *window* is the last few inputs that a function reads, and a *tap* is
one of them. A *BDD* is a binary decision diagram. A *cube* is a set of bit vectors, such as `1-0`.
A machine is *listed* when arrays hold its states. Yosys and ABC are the tools that read hardware.
A *box* is a range of a network's hidden states, and a *branch* is a partly fixed window in a search
by branch and bound. A *level* groups a function's words of one length into classes that act alike.
"""

import os
from typing import NamedTuple

from dmmkit.errors import LimitError, UsageError


class Limit(NamedTuple):
    """A bound on the size of some work, which the environment can change.

    Parameters
    ----------
    name : str
        The limit's name. The variable `DMMKIT_MAX_` and this name overrules the default.
    default : int
        The largest amount that is allowed.
    reason : str
        What is counted, and what it costs.

    Examples
    --------
    >>> dmmkit.limits.Limit("ROWS", 1000, "Rows of a table, 1 kB each.").value
    1000
    """

    name: str
    default: int
    reason: str

    @property
    def variable(self) -> str:
        """The environment variable that changes the limit."""
        return f"DMMKIT_MAX_{self.name}"

    @property
    def value(self) -> int:
        """The limit that is in force."""
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        try:
            return int(text)
        except ValueError:
            raise UsageError(f"{self.variable} must be a whole number, not {text!r}.") from None

    def error(self, what: str) -> LimitError:
        """Make the error that refuses some work.

        Parameters
        ----------
        what : str
            A clause that says what is too large.

        Returns
        -------
        LimitError

        Examples
        --------
        >>> print(dmmkit.limits.DEPTH.error("The formula is too deep"))
        The formula is too deep: the limit is 4,096 (set DMMKIT_MAX_DEPTH to change it).
        """
        return LimitError(
            f"{what}: the limit is {self.value:,} (set {self.variable} to change it)."
        )

    def check(self, amount: int, what: str) -> None:
        """Refuse an amount that is past the limit.

        Parameters
        ----------
        amount : int
            The size of the work.
        what : str
            A clause that says what is too large, in which `{}` stands for the amount.

        Raises
        ------
        LimitError
            If the amount is greater than the limit.

        Examples
        --------
        >>> dmmkit.limits.DEPTH.check(100, "The formula has depth {}")
        """
        if amount > self.value:
            raise self.error(what.replace("{}", count_text(amount)))


def count_text(count: int) -> str:
    """A count as people read it: `1,280`, `2^1000`, `5·2^253` or `about 3.14e200`."""
    if count < 10**15:
        return f"{count:,}"
    twos = (count & -count).bit_length() - 1  # How many times 2 divides it.
    odd = count >> twos
    if odd < 10**9:
        return f"2^{twos}" if odd == 1 else f"{odd:,}·2^{twos}"
    from decimal import Decimal

    return f"about {Decimal(count):.3e}".replace("+", "")


DEPTH = Limit("DEPTH", 4096, "Taps in a window. The BDD library recurses once for each.")
NESTING = Limit("NESTING", 20_000, "Brackets inside one another, in a formula.")
BDD_NODES = Limit(
    "BDD_NODES", 2**23, "Nodes of all live functions, about 0.3 GB. Read once, at first use."
)
LISTED_NODES = Limit(
    "LISTED_NODES", 2**21, "Nodes of one function that is built, saved or run on many strings."
)
PAIR_NODES = Limit("PAIR_NODES", 2**22, "BDD nodes for counting states that are too many to build.")
BDD_WORK = Limit("BDD_WORK", 2**27, "Nodes made in one computation on BDDs.")
CONFLICTS = Limit("CONFLICTS", 2**18, "Conflicts of the SAT solver on one formula or circuit.")
REGISTERS = Limit("REGISTERS", 2**14, "Bits that a circuit stores, its delay lines included.")
HDL_SECONDS = Limit("HDL_SECONDS", 30, "CPU seconds of one run of Yosys or ABC.")
HDL_MEMORY = Limit("HDL_MEMORY", 2**31, "Bytes of memory for one run of Yosys or ABC.")
NETLIST_BYTES = Limit("NETLIST_BYTES", 2**28, "Size of what Yosys writes, about 1 kB for a gate.")
PRIMES = Limit("PRIMES", 2**16, "Prime implicants from which a shortest form is chosen.")
CHART_STEPS = Limit(
    "CHART_STEPS", 2**24, "Branches times the chart's size, in choosing a shortest form."
)
FORMULA_LITERALS = Limit("FORMULA_LITERALS", 200_000, "Length of a formula found from a BDD.")
TRANSITIONS = Limit("TRANSITIONS", 2**27, "States times symbols of a listed machine, 4 bytes each.")
BUILD_STEPS = Limit(
    "BUILD_STEPS", 2**29, "Classes, over all levels, on the way from a function to its machine."
)
EXPLORED = Limit("EXPLORED", 2**21, "States times symbols of your own subclass of `Machine`.")
SUBSETS = Limit("SUBSETS", 2**19, "States that determinizing an NFA or a regex may reach.")
SUBSET_STEPS = Limit(
    "SUBSET_STEPS", 2**26, "Members of all the sets of states that determinizing forms."
)
CUBE_STEPS = Limit(
    "CUBE_STEPS", 2**23, "Steps in parting the overlapping cubes of a machine's rows."
)
COVER_STEPS = Limit(
    "COVER_STEPS", 2**24, "Search for the fewest states with don't-cares, in about microseconds."
)
COVER_CELLS = Limit(
    "COVER_CELLS", 2**20, "States times symbols of a machine whose don't-cares are searched at all."
)
COUNTING_STEPS = Limit(
    "COUNTING_STEPS", 2**28, "Edges followed in counting the strings that differ."
)
PAIRS = Limit("PAIRS", 2**26, "Pairs of states in a memory test, or transitions of a product.")
FILE_BYTES = Limit("FILE_BYTES", 2**30, "Size of a file that is read into memory.")
STRINGS = Limit("STRINGS", 2**24, "Strings in a sample.")
SYMBOLS = Limit("SYMBOLS", 2**28, "Total length of a sample's strings, 4 bytes a symbol.")
REGEX_SIZE = Limit("REGEX_SIZE", 2**20, "Parts and edges of a pattern, its repeats written out.")
STEPS_STATES = Limit("STEPS_STATES", 128, "States whose pairs `--steps` charts one by one.")
PATTERN_LENGTH = Limit("PATTERN_LENGTH", 100_000, "Characters of a pattern made from a machine.")
LENGTH = Limit("LENGTH", 100_000, "Length of strings that are drawn for a sample, or counted.")
LISTED_ROWS = Limit("LISTED_ROWS", 2**24, "Edges or windows that a file lists one by one.")
ALPHABET = Limit("ALPHABET", 2**20, "Symbols that a file's header may declare or imply.")
DOT_EDGES = Limit("DOT_EDGES", 2**20, "Edges in a DOT file that is read, up to 1 kB each.")
WORKBOOK_BYTES = Limit("WORKBOOK_BYTES", 2**25, "Size of a workbook once it is unpacked.")
XML_NESTING = Limit("XML_NESTING", 100, "XML elements inside one another.")
LAYOUT_SPAN = Limit(
    "LAYOUT_SPAN",
    3000,
    "Layers crossed by all edges of a diagram. Graphviz takes its square in time.",
)
DRAWN_STATES = Limit("DRAWN_STATES", 8192, "States in one diagram, each a dot by then.")
DRAWN_TRANSITIONS = Limit("DRAWN_TRANSITIONS", 2**16, "Transitions in one diagram.")
BOX_NUMBERS = Limit("BOX_NUMBERS", 2**22, "Boxes times hidden units in one proof, 16 bytes each.")
SEARCH_WORK = Limit(
    "SEARCH_WORK", 10**10, "Steps of arithmetic in the search for a model's machine."
)
PROOF_WORK = Limit("PROOF_WORK", 15 * 10**9, "Steps of arithmetic in the search for a proof.")
CHECK_WORK = Limit("CHECK_WORK", 2**32, "Numbers that checking one certificate may go through.")
CLASSES = Limit("CLASSES", 4096, "Different answers of a function whose machine is extracted.")
QUERY_SYMBOLS = Limit(
    "QUERY_SYMBOLS", 2**26, "Length of all the strings that extraction keeps, plus 32 for each."
)
LIVE_STEPS = Limit("LIVE_STEPS", 2**23, "Steps and resets of a live system, without `max_steps`.")
WINDOW_STATES = Limit(
    "WINDOW_STATES", 2**26, "States times depth of a window model's automaton, 4 bytes each."
)
WINDOWS = Limit("WINDOWS", 2**24, "Windows that extraction may enumerate.")
BRANCH_PLACES = Limit(
    "BRANCH_PLACES", 2**25, "Branches times depth in one extraction, unless seconds are given."
)
REFINEMENTS = Limit("REFINEMENTS", 30, "Rounds of `learn --refine`.")
REFINE_SYMBOLS = Limit(
    "REFINE_SYMBOLS", 2**23, "Symbols trained on, over all rounds, after which refining stops."
)
PATH_STEPS = Limit(
    "PATH_STEPS", 2**28, "Transitions times labels times length, in a balanced draw."
)
TRIALS = Limit("TRIALS", 10_000_000, "Trials in a sweep, about 100 bytes each in memory.")
CELLS = Limit("CELLS", 20_000, "Targets times learners times sizes in a sweep.")
