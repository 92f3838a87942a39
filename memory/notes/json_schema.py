"""The frontmatter as a JSON Schema, for editors and other tools."""

from typing import Any

from memory.notes import schema

_TEXT = {"type": "string"}
_LIST = {"type": "array", "items": _TEXT}
_SCHEMA_OF_KIND: dict[str, dict[str, Any]] = {
    "text": _TEXT,
    "type": {"enum": list(schema.TYPES)},
    "status": {"enum": list(schema.STATUSES)},
    "date": {"type": "string", "format": "date"},
    "flag": {"type": "boolean"},
    "days": {"type": "number", "exclusiveMinimum": 0},
    "list": _LIST,
    **{
        name: {
            "type": "object",
            "properties": {kind: {"anyOf": [_TEXT, _LIST]} for kind in kinds},
            "additionalProperties": False,
        }
        for name, kinds in schema.GLOB_KINDS.items()
    },
    "history": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": dict.fromkeys(schema.EVENT_KEYS, _TEXT),
            "required": ["at", "action"],
        },
    },
}


def json_schema() -> dict[str, Any]:
    """The schema of frontmatter as commands write it. The reader also takes looser spellings."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Halflife note frontmatter",
        "type": "object",
        "properties": {
            name: {"description": key.meaning} | _SCHEMA_OF_KIND[key.kind]
            for name, key in schema.KEYS.items()
        },
        "allOf": [
            {
                "if": {"properties": {"type": {"const": note_type}}, "required": ["type"]},
                "then": {"required": list(keys)},
            }
            for note_type, keys in schema.REQUIRED.items()
        ],
    }
