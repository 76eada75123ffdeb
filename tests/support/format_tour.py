"""A project that uses each part of the format, with the templates of its manual."""

import re

from projects import REPOSITORY

DOCUMENTED = re.findall(
    r"```jinja\n(.*?)```", (REPOSITORY / "docs/reference/format.md").read_text(), re.S
)
TEMPLATES = dict(zip(("row_sum", "by_case", "total", "scale_all"), DOCUMENTED, strict=True))
TEMPLATES["fill"] = """
{#---
args:
  x: in T[*rows, cols]
  mask: in bool[cols] = none
  value: T = -1
  y: out T[*rows, cols]
  first: out A[*rows]
  hits: out zeroed i32[] = none
variants:
  T: [f32, bf16, f64]
constants:
  A: f64 if T == f64 else f32
let:
  masked: given(mask)
launch: {block: min(round_up(cols, warp_size), 128), grid: [rows if cols else 0], max_threads: 128}
---#}
__device__ T choose(bool hit, T a, T b) { return hit ? a : b; }

{{ kernel }} {
  const int64_t at = blockIdx.x * cols;
  for (int64_t c = threadIdx.x; c < cols; c += blockDim.x) {
    const bool hit = masked && mask[c];
    if (c == 0) first[blockIdx.x] = A(x[at]);
    y[at + c] = choose(hit, value, x[at + c]);
    if (hit && hits) atomicAdd(hits, 1);
  }
}
"""
TEMPLATES["gather"] = """
{#---
args: {x: in strided f32[*outer, n], y: out strided f32[*outer, n], unit: out bool[]}
variants: {dense: [true, false]}
run_if: not dense or x_stride[-1] == y_stride[1] == 1 and aligned(x, 16)
launch: {block: 64, grid: [ceil_div(n, 64), outer]}
---#}
{{ kernel }} {
  const int64_t i = blockIdx.x * 64 + threadIdx.x, o = blockIdx.y;
  if (i < n) y[o * y_stride[0] + i * y_stride[1]] = x[o * x_stride[0] + i * x_stride[1]];
  *unit = {{ dense }};
}
"""
TEMPLATES["combine"] = """
{#---
args:
  x: inout restrict i64[n]
  w: in u8[n // 2]
  op: i8
  on: bool = true
  limit: f32 = 0.1
variants:
  op: [-1, 2]
cases:
  fixed:
    variants: {on: [true]}
    run_if: limit == 0.1
    defines: {EXTRA: 100 * op}
  loose:
    defines: {EXTRA: 0}
require: n % 2 == 0
launch: {block: 32, grid: ceil_div(n, 32)}
---#}
#define SQUARE(v) ((v) * (v) * {{ op }})
static_assert(op == {{ op }});
{{ kernel }} {
  const int64_t i = blockIdx.x * 32 + threadIdx.x;
  if (i < n && on) x[i] = SQUARE(x[i]) + w[i / 2] + EXTRA;
}
"""
TEMPLATES["iota"] = """
{#---
args:
  n: i32
  start: u64 = 0
  y: out u64[n]
launch: {block: 32, grid: ceil_div(n, 32)}
---#}
{% from "macros.j2" import index %}
{{ kernel }} { if ({{ index(32) | trim }} < n) y[{{ index(32) }}] = start + {{ index(32) }}; }
"""
TEMPLATES["ported"] = """
{#---
args:
  y: out i32[2, 64]
logical_warp: 32
includes: [old.cuh]
defines: {WARP_SIZE: warp_size}
flags: {nvidia: [-DFROM_FLAG=1], amd: [-DFROM_FLAG=1], sim: [-DFROM_FLAG=1]}
launch: {block: 2 * warp_size, grid: 1}
---#}
{{ kernel }} { old_sum<{{ warp_size }}>(y); }
"""
TEMPLATES["reverse"] = """
{#---
args:
  x: inout T[n]
variants: {T: [f16, i64]}
launch: {block: 64, grid: 1, shared: n * sizeof(T)}
---#}
{{ kernel }} {
  extern __shared__ T staged[];
  for (int64_t i = threadIdx.x; i < n; i += 64) staged[n - 1 - i] = x[i];
  __syncthreads();
  for (int64_t i = threadIdx.x; i < n; i += 64) x[i] = staged[i];
}
"""
TEMPLATES["constants"] = """
{#---
doc: |
  Ends a comment */ and a "string" \\ with ??/ and é.
  ${HOME} \"\"\" \\
args:
  y: out i64[4]
variants: {word: [first, second]}
constants:
  by_target: {sim64: 1, sim: 2, sm_100: 3, 9.0: 4, amd: 5}
  twice: 2 * by_target
let:
  blocks: twice + device.multiprocessors
run_if: word == "second" or target.vendor == "sim" and case != ""
includes: [width.h]
launch: {block: 1, grid: 1}
---#}
{{ kernel }} {
  y[0] = {{ by_target }}, y[1] = blocks, y[2] = width<int>(), y[3] = {{ word == "second" }};
}
"""
FILES = {
    "templates/macros.j2": "{% macro index(block) %}\n(blockIdx.x * {{ block }} + threadIdx.x)\n"
    "{%- endmacro %}",
    "templates/width.h": "template <class T> __device__ __noinline__ T width() "
    "{ return wb::warp_size; }",
    "third party/old.cuh": """
        #pragma once
        #include <cuda_runtime.h>
        #include "detail/lane.h"
        template <int N> static __global__ void old_sum(int *y) {
          int v = threadIdx.x;
          for (int step = N / 2; step; step /= 2) v += __shfl_xor_sync(0xffffffff, v, step);
          y[threadIdx.x] = v;
          y[64 + threadIdx.x] = lane() + FROM_FLAG * FROM_PROJECT;
        }""",
    "third party/detail/lane.h": "inline __device__ int lane() { return threadIdx.x % WARP_SIZE; }",
    "python/__init__.py": "from . import iota\n\ndef five():\n    return iota(5)\n",
    "python/extras.py": "from . import row_sum\n\ndef mean(x):\n"
    "    return row_sum(x, 1 / x.shape[1])\n",
}
KEYS = "include_dirs: [third party]\ndefines: {FROM_PROJECT: 1000}\npython: python/\n"
