"""The settings that the learners `rnn` and `hmm-rnn` share, with their checks.

There are two recipes. `paper` is Rallabandi and Patidar's online gradient descent. `default` is
Adam, followed by "hardening": training on until the units saturate, so that a proof can succeed.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from dmmkit_neural import checks

Wiring = Literal["second-order", "elman", "jordan", "robinson-fallside", "williams-zipser"]
Emission = Literal["learned", "frequency", "gaussian", "mixture", "hmm"]
Recipe = Literal["default", "paper"]
Gradient = Literal["bptt", "rtrl"]

GAINS = (0.001, 1000)  # Far on either side of the useful ones, and safe from float32's limits.


@dataclass(frozen=True)
class Settings:
    """A setting of None is chosen by the recipe. `RNN` documents each for users."""

    recipe: Recipe = "default"
    hidden: int | None = None
    epochs: int | None = None  # The most for one attempt.
    rate: float | None = None
    momentum: float = 0.9
    gain: float | None = None  # The factor on the squashing function's argument.
    weight_range: float | None = None  # The first weights lie between minus this and plus this.
    gradient: Gradient = "bptt"
    working_sets: bool | None = None  # Whether training begins with the short strings.
    attempts: int | None = None  # The most networks that the default recipe trains.
    harden: bool = True

    def __post_init__(self) -> None:
        checks.check_choice("recipe", self.recipe, get_args(Recipe), required=True)
        checks.check_choice("gradient", self.gradient, get_args(Gradient), required=True)
        checks.check_whole("hidden", self.hidden, 1)
        checks.check_whole("epochs", self.epochs, 0)
        checks.check_whole("attempts", self.attempts, 1)
        checks.check_number("rate", self.rate, 0, 1000)
        checks.check_number("momentum", self.momentum, 0, 0.999, required=True)
        checks.check_number("gain", self.gain, *GAINS)
        checks.check_number("weight_range", self.weight_range, 0, 1000)

    @property
    def paper(self) -> bool:
        """Whether the recipe is the paper's."""
        return self.recipe == "paper"
