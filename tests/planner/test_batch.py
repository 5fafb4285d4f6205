"""Batches of commands, on local processes and on a Dask cluster of this machine."""

import subprocess
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender import batch
from rlmuscle_blender.engine import EngineError

SCENE = """seconds = 2
[[ground]]
size = [12, 6]
[[people]]
count = 2
start = { at = [-3, 0], size = [2, 3] }
goal = { at = [4, 0] }
"""
JOBS = """[[job]]
command = ["crowd", "{scene}", "--seed", "{seed}", "--tracks", "out/{scene.stem}-{seed}.csv"]
scene = ["a b;$x.toml"]
seed = { from = 1, to = 2 }
"""


def set_up(folder, jobs=JOBS):
    folder.mkdir(exist_ok=True)
    (folder / "a b;$x.toml").write_text(SCENE)
    (folder / "jobs.toml").write_text(jobs)
    return Namespace(jobs=folder / "jobs.toml", cluster=None, processes=1)


@pytest.fixture
def commands(monkeypatch):
    """Those that were run. Each only writes its last argument, unless that is called `bad`."""
    ran = []

    def run(command, cwd, **options):
        ran.append(command[-1])
        if "bad" not in command[-1]:
            Path(cwd, command[-1]).write_text("result")
        return subprocess.CompletedProcess(command, 2 * ("bad" in command[-1]), "", "rlmuscle: No.\n")

    monkeypatch.setattr(subprocess, "run", run)
    return ran


def test_only_what_has_changed_is_run_again(tmp_path, commands):
    options = set_up(tmp_path)
    batch.batch(options)
    batch.batch(options)
    assert commands == ["out/a b;$x-1.csv", "out/a b;$x-2.csv"]
    (tmp_path / commands[1]).write_text("cut sh")
    batch.batch(options)
    assert commands[2:] == commands[1:2]
    (tmp_path / "a b;$x.toml").write_text("fps = 24\n" + SCENE)
    batch.batch(options)
    assert commands[3:] == commands[:2]


def test_a_job_waits_for_its_input_and_a_failure_stops_no_other(tmp_path, commands, capsys):
    jobs = '[[job]]\ncommand = ["bake", "{name}.blend", "-o", "{name}-baked.blend"]\nname = ["bad", "good"]\n'
    jobs += '[[job]]\ncommand = ["crowd", "a b;$x.toml", "-o", "{name}.blend"]\nname = ["bad", "good"]\n'
    with pytest.raises(EngineError, match="2 of 4 jobs failed"):
        batch.batch(set_up(tmp_path, jobs))
    assert commands == ["bad.blend", "good.blend", "good-baked.blend"]
    assert "bad.blend: failed. rlmuscle: No." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-{seed}.csv", ".csv", "line 2: two jobs write"),
        ("--seed", "--sead", "line 2: .*--sead"),
        ('"crowd"', '"batch"', "line 2: a command"),
        ("seed =", "sed =", "line 4: .* Did you mean 'seed'"),
        ("to = 2", "to = 2_000_000_000", "over 10,000 jobs"),
        ("a b;$x", "missing", "Cannot read .*missing.toml"),
    ],
)
def test_a_wrong_batch_is_refused_before_any_work(tmp_path, commands, old, new, message):
    with pytest.raises(InputError, match=message):
        batch.batch(set_up(tmp_path, JOBS.replace(old, new)))
    assert not commands


def test_a_cluster_that_loses_a_worker_gives_the_local_result(tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("bpy")
    jobs = JOBS.replace("to = 2", "to = 1")
    here, there = set_up(tmp_path / "here", jobs), set_up(tmp_path / "there", jobs)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        there.cluster, worker = cluster.scheduler_address, psutil.Process(cluster.workers[0].pid)
        with ThreadPoolExecutor() as thread:
            running = thread.submit(batch.batch, there)
            while not (started := worker.children()) and not running.done():
                time.sleep(0.02)
            for process in (worker, *started):  # its nanny starts another
                process.kill()
            running.result()
        assert started
    batch.batch(here)
    local, remote = (each.jobs.with_name("out") / "a b;$x-1.csv" for each in (here, there))
    assert local.read_bytes() == remote.read_bytes() and len(local.read_text().splitlines()) == 1 + 2 * 61
    batch.batch(Namespace(jobs=there.jobs, cluster=None, processes=None))
    assert capsys.readouterr().out.endswith("done, 1 of them from an earlier run.\n")
