"""What CMake builds again after each kind of change, and what it leaves alone."""

import os
import re
import shutil
import sys

import pytest
from cmake_example import ADD, OUTPUT, check_exports, new_example
from projects import write_files
from standins import driver_file
from tools import run

from warpbuild.model.manifest import read_manifest

pytestmark = pytest.mark.slow

GENERATORS = ("Ninja", "Unix Makefiles")


@pytest.fixture
def example(tmp_path):
    return new_example(tmp_path)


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


@pytest.mark.parametrize(
    "generator", ["Ninja", pytest.param(GENERATORS[1], marks=pytest.mark.slow)]
)
def test_rebuilds_only_what_it_must(example, generator):
    check_rebuilds(example, generator)


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_newest_cmake(example, newest_cmake, generator):
    example.cmake = newest_cmake
    check_rebuilds(example, generator)
    example.edit("kernels/templates/moved.cuh", "2 * sum", "sum")
    example.build()
    check_exports(example, "C")


def test_a_new_file_in_any_folder_that_matters_is_noticed(example):
    kernels = example.source / "kernels"
    template = (kernels / "templates/row_sum.cu.j2").read_text()
    (kernels / "templates/deep").mkdir()
    write_files(
        kernels,
        {
            "ops/a/one.cu.j2": template.replace("strided_sum.cuh", "deep/sum.cuh"),
            "headers/deep/sum.cuh": (kernels / "templates/strided_sum.cuh").read_text(),
            "python/data/first/a.txt": "",
            "elsewhere/linked.py": "",
        },
    )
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
    assert not re.search("warpbuild.build.pipeline|Linking", log)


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
