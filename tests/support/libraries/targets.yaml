# Exercises the libraries that existing kernels use. On NVIDIA, CUB, cooperative groups, libcu++
# and the intrinsics are the real ones. checks.py compares the results with NumPy.
name: existing
version: 0.1.0
targets: [sm_90, gfx942, gfx1100, sim32, sim64]
