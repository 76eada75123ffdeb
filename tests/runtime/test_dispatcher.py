"""One built library, on machines that its author never saw."""

import struct
import sys
import types

import numpy as np
import pytest
from dispatcher_project import build_library
from projects import warpbuild
from standins import (
    CUDA,
    FIRST_STREAM,
    ROCM,
    Machine,
    StreamArray,
    ones,
)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("dispatcher"))


@pytest.fixture
def machine(out, tmp_path, monkeypatch):
    return lambda *devices, **options: Machine(out, tmp_path, monkeypatch, devices, **options)


@pytest.mark.parametrize("rocm", [5, 6, 7])
def test_each_width_gets_its_own_code_block_and_variant(machine, rocm):
    m = machine("gfx942:sramecc+:xnack-", "gfx1100", rocm=rocm)
    for ordinal in (0, 1, 0, 1):
        m.lib.row_sum(ones((10, 100), ROCM, ordinal))
    launches = [(r.device, r.target, r.function, r.block) for r in m.hip.take("launch")]
    assert launches == 2 * [
        (0, "gfx942", "wb_row_sum_f32_2_kernel", [64, 4, 1]),
        (1, "gfx1100", "wb_row_sum_f32_4_kernel", [32, 4, 1]),
    ]


def test_only_the_code_that_is_needed_is_loaded_and_only_once(machine):
    m = machine("sm_90", "gfx1100")
    assert m.cuda.take() == m.hip.take() == []
    for _ in range(3):
        m.lib.row_sum(ones((1, 1), CUDA))
    assert [(r.event, r.target) for r in m.cuda.take()] == [
        *(("init", None), ("retain", None), ("load", "sm_90")),
        *3 * [("launch", "sm_90"), ("wait", None)],
    ]
    assert m.hip.take() == []


def test_parameters_reach_the_driver_in_declared_order(machine):
    m = machine("sm_90", "gfx942")
    for driver, kind in ((m.cuda, CUDA), (m.hip, ROCM)):
        driver.record_parameters(8, 4, 8, 8, 8)
        x = ones((9, 30), kind)
        y = m.lib.row_sum(x, 0.5)
        (launch,) = driver.take("launch")
        values = struct.unpack("<QfQqq", bytes.fromhex(launch.parameters))
        assert values == (x.array.ctypes.data, 0.5, y.array.ctypes.data, 9, 30)
        assert (launch.grid, y.device) == ([3, 1, 1], (kind, 0))


def test_two_libraries_share_a_process(machine):
    m = machine("sm_90")
    other = m.another_library()
    with m.lib.use("compute_80"):
        m.lib.row_sum(ones((1, 1), CUDA))
        other.row_sum(ones((1, 1), CUDA))
    m.lib.row_sum(ones((1, 1), CUDA))
    assert [r.target for r in m.cuda.take("launch")] == ["compute_80", "sm_90", "sm_90"]


@pytest.mark.parametrize("kind", [CUDA, ROCM])
def test_clearing_and_steps_go_to_the_current_stream_in_order(machine, kind):
    m = machine("sm_80", "sm_80", "gfx942", "gfx942")
    y = ones(5, kind, 1, StreamArray)
    m.lib.two_steps(ones(5, kind, 1, StreamArray), y=y)
    records = (m.cuda if kind == CUDA else m.hip).take("zero", "launch")
    assert [getattr(r, "function", None) or r.bytes for r in records] == [
        *(40, 20, "wb_two_steps_first", "wb_two_steps_second")
    ]
    assert {r.stream for r in records} == {FIRST_STREAM + 1}
    assert not y.array.any()


@pytest.mark.parametrize("kind", [CUDA, ROCM])
def test_a_call_waits_only_if_the_producers_stream_is_unknown(machine, kind):
    m = machine("sm_80", "sm_80", "gfx942", "gfx942")
    driver = m.cuda if kind == CUDA else m.hip
    m.lib.row_sum(ones((1, 1), kind, 1))
    m.lib.row_sum(ones((1, 1), kind, 1, StreamArray))
    assert [(r.event, r.device, r.stream) for r in driver.take("launch", "wait")] == [
        ("launch", 1, 0),
        ("wait", 1, 0),
        ("launch", 1, FIRST_STREAM + 1),
    ]


