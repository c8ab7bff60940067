"""Real schedulers, workers and clients, each a process on loopback with a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
GRID = """
trials = 3
[orders]
last = []
first = ["head_first"]
[models.mine]
type = "own_models:unigram"
"""
# Every Python process here notes the hosts that it binds or connects to, and stops short of any but loopback.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        with open(os.environ["HOSTS_SEEN"], "a") as file:
            print(repr(arguments[1][0]), file=file)
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            raise PermissionError(arguments[1])

sys.addaudithook(watch)
"""


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(WATCH)
    started = []

    def launch(name, *arguments, **variables):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        path = os.pathsep.join(map(str, [site, HERE, HERE.parents[2]]))
        env = os.environ | {"PYTHONPATH": path, "TMPDIR": str(folder), "HOSTS_SEEN": str(site / "hosts")}
        with open(folder / "log", "w") as log:
            command = [sys.executable, "-m", *map(str, arguments)]
            started.append(subprocess.Popen(command, cwd=folder, env=env | variables, stdout=log, stderr=log))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()
    assert {"'127.0.0.1'"} <= set((site / "hosts").read_text().split()) <= {"'127.0.0.1'", "'::1'"}


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("runs/*.json")}


def test_killing_the_client_and_a_worker_loses_nothing(config, serially, start, tmp_path):
    path, out, slow = config(GRID), tmp_path / "client/out", tmp_path / "slow"
    start(
        "scheduler", "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", "at.json"
    )
    serially(path)
    at = tmp_path / "scheduler/at.json"
    until(lambda: at.exists() and at.read_text().rstrip().endswith("}"))
    address = json.loads(at.read_text())["address"]

    def worker(name):
        return start(name, "distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")

    def client():
        return start("client", "wrig", "experiment", path, "-o", "out", "--scheduler", address)

    # The client waits for its first worker. That one stalls on a run, and a second joins and does the rest.
    slow.mkdir()
    (slow / "hold").touch()
    first, stalled = client(), worker("slow")
    until((slow / "held").exists)
    worker("quick")
    until(lambda: len(stored(out)) == 5)
    first.kill()
    first.wait()
    before = stored(out)
    assert not (out / "results.csv").exists()
    (slow / "hold").unlink()
    assert client().wait(180) == 0
    assert "6 runs: 5 stored, 1 done" in (tmp_path / "client/log").read_text()
    assert before.items() < stored(out).items()
    table = (tmp_path / "serial/results.csv").read_bytes()
    assert (out / "results.csv").read_bytes() == table

    # Now the worker dies in mid-run, after the design and its grammar have gone from the disk.
    shutil.rmtree(out)
    (slow / "held").unlink()
    (slow / "hold").touch()
    second = client()
    until((slow / "held").exists)
    shutil.rmtree(path.parent)
    stalled.kill()
    assert second.wait(180) == 0
    assert (out / "results.csv").read_bytes() == table
    assert not [*slow.rglob("*.json"), *(tmp_path / "quick").rglob("*.json")]


def test_failed_runs_are_reported_and_the_others_go_on(config, start, tmp_path):
    path = config(
        '[models.bad]\ntype = "own_models:faulty"\nfault = ["raise", "crash"]\n[models.ngram]\nn = [1, 2]'
    )
    arguments = "wrig", "experiment", path, "-o", "out", "--workers", 1
    assert start("client", *arguments, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0").wait(180) == 1
    log, out = (tmp_path / "client/log").read_text(), tmp_path / "client/out"
    assert "fault raise, trial 1: ZeroDivisionError: on purpose" in log
    assert "fault crash, trial 1: each worker that was given this run died" in log
    assert "4 runs: 0 stored, 2 done, 2 failed" in log
    assert "Traceback" not in log
    assert "own_models.py" in (out / "failures.txt").read_text()
    assert len(stored(out)) == len((out / "results.csv").read_text().splitlines()) - 1 == 2
