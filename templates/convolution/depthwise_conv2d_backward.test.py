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


def reference(dy, x, weight, h, w, kh, kw, stride_h, stride_w, padding_h, padding_w):
    padded = np.pad(x, [(0, 0), (0, 0), (padding_h, padding_h), (padding_w, padding_w)])
    dpadded, dweight = np.zeros_like(padded), np.zeros_like(weight)
    oh, ow = dy.shape[2:]
    for p, q in np.ndindex(kh, kw):
        read = np.s_[..., p : p + oh * stride_h : stride_h, q : q + ow * stride_w : stride_w]
        dpadded[read] += dy * weight[:, p, q, None, None]
        dweight[:, p, q] = (dy * padded[read]).sum(axis=(0, 2, 3))
    dx = dpadded[..., padding_h : padding_h + h, padding_w : padding_w + w]
    return {"dx": dx, "dweight": dweight, "dbias": dy.sum(axis=(0, 2, 3))}
