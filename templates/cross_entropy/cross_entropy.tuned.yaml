# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
sm_90:
  timed_on: NVIDIA H200
  fingerprint: 107bf44d 901493dd 94bf20f5 ada07285 cb6f3836
  rules:
  - if: 48 < rows <= 256 and 2048 < classes <= 65536
    use: T=bf16 per_thread=2 tiles=1 most_threads=1024
  - if: 256 < rows <= 1024 and 16384 < classes <= 256512
    use: T=bf16 per_thread=4 tiles=1 most_threads=256
  - if: 1024 < rows <= 16384 and 16384 < classes <= 256512
    use: T=bf16 per_thread=8 tiles=4 most_threads=256
  - if: 48 < rows <= 256 and 6144 < classes <= 65536
    use: T=f16 per_thread=2 tiles=1 most_threads=1024
  - if: 4096 < rows <= 16384 and 2048 < classes <= 16384
    use: T=f16 per_thread=8 tiles=1 most_threads=128
  - if: 256 < rows <= 16384 and 16384 < classes <= 256512
    use: T=f16 per_thread=8 tiles=1 most_threads=128
