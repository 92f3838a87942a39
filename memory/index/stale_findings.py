"""What `index` and `review` last found stale, kept so that any command can say so without git."""

import contextlib
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from memory.errors import Reason
from memory.index.catalog import Catalog
from memory.index.database import Index, loads
from memory.notes.model import Record
from memory.notes.standing import review_stamp
from memory.support.project import same_folder_in_main_checkout

FINDINGS = "stale findings"
"""The name under which the index keeps the fields of each finding, by checkout and note's id."""


@dataclass(frozen=True, kw_only=True)
class StaleReason(Reason):
    """Why a note is stale, with the evidence that shows quickly whether it still is."""

    kind: str = "stale"
    command: str
    review_stamp: str
    quoted: str = ""
    """The note is mended once its text no longer has this."""
    file: str = ""
    """The file that went or lost the `name`. Another branch may still have it."""
    name: str = ""


def load(index: Index, name: str) -> dict[str, Any]:
    """What was saved under `name`, by the folder of each checkout."""
    by_checkout: dict[str, Any] = index.run(lambda: loads(index.get(name) or "{}"))
    return by_checkout


def save(index: Index, name: str, checkout: Path, value: object) -> None:
    """Save one checkout's value under `name`, and drop those of checkouts that are gone."""

    def updated() -> str:
        kept = {folder: old for folder, old in load(index, name).items() if os.path.isdir(folder)}
        return json.dumps(kept | {str(checkout): value})

    def work() -> None:
        if updated() != index.get(name):
            with index.write():  # It is read again under the lock, so no other checkout's is lost.
                index.put(name, updated())

    index.run(work)


class StaleNotes:
    """The saved findings, as they hold for the checkout in which the caller works."""

    def __init__(self, catalog: Catalog, folder: Path | None) -> None:
        self._catalog = catalog
        self._folder = folder

    def reasons(self, record: Record) -> tuple[Reason, ...]:
        if record.id not in self._findings:
            return ()
        findings = (StaleReason(**fields) for fields in self._findings[record.id])
        return tuple(
            Reason(finding.kind, finding.detail, finding.command, choices=finding.choices)
            for finding in findings
            if self._still_holds(finding, record)
        )

    @cached_property
    def _checkout(self) -> Path:
        return self._catalog.store.settings.repository(self._folder)

    @cached_property
    def _findings(self) -> dict[str, list[dict[str, Any]]]:
        """This checkout's findings, or if it was never checked, its main checkout's or cron's."""
        store = self._catalog.store
        by_checkout = load(self._catalog.index, FINDINGS)
        if not any(by_checkout.values()):
            return {}
        main_checkout = same_folder_in_main_checkout(self._checkout)
        for checkout in (self._checkout, main_checkout, store.settings.repository(store.root)):
            if str(checkout) in by_checkout:
                return dict(by_checkout[str(checkout)])
        return {}

    def _still_holds(self, finding: StaleReason, record: Record) -> bool:
        if finding.review_stamp != review_stamp(record):
            return False
        if finding.quoted and not _quotes(record, finding.quoted):
            return False
        if not finding.file:
            return True
        file = self._checkout / finding.file
        if finding.name and file.is_file():
            with contextlib.suppress(OSError):
                name, code = finding.name.encode(), file.read_bytes()
                return name not in code or not re.search(rb"\b%b\b" % re.escape(name), code)
        return not file.exists()


def _quotes(record: Record, text: str) -> bool:
    """Whether the note has `text`, and not only as a part of a longer name or path."""
    pieces = f"{record.title}\n{record.body}".replace("\\", "/").split(text)
    return text in record.applies_to or any(
        not re.search(r"[\w-]/?\Z", before[-2:]) and not re.match(r"[\w-]", after)
        for before, after in pairwise(pieces)
    )
