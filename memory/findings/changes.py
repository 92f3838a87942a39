"""The change that `check --diff` is asked about. Reading it leaves git's index alone."""

import os
from collections.abc import Collection
from pathlib import Path

from memory.errors import HalflifeError
from memory.findings.gone import is_binary
from memory.support.git import MAX_DIFFED_BYTES, Git, GitFailed
from memory.support.globs import relative_path
from memory.support.patches import FileChange, Sides, contents, numbered, read_patch, split_patch
from memory.support.project import repository_of


class NewFile(FileChange):
    """A file on disk that counts as new. It is read each time, so that none stays in memory."""

    def __init__(self, folder: Path, path: str) -> None:
        super().__init__("", path)
        self._folder = folder

    @property
    def text(self) -> str:
        data = contents(self._folder, self.path, MAX_DIFFED_BYTES)
        return "" if is_binary(data) else os.fsdecode(data)

    def sides(self) -> Sides:
        return [], numbered(self.text)

    def _marked(self, sign: str) -> list[str]:
        return self.text.split("\n") if sign == "+" else []


def asked_for(
    checkout: Path, revision: str | None, patch: str | None, files: Collection[str]
) -> list[list[FileChange]]:
    """The change, and during a merge also the change against each of the other parents."""
    if patch is not None and revision is not None:
        raise HalflifeError("usage", "Give a revision or a patch, and not both.")
    if patch is not None:
        return [read_patch(patch)]
    if repository_of(checkout) is None:
        message = f"{checkout} is not in a git repository. Pipe a patch into `check --diff -`."
        raise HalflifeError("no_repository", message)
    git = Git(checkout)
    git.may_fetch = True  # A partial clone may lack the files of the base.
    start, end = (os.environ.get(f"PRE_COMMIT_{name}_REF") for name in ("FROM", "TO"))
    if revision is None and start and end:
        revision = f"{start}...{end}"
    if revision is not None and ".." in revision.removesuffix("..."):
        return [_diff(git, revision)]
    merged = os.fsdecode(contents(git.git_folder, "MERGE_HEAD")).split()
    if revision is None:
        own, *others = (_diff(git, parent, staged=True) for parent in ("", *merged))
        named = {relative_path(file, Path.cwd(), [checkout]) for file in files if not merged}
        unstaged = sorted(named - {change.path for change in own})
        return [[*own, *(NewFile(checkout, path) for path in unstaged)], *others]
    if not revision.strip():
        raise HalflifeError("usage", "The revision is empty. Name one, such as origin/main.")
    # A tree has no such commit, and a shallow clone may lack it.
    fork = git.try_output("merge-base", "--end-of-options", revision.removesuffix("..."), "HEAD")
    if not fork and revision.endswith("..."):
        return [_diff(git, revision)]
    untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    # A sandbox puts devices among these, and a folder is a repository of its own.
    new = [NewFile(checkout, path) for path in untracked if os.path.isfile(checkout / path)]
    return [[*_diff(git, base), *new] for base in (fork or revision, *merged)]


def _diff(git: Git, revision: str, *, staged: bool = False) -> list[FileChange]:
    # In a git hook, this names the index of the commit that is being made, as by `commit -a`.
    commit_index = os.environ.get("GIT_INDEX_FILE") if staged else None
    index = git.folder / commit_index if commit_index else None
    selection = [*["--cached"] * staged, "--end-of-options", *filter(None, [revision]), "--"]
    try:
        changes = split_patch(git.patch("diff", *selection, index=index))
        for place, change in enumerate(changes):
            # Git also calls a text file binary if its attributes say `-diff`.
            if "\nBinary files" in change.header and NewFile(git.folder, change.path).text:
                paths = filter(None, (change.old_path, change.path))
                as_text = git.patch("diff", "--text", *selection, *paths, index=index)
                changes[place] = split_patch(as_text)[0]
    except GitFailed as error:
        advice = "In a shallow clone fetch it first. A partial one must reach its remote."
        message = f"Git cannot compare with `{revision or 'HEAD'}` in {git.folder}. Check the name."
        raise HalflifeError("not_found", f"{message} {advice}\n{error.output}") from None
    return changes
