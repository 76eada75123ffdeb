"""warpbuild init"""

from __future__ import annotations

import argparse
import shlex

from ..scaffold import write_scaffold

__all__ = ["run"]


def run(arguments: argparse.Namespace) -> int:
    name = write_scaffold(arguments.folder)
    print(f"Wrote the project {name}. To build, install and test it:\n")
    print(f"  cd {shlex.quote(str(arguments.folder))}\n  pip install '.[test]'\n  pytest")
    return 0
