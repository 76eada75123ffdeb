# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
sm_90:
  timed_on: NVIDIA H200
  fingerprint: 8bc6f3af a6495d64 d08bb388 da6c65fd e9c8db5d f666d3f5 fb5f5be1
  rules:
  - if: 4 < rows <= 48 and 32 < cols <= 640
    use: case=registers T=bf16 per_thread=2 prefetches=false
  - if: 4 < rows <= 48 and 1024 < cols <= 5120
    use: case=registers T=bf16 per_thread=2 prefetches=false
  - if: 48 < rows <= 768 and 32 < cols <= 5120
    use: case=registers T=bf16 per_thread=2 prefetches=false
  - if: 4 < rows <= 768 and 5120 < cols <= 7168
    use: case=registers T=bf16 per_thread=3 prefetches=true
  - if: 4 < rows <= 768 and 7168 < cols <= 10240
    use: case=registers T=bf16 per_thread=2 prefetches=true
  - if: 4 < rows <= 524288 and 10240 < cols <= 24576
    use: case=registers T=bf16 per_thread=3 prefetches=true
  - if: 768 < rows <= 524288 and 32 < cols <= 96
    use: case=registers T=bf16 per_thread=2 prefetches=true
  - if: 768 < rows <= 6144 and 96 < cols <= 256
    use: case=registers T=bf16 per_thread=2 prefetches=true
  - if: 768 < rows <= 524288 and 256 < cols <= 640
    use: case=registers T=bf16 per_thread=2 prefetches=true
  - if: 6144 < rows <= 524288 and 640 < cols <= 1536
    use: case=registers T=bf16 per_thread=3 prefetches=true
  - if: 4 < rows <= 6144 and 32 < cols <= 640
    use: case=registers T=f16 per_thread=2 prefetches=true
  - if: 6144 < rows <= 524288 and 32 < cols <= 96
    use: case=registers T=f16 per_thread=2 prefetches=true
  - if: 6144 < rows <= 524288 and 256 < cols <= 640
    use: case=registers T=f16 per_thread=2 prefetches=true
  - if: 4 < rows <= 768 and 1024 < cols <= 10240
    use: case=registers T=f16 per_thread=2 prefetches=false
  - if: 768 < rows <= 6144 and 640 < cols <= 10240
    use: case=registers T=f16 per_thread=4 prefetches=false
  - if: 6144 < rows <= 524288 and 640 < cols <= 1536
    use: case=registers T=f16 per_thread=3 prefetches=true
  - if: 4 < rows <= 524288 and 10240 < cols <= 24576
    use: case=registers T=f16 per_thread=3 prefetches=true
