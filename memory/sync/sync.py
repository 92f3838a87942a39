"""`sync`: commit the store's files, integrate the remote, push."""

import contextlib
import random
import shutil
import time
from dataclasses import dataclass

from memory.decoding import decode
from memory.errors import HalflifeError
from memory.files import locked
from memory.notes.markdown import conflict_line
from memory.sync import checkout, git_locks, trees
from memory.sync.checkout import Checkout
from memory.sync.merge_driver import is_merged_by_key
from memory.sync.remote import Remote
from memory.sync.repository import Repository
from memory.text import one_line, plural, shell_word
from memory.workspace import Workspace

_MAX_PUSH_ATTEMPTS = 30
_MAX_CONFLICTS_SHOWN = 10


@dataclass(frozen=True)
class SyncResult:
    """What a sync did. Paths are relative to the repository's root.

    `remote` is `None` where there is none, and `commit` where the branch has no commit yet.
    """

    remote: str | None
    commit: str | None
    committed: tuple[str, ...]
    pulled: tuple[str, ...]
    pushed: tuple[str, ...]


def sync(workspace: Workspace, message: str | None) -> SyncResult:
    repository = Repository(workspace.store)
    with locked(workspace.store.state_path("sync.lock"), timeout=300):
        repository.require_ready()
        remote = Remote.for_current_branch(repository)
        git_locks.clear_stale_locks(repository, remote.tracking_ref if remote else "")
        try:
            return _Sync(workspace, repository, remote, message).run()
        except trees.Conflicts as error:
            raise _conflict_error(repository, remote, error.by_path) from None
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
    ) -> None:
        self.workspace = workspace
        self.repository = repository
        self.remote = remote
        self.message = message

    def run(self) -> SyncResult:
        repository = self.repository
        tip = self._fetch()
        self._resume_checkout(tip)
        head = repository.resolve("HEAD")
        unpushed = self._unpushed_paths(head, tip)
        self._refuse_outside_store(unpushed)
        snapshot, committed = self._snapshot(head)
        outgoing = tuple(sorted({*unpushed, *committed}))
        self._refuse_conflict_markers(outgoing)
        message = (self.message or "").strip() or self._default_message(committed)
        ours = repository.commit(snapshot, [head], message, final=True) if committed else head
        for attempt in range(_MAX_PUSH_ATTEMPTS):
            commit = self._integrate(head, ours, tip, message)
            planned = Checkout(repository.branch, head, snapshot, commit)
            if commit != head:
                checkout.refuse_overwrite(repository, planned)
                checkout.write_journal(repository, planned)
            if self._push(commit, tip):
                break
            # Someone else pushed first. Back off for a random time, and merge their commit.
            time.sleep(random.uniform(0, min(1.0, 0.05 * 2**attempt)))
            tip = self._fetch()
        else:
            raise HalflifeError(
                "busy", f"Others won {_MAX_PUSH_ATTEMPTS} races to push. Sync again."
            )
        if commit != head:
            checkout.check_out(repository, planned)
        pulled = self._changed_paths(snapshot, commit)
        if not self.remote:
            return SyncResult(None, commit or None, committed, pulled, ())
        if commit and not tip:
            self._warn_of_new_branch(self.remote)
        pushed = self._changed_paths(tip, commit) if tip else outgoing
        return SyncResult(str(self.remote), commit or None, committed, pulled, pushed)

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
            with contextlib.suppress(trees.Conflicts):
                checkout.check_out(self.repository, unfinished)
        checkout.clear_journal(self.repository)

    def _unpushed_paths(self, head: str, tip: str) -> set[str]:
        """The paths changed by the commits that a push would publish.

        For a merge commit, only the paths that differ from all of its parents count.
        """
        if not self.remote or not head:
            return set()
        published = tip or f"--remotes={self.remote.name}"
        show = ("--format=", "--name-only", "-z", "-c", "--root", "--no-renames", "--no-relative")
        log = ("log", "--no-show-signature", *show, head, "--not", published)
        return set(self.repository.paths(*log))

    def _refuse_outside_store(self, paths: set[str]) -> None:
        if outside := sorted(path for path in paths if not self.repository.owns(path)):
            raise HalflifeError(
                "unpushed_commits",
                f"Commits that are not on {self.remote} change files outside the store "
                f"({one_line(', '.join(outside), 200)}), and syncing would publish them. "
                "Push them yourself, then sync again. Nothing was changed.",
            )

    def _refuse_conflict_markers(self, paths: tuple[str, ...]) -> None:
        """Refuse a note with conflict markers. Git would commit it, and no clone could read it."""
        for path in paths:
            file = self.repository.folder / path
            is_note = is_merged_by_key(path) and file.is_file()
            if is_note and (line := conflict_line(decode(file.read_bytes()))):
                raise HalflifeError(
                    "unfinished",
                    f"{path}:{line} still has conflict markers. Keep one side, then sync again. "
                    "Nothing was changed.",
                )

    def _snapshot(self, head: str) -> tuple[str, tuple[str, ...]]:
        """The tree of `head` with the store's files as they are, and the paths that differ."""
        repository = self.repository
        with self.workspace.store.lock():
            index = trees.snapshot(repository, head)
        if repository.try_output("check-ignore", "--", repository.knowledge_path):
            message = f"Git ignores {repository.knowledge_path}, so new notes cannot be shared."
            raise HalflifeError("ignored", f"{message} Remove the rule from .gitignore.")
        tree = repository.output("write-tree", index=index)
        if tree == repository.tree(head):
            return tree, ()
        trees.run_pre_commit_hook(repository, index)
        # The hook may have staged corrections. Only those to the store's files are taken.
        staged = repository.changes(tree, repository.output("write-tree", index=index))
        if corrected := [change for change in staged if repository.owns(change.path)]:
            repository.output("read-tree", tree, index=index)
            repository.stage(index, corrected)
            tree = repository.output("write-tree", index=index)
        return tree, self._changed_paths(head, tree)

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
        tree = trees.merge(repository, ours, tip)
        if not can_fast_forward:
            return repository.commit(tree, [ours, tip], f"Merge {self.remote}", final=True)
        if tree == repository.tree(tip):
            return tip
        return repository.commit(tree, [tip], message, final=True)


def _conflict_error(
    repository: Repository, remote: Remote | None, conflicts: dict[str, str]
) -> HalflifeError:
    """The error that lists the conflicts, and the commands with which to resolve them."""
    shown = sorted(conflicts.items())[:_MAX_CONFLICTS_SHOWN]
    lines = [f"  {path}: {description}" for path, description in shown]
    if len(conflicts) > len(shown):
        lines.append(f"  and {len(conflicts) - len(shown)} more")
    owned = " ".join(map(shell_word, repository.owned_paths))
    memory = f"memory --store {shell_word(str(repository.store_root))}"
    # Without --autostash, git refuses to merge while other changes are staged.
    pull = "git pull --no-rebase --autostash"
    if remote:
        # Two clones that each created the store have no commit in common.
        if not repository.try_output("merge-base", "HEAD", remote.tracking_ref):
            pull += " --allow-unrelated-histories"
        pull += f" {remote.pull_arguments}"
    return HalflifeError(
        "conflict",
        "\n".join(
            [
                f"This clone and {remote} made different changes to:",
                *lines,
                f"Nothing here was changed. To settle it, in {repository.folder} run",
                f"  {memory} merge-driver --install",
                f"  git add -- {owned} && git commit -m Notes -- {owned}",
                f"  {pull}",
                "then keep one side of each marked conflict, and run",
                f"  git add -- {owned} && git commit --no-edit",
                f"  {memory} sync",
            ]
        ),
    )
