"""What `index` and `review` last found stale, kept so that any command can say so without git."""

import contextlib
import json
import os
import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memory.errors import Reason
from memory.index.catalog import Catalog
from memory.index.database import loads
from memory.notes.model import Record
from memory.notes.reviews import review_stamp
from memory.support.project import same_folder_in_main_checkout

_KEY = "stale findings 1"


class Finding(NamedTuple):
    """One thing that went from under a note, with what shows quickly whether that is still so."""

    detail: str
    command: str
    review_stamp: str
    quoted: str = ""
    """The note is mended once its text no longer has this."""
    path: str = ""
    """The file that went or lost the `name`. Another branch may still have it."""
    name: str = ""


Findings = dict[str, list[Finding]]
"""By the note's id."""


def save(catalog: Catalog, checkout: Path, findings: Findings) -> None:
    index = catalog.index

    def work() -> None:
        stored = loads(index.get(_KEY) or "{}")
        kept = {folder: found for folder, found in stored.items() if os.path.isdir(folder)}
        text = json.dumps(kept | {str(checkout): findings})
        if text != index.get(_KEY):
            with index.write():
                index.put(_KEY, text)

    index.run(work)


class StaleNotes:
    """The saved findings, as they hold for the checkout in which the caller works."""

    def __init__(self, catalog: Catalog, folder: Path | None) -> None:
        self._catalog = catalog
        self._folder = folder

    def reasons(self, record: Record) -> tuple[Reason, ...]:
        if record.id not in self._findings:
            return ()
        findings = (Finding(*fields) for fields in self._findings[record.id])
        return tuple(
            Reason("stale", finding.detail, finding.command)
            for finding in findings
            if self._still_holds(finding, record)
        )

    @cached_property
    def _checkout(self) -> Path:
        return self._catalog.store.settings.repository(self._folder)

    @cached_property
    def _findings(self) -> Findings:
        """A checkout that was never looked at gets the findings of its main one, or of cron's."""
        index, store = self._catalog.index, self._catalog.store
        by_checkout: dict[str, Findings] = index.run(lambda: loads(index.get(_KEY) or "{}"))
        if not any(by_checkout.values()):
            return {}
        main_checkout = same_folder_in_main_checkout(self._checkout)
        for checkout in (self._checkout, main_checkout, store.settings.repository(store.root)):
            if str(checkout) in by_checkout:
                return by_checkout[str(checkout)]
        return {}

    def _still_holds(self, finding: Finding, record: Record) -> bool:
        if finding.review_stamp != review_stamp(record):
            return False
        if finding.quoted and not _quotes(record, finding.quoted):
            return False
        if not finding.path:
            return True
        file = self._checkout / finding.path
        if finding.name and file.is_file():
            with contextlib.suppress(OSError):
                name, code = finding.name.encode(), file.read_bytes()
                return name not in code or not re.search(rb"\b%b\b" % re.escape(name), code)
        return not file.exists()


def _quotes(record: Record, text: str) -> bool:
    """Whether the note has `text`, and not only as a part of a longer name or path."""
    pieces = f"{record.title}\n{record.body}".replace("\\", "/").split(text)
    return any(
        not re.search(r"[\w-]/?\Z", before[-2:]) and not re.match(r"[\w-]", after)
        for before, after in pairwise(pieces)
    )
