"""Processors and targets: what they are, how people spell them, and which runs where."""

from .target import TARGET_NAMES, VENDORS, WARP_SIZES, Target, parse_target, parse_targets

__all__ = ["TARGET_NAMES", "VENDORS", "WARP_SIZES", "Target", "parse_target", "parse_targets"]
