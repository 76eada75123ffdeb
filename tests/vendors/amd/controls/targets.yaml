# Kernels with known faults, which show that the tests in this folder can fail.
name: controls
version: 0.1.0
targets: [gfx942, gfx1100]
