"""--scheduler, on a real Dask scheduler and workers that the tests start on this machine."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from projects import PROGRESS, build, warpbuild
from small_project import (
    compilers_of,
    contents,
    edit,
    end_group,
    make_endless,
    start_build,
    use_cache,
    wait_for,
    write_small_project,
)

from warpbuild.build.compile import cluster as cluster_module
from warpbuild.vendors.zig import find_zig

distributed = pytest.importorskip("distributed")
LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port=0", f"--scheduler-file={file}")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def start(self, role, *options, **variables):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
        variables |= {"TMPDIR": str(self.folder), "WARPBUILD_CACHE_DIR": str(self.folder / "cache")}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            command, cwd=self.folder, env=os.environ | variables, start_new_session=True, **quiet
        )
        self.processes.append(process)
        return process

    def add_worker(self, **variables):
        known = set(self.client.nthreads())
        worker = self.start("worker", self.address, "--nthreads=1", "--no-nanny", **variables)
        wait_for(lambda: set(self.client.nthreads()) - known)
        return worker

    def close(self):
        with suppress(distributed.TimeoutError):  # the scheduler may be dead, or busy
            self.client.close(timeout=1)
        for process in self.processes:
            end_group(process)


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def other_zig(tmp_path):
    """A PYTHONPATH on which the compiler's package has another version."""
    (tmp_path / "site/ziglang-9.9.dist-info").mkdir(parents=True)
    (tmp_path / "site/ziglang").symlink_to(find_zig().executable.parent)
    return str(tmp_path / "site")


@pytest.mark.slow
def test_a_worker_killed_in_mid_build_changes_no_byte(project, cache, cluster, monkeypatch):
    write_small_project(project, "abc", "sm_90+ptx, gfx942, gfx1100, sim64")
    local_cache = shutil.copytree(cache, cache.with_name("local-cache"))
    victim, _ = cluster.add_worker(), cluster.add_worker()
    process = start_build(project, "--scheduler", cluster.address)
    wait_for(lambda: compilers_of(victim.pid))
    # Every source has been sent by now, so no worker can be reading the project.
    hidden = (project / "common").rename(project / "hidden")
    os.killpg(victim.pid, signal.SIGKILL)
    out, error = process.communicate()
    assert (PROGRESS.sub("", error), process.returncode) == ("", 0)
    assert "compiled 11 of 12 units" in out
    hidden.rename(project / "common")
    use_cache(monkeypatch, local_cache)
    assert contents(build(project, out=project / "local")) == contents(project / "build")


@pytest.mark.slow
def test_a_worker_with_another_compiler_is_refused(project, cluster, other_zig):
    write_small_project(project, "bcd")
    refusal = f"its compiler is 9.9, and not {find_zig().version}"
    cluster.add_worker(PYTHONPATH=other_zig)
    alone = warpbuild("build", project, "--scheduler", cluster.address)
    assert (alone.status, "error: refused the worker" in alone.err) == (1, True), alone.err
    assert refusal in alone.err

    cluster.add_worker()
    mixed = warpbuild("build", project, "--scheduler", cluster.address)
    assert (mixed.status, "warning: refused the worker" in mixed.err) == (0, True)
    assert "compiled 3 of 4 units" in mixed.out

    edit(project / "templates/b.cu.j2", "VALUE", "mistake")
    failed = warpbuild("build", project, "--scheduler", cluster.address)
    assert "b.cu.j2:6: error: use of undeclared identifier 'mistake'" in failed.err


@pytest.mark.slow
def test_a_cluster_with_no_worker_or_a_dying_scheduler_is_an_error(project, cluster, monkeypatch):
    make_endless(project)
    monkeypatch.setattr(cluster_module, "_WAIT_FOR_WORKER_SECONDS", 0)
    assert "has had no worker" in warpbuild("build", project, "--scheduler", cluster.address).err
    worker = cluster.add_worker()
    process = start_build(project, "--scheduler", cluster.address)
    wait_for(lambda: compilers_of(worker.pid))
    cluster.scheduler.kill()
    error = PROGRESS.sub("", process.communicate(timeout=120)[1])
    assert f"error: the cluster at {cluster.address} failed" in error
    assert "Traceback" not in error, error


@pytest.mark.parametrize(
    "address", ["nonesuch://127.0.0.1:1", "127.0.0.1:port", "tls://127.0.0.1:1"]
)
def test_a_malformed_address_is_an_error(project, address):
    edit(project / "templates/value.h", "10", "20")
    error = warpbuild("build", project, "--scheduler", address).err
    assert f"error: cannot reach the scheduler at {address}" in error


def test_a_scheduler_that_is_down_is_an_error(project, monkeypatch):
    edit(project / "templates/value.h", "10", "20")
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = warpbuild("build", project, "--scheduler", address)
    assert result.status == 1
    assert f"error: cannot reach the scheduler at {address}" in result.err
