import pytest

from dmmkit.support.budget import Budget, OutOfBudget


def test_a_part_spends_from_the_whole_and_runs_out_first():
    whole = Budget(100)
    part = whole.part(0.25)
    part.spend(20)
    part.spend(20)
    with pytest.raises(OutOfBudget):
        part.spend(1)
    assert (part.left, whole.left) == (0, 60)


def test_only_a_clock_that_was_asked_for_ends_the_work(monkeypatch):
    counted, timed = Budget(100), Budget(seconds=5)
    monkeypatch.setattr("time.monotonic", lambda: 1e18)
    assert (counted.part(0.5).left, timed.left, timed.part(0.5).left) == (50, 0, 0)
