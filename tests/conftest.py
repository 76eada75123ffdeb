"""Helpers for building and importing projects are in projects.py."""

import os

import pytest
from hypothesis import settings

from warpbuild.targets.choice import TARGET_VARIABLES
from warpbuild.toolchains.system import TOOLCHAIN_VARIABLES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # Tests share one cache, which is not the user's. Zig gets a folder of its own: tests also
    # run it directly, and warpbuild empties its own when something else has written there.
    cache = config.rootpath / "build" / "test-cache"
    os.environ["WARPBUILD_CACHE_DIR"] = str(cache)
    os.environ["ZIG_GLOBAL_CACHE_DIR"] = str(cache / "zig-for-tests")
    for name in ("WARPBUILD_TARGET", *TARGET_VARIABLES, *TOOLCHAIN_VARIABLES):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    from environments import Wheelhouse

    return Wheelhouse.make(tmp_path_factory.mktemp("wheelhouse"))
