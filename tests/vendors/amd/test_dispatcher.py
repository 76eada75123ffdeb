"""The generated dispatcher on the real HIP runtime, with devices of both widths in one process.

Functions that take `hip` run in the rig's child.
"""

import ctypes
from ctypes import byref, c_int64, c_void_p

import numpy as np
import pytest
from projects import build
from tools import cc

from .builds import CONTROLS
from .hip import DEVICES, MULTIPROCESSORS
from .rig import Device, download, package_in, upload

X = np.arange(600, dtype=np.int32).reshape(3, 200)
CALLER = """
#include <controls.h>
int sum_rows(const int *x, int *y, int64_t rows, int64_t cols, void *stream) {
  controls_lane_sum_args args = {.x = x, .y = y, .rows = rows, .cols = cols};
  return controls_lane_sum(&args, controls_hip(stream));
}
"""


@pytest.fixture(scope="module")
def out(built):
    """Has gfx942 and gfx1100."""
    return built(CONTROLS, "gfx942")


def describe_devices(hip, out):
    devices = [device for device in package_in(out).devices() if device.vendor == "amd"]
    return [(d.name, d.architecture, d.warp_size, d.multiprocessors, d.target) for d in devices]


def test_devices_are_described(rig, out):
    assert rig.run(describe_devices, out) == [
        (name, *DEVICES[name], MULTIPROCESSORS, name if name in ("gfx942", "gfx1100") else None)
        for name in rig.processors
    ]


def test_each_device_gets_its_own_code_and_block(rig, out):
    for processor, width in [("gfx942", 64), ("gfx1100", 32)] * 2:
        device = Device(rig, processor, out)
        np.testing.assert_array_equal(device.call("lane_sum", X), X.sum(1))
        clearing, launch = device.dispatches
        assert (clearing.device, launch.device) == (device.ordinal, device.ordinal)
        assert (launch.wave_size, launch.grid, launch.block) == (width, (3, 1, 1), (width, 1, 1))


def call_from_c(hip, caller, ordinal, current):
    """On a new stream of one device, while another is current."""
    stream = c_void_p()
    hip.call("hipSetDevice", ordinal)
    hip.call("hipStreamCreate", byref(stream))
    hip.call("hipSetDevice", current)
    x, y = upload(hip, ordinal, X), upload(hip, ordinal, X[:, 1])
    pointers = (c_void_p(tensor.array.ctypes.data) for tensor in (x, y))
    status = ctypes.CDLL(caller).sum_rows(*pointers, *map(c_int64, X.shape), stream)
    hip.call("hipStreamSynchronize", stream)
    return status, download(y), hip.finish()[-1].device, hip.current_device()


def test_a_stream_tells_the_device_and_the_current_one_is_kept(rig, out, tmp_path):
    (tmp_path / "caller.c").write_text(CALLER)
    caller, library = tmp_path / "caller.so", out / "lib" / "libcontrols.so"
    flags = "-shared", "-fPIC", f"-I{out / 'include'}", f"-Wl,-rpath,{library.parent}"
    cc(*flags, tmp_path / "caller.c", library, "-o", caller)
    for ordinal, current in [(0, 1), (1, 0)]:
        status, y, *devices = rig.run(call_from_c, caller, ordinal, current)
        assert (status, devices) == (0, [ordinal, current])
        np.testing.assert_array_equal(y, X.sum(1))


def test_a_device_without_code_is_refused(rig, out):
    with pytest.raises(RuntimeError, match=r"(?s)DeviceError.*gfx1201.*targets\.yaml"):
        Device(rig, "gfx1201", out).call("lane_sum", X)


def last_error(hip):
    return hip.library.hipPeekAtLastError()


@pytest.mark.slow
def test_a_refused_load_is_explained_and_cleared(rig, tmp_path):
    out = build(*CONTROLS, "--targets", "gfx11-generic", "--kernels", "lane_sum", out=tmp_path)
    with pytest.raises(RuntimeError, match=r"it needs ROCm 6\.4 or later"):
        Device(rig, "gfx1100", out).call("lane_sum", X)
    assert rig.run(last_error) == 0
