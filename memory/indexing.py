"""`index`: all that is worked out ahead, so that hooks and `review` are quick. Cron runs it too."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memory.review.evidence import gather_evidence

if TYPE_CHECKING:
    from memory.index.indexer import IndexResult
    from memory.index.vectors import Progress
    from memory.workspace import Workspace


def index_store(
    workspace: Workspace, *, rebuild: bool, progress: Progress | None = None, quiet: bool = False
) -> IndexResult:
    """Unless `quiet`, it names the files that could not be read."""
    result = workspace.retriever.update(rebuild=rebuild, progress=progress)
    view = workspace.view_as_indexed(quiet=quiet)
    gather_evidence(workspace, view)

    catalog = workspace.catalog
    model = catalog.index.get("model")
    if model and result.notes:
        # A hook then finds the vectors of the ordinary prompts in the user's cache.
        catalog.index.cached_json("gate built", model, lambda: bool(workspace.retriever.gate))

    def embed_phrases() -> None:
        from memory.skills.match import embed_skill_phrases

        embed_skill_phrases(workspace)

    if view.active("skill"):
        catalog.index.cached_json("skills embedded", f"{catalog.generation} {model}", embed_phrases)
    return result
