"""Claims: conditions on a sweep's results, written in its file before any trial is run.

A cell is one target, learner and training size. A claim holds when all its tests do. A test takes a
statistic of one measure over the cells that `where` picks, and compares it with its bounds. With a
`minus`, it first subtracts the same over the cells that `where | minus` picks. For example:

    { statistic = "mean", of = "test_error", where = { learner = "idnn" }, below = 0.01 }

The statistic `p` is that of an `effect` in the analysis of variance. In a paired sweep, whose
learners all get the same strings, it is that of the paired t-test of `where` against `minus`.
"""

import operator
from typing import NamedTuple

from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.keys import Keys
from dmmkit.experiments.sweeps.statistics import anova, paired, varying_factors
from dmmkit.experiments.sweeps.table import MEASURES, TrialTable
from dmmkit.support.phrases import counted

_STATISTICS = ("mean", "median", "min", "max", "p")
_BOUNDS = {
    "below": operator.lt,
    "at_most": operator.le,
    "above": operator.gt,
    "at_least": operator.ge,
}


class Claim(NamedTuple):
    """A claim of a sweep's file, and whether it holds.

    Attributes
    ----------
    claim, paper, measured, rule : str
        The claim, what the paper reported, what the sweep measured, and the tests, all in words.
    holds : bool or None
        It is False if a test fails. Otherwise it is None if a test has no number, and else True.
    values : tuple of float or None
        Each test's number, or None if it cannot be computed or a cell has no trial that ended well.

    Examples
    --------
    >>> claims = [{"claim": "It learns.", "tests": [{"statistic": "mean", "below": 0.1}]}]
    >>> plan = {"targets": "tomita-4", "learners": "rpni", "claims": claims}
    >>> dmmkit.sweep(plan, workers=1).claims[0].outcome
    'Holds'
    """

    claim: str
    paper: str
    measured: str
    holds: bool | None
    rule: str
    values: tuple[float | None, ...]

    @property
    def outcome(self) -> str:
        return {True: "Holds", False: "Does not hold", None: "Not tested"}[self.holds]


class _Test(NamedTuple):
    statistic: str
    measure: str
    cells: list[int]
    minus: list[int] | None
    """`cells` and `minus` are positions among the sweep's cells."""
    effect: str | None
    bounds: dict[str, float]

    @property
    def name(self) -> str:
        if self.statistic == "p":
            return f"p for the {self.effect or 'paired difference'}"
        name = f"{self.statistic} {self.measure.replace('_', ' ')}"
        return name if self.minus is None else f"difference in {name}"

    @property
    def rule(self) -> str:
        bounds = (f"{kind.replace('_', ' ')} {bound:g}" for kind, bound in self.bounds.items())
        return f"{self.name} {' and '.join(bounds)}"

    def result(self, table: TrialTable) -> tuple[float | None, str]:
        """Return the test's number, or None if there is none, and a phrase that reports it."""
        cells = [*self.cells, *(self.minus or ())]  # A failed trial counts as finished too.
        if empty := int((table.finished[cells] == table.failed[cells]).sum()):
            return None, f"no {self.name}: no trial ended well in {counted(empty, 'cell')}"
        value, text = self._measured(table)
        if failed := int(table.failed[cells].sum()):
            text += f" (without {counted(failed, 'failed trial')})"
        return value, text

    def fails(self, value: float) -> bool:
        return not all(_BOUNDS[kind](value, bound) for kind, bound in self.bounds.items())

    def _measured(self, table: TrialTable) -> tuple[float | None, str]:
        if self.statistic == "p" and self.minus is not None:
            test = paired(table, self.measure, self.cells, self.minus)
            if test and test.p is not None:
                return test.p, f"paired t({test.trials - 1}) = {test.t:.2f}, p = {test.p:.2g}"
        elif self.statistic == "p":
            if found := anova(table, self.measure, self.cells):
                for effect in found.effects:
                    if effect.factor == self.effect and effect.p is not None:
                        ratio = f"F({effect.df}, {found.error_df}) = {effect.f:.2f}"
                        return effect.p, f"{ratio}, p = {effect.p:.2g} for the {self.effect}"
        elif (value := table.statistic(self.statistic, self.measure, self.cells)) is not None:
            text = f"{self.statistic} {self.measure.replace('_', ' ')} {value:.4g}"
            if self.minus is None:
                return value, text
            if (other := table.statistic(self.statistic, self.measure, self.minus)) is not None:
                return value - other, f"{text} against {other:.4g}"
        return None, f"no {self.name}"


def judged_claims(table: TrialTable) -> list[Claim]:
    """Test a sweep's claims on the table of its trials. One failed test refutes a claim."""
    judged = []
    for claim, paper, tests in parsed_claims(table.design):
        values, texts = zip(*(test.result(table) for test in tests), strict=True)
        holds = None if None in values else True
        results = zip(tests, values, strict=True)
        if any(value is not None and test.fails(value) for test, value in results):
            holds = False
        rule = "; ".join(test.rule for test in tests)
        judged.append(Claim(claim, paper, "; ".join(texts), holds, rule, values))
    return judged


def parsed_claims(design: Design) -> list[tuple[str, str, list[_Test]]]:
    """Return each claim's words, the paper's result and the tests. Refuse a malformed claim."""
    parsed = []
    for table in design.claims:
        keys = Keys(table, place="[[claims]]", valid=["claim", "paper", "tests"])
        claim, paper = keys.need("claim", str), keys.get("paper", str, default="")
        tests = [_parsed_test(each, design) for each in keys.each("tests", needed=True)]
        parsed.append((claim, paper, tests))
    return parsed


def _parsed_test(table: object, design: Design) -> _Test:
    valid = ["statistic", "of", "where", "minus", "effect", *_BOUNDS]
    keys = Keys(table, place="a claim's tests", valid=valid)
    statistic, measure = keys.need("statistic", str), keys.get("of", str, default="test_error")
    if statistic not in _STATISTICS:
        raise UsageError(unknown("statistic", statistic, _STATISTICS))
    if measure not in MEASURES:
        raise UsageError(unknown("measure", measure, MEASURES))
    bounds = {kind: keys.need(kind, float) for kind in _BOUNDS if kind in keys.table}
    if not bounds:
        raise UsageError(f"A claim's test needs a bound: {', '.join(_BOUNDS)}.")
    where, minus = keys.get("where", dict, default={}), keys.get("minus", dict)
    cells, effect = design.picked(where), keys.get("effect", str)
    others = None if minus is None else design.picked(where | minus)
    if statistic == "p" and design.paired:
        # Each cell must have the same strings as its partner, and as no other cell on its side.
        strings = [(cell.target, cell.size) for cell in design.cells]
        ours = [strings[each] for each in cells]
        theirs = [strings[each] for each in others or ()]
        if effect is not None or ours != theirs or len(set(ours)) < len(ours):
            raise UsageError(
                'In a paired sweep "p" takes no effect. It takes a where and a minus that each '
                "pick one learner, on the same targets and sizes."
            )
    elif (statistic == "p") != (effect is not None) or (effect and minus is not None):
        raise UsageError(
            'The statistic "p", and no other, takes an effect. It takes a minus only if the sweep '
            "is paired."
        )
    if effect is not None:
        factors = varying_factors([design.cells[each] for each in cells])
        if len(factors) > 2:
            raise UsageError("An ANOVA has at most two factors. Pick one target with where.")
        effects = [*factors, "interaction"] if len(factors) == 2 else factors
        if effect not in effects:
            raise UsageError(unknown("effect", effect, effects))
    return _Test(statistic, measure, cells, others, effect, bounds)
