"""Times `warpbuild check`, on generated sources or on the paths given.

    python benchmarks/check.py [PATH...]

Every generated function uses warps, so none can be passed over unparsed. Exits with 1 if the goal
is missed.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from warpbuild.check.files import find_files

LINES = 100_000
GOAL = 5.0  # CPU seconds for that many
KERNELS_PER_FILE = 10

HEADER = """\
#pragma once
#ifdef __GFX9__
#define WARP_SIZE 64
#else
#define WARP_SIZE 32
#endif
#define DEVICE static __device__ __forceinline__

template <class T>
DEVICE T warp_sum(T value) {
  for (int step = WARP_SIZE / 2; step > 0; step /= 2) value += __shfl_xor(value, step);
  return value;
}
"""
KERNEL = """\
// Scales each row by its root mean square.
template <class T, int Block>
__global__ void __launch_bounds__(Block) norm_NAME(const T *x, T *y, int rows, int cols) {
  __shared__ float partial[Block / 32];
  const int lane = threadIdx.x % WARP_SIZE;
  const int warp = threadIdx.x / WARP_SIZE;
  const T *row = x + size_t(blockIdx.x) * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += Block) {
    const float value = float(row[c]);
    sum += value * value;
  }
  sum = warp_sum(sum);
  if (lane == 0) partial[warp] = sum;
  __syncthreads();

  sum = warp_sum(lane < Block / WARP_SIZE ? partial[lane] : 0.0f);
  const float scale = rsqrtf(sum / cols + 1e-5f);
#pragma unroll 4
  for (int c = threadIdx.x; c < cols; c += Block) {
    y[size_t(blockIdx.x) * cols + c] = T(float(row[c]) * scale);
  }
}

void launch_NAME(const float *x, float *y, int rows, int cols, hipStream_t stream) {
  if (rows == 0) return;
  const dim3 block(4 * WARP_SIZE);
  norm_NAME<float, 256><<<rows, block, 0, stream>>>(x, y, rows, cols);
}

"""


def generate(folder):
    (folder / "include").mkdir()
    (folder / "include/common.h").write_text(HEADER)
    for number in range(LINES // (KERNELS_PER_FILE * KERNEL.count("\n"))):
        kernels = (KERNEL.replace("NAME", f"{number}_{n}") for n in range(KERNELS_PER_FILE))
        (folder / f"norm_{number}.cu").write_text(f"#include <common.h>\n{''.join(kernels)}")


def measure(paths):
    lines = sum(path.read_bytes().count(b"\n") for path in find_files(paths, [], []))
    command = [sys.executable, "-m", "warpbuild", "check", *paths]
    summary = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = used.ru_utime + used.ru_stime
    rate = seconds * LINES / max(lines, LINES)
    print(summary)
    print(f"{lines:,} lines in {seconds:.1f} CPU s and {used.ru_maxrss // 1024} MiB")
    print(f"{rate:.1f} s for {LINES:,} lines; the goal is {GOAL} s")
    return int(rate >= GOAL)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path)
    if paths := parser.parse_args().paths:
        return measure(paths)
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder))
        return measure([Path(folder)])


if __name__ == "__main__":
    sys.exit(main())
