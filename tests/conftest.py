"""Helpers for building and importing projects are in support/projects.py."""

import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from warpbuild.model.targets.choice import TARGET_VARIABLES

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Even when seeded, Hypothesis draws on the literals of whichever of our modules are imported by
# then, which depends on the tests that ran before. It has no setting against that.
providers.is_local_module_file = lambda path: False

SETTINGS = (
    *("WARPBUILD_TARGET", "WARPBUILD_SIM_TIMEOUT", "WARPBUILD_CACHE_SIZE", "MAKEFLAGS"),
    *("WARPBUILD_SHARED_CACHE", "WARPBUILD_SHARED_CACHE_READ_ONLY"),
    *TARGET_VARIABLES,
    *("CUDA_HOME", "ROCM_PATH"),
)


def pytest_configure(config):
    # Tests share one cache, which is not the user's. Zig gets a folder of its own: tests also
    # run it directly, and warpbuild empties its own when something else has written there.
    cache = config.rootpath / "build" / "test-cache"
    os.environ["WARPBUILD_CACHE_DIR"] = str(cache)
    os.environ["ZIG_GLOBAL_CACHE_DIR"] = str(cache / "zig-for-tests")
    for name in SETTINGS:
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    from environments import Wheelhouse

    return Wheelhouse.make(tmp_path_factory.mktemp("wheelhouse"))
