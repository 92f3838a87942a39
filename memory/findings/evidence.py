"""The slow checks, for stale notes and for conflicts, and `index`, which runs them ahead.

Their results are kept in the index, where every other command finds them.
"""

import json
import zlib
from collections import defaultdict

from memory.arrival import anchor_table
from memory.findings import conflicts
from memory.findings.stale_code import CodeCheck
from memory.index import stale_findings
from memory.index.indexer import IndexResult
from memory.index.vectors import Progress
from memory.index.view import View
from memory.notes.model import Note
from memory.workspace import Workspace

_STALE_CACHE = "stale cache"


def index_store(
    workspace: Workspace, *, rebuild: bool, progress: Progress | None = None, quiet: bool = False
) -> IndexResult:
    """Update the index, and prepare what hooks and `review` would be slow to work out.

    Unless `quiet`, it names the files that could not be read.
    """
    result = workspace.retriever.update(rebuild=rebuild, progress=progress)
    view = workspace.view_as_indexed(quiet=quiet)
    catalog, index = view.catalog, view.catalog.index
    index.run(lambda: anchor_table.update(catalog))
    update_stale(workspace, view)
    known_conflicts(view)
    if result.notes and (model := index.get("model")):
        skills = view.active("skill")
        version = f"{catalog.generation if skills else ''} {model}"
        index.cached_json("gate built", version, lambda: _build_gate(workspace, skills))
    return result


def _build_gate(workspace: Workspace, skills: list[Note]) -> None:
    """Embed the ordinary prompts and the skills' phrases, so that a hook does not have to."""
    from memory.arrival.skills import Triggers

    Triggers(workspace, skills)


def update_stale(workspace: Workspace, view: View) -> list[str]:
    """Find and save what is stale in this checkout, and return what could not be checked."""
    index = view.catalog.index
    checkout = workspace.settings.repository()
    cache = stale_findings.load(index, _STALE_CACHE).get(str(checkout), {})
    code_check = CodeCheck(workspace, view, checkout, cache)
    findings = defaultdict(list)
    for note, finding in code_check.findings():
        findings[note.id].append(vars(finding))
    stale_findings.save(index, _STALE_CACHE, checkout, cache)
    stale_findings.save(index, stale_findings.FINDINGS, checkout, findings)
    return code_check.blind_spots


def known_conflicts(view: View) -> list[list[str]]:
    """The conflicts among the active notes. They are found again only when some wording changes."""
    index = view.catalog.index
    view = View(view.catalog, view.today)  # What is kept must serve every caller.

    def notes() -> list[Note]:
        return [*view.active(), *(note for note in view.proposals() if note.arrives)]

    def checksum_of_wordings() -> str:
        wordings = [
            (note.id, note.title, note.body, note.applies_to, note.audience, note.projects)
            for note in notes()
        ]
        return str(zlib.crc32(json.dumps(wordings).encode()))

    checksum = index.cached_json("wordings", view.catalog.generation, checksum_of_wordings)
    return list(index.cached_json("conflicts", checksum, lambda: conflicts.find(notes())))