def test_an_empty_grid_launches_nothing(machine):
    m = machine("sm_90")
    assert m.lib.row_sum(ones((0, 5), CUDA)).array.shape == (0,)
    assert m.cuda.take("launch") == []


def test_cupy_arrays_run_on_cupys_stream(machine, monkeypatch):
    class ndarray:
        shape, strides, itemsize, dtype = (4,), (4,), 4, np.dtype("f4")
        data = types.SimpleNamespace(ptr=256, device_id=1)

    cuda = types.SimpleNamespace(
        runtime=types.SimpleNamespace(is_hip=False),
        get_current_stream=lambda device: types.SimpleNamespace(ptr=FIRST_STREAM + device),
    )
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=ndarray, cuda=cuda))
    m = machine("sm_90", "sm_90")
    m.lib.geometry(ndarray())
    assert [(r.device, r.stream) for r in m.cuda.take("launch")] == [(1, FIRST_STREAM + 1)]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (ones(1, CUDA, 1), "'y' is on CUDA device 1, and 'x' is on CUDA device 0; expected all"),
        (ones(1, ROCM), "'y' is on ROCm device 0, and 'x' is on CUDA device 0"),
        (np.ones(1, "f4"), "'y' is in host memory, and 'x' is on CUDA device 0"),
        (ones(1, CUDA, 0, StreamArray), "different current streams"),
    ],
)
def test_tensors_in_different_places_are_refused(machine, y, message):
    m = machine("sm_90", "sm_90", "gfx942")
    with pytest.raises(ValueError, match=message):
        m.lib.row_sum(ones((1, 1), CUDA), y=y)
    assert m.cuda.take() == []


def test_a_refused_load_moves_on_and_leaves_no_error_behind(machine):
    m = machine("sm_87", "gfx1100")
    m.cuda.refuse("sm_80", 209)
    m.hip.refuse("gfx1100", 200)
    for _ in range(2):
        m.lib.row_sum(ones((1, 1), CUDA))
        m.lib.row_sum(ones((1, 1), ROCM))
    assert [r.target for r in m.cuda.take("load")] == ["sm_80", "compute_80"]
    assert [r.target for r in m.hip.take("load")] == ["gfx1100", "gfx11-generic"]
    assert m.hip.c.hipGetLastError() == 0


def test_a_passing_failure_does_not_settle_for_worse_code(machine):
    m = machine("sm_90")
    m.cuda.refuse("sm_90", 2)
    with pytest.raises(m.lib.DeviceError, match=r"cuModuleLoadData failed: stand-in error \(2\)"):
        m.lib.row_sum(ones((1, 1), CUDA))
    m.cuda.c.standin_forget_refusals()
    assert m.lib.plan("row_sum", ones((1, 1), CUDA)).target == "sm_90"


def test_a_kernel_with_no_variant_for_the_best_target_takes_the_next(machine, out):
    m = machine("sm_90")
    assert m.lib.plan("two_steps", ones(1, CUDA)).target == "compute_80"
    explained = warpbuild("explain", out, "--device", "sm_90").out
    assert "two_steps has no variant for sm_90: it gets compute_80" in explained


