"""The changes that `check` is asked about, read from git."""

import os
from pathlib import Path

from memory.anchors.presence import contents, is_binary
from memory.errors import HalflifeError
from memory.git import Git, GitFailed
from memory.patches import DIFF_OPTIONS, FileChange, Line, read_patch
from memory.project import repository_of


def since(checkout: Path, revision: str) -> list[FileChange]:
    """How the working tree, new files included, differs from a revision. A range is just that."""
    git = _git_in(checkout)
    if not revision.strip():
        raise HalflifeError("usage", "The revision is empty. Name one, such as origin/main.")
    try:
        patch = git.output("diff", *DIFF_OPTIONS, "--end-of-options", revision, "--")
    except GitFailed as error:
        raise HalflifeError(
            "not_found",
            f"Git cannot compare with `{revision}` in {checkout}. Check the name, and in a "
            f"shallow clone fetch it first.\n{error.output}",
        ) from None
    if ".." in revision:
        return read_patch(patch)
    untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    return [*read_patch(patch), *(_new_file(checkout, path) for path in untracked)]


def staged(checkout: Path) -> list[FileChange]:
    # In a git hook, this names the index of the commit that is being made, as by `commit -a`.
    commit_index = os.environ.get("GIT_INDEX_FILE")
    index = checkout / commit_index if commit_index else None
    return read_patch(_git_in(checkout).output("diff", *DIFF_OPTIONS, "--cached", index=index))


def _git_in(checkout: Path) -> Git:
    if repository_of(checkout) is None:
        message = f"{checkout} is not in a git repository. Pipe a patch into `check --diff -`."
        raise HalflifeError("no_repository", message)
    return Git(checkout)


def _new_file(checkout: Path, path: str) -> FileChange:
    data = contents(checkout, path)
    lines = [] if is_binary(data) else os.fsdecode(data).split("\n")
    return FileChange("", path, [Line(*numbered) for numbered in enumerate(lines, 1)], [])
