"""When the lines of originals were written, as git knows it."""

import re
from collections.abc import Collection
from pathlib import Path

from memory.support.git import Git
from memory.support.project import repository_of

_MAX_NAMED_PATHS = 200
"""More files than this are named by their top folders, to keep git's command line short."""


class Ages:
    """Dates the files at `paths` below `top`. One that git does not know has its time on disk."""

    def __init__(self, top: Path, paths: Collection[str]) -> None:
        self._top = top
        self._git = Git(top, timeout=60)
        self._has_git = bool(paths and repository_of(top))
        self._committed_at = self._last_commits(paths) if self._has_git else {}

    def _last_commits(self, paths: Collection[str]) -> dict[str, int]:
        """The time of the last commit of each file that has not been changed since."""
        if len(paths) > _MAX_NAMED_PATHS:
            paths = {path.partition("/")[0] for path in paths}
        names = ("--name-only", "--no-renames", "--relative", "-z")
        log = self._git.try_output("log", "--format=%x01%at", *names, "--", *paths)
        times: dict[str, int] = {}
        for commit in log.split("\x01")[1:]:
            time, *changed = commit.split("\0")
            for path in changed:
                times.setdefault(path.lstrip("\n"), int(time))
        # Git would refresh its index. Without that, only `-G` leaves out what was merely touched.
        diff = ("-c", "diff.autoRefreshIndex=false", "diff", "-G.", "--no-textconv")
        for path in self._git.try_output(*diff, *names, "HEAD", "--", *paths).split("\0"):
            times.pop(path, None)
        return times

    def of_parts(self, path: str, parts: list[range]) -> list[float]:
        """When each of a file's parts was last written. A part is a range of line numbers."""
        whole = self._committed_at.get(path) or (self._top / path).stat().st_mtime
        if len(parts) < 2 or not self._has_git:
            return [whole] * len(parts)
        blame = self._git.try_output("blame", "--line-porcelain", "--no-textconv", "--", path)
        # Git dates a line that is not committed with the present moment.
        lines = [min(int(time), whole) for time in re.findall(r"(?m)^author-time (\d+)$", blame)]
        return [max(lines[part.start - 1 : part.stop - 1], default=whole) for part in parts]
