# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
sm_90:
  timed_on: NVIDIA H200
  fingerprint: 1668efea 1677dc66 bb8f6365 dfd1a1d7 f0a335ee
  rules:
  - if: 8 < rows <= 48 and 6144 < classes <= 16384
    use: T=bf16 per_thread=2 tiles=1 most_threads=1024
  - if: 48 < rows <= 256 and 2048 < classes <= 65536
    use: T=bf16 per_thread=2 tiles=1 most_threads=1024
  - if: 4096 < rows <= 16384 and 2048 < classes <= 16384
    use: T=bf16 per_thread=8 tiles=1 most_threads=256
  - if: 256 < rows <= 1024 and 16384 < classes <= 256512
    use: T=bf16 per_thread=4 tiles=1 most_threads=256
  - if: 1024 < rows <= 16384 and 16384 < classes <= 65536
    use: T=bf16 per_thread=8 tiles=1 most_threads=256
  - if: 256 < rows <= 1024 and 500 < classes <= 256512
    use: T=f16 per_thread=2 tiles=1 most_threads=256
  - if: 4096 < rows <= 16384 and 2048 < classes <= 16384
    use: T=f16 per_thread=8 tiles=1 most_threads=256
  - if: 1024 < rows <= 16384 and 16384 < classes <= 65536
    use: T=f16 per_thread=8 tiles=1 most_threads=256