def test_when_nothing_fits_the_error_says_everything(machine, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.1")
    m = machine("gfx1101")
    m.hip.refuse("gfx11-generic", 209)
    with pytest.raises(m.lib.DeviceError) as raised:
        m.lib.row_sum(ones((1, 1), ROCM))
    assert str(raised.value).splitlines() == [
        "row_sum: no code runs on device 0, Stand-in 0 (gfx1101, warp size 32).",
        "lib was built for: sm_80 compute_80 sm_90 gfx942 gfx1100 gfx11-generic gfx9-4-generic",
        "  gfx942 is for another processor",
        "  gfx1100 is for another processor",
        "  gfx11-generic did not load: hipModuleLoadData failed: stand-in error (209); "
        "it needs ROCm 6.4 or later",
        "  gfx9-4-generic is the generic of another family",
        f"The driver is HIP 6.1 ({m.hip.path}).",
        "Add it to targets.yaml and build again:",
        "  targets: [..., gfx1101]",
        "HSA_OVERRIDE_GFX_VERSION=11.0.1 is in force, and decides which processor the device "
        "reports.",
    ]


def test_code_of_another_width_than_the_devices_is_never_loaded(machine):
    m = machine()
    m.hip.add_device("gfx1100", warp_size=64)
    with pytest.raises(m.lib.DeviceError, match="gfx1100 has another warp size than the device"):
        m.lib.row_sum(ones((1, 1), ROCM))
    assert m.hip.take("load") == []


def test_shared_memory_above_48_kib_is_opted_into_per_function_and_device(machine):
    m = machine("sm_90", "sm_86")
    m.cuda.set("static_shared", 1024)
    m.lib.staged(ones(1, CUDA), 47 * 1024)
    assert m.cuda.take("opt_in") == []
    for ordinal, size in ((0, 47 * 1024 + 1), (0, 226 * 1024), (1, 98 * 1024)):
        m.lib.staged(ones(1, CUDA, ordinal), size)
    assert [r.device for r in m.cuda.take("opt_in")] == [0, 1]
    with pytest.raises(ValueError, match=r"shared memory.* is 100353; sm_86 allows 0 to 100352"):
        m.lib.staged(ones(1, CUDA, 1), 98 * 1024 + 1)


def test_a_generic_has_less_shared_memory_than_its_member(machine):
    m = machine("gfx950")
    with pytest.raises(ValueError, match="allows 0 to 65536"):
        m.lib.staged(ones(1, ROCM), 65537)


@pytest.mark.parametrize(
    ("kind", "largest", "name"),
    [
        (CUDA, {"gx": 2**31 - 1}, r"grid\.x"),
        (CUDA, {"gy": 65535}, r"grid\.y"),
        (ROCM, {"gz": 65535}, r"grid\.z"),
        (CUDA, {"bz": 64}, r"block\.z"),
        (ROCM, {"bz": 512}, "max_threads"),
        (CUDA, {"bx": 256, "by": 2}, "max_threads"),
        (ROCM, {"bx": 256, "gx": 2**24 - 1}, r"\(grid \* block\)\.x"),
    ],
)
def test_limits_are_checked_by_name_before_the_launch(machine, kind, largest, name):
    m = machine("sm_90", "gfx942")
    m.lib.geometry(ones(1, kind), **largest)
    *_, last = largest
    with pytest.raises(ValueError, match=name):
        m.lib.geometry(ones(1, kind), **largest | {last: largest[last] + 1})
    with pytest.raises(ValueError, match=r"(grid|block)\.[xyz] is -1"):
        m.lib.geometry(ones(1, kind), **{last: -1})
    assert len(m.cuda.take("launch") + m.hip.take("launch")) == 1


def test_a_failed_launch_is_reported(machine):
    m = machine("gfx942")
    m.hip.set("launch_error", 719)
    with pytest.raises(m.lib.DeviceError, match=r"geometry: hipModuleLaunchKernel failed.*719"):
        m.lib.geometry(ones(1, ROCM))


def test_devices_and_plans_are_told_without_a_launch(machine):
    m = machine("sm_75", "gfx942:xnack-", "gfx1103")
    assert [tuple(device) for device in m.lib.devices()] == [
        ("nvidia", 0, "Stand-in 0", "sm_75", 32, 10, None),
        ("amd", 0, "Stand-in 0", "gfx942:xnack-", 64, 10, "gfx942"),
        ("amd", 1, "Stand-in 1", "gfx1103", 32, 10, "gfx11-generic"),
    ]
    assert [r.event for r in m.cuda.take()] == ["init"]
    plan = m.lib.plan(m.lib.two_steps, ones(7, ROCM))
    assert (plan.target, plan.warp_size, plan.workspace_bytes) == ("gfx942", 64, 512)
    assert [(step.step, step.grid) for step in plan.launches] == [
        *(("first", (1, 1, 1)), ("second", (7, 1, 1)))
    ]
    assert m.hip.take("launch", "zero") == []


def test_after_preload_a_call_loads_nothing(machine):
    m = machine("gfx942", "gfx1100")
    m.lib.preload(1)
    assert [(r.device, r.target) for r in m.hip.take("load")] == 4 * [(1, "gfx1100")]
    m.lib.row_sum(ones((1, 1), ROCM, 1))
    assert [r.event for r in m.hip.take("load", "launch")] == ["launch"]
