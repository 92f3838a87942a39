"""The branch that a clone shares: fetching it and pushing to it."""

import os
import re
from typing import Self

from memory.errors import HalflifeError
from memory.git import GitFailed
from memory.sync.git_locks import taking_locks
from memory.sync.repository import Repository
from memory.text import shell_word

_RACE = re.compile(r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|stale info")


class Remote:
    def __init__(self, repository: Repository, name: str, ref: str) -> None:
        self.repository, self.name, self.ref = repository, name, ref
        self.branch = ref.removeprefix("refs/heads/")
        self.tracking = f"refs/remotes/{name}/{self.branch}"
        self._terminal = any(map(os.isatty, (0, 1, 2)))

    @classmethod
    def of(cls, repository: Repository) -> Self | None:
        """The branch's upstream, else its namesake on `origin` or on the only remote."""
        names = repository.try_output("remote").split()
        branch = repository.branch.removeprefix("refs/heads/")
        name, ref = (
            repository.try_output("config", f"branch.{branch}.{it}") for it in ("remote", "merge")
        )
        if name in names and ref:
            return cls(repository, name, ref)
        if len(names) > 1 and "origin" not in names:
            raise HalflifeError(
                "no_upstream",
                f"{branch} has no upstream, and there are several remotes. Choose one with "
                f"`git push --set-upstream REMOTE {shell_word(branch)}`.",
            )
        name = "origin" if "origin" in names else "".join(names)
        return cls(repository, name, repository.branch) if name else None

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    @property
    def words(self) -> str:
        """The arguments that name it to `git pull`."""
        return f"{shell_word(self.name)} {shell_word(self.branch)}"

    def fetch(self) -> str:
        """The branch's tip, or nothing if the remote has no such branch yet."""
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        for tries_left in (2, 1, 0):
            try:
                self._git("fetch", *options, "--", self.name, f"+{self.ref}:{self.tracking}")
                break
            except GitFailed as error:
                if "couldn't find remote ref" in error.output:
                    return ""
                # Another worktree, or an editor, fetched at the same moment.
                if "cannot lock ref" not in error.output or not tries_left:
                    raise self._failure("fetched", error) from None
        return self.repository.resolve(self.tracking)

    def push(self, commit: str, tip: str) -> bool:
        """Move the branch from `tip` to `commit`, never by force. False if someone was faster."""
        try:
            self._git("push", "--no-follow-tags", "--", self.name, f"{commit}:{self.ref}")
        except GitFailed as error:
            if _RACE.search(error.output) and self.fetch() != tip:
                return False
            raise self._failure("pushed", error) from None
        return True

    def other_branches(self) -> list[str]:
        """The remote's branches besides this one, or none if it does not say."""
        asked = ("ls-remote", "--heads", "--", self.name)
        refs = os.fsdecode(self.repository.run(*asked, terminal=self._terminal).stdout).split()
        return [it.removeprefix("refs/heads/") for it in refs[1::2] if it != self.ref]

    def _git(self, command: str, *arguments: str) -> None:
        with taking_locks(self.repository, self.tracking):
            self.repository.output(command, "--quiet", *arguments, terminal=self._terminal)

    def _failure(self, verb: str, error: GitFailed) -> HalflifeError:
        return HalflifeError(
            "remote",
            f"{self} could not be {verb}. Your notes are as they were; mend what git reports, "
            f"then sync again.\n{error.output}",
        )
