"""Fresh venvs and examples, for tests that act as a user outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from projects import REPOSITORY
from tools import missing, run

AWKWARD = "my café 核"


def copy_example(name, folder):
    ignored = shutil.ignore_patterns("build", "dist", "__pycache__")
    return shutil.copytree(REPOSITORY / "examples" / name, folder / AWKWARD, ignore=ignored)


def other_python():
    """The oldest supported Python of another version than this one, from PATH or pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for minor in range(10, 20):
        found = [*pyenv.glob(f"versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]
        for python in filter(None, found if minor != sys.version_info.minor else ()):
            if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode:
                continue
            return python
    missing("a second version of Python")


@dataclass(frozen=True)
class Venv:
    folder: Path
    env: dict

    @property
    def python(self):
        return self.folder / "bin/python"

    def run(self, program, *words, **options):
        return run(self.folder / "bin" / program, *words, env=self.env, **options)

    def pip(self, *words, **options):
        """Borrowing pip spares each venv the seconds that its own would take to install."""
        pip = (sys.executable, "-m", "pip", "--python", self.python)
        return run(*pip, *words, env=self.env, **options)


@dataclass(frozen=True)
class Wheelhouse:
    """warpbuild as built from this checkout, and all that tests install beside it."""

    checkout: Path  # a copy, committed to a git repository of its own
    wheels: Path

    @classmethod
    def make(cls, folder):
        self = cls(folder / AWKWARD / "warpbuild", folder / "wheels")
        # Files come and go in the caches while other tests run.
        caches = (".*_cache", ".hypothesis", "__pycache__")
        anywhere = shutil.ignore_patterns(".git", ".venv", *caches)

        def ignored(parent, names):
            is_source = Path(parent) in (REPOSITORY / "warpbuild", REPOSITORY / "tests")
            return anywhere(parent, names) | (set() if is_source else {"build", "dist"})

        shutil.copytree(REPOSITORY, self.checkout, ignore=ignored)
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
            run("git", *words, cwd=self.checkout)
        run(sys.executable, "-m", "build", self.checkout, "--outdir", self.wheels)
        tools = ("scikit-build-core", "cmake", "ninja", "numpy", "pytest")
        self.download(sys.executable, self.wheel, *tools)
        return self

    @property
    def wheel(self):
        return next(self.wheels.glob("warpbuild-*.whl"))

    @property
    def sdist(self):
        return next(self.wheels.glob("warpbuild-*.tar.gz"))

    @property
    def env(self):
        """With no index, pip cannot reach a stranger's warpbuild."""
        return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.wheels.as_uri()}

    def download(self, python, *requirements):
        version = re.search(r"3\.\d+", run(python, "--version"))[0]
        run(
            sys.executable,
            "-m",
            "pip",
            "download",
            "--only-binary=:all:",
            "--dest",
            self.wheels,
            "--python-version",
            version,
            "-c",
            REPOSITORY / "constraints.txt",
            *requirements,
        )

    def venv(self, folder, python=sys.executable):
        run(python, "-m", "venv", "--without-pip", folder)
        return Venv(folder, self.env)
