from . import sum_squares

__all__ = ["l2_norm"]


def l2_norm(x):
    """The Euclidean length of each row."""
    return sum_squares(x) ** 0.5
