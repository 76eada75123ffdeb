"""The C SDK: an archive that works wherever it is unpacked."""

from __future__ import annotations

from pathlib import Path

import msgspec
from packaging.version import Version

from ..base.generator import generate
from ..build.pipeline import Build
from .archives import make_tar_gz
from .metadata import Metadata

__all__ = ["make_sdk"]

_TEMPLATES = Path(__file__).with_name("templates")


def make_sdk(build: Build, distribution: str, metadata: Metadata) -> tuple[str, bytes]:
    """The file's name and content."""
    name, machine = build.manifest.name, build.manifest.machine
    release = Version(metadata.version).release

    def render(template: str) -> bytes:
        context = {"version": metadata.version, "numeric_version": ".".join(map(str, release))}
        text = generate(_TEMPLATES / template, name=name, release=(*release, 0)[:2], **context)
        return text.encode()

    files = {path: build.files[path] for path in (f"include/{name}.h", f"lib/lib{name}.so")}
    files[f"lib/cmake/{name}/{name}Config.cmake"] = render("config.cmake.j2")
    files[f"lib/cmake/{name}/{name}ConfigVersion.cmake"] = render("version.cmake.j2")
    files[f"lib/pkgconfig/{name}.pc"] = render("pkg-config.pc.j2")
    files |= {f"share/licenses/{name}/{file}": data for file, data in metadata.licenses.items()}
    manifest = msgspec.structs.replace(build.manifest, files=sorted(files))
    files[f"share/{name}/manifest.json"] = manifest.encode()

    stem = f"{distribution}-{metadata.version}-sdk-linux-{machine}"
    return f"{stem}.tar.gz", make_tar_gz({f"{stem}/{path}": files[path] for path in sorted(files)})
