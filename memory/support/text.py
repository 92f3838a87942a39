"""Users' text: decoding it, comparing it, and keeping it harmless when it is shown."""

import codecs
import difflib
import json
import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from memory.errors import HalflifeError

COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"
"""What colours a terminal's text, or moves its cursor."""

# C0 and C1 controls except tab and newline, and the marks that reorder a line on screen.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
STRAY_BYTES = "halflife-stray-bytes"
"""The name of an error handler that reads each invalid byte as Windows-1252."""


def well_formed(text: str) -> str:
    """`text` without lone surrogates, which SQLite and tokenizers refuse."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """`text` with each character that could drive a terminal replaced by a visible mark."""
    return text if text.isprintable() else re.sub(_CONTROLS, "\ufffd", text)


def escape_controls(json_text: str) -> str:
    """Escape the controls that `json.dumps` lets through; the JSON value stays the same."""
    return re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", json_text)


def one_line(text: str, limit: int | None = None) -> str:
    """`text` with its white space collapsed, cut with an ellipsis at `limit` characters."""
    line = " ".join(text.split())
    if limit is None or len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…"


def fold(text: str) -> str:
    """The form in which names are compared: no letter case, one Unicode form, single spaces."""
    if text.isascii():
        return one_line(text.lower())
    return one_line(unicodedata.normalize("NFKC", well_formed(text)).casefold())


def as_list(texts: str | Iterable[str] | None) -> list[str]:
    """A caller's texts as a list. A single text is one item, and not a list of letters.

    Agents often give a whole list as one value, in JSON. That stands for its items.
    """
    items: list[str] = []
    for text in [texts] if isinstance(texts, str) else texts or ():
        listed = json_list(text)
        items += [text] if listed is None else listed
    return items


def json_list(text: object) -> list[str] | None:
    """The items of a JSON list of strings, or `None` if `text` is anything else."""
    if not isinstance(text, str) or not text.lstrip().startswith("["):
        return None
    try:
        items: list[str] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return items if all(isinstance(item, str) for item in items) else None


def shell_word(text: str) -> str:
    """`text` as one word of a command that someone may paste into a shell."""
    if re.fullmatch(r"[\w@%+=:,./-]+", text):
        return text
    return shlex.quote(text)


def id_word(note_id: str) -> str:
    """A note's id as one word of a command. With `./` before it, a dash starts no option."""
    return shell_word(f"./{note_id}" if note_id.startswith("-") else note_id)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def first_few(names: Sequence[str], limit: int) -> str:
    """The first `limit` names and a count of the others, as in "a, b and 3 more"."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A " Did you mean …?" for the choice that `word` most resembles, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0.7)
    return f" Did you mean `{close[0]}`?" if close else ""


def suggestion_or_choices(word: str, choices: Collection[str]) -> str:
    """The `suggestion` for `word` or, if nothing resembles it, all the choices."""
    return suggestion(word, choices) or f" Use one of: {', '.join(choices)}."


def clip(text: str, size: int, notice: str) -> str:
    """Cut `text` to `size` bytes. If anything is cut, `notice` becomes the last line.

    The cut is made at the end of a line, unless that would lose half of what fits, or more.
    """
    data = text.encode(errors="replace")
    if len(data) <= size:
        return data.decode()
    room = size - len(notice.encode()) - 1
    start = data[:room].decode(errors="ignore")
    whole_lines = start.rpartition("\n")[0]
    if len(whole_lines) > len(start) // 2:
        return f"{whole_lines}\n{notice}"
    return f"{start}\n{notice}"


def both_ends(text: str, limit: int) -> str:
    """`text`, without its middle if it is longer than `limit`. A line break marks the cut."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n{text[-half:]}"


def one_of(word: str, choices: Collection[str], what: str) -> str:
    """The choice that `word` names, in any letter case, singular or plural."""
    for choice in choices:
        if fold(word).removesuffix("s") == choice.removesuffix("s"):
            return choice
    hint = f"{suggestion(word, choices)} Use one of: {', '.join(choices)}."
    raise HalflifeError("usage", f"There is no {what} `{word}`.{hint}")


def flag_in(word: str) -> bool | None:
    """Whether a word says yes or no, as people type that. It is `None` if it says neither."""
    if word.lower() in ("true", "yes", "y", "on", "1"):
        return True
    if word.lower() in ("false", "no", "n", "off", "0"):
        return False
    return None


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items two sequences have in common at their start."""
    for position, (own, other) in enumerate(zip(first, second, strict=False)):
        if own != other:
            return position
    return min(len(first), len(second))


def _read_stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    text = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in stray)
    return text, error.end


codecs.register_error(STRAY_BYTES, _read_stray_bytes)


def decode(data: bytes) -> str:
    """A log or a command's output as text with `\\n` line ends. It may mix encodings."""
    return _with_plain_line_ends(data.decode(json.detect_encoding(data), STRAY_BYTES))


def saved_text(data: bytes) -> str:
    """A file that a person saved as UTF-8, UTF-16 or Windows-1252, with its own line ends."""
    if data.isascii() and b"\0" not in data:
        return data.decode()  # The library takes longer to import than a hook takes to run.
    from bs4.dammit import UnicodeDammit

    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def decode_saved(data: bytes) -> str:
    """`saved_text`, with `\\n` line ends."""
    return _with_plain_line_ends(saved_text(data))


def encoding_warning(data: bytes) -> str | None:
    """What to tell the person who saved a file, unless it is UTF-8."""
    if saved_text(data).encode() == data.removeprefix(codecs.BOM_UTF8):
        return None
    return (
        "the file is not UTF-8, and was read as UTF-16 or Windows-1252. "
        "Check its text, and save it as UTF-8."
    )


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
