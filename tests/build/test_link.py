"""Linking leaves the compiler's helpers out, unless the code calls one."""

import numpy as np
from projects import build, load, write_project

WIDE_DIVISION = """\
{#---
args: {x: "in i64[2]", y: "out i64[]"}
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { *y = int64_t((__int128(x[0]) << 64) / x[1]); }
"""


def test_code_that_calls_a_compiler_helper_links_and_runs(tmp_path):
    library = load(build(write_project(tmp_path, {"divide": WIDE_DIVISION}, "sim64")))
    with library.use("sim64"):
        assert library.divide(np.array([3, 1000])) == (3 << 64) // 1000
