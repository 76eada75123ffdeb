# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
sm_90:
  timed_on: NVIDIA H200
  fingerprint: 1ce40694 c71c1252 e114c0f9 ff5354a9
  rules:
  - if: 4 < rows <= 48 and 96 < cols <= 24576
    use: case=registers T=bf16 per_thread=2 taken=2 prefetches=true
  - if: 48 < rows <= 768 and 96 < cols <= 24576
    use: case=registers T=bf16 per_thread=2 taken=2 prefetches=false
  - if: 768 < rows <= 6144 and 96 < cols <= 640
    use: case=registers T=bf16 per_thread=2 taken=2 prefetches=false
  - if: 768 < rows <= 6144 and 1024 < cols <= 1536
    use: case=registers T=bf16 per_thread=2 taken=2 prefetches=false
  - if: 262144 < rows <= 524288 and 32 < cols <= 96
    use: case=registers T=bf16 per_thread=2 taken=2 prefetches=true
  - if: 4 < rows <= 768 and 96 < cols <= 10240
    use: case=registers T=f16 per_thread=2 taken=2 prefetches=false
  - if: 768 < rows <= 6144 and 32 < cols <= 640
    use: case=registers T=f16 per_thread=2 taken=2 prefetches=true
  - if: 6144 < rows <= 65536 and 256 < cols <= 640
    use: case=registers T=f16 per_thread=2 taken=2 prefetches=true
  - if: 6144 < rows <= 65536 and 1024 < cols <= 3072
    use: case=registers T=f16 per_thread=2 taken=2 prefetches=true
