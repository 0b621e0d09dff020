"""Work that is counted, so that a seed gives one result however loaded the machine is."""

import math
import time


class OutOfBudget(Exception):
    """The work allowed has been done. Whoever made the budget catches this."""


class Budget:
    """An allowance of work. One unit is about a nanosecond's arithmetic: one multiply-add.

    The clock is a last resort, and runs only if the user gives `seconds`.
    """

    def __init__(self, work: float = math.inf, seconds: float | None = None) -> None:
        self.work, self.spent = work, 0.0
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._whole: Budget | None = None  # The budget of which this one is a `part`.

    @property
    def left(self) -> float:
        if time.monotonic() > self._end:
            return 0.0
        own = max(0.0, self.work - self.spent)
        return own if self._whole is None else min(own, self._whole.left)

    def spend(self, work: float = 0) -> None:
        """Count work that is about to be done, or raise `OutOfBudget` if none is left.

        The step that overdraws the budget is still allowed, so any positive one allows a step.
        """
        if not self.left:
            raise OutOfBudget
        budget: Budget | None = self
        while budget is not None:
            budget.spent += work
            budget = budget._whole

    def part(self, share: float = 1, most: float = math.inf) -> "Budget":
        """A share of what is left, up to `most`. What it spends is spent here too."""
        seconds_left = max(0.0, self._end - time.monotonic())
        part = Budget(min(most, share * self.left), share * seconds_left)
        part._whole = self
        return part
