"""Lays a template's header over the files that it extends."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import msgspec

from ...base.errors import Location, fail
from .keys import HeaderKeys
from .yaml_reader import EmptyList, read_text, read_yaml

__all__ = ["extend"]


def extend(header: HeaderKeys, template: Path) -> tuple[HeaderKeys, tuple[Path, ...]]:
    """Also returns the files that it read, the nearest first."""
    layers, paths = [header], [template]
    while name := layers[-1].extends:
        paths.append(_find_base(name, paths))
        layers.append(read_yaml(read_text(paths[-1]), paths[-1], HeaderKeys))
    merged = layers.pop()
    for layer in reversed(layers):
        merged = _over(layer, merged)
    return merged, tuple(paths[1:])


def _find_base(name: str, chain: list[Path]) -> Path:
    path = Path(os.path.normpath(chain[-1].parent / name))
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        remedy = "Name a YAML file of header keys, by its path from the folder of this file."
        raise fail(f"there is no file '{name}'", name, remedy)
    if name.endswith((".cu.j2", ".hip.j2")):
        remedy = "Move the shared keys into a YAML file, and extend that from both."
        raise fail(f"'{name}' is a template, which cannot be extended", name, remedy)
    for index, earlier in enumerate(chain):
        if path.samefile(earlier):
            cycle = " -> ".join(str(Location(link)) for link in (*chain[index:], earlier))
            raise fail(f"`extends` goes in a circle: {cycle}", name, "Remove one of these links.")
    return path


def _over(header: HeaderKeys, base: HeaderKeys) -> HeaderKeys:
    """Mappings are merged, one level deep."""
    merged: dict[str, Any] = {}
    for key, own in msgspec.structs.asdict(header).items():
        inherited = getattr(base, key)
        if isinstance(own, dict) and isinstance(inherited, dict):
            merged[key] = inherited | own
        else:
            merged[key] = own if own or isinstance(own, EmptyList) else inherited
    if header.launch:
        merged["launch"] = header.launch.over(base.launch)
    return HeaderKeys(**merged)
