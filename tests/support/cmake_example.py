"""Configures, builds and runs a copy of examples/cmake."""

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from environments import copy_example
from projects import REPOSITORY, write_files
from tools import program, run

ADD = "warpbuild_add_library(stats PROJECT kernels)"
OUTPUT = "sim32: 5050\nsim64: 5050\n"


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
            self.cmake,
            "-S",
            self.source,
            "-B",
            self.binary,
            "--no-warn-unused-cli",
            *places,
            f"-DPython_EXECUTABLE={python}",
            *words,
            **options,
        )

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


def new_example(folder):
    for name in ("ninja", "make", "cc", "c++"):
        program(name)
    return Example(copy_example("cmake", folder))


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
