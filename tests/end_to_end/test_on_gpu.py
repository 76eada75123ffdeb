"""The dispatcher against a real driver, through warpkernels. Needs a GPU, torch, CuPy and a build:

WARPKERNELS_BUILD=build pytest tests/end_to_end/test_on_gpu.py
"""

import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

BUILD = os.environ.get("WARPKERNELS_BUILD")
pytestmark = pytest.mark.skipif(not BUILD, reason="needs a GPU, and WARPKERNELS_BUILD")


@pytest.fixture(scope="module")
def lib():
    sys.path.insert(0, str(Path(BUILD, "python")))
    return importlib.import_module("warpkernels")


def random(*shape):
    return torch.randn(shape, device="cuda")


def keep_busy():
    torch.cuda._sleep(50_000_000)


def test_the_first_call_can_be_captured_in_a_graph(lib):
    x, graph = random(2, 300_000), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = lib.log_softmax(x)
    for _ in range(2):
        x.normal_()
        graph.replay()
        assert_close(y, x.log_softmax(-1))


def test_devices_and_preload(lib):
    device, properties = lib.devices()[0], torch.cuda.get_device_properties(0)
    assert (device.name, device.warp_size) == (properties.name, properties.warp_size)
    assert device.multiprocessors == properties.multi_processor_count
    lib.preload()
    assert lib.plan("softmax", random(1, 1)).target == device.target


def test_calls_queue_on_the_current_stream_and_do_not_wait(lib):
    x, source, stream = random(64, 1000), random(64, 1000), torch.cuda.Stream()
    y = lib.softmax(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        keep_busy()
        lib.softmax(x.copy_(source), y=y)
        assert not stream.query()
    stream.synchronize()
    assert_close(y, source.softmax(-1))


def test_cupy_arrays_run_on_cupys_stream(lib):
    cupy = pytest.importorskip("cupy")
    source = random(8, 100)
    x, stream = cupy.zeros((8, 100), "f4"), cupy.cuda.Stream(non_blocking=True)
    view = cupy.asarray(source)
    torch.cuda.synchronize()
    with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        keep_busy()
        x[...] = view
    with stream:
        y = lib.softmax(x)
    stream.synchronize()
    assert isinstance(y, cupy.ndarray)
    assert_close(torch.as_tensor(y, device="cuda"), source.softmax(-1))


def test_torch_without_its_exchange_table(lib):
    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    x, source = random(4, 50), random(4, 50)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        y = lib.softmax(x.copy_(source).as_subclass(Older))
    torch.cuda.synchronize()
    assert_close(y.as_subclass(torch.Tensor), source.softmax(-1))


def test_a_call_is_ordered_with_the_streams_of_jax(lib, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    slowly = jax.jit(lambda a: jax.lax.fori_loop(0, 20, lambda _, b: jax.numpy.tanh(b @ a), a))
    for seed in range(5):
        x = slowly(jax.random.normal(jax.random.key(seed), (4096, 4096)))
        difference = lib.softmax(x) - jax.nn.softmax(x)
        assert abs(difference).max() < 1e-6


def test_memory_that_is_not_the_tensors_own_is_refused(lib):
    x = random(8, 100)
    with pytest.raises(ValueError, match="without being the same view"):
        lib.softmax(x[1:], y=x[:-1])
    view = x[1:]
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="no memory"):
        lib.softmax(view)


def test_threads_with_no_context(lib):
    x = random(16, 4, 777)
    y = torch.empty_like(x)
    pairs = [(x[i], y[i]) for i in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda pair: lib.softmax(pair[0], y=pair[1]), pairs))
    assert_close(y, x.softmax(-1))


def test_every_target_that_fits_can_be_forced_and_others_are_refused(lib):
    x, ran = random(5, 4096), []
    for target in (name for name in lib.targets if not name.startswith("sim")):
        try:
            with lib.use(target):
                assert_close(lib.softmax(x), x.softmax(-1))
            ran.append(target)
        except lib.DeviceError as error:
            assert "no code runs on device 0" in str(error)
    assert lib.devices()[0].target in ran
    print("ran:", *ran)


def test_more_than_2_to_the_31_elements(lib):
    x = torch.randn(2**21 + 3, 1024, device="cuda", dtype=torch.bfloat16)
    y = lib.softmax(x)
    for rows in (slice(0, 4), slice(2**21 - 4, None)):
        assert_close(y[rows], x[rows].softmax(-1))


def test_operators_pass_opcheck_and_compile_with_inductor(lib):
    lib.torch_ops  # noqa: B018
    softmax, x = torch.ops.warpkernels.softmax, random(3, 5, 200)
    torch.library.opcheck(softmax.default, (x,))
    torch.library.opcheck(softmax.out, (x,), {"y": torch.empty_like(x)})

    def model(x, softmax):
        return softmax((2 * x).transpose(0, 1).contiguous()) + 1

    for mode in ("default", "reduce-overhead"):
        compiled = torch.compile(model, fullgraph=True, mode=mode)
        for _ in range(3):
            assert_close(compiled(x.normal_(), softmax), model(x, lambda t: t.softmax(-1)))


def test_a_fork_after_the_first_call_gets_a_clear_error():
    script = """if True:
        import os, warpkernels
        for _ in range(2):
            if not os.fork():
                try:
                    print(warpkernels._native._open_driver(1)[0] > 0, flush=True)
                except warpkernels.DeviceError as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
            warpkernels.preload()
    """
    lines = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(BUILD, "python"), text=True
    )
    before, after = lines.splitlines()
    assert before == "True"
    assert "spawn" in after
