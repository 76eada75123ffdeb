"""warpbuild_add_library(), on copies of examples/cmake."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pytest
from environments import copy_example
from projects import REPOSITORY, write_files
from standins import driver_file
from tools import program, run

from warpbuild.manifest import read_manifest

FIND = "find_package(warpbuild CONFIG REQUIRED)"
ADD = "warpbuild_add_library(stats PROJECT kernels)"
SUBDIRECTORY = 'add_subdirectory("${CHECKOUT}" warpbuild)'
FETCH = """
include(FetchContent)
FetchContent_Declare(warpbuild GIT_REPOSITORY "${CHECKOUT}" GIT_TAG HEAD)
FetchContent_MakeAvailable(warpbuild)
"""
OUTPUT = "sim32: 5050\nsim64: 5050\n"
GENERATORS = ("Ninja", "Unix Makefiles")


@dataclass
class Example:
    source: Path
    cmake: str = "cmake"

    @property
    def binary(self):
        return self.source / "build"

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        (self.source / name).write_text(text.replace(old, new))

    def configure(self, *words, python=sys.executable, **options):
        places = (f"-Dwarpbuild_DIR={REPOSITORY / 'cmake'}", f"-DCHECKOUT={REPOSITORY}")
        return run(
            self.cmake, "-S", self.source, "-B", self.binary, "--no-warn-unused-cli", *places,
            f"-DPython_EXECUTABLE={python}", *words, **options,
        )  # fmt: skip

    def refusal(self, *words, **options):
        """CMake's message, with its line breaks undone."""
        log = self.configure(*words, ok=False, **options)
        assert "Traceback" not in log
        return " ".join(log.split())

    def build(self, **options):
        return run(self.cmake, "--build", self.binary, "-j2", **options)

    def steps(self, **options):
        """Builds, and tells what that did."""
        return set(re.findall(r"compiled \d+ of \d+|Building C|Linking C", self.build(**options)))

    def run(self):
        return run(self.binary / "app")


@pytest.fixture
def example(tmp_path):
    for name in ("ninja", "make", "cc", "c++"):
        program(name)
    return Example(copy_example("cmake", tmp_path))


@pytest.fixture(scope="session")
def newest_cmake(wheelhouse, tmp_path_factory):
    venv = wheelhouse.venv(tmp_path_factory.mktemp("cmake"))
    venv.pip("install", "cmake")
    return venv.folder / "bin/cmake"


def check_rebuilds(example, generator):
    example.edit("kernels/targets.yaml", "sm_90, gfx942, gfx1100, ", "")
    templates = example.source / "kernels/templates"
    assert "Warning" not in example.configure("-G", generator)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPBUILD_CACHE_DIR", str(example.source.parent / "cache"))
        assert example.steps() == {"compiled 2 of 2", "Building C", "Linking C"}
        assert example.run() == OUTPUT
        assert example.steps() == set()

        (templates / "row_sum.cu.j2").touch()
        assert example.steps() == set()

        backup = shutil.copy2(templates / "strided_sum.cuh", example.source.parent)
        example.edit("kernels/templates/strided_sum.cuh", "return sum", "return 2 * sum")
        assert example.steps() == {"compiled 2 of 2", "Linking C"}
        assert example.run() == OUTPUT.replace("5050", "10100")

        shutil.copy2(backup, templates)
        assert example.steps() == {"compiled 0 of 2", "Linking C"}
        assert example.run() == OUTPUT
        example.edit("kernels/templates/strided_sum.cuh", "return sum", "return 2 * sum")

        shutil.copy(templates / "row_sum.cu.j2", templates / "twin.cu.j2")
        assert example.steps() == {"compiled 2 of 4", "Building C", "Linking C"}
        assert "stats_twin" in run("nm", "-D", example.binary / "libstats.so")

        (templates / "twin.cu.j2").unlink()
        assert example.steps() == {"compiled 0 of 2", "Building C", "Linking C"}
        assert "stats_twin" not in run("nm", "-D", example.binary / "libstats.so")
        assert example.steps() == set()

        (templates / "strided_sum.cuh").rename(templates / "moved.cuh")
        assert "row_sum.cu.j2:" in example.build(ok=False)
        example.edit("kernels/templates/row_sum.cu.j2", "strided_sum.cuh", "moved.cuh")
        assert "compiled 2 of 2" in example.steps()
        assert example.steps() == set()


