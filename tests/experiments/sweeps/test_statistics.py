import numpy as np
import pytest

import dmmkit
from dmmkit.experiments.papers.reproduce import experiment_file, experiments
from dmmkit.experiments.sweeps.claims import judged_claims
from dmmkit.experiments.sweeps.design import Cell, Design
from dmmkit.experiments.sweeps.plan import read_plan
from dmmkit.experiments.sweeps.statistics import anovas
from dmmkit.experiments.sweeps.table import TrialTable
from dmmkit.experiments.sweeps.trials import Outcome


def table_of(errors, claims=()):
    """`errors[learner, size, trial]`, in which NaN is a failed trial."""
    n_learners, n_sizes, trials = errors.shape
    cells = [
        Cell("t", "abc"[a], None, b + 1, {}) for a in range(n_learners) for b in range(n_sizes)
    ]
    table = TrialTable(Design("", "", trials, tuple(cells), claims, (), "", ""))
    for number, error in enumerate(errors.reshape(len(cells), -1).T.flat):
        table.add(
            number, Outcome(0, failure="x") if np.isnan(error) else Outcome(0, test_error=error)
        )
    return table


@pytest.mark.parametrize(("sizes", "lost"), [(4, 0), (4, 0.25), (1, 0.25)])
def test_the_anova_agrees_with_statsmodels(sizes, lost):
    api = pytest.importorskip("statsmodels.api")
    import pandas as pd

    rng = np.random.default_rng(1)
    errors = rng.random((3, sizes, 8)) + rng.random((3, sizes, 1)) / 2
    errors[rng.random(errors.shape) < lost] = np.nan
    rows = [(a, b, errors[a, b, c]) for a, b, c in np.ndindex(errors.shape)]
    frame = pd.DataFrame(rows, columns=["a", "b", "y"]).dropna()
    fitted = api.formula.ols("y ~ C(a) * C(b)" if sizes > 1 else "y ~ C(a)", frame).fit()
    expected = api.stats.anova_lm(fitted, typ=2)
    (found,) = anovas(table_of(errors))
    assert [e.df for e in found.effects] + [found.error_df] == expected["df"].tolist()
    assert [e.f for e in found.effects] == pytest.approx(expected["F"].tolist()[:-1])
    assert [e.p for e in found.effects] == pytest.approx(expected["PR(>F)"].tolist()[:-1])


def test_trials_that_all_agree_have_no_f_and_single_trials_no_anova():
    (found,) = anovas(table_of(np.full((2, 2, 3), 0.1)))
    assert {effect.f for effect in found.effects} == {None}
    assert anovas(table_of(np.full((2, 2, 1), 0.1))) == []


@pytest.mark.parametrize(
    ("tests", "holds"),
    [
        ([{"statistic": "max", "at_most": 0.5}], True),
        ([{"statistic": "max", "below": 0.5}], False),
        ([{"statistic": "median", "where": {"learner": "a"}, "above": 0.19, "below": 0.21}], True),
        ([{"statistic": "mean", "of": "test_accuracy", "at_least": 0.68}], True),
        (
            [
                {
                    "statistic": "mean",
                    "where": {"learner": "a"},
                    "minus": {"learner": "b"},
                    "below": 0,
                }
            ],
            True,
        ),
        (
            [
                {
                    "statistic": "mean",
                    "where": {"learner": "b"},
                    "minus": {"learner": "a"},
                    "below": 0,
                }
            ],
            False,
        ),
        (
            [
                {"statistic": "min", "below": 1},
                {"statistic": "p", "effect": "learner", "below": 1e-3},
            ],
            False,
        ),
        ([{"statistic": "mean", "of": "epochs", "below": 1}], None),
    ],
)
def test_a_claim_holds_only_if_all_its_tests_do(tests, holds):
    errors = np.array([[[0.1, 0.2, 0.35]], [[0.3, 0.4, 0.5]]])
    (claim,) = judged_claims(table_of(errors, ({"claim": "x", "tests": tests},)))
    assert claim.holds is holds


@pytest.mark.parametrize("name", experiments())
def test_each_bundled_file_is_a_valid_sweep_of_the_stated_size(name, cli):
    design = read_plan(experiment_file(name)).design
    if name == "leaderboard":
        assert len(design.levels("learner")) + len(design.notes) == 9
    else:
        assert design.total == {"rallabandi-rnn": 48, "rallabandi-hybrid": 30}.get(name, 480)
        assert design.claims
    assert name in "".join(cli("reproduce", "--help").out.split())


def test_reproduce_is_sweep_on_the_file_that_it_shows(cli, tmp_path, rows_of):
    (tmp_path / "copy.toml").write_text(cli("reproduce", "clouse-2048", "--show").out)
    options = ["--trials", 1, "--workers", 1, "--json"]
    claims = cli("reproduce", "clouse-2048", "-o", "a", *options).json["claims"]
    assert claims == cli("sweep", "copy.toml", "-o", "b", *options).json["claims"]
    assert rows_of("a") == rows_of("b")
    assert dmmkit.load_sweep("a").command == "dmmkit reproduce clouse-2048 -o a --trials 1"
    assert all({"claim", "paper", "measured", "holds"} <= claim.keys() for claim in claims)
    with pytest.raises(dmmkit.UsageError, match="Did you mean 'clouse-wide'"):
        dmmkit.reproduce("clouse-wid")
