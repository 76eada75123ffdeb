"""The JSON schema of targets.yaml. `python -m warpbuild.model.spec.schema` rewrites its file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec

from .keys import ProjectKeys

__all__ = ["SCHEMA_FILE", "make_schema"]

SCHEMA_FILE = Path(__file__).with_name("targets.schema.json")
_SCALARS = ["string", "number", "boolean"]


def make_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= _widen(msgspec.json.schema(ProjectKeys))
    return json.dumps(schema, indent=2) + "\n"


def _widen(node: Any) -> Any:
    """The reader takes any scalar as text, and a single value for a list. So should editors."""
    if isinstance(node, list):
        return [_widen(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _widen(value) for key, value in node.items()}
    if schema.get("type") == "string":
        schema["type"] = _SCALARS
    elif schema.get("type") == "array":
        schema["type"] = ["array", *_SCALARS]
    return schema


if __name__ == "__main__":
    SCHEMA_FILE.write_text(make_schema())
