"""The fixtures, in a user's own pytest run."""

import os
import re
import subprocess
import sys

import pytest
from projects import REPOSITORY, write_files, write_project
from sample_kernels import SELECT, fill

from warpbuild.testing.session import find_project

USERS_TESTS = """
    import numpy as np

    def test_lanes(warpbuild_kernels, warpbuild_target):
        index, lanes = np.zeros(70, np.int32), np.zeros(70, np.int32)
        _, count, passed = warpbuild_kernels.pick(np.ones(1, np.float32), index, lanes=lanes)
        assert isinstance(count, np.ndarray) and count == 70 and passed is lanes
        assert lanes.max() == warpbuild_target.warp_size - 1

    def test_bad_index(warpbuild_kernels):
        warpbuild_kernels.pick(np.ones(1, np.float32), np.ones(1, np.int32))

    def test_tuned(warpbuild_kernels, warpbuild_target):
        y = warpbuild_kernels.tuned(y=np.zeros(1, np.int32))
        assert y == 1 + ("942" in warpbuild_target.name)
"""


def run_users_tests(folder, *options, conftest=""):
    tuned = fill("y[0] = {{ tile }};", "constants: {tile: {default: 1, gfx942: 2}}\n")
    write_project(folder, {"pick": SELECT, "tuned": tuned}, "sm_90, gfx942")
    write_files(folder, {"tests/test_mine.py": USERS_TESTS, "tests/conftest.py": conftest})
    # The entry point is named, since the installed metadata may be older than the checkout.
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pyproject = (REPOSITORY / "pyproject.toml").read_text()
    (plugin,) = re.findall(r'pytest11]\nwarpbuild = "(.*)"', pyproject)
    words = [sys.executable, "-m", "pytest", "-p", plugin, "-rA", *options]
    return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True).stdout


def test_the_fixture_runs_a_users_test_on_each_target(tmp_path):
    output = run_users_tests(
        tmp_path, conftest="from warpbuild.testing import gpu\ngpu._DRIVER_FILES = ()"
    )
    for target in ("sim32", "sim64", "sim:gfx942"):
        assert f"PASSED tests/test_mine.py::test_lanes[{target}]" in output
        assert f"PASSED tests/test_mine.py::test_tuned[{target}]" in output
        assert f"FAILED tests/test_mine.py::test_bad_index[{target}]" in output
    assert "templates/pick.cu.j2:14: a 4-byte read past the end of 'table'" in output
    assert "3 failed, 6 passed" in output


@pytest.mark.parametrize("name", ["targets.yaml", "targets.yml"])
def test_the_project_is_found_by_either_name(tmp_path, name):
    write_files(tmp_path, {name: ""})
    assert find_project(tmp_path / "tests" / "test_mine.py") == tmp_path


@pytest.mark.slow
def test_the_fixture_moves_arrays_to_a_gpu_and_back(tmp_path):
    conftest = """
        import torch
        from warpbuild.testing import gpu
        gpu.find_gpu_if_any = lambda: gpu.Gpu(torch, "cpu", "a stand-in", "gfx942", "sim:gfx942")
    """
    output = run_users_tests(tmp_path, "-k", "not sim and not bad", conftest=conftest)
    assert "PASSED tests/test_mine.py::test_lanes[gfx942]" in output
    assert " 2 passed" in output
