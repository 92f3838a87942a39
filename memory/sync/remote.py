"""The branch that a clone shares: fetching it and pushing to it."""

import os
import re
from typing import Self

from memory.errors import HalflifeError
from memory.support.git import GitFailed
from memory.support.text import shell_word
from memory.sync.repository import Repository, recording_locks

_LOST_RACE = re.compile(
    r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|stale info"
)
"""What git prints when a push fails because someone else pushed first."""
_DEEPENING = ("--deepen=50", "--deepen=1000", "--unshallow")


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

    def fetch(self, *depth: str) -> str:
        """Fetch the branch and return its tip, which is empty if the remote has no such branch."""
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        refspec = f"+{self.ref}:{self.tracking_ref}"
        for tries_left in (2, 1, 0):
            try:
                self._git("fetch", *options, *depth, "--", self.name, refspec)
                break
            except GitFailed as error:
                if "couldn't find remote ref" in error.output:
                    return ""
                # Retry if another worktree, or an editor, fetched at the same moment.
                if "cannot lock ref" not in error.output or not tries_left:
                    raise self._failure("fetched", error) from None
        return self.repository.resolve(self.tracking_ref)

    def deepen(self, head: str, tip: str) -> str:
        """Fetch a shallow clone's history back to where it parts from `head`. Returns the tip."""
        for depth in _DEEPENING:
            if not self.is_cut_short(head, tip):
                break
            tip = self.fetch(depth)
        return tip

    def is_cut_short(self, head: str, tip: str) -> bool:
        """Whether a shallow clone lacks the parents of a commit that only one side has.

        Git then finds no merge base or too old a one, and deleted notes look like new ones.
        """
        repository = self.repository
        shallow_file = repository.folder / repository.output("rev-parse", "--git-path", "shallow")
        if not tip or not shallow_file.exists():
            return False
        one_sided = repository.output("rev-list", f"{head}...{tip}").split()
        return not set(shallow_file.read_text().split()).isdisjoint(one_sided)

    def dropped_commits(self, head: str, tip: str) -> list[str]:
        """The commits of `head` that were once on the branch and are no longer, newest first."""
        repository = self.repository
        # A deleted branch has lost nothing that was merged into another.
        others = (f"--exclude={self}", f"--exclude={self.name}/HEAD", f"--remotes={self.name}")
        published = (tip,) if tip else others
        unpublished = ("rev-list", "--topo-order", "--stdin", head, "--not", *published)
        former_tips = "".join(f"^{commit}\n" for commit in self._former_tips())
        own = set(repository.output(*unpublished, stdin=former_tips.encode()).split())
        return [commit for commit in repository.output(*unpublished).split() if commit not in own]

    def _former_tips(self) -> list[str]:
        """Every commit that the tracking ref has pointed to, as far as its reflog tells."""
        ref = self.tracking_ref
        logged = self.repository.try_output("rev-list", "--walk-reflogs", ref, "--").split()
        # Cloning writes no entry, so the first tip is known only as what the first entry replaced.
        first = self.repository.resolve(f"{ref}@{{{len(logged)}}}")
        return list(filter(None, {*logged, first, self.repository.resolve(ref)}))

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
            # `dropped_commits` needs the reflog, even where the user keeps none.
            self.repository.output(
                *("-c", "core.logAllRefUpdates=true", command, "--quiet", *arguments),
                terminal=self._has_terminal,
            )

    def _failure(self, verb: str, error: GitFailed) -> HalflifeError:
        return HalflifeError(
            "remote",
            f"{self} could not be {verb}. Your notes are as they were; mend what git reports, "
            f"then sync again.\n{error.output}",
        )
