# What layer_norm and layer_norm_mixed share.
args:
  x: in T[*rows, cols]
  weight: in restrict T[cols] = none
  bias: in restrict T[cols] = none
  eps: f32 = 1e-5
  y: out T[*rows, cols]
  mean: out f32[*rows]
  rstd: out f32[*rows]
  partial: scratch f32[rows, parts, 3]  # each part's Moments
extends: normalize.yaml
constants:
  held_vectors: 4
require: eps >= 0
let:
  whole_vectors: >-
    cols * sizeof(T) % 16 == 0
    and aligned(x, 16) and aligned(y, 16) and aligned(weight, 16) and aligned(bias, 16)
