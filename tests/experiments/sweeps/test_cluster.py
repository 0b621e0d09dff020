import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import dmmkit

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_rows(tmp_path, toy, rows_of):
    log = tmp_path / "log"
    learner = {"name": "toy", "settings": {"pause": 0.03, "log": str(log)}}
    plan = {"targets": ["u3"], "learners": [learner], "train_sizes": [5, 9], "trials": 30}
    with local_cluster(2) as cluster, ThreadPoolExecutor() as threads:
        victim = next(iter(cluster.workers.values())).pid
        sweep = threads.submit(
            dmmkit.sweep, plan, tmp_path / "a", scheduler=cluster.scheduler_address
        )
        while not sweep.done() and not (log.exists() and len(log.read_text().split()) > 10):
            time.sleep(0.01)
        assert not sweep.done(), sweep.result()
        os.kill(victim, signal.SIGTERM)
        assert sweep.result().failed == 0
    dmmkit.sweep(plan, tmp_path / "b", workers=1)
    assert rows_of(tmp_path / "a") == rows_of(tmp_path / "b")


def test_a_malformed_address_is_refused_before_the_folder_is_made(tmp_path):
    plan = {"targets": ["u1"], "learners": ["rpni"]}
    with pytest.raises(dmmkit.UsageError, match="Cannot reach"):
        dmmkit.sweep(plan, tmp_path / "out", scheduler="nonsense://127.0.0.1")
    assert list(tmp_path.iterdir()) == []


def test_a_lost_scheduler_is_named_as_that(tmp_path, toy):
    log = tmp_path / "log"
    learner = {"name": "toy", "settings": {"pause": 0.05, "log": str(log)}}
    plan = {"targets": ["u3"], "learners": [learner], "train_sizes": [5], "trials": 500}
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with impatient, local_cluster(1) as cluster, ThreadPoolExecutor() as threads:
        sweep = threads.submit(dmmkit.sweep, plan, scheduler=cluster.scheduler_address)
        while not sweep.done() and not log.exists():
            time.sleep(0.01)
        cluster.sync(cluster.scheduler.close)
        with pytest.raises(dmmkit.UsageError, match="scheduler was lost"):
            sweep.result(timeout=60)
