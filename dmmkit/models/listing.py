"""The text and the JSON that `dmmkit learners` prints: each learner with its default settings."""

import json
import textwrap
from dataclasses import dataclass

from dmmkit.models.discovery import LearnerInfo, learners

_LINE_WIDTH = 88
"""Settings are wrapped at this column, to fit a terminal."""


@dataclass(frozen=True)
class Listing:
    rows: list[LearnerInfo]

    @classmethod
    def installed(cls) -> "Listing":
        return cls(learners())

    def to_json(self) -> list[dict[str, object]]:
        # A plugin's default may be any object, or infinity. What JSON cannot hold becomes text.
        text = json.dumps([vars(row) for row in self.rows], default=str)
        return json.loads(text, parse_constant=str)

    def __str__(self) -> str:
        margin = max((len(row.name) for row in self.rows), default=0) + 2
        lines = []
        for row in self.rows:
            summary = row.summary if row.error is None else f"Not available. {row.error}"
            lines.append(f"{row.name:<{margin}}{summary}")
            settings = "  ".join(f"{k}={_setting_text(v)}" for k, v in row.settings.items())
            wrapped = textwrap.wrap(settings, _LINE_WIDTH - margin, break_on_hyphens=False)
            lines += [" " * margin + line for line in wrapped]
        return "\n".join([*lines, "", "Change a setting with `dmmkit learn --set NAME=VALUE`."])


def _setting_text(value: object) -> str:
    """Write a value in the form that `--set` accepts."""
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "()"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
