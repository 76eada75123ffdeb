"""The command line. Each command is a module with `run`, imported only when it is chosen."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

from ..base.errors import BuildError
from .arguments import make_parser

__all__ = ["main"]

_INTERRUPTED = 130


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a path's letters
    parser = make_parser()
    arguments = parser.parse_args(words)
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        status: int = importlib.import_module(f"{__name__}.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BuildError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"warpbuild: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
