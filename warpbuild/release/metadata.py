"""The wheel's metadata, checked as PyPI would check it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from ..base.errors import fail
from ..model.spec import Project
from ..model.spec.yaml_reader import read_text

__all__ = ["Metadata", "read_metadata"]

_LONGEST_SUMMARY = 512
_CONTENT_TYPES = {".md": "text/markdown", ".rst": "text/x-rst"}


@dataclass(frozen=True)
class Metadata:
    version: str  # normalised, as file names need it
    fields: tuple[tuple[str, str], ...]
    readme: str | None
    licenses: Mapping[str, bytes]  # by file name

    def encode(self, distribution: str, default_readme: str) -> bytes:
        fields = [("Metadata-Version", "2.4"), ("Name", distribution), ("Version", self.version)]
        head = "".join(f"{name}: {value}\n" for name, value in (*fields, *self.fields))
        return f"{head}\n{self.readme or default_readme}".encode()


def read_metadata(project: Project) -> Metadata:
    keys = project.keys.release
    if project.name.endswith("_"):
        raise fail("a wheel's name cannot end in _", project.name, "Rename the library.")
    fields = [("Summary", _summary(keys.description))] if keys.description else []
    if keys.homepage:
        fields.append(("Project-URL", f"Homepage, {_url(keys.homepage)}"))
    if keys.license:
        fields.append(("License-Expression", _license(keys.license)))
    licenses = _license_files(project)
    fields += [("License-File", name) for name in licenses]
    fields.append(("Requires-Python", ">=3.10"))
    fields += [("Requires-Dist", _requirement(text)) for text in keys.dependencies]
    readme = read_text(_find_file(project, keys.readme)) if keys.readme else None
    suffix = Path(keys.readme).suffix.lower() if keys.readme and readme else ".md"
    fields.append(("Description-Content-Type", _CONTENT_TYPES.get(suffix, "text/plain")))
    return Metadata(_version(project.version), tuple(fields), readme, licenses)


def _version(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        remedy = "Write one such as 1.2.0, 1.2.0rc1 or 1.2.0.dev3."
        raise fail(f"a wheel cannot have the version '{text}'", text, remedy) from None


def _summary(text: str) -> str:
    summary = " ".join(text.split())
    if len(summary) > _LONGEST_SUMMARY or not summary.isprintable():
        cause = f"the description must be at most {_LONGEST_SUMMARY} printable characters"
        raise fail(cause, text, "Keep it to a line, and put the rest in `readme`.")
    return summary


def _url(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text) or not text.isprintable():
        raise fail(f"{str(text)!r} is not a URL", text, "Write one that starts with https://.")
    return text


def _license(text: str) -> str:
    try:
        return canonicalize_license_expression(text)
    except InvalidLicenseExpression:
        remedy = "Write one such as MIT, Apache-2.0 OR MIT, or LicenseRef-Proprietary."
        raise fail(f"{str(text)!r} is not an SPDX licence expression", text, remedy) from None


def _requirement(text: str) -> str:
    try:
        requirement = str(Requirement(text))
    except InvalidRequirement:
        requirement = ""
    if not requirement or not requirement.isprintable():
        remedy = "Write one such as numpy>=1.26. Inside [...], quote one that holds a comma."
        raise fail(f"{str(text)!r} is not a requirement", text, remedy)
    return requirement


def _license_files(project: Project) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for text in project.keys.release.license_files:
        path = _find_file(project, text)
        if path.name in files or not re.fullmatch(r"(?!.*\.\.)\w[\w .+-]*", path.name):
            remedy = "Give each a name of its own, of letters, digits, dots and dashes."
            raise fail(f"{path.name!r} cannot name a licence file", text, remedy)
        files[path.name] = read_text(path).encode()
    return files


def _find_file(project: Project, text: str) -> Path:
    path = project.root / text
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        remedy = "Create it, or correct the path: it starts from the folder of this file."
        raise fail(f"there is no file '{text}'", text, remedy)
    return path
