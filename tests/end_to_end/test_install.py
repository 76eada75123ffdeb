"""A plain install, from anywhere, is enough to build."""

import zipfile

import pytest
from environments import AWKWARD, copy_example, other_python
from tools import run

pytestmark = pytest.mark.slow


def check_builds(venv, folder):
    """The cache is cold, so each of the three compilers has to run."""
    project = copy_example("cmake", folder) / "kernels"
    venv.env["WARPBUILD_CACHE_DIR"] = str(folder / AWKWARD / "cache")
    assert "compiled 5 of 5 units" in venv.run("warpbuild", "build", cwd=project)
    return project.parent


def configure(venv, example):
    cmake_dir = venv.run("warpbuild", "--cmake-dir").strip()
    words = ("-S", example, "-B", example / "build", f"-Dwarpbuild_DIR={cmake_dir}")
    return run("cmake", *words, env=venv.env)


def test_the_wheel_is_pure_and_has_every_file(wheelhouse):
    assert wheelhouse.wheel.name.endswith("-py3-none-any.whl")
    tracked = run("git", "ls-files", "warpbuild", "cmake", cwd=wheelhouse.checkout).split()
    expected = {name if name.startswith("warpbuild/") else f"warpbuild/{name}" for name in tracked}
    assert "warpbuild/build/pipeline.py" in expected  # which a rule for output folders could hide
    with zipfile.ZipFile(wheelhouse.wheel) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_from_a_wheel_on_another_python(wheelhouse, tmp_path):
    python = other_python()
    wheelhouse.download(python, wheelhouse.wheel, "typing-extensions")
    venv = wheelhouse.venv(tmp_path / f"{AWKWARD} venv", python)
    venv.pip("install", "--no-compile", wheelhouse.wheel)
    example = check_builds(venv, tmp_path)

    # The venv is not active: CMake has to find it from the place of the package's files.
    assert f"warpbuild: using {venv.folder}/bin/python" in configure(venv, example)
    run("cmake", "--build", example / "build", env=venv.env)
    assert run(example / "build/app") == "sim32: 5050\nsim64: 5050\n"


def test_from_an_sdist(wheelhouse, tmp_path):
    venv = wheelhouse.venv(tmp_path / "venv")
    venv.pip("install", "--no-compile", wheelhouse.sdist)
    check_builds(venv, tmp_path)


def test_from_a_git_url(wheelhouse, tmp_path):
    # pip's git support decodes a URL's escapes twice, so this one is plain.
    run("git", "clone", "--bare", wheelhouse.checkout, tmp_path / "warpbuild.git")
    url = f"git+{(tmp_path / 'warpbuild.git').as_uri()}"
    venv = wheelhouse.venv(tmp_path / "venv")
    venv.pip("install", "--no-compile", url)
    check_builds(venv, tmp_path)

    venv.run("warpbuild", "init", tmp_path / "new")
    commit = run("git", "rev-parse", "HEAD", cwd=wheelhouse.checkout).strip()
    assert f'"warpbuild @ {url}@{commit}"' in (tmp_path / "new/pyproject.toml").read_text()


def test_editable(wheelhouse, tmp_path):
    venv = wheelhouse.venv(tmp_path / "venv")
    venv.pip("install", "--no-compile", "--editable", wheelhouse.checkout, "scikit-build-core")
    check_builds(venv, tmp_path)
    assert venv.run("warpbuild", "--cmake-dir").strip() == str(wheelhouse.checkout / "cmake")

    # A wheel build in this environment finds it with no hint, and can rebuild on import.
    project = copy_example("wheel", tmp_path / "other")
    settings = ("-Ceditable.rebuild=true", "-Cbuild-dir=build/cmake")
    venv.pip("install", "--no-build-isolation", *settings, "--editable", project)
    (project / "python/added.py").write_text("answer = 42")
    assert "42 rebuilt" in venv.run(
        "python", "-c", "import norms; print(norms.added.answer, 'rebuilt')"
    )
