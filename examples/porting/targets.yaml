name: ported
version: 0.1.0
targets: [sm_90, gfx942, gfx1100, sim32, sim64]
