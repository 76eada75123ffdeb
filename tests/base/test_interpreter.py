"""A free-threaded Python cannot load the package, so it is refused before one is built."""

import os
import sys

import pytest
from cmake_example import ADD, new_example
from projects import write_files
from tools import run

# It stands in for such a build of Python, in any interpreter that has it on its path.
SITECUSTOMIZE = """
    import sysconfig
    sysconfig.get_config_vars()["Py_GIL_DISABLED"] = 1
"""
CAUSE = "is a free-threaded Python, which cannot load the Python package"
REMEDY = "Use a Python with the GIL"


@pytest.fixture
def free_threaded(tmp_path):
    site = write_files(tmp_path / "site", {"sitecustomize.py": SITECUSTOMIZE})
    python = tmp_path / "python3t"
    path = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{path}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return python


@pytest.fixture
def example(tmp_path):
    return new_example(tmp_path)


def test_the_build_command_refuses_and_writes_nothing(free_threaded, example):
    project = example.source / "kernels"
    log = run(free_threaded, "-m", "warpbuild", "build", project, ok=False)
    assert f"{sys.executable} {CAUSE}" in log
    assert REMEDY in log
    assert "Traceback" not in log
    assert not (project / "build").exists()


@pytest.mark.parametrize("variable", ["Python_EXECUTABLE", "WARPBUILD_PYTHON"])
def test_cmake_refuses_the_package_but_not_the_c_library(free_threaded, example, variable):
    words = (f"-DWARPBUILD_PYTHON={sys.executable}", f"-D{variable}={free_threaded}")
    example.configure(*words)
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " PYTHON)"))
    refusal = example.refusal(*words)
    assert CAUSE in refusal
    assert REMEDY in refusal
