"""The JSON schema of targets.yaml. `python -m warpbuild.spec.schema` rewrites the committed one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec

from .model import ProjectKeys

__all__ = ["SCHEMA_FILE", "make_schema"]

SCHEMA_FILE = Path(__file__).with_name("targets.schema.json")


def make_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= _allow_single_values(msgspec.json.schema(ProjectKeys))
    return json.dumps(schema, indent=2) + "\n"


def _allow_single_values(node: Any) -> Any:
    """The reader takes `key: value` for `key: [value]`, so editors should too."""
    if isinstance(node, list):
        return [_allow_single_values(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _allow_single_values(value) for key, value in node.items()}
    if schema.get("type") == "array":
        single = schema["items"]["type"]
        schema["type"] = ["array", *([single] if isinstance(single, str) else single)]
    return schema


if __name__ == "__main__":
    SCHEMA_FILE.write_text(make_schema())