def check_exports(example, language):
    """Another project uses the installed library, after the build tree has gone."""
    prefix = example.source.parent / "prefix"
    run(example.cmake, "--install", example.binary, "--prefix", prefix)
    shutil.rmtree(example.binary)
    main = "main.c" if language == "C" else "main.cpp"
    lists = f"""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES {language})
        find_package(stats CONFIG REQUIRED)
        add_executable(app {main})
        target_link_libraries(app PRIVATE stats::stats)
    """
    files = {"CMakeLists.txt": lists, main: (REPOSITORY / "examples/cmake/main.c").read_text()}
    user = Example(write_files(example.source.parent / "user", files), example.cmake)
    user.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    user.build()
    assert user.run() == OUTPUT
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "generator", ["Ninja", pytest.param(GENERATORS[1], marks=pytest.mark.slow)]
)
def test_rebuilds_only_what_it_must(example, generator):
    check_rebuilds(example, generator)


@pytest.mark.slow
@pytest.mark.parametrize("generator", GENERATORS)
def test_the_newest_cmake(example, newest_cmake, generator):
    example.cmake = newest_cmake
    check_rebuilds(example, generator)
    example.edit("kernels/templates/moved.cuh", "2 * sum", "sum")
    example.build()
    check_exports(example, "C")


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


def test_a_new_file_in_any_folder_that_matters_is_noticed(example):
    kernels = example.source / "kernels"
    template = (kernels / "templates/row_sum.cu.j2").read_text()
    (kernels / "templates/deep").mkdir()
    write_files(kernels, {
        "ops/a/one.cu.j2": template.replace("strided_sum.cuh", "deep/sum.cuh"),
        "headers/deep/sum.cuh": (kernels / "templates/strided_sum.cuh").read_text(),
        "python/data/first/a.txt": "",
        "elsewhere/linked.py": "",
    })  # fmt: skip
    optional = '#if __has_include("../optional.h")\n#include "../optional.h"\n#endif\n#pragma once'
    example.edit("kernels/templates/strided_sum.cuh", "#pragma once", optional)
    (kernels / "python/utils").symlink_to("../elsewhere")
    keys = (
        "kernels: [templates/*.j2, ops/*/*.j2]\ninclude_dirs: [templates, headers]\npython: python"
    )
    example.edit("kernels/targets.yaml", "name: stats", f"name: stats\n{keys}")
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " PYTHON TARGETS sim32)"))
    example.configure("-G", "Ninja")
    example.build()
    package = example.binary / "stats-warpbuild/python/stats"
    assert (package / "utils/linked.py").exists()
    assert example.steps() == set()

    write_files(kernels, {"python/data/second/b.txt": ""})
    example.build()
    assert (package / "data/second/b.txt").exists()
    write_files(kernels, {"ops/b/two.cu.j2": template})
    example.build()
    assert "two," in (package / "__init__.py").read_text()
    shutil.rmtree(package)
    example.build()
    assert "two," in (package / "__init__.py").read_text()
    for header in ("templates/deep/sum.cuh", "optional.h"):
        write_files(kernels, {header: "#error this one hides the other"})
        assert "hides the other" in example.build(ok=False)
        (kernels / header).unlink()
        example.build()


def test_a_build_in_the_projects_own_folder_settles(example):
    for path in (example.source / "kernels").iterdir():
        path.rename(example.source / path.name)
    example.edit("CMakeLists.txt", "PROJECT kernels", "TARGETS sim32")
    example.configure("-G", "Ninja", "-B", example.source)
    assert "Running warpbuild" in run("ninja", "-C", example.source)
    assert not re.search("compiled|Linking", run("ninja", "-C", example.source))


@pytest.mark.parametrize("generator", GENERATORS)
def test_an_edit_made_during_a_build_is_built_next_time(example, generator, tmp_path):
    header, draft = example.source / "kernels/templates/strided_sum.cuh", tmp_path / "draft"
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\n"{sys.executable}" "$@" || exit\n'
        f'if [ -e "{draft}" ]; then cat "{draft}" > "{header}"; rm "{draft}"; fi\n'
    )
    python.chmod(0o755)
    example.edit("kernels/targets.yaml", "sm_90, gfx942, gfx1100, ", "")
    example.configure("-G", generator, f"-DWARPBUILD_PYTHON={python}")
    example.build()

    draft.write_text(header.read_text().replace("return sum", "return 2 * sum"))
    example.edit("kernels/templates/strided_sum.cuh", "#pragma once", "#pragma  once")
    example.build()
    assert not draft.exists()
    assert example.run() == OUTPUT
    example.build()
    assert example.run() == OUTPUT.replace("5050", "10100")
    assert example.steps() == set()


