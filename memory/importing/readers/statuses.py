"""Translating the words that originals use for a status into the statuses of notes."""

import re

_SYNONYMS = {
    "accepted": (
        *("accepted", "approved", "active", "adopted", "agreed", "decided", "implemented"),
        *("amended", "partly superseded", "partially superseded", "superseded in part"),
    ),
    "proposed": ("proposed", "pending", "draft", "in review", "under review", "on hold"),
    "rejected": ("rejected", "declined", "withdrawn", "abandoned"),
    "superseded": ("superseded", "replaced"),
    "archived": ("deprecated", "obsolete", "retired", "archived"),
}
_STATUS_OF = {word: status for status, words in _SYNONYMS.items() for word in words}
_LONGEST_FIRST = sorted(_STATUS_OF, key=len, reverse=True)


def plain_words(wording: str) -> str:
    """`wording` without markup, struck-out text or the misspelling that adr-tools writes."""
    text = re.sub(r"~~.*?~~", "", wording.lower()).replace("superced", "supersed")
    return " ".join(re.findall(r"[^\W\d_]+", text))


def status_for(wording: str) -> str | None:
    """The status that the first words of `wording` name, if any."""
    words = plain_words(wording) + " "
    for synonym in _LONGEST_FIRST:
        if words.startswith(f"{synonym} "):
            return _STATUS_OF[synonym]
    return None


def is_partial(wording: str) -> bool:
    """Whether `wording` says that only a part is superseded, so that the rest still holds."""
    return bool(re.match(r"part(ly|ially) supersed|supersed\w+ in part", plain_words(wording)))
