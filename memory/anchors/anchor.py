"""An anchor. It is apart from the code that finds one, which is slow to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Anchor:
    """Something exact that a note quotes. `kind` is `path`, `symbol` or `error`."""

    kind: str
    text: str
