"""Times `warpbuild check`, or counts what it finds in real code.

    python benchmarks/check.py [PATH...]
    python benchmarks/check.py --corpus CLONES

With no paths it times generated sources. Every function there uses warps, so none can be passed
over unparsed. CLONES is a folder with a clone of each repository of check_corpus.tsv, by its name.
"""

import argparse
import csv
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from warpbuild.base.text import decode
from warpbuild.check.files import find_files

LINES = 100_000
KERNELS_PER_FILE = 10
CHECK = [sys.executable, "-m", "warpbuild", "check"]
# What someone might search for, with no such tool.
SEARCH = re.compile(
    r"warp_?size|wave(front)?_?size|threads_?per_?warp|__ballot|__shfl\w*_sync|0xffffffff\b",
    re.IGNORECASE,
)

Lines = set[tuple[str, int]]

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


def generate(folder: Path) -> None:
    (folder / "include").mkdir()
    (folder / "include/common.h").write_text(HEADER)
    for number in range(LINES // (KERNELS_PER_FILE * KERNEL.count("\n"))):
        kernels = (KERNEL.replace("NAME", f"{number}_{n}") for n in range(KERNELS_PER_FILE))
        (folder / f"norm_{number}.cu").write_text(f"#include <common.h>\n{''.join(kernels)}")


def measure(paths: list[Path]) -> None:
    lines = sum(path.read_bytes().count(b"\n") for path in find_files(paths, [], []))
    summary = subprocess.run([*CHECK, *paths], capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = used.ru_utime + used.ru_stime
    rate = seconds * LINES / max(lines, 1)
    print(summary)
    print(f"{lines:,} lines in {seconds:.1f} CPU s and {used.ru_maxrss // 1024} MiB")
    print(f"{rate:.1f} s for {LINES:,} lines")


def unpack(clone: Path, commit: str, folder: str, tree: Path) -> None:
    """Leaves the clone as it is. One that was made without its largest files will do."""
    command = ["git", "-C", clone, "--work-tree", tree, "checkout", commit, "--", folder]
    index = {"GIT_INDEX_FILE": str(tree / ".index"), "GIT_LFS_SKIP_SMUDGE": "1"}
    result = subprocess.run(command, env=os.environ | index, capture_output=True, text=True)
    if not any(tree.glob("[!.]*")):
        sys.exit(f"cannot unpack {commit} of {clone}: {result.stderr}")


def changed_by(clone: Path, fix: str) -> Lines:
    """The lines of its parent that a commit replaces or deletes."""
    lines, path = set(), ""
    command = ["git", "-C", clone, "diff", "-U0", "-w", f"{fix}^", fix]
    for line in subprocess.check_output(command).splitlines():
        if line.startswith(b"--- a/"):
            path = decode(line[6:]).strip()
        elif hunk := re.match(rb"@@ -(\d+)(?:,(\d+))?", line):
            lines |= {(path, int(hunk[1]) + n) for n in range(int(hunk[2] or 1))}
    return lines


def searched(tree: Path) -> Lines:
    return {
        (str(path.relative_to(tree)), number)
        for path in find_files([tree], [], [])
        if path.is_file()
        for number, line in enumerate(decode(path.read_bytes()).split("\n"), 1)
        if SEARCH.search(line)
    }


def count(row: dict[str, str], clone: Path, tree: Path) -> list[int]:
    """A fix is checked before it was made. A finding is on its own line, and on its origin's."""
    is_fix = row["set"] != "tree"
    unpack(clone, row["commit"] + "^" * is_fix, row["folder"], tree)
    result = subprocess.run([*CHECK, "--format", "json", "."], cwd=tree, capture_output=True)
    findings, matches = json.loads(result.stdout), searched(tree)
    changed = changed_by(clone, row["commit"]) if is_fix else set()
    reported = {(one["path"], one["line"]) for one in findings}
    origins = (re.search(r"\(([^()]+):(\d+)\)$", one["origin"]) for one in findings)
    reported |= {(at[1], int(at[2])) for at in origins if at}
    return [len(findings), len(reported & changed), len(matches), len(matches & changed)]


def survey(clones: Path) -> None:
    print("set\trepository\tcommit\tfindings\tchanged by the fix\tmatches\tchanged by the fix")
    table = Path(__file__).with_name("check_corpus.tsv").read_text().splitlines()
    for row in csv.DictReader(table, delimiter="\t"):
        with tempfile.TemporaryDirectory() as folder:
            counts = count(row, clones / row["repository"].partition("/")[2], Path(folder))
        print(row["set"], row["repository"], row["commit"], *counts, sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--corpus", metavar="CLONES", type=Path)
    arguments = parser.parse_args()
    if arguments.corpus:
        survey(arguments.corpus)
    elif arguments.paths:
        measure(arguments.paths)
    else:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder))
            measure([Path(folder)])


if __name__ == "__main__":
    main()
