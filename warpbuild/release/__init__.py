"""Turns a project into wheels and C SDKs, for each profile and machine."""

from .publish import publish
from .stage import Release, make_release

__all__ = ["Release", "make_release", "publish"]
