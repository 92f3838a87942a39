"""`sync`: commit the store's files, integrate the remote, push.

A refusal leaves the files, git's index and the branch as they were. Its `code` gives the cause:
`conflict`, `unpushed_commits`, `needs_force`, `local_changes`, `bad_settings`, `unfinished` (a
merge or the like), `detached`, `ignored` (the knowledge folder), `hook`, `remote` or `git`.
`busy` means that a file kept changing while it was checked out, and the next sync carries on.
"""

import contextlib
import random
import shutil
import time
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.support.files import locked
from memory.support.text import one_line, plural
from memory.sync import checkout, git_locks, guards, trees, unshared
from memory.sync.checkout import PlannedCheckout
from memory.sync.conflict_advice import conflict_error
from memory.sync.merge_trees import Conflicts, merge_commits
from memory.sync.remote import Remote
from memory.sync.repository import Repository, TreeChange
from memory.workspace import Workspace

_MAX_PUSH_ATTEMPTS = 30


@dataclass(frozen=True)
class SyncResult:
    """What a sync did. Paths are relative to the repository's root.

    `remote` is `None` where there is none, and `commit` where the branch has no commit yet.
    `deleted` has the pushed paths that are now gone for others, without those that only moved.
    `left_out` has the notes and edits that stay in this clone, because git does not look at them.
    """

    remote: str | None
    commit: str | None
    committed: tuple[str, ...]
    pulled: tuple[str, ...]
    pushed: tuple[str, ...]
    deleted: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


def sync(workspace: Workspace, message: str | None, *, force: bool = False) -> SyncResult:
    repository = Repository(workspace.store)
    with locked(workspace.store.state_path("sync.lock"), timeout=300):
        if unfinished := repository.unfinished_work():
            raise unfinished
        remote = Remote.for_current_branch(repository)
        git_locks.clear_stale_locks(repository, remote.tracking_ref if remote else "")
        try:
            return _Sync(workspace, repository, remote, message, force).run()
        except Conflicts as error:
            raise conflict_error(repository, remote, error.by_path) from None
        finally:
            shutil.rmtree(repository.scratch.parent, ignore_errors=True)


