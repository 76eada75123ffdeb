"""The rules: each turns facts into findings."""

from .judge import Launched, judge

__all__ = ["Launched", "judge"]
