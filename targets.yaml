name: warpkernels
version: 0.1.0
targets:
  - sm_80
  - sm_90
  - sm_100
  - sm_120+ptx
  - gfx90a
  - gfx942
  - gfx950
  - gfx1030
  - gfx1100
  - gfx1201
  - sim32
  - sim64
