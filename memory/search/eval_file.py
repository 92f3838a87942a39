"""Reading a store's own evaluation file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from memory.decoding import decode_saved
from memory.errors import HalflifeError, Unreadable
from memory.files import require_inside
from memory.index.view import View
from memory.notes.schema import key_name
from memory.notes.store import EVAL_FILE
from memory.notes.yaml_reader import Node, read_yaml
from memory.search.eval import MEASURES, Case, Suite
from memory.text import suggestion

_MAX_BYTES = 2**20
_DEFAULT_K = 5
_DEFAULT_THRESHOLDS = {"recall": 1.0, "silence": 1.0}
_EXAMPLE = """
cases:
  - query: why did we drop Redis
    expect: [jobs-run-on-postgresql]
  - query: what is the capital of Peru
    expect: []"""


def read(view: View, file: str | os.PathLike[str] | None = None) -> Suite:
    store = view.catalog.store
    path = Path(file) if file else require_inside(store.root, store.knowledge / EVAL_FILE)
    if not path.exists():
        raise HalflifeError("not_found", f"There is no {path}. Write one like this:{_EXAMPLE}")
    with open(path, "rb") as opened:
        data = opened.read(_MAX_BYTES + 1)
    try:
        if len(data) > _MAX_BYTES:
            raise Unreadable(1, "the file is over 1 MiB. Split it.")
        root = read_yaml(decode_saved(data).split("\n"))[0]
        return _suite(view, root)
    except Unreadable as error:
        raise HalflifeError("bad_cases", f"{path}:{error.line}: {error.message}") from None


def _suite(view: View, root: Node | None) -> Suite:
    keys = _entries(root, ("k", "thresholds", "cases")) if root and root.value else {}
    has_cases = "cases" in keys and isinstance(keys["cases"].value, list) and keys["cases"].value
    if not has_cases:
        raise Unreadable(1, f"it lists no cases. Write them like this:{_EXAMPLE}")
    k = _DEFAULT_K
    if "k" in keys:
        if not re.fullmatch(r"0*[1-9][0-9]{0,3}", str(keys["k"].value).strip()):
            raise _error_at(keys["k"], "`k` must be a whole number from 1 to 9999.")
        k = int(keys["k"].value)
    threshold_nodes = _entries(keys["thresholds"], MEASURES) if "thresholds" in keys else {}
    thresholds = {name: _threshold(name, node) for name, node in threshold_nodes.items()}
    cases = [_case(view, node) for node in keys["cases"].children]
    return Suite(cases, k, thresholds or _DEFAULT_THRESHOLDS)


def _case(view: View, node: Node) -> Case:
    keys = _entries(node, ("query", "expect"))
    query = keys["query"].value if "query" in keys else None
    if not isinstance(query, str) or not query.strip() or "expect" not in keys:
        raise _error_at(
            node, "a case needs a `query` and an `expect`, which is [] to find nothing."
        )
    expect = keys["expect"]
    items = expect.children if isinstance(expect.value, list) else [expect]
    gains = {}
    for item in items:
        if not isinstance(item.value, str) or not item.value.strip():
            raise _error_at(item, "`expect` must list ids, or be [] to find nothing.")
        try:
            gains[view.find(item.value).id] = 1
        except HalflifeError as error:
            raise _error_at(item, error.message) from None
    return Case(query, gains)


def _threshold(name: str, node: Node) -> float:
    """Parse a number from 0 to 1, written like `0.9`, `0,9` or `90%`."""
    if match := re.fullmatch(r"([0-9]*[.,]?[0-9]+) ?(%?)", str(node.value).strip()):
        number, percent_sign = match.groups()
        threshold = float(number.replace(",", "."))
        if percent_sign:
            threshold /= 100
        if 0 <= threshold <= 1:
            return threshold
    raise _error_at(node, f"`{name}` must be a number from 0 to 1, such as 0.9.")


def _entries(node: Node, allowed: Sequence[str]) -> dict[str, Node]:
    """A mapping's values by key. A mistyped key is an error: it would switch off a check."""
    key_list = ", ".join(f"`{name}`" for name in allowed)
    if not isinstance(node.value, dict):
        raise _error_at(node, f"expected `key: value` lines here, with the keys {key_list}.")
    entries = {}
    for key, value in node.pairs:
        name = key_name(key.value)
        if name not in allowed:
            raise _error_at(
                key, f"unknown key `{name}`.{suggestion(name, allowed)} Use {key_list}."
            )
        if name in entries:
            raise _error_at(key, f"`{name}` is given twice. Remove one.")
        entries[name] = value
    return entries


def _error_at(node: Node, message: str) -> Unreadable:
    return Unreadable(node.start_line + 1, message)
