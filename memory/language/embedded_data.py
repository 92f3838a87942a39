"""Data that is embedded in a text, such as a picture in base64. It has no words to search for."""

import re
from bisect import bisect_right
from itertools import accumulate

_MIN_BARE_LENGTH = 200
# A `data:` address, or long runs of base64's characters. Either may be wrapped over lines.
_WRAPPED = r"(?:\n[ \t]*+[A-Za-z0-9+/]{60,}+)*+"
_DATA = (
    rf"data:\w+/[\w.+-]+[;,][^\s)\"<>]{{40,}}+{_WRAPPED}"
    rf"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{60,}}+{_WRAPPED}=*"
)


class WithoutData:
    """A text with its embedded data left out, and the way back to places in the whole."""

    def __init__(self, whole: str) -> None:
        spans = [match.span() for match in re.finditer(_DATA, whole) if _is_data(match[0])]
        starts = [0, *(end for _, end in spans)]
        ends = [*(start for start, _ in spans), len(whole)]
        parts = [whole[start:end] for start, end in zip(starts, ends, strict=True)]
        self.text = "".join(parts)
        self._starts_in_whole = starts
        self._starts_in_text = list(accumulate(map(len, parts[:-1]), initial=0))

    def span_in_whole(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]`, which is not empty, lies in the whole."""
        return self._offset_in_whole(start), self._offset_in_whole(end - 1) + 1

    def _offset_in_whole(self, offset: int) -> int:
        part = bisect_right(self._starts_in_text, offset) - 1
        return self._starts_in_whole[part] + offset - self._starts_in_text[part]


def _is_data(run: str) -> bool:
    """Checksums, which have one letter case, and lists of long paths stay searchable."""
    if run.startswith("data:"):
        return True
    is_mixed = all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return len(run) >= _MIN_BARE_LENGTH and is_mixed and run.count("/") < len(run) / 20
