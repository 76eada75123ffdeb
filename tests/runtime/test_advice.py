"""What a build, a library and `explain` say when a device or its driver is not served."""

import ctypes
import platform
import shutil

import msgspec
import pytest
from projects import build, warpbuild, write_project
from standins import CUDA, FIRST_STREAM, ROCM, Machine, ones

from warpbuild.model.manifest import least_drivers, read_manifest

KERNEL = """
{#---
args:
  y: out f32[1]
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { *y = 1; }
"""
NARROW = "will not run on later generations"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    targets = "sm_90a+ptx, gfx942, gfx1201, gfx10-3-generic"
    return build(write_project(tmp_path_factory.mktemp("advice"), {"k": KERNEL}, targets))


def refusal(machine, device):
    with pytest.raises(machine.lib.DeviceError) as raised:
        machine.lib.k(y=ones(1, CUDA if device.startswith("sm_") else ROCM))
    return str(raised.value)


@pytest.mark.parametrize(
    ("device", "family"),
    [
        ("sm_100", "sm_100f"),
        ("sm_103", "sm_100f"),
        ("sm_121", "sm_120f"),
        ("gfx1101", "gfx11-generic"),
        ("gfx950:sramecc+:xnack-", "gfx9-4-generic"),
        *((device, None) for device in ("sm_89", "sm_101", "sm_110", "gfx90a", "gfx1250")),
    ],
)
def test_an_uncovered_device_is_offered_its_family(out, tmp_path, monkeypatch, device, family):
    advice = [f"  targets: [..., {device.partition(':')[0]}]"]
    advice += [f"Or add {family}, which covers its whole family."] if family else []
    explained = warpbuild("explain", out, "--device", device).out
    for text in (refusal(Machine(out, tmp_path, monkeypatch, [device]), device), explained):
        assert text.splitlines()[-len(advice) :] == advice


def test_a_device_of_the_future_is_offered_ptx_that_runs_on_it(out):
    explained = warpbuild("explain", out, "--device", "sm_130").out
    assert explained.endswith("targets: [..., compute_90]\n")


@pytest.mark.parametrize(
    ("device", "target", "driver"),
    [
        ("sm_90", "sm_90a", "CUDA 13.0 (580)"),
        ("sm_90", "compute_90a", "CUDA 13.0 (580)"),
        ("gfx1201", "gfx1201", "ROCm 6.2"),
        ("gfx1031", "gfx10-3-generic", "ROCm 6.4"),
    ],
)
def test_a_refused_load_names_the_driver(out, tmp_path, monkeypatch, device, target, driver):
    m = Machine(out, tmp_path, monkeypatch, [device])
    m.cuda.refuse(None, 222)
    m.hip.refuse(None, 209)
    message = refusal(m, device)
    (line,) = (line for line in message.splitlines() if line.startswith(f"  {target} did not"))
    assert line.endswith(f"; it needs {driver} or later")
    assert "whole family" not in message
    assert f"needs {driver})" in warpbuild("explain", out, "--device", device).out


def test_a_driver_that_shows_no_gpu_is_told_what_each_target_needs(out, tmp_path, monkeypatch):
    m = Machine(out, tmp_path, monkeypatch, [])
    m.hip.set("init_error", 100)
    assert refusal(m, "gfx1201").splitlines()[1:] == [
        "  gfx942 needs ROCm 5.7 or later",
        "  gfx1201 needs ROCm 6.2 or later",
        "  gfx10-3-generic needs ROCm 6.4 or later",
    ]


def test_a_target_needs_the_newest_driver_that_any_kernel_does(out):
    manifest = read_manifest(out)
    records = [
        msgspec.structs.replace(manifest.code_objects[0], target="compute_90", least_driver=driver)
        for driver in ("CUDA 13.0 (580)", "CUDA 13.10", "CUDA 13.2")
    ]
    manifest = msgspec.structs.replace(manifest, code_objects=records)
    assert least_drivers(manifest) == {"compute_90": "CUDA 13.10"}


class Queue(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int32) for name in ("vendor", "device")),
        *((name, ctypes.c_void_p) for name in ("stream", "target", "variant")),
    )


@pytest.mark.parametrize("vendor", [1, 2], ids=["cuda", "hip"])
def test_a_queue_whose_stream_is_on_another_device_is_refused(out, tmp_path, monkeypatch, vendor):
    m = Machine(out, tmp_path, monkeypatch, 2 * ["sm_90", "gfx942"], rocm=5)
    library = ctypes.CDLL(shutil.copy(out / "lib/liblib.so", tmp_path))
    library.lib_last_error.restype = ctypes.c_char_p
    args = ctypes.byref(ctypes.c_void_p(256))
    assert library.lib_k(args, Queue(vendor, 0, FIRST_STREAM + 1)) == 1
    assert library.lib_last_error() == b"k: the stream is on device 1, but the call is for device 0"
    for named in (1, -1):
        assert library.lib_k(args, Queue(vendor, named, FIRST_STREAM + 1)) == 0
    assert [r.device for r in m.cuda.take("launch") + m.hip.take("launch")] == [1, 1]


@pytest.mark.parametrize(
    ("targets", "remedy"),
    [
        ("sm_90a+ptx", "compute_90"),
        ("sm_80 sm_90a+ptx compute_100f", "compute_100"),
        ("sm_90a+ptx compute_80", None),
        ("sm_90a sm_100f gfx942", None),
    ],
)
def test_ptx_that_serves_no_later_generation_is_pointed_out(targets, remedy):
    notes = warpbuild("targets", targets).err
    assert (NARROW in notes and f"Add {remedy} for them" in notes) if remedy else notes == ""


def test_a_build_and_a_release_say_so_too(out, tmp_path):
    assert NARROW in warpbuild("build", out.parent).out
    keys = f"release: {{machines: [{platform.machine()}]}}"
    project = write_project(tmp_path, {"k": KERNEL}, "sm_90a+ptx", keys=keys)
    assert NARROW in warpbuild("release", project).err
