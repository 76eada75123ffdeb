"""The code objects that ship give the right numbers, and kernels with known faults do not."""

import functools

import ml_dtypes
import numpy as np
import pytest
from conformance import checks
from libraries import checks as library_checks
from list_project import AXPY, FILES, check_axpy
from projects import write_project

from .builds import CONFORMANCE, CONTROLS, LIBRARIES, SOFTMAX, SOFTMAX_RELATIVES, listed_functions
from .interpreter.errors import Fault, Unsupported

pytestmark = pytest.mark.slow

KERNELS = ("softmax", "log_softmax", "softmax_backward", "log_softmax_backward")
DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
# Odd lengths, so that rows differ in alignment. The last two are too long to keep on the chip.
SHAPES = [(5, cols) for cols in (2, 3, 4, 7, 8, 13, 16, 21, 29, 32, 61, 125, 253, 509, 1021, 2045)]
SHAPES += [(3, 4093), (2, 8189), (2, 16_381), (2, 32_765), (2, 70_001), (1, 70_001)]


@pytest.mark.parametrize("check", checks.CHECKS)
def test_conformance(device_for, check):
    device = device_for(CONFORMANCE)
    checks.CHECKS[check](device)
    ran = {(dispatch.device, dispatch.wave_size) for dispatch in device.dispatches}
    assert ran == {(device.ordinal, device.warp_size)}


@pytest.mark.parametrize("check", library_checks.CHECKS)
def test_the_stand_in_libraries(device_for, check):
    library_checks.CHECKS[check](device_for(LIBRARIES))


def test_the_items_of_lists_share_launches(device_for, tmp_path):
    device = device_for((write_project(tmp_path, {"axpy": AXPY}, files=FILES),))
    check_axpy(functools.partial(device.call, "axpy"))
    assert 2 < len(device.dispatches) < 6


def softmax_problem(kernel, shape, dtype):
    """The inputs, the exact result, and the size of its terms, which f32 errors are relative to."""
    random = np.random.default_rng(shape)
    x = (3 * random.standard_normal(shape)).astype(dtype)
    shifted = x.astype(float) - x.astype(float).max(1, keepdims=True)
    logarithm = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    if kernel == "softmax":
        return [x], np.exp(logarithm), np.exp(logarithm)
    if kernel == "log_softmax":
        return [x], logarithm, 1 - logarithm

    forward = np.exp(logarithm) if kernel == "softmax_backward" else logarithm
    inputs = [(random.standard_normal(shape) + 1).astype(dtype), forward.astype(dtype)]
    dy, y = (values.astype(float) for values in inputs)
    if kernel == "softmax_backward":
        first, scale, summed = dy * y, y, dy * y
    else:
        first, scale, summed = dy, np.exp(y), dy
    exact = first - scale * summed.sum(1, keepdims=True)
    return inputs, exact, abs(first) + scale * abs(summed).sum(1, keepdims=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_variant_of_softmax(device_for, kernel, dtype):
    device = device_for(SOFTMAX if kernel == "softmax" else SOFTMAX_RELATIVES)
    limits = ml_dtypes.finfo(DTYPES[dtype])
    for shape in SHAPES:
        inputs, exact, terms = softmax_problem(kernel, shape, DTYPES[dtype])
        error = abs(device.call(kernel, *inputs).astype(float) - exact)
        rounding = float(limits.eps) / 2 * abs(exact).clip(float(limits.tiny))
        assert (error <= rounding + 1e-5 * terms).all(), device.dispatches[-1]
    listed = listed_functions(device.out, device.processor, kernel)
    wanted = {entry["symbol"] for entry in listed if f"T={dtype}" in entry["variant"].split()}
    assert {dispatch.function for dispatch in device.dispatches} == wanted


def test_a_literal_32_is_wrong_at_64_lanes_only(device_for):
    device, x = device_for(CONTROLS), checks.integers((3, 200))
    np.testing.assert_array_equal(device.call("lane_sum", x, variant="case=right"), x.sum(1))
    seen = x[:, np.arange(200) % device.warp_size < 32]
    np.testing.assert_array_equal(device.call("lane_sum", x, variant="case=literal"), seen.sum(1))
    assert (seen.sum(1) != x.sum(1)).all() == (device.warp_size == 64)


@pytest.mark.parametrize("case", ["right", "no_barrier"])
def test_a_missing_barrier_changes_the_result(device_for, case):
    x = checks.integers(128)
    expected = 2 * x[::-1]
    device_for(CONTROLS).call("mirror", x, variant=f"case={case}")
    assert (x == expected).all() == (case == "right")


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        ("past_the_end", Fault, "outside every tensor: `global_load"),
        ("unknown_instruction", Unsupported, "unknown instruction: `v_lerp_u8"),
    ],
)
def test_the_interpreter_refuses(device_for, case, error, message):
    with pytest.raises(error, match=message):
        device_for(CONTROLS).call("mirror", checks.integers(128), variant=f"case={case}")
