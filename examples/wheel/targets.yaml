name: norms
version: 0.1.0
targets: [sm_90+ptx, gfx942, gfx1100, sim32, sim64]
python: python/
