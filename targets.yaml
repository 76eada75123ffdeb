name: warpkernels
version: 0.1.0
kernels: templates/*/*.cu.j2
include_dirs: templates/common
python: templates/python
size_checks: false  # each template bounds its own 32-bit values, with `require` or `run_if`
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

release:
  description: Kernels for NVIDIA and AMD GPUs, built ahead of time by warpbuild
  license: MIT
  license_files: [LICENSE]
  required_devices: [sm_80, sm_86, sm_89, sm_90, sm_100, sm_120, gfx90a, gfx942, gfx1100]
  profiles:
    nvidia:
      targets: [sm_80, sm_90, sm_100, sm_120+ptx]
    instinct:
      targets: [gfx90a, gfx942, gfx950]
    radeon:
      targets: [gfx1030, gfx1100, gfx1201]
