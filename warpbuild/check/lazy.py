"""An attribute that is worked out when first read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

__all__ = ["Lazy"]

_Value = TypeVar("_Value")


class Lazy(Generic[_Value]):
    """As functools.cached_property, which is slow before Python 3.12 because it takes a lock."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