class _Sync:
    """One run of `sync`.

    Throughout, `head` is the local branch's commit and `tip` is the remote branch's. Either is
    empty if there is no such commit yet.
    """

    def __init__(
        self,
        workspace: Workspace,
        repository: Repository,
        remote: Remote | None,
        message: str | None,
        force: bool,
    ) -> None:
        self.workspace = workspace
        self.repository = repository
        self.remote = remote
        self.message = message
        self.force = force
        self.flags = unshared.flagged(repository)

    def run(self) -> SyncResult:
        repository = self.repository
        tip = self._fetch()
        self._resume_checkout(tip)
        head = repository.resolve("HEAD")
        tip, unpushed = self._compare_histories(head, tip)
        snapshot, committed, left_out = self._snapshot(head)
        outgoing = tuple(sorted({*unpushed, *committed}))
        guards.refuse_conflict_markers(repository, outgoing)
        message = (self.message or "").strip() or self._default_message(committed)
        ours = repository.commit(snapshot, [head], message, final=True) if committed else head
        for attempt in range(_MAX_PUSH_ATTEMPTS):
            commit = self._integrate(head, ours, tip, message)
            published = repository.changes(tip or head, commit)
            guards.refuse_bad_settings(repository, published, snapshot)
            deleted = self._deletions(tip or head, published)
            planned = PlannedCheckout(repository.branch, head, snapshot, commit)
            if commit != head:
                checkout.refuse_overwrite(repository, planned, self.flags)
                checkout.write_journal(repository, planned)
            if self._push(commit, tip):
                break
            # Someone else pushed first. Back off for a random time, and merge their commit.
            time.sleep(random.uniform(0, min(1.0, 0.05 * 2**attempt)))
            tip, _ = self._compare_histories(head, self._fetch())
        else:
            raise HalflifeError(
                "busy", f"Others won {_MAX_PUSH_ATTEMPTS} races to push. Sync again."
            )
        if commit != head:
            checkout.check_out(repository, planned, self.flags)
        pulled = self._changed_paths(snapshot, commit)
        if not self.remote:
            return SyncResult(None, commit or None, committed, pulled, (), (), left_out)
        if commit and not tip:
            self._warn_of_new_branch(self.remote)
        pushed = tuple(change.path for change in published) if tip else outgoing
        remote = str(self.remote)
        return SyncResult(remote, commit or None, committed, pulled, pushed, deleted, left_out)

    def _compare_histories(self, head: str, tip: str) -> tuple[str, set[str]]:
        """Check the commits that a push would publish. Returns the tip and the paths they change.

        For a merge commit, only the paths that differ from all of its parents count.
        """
        remote = self.remote
        if not remote or self.repository.contains(tip, head):
            return tip, set()
        tip = remote.deepen(head, tip)
        if not self.force:
            guards.refuse_dropped_commits(remote, head, tip)
        if remote.is_cut_short(head, tip):
            raise HalflifeError(
                "remote",
                f"This clone is shallow, and {remote} does not supply the history that they share. "
                "Clone afresh, and copy your new notes there. Nothing was changed.",
            )
        published = tip or f"--remotes={remote.name}"
        show = ("--format=", "--name-only", "-z", "-c", "--root", "--no-renames", "--no-relative")
        log = ("log", "--no-show-signature", *show, head, "--not", published)
        paths = set(self.repository.paths(*log))
        guards.refuse_outside_store(self.repository, remote, paths)
        return tip, paths

    def _deletions(self, before: str, published: list[TreeChange]) -> tuple[str, ...]:
        """The paths that a push would delete for others. Too many of them need `force`."""
        if not self.remote:
            return ()
        moved = self.repository.moves(published)
        gone = [change.path for change in published if change.deleted]
        deleted = tuple(path for path in gone if path not in moved)
        if deleted and not self.force:
            guards.refuse_mass_deletion(self.repository, before, deleted)
        return deleted

    def _warn_of_new_branch(self, remote: Remote) -> None:
        """Warn that the push created a new branch beside the remote's existing ones.

        A clone on `master` whose team works on `main` would otherwise seem to be in sync.
        """
        if branches := remote.other_branches():
            self.workspace.warn(
                f"{remote.name} had no branch {remote.branch}, so it was created. Clones on "
                f"{one_line(', '.join(branches), 100)} see these notes only once it is merged."
            )

    def _changed_paths(self, old: str, new: str) -> tuple[str, ...]:
        return tuple(change.path for change in self.repository.changes(old, new))

    def _fetch(self) -> str:
        return self.remote.fetch() if self.remote else ""

    def _push(self, commit: str, tip: str) -> bool:
        """Push `commit` if there is anything to push. Returns False if someone pushed first."""
        if not self.remote or commit == tip:
            return True
        return self.remote.push(commit, tip)

    def _resume_checkout(self, tip: str) -> None:
        """Finish the checkout of a run that was killed after its push.

        A conflict is ignored here, because this run's own merge will report it.
        """
        unfinished = checkout.read_journal(self.repository)
        if unfinished and self.repository.contains(tip, unfinished.commit):
            with contextlib.suppress(Conflicts):
                checkout.check_out(self.repository, unfinished, self.flags)
        checkout.clear_journal(self.repository)

    def _snapshot(self, head: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        """The tree of `head` with the store's files, the paths that differ, and those left out."""
        repository = self.repository
        with self.workspace.store.lock():
            notes = self.workspace.store.scan().stamps
            snapshot = trees.snapshot(repository, head, self.flags)
        if repository.try_output("check-ignore", "--", repository.knowledge_path):
            message = f"Git ignores {repository.knowledge_path}, so new notes cannot be shared."
            raise HalflifeError("ignored", f"{message} Remove the rule from .gitignore.")
        left_out = unshared.left_out(repository, notes, snapshot.paths, self.flags, snapshot.tree)
        for reason, paths in left_out.items():
            self.workspace.warn(f"Not shared, {reason}: {one_line(', '.join(paths), 500)}")
        left_out_paths = tuple(sorted(path for paths in left_out.values() for path in paths))
        if snapshot.tree == repository.tree(head):
            return snapshot.tree, (), left_out_paths
        tree = trees.after_pre_commit_hook(repository, snapshot)
        return tree, self._changed_paths(head, tree), left_out_paths

    def _default_message(self, paths: tuple[str, ...]) -> str:
        subject = paths[0] if len(paths) == 1 else plural(len(paths), "file")
        return f"Update memory: {subject}\n\nSynced by {self.workspace.actor}."

    def _integrate(self, head: str, ours: str, tip: str, message: str) -> str:
        """The commit that holds both our changes and the remote's.

        It is a merge commit only if the user made commits of their own. Otherwise our changes are
        rebased onto `tip`.
        """
        repository = self.repository
        if repository.contains(ours, tip):
            return ours
        can_fast_forward = repository.contains(tip, head)
        if can_fast_forward and ours == head:
            return tip
        tree = merge_commits(repository, ours, tip)
        if not can_fast_forward:
            return repository.commit(tree, [ours, tip], f"Merge {self.remote}", final=True)
        if tree == repository.tree(tip):
            return tip
        return repository.commit(tree, [tip], message, final=True)
