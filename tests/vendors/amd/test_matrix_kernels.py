"""Every variant of linear, attention and RMS norm, against the references beside the templates."""

import itertools
import runpy

import ml_dtypes
import numpy as np
import pytest
from projects import REPOSITORY

from .barriers import check_barriers
from .builds import listed_functions, shipped_functions

pytestmark = pytest.mark.slow

KERNELS = (REPOSITORY, "--kernels", "linear,attention,rms_norm,rms_norm_backward")
HALVES = (np.float16, ml_dtypes.bfloat16)


def random(dtype, *shapes):
    rng = np.random.default_rng(shapes[0])
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def reference(kernel, *arguments):
    (path,) = REPOSITORY.glob(f"templates/*/{kernel}.test.py")
    exact = (one.astype(float) if isinstance(one, np.ndarray) else one for one in arguments)
    return runpy.run_path(str(path))["reference"](*exact)


def assert_close(actual, expected):
    """One rounding, and another of a typical element."""
    eps = max(float(ml_dtypes.finfo(actual.dtype).eps), 1e-5)
    np.testing.assert_allclose(actual.astype(float), expected, eps, eps * abs(expected).mean())


def assert_all_ran(device, kernel):
    listed = listed_functions(device.out, device.processor, kernel)
    assert {dispatch.function for dispatch in device.dispatches} == {f["symbol"] for f in listed}


def test_linear(device_for):
    device = device_for(KERNELS)
    for dtype, (rows, n, k) in itertools.product(HALVES, [(130, 72, 136), (20, 67, 35)]):
        inputs = random(dtype, (rows, k), (n, k), (n,))
        assert_close(device.call("linear", *inputs), reference("linear", *inputs))
    assert_all_ran(device, "linear")


def test_attention(device_for):
    device, queries, keys = device_for(KERNELS), 40, 70
    for dtype, d in itertools.product(HALVES, (64, 128)):
        causal = (dtype is np.float16) == (d == 64)
        inputs = *random(dtype, (1, 2, queries, d), *[(1, 1, keys, d)] * 2), causal, 0.0, 30
        expected = reference("attention", *inputs, 2, 1, queries, keys, d)
        assert_close(device.call("attention", *inputs), expected)
    assert_all_ran(device, "attention")


def test_rms_norm(device_for):
    device, outputs = device_for(KERNELS), [(False, False), (True, False), (True, True)]
    for dtype, cols, output in itertools.product((np.float32, *HALVES), (96, 517, 2056), outputs):
        inputs = *random(dtype, (3, cols), (cols,), (3, cols)), 1e-5, *output
        actual = dict(
            zip(("y", "summed", "rstd", "scale"), device.call("rms_norm", *inputs), strict=True)
        )
        for name, expected in reference("rms_norm", *inputs, cols, dtype).items():
            assert_close(actual[name], expected)
    assert_all_ran(device, "rms_norm")


def test_rms_norm_backward(device_for):
    device = device_for(KERNELS)
    for dtype, cols in itertools.product((np.float32, *HALVES), (37, 8200)):
        dy, x, weight, dsummed = random(dtype, (3, cols), (3, cols), (cols,), (3, cols))
        inputs = dy, x, np.float32([0.5, 1, 2]), weight, dsummed
        expected = reference("rms_norm_backward", *inputs, cols)
        for pair in zip(device.call("rms_norm_backward", *inputs), expected.values(), strict=True):
            assert_close(*pair)
    assert_all_ran(device, "rms_norm_backward")


def test_every_barrier_is_fenced(built, processor, objdump):
    functions = shipped_functions(built(KERNELS, processor), processor, objdump)
    results = {name: check_barriers(*function) for name, function in functions.items()}
    assert sum(count for count, _ in results.values()) > 50
    assert {name: problems for name, (_, problems) in results.items() if problems} == {}
