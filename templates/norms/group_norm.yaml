# What group_norm and group_norm_mixed share.
args:
  x: in T[n, c, s]
  groups: i64
  weight: in T[c] = none
  bias: in T[c] = none
  eps: f32 = 1e-5
  y: out T[n, c, s]
  mean: out f32[n, groups]
  rstd: out f32[n, groups]
  partial: scratch f32[rows, parts, 3]  # each part's Moments
extends: normalize.yaml
require:
  - groups > 0 and c % groups == 0
  - eps >= 0
let:
  channels: c // max(groups, 1)
  rows: n * groups
  cols: channels * s
  cut: min(max(s, 1), 1 << 30)
  per_cut: ceil_div(1 << 62, cut)
  whole_vectors: s * sizeof(T) % 16 == 0 and aligned(x, 16) and aligned(y, 16)
