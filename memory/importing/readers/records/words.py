"""Looking wording up in the table of languages, and cutting it into clauses."""

import functools
import re
import unicodedata
from collections.abc import Container

from memory.importing.readers.records.languages import LANGUAGES

LINK = r"\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\((?:[^()]|\([^()]*\))*\)"
"""A wiki link or a markdown link."""
_UNREAD = r"~~.*?~~|(?<=\])\([^()]*\)|</?\w[^<>]*>|(?<!\w):[a-z_]+:|\(s\)"
"""Struck-out text, a link's address, an HTML tag, an emoji's code, and the end of "Owner(s)"."""
_LONGEST_PHRASE = 6
"""In words."""
_CLAUSE_END = r"[,;()（）、。—–→|\n]|[-=]>|\.(?=[*_]*(?:\s|$))|\s-+\s"


@functools.lru_cache(maxsize=1024)
def plain_words(wording: str) -> str:
    """`wording` without markup, numbers or the misspelling that adr-tools writes."""
    text = re.sub(_UNREAD, " ", unicodedata.normalize("NFKC", wording).lower())
    return " ".join(re.findall(r"[^\W\d_]+", text.replace("superced", "supersed")))


@functools.cache
def phrases(*keys: str) -> dict[str, str]:
    """The phrases of `keys` in all languages, each with the first of the keys that has it."""
    found: dict[str, str] = {}
    for key in keys:
        for language in LANGUAGES:
            for phrase in filter(None, language.get(key, "").split(", ")):
                found.setdefault(phrase, key)
    return found


def meaning(wording: str, *keys: str) -> str:
    """Which of `keys` the whole of `wording` names, even twice as in "Kontext / Context"."""
    table = phrases(*keys)
    if key := table.get(plain_words(wording)):
        return key
    parts = filter(None, map(plain_words, re.split(r"[/(（]", wording)))
    meanings = {table.get(part, "") for part in parts}
    return meanings.pop() if len(meanings) == 1 else ""


def opening_phrase(words: str, choices: Container[str]) -> str:
    """The longest of `choices` with which the plain `words` begin, or ""."""
    phrase = " ".join(words.split(" ", _LONGEST_PHRASE)[:_LONGEST_PHRASE])
    while phrase and phrase not in choices:
        phrase = phrase.rpartition(" ")[0]
    return phrase


def opens_with(words: str, *keys: str) -> bool:
    return bool(opening_phrase(words, phrases(*keys)))


def without_opening(words: str, *keys: str) -> str:
    """The plain `words` without all the phrases of `keys` with which they begin."""
    while phrase := opening_phrase(words, phrases(*keys)):
        words = words[len(phrase) :].lstrip()
    return words


def find_phrase(words: str, *keys: str) -> tuple[str, str, str] | None:
    """The first phrase of `keys` in the plain `words`: the words before, its key, those after."""
    match = _pattern(keys).search(words)
    if match is None:
        return None
    return words[: match.start()].strip(), phrases(*keys)[match[0]], words[match.end() :].strip()


@functools.cache
def _pattern(keys: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(phrases(*keys), key=len, reverse=True)
    return re.compile(
        "|".join(each if is_unspaced(each) else rf"\b{each}\b" for each in longest_first)
    )


def is_unspaced(words: str) -> bool:
    """Whether `words` end in a script that puts no space between words, as Japanese does."""
    return bool(words) and unicodedata.east_asian_width(words[-1]) == "W"


def clauses(text: str) -> list[str]:
    """`text` cut at punctuation, except inside links, and without what is struck out."""
    text = re.sub(r"~~.*?~~", "", text)
    found, start = [], 0
    for match in re.finditer(rf"(?P<link>{LINK})|{_CLAUSE_END}", text):
        if not match["link"]:
            found.append(text[start : match.start()])
            start = match.end()
    found.append(text[start:])
    return [clause.strip() for clause in found if re.search(r"[^\W_]", clause)]


def says_nothing(value: str) -> bool:
    """Whether a value is empty, a word such as "N/A", or a template's placeholder."""
    parts = clauses(value)
    if not parts or re.fullmatch(r"\{.*\}|<[^@]*>", value.strip()):
        return True
    is_placeholder = re.search(r"(?i)\b(?:x{3,}|n{3,}|y{3,})\b", parts[0])
    has_number = re.search(r"\d", parts[0])
    return bool(is_placeholder or (meaning(parts[0], "nothing") and not has_number))
