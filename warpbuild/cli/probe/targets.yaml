# `warpbuild doctor` builds this, so that it tries the real compilers and asks the real runtime.
name: warpbuild_probe
targets: [sm_90, gfx942, sim32]
