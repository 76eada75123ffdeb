"""Finds the user's headers that a source may read.

NVRTC lists no dependencies, so they come from the text: every #include, whichever branch it is in.
The compiler is then shown copies of these files and no others. A header that the scan missed is
an error, and never a stale object.
"""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...base.errors import Location, fail
from ...base.paths import INCLUDE_DIR
from ...base.text import decode, encode

__all__ = ["Headers", "flags_as_source"]

_GAP = rb"(?:[ \t]|\\\r?\n|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/)*"
_DIRECTIVE = rb"#~(?:include(?:_next)?|import|embed)|__has_(?:include(?:_next)?|embed)~\("
# A name may also be a macro's value, or the argument of a macro that quotes it.
_INCLUDE = re.compile(
    (
        rb'(?:%s|#~define\b~\w+)~(?P<quote>["<])(?P<name>[^">\n]+)[">]'
        rb'|(?:%s)(?:~\w+\()+~"?(?P<argument>[^"()\s]+)' % (_DIRECTIVE, _DIRECTIVE)
    ).replace(b"~", _GAP)
)
_DEFINE = re.compile(rb"#%sdefine" % _GAP)
_EMBED = re.compile(rb"#%sembed|__has_embed" % _GAP)
_HEADER_FLAG = re.compile(
    r"-I|--?(include|imacros|isystem|iquote|idirafter|pre-include|system-include)"
    r"|@|--?(options-file|optf)"
)


def flags_as_source(flags: Iterable[str]) -> bytes:
    """Directives for the files that these name. Refuses flags that the scan cannot follow."""
    lines = []
    for flag in flags:
        if _HEADER_FLAG.match(flag):
            cause = f"the flag '{flag}' reads files whose changes the build would miss"
            raise fail(
                cause, flag, "List folders under `include_dirs`, and files under `includes`."
            )
        if match := re.fullmatch(r"""(?:-D)?\w+=(["<].*)""", flag):
            lines.append(f"#include {match[1]}\n")
        elif match := re.fullmatch(r"(?:--config=)?(.*\.cfg)|--config=(.*)", flag):
            lines.append(f'#include "{match[1] or match[2]}"\n')
    return os.fsencode("".join(lines))


class Headers:
    """Reads each file once, so that a whole build sees one version of it."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        self.absent: set[Path] = set()  # where a new file would be found
        self.absolute: set[Path] = set()  # included by a full path, so no copy stands in for it
        self._included: dict[tuple[Path, tuple[Path, ...]], list[Path]] = {}

    def reachable(self, text: bytes, folder: Path, include_dirs: Sequence[Path]) -> list[Path]:
        found: set[Path] = set()
        pending = list(self._direct(text, folder, include_dirs))
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                key = (path, tuple(include_dirs))
                if key not in self._included:
                    text = self.contents[path]
                    self._included[key] = list(self._direct(text, path.parent, include_dirs, path))
                pending += self._included[key]
        return sorted(found)

    def missing_from(self, text: bytes, folder: Path, include_dirs: Sequence[Path]) -> set[str]:
        """The names that these files include, and that some file may not find.

        Code that asks whether a header exists must get a true answer, so those are left out.
        """
        texts = [text, *(self.contents[p] for p in self.reachable(text, folder, include_dirs))]
        names = {
            match[0]: os.fsdecode(match["name"] or match["argument"])
            for one in texts
            for match in _INCLUDE.finditer(one)
            if not _DEFINE.match(match[0]) or b"." in match[0]
        }
        asked = {name for directive, name in names.items() if directive.startswith(b"__has")}
        return {name for name in names.values() if name not in asked or _is_supplied(name)}

    def _direct(
        self, text: bytes, folder: Path, include_dirs: Sequence[Path], file: Path | None = None
    ) -> Iterator[Path]:
        for match in {match[0]: match for match in _INCLUDE.finditer(text)}.values():
            name = os.fsdecode(match["name"] or match["argument"])
            bases = include_dirs if match["quote"] == b"<" else [folder, *include_dirs]
            paths = (Path(os.path.normpath(base / name)) for base in bases)
            is_data = bool(_EMBED.match(match[0]))
            found = [path for path in paths if self._read(path, is_data)]
            if found and ".." in name:
                line = text.count(b"\n", 0, match.start()) + 1
                at = Location(file, line) if file else None
                _refuse_leaving_a_link(name, bases, found[0], at)
            self.absolute.update(found if name.startswith("/") else [])
            yield from found

    def _read(self, path: Path, is_data: bool) -> bool:
        if path not in self.contents and path not in self.absent:
            if not os.path.isfile(path):  # noqa: PTH113 (never raises)
                self.absent.add(path)
                return False
            try:
                data = path.read_bytes()
                # A string in another encoding keeps its bytes.
                self.contents[path] = data if is_data else encode(decode(data, "surrogateescape"))
            except UnicodeError:
                raise fail("the header is no text", Location(path), "Save it as UTF-8.") from None
            except OSError as error:
                raise fail(f"cannot read the header: {error.strerror}", Location(path)) from None
        return path in self.contents


def _is_supplied(name: str) -> bool:
    return any(os.path.isfile(folder / name) for folder in INCLUDE_DIR.glob("compat/*"))  # noqa: PTH113


def _refuse_leaving_a_link(
    name: str, bases: Sequence[Path], copied: Path, at: Location | None
) -> None:
    """From a linked folder `..` leads to the real one's parent, but the copy has no links."""
    meant = next(filter(os.path.isfile, (base / name for base in bases)), copied)
    if not filecmp.cmp(meant, copied, shallow=False):
        cause = f"'{name}' leaves a linked folder, so it means either {meant.resolve()} or {copied}"
        raise fail(cause, at, "Name the real folder in `include_dirs` or `includes`, not the link.")
