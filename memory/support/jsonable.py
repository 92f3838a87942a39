"""Results as JSON."""

import dataclasses
import json
import os
from collections.abc import Mapping
from datetime import date
from typing import Any

from memory.support.text import escape_controls


def jsonable(value: object) -> Any:
    """Plain data for a result: its `as_json()` if it has one, else its public dataclass fields."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "as_json"):
        return jsonable(value.as_json())
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: jsonable(getattr(value, name)) for name in names if name[0] != "_"}
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def dumps(value: object, indent: int | None = None) -> str:
    """JSON that keeps every script readable and is safe to print on a terminal."""
    return escape_controls(json.dumps(jsonable(value), ensure_ascii=False, indent=indent))
