"""A library for several GPUs, to run on stand-in drivers."""

from projects import build, write_project

ROW_SUM = """
{#---
args:
  x: in T[rows, cols]
  scale: f32 = 1.0
  y: out f32[rows]
variants:
  T: [f32]
  per_lane: [1, 2, 4]
run_if: cols <= per_lane * warp_size
launch:
  block: [warp_size, 4]
  grid: ceil_div(rows, 4)
---#}
{{ kernel }} {
  __shared__ float s[wb::warp_size];
  s[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[blockIdx.x] = wb::warp_sum(s[wb::warp_size - 1 - threadIdx.x]) * scale;
}
"""
STAGED = """
{#---
args:
  x: in f32[n]
  shared_bytes: i64
launch: {block: 64, grid: 1, shared: shared_bytes}
---#}
{{ kernel }} {}
"""
GEOMETRY = """
{#---
args:
  x: in f32[n]
  gx: i64 = 1
  gy: i64 = 1
  gz: i64 = 1
  bx: i64 = 1
  by: i64 = 1
  bz: i64 = 1
launch: {grid: [gx, gy, gz], block: [bx, by, bz], max_threads: 512}
---#}
{{ kernel }} {}
"""
TWO_STEPS = """
{#---
args:
  x: in f32[n]
  counts: scratch zeroed i32[device.multiprocessors]
  y: out zeroed f32[n]
build_if: target.name != "sm_90"
steps:
  first: {block: 32, grid: 1}
  second: {block: 32, grid: n}
---#}
{{ kernel("first") }} {}
{{ kernel("second") }} {}
"""
TARGETS = "sm_80+ptx, sm_90, gfx942, gfx1100, gfx11-generic, gfx9-4-generic"


def build_library(folder):
    kernels = {"row_sum": ROW_SUM, "staged": STAGED, "geometry": GEOMETRY, "two_steps": TWO_STEPS}
    return build(write_project(folder, kernels, TARGETS))
