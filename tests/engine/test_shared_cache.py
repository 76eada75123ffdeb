"""The shared cache, in a folder and on a web server that the test starts."""

import http.server
import socket
import threading

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from projects import warpbuild
from small_project import compiled, contents, edit

from warpbuild.engine import shared_cache

pytest.importorskip("fsspec")


class Store(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        entry = self.server.entries.get(self.path)
        self.answer(404 if entry is None else 200, entry or b"")

    def do_POST(self):
        entry = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.writable:
            self.server.entries[self.path] = entry
        self.answer(201 if self.server.writable else 403, b"")

    do_PUT = do_POST

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    edit(project / "templates/value.h", "10", "20")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        server.entries, server.writable = {}, True
        monkeypatch.setenv("WARPBUILD_SHARED_CACHE", f"http://127.0.0.1:{server.server_port}/c")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def forget_units(cache, warm_cache):
    """Makes the cache that of another machine, which has built only the unedited project."""
    for path in cache.glob("objects/*/*"):
        if not (warm_cache / path.relative_to(cache)).exists():
            path.unlink()


def test_a_folder_serves_another_machine(project, cache, warm_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SHARED_CACHE", f"file://{tmp_path}/shared")
    edit(project / "templates/value.h", "10", "20")
    assert len(compiled(project)) == 1
    forget_units(cache, warm_cache)
    assert compiled(project, "--out", tmp_path / "second") == []
    assert contents(tmp_path / "second") == contents(project / "build")


def test_a_mistyped_bucket_is_not_created(project, monkeypatch):
    class Buckets(MemoryFileSystem):
        """As s3fs: an upload needs its bucket, which making a folder's parents creates."""

        protocol = "buckets"
        store, pseudo_dirs = {}, ["", "/real"]

        def pipe_file(self, path, value):
            if not self.exists(path.split("/")[1]):
                raise FileNotFoundError("no such bucket")
            super().pipe_file(path, value)

        def mkdir(self, path, create_parents=True):
            if create_parents or path.count("/") == 1:
                super().mkdir(path.split("/")[1])

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("buckets://"))

    fsspec.register_implementation("buckets", Buckets, clobber=True)
    for bucket, old, new in (("raelly", "10", "20"), ("real", "20", "30")):
        monkeypatch.setenv("WARPBUILD_SHARED_CACHE", f"buckets://{bucket}/team/cache")
        edit(project / "templates/value.h", old, new)
        assert ("no such bucket" in warpbuild("build", project).err) == (bucket != "real")
    assert (Buckets.pseudo_dirs, len(Buckets.store)) == (["", "/real"], 2)  # with the survey


def test_a_quoted_read_only_folder_that_is_missing_costs_a_warning(project, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SHARED_CACHE", f'"{tmp_path}/shared"')
    monkeypatch.setenv("WARPBUILD_SHARED_CACHE_READ_ONLY", '"1"')
    edit(project / "templates/value.h", "10", "20")
    result = warpbuild("build", project)
    assert result.status == 0
    assert "warning: cannot read the shared cache" in result.err
    (tmp_path / "shared").mkdir()
    edit(project / "templates/value.h", "20", "30")
    assert warpbuild("build", project).err == ""


def test_a_damaged_entry_is_ignored_and_replaced(project, server, cache, warm_cache):
    compiled(project)
    whole = dict(server.entries)
    path, entry = max(whole.items(), key=lambda item: len(item[1]))  # the other is the survey
    server.entries[path] = entry[:500] + bytes([entry[500] ^ 1]) + entry[501:]
    forget_units(cache, warm_cache)
    result = warpbuild("build", project)
    assert "compiled 1 of 1" in result.out
    assert "warning: ignored damaged entries of the shared cache: 1" in result.err
    assert server.entries == whole


def test_read_only(project, server, cache, warm_cache, monkeypatch):
    compiled(project)
    entries = dict(server.entries)
    forget_units(cache, warm_cache)
    monkeypatch.setenv("WARPBUILD_SHARED_CACHE_READ_ONLY", "1")
    assert compiled(project) == []
    edit(project / "templates/value.h", "20", "30")
    assert len(compiled(project)) == 1
    assert server.entries == entries


def test_a_refused_write_costs_one_warning_once(project, server):
    server.writable = False
    result = warpbuild("build", project)
    assert (result.status, result.err.count("warning: cannot write to the shared cache")) == (0, 1)
    assert warpbuild("build", project).err == ""


@pytest.mark.parametrize("hangs", [False, True])
def test_a_server_that_is_down_or_hangs_costs_one_warning(project, monkeypatch, hangs):
    edit(project / "templates/value.h", "10", "20")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if hangs:
            silent.listen()
            monkeypatch.setattr(shared_cache, "_PATIENCE_SECONDS", 0.3)
        url = f"http://me:secret@127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("WARPBUILD_SHARED_CACHE", url)
        result = warpbuild("build", project)
    assert (result.status, result.err.count("warning")) == (0, 1)
    assert "cannot read the shared cache" in result.err
    assert "secret" not in result.err


def test_an_unknown_protocol_is_an_error(project, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SHARED_CACHE", "nonesuch://bucket")
    result = warpbuild("build", project)
    assert result.status == 1
    assert "cannot use WARPBUILD_SHARED_CACHE: Protocol not known: nonesuch" in result.err
