"""How often this machine's hooks gave each note to an agent."""

import contextlib
import json
import re
from collections import Counter

from memory.briefing.ledger import FOLDER, LEDGER_FILE
from memory.notes.store import Store

_LOADED = rb'"id": ("(?:[^"\\\n]|\\.)*"), "action": "loaded"'
"""Most of a ledger's lines tell of what was withheld, so they are not parsed."""


def delivery_counts(store: Store) -> Counter[str]:
    """By id, from the ledgers that are still kept. A line in a briefing counts too."""
    quoted_ids: Counter[bytes] = Counter()
    for ledger in store.state_path(FOLDER, create=False).glob(f"*/{LEDGER_FILE}"):
        with contextlib.suppress(OSError):
            quoted_ids.update(re.findall(_LOADED, ledger.read_bytes()))
    counts: Counter[str] = Counter()
    for quoted_id, count in quoted_ids.items():
        with contextlib.suppress(ValueError):
            counts[json.loads(quoted_id)] = count
    return counts
