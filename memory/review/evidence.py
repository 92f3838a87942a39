"""The slow part of a review, which `index` does ahead. Its results are kept in the index."""

import json
import zlib

from memory.anchors import table
from memory.index.view import View
from memory.review import stale
from memory.workspace import Workspace


def gather_evidence(workspace: Workspace, view: View) -> None:
    """Afterwards every command has its labels, hooks have their anchors, and `review` is quick."""
    catalog = view.catalog
    catalog.index.run(lambda: table.update(catalog))
    stale.update(workspace, view)
    # While no note changes, the conflicts need not even be loaded.
    catalog.index.cached_json(
        "conflict count", catalog.generation, lambda: len(known_conflicts(view))
    )


def known_conflicts(view: View) -> list[list[str]]:
    """The conflicts among the active notes. They are found again only when some wording changes."""
    index = view.catalog.index

    def checksum_of_wordings() -> str:
        wordings = [
            (note.id, note.title, note.body, note.applies_to, note.audience)
            for note in view.active()
        ]
        return str(zlib.crc32(json.dumps(wordings).encode()))

    def find() -> object:
        from memory.review import conflicts

        return conflicts.find(view.active())

    checksum = index.cached_json("wordings", view.catalog.generation, checksum_of_wordings)
    found: list[list[str]] = index.cached_json("conflicts 3 by wording", checksum, find)
    return found
