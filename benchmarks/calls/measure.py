"""Host time per call, of import and of a first call, beside the peers. Needs an NVIDIA GPU.

    python benchmarks/calls/measure.py build/calls

The folder comes from prepare.py. The peers are torch, CuPy, Triton and apache-tvm-ffi.
"""

import ctypes
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import cupy
import torch
import triton
import triton.language as tl
import tvm_ffi.cpp

BATCHES, CALLS, PROCESSES = 201, 200, 5
N = 128
KERNEL = """
extern "C" __global__ void negate_kernel(const float *x, float *y, long long n) {
  const long long i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) y[i] = -x[i];
}
"""
TVM_FUNCTION = """
void negate(tvm::ffi::TensorView x, tvm::ffi::TensorView y) {
  auto stream = (cudaStream_t)TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
  const long long n = x.size(0);
  negate_kernel<<<(n + 127) / 128, 128, 0, stream>>>(
      (float *)x.data_ptr(), (float *)y.data_ptr(), n);
}
"""
# By the first call a context exists, and a kernel of torch's has run.
FIRST_USE = """
import sys, time
start = time.perf_counter()
import {name}
imported = time.perf_counter() - start
import torch
x, y = torch.ones(2, 128, device="cuda")
torch.cuda.synchronize()
start = time.perf_counter()
{name}.{kernel}(x, y=y)
print(imported, time.perf_counter() - start)
"""


@triton.jit
def triton_negate(x, y, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(y + i, -tl.load(x + i, i < n), i < n)


def from_c(tiny: Path):
    cuda = Path("/usr/local/cuda")
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("batches.c")]
        command += [f"-I{cuda}/include", f"-I{tiny}/include", f"-L{cuda}/lib64/stubs", "-lcuda"]
        command += [
            f"-L{tiny}/lib",
            "-ltiny",
            f"-Wl,-rpath,{tiny}/lib",
            "-o",
            f"{folder}/batches.so",
        ]
        subprocess.run(command, check=True)
        library = ctypes.CDLL(f"{folder}/batches.so")
    assert library.load((tiny / "fatbin/negate.fatbin").read_bytes()) == 0
    return library


def contestants(folder: Path):
    """Each makes one batch of calls, on torch's current stream."""
    sys.path += [str(folder / name / "python") for name in ("tiny", "warpkernels")]
    importlib.import_module("tiny.torch_ops")
    x = torch.randn(N, device="cuda")
    y = torch.empty_like(x)
    c, stream = from_c(folder / "tiny"), torch.cuda.current_stream().cuda_stream
    words = [ctypes.c_void_p(word) for word in (x.data_ptr(), y.data_ptr(), N, stream)]
    peer = tvm_ffi.cpp.load_inline("peer", cuda_sources=KERNEL + TVM_FUNCTION, functions="negate")
    names = {
        "x": x,
        "y": y,
        "N": N,
        "cupy_x": cupy.asarray(x),
        "cupy_y": cupy.asarray(y),
        "negate": sys.modules["tiny"].negate,
        "softmax": importlib.import_module("warpkernels").softmax,
        "operator": torch.ops.tiny.negate.out,
        "tvm": peer.negate,
        "raw": cupy.RawKernel(KERNEL, "negate_kernel"),
        "jit": triton_negate[(1,)],
        "torch_neg": torch.neg,
        "torch_softmax": torch.softmax,
    }
    statements = {
        "Python, output passed": "negate(x, y=y)",
        "Python, `warpkernels.softmax`, output passed": "softmax(x, y=y)",
        "Python, `warpkernels.softmax`, output allocated": "softmax(x)",
        "Python, as a `torch.ops` operator": "operator(x, y=y)",
        "Python, CuPy arrays": "negate(cupy_x, y=cupy_y)",
        "tvm-ffi": "tvm(x, y)",
        "CuPy `RawKernel`": "raw((1,), (128,), (cupy_x, cupy_y, N))",
        "Triton": "jit(x, y, N)",
        "`torch.neg(out=)`": "torch_neg(x, out=y)",
        "`torch.softmax`": "torch_softmax(x, -1)",
    }
    batches = {
        "`cuLaunchKernel` from C": lambda: c.bare(CALLS, *words),
        "C API": lambda: c.c_api(CALLS, *words),
    }
    for title, statement in statements.items():
        batches[title] = lambda timer=timeit.Timer(statement, globals=names): timer.timeit(CALLS)  # noqa: B008
    for title, batch in batches.items():
        y.zero_()
        torch.cuda.synchronize()
        batch()
        torch.cuda.synchronize()
        assert "softmax" in title or torch.equal(y, -x), title
    return batches


def per_call(batches):
    """They take turns, so that drift hits all alike. The queue is empty when each batch starts."""
    times = {title: [] for title in batches}
    for _ in range(BATCHES):
        for title, batch in batches.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            batch()
            times[title].append((time.perf_counter() - start) / CALLS * 1e6)
    return {title: statistics.median(values) for title, values in times.items()}


def first_use(folder: Path, name: str, kernel: str):
    command = [sys.executable, "-c", FIRST_USE.format(name=name, kernel=kernel)]
    runs = [
        subprocess.check_output(command, cwd=folder / name / "python").split()
        for _ in range(PROCESSES)
    ]
    return [1e3 * statistics.median(map(float, column)) for column in zip(*runs, strict=True)]


def main(folder: Path):
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__},"
    )
    print(f"CuPy {cupy.__version__}, tvm-ffi {tvm_ffi.__version__}\n")
    on_default = per_call(contestants(folder))
    with (
        torch.cuda.stream(stream := torch.cuda.Stream()),
        cupy.cuda.Stream.from_external(stream),
    ):
        on_other = per_call(contestants(folder))
    print("| Path | µs | x bare | µs, on a side stream | x bare |\n|---|--:|--:|--:|--:|")
    for title in on_default:
        cells = [
            f"{t[title]:.2f} | {t[title] / next(iter(t.values())):.2f}"
            for t in (on_default, on_other)
        ]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    print("\n| Library | Import, ms | First call, ms |\n|---|--:|--:|")
    for name in ("tiny", "more_kernels", "more_targets", "warpkernels"):
        imported, called = first_use(folder, name, "softmax" if name == "warpkernels" else "negate")
        print(f"| {name} | {imported:.1f} | {called:.2f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
