"""`memory.toml`: the file that marks a store, and its optional settings."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from memory.errors import HalflifeError, Problem
from memory.locate import SETTINGS_FILE
from memory.support.files import require_inside
from memory.support.project import checkout_folder, project_folder
from memory.support.text import as_list, decode_saved, flag_in, suggestion

FILE_NAME = SETTINGS_FILE
FORMAT = 2
"""A store starts with format 1, and gets 2 with the first thing that version 0.1 would misread."""
MAX_BYTES = 64 * 1024
MAX_NUMBER = 1_000_000
BACKENDS = ("onnx", "sentence-transformers")

DEFAULTS: dict[str, Any] = {
    "format": 1,
    "paths.knowledge": "knowledge",
    "paths.index": "index",
    "paths.repository": ".",
    "sources": {},
    "stores.include": (),
    "model.name": "ibm-granite/granite-embedding-97m-multilingual-r2",
    "model.backend": "onnx",
    "layers.preferences.half_life": 30.0,
    "layers.preferences.schedule": "10 3 * * *",
    "layers.preferences.max_tokens": 1000,
    "layers.facts.half_life": 90.0,
    "layers.facts.handoff_half_life": 7.0,
    "layers.facts.schedule": "20 3 * * mon",
    "layers.facts.max_tokens": None,
    "layers.conventions.half_life": 365.0,
    "layers.conventions.schedule": "30 3 1 * *",
    "layers.conventions.max_tokens": None,
    "index.schedule": "0 4 * * *",
    "incidents.schedule": "0 8 * * *",
    "prune.commit": False,
    "prune.sync": False,
    "context.max_tokens": 2000,
    "hooks.spill": False,
    "hooks.spill_tokens": 2000,
    "hooks.goal_every": 4,
    "hooks.prompt_tokens": 800,
    "hooks.keep_days": 14,
    "hooks.block": {},
    "conversations.enabled": True,
    "conversations.nudge": True,
    "learn.with": "",
    "learn.share": False,
    "learn.max_tokens": 200_000,
}
"""Every setting and its default. A value must have the type of its default.

A default of `None` means no limit, and such a setting takes a whole number.
"""


_SOURCE_OPTIONS: dict[str, type] = {
    **dict.fromkeys(("type", "status", "owner"), str),
    **dict.fromkeys(("leave_to_harness", "allow_secrets"), bool),
    "tags": list,
    "map_status": dict,
}
"""What an entry of `[sources]` may hold. Each is the option of `import` with that name."""


SOURCE_CHOICES = {
    "type": ("lesson", "convention", "decision", "preference"),
    "status": ("accepted", "proposed"),
    "map_status": ("accepted", "proposed", "rejected", "superseded", "archived"),
}


class Layer(NamedTuple):
    half_life: float
    schedule: str
    max_tokens: int | None


@dataclass(frozen=True)
class Settings:
    """A store's settings. `settings["hooks.spill"]` reads any key of `DEFAULTS`."""

    root: Path
    values: Mapping[str, Any]
    warnings: tuple[Problem, ...] = ()
    mistake: str = ""
    """The wrong values in a file that was read with `forgiving`, and what stands in for each."""

    def __getitem__(self, key: str) -> Any:
        return self.values.get(key, DEFAULTS[key])

    def layer(self, name: str) -> Layer:
        return Layer(*(self[f"layers.{name}.{key}"] for key in Layer._fields))

    def repository(self, folder: Path | None = None) -> Path:
        """The checkout whose code the notes are held against, for a command run in `folder`.

        Cron runs in the store's own folder. There, `paths.repository` can name another checkout.
        """
        checkout = checkout_folder(self.root, folder or Path.cwd())
        if checkout != project_folder(self.root):
            return checkout
        named = self.root / os.path.expanduser(self["paths.repository"])
        return project_folder(Path(os.path.realpath(named)))

    @property
    def backend(self) -> str:
        return str(self["model.backend"])

    @property
    def model(self) -> str:
        """A hub name, or a folder's absolute path.

        The file may come from a stranger's repository, so only the user's own environment can
        name a folder outside the store.
        """
        if chosen := os.environ.get("MEMORY_MODEL"):
            return os.path.abspath(chosen) if os.path.isdir(chosen) else chosen
        name = str(self["model.name"])
        folder = self.root / name
        looks_like_hub_name = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)
        if looks_like_hub_name and not folder.exists():
            return name
        try:
            return str(require_inside(self.root, folder))
        except HalflifeError as error:
            raise HalflifeError(
                error.code,
                f"{self.root / FILE_NAME}: `model.name` leads outside the store. "
                "To use a model folder elsewhere, set MEMORY_MODEL to its path.",
            ) from None


def load_settings(root: Path, *, forgiving: bool = False) -> Settings:
    path = require_inside(root, root / FILE_NAME)
    with open(path, "rb") as file:
        return parse_settings(root, file.read(MAX_BYTES + 1), forgiving=forgiving)


