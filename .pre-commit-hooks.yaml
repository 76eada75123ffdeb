- id: warpbuild-check
  name: warpbuild check
  description: Finds warp-size bugs in CUDA and HIP sources, and in warpbuild templates.
  entry: warpbuild check
  language: python
  files: \.(cu|cuh|hip|h|hh|hpp|hxx|cc|cpp|cxx|inl|inc|ipp|tpp|cu\.j2|hip\.j2)$
  require_serial: true
