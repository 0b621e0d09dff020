import os
import subprocess
import sys

import numpy as np
import pytest

import dmmkit
from dmmkit.support import kernels

WORK = "import dmmkit; print(dmmkit.parse('u0').predict(['01'] * 50_000).sum())"


def test_two_processes_compile_at_once_and_a_third_finds_their_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", WORK], env=environment, stdout=subprocess.PIPE, text=True
        )

    assert all(child.communicate()[0].endswith("50000\n") for child in [start(), start()])
    log = start().communicate()[0]
    assert "data loaded" in log and "data saved" not in log


@pytest.mark.parametrize("budget", [0, 10**9], ids=["compiled", "interpreted"])
def test_kernels_give_the_same_answers_compiled_or_not(budget, monkeypatch):
    from dmmkit.automata import definite, finite_memory, hopcroft, minimize, pairs, separate
    from dmmkit.logic import build

    for module in (build, definite, finite_memory, hopcroft, minimize, pairs, separate):
        for kernel in vars(module).values():
            if isinstance(kernel, kernels.Kernel):
                monkeypatch.setattr(kernel, "_budget", budget)
                monkeypatch.setattr(kernel, "_call", kernel._first_calls)
    counter = dmmkit.Automaton([[0, min(n + 1, 39)] for n in range(40)], np.arange(40) >= 30)
    verdict = dmmkit.check(counter, finite_memory=True).to_json()
    assert [
        verdict[key] for key in ("minimal_states", "definite_order", "finite_memory_order")
    ] == [31, 30, 29]
    assert dmmkit.compare(counter, " ".join(f"u{n}" for n in range(29))).counterexample == "1" * 29
    assert dmmkit.intersection(counter, "tomita-1").n_states == 32


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_nowhere_else():
    import pty

    script = "import time, dmmkit.support.progress as p\nwith p.task('Slow work'): time.sleep(2)"
    ours, theirs = pty.openpty()
    shown = subprocess.Popen(
        [sys.executable, "-c", script], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
    text = b""
    while b"Slow work" not in text and (shown.poll() is None or not text):
        text += os.read(ours, 4096)
    assert b"Slow work" in text
    shown.kill()


def test_every_public_name_exists():
    assert len(dmmkit.__all__) > 20
    assert [name for name in dmmkit.__all__ if not hasattr(dmmkit, name)] == []
