"""The one-instruction functions of wb/hints.h, as the simulator imitates them."""

import numpy as np
from projects import build, load, write_project

SHORTCUTS = """
    {#---
    args:
      x: in f32[n]
      reciprocal: out f32[n]
      power: out f32[n]
    launch: {block: 1, grid: n}
    ---#}
    {{ kernel }} {
      reciprocal[blockIdx.x] = wb::fast_reciprocal(x[blockIdx.x]);
      power[blockIdx.x] = wb::fast_exp2(x[blockIdx.x]);
    }
"""


def test_tiny_values_count_as_zero(tmp_path):
    library = load(build(write_project(tmp_path, {"shortcuts": SHORTCUTS}, "sim32")))
    x = np.array([4, -126, -127, 1e-39, -1e-39, 2.0**127, -np.inf, np.nan], np.float32)
    with library.use("sim32"):
        reciprocal, power = library.shortcuts(x)
    expected = [0.25, -1 / 126, -1 / 127, np.inf, -np.inf, 0, 0, np.nan]
    np.testing.assert_array_equal(reciprocal, np.float32(expected))
    np.testing.assert_array_equal(power, [16, 2.0**-126, 0, 1, 1, np.inf, 0, np.nan])
