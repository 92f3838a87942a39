"""What git knows of originals: when their lines were written, and whether it ignores them."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from memory.support.git import Git
from memory.support.project import repository_of

_MAX_NAMED_PATHS = 200
"""More files than this are named by their top folders, to keep git's command line short."""


class Ages:
    """For the files at `paths` below `top`. One that git does not know has its time on disk."""

    def __init__(self, top: Path, paths: Collection[str]) -> None:
        self._top = top
        self._git = Git(top, timeout=60)
        self._committed_at: dict[str, int] = {}
        self.ignored: set[str] = set()
        self._has_git = bool(paths and repository_of(top))
        if self._has_git:
            self._ask_git(paths)

    def _ask_git(self, paths: Collection[str]) -> None:
        listing = b"\0".join(os.fsencode(f"./{path}") for path in paths)
        ignored = Git(self._top, literal_paths=False).try_bytes(
            "check-ignore", "-z", "--stdin", stdin=listing
        )
        self.ignored = {path[2:] for path in os.fsdecode(ignored).split("\0")}
        if len(paths) > _MAX_NAMED_PATHS:
            paths = {path.partition("/")[0] for path in paths}
        names = ("--name-only", "--no-renames", "--relative", "-z")
        log = self._git.try_output("log", "--format=%x01%at", *names, "--", *paths)
        for commit in log.split("\x01")[1:]:
            time, *changed = commit.split("\0")
            for path in changed:
                self._committed_at.setdefault(path.lstrip("\n"), int(time))
        # Git would refresh its index. Without that, only `-G` leaves out what was merely touched.
        diff = ("-c", "diff.autoRefreshIndex=false", "diff", "-G.", "--no-textconv")
        for path in self._git.try_output(*diff, *names, "HEAD", "--", *paths).split("\0"):
            self._committed_at.pop(path, None)

    def of_file(self, path: str) -> float:
        return self._committed_at.get(path) or (self._top / path).stat().st_mtime

    def of_parts(self, path: str, parts: list[range]) -> list[float]:
        """When each of a file's parts was last written. A part is a range of line numbers."""
        whole = self.of_file(path)
        if len(parts) < 2 or not self._has_git:
            return [whole] * len(parts)
        blame = self._git.try_output("blame", "--line-porcelain", "--no-textconv", "--", path)
        # Git dates a line that is not committed with the present moment.
        lines = [min(int(time), whole) for time in re.findall(r"(?m)^author-time (\d+)$", blame)]
        return [max(lines[part.start - 1 : part.stop - 1], default=whole) for part in parts]
