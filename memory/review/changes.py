"""The changes that `check` is asked about, read from git."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from memory.errors import HalflifeError
from memory.git import Git, GitFailed
from memory.patches import DIFF_OPTIONS, FileChange, read_patch
from memory.project import repository_of


def asked_for(checkout: Path, revision: str | None, patch: str | None) -> list[FileChange]:
    """The working tree against `revision`, or `patch`, or else what is staged."""
    if patch is not None and revision is not None:
        raise HalflifeError("usage", "Give a revision or a patch, and not both.")
    if patch is not None:
        return read_patch(patch)
    return _staged(checkout) if revision is None else _since(checkout, revision)


def _since(checkout: Path, revision: str) -> list[FileChange]:
    """How the working tree, new files included, differs from a revision. A range is just that."""
    git = _git_in(checkout)
    if not revision.strip():
        raise HalflifeError("usage", "The revision is empty. Name one, such as origin/main.")
    with tempfile.TemporaryDirectory() as scratch:
        index = None if ".." in revision else _index_with_new_files(git, Path(scratch, "index"))
        try:
            patch = git.output(
                "diff", *DIFF_OPTIONS, "--end-of-options", revision, "--", index=index
            )
        except GitFailed as error:
            raise HalflifeError(
                "not_found",
                f"Git cannot compare with `{revision}` in {checkout}. Check the name, and in a "
                f"shallow clone fetch it first.\n{error.output}",
            ) from None
    return read_patch(patch)


def _staged(checkout: Path) -> list[FileChange]:
    # In a git hook, this names the index of the commit that is being made, as by `commit -a`.
    commit_index = os.environ.get("GIT_INDEX_FILE")
    index = checkout / commit_index if commit_index else None
    return read_patch(_git_in(checkout).output("diff", *DIFF_OPTIONS, "--cached", index=index))


def _git_in(checkout: Path) -> Git:
    if repository_of(checkout) is None:
        message = f"{checkout} is not in a git repository. Pipe a patch into `check --diff -`."
        raise HalflifeError("no_repository", message)
    return Git(checkout)


def _index_with_new_files(git: Git, copy: Path) -> Path | None:
    """A copy of the index that has the untracked files too, so that git sees a plain `mv`."""
    untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    # A path that ends in a slash is a repository of its own.
    files = "".join(f"{path}\0" for path in untracked if not path.endswith("/"))
    if not files:
        return None
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(git.git_folder / "index", copy)
    options = ("--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
    git.output("-c", "core.splitIndex=false", "add", *options, stdin=os.fsencode(files), index=copy)
    return copy
