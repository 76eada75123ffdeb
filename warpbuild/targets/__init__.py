"""Processors and targets: what they are, how people spell them, and which runs where."""

from .target import VENDORS, Target, parse_target, parse_targets

__all__ = ["VENDORS", "Target", "parse_target", "parse_targets"]
