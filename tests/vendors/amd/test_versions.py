"""What differs between versions of HIP, on 6.0.2 and on 6.3.3.

Functions that take `hip` run in the rig's child.
"""

import ctypes
import re
from ctypes import byref, c_int, c_void_p

import numpy as np
import pytest
from projects import build, write_project
from standins import code_objects
from tools import cc, run

from .builds import QUICK
from .rig import Device, download, upload

REVERSE = """
{#---
args:
  x: in i32[n]
  y: out zeroed i32[n]
launch: {block: n, grid: 1, shared: 4 * n, max_threads: 256}
---#}
{{ kernel }} {
  extern __shared__ int staged[];
  staged[threadIdx.x] = x[threadIdx.x] * gridDim.x;
  __syncthreads();
  y[threadIdx.x] += staged[n - 1 - threadIdx.x];
}
"""
CALLER = """
#include <lib.h>
#include <string.h>

/* So that a slot which the dispatcher leaves unset is no pointer by luck. */
__attribute__((noinline)) static void spoil_the_stack(void) {
  char junk[1 << 17];
  memset(junk, 0xAB, sizeof junk);
  __asm__ volatile("" : : "r"(junk) : "memory");
}

const char *reverse(const int *x, int *y, int n, void *stream, int device) {
  lib_reverse_args args = {.x = x, .y = y, .n = n};
  lib_queue queue = lib_hip(stream);
  queue.device = device;
  if (lib_preload(queue)) return lib_last_error();
  spoil_the_stack();
  return lib_reverse(&args, queue) ? lib_last_error() : "";
}
"""
X = np.arange(200, dtype=np.int32)
NULL_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = 0, 1, 2
# From ArgValueKindV3 in ROCm 5.7's rocclr/device/devkernel.hpp.
KNOWN_TO_ROCM_5_7 = {
    *(f"{name}_{axis}" for name in ("block_count", "group_size", "remainder") for axis in "xyz"),
    *(f"global_offset_{axis}" for axis in "xyz"),
    *("none", "printf_buffer", "default_queue", "completion_action", "multigrid_sync_arg"),
    *("heap_v1", "hostcall_buffer", "grid_dims", "private_base", "shared_base", "queue_ptr"),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    return build(write_project(folder, {"reverse": REVERSE}, ", ".join(QUICK)))


@pytest.fixture(scope="module")
def caller(out):
    source, library = out.parent / "caller.c", out / "lib" / "liblib.so"
    source.write_text(CALLER)
    flags = "-shared", "-fPIC", f"-I{out / 'include'}", f"-Wl,-rpath,{library.parent}"
    cc(*flags, source, library, "-o", source.with_suffix(".so"))
    return source.with_suffix(".so")


@pytest.fixture(params=["old_rig", "rig"], ids=["6.0.2", "6.3.3"])
def any_rig(request):
    return request.getfixturevalue(request.param)


def reverse_from_c(hip, caller, ordinal, stream, named=-1):
    """The tensors are on device `ordinal`. With no `stream`, one is made there."""
    hip.call("hipSetDevice", ordinal)
    handle = c_void_p(stream)
    if stream is None:
        hip.call("hipStreamCreate", byref(handle))
    x, y = upload(hip, ordinal, X), upload(hip, ordinal, X)
    function = ctypes.CDLL(caller).reverse
    function.restype = ctypes.c_char_p
    pointers = (c_void_p(tensor.array.ctypes.data) for tensor in (x, y))
    error = function(*pointers, c_int(X.size), handle, c_int(named))
    hip.call("hipDeviceSynchronize")
    return error.decode(), download(y), {dispatch.device for dispatch in hip.finish()}


@pytest.mark.parametrize("stream", [NULL_STREAM, LEGACY_STREAM, PER_THREAD_STREAM, None])
def test_dynamic_shared_memory_on_every_kind_of_stream(any_rig, caller, stream):
    for ordinal in range(len(QUICK)):
        error, y, devices = any_rig.run(reverse_from_c, caller, ordinal, stream)
        assert (error, devices) == ("", {ordinal})
        np.testing.assert_array_equal(y, X[::-1])


@pytest.mark.parametrize("name", QUICK)
def test_dynamic_shared_memory_from_python(old_rig, out, name):
    np.testing.assert_array_equal(Device(old_rig, name, out).call("reverse", X.copy()), X[::-1])


def test_a_stream_of_another_device_than_the_named_one_is_refused(any_rig, caller):
    error, y, devices = any_rig.run(reverse_from_c, caller, 1, None, 0)
    assert (error, devices) == ("the stream is on device 1, but the call is for device 0", set())
    np.testing.assert_array_equal(y, X)
    assert any_rig.run(reverse_from_c, caller, 1, None, 1)[0] == ""


def test_old_hip_lacks_only_one_of_the_hidden_arguments(out, tmp_path):
    """The dispatcher passes that one. A compiler that added another would need a second slot."""
    (tmp_path / "code").write_bytes(code_objects(out)["reverse", "gfx942"])
    notes = run("llvm-readelf-22", "--notes", tmp_path / "code")
    hidden = set(re.findall(r"\.value_kind: +hidden_(\w+)", notes))
    assert hidden - KNOWN_TO_ROCM_5_7 == {"dynamic_lds_size"}
