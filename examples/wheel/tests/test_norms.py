import norms
import numpy as np
import pytest


@pytest.mark.parametrize("simulator", ["sim32", "sim64"])
def test_l2_norm(simulator):
    x = np.random.default_rng(0).random((5, 100), dtype=np.float32)
    with norms.use(simulator):
        np.testing.assert_allclose(norms.l2_norm(x), np.linalg.norm(x, axis=1), rtol=1e-5)
