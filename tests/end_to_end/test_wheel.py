"""examples/wheel, built by pip and by build, each in an isolated environment."""

import sys
import zipfile

import pytest
from environments import copy_example, other_python
from tools import run

pytestmark = pytest.mark.slow

CHECK = """
import numpy, norms
with norms.use("sim64"):
    print(norms.l2_norm(numpy.full((2, 100), 3, "float32")))
"""


@pytest.fixture
def project(tmp_path):
    return copy_example("wheel", tmp_path)


def check_runs(venv):
    """An empty PATH holds no compiler."""
    assert run(venv.python, "-I", "-c", CHECK, env={"PATH": ""}) == "[30. 30.]\n"
    installed = {line.partition("==")[0] for line in venv.pip("list", "--format=freeze").split()}
    assert installed == {"norms", "numpy"}


def test_pip_wheel_runs_on_two_pythons(wheelhouse, project, tmp_path):
    words = ("wheel", project, "--wheel-dir", tmp_path / "out")
    run(sys.executable, "-m", "pip", *words, env=wheelhouse.env)
    (wheel,) = (tmp_path / "out").iterdir()
    assert wheel.name.startswith("norms-0.1.0-cp310-abi3-linux_")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {
            "norms",
            "norms-0.1.0.dist-info",
        }
    for index, python in enumerate((sys.executable, other_python())):
        wheelhouse.download(python, "numpy")
        venv = wheelhouse.venv(tmp_path / f"venv{index}", python)
        venv.pip("install", "--no-compile", wheel, "numpy")
        check_runs(venv)


def test_build_goes_through_the_sdist(wheelhouse, project, tmp_path):
    log = run(sys.executable, "-m", "build", project, env=wheelhouse.env)
    assert "Building wheel from sdist" in log
    venv = wheelhouse.venv(tmp_path / "venv")
    venv.pip("install", "--no-compile", *project.glob("dist/*.whl"), "pytest", "numpy")
    assert "2 passed" in venv.run("pytest", cwd=project)


def test_editable_outlives_its_build_environment(wheelhouse, project, tmp_path):
    venv = wheelhouse.venv(tmp_path / "venv")
    venv.pip("install", "--no-compile", "--editable", project, "numpy")
    check_runs(venv)
