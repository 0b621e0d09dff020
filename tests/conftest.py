import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from dmmkit.cli import main

# Tests run side by side, and PyTorch's threads spin for a long time when they share a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

CRASHED = 70


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run `dmmkit ARGUMENTS` in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        outcome = Outcome(ended.value.code, *capfd.readouterr())
        assert outcome.code != CRASHED, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def corpus():
    if "DMMKIT_CORPUS" not in os.environ:
        pytest.skip("DMMKIT_CORPUS does not name a folder of other tools' files")
    return Path(os.environ["DMMKIT_CORPUS"]).resolve()
