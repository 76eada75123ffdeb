# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
sm_90:
  timed_on: NVIDIA H200
  fingerprint: 29d55c9a 5262d1e1 61bb9810 7d155f4c 9e5d30ad a499f000 c99636b2 e2e5b015
  rules:
  - if: 8 < rows <= 256 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=bf16 tile_rows=32 tile_cols=32 own_rows=16 own_cols=16 depth=128 stages=4 is_worthwhile=true
  - if: 8 < rows <= 48 and 512 < k <= 8192 and 2048 < n <= 24576
    use: case=large T=bf16 tile_rows=32 tile_cols=32 own_rows=16 own_cols=16 depth=128 stages=4 is_worthwhile=true
  - if: 48 < rows <= 256 and 512 < k <= 8192 and 2048 < n <= 6144
    use: case=large T=bf16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=128 stages=4 is_worthwhile=true
  - if: 48 < rows <= 256 and 512 < k <= 8192 and 6144 < n <= 24576
    use: case=large T=bf16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=64 stages=4 is_worthwhile=true
  - if: 256 < rows <= 768 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=bf16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=128 stages=4 is_worthwhile=true
  - if: 768 < rows <= 4096 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=bf16 tile_rows=128 tile_cols=64 own_rows=64 own_cols=32 depth=64 stages=4 is_worthwhile=true
  - if: 256 < rows <= 768 and 512 < k <= 8192 and 2048 < n <= 6144
    use: case=large T=bf16 tile_rows=128 tile_cols=64 own_rows=64 own_cols=32 depth=64 stages=4 is_worthwhile=true
  - if: 8 < rows <= 256 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=f16 tile_rows=32 tile_cols=32 own_rows=16 own_cols=16 depth=128 stages=4 is_worthwhile=true
  - if: 8 < rows <= 48 and 512 < k <= 8192 and 2048 < n <= 24576
    use: case=large T=f16 tile_rows=32 tile_cols=32 own_rows=16 own_cols=16 depth=128 stages=4 is_worthwhile=true
  - if: 48 < rows <= 256 and 512 < k <= 8192 and 2048 < n <= 6144
    use: case=large T=f16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=128 stages=4 is_worthwhile=true
  - if: 48 < rows <= 256 and 512 < k <= 8192 and 6144 < n <= 24576
    use: case=large T=f16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=64 stages=4 is_worthwhile=true
  - if: 256 < rows <= 768 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=f16 tile_rows=64 tile_cols=64 own_rows=32 own_cols=32 depth=128 stages=4 is_worthwhile=true
  - if: 768 < rows <= 4096 and 512 < k <= 8192 and 512 < n <= 2048
    use: case=large T=f16 tile_rows=128 tile_cols=64 own_rows=64 own_cols=32 depth=64 stages=4 is_worthwhile=true
  - if: 256 < rows <= 768 and 512 < k <= 8192 and 2048 < n <= 6144
    use: case=large T=f16 tile_rows=128 tile_cols=64 own_rows=64 own_cols=32 depth=64 stages=4 is_worthwhile=true
