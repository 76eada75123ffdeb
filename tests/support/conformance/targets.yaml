# Exercises the device header. checks.py compares the results with NumPy.
name: conformance
version: 0.1.0
targets: [sm_75, sm_90, sm_120, gfx90a, gfx942, gfx1030, gfx1100, gfx1201, sim32, sim64]
