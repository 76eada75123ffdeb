"""Builds the libraries that measure.py times. Needs no GPU.

python benchmarks/calls/prepare.py build/calls
"""

import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
TEMPLATE = """\
{#---
args:
  x: in f32[n]
  y: out f32[n]
launch: {block: 128, grid: ceil_div(n, 128)}
---#}
{{ kernel }} {
  const int64_t i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) y[i] = -x[i];
}
"""
TWO_TARGETS = "sm_90, gfx942"
TWENTY_TARGETS = (
    "sm_75, sm_80, sm_86, sm_87, sm_89, sm_90, sm_100, sm_103, sm_120, sm_121, "
    "gfx908, gfx90a, gfx942, gfx950, gfx1030, gfx1100, gfx1101, gfx1151, gfx1200, gfx1201"
)


def build(project, out, *options):
    subprocess.run(
        [sys.executable, "-m", "warpbuild", "build", project, "--out", out, *options], check=True
    )


def build_tiny(folder, name, kernels, targets):
    project = folder / name
    (project / "templates").mkdir(parents=True, exist_ok=True)
    (project / "targets.yaml").write_text(f"name: {name}\ntargets: [{targets}]\n")
    for suffix in ["", *range(1, kernels)]:
        (project / f"templates/negate{suffix}.cu.j2").write_text(TEMPLATE)
    build(project, project)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    build_tiny(folder, "tiny", 4, TWO_TARGETS)
    build_tiny(folder, "more_kernels", 40, TWO_TARGETS)
    build_tiny(folder, "more_targets", 4, TWENTY_TARGETS)
    build(REPOSITORY, folder / "warpkernels", "--targets", "sm_90", "--kernels", "softmax")
