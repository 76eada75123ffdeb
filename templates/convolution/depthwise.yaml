# What the depthwise convolution and its backward share: the output's size, and the rules.
includes: [direct.cuh, outlet.cuh, sliding.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  threads: 128
  columns: 4  # that a thread takes side by side
  stage_room: 32768 // sizeof(T)  # in elements; see outlet.cuh
let:
  reach_h: dilation_h * (kh - 1) + 1
  reach_w: dilation_w * (kw - 1) + 1
  oh: max((h + 2 * padding_h - reach_h) // max(stride_h, 1) + 1, 0)
  ow: max((w + 2 * padding_w - reach_w) // max(stride_w, 1) + 1, 0)
  multiplier: cm // max(c, 1)
require:
  - cm == c * multiplier
  - min(kh, kw, stride_h, stride_w, dilation_h, dilation_w) >= 1
  - min(padding_h, padding_w) >= 0
  - reach_h <= h + 2 * padding_h and reach_w <= w + 2 * padding_w
  # Rows, columns and threads are numbered in 32 bits, and only offsets in 64.
  - max(h + 2 * padding_h, w + 2 * padding_w, kh * kw) < 1 << 30
  - max(stride_h, stride_w, dilation_h, dilation_w) < 1 << 24
