"""The example's loss falls, and follows plain PyTorch's."""

import subprocess
import sys
from pathlib import Path

import pytest
from machines import GPU_BUILD

pytestmark = [] if GPU_BUILD else pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "transformer.py"
FORWARDS = ("rope", "scaled_softmax", "layer_norm", "cross_entropy")
KERNELS = (*FORWARDS, *(f"{name}_backward" for name in (*FORWARDS, "embedding")))
RUNS = [["--target", "sim64", "--backend", "aot_eager"], ["--target", "sim32"]]


@pytest.mark.parametrize("options", [[]] if GPU_BUILD else RUNS, ids=" ".join)
def test_training(built, options):
    command = [sys.executable, EXAMPLE, built[1], *options]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    _, *rows, _ = process.stdout.splitlines()
    (_, first, _), *_, (_, last, plain) = (map(float, row.split()) for row in rows)
    assert last == pytest.approx(plain, abs=1e-3)
    assert last < first / 2
