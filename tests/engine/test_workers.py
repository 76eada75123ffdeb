"""How many jobs run at once."""

import os
import signal
import sys
import threading

import pytest
from projects import write_files
from tools import run

from warpbuild.base.process import ToolFailure, run_tool
from warpbuild.engine.capacity import default_jobs
from warpbuild.engine.workers import Workers

GIB = 2**30
V1 = "4:memory:/box\n2:cpu,cpuacct:/box\n"


@pytest.mark.parametrize(
    ("groups", "files", "jobs"),
    [
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 48),
        ("0::/\n", {"cpu.max": "250000 100000"}, 3),
        ("0::/pod/box\n", {"pod/cpu.max": "400000 100000", "pod/box/cpu.max": "max 100000"}, 4),
        ("0::/box\n", {"box/memory.max": str(5 * GIB)}, 5),
        ("0::/\n", {"memory.max": str(GIB // 2)}, 1),
        (V1, {"cpu/cpu.cfs_quota_us": "600000", "cpu/cpu.cfs_period_us": "100000"}, 6),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
        (V1, {"memory/box/memory.limit_in_bytes": str(7 * GIB)}, 7),
    ],
)
def test_the_containers_cores_and_memory_bound_the_jobs(tmp_path, monkeypatch, groups, files, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    write_files(tmp_path / "sys/fs/cgroup", files)
    memory = f"MemAvailable:   {48 * GIB // 1024} kB\n"
    write_files(tmp_path / "proc", {"self/cgroup": groups, "meminfo": memory})
    assert default_jobs(tmp_path) == jobs


def most_at_once(expected):
    """Fails if fewer ever run together, since each job waits for the others."""
    together, running, counts = threading.Barrier(expected, timeout=60), set(), []

    def job(number):
        running.add(number)
        together.wait()
        threading.Event().wait(0.05)  # time for one too many to start
        counts.append(len(running))
        running.remove(number)

    Workers(8).map("", job, range(3 * expected))
    return max(counts)


def test_ctrl_c_is_heard_even_if_it_does_not_wake_the_main_thread(tmp_path):
    stopped = []

    def job(_):
        threading.Event().wait(0.05)  # time for the main thread to go to sleep
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        try:
            run_tool("waiting", ["sleep", "60"], tmp_path)
        except ToolFailure:
            stopped.append(True)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Workers(1).map("", job, [0])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert stopped


def test_jobs_take_tokens_from_a_fifo_and_give_the_same_ones_back(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "fifo")
    pipe = os.open(tmp_path / "fifo", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"ab")
    monkeypatch.setenv("MAKEFLAGS", f" -j16 --jobserver-auth=fifo:{tmp_path}/fifo")
    assert most_at_once(3) == 3
    assert sorted(os.read(pipe, 9)) == sorted(b"ab")
    os.close(pipe)


@pytest.mark.parametrize(("prefix", "jobs"), [("+", 2), ("", 3)])
def test_under_a_real_make(tmp_path, prefix, jobs):
    """Another recipe holds one of three slots. Without `+`, only the number reaches the build."""
    if not prefix and "fifo" in run("make", "--help"):
        jobs = 2  # from 4.4 on, every recipe can reach the jobserver
    script = f"from test_workers import *; print(most_at_once({jobs}))"
    (tmp_path / "Makefile").write_text(
        "all: other build\n"
        "other:\n\t@until [ -e done ]; do sleep 0.05; done\n"
        f"build:\n\t@{prefix}'{sys.executable}' -c '{script}'; touch done\n"
    )
    variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert run("make", "-sj3", cwd=tmp_path, env=variables) == f"{jobs}\n"
