"""The branch that a clone shares: fetching it and pushing to it."""

import os
import re
from typing import Self

from memory.errors import HalflifeError
from memory.git import GitFailed
from memory.sync.git_locks import recording_locks
from memory.sync.repository import Repository
from memory.text import shell_word

_LOST_RACE = re.compile(
    r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|stale info"
)
"""What git prints when a push fails because someone else pushed first."""


class Remote:
    """The branch `ref` on the remote called `name`."""

    def __init__(self, repository: Repository, name: str, ref: str) -> None:
        self.repository = repository
        self.name = name
        self.ref = ref
        self.branch = ref.removeprefix("refs/heads/")
        self.tracking_ref = f"refs/remotes/{name}/{self.branch}"
        self._has_terminal = any(map(os.isatty, (0, 1, 2)))

    @classmethod
    def for_current_branch(cls, repository: Repository) -> Self | None:
        """The branch's upstream, or else the same branch on `origin` or on the only remote."""
        remotes = repository.try_output("remote").split()
        branch = repository.branch.removeprefix("refs/heads/")
        upstream_remote = repository.try_output("config", f"branch.{branch}.remote")
        upstream_ref = repository.try_output("config", f"branch.{branch}.merge")
        if upstream_remote in remotes and upstream_ref:
            return cls(repository, upstream_remote, upstream_ref)
        if not remotes:
            return None
        if len(remotes) > 1 and "origin" not in remotes:
            raise HalflifeError(
                "no_upstream",
                f"{branch} has no upstream, and there are several remotes. Choose one with "
                f"`git push --set-upstream REMOTE {shell_word(branch)}`.",
            )
        name = "origin" if "origin" in remotes else remotes[0]
        return cls(repository, name, repository.branch)

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    @property
    def pull_arguments(self) -> str:
        """The remote and the branch, quoted for a `git pull` command line."""
        return f"{shell_word(self.name)} {shell_word(self.branch)}"

    def fetch(self) -> str:
        """Fetch the branch and return its tip, which is empty if the remote has no such branch."""
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        refspec = f"+{self.ref}:{self.tracking_ref}"
        for tries_left in (2, 1, 0):
            try:
                self._git("fetch", *options, "--", self.name, refspec)
                break
            except GitFailed as error:
                if "couldn't find remote ref" in error.output:
                    return ""
                # Retry if another worktree, or an editor, fetched at the same moment.
                if "cannot lock ref" not in error.output or not tries_left:
                    raise self._failure("fetched", error) from None
        return self.repository.resolve(self.tracking_ref)

    def push(self, commit: str, tip: str) -> bool:
        """Move the branch from `tip` to `commit`, never by force.

        Returns False if someone else pushed first.
        """
        try:
            self._git("push", "--no-follow-tags", "--", self.name, f"{commit}:{self.ref}")
        except GitFailed as error:
            if _LOST_RACE.search(error.output) and self.fetch() != tip:
                return False
            raise self._failure("pushed", error) from None
        return True

    def other_branches(self) -> list[str]:
        """The remote's branches besides this one, or none if they cannot be listed."""
        arguments = ("ls-remote", "--heads", "--", self.name)
        result = self.repository.run(*arguments, terminal=self._has_terminal)
        # Each line holds a commit and then a ref.
        refs = os.fsdecode(result.stdout).split()[1::2]
        return [ref.removeprefix("refs/heads/") for ref in refs if ref != self.ref]

    def _git(self, command: str, *arguments: str) -> None:
        with recording_locks(self.repository, self.tracking_ref):
            self.repository.output(command, "--quiet", *arguments, terminal=self._has_terminal)

    def _failure(self, verb: str, error: GitFailed) -> HalflifeError:
        return HalflifeError(
            "remote",
            f"{self} could not be {verb}. Your notes are as they were; mend what git reports, "
            f"then sync again.\n{error.output}",
        )
