import shutil

import pytest
from projects import build
from small_project import use_cache, write_small_project


@pytest.fixture(scope="session")
def warm_cache(tmp_path_factory):
    """Holds the small project and the runtime, so that a test compiles only what it changes."""
    folder = tmp_path_factory.mktemp("warm")
    with pytest.MonkeyPatch.context() as patch:
        use_cache(patch, folder / "cache")
        build(write_small_project(folder / "project"))
    return folder / "cache"


@pytest.fixture
def cache(warm_cache, tmp_path, monkeypatch):
    use_cache(monkeypatch, tmp_path / "cache")
    return shutil.copytree(warm_cache, tmp_path / "cache")


@pytest.fixture
def project(cache, tmp_path):
    return write_small_project(tmp_path / "project")
