"""The setting in which the examples in docstrings run. The tests' own is in tests/conftest.py."""

from importlib.util import find_spec

import numpy as np
import pytest

import dmmkit

collect_ignore = [] if find_spec("torch") else ["plugins/dmmkit_torch", "tests/plugins/torch"]


@pytest.fixture(autouse=True)
def _example_setting(request, doctest_namespace):
    """An example runs in an empty folder, with `dmmkit` and `np` already imported."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(dmmkit=dmmkit, np=np)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
