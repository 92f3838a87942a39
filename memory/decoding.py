"""Turning bytes into text.

`decode` is for text that is only read: logs, command output and captures. `read_saved_text` is for
notes, settings, and whatever becomes a note or is written back.
"""

import codecs
import json
import re
from typing import NamedTuple

STRAY_BYTES = "halflife-stray-bytes"
"""The name of an error handler that reads each invalid byte as Windows-1252."""

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)

# Windows-1252 can be valid UTF-8 by accident, as `ß“` is, but it does not come out as an accented
# Latin letter, a dash, a quotation mark, an emoji, or two such characters in a row.
_SIGN_OF_UTF_8 = "[\xa0-\u017f\u2010-\u27bf\U0001f000-\U0001ffff]|[^\0-\x7f\ufffd]{2}"


def _read_stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    text = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in stray)
    return text, error.end


codecs.register_error(STRAY_BYTES, _read_stray_bytes)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32 as text with `\\n` line ends. It never fails."""
    return _with_plain_line_ends(data.decode(json.detect_encoding(data), STRAY_BYTES))


class SavedText(NamedTuple):
    """A file's text with its own line ends, and how to write it back."""

    text: str
    encoding: str
    byte_order_mark: bytes = b""
    has_stray_bytes: bool = False


def read_saved_text(data: bytes) -> SavedText:
    """Read UTF-8, UTF-16 with or without a byte-order mark, or Windows-1252.

    Released stores hold notes in all of these, and an edit must keep a note's encoding. No library
    call reads them all without guessing from statistics, which misreads some valid UTF-8. Do not
    teach this function more encodings: `encoding_warning` asks people to save as UTF-8 instead.

    Raises UnicodeError only where the bytes contradict their own byte-order mark.
    """
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return SavedText(data[len(mark) :].decode(encoding), encoding, mark)
    head = data[:200]
    encodings = ["utf-8", "cp1252"]
    if head.count(0) > len(head) // 4:
        zeros_come_second = head[1::2].count(0) > head[::2].count(0)
        encodings.insert(0, "utf-16-le" if zeros_come_second else "utf-16-be")
    for encoding in encodings:
        if encoding == "cp1252" and re.search(_SIGN_OF_UTF_8, data.decode("utf-8", "replace")):
            return SavedText(data.decode("utf-8", STRAY_BYTES), "utf-8", has_stray_bytes=True)
        try:
            return SavedText(data.decode(encoding), encoding)
        except UnicodeError:
            continue
    return SavedText(data.decode("latin-1"), "latin-1")


def decode_saved(data: bytes) -> str:
    """The text that `read_saved_text` gives, with `\\n` line ends. It never fails."""
    try:
        return _with_plain_line_ends(read_saved_text(data).text)
    except UnicodeError:
        return decode(data)


def encoding_warning(data: bytes) -> str | None:
    """For a file that is not UTF-8, how it is read and what to do. Otherwise `None`."""
    try:
        saved = read_saved_text(data)
    except UnicodeError:
        return None  # Whoever reads the file reports this as an error.
    if saved.has_stray_bytes:
        how = "UTF-8, with its invalid bytes as Windows-1252"
    elif saved.encoding == "utf-8":
        return None
    else:
        how = {"cp1252": "Windows-1252", "latin-1": "Latin-1"}.get(saved.encoding, "UTF-16")
    return f"the file is not UTF-8, and was read as {how}. Check its text, and save it as UTF-8."


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
