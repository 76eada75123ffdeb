"""warpbuild_add_library(), on copies of examples/cmake."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from cmake_example import ADD, OUTPUT, Example, check_exports, new_example
from environments import copy_example
from tools import run

FIND = "find_package(warpbuild CONFIG REQUIRED)"
SUBDIRECTORY = 'add_subdirectory("${CHECKOUT}" warpbuild)'
FETCH = """
include(FetchContent)
FetchContent_Declare(warpbuild GIT_REPOSITORY "${CHECKOUT}" GIT_TAG HEAD)
FetchContent_MakeAvailable(warpbuild)
"""


@pytest.fixture
def example(tmp_path):
    return new_example(tmp_path)


def test_a_subdirectory_gives_a_shared_library_and_leaves_the_parent_alone(example):
    watch = """
        get_cmake_property(before VARIABLES)
        list(FILTER before INCLUDE REGEX "^CMAKE_.*FLAGS")
        foreach(name IN LISTS before)
          set(old_${name} "${${name}}")
        endforeach()
    """
    compare = """
        foreach(name IN LISTS before)
          if(NOT "${old_${name}}" STREQUAL "${${name}}")
            message(FATAL_ERROR "${name} changed")
          endif()
        endforeach()
        get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
        list(REMOVE_ITEM languages NONE)
        message("languages: ${languages}.")
    """
    example.edit("CMakeLists.txt", FIND, watch + SUBDIRECTORY)
    example.edit("CMakeLists.txt", ADD, ADD + compare)
    assert "languages: C." in example.configure("-G", "Unix Makefiles")
    example.build()
    assert not (example.binary / "warpbuild-venv").exists()
    exported = run(
        "nm", "-D", "--defined-only", "--format=just-symbols", example.binary / "libstats.so"
    )
    assert {symbol.partition("_")[0] for symbol in exported.split()} == {"stats"}
    assert check_exports(example, "CXX") == {
        "include/stats.h",
        "lib/libstats.so",
        "lib/cmake/stats/stats-config.cmake",
        "lib/cmake/stats/stats-config-noconfig.cmake",
    }


def test_two_static_libraries_in_one_cxx_program(example):
    shutil.copytree(example.source / "kernels", example.source / "second")
    example.edit("second/targets.yaml", "name: stats", "name: other")
    example.edit("second/templates/strided_sum.cuh", "return sum", "return -sum")
    both = """
        warpbuild_add_library(stats PROJECT kernels STATIC TARGETS sim32 sim64)
        warpbuild_add_library(second PROJECT second STATIC TARGETS sim64)
    """
    call = """
        float z;
        other_row_sum_args args = {x, &z, 1, COLS};
        if (other_row_sum(&args, other_sim("sim64")) || z != -5050) return 2;
        if (other_row_sum(&args, other_sim("sim32")) == OTHER_OK) return 3;
        return 0;
    """
    example.edit("CMakeLists.txt", ADD, both)
    example.edit("CMakeLists.txt", "LANGUAGES C", "LANGUAGES CXX")
    example.edit("CMakeLists.txt", "main.c", "main.cpp")
    example.edit("CMakeLists.txt", "PRIVATE stats", "PRIVATE stats second")
    example.edit("main.c", '#include "stats.h"', '#include "stats.h"\n#include "other.h"')
    example.edit("main.c", "return 0;", call)
    (example.source / "main.c").rename(example.source / "main.cpp")
    example.configure("-G", "Ninja")
    example.build()
    assert example.run() == OUTPUT
    assert "lib/libstats.a" in check_exports(example, "C")


def test_python_alone_needs_no_compiler(tmp_path):
    example = Example(copy_example("wheel", tmp_path))
    example.edit("CMakeLists.txt", "PYTHON", "PYTHON TARGETS sim64")
    example.configure()
    example.build()
    code = "import norms; print(norms.targets, norms.l2_norm.__name__)"
    env = {"PYTHONPATH": str(example.binary / "norms-warpbuild/python")}
    assert run(sys.executable, "-c", code, env=env) == "('sim64',) l2_norm\n"
    assert "Installing" not in run("cmake", "--install", example.binary, "--prefix", tmp_path / "p")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("stats SHARED", "Unknown arguments: SHARED"),
        ("stats PYTHON PROJECT", "No value after: PROJECT"),
        ("stats PROJECT kernels", "stats needs a linker"),
        ("stats PYTHON", "targets.yaml: error: there is no such file"),
        ("stats PYTHON PROJECT kernels TARGETS gfx9420", "Did you mean 'gfx942'?"),
        (
            "stats PYTHON PROJECT kernels TARGETS RTX 4090 x",
            ": warpbuild: error: unknown target 'x'",
        ),
    ],
)
def test_a_mistaken_call(example, call, message):
    example.edit("CMakeLists.txt", "LANGUAGES C", "LANGUAGES NONE")
    example.edit("CMakeLists.txt", "stats PROJECT kernels", call)
    assert message in example.refusal()


def test_a_chosen_python_is_never_replaced(example):
    run(sys.executable, "-m", "venv", "--without-pip", example.source / "bare")
    refusal = example.refusal(f"-DWARPBUILD_PYTHON={example.source}/bare/bin/python")
    assert "bare/bin/python: ModuleNotFoundError: No module named" in refusal
    assert not (example.binary / "warpbuild-venv").exists()


def test_the_package_states_the_version_of_warpbuild(example):
    example.edit("CMakeLists.txt", "LANGUAGES C", "LANGUAGES NONE")
    report = 'find_package(warpbuild 0.1 CONFIG REQUIRED)\nmessage("got ${warpbuild_VERSION}.")\n'
    example.edit("CMakeLists.txt", FIND, report + "find_package(warpbuild 99 CONFIG REQUIRED)")
    refusal = example.refusal()
    assert f"got {version('warpbuild')}." in refusal
    assert 'requested version "99"' in refusal


@pytest.mark.slow
def test_fetch_content_makes_its_own_venv(example, wheelhouse, tmp_path):
    bare = wheelhouse.venv(tmp_path / "bare")
    example.edit("CMakeLists.txt", FIND, FETCH)
    words = (f"-DCHECKOUT={wheelhouse.checkout}", "-G", "Ninja")
    env = wheelhouse.env | {
        "PATH": f"{bare.folder}/bin:{Path(shutil.which('cmake')).parent}:/usr/bin:/bin"
    }
    options = {"python": bare.python, "env": env}

    refusal = example.refusal(*words, "-DWARPBUILD_CREATE_VENV=OFF", **options)
    assert "No Python can run warpbuild" in refusal
    assert not (example.binary / "warpbuild-venv").exists()

    assert "installing" in example.configure(*words, "-DWARPBUILD_CREATE_VENV=ON", **options)
    assert "installing" not in example.configure(*words, **options)
    example.build()
    assert example.run() == OUTPUT
    assert not list(bare.folder.glob("lib/*/site-packages/*"))
    assert (
        run("git", "status", "--short", "--ignored", cwd=example.binary / "_deps/warpbuild-src")
        == ""
    )
    check_exports(example, "C")
