import numpy as np

values = {
    "n": [0, 1, 2, 40],
    "c": [1],
    "cm": [1],
    "h": [7, 30],
    "w": [7, 12],
    "kh": [3, 5, 7],
    "kw": [3, 5, 7],
    "stride_h": [1, 2],
    "stride_w": [1, 2],
    "padding_h": [0, 1],
    "padding_w": [0, 1, 3],
    "dilation_h": [1],
    "dilation_w": [1],
}


def reference(x, weight, bias, kh, kw, stride_h, stride_w, padding_h, padding_w):
    padded = np.pad(x, [(0, 0), (0, 0), (padding_h, padding_h), (padding_w, padding_w)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kh, kw), axis=(2, 3))
    y = np.einsum("ncijpq,cpq->ncij", windows[:, :, ::stride_h, ::stride_w], weight)
    return y if bias is None else y + bias[:, None, None]
