import numpy as np

values = {"batch": [2], "heads": [1], "queries": [3], "p": [0.25], "seed": [7], "offset": [9]}


def _philox(key, count, offset):
    """The first `count` words. The key and the offset are below 2^32."""
    low = np.uint64(2**32 - 1)
    a = np.arange(-(-count // 4), dtype=np.uint64)
    b, c, d = 0 * a, 0 * a + np.uint64(offset), 0 * a
    for step in range(10):
        key_a, key_c = np.array([key + step * 0x9E3779B9, step * 0xBB67AE85], np.uint64) & low
        of_a, of_c = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = of_c >> 32 ^ b ^ key_a, of_c & low, of_a >> 32 ^ d ^ key_c, of_a & low
    return np.stack([a, b, c, d], -1).reshape(-1)[:count]


def reference(x, key_mask, time_mask, bias, p, seed, offset):
    powers = np.exp(x if bias is None else x + bias[:, None, None])
    if key_mask is not None:
        powers *= ~key_mask[:, None, None]
    if time_mask is not None:
        powers *= ~time_mask
    probs = powers / powers.sum(axis=3, keepdims=True).clip(min=1e-300)
    keep = (_philox(seed, x.size, offset).reshape(x.shape) >> 8) / 2**24 >= p
    return {"y": probs * keep / (1 - p), "probs": probs, "keep": keep}
