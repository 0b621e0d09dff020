"""The setting in which tests and the examples in docstrings run. See also tests/conftest.py."""

from importlib.util import find_spec

import numpy as np
import pytest

import dmmkit

collect_ignore = [] if find_spec("torch") else ["plugins/dmmkit_torch", "tests/plugins/torch"]


@pytest.fixture(autouse=True)
def _setting(doctest_namespace, monkeypatch, tmp_path):
    """Each runs in an empty folder, and an example has `dmmkit` and `np` already imported."""
    doctest_namespace.update(dmmkit=dmmkit, np=np)
    monkeypatch.chdir(tmp_path)
