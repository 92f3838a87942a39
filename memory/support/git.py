"""Running git. Every git process that Halflife starts is started here."""

import os
import re
import subprocess
import time
from functools import cached_property
from pathlib import Path

from memory.errors import HalflifeError

MIN_VERSION_FOR_SYNC = (2, 38)
"""Sync needs `git hook run`, and is not known to work with an older git than this."""
_TIMEOUT_SECONDS = 600
_LOCK_WAIT_SECONDS = 5.0

_SETTINGS = (
    "core.quotepath=off core.fsmonitor= submodule.recurse=false i18n.logOutputEncoding=UTF-8"
    " color.ui=never color.diff=never color.grep=never color.status=never"
    " log.showSignature=false log.follow=false log.showRoot=true diff.relative=false"
    " diff.suppressBlankEmpty=false grep.lineNumber=false grep.column=false grep.fullName=false"
)
"""These keep the user's configuration from changing what git does and prints."""
MAX_DIFFED_BYTES = 8 * 2**20
_PATCH_SETTINGS = f"diff.autoRefreshIndex=false core.bigFileThreshold={MAX_DIFFED_BYTES}"
"""Git is not to write its index, nor to read a data file into a patch."""
_PATCH_OPTIONS = (
    "--patch --unified=3 --find-renames --full-index --no-ext-diff --no-textconv"
    " --src-prefix=a/ --dst-prefix=b/ --submodule=short --ignore-submodules=dirty"
)
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
"""A partial clone would fetch what it lacks. An old git knows only the second variable."""

_OPERATION_MARKERS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer/todo": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
"""The entries in `.git` that show an operation to be paused, and its name."""


class GitFailed(HalflifeError):
    """A git command that failed. `output` is what git printed."""

    def __init__(self, command: str, folder: Path, output: str) -> None:
        super().__init__("git", f"`git {command}` failed in {folder}: {output}")
        self.output = output


class Git:
    """Runs git in one folder, with its messages in English.

    With `literal_paths`, a path that holds `*` or starts with `:` is only a path.
    """

    may_fetch = False

    def __init__(
        self, folder: Path, *, literal_paths: bool = True, timeout: float = _TIMEOUT_SECONDS
    ) -> None:
        self.folder = folder
        self.was_killed = False
        """Whether a signal ended one of the commands, which may have left a lock file behind."""
        self._literal_paths = literal_paths
        self._timeout = timeout

    def run(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, terminal: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        """Run one command. `index` is a file to use in place of the user's index.

        Git gets a session of its own, so that it finishes its step and removes its lock files
        even if this process is killed. Pass `terminal` where it may have to ask for a password,
        or runs the user's hooks.
        """
        environment = self._environment | ({} if self.may_fetch or terminal else _OFFLINE)
        try:
            process = subprocess.Popen(
                ["git", *_as_options(_SETTINGS), *arguments],
                cwd=self.folder,
                env=environment | ({"GIT_INDEX_FILE": str(index)} if index else {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=not terminal,
            )
        except OSError as error:
            message = f"git could not be run ({error.strerror}). Install it, or add it to PATH."
            raise HalflifeError("no_git", message) from None
        with process:
            try:
                stdout, stderr = process.communicate(stdin, self._timeout)
            except subprocess.TimeoutExpired:
                reason = f"no answer in {self._timeout} seconds."
                raise GitFailed(arguments[0], self.folder, reason) from None
            finally:
                process.terminate()
        if process.returncode < 0:
            self.was_killed = True
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def output(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, terminal: bool = False
    ) -> str:
        """Git's output, or `GitFailed`. It waits a little for a lock that another git holds."""
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            result = self.run(*arguments, stdin=stdin, index=index, terminal=terminal)
            if result.returncode == 0:
                return os.fsdecode(result.stdout).removesuffix("\n")
            complaint = (result.stderr + result.stdout).decode(errors="replace").strip()
            if ".lock': File exists" not in complaint or time.monotonic() > deadline:
                raise GitFailed(arguments[0], self.folder, complaint)
            time.sleep(0.05)

    def paths(self, *arguments: str, index: Path | None = None) -> list[str]:
        """The paths that a command lists. Its arguments must include `-z`."""
        return [path for path in self.output(*arguments, index=index).split("\0") if path]

    def patch(self, command: str, *arguments: str, index: Path | None = None) -> str:
        """The patch that `diff` or `log` writes, always in the same form."""
        options = (*_as_options(_PATCH_SETTINGS), command, *_PATCH_OPTIONS.split())
        return self.output(*options, *arguments, index=index)

    def try_bytes(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Git's output, or nothing if git is missing or fails. A store works without git."""
        try:
            result = self.run(*arguments, stdin=stdin)
        except HalflifeError:
            return b""
        return result.stdout if result.returncode == 0 else b""

    def try_output(self, *arguments: str) -> str:
        """As `try_bytes`, but as text and without the last line end."""
        return os.fsdecode(self.try_bytes(*arguments)).removesuffix("\n")

    def version(self) -> tuple[int, ...]:
        """Git's major and minor version."""
        return tuple(map(int, re.findall(r"\d+", self.output("version"))[:2]))

    def head(self) -> tuple[str, bool]:
        """The current commit, which is empty if there is none, and whether the clone is shallow."""
        state = self.output("rev-parse", "--is-shallow-repository", "--revs-only", "HEAD")
        is_shallow, _, commit = state.partition("\n")
        return commit, is_shallow == "true"

    @cached_property
    def git_folder(self) -> Path:
        return Path(self.output("rev-parse", "--absolute-git-dir"))

    @cached_property
    def branch(self) -> str:
        """The full name of the branch that HEAD was on when first asked. It is empty if none."""
        return self.try_output("symbolic-ref", "--quiet", "HEAD")

    @cached_property
    def sparse_paths(self) -> set[str]:
        """The tracked files that a sparse checkout leaves out."""
        entries = self.try_output("ls-files", "-z", "-t").split("\0")
        paths = (entry[2:] for entry in entries if entry.startswith("S "))
        return {path for path in paths if not os.path.lexists(f"{self.folder}/{path}")}

    def unfinished_work(self) -> HalflifeError | None:
        """The error to raise if a merge or the like is under way, or HEAD is on no branch."""
        for name, operation in _OPERATION_MARKERS.items():
            if (self.git_folder / name).exists():
                message = f"A {operation} is under way. Finish or abort it first."
                return HalflifeError("unfinished", message)
        if not self.branch:
            return HalflifeError("detached", "HEAD is not on a branch. Switch to one first.")
        if unmerged := self.paths("diff-files", "--name-only", "--diff-filter=U", "-z"):
            message = f"{unmerged[0]} has an unresolved conflict. Resolve it first."
            return HalflifeError("unfinished", message)
        return None

    def commit_files(self, paths: list[str], message: str) -> None:
        """Commit just these files. Whatever else is staged stays staged."""
        self.output("add", "--", *paths)
        self.output("commit", "--quiet", "--message", message, "--", *paths, terminal=True)

    @cached_property
    def _environment(self) -> dict[str, str]:
        environment = os.environ | {
            "LC_ALL": "C",
            "GIT_LITERAL_PATHSPECS": "1" if self._literal_paths else "0",
            "GIT_OPTIONAL_LOCKS": "0",
        }
        # Inside a git hook, this variable names the index of the commit that is being made.
        environment.pop("GIT_INDEX_FILE", None)
        environment.pop("GIT_DIFF_OPTS", None)
        return environment


def _as_options(settings: str) -> list[str]:
    return [word for setting in settings.split() for word in ("-c", setting)]
