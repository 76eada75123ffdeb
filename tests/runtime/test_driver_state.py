"""How a library finds its drivers, and keeps to their contexts across threads and forks."""

import ctypes
import os
import shutil
import sys
import threading

import pytest
from dispatcher_project import build_library
from projects import warpbuild
from standins import (
    CUDA,
    ROCM,
    SOURCES,
    Machine,
    driver_file,
    ones,
)
from tools import cc, run

from warpbuild.base.paths import PACKAGE_DIR, RUNTIME_DIR


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("drivers"))


@pytest.fixture
def machine(out, tmp_path, monkeypatch):
    return lambda *devices, **options: Machine(out, tmp_path, monkeypatch, devices, **options)


def test_the_current_device_is_restored(machine):
    m = machine("sm_80", "sm_90", "gfx942", "gfx1100")
    m.cuda.c.cuCtxPushCurrent_v2(ctypes.c_void_p(1))
    m.lib.row_sum(ones((1, 1), CUDA, 1))
    m.lib.row_sum(ones((1, 1), ROCM, 1))
    assert [r.device for r in m.cuda.take("launch") + m.hip.take("launch")] == [1, 1]
    assert (m.cuda.c.standin_current(), m.hip.c.standin_current()) == (1, 0)


def test_a_thread_with_no_context_is_left_with_none(machine):
    m, after = machine("sm_90"), []

    def work():
        m.lib.row_sum(ones((1, 1), CUDA))
        after.append(m.cuda.c.standin_current())

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert (after, len(m.cuda.take("launch"))) == ([0], 1)


def test_modules_belong_to_a_context_even_if_its_address_is_reused(machine):
    m = machine("sm_90")
    m.lib.row_sum(ones((1, 1), CUDA))
    m.cuda.c.cuCtxPushCurrent_v2(ctypes.c_void_p(301))
    m.lib.row_sum(ones((1, 1), CUDA))
    m.cuda.c.standin_recreate_contexts()
    m.lib.row_sum(ones((1, 1), CUDA))
    assert [r.event for r in m.cuda.take("load", "launch")] == 3 * ["load", "launch"]


def test_missing_and_stub_drivers_get_their_remedy(machine, monkeypatch):
    m = machine("sm_90")
    monkeypatch.setenv("WARPBUILD_HIP_RUNTIME", str(m.folder / "absent.so"))
    with pytest.raises(m.lib.DeviceError, match=r"no HIP runtime was found.*Install ROCm"):
        m.lib.geometry(ones(1, ROCM))
    m.cuda.set("init_error", 34)
    with pytest.raises(m.lib.DeviceError, match="toolkit's stub, not a driver"):
        m.lib.geometry(ones(1, CUDA))
    assert m.lib.devices() == []
    monkeypatch.setenv("WARPBUILD_CUDA_DRIVER", str(m.folder / "absent.so"))
    with pytest.raises(m.lib.DeviceError, match="no NVIDIA driver was found"):
        m.lib.geometry(ones(1, CUDA))


def python(out, script, **variables):
    path = os.pathsep.join([str(out / "python"), str(SOURCES.parent)])
    environment = {"PYTHONPATH": path, "STANDIN_DEVICES": "sm_90 32 gfx942 64"}
    return run(sys.executable, "-c", script, env=environment | variables)


def test_the_hip_runtime_that_is_already_loaded_wins(out, tmp_path):
    for folder in ("torch", "system"):
        (tmp_path / folder).mkdir()
    shutil.copy(driver_file("hip", 7), tmp_path / "system/libamdhip64.so.7")
    bundled = shutil.copy(driver_file("hip", 6), tmp_path / "torch/libamdhip64.so")
    ask = "print(lib._native._open_driver(2)[1])"
    system = {"LD_LIBRARY_PATH": str(tmp_path / "system")}
    assert "HIP 7.1" in python(out, f"import lib; {ask}", **system)
    loaded = f"import lib, ctypes; ctypes.CDLL({str(bundled)!r}); {ask}"
    assert python(out, loaded, **system) == f"HIP 6.1 ({bundled})\n"
    (tmp_path / "system").rename(tmp_path / "lib")
    assert "HIP 7.1" in python(out, f"import lib; {ask}", ROCM_PATH=str(tmp_path))


def test_a_fork_works_before_the_first_call_and_is_refused_after(out):
    script = """if True:
        import os, lib
        from standins import CUDA, ones
        for _ in range(2):
            if not os.fork():
                try:
                    print(lib.plan("geometry", ones(1, CUDA)).target, flush=True)
                except lib.DeviceError as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
            lib.geometry(ones(1, CUDA))
    """
    before, after = python(out, script, WARPBUILD_CUDA_DRIVER=str(driver_file("cuda"))).splitlines()
    assert before == "sm_90"
    assert "is a fork of one that had used the GPU" in after


def test_doctor_reports_compilers_drivers_and_devices(monkeypatch):
    monkeypatch.setenv("STANDIN_DEVICES", "gfx942 64")
    monkeypatch.setenv("WARPBUILD_HIP_RUNTIME", str(driver_file("hip")))
    monkeypatch.setenv("WARPBUILD_CUDA_DRIVER", "absent.so")
    result = warpbuild("doctor")
    assert (result.status, result.out.count(" works\n")) == (0, 3)
    assert "NVIDIA: no NVIDIA driver was found" in result.out
    assert "0: Stand-in 0, gfx942, warp size 64" in result.out
    assert "Conflict" not in result.out


def test_doctor_names_the_conflict_with_cupy_for_cuda_12(tmp_path, monkeypatch):
    (record := tmp_path / "cupy_cuda12x-14.0.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: cupy-cuda12x\nVersion: 14.0.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "Conflict: CuPy for CUDA 12" in warpbuild("doctor").out


def stress(program_path, calls):
    variables = {
        "STANDIN_DEVICES": "sm_90 32 gfx942 64 gfx1100 32",
        "WARPBUILD_CUDA_DRIVER": str(driver_file("cuda")),
        "WARPBUILD_HIP_RUNTIME": str(driver_file("hip")),
    }
    return int(run(program_path, calls, env=variables))


def test_a_million_calls_leak_nothing(out, tmp_path):
    library = out / "lib/liblib.so"
    cc(
        SOURCES / "stress.c",
        f"-I{out}/include",
        library,
        f"-Wl,-rpath,{library.parent}",
        "-o",
        tmp_path / "stress",
    )
    assert stress(tmp_path / "stress", 1_000_000) == 0


def test_sixteen_threads_racing_to_the_first_call_are_clean(out, tmp_path):
    runtime = [path for path in RUNTIME_DIR.glob("*.c") if path.stem != "simulated"]
    generated = ["src/host/library.c", "src/host/fatbins.S", *out.glob("src/host/kernels/*.c")]
    flags = ("-fsanitize=thread", "-O1", "-g", "-Iinclude", "-Isrc/host", f"-I{PACKAGE_DIR}")
    run(
        "gcc",
        *flags,
        SOURCES / "stress.c",
        *runtime,
        *generated,
        "-o",
        tmp_path / "stress",
        cwd=out,
    )
    for _ in range(5):
        stress(tmp_path / "stress", 0)  # ThreadSanitizer exits with 66 after a race
