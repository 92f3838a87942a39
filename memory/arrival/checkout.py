"""The checkout in which an agent works: which files it has, and which names it defines."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from memory.support.git import Git

PROSE_SUFFIXES = (".md", ".mdx", ".mdc", ".rst", ".txt")
"""A symbol in such a file is only spoken of."""
_RECENT_COMMITS = 300
_BUSY_COMMITS = 9
_COMMON_FILES = 10
_MAX_CHANGED = 500
_GIT_SECONDS = 1.5
_KEYWORDS = "def|defp|func|function|fn|fun|class|type|struct|interface|enum|trait|module|const|var"
BEFORE_DEFINED_NAME = (
    rf"\b(?:{_KEYWORDS})\s+(?:\([^)]*\)\s*|self\.)?"  # The brackets hold a Go method's receiver.
    r"|^\s*(?:public|private|protected|static|void|async)\b[^=(]*\s"
    r"|^(?=\w+\s*(?::[^=]*)?=)"  # A constant at the top level of a file.
)


def name_parts(symbol: str) -> list[str]:
    """A symbol's name, after that of its class or module if it has one."""
    return re.split(r"\.|::|#", symbol)[-2:]


class Checkout:
    """Git is asked only when a note is about to be given. Without git, a checkout seems empty."""

    def __init__(self, folder: Path, *, git_seconds: float = _GIT_SECONDS) -> None:
        self.folder = folder
        self._git_seconds = git_seconds

    @cached_property
    def _listing(self) -> str:
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    @cached_property
    def paths(self) -> list[str]:
        """The files that git tracks or would add. A tracked one may have been deleted since."""
        return self._listing.split("\0")[:-1]

    @cached_property
    def _files(self) -> str:
        """The path of every file, each after a slash and before a null character."""
        return "/" + self._listing.replace("\0", "\0/")

    @cached_property
    def changed(self) -> list[str]:
        """The files that differ from the last commit, or are new."""
        status = self._git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in status.split("\0")[:-1]][:_MAX_CHANGED]

    def busy_files(self) -> list[str]:
        """The files that are edited all day."""
        options = (f"-{_RECENT_COMMITS}", "--no-merges", "--no-renames", "--format=", "--name-only")
        commits = Counter(self._git("log", *options, "-z").split("\0"))
        return [path for path, count in commits.items() if count >= _BUSY_COMMITS]

    def are_common(self, names: Collection[str]) -> bool:
        """Whether so many files have all these names that using them says little about the work."""
        patterns = [f"-e{name}" for name in names]
        files = self._git("grep", "-lIwFz", "--all-match", *patterns, "--", ":!*.md", ":!*.mdx")
        return files.count("\0") >= _COMMON_FILES

    def has_file(self, tail: str) -> bool:
        """Whether the path of some file ends in `tail`."""
        return f"/{tail}\0" in self._files

    def means_file(self, tail: str, path: str) -> bool:
        """Whether `tail` is all of `path`, or ends no other file's. `path` need not exist yet."""
        if tail == path:
            return True
        return f"/{tail}\0" not in f"\0{self._files}".replace(f"\0/{path}\0", "\0")

    def defines_any(self, symbols: Collection[str]) -> bool:
        """Whether the code defines one of these symbols, as opposed to using a library's.

        In `a.b`, `a` must be the checkout's too: a name that it defines, a folder or a file.
        """
        split_symbols = [name_parts(symbol) for symbol in symbols]
        if not split_symbols:
            return False
        patterns = sorted({f"-e{name}" for names in split_symbols for name in names})
        code = self._git("grep", "-hIwF", "--untracked", *patterns, "--", ":!*.md", ":!*.mdx")
        short_lines = "\n".join(line[:200] for line in code.split("\n"))
        defined = set(re.findall(rf"(?m)(?:{BEFORE_DEFINED_NAME})(\w+)", short_lines))
        for *owners, name in split_symbols:
            if name in defined and all(
                owner in defined or self._has_module(owner) for owner in owners
            ):
                return True
        return False

    def _has_module(self, name: str) -> bool:
        return f"/{name}/" in self._files or f"/{name}." in self._files

    def _git(self, *arguments: str) -> str:
        return Git(self.folder, literal_paths=False, timeout=self._git_seconds).try_output(
            *arguments
        )
