"""Cuts the device code that a kernel's body reaches out of the files under `sources`.

Those files also hold host code, which needs headers that are not there. So they are preprocessed
for the target, with an empty file for each header that is missing, and split into declarations by
matching brackets. The declarations that the body reaches take the files' place in the unit, each
under its own file and line.
"""

from .stage import cut

__all__ = ["cut"]
