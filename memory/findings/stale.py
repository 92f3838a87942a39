"""Finding the stale notes. Only `index`, `review`, the report and the schedules do this work."""

import contextlib
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory.findings import stale_originals
from memory.findings.stale_code import CodeCheck
from memory.index import stale_findings
from memory.index.database import Index, loads
from memory.index.stale_findings import Finding, Findings
from memory.index.view import View
from memory.support.git import Git
from memory.support.project import repository_of
from memory.workspace import Workspace

_PREFIX = "stale 2:"
"""How the keys start under which the index keeps work for a checkout. Each ends in its folder."""


def update(workspace: Workspace, view: View) -> list[str]:
    """Find and save what is stale in this checkout, and return what could not be looked at."""
    index = workspace.catalog.index
    checkout = workspace.settings.repository()

    def check_code() -> object:
        _drop_removed_checkouts(index)
        with _cache(index, f"{_PREFIX}history:{checkout}") as cache:
            check = CodeCheck(workspace, view, checkout, cache)
            return [(note.id, finding) for note, finding in check.findings()], check.blind_spots

    state = f"{view.catalog.generation} {_checkout_state(checkout)}"
    by_code, blind_spots = index.cached_json(f"{_PREFIX}code:{checkout}", state, check_code)
    findings: Findings = defaultdict(list)
    with _cache(index, f"{_PREFIX}originals:{checkout}") as cache:
        for note, finding in stale_originals.find(workspace, view, cache):
            findings[note.id].append(finding)
    for note_id, fields in by_code:
        findings[note_id].append(Finding(*fields))
    stale_findings.save(workspace.catalog, checkout, findings)
    return list(blind_spots)


def _checkout_state(checkout: Path) -> str:
    """A text that changes with the commit, the depth of the clone, and any file that git sees."""
    if repository_of(checkout) is None:
        return "no git"
    git = Git(checkout)
    head = git.try_output("rev-parse", "--git-path", "shallow", "--revs-only", "HEAD")
    status = git.try_output("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    shallow_file, _, commit = head.partition("\n")
    stamps = []
    for path in (shallow_file, *(entry[3:] for entry in status.split("\0") if entry)):
        with contextlib.suppress(OSError):
            stamps.append(os.lstat(os.path.join(checkout, path)).st_ctime_ns)
    return f"{commit} {zlib.crc32(os.fsencode(f'{status} {stamps}'))}"


@contextlib.contextmanager
def _cache(index: Index, name: str) -> Iterator[dict[str, Any]]:
    """A JSON object that is kept in the index from one run to the next."""
    cache = index.run(lambda: loads(index.get(name) or "{}"))
    yield cache

    def save() -> None:
        text = json.dumps(cache)
        if text != index.get(name):
            with index.write():
                index.put(name, text)

    index.run(save)


def _drop_removed_checkouts(index: Index) -> None:
    with index.write() as db:
        rows = db.execute("select key from meta where key glob ?", (f"{_PREFIX}*",)).fetchall()
        for (name,) in rows:
            if not os.path.isdir(str(name).split(":", 2)[2]):
                db.execute("delete from meta where key = ?", (name,))
