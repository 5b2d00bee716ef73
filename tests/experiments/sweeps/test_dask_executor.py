"""Sweeps on a real Dask cluster: a scheduler and workers in local subprocesses."""

import io
import json
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.experiments.paper import collect_settings, create_paper_methods
from nedviewer.experiments.sweeps import dask_executor
from nedviewer.experiments.sweeps.grid import build_grid
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.support.errors import InputError
from nedviewer.support.files import SAMPLE
from nedviewer.support.progress import Progress

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
pytestmark = pytest.mark.slow
_LOOPBACK_ARGUMENTS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class SubprocessCluster:
    """Runs its processes in `directory`, where the test's relative paths do not resolve."""

    def __init__(self, directory):
        self._directory, self.processes, self.workers = directory, [], {}
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self._start_process("dask_scheduler", "--port", "0", "--scheduler-file", scheduler_file)
        while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(scheduler_file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_workers(self, count):
        for _ in range(count):
            name = f"worker-{len(self.processes)}"
            options = ["--no-nanny", "--nthreads", "1", "--name", name, "--local-directory", self._directory]
            self.workers[name] = self._start_process("dask_worker", self.address, *options)
        self.client.wait_for_workers(len(self.workers))

    def kill_busy_worker(self):
        names = {address: info["name"] for address, info in self.client.scheduler_info()["workers"].items()}
        for address, tasks in self.client.processing().items():
            if tasks:
                self.workers.pop(names[address]).kill()
                return

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def _start_process(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *_LOOPBACK_ARGUMENTS]
        self.processes.append(subprocess.Popen(command, cwd=self._directory, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = SubprocessCluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.add_workers(2)
        yield started
    finally:
        started.close()


def test_cluster_sweep_matches_local_sweep_with_client_only_file(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "background.csv").write_text("text\nA fire at the port\nThe ferry strike ends\n")
    command = ["sweep", str(SAMPLE), "--detector", "nn,svdd,fused", "--background", "background.csv,missing.csv"]
    tables = []
    for extra in ([], ["--scheduler", cluster.address]):
        result = CliRunner().invoke(main, command + extra)
        assert "3 of 6 settings failed" in result.stderr
        tables.append(pd.read_csv(io.StringIO(result.stdout)).drop(columns="seconds"))
    assert tables[0].topic_min_cost.count() == 3
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_worker_failure_changes_no_result(cluster, sample):
    settings = collect_settings(create_paper_methods(len(sample)))
    sweep = Sweep(sample.stories, settings)

    def kill_worker_once(_):
        if len(sweep.results) >= 4 and len(cluster.workers) == 2:
            cluster.kill_busy_worker()

    sweep.run_remaining(Progress(kill_worker_once), cluster.address)
    assert len(cluster.workers) == len(cluster.client.nthreads()) == 1
    assert not sweep.failure_message
    for remote, local in zip(sweep.results, Sweep(sample.stories, settings).run_remaining().results, strict=True):
        np.testing.assert_array_equal(remote.novelty, local.novelty)
        np.testing.assert_array_equal(remote.is_evaluated, local.is_evaluated)


def test_sweep_reports_empty_cluster_and_lost_scheduler(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "_CONNECT_TIMEOUT_SECONDS", 1)
    empty_cluster, messages = SubprocessCluster(tmp_path), []
    try:
        empty_cluster.client.close()
        sweep = Sweep(sample.stories, build_grid(["nn"], {"vlen": [10, 20]}))
        with pytest.raises(InputError, match="the connection to the scheduler was lost"):
            sweep.run_remaining(
                Progress(lambda _: empty_cluster.scheduler.kill()), empty_cluster.address, messages.append
            )
    finally:
        empty_cluster.close()
    assert "has no workers yet" in messages[0]


def test_address_without_scheduler_is_rejected(sample, monkeypatch):
    monkeypatch.setattr(dask_executor, "_CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers there"):
            Sweep(sample.stories, build_grid(["nn"], {})).run_remaining(scheduler=address)


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1:1", "tcp://127.0.0.1", "127.0.0.1:port"])
def test_malformed_address_is_rejected(sample, address):
    with pytest.raises(InputError, match="must be an address such as"):
        Sweep(sample.stories, build_grid(["nn"], {})).run_remaining(scheduler=address)


def test_tls_without_certificates_is_rejected(sample, cluster):
    with pytest.raises(InputError, match="needs certificates"):
        Sweep(sample.stories, build_grid(["nn"], {})).run_remaining(scheduler=cluster.address.replace("tcp", "tls"))


def test_missing_dask_error_names_cluster_extra(sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="cluster extra"):
        Sweep(sample.stories, build_grid(["nn"], {})).run_remaining(scheduler="unused")
