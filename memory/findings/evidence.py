"""The slow part of a review, which `index` does ahead. Its results are kept in the index."""

import json
import zlib

from memory.arrival import anchor_table
from memory.findings import conflicts, stale
from memory.index.indexer import IndexResult
from memory.index.vectors import Progress
from memory.index.view import View
from memory.skills.match import embed_skill_phrases
from memory.workspace import Workspace


def gather_evidence(workspace: Workspace, view: View) -> None:
    """Afterwards every command has its labels, hooks have their anchors, and `review` is quick."""
    catalog = view.catalog
    catalog.index.run(lambda: anchor_table.update(catalog))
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
        return conflicts.find(view.active())

    checksum = index.cached_json("wordings", view.catalog.generation, checksum_of_wordings)
    found: list[list[str]] = index.cached_json("conflicts 3 by wording", checksum, find)
    return found


def index_store(
    workspace: Workspace, *, rebuild: bool, progress: Progress | None = None, quiet: bool = False
) -> IndexResult:
    """Unless `quiet`, it names the files that could not be read."""
    result = workspace.retriever.update(rebuild=rebuild, progress=progress)
    view = workspace.view_as_indexed(quiet=quiet)
    gather_evidence(workspace, view)

    catalog = workspace.catalog
    model = catalog.index.get("model")

    def embed_ordinary_prompts() -> None:
        from memory.arrival.gate import Gate

        Gate(workspace.retriever.embedder())

    if model and result.notes:
        # A hook then finds the vectors of the ordinary prompts in the user's cache.
        catalog.index.cached_json("gate built", model, embed_ordinary_prompts)

    def embed_phrases() -> None:
        embed_skill_phrases(workspace)

    if view.active("skill"):
        catalog.index.cached_json("skills embedded", f"{catalog.generation} {model}", embed_phrases)
    return result
