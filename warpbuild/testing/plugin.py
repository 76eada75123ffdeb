"""The pytest fixtures. Every pytest run imports this, so the work is in a module of its own."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .session import ProjectSession, SelectedTarget

_SESSIONS = pytest.StashKey[dict[Path, "ProjectSession"]]()


def _session(config: pytest.Config, test_file: Path) -> ProjectSession:
    from .session import ProjectSession, find_project

    root = find_project(test_file)
    sessions = config.stash.setdefault(_SESSIONS, {})
    if root not in sessions:
        sessions[root] = ProjectSession(root)
    return sessions[root]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "warpbuild_target" in metafunc.fixturenames:
        names = _session(metafunc.config, metafunc.definition.path).target_names
        metafunc.parametrize("warpbuild_target", names, indirect=True)


@pytest.fixture
def warpbuild_target(request: pytest.FixtureRequest) -> SelectedTarget:
    """The `name` and `warp_size` of the target that this run of the test is on."""
    return _session(request.config, request.path).target(request.param)


@pytest.fixture
def warpbuild_kernels(
    request: pytest.FixtureRequest, warpbuild_target: SelectedTarget
) -> Iterator[Any]:
    """The project's package, taking NumPy arrays. The test runs once for each target."""
    with _session(request.config, request.path).kernels(warpbuild_target) as kernels:
        yield kernels
