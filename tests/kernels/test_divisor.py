"""common/divisor.cuh, at sizes that no kernel's test could reach."""

import numpy as np
import pytest
from machines import GPU_BUILD

DIVIDE = """
    {#---
    includes: divisor.cuh
    args:
      numbers: in i64[n]
      size: i64
      results: out i64[n, 2]
    let:
      inverse: ceil_div(1 << 62, max(size, 1))
    launch: {block: 1, grid: n}
    ---#}
    {{ kernel }} {
      const unsigned number = numbers[blockIdx.x];
      results[2 * blockIdx.x] = Divisor{size, inverse}.into(number);
      results[2 * blockIdx.x + 1] = Divisor{size, inverse}.remainder_of(number);
    }
"""
END = 2**31


@pytest.mark.skipif(bool(GPU_BUILD), reason="needs a compiler")
def test_quotients_and_remainders_are_exact(tmp_path):
    from projects import REPOSITORY, build, load, write_project

    header = {"templates/divisor.cuh": (REPOSITORY / "templates/common/divisor.cuh").read_text()}
    library = load(build(write_project(tmp_path, {"divide": DIVIDE}, "sim32", files=header)))
    rng = np.random.default_rng(0)
    sizes = [1, 2, 3, 7, 641, 2**16 + 1, 2**30, END - 1, END, *(2 ** rng.uniform(0, 31, 200))]
    for size in map(int, sizes):
        last_multiple = (END - 1) // size * size
        edges = [0, size - 1, size, last_multiple - 1, last_multiple, END - 1]
        numbers = np.clip([*edges, *rng.integers(END, size=10)], 0, END - 1)
        with library.use("sim32"):
            results = library.divide(numbers, size)
        np.testing.assert_array_equal(results.T, np.divmod(numbers, size), f"size {size}")
