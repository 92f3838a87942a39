"""The slow part of a review, which `index` does ahead. Its results are kept in the index."""

import json
import zlib
from typing import Any

from memory.anchors import table
from memory.index.view import View
from memory.review import stale
from memory.workspace import Workspace


def gather_evidence(workspace: Workspace, view: View) -> None:
    """Afterwards every command has its labels, hooks have their anchors, and `review` is quick."""
    view.catalog.index.run(lambda: table.update(view.catalog))
    stale.update(workspace, view)
    known_conflicts(view)


def known_conflicts(view: View) -> list[list[str]]:
    """The conflicts among the active notes. They are found again only when some wording changes."""
    index = view.catalog.index

    def find() -> object:
        from memory.review import conflicts

        return conflicts.find(view.active())

    def find_if_reworded() -> Any:
        wordings = [
            (note.id, note.title, note.body, note.applies_to, note.audience)
            for note in view.active()
        ]
        checksum = str(zlib.crc32(json.dumps(wordings).encode()))
        return index.cached_json("conflicts 3 by wording", checksum, find)

    found: list[list[str]] = index.cached_json(
        "conflicts 3", view.catalog.generation, find_if_reworded
    )
    return found
