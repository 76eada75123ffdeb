name: pinned
version: 1.0.0
targets: [sm_90+ptx, gfx942, sim32]