def parse_settings(root: Path, data: bytes, *, forgiving: bool = False) -> Settings:
    """If `forgiving`, a wrong value gives way to its default, except in `paths.knowledge`."""
    path = root / FILE_NAME
    if len(data) > MAX_BYTES:
        raise _invalid(path, "it is over 64 KiB. Remove what is not a setting.")
    try:
        written = dict(_flatten(tomllib.loads(decode_saved(data))))
    except (ValueError, RecursionError) as error:
        raise _invalid(path, f"{error}. Mend it; text values need straight quotes.") from None
    # A newer format may have changed what the other keys mean, so it is looked at first.
    file_format = _checked_value(path, "format", written.get("format", 1))
    if file_format > FORMAT:
        raise HalflifeError(
            "newer_format",
            f"{path} has format {file_format}, and this Halflife reads format {FORMAT}. "
            "Upgrade halflife-memory. Nothing was changed.",
        )
    values, warnings, mistakes = {}, [], []
    for key, value in written.items():
        if key not in DEFAULTS:
            message = f"unknown key `{key}` is ignored.{suggestion(key, DEFAULTS)}"
            warnings.append(Problem(FILE_NAME, None, "warning", message))
            continue
        try:
            values[key] = _checked_value(path, key, value)
        except HalflifeError as error:
            if not forgiving or key == "paths.knowledge":
                raise
            # Whoever wrote this key most likely meant to keep their conversations unread.
            values[key] = False if key == "conversations.enabled" else DEFAULTS[key]
            mistakes.append(f"{error} Meanwhile, it is {json.dumps(values[key])}.")
    return Settings(root, values, tuple(warnings), " ".join(mistakes))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting in nested tables under its dotted name, such as `hooks.keep_days`."""
    for written, value in table.items():
        key = prefix + re.sub(r"[- ]", "_", written.strip().lower())
        if isinstance(value, dict) and key not in DEFAULTS:
            yield from _flatten(value, key + ".")
        else:
            yield key, value


def _checked_value(path: Path, key: str, value: object) -> Any:
    """Convert a setting's value to the type of its default, or raise an error that says how."""
    default = DEFAULTS[key]
    text = str(value).strip()
    if key == "sources":
        return _checked_sources(path, value)
    if isinstance(default, tuple):
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(map(_is_line, items)):
            return tuple(items)
        wanted = 'a list of paths, such as ["../conventions"]'
    elif isinstance(default, dict):
        if isinstance(value, list):
            value = dict.fromkeys(map(str, value), "")
        if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
            return value
        wanted = 'a table of `name = "reason"`'
    elif isinstance(default, bool):
        if (flag := flag_in(text)) is not None:
            return flag
        wanted = "true or false"
    elif key == "model.backend":
        backend = text.lower().replace("_", "-")
        if backend in BACKENDS:
            return backend
        wanted = " or ".join(f'"{name}"' for name in BACKENDS)
    elif isinstance(default, str):
        if isinstance(value, str) and (text or not default) and text.isprintable():
            return text
        wanted = f'one line of text, such as "{default}"'
    else:
        number = positive_number(text)
        if number is not None and isinstance(default, float):
            return number
        if number is not None and number.is_integer():
            return int(number)
        kind = "number" if isinstance(default, float) else "whole number"
        wanted = f"a {kind} above 0 and at most {MAX_NUMBER}"
    raise _invalid(path, f"`{key}` is {value!r}. Make it {wanted}.")


def _is_line(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and value.isprintable()


def _checked_sources(path: Path, value: object) -> dict[str, dict[str, Any]]:
    sources = {str(name): {} for name in value} if isinstance(value, list) else value
    example = 'Write each as `"docs/adr" = {}`, or with options: `{ owner = "platform" }`.'
    if not isinstance(sources, dict):
        raise _invalid(path, f"`sources` is {value!r}. {example}")
    for name, options in sources.items():
        if not _is_line(name) or not isinstance(options, dict):
            raise _invalid(path, f"the source {name!r} is {options!r}. {example}")
        for option, given in options.items():
            items = [*given.values()] if isinstance(given, dict) else given
            has_lines = not isinstance(items, list) or all(map(_is_line, items))
            choices = SOURCE_CHOICES.get(option)
            is_chosen = not choices or all(item in choices for item in as_list(items))
            if not (isinstance(given, _SOURCE_OPTIONS.get(option, ())) and has_lines and is_chosen):
                hint = f" Use one of: {', '.join(choices)}." if choices else f" {example}"
                raise _invalid(path, f"the source {name!r} cannot have {option} = {given!r}.{hint}")
    return sources


def positive_number(text: str) -> float | None:
    """Read a number as people type it: `30`, `30d` or `30 days`. It is `None` if out of range."""
    match = re.fullmatch(r"\+?(\d+(?:\.\d+)?) ?(?:d|days?)?", text.lower())
    if not match:
        return None
    number = float(match[1])
    return number if 0 < number <= MAX_NUMBER else None


def _invalid(path: Path, message: str) -> HalflifeError:
    return HalflifeError("bad_settings", f"{path}: {message}")
