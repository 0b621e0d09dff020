import importlib.util
from errno import ENOSPC

import numpy as np
import pytest

SOURCE = """
from dmmkit import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def double_first(values):
    if values[0] < 0:
        values[0] += 1
        raise ValueError("negative")
    return double(values[0])
"""


@pytest.fixture
def fresh(tmp_path):
    """The kernel as a new process would find it."""
    (path := tmp_path / "doubling.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("doubling", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.double_first

    return load


def test_a_corrupt_cache_is_done_without_and_then_written_anew(fresh, tmp_path):
    assert fresh()(np.array([2])) == 4
    indexes = list(tmp_path.rglob("*.nbi"))
    if not indexes:
        pytest.skip("NUMBA_CACHE_DIR names another place")
    for index in indexes:
        index.write_bytes(index.read_bytes()[:40])
    assert fresh()(np.array([3])) == 6
    assert (mended := fresh())(np.array([4])) == 8
    assert mended.compiled.signatures


def test_a_full_cache_is_done_without_at_any_call(fresh, monkeypatch):
    def full(*_):
        raise OSError(ENOSPC, "No space left on device")

    assert (kernel := fresh())(np.array([2])) == 4
    monkeypatch.setattr("os.replace", full)
    assert kernel(np.array([0.25])) == 0.5


def test_a_kernel_that_raises_is_not_run_again(fresh):
    values = np.array([-5])
    with pytest.raises(ValueError, match="negative"):
        fresh()(values)
    assert values[0] == -4