def test_make_restores_a_deleted_object(example):
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS sim32 sim64)"))
    example.configure("-G", "Unix Makefiles")
    example.build()
    (example.binary / "stats-warpbuild/lib/stats.o").unlink()
    assert example.steps() == {"compiled 0 of 2", "Linking C"}
    assert example.steps() == set()


def test_an_upgrade_of_the_users_compiler_is_noticed(example):
    def install(script):
        write_files(example.source, {"package": f"#!/bin/sh\n{script}\n"})
        (example.source / "package").chmod(0o755)
        os.utime(example.source / "package", (1e9, 1e9))
        (example.source / "package").replace(example.source / "bin/cc")

    (example.source / "bin").mkdir()
    install('exec cc "$@"')
    example.edit("kernels/targets.yaml", "name:", "toolchain: {host: ../bin/cc}\nname:")
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS sim32)"))
    example.configure("-G", "Ninja")
    example.build()
    assert example.steps() == set()
    install("echo the new compiler ran; exit 1")
    assert "the new compiler ran" in example.build(ok=False)


@pytest.mark.parametrize(
    "generator", ["Ninja", pytest.param(GENERATORS[1], marks=pytest.mark.slow)]
)
def test_another_compiler_on_the_path_is_noticed(example, generator):
    def path_with(folder, flag):
        """Both report the same version."""
        write_files(example.source, {f"{folder}/my-cc": f'#!/bin/sh\nexec cc {flag} "$@"\n'})
        (example.source / folder / "my-cc").chmod(0o755)
        return {"PATH": f"{example.source / folder}:{os.environ['PATH']}"}

    def is_guarded():
        return "__stack_chk_fail" in run("nm", "-D", example.binary / "libstats.so")

    plain, guarded = path_with("a", "-fno-stack-protector"), path_with("b", "-fstack-protector-all")
    example.edit("kernels/targets.yaml", "name:", "toolchain: {host: my-cc}\nname:")
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS gfx942)"))
    example.configure("-G", generator)
    for env in (plain, guarded, plain):
        assert "Linking C" in example.steps(env=env)
        assert is_guarded() == (env is guarded)
        assert example.steps(env=env) == set()
    assert "cannot find the compiler 'my-cc'" in example.build(ok=False)


def test_another_gpu_for_native_is_noticed(example, monkeypatch):
    monkeypatch.setenv("WARPBUILD_CUDA_DRIVER", str(driver_file("cuda")))
    monkeypatch.setenv("WARPBUILD_HIP_RUNTIME", str(driver_file("hip")))
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS native)"))
    example.configure("-G", "Ninja", env={"STANDIN_DEVICES": "gfx942 64"})
    for device, width in (("gfx942", 64), ("gfx1100", 32)):
        monkeypatch.setenv("STANDIN_DEVICES", f"{device} {width}")
        assert "Linking C" in example.steps()
        assert read_manifest(example.binary / "stats-warpbuild").targets == [device]
        assert example.steps() == set()


def test_another_shell_or_user_finds_nothing_to_do(example, tmp_path):
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS sim32)"))
    example.configure("-G", "Unix Makefiles")
    example.build()
    env = {"WARPBUILD_CACHE_DIR": str(tmp_path / "empty"), "PYTHONPROFILEIMPORTTIME": "1"}
    log = example.build(env=env)
    assert "warpbuild.engine.receipt" in log
    assert not re.search("warpbuild.pipeline|Linking", log)


def test_a_new_name_that_cmake_missed_is_an_error(example):
    example.edit("CMakeLists.txt", ADD, ADD.replace(")", " TARGETS sim32)"))
    example.configure("-G", "Ninja")
    example.edit("kernels/targets.yaml", "name: stats", "name: other")
    os.utime(example.source / "kernels/targets.yaml", (1e9, 1e9))
    assert "the library is now 'other', but CMake knows it as 'stats'" in example.build(ok=False)


def test_a_pattern_that_walks_the_build_tree_does_not_rebuild_for_ever(example):
    write_files(example.source, {"targets.yaml": "name: stats\ntargets: sim32\nkernels: '**/*.j2'"})
    example.edit("CMakeLists.txt", " PROJECT kernels", "")
    example.configure("-G", "Ninja")
    example.build()
    assert example.steps() == set()


def test_a_variable_that_has_left_the_environment_gets_a_warning(example):
    assert "Warning" not in example.configure(env={"GPU_TARGETS": "gfx90a"})
    assert "GPU_TARGETS has left the environment" in example.configure()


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
