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

ATTEMPTS = 30
_LISTED = 10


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
        repository.require_settled()
        remote = Remote.of(repository)
        git_locks.clear_stale_locks(repository, remote.tracking if remote else "")
        try:
            return _Sync(workspace, repository, remote, message).run()
        except trees.Conflicts as error:
            raise _conflict(repository, remote, error.found) from None
        finally:
            shutil.rmtree(repository.scratch.parent, ignore_errors=True)


class _Sync:
    def __init__(
        self,
        workspace: Workspace,
        repository: Repository,
        remote: Remote | None,
        message: str | None,
    ) -> None:
        self.workspace, self.repository, self.remote, self.message = (
            workspace,
            repository,
            remote,
            message,
        )

    def run(self) -> SyncResult:
        repository = self.repository
        tip = self._fetch()
        self._resume(tip)
        head = repository.resolve("HEAD")
        unpublished = self._unpublished(head, tip)
        self._refuse_foreign(unpublished)
        snapshot, committed = self._snapshot(head)
        outgoing = tuple(sorted({*unpublished, *committed}))
        self._refuse_markers(outgoing)
        message = (self.message or "").strip() or self._describe(committed)
        ours = repository.commit(snapshot, [head], message, final=True) if committed else head
        for attempt in range(ATTEMPTS):
            commit = self._integrate(head, ours, tip, message)
            planned = Checkout(repository.branch, head, snapshot, commit)
            if commit != head:
                checkout.require_room(repository, planned)
                checkout.announce(repository, planned)
            if self._push(commit, tip):
                break
            time.sleep(random.uniform(0, min(1.0, 0.05 * 2**attempt)))
            tip = self._fetch()
        else:
            raise HalflifeError("busy", f"Others won {ATTEMPTS} races to push. Sync again.")
        if commit != head:
            checkout.land(repository, planned)
        pulled = self._paths(snapshot, commit)
        if not self.remote:
            return SyncResult(None, commit or None, committed, pulled, ())
        if commit and not tip:
            self._warn_of_new_branch(self.remote)
        pushed = self._paths(tip, commit) if tip else outgoing
        return SyncResult(str(self.remote), commit or None, committed, pulled, pushed)

    def _warn_of_new_branch(self, remote: Remote) -> None:
        """A clone on `master` beside a team on `main` would otherwise seem to be in step."""
        if others := remote.other_branches():
            self.workspace.warn(
                f"{remote.name} had no branch {remote.branch}, so it was created. Clones on "
                f"{one_line(', '.join(others), 100)} see these notes only once it is merged."
            )

    def _paths(self, old: str, new: str) -> tuple[str, ...]:
        return tuple(change.path for change in self.repository.changes(old, new))

    def _fetch(self) -> str:
        return self.remote.fetch() if self.remote else ""

    def _push(self, commit: str, tip: str) -> bool:
        return not self.remote or commit == tip or self.remote.push(commit, tip)

    def _resume(self, tip: str) -> None:
        """Finish a run that was killed after its push. If that fails, the merge below says why."""
        unfinished = checkout.announced(self.repository)
        if unfinished and self.repository.contains(tip, unfinished.commit):
            with contextlib.suppress(trees.Conflicts):
                checkout.land(self.repository, unfinished)
        checkout.withdraw(self.repository)

    def _unpublished(self, head: str, tip: str) -> set[str]:
        """The paths in commits that a push would publish. A merge counts for what it added."""
        if not self.remote or not head:
            return set()
        published = tip or f"--remotes={self.remote.name}"
        show = ("--format=", "--name-only", "-z", "-c", "--root", "--no-renames", "--no-relative")
        log = ("log", "--no-show-signature", *show, head, "--not", published)
        return set(self.repository.paths(*log))

    def _refuse_foreign(self, paths: set[str]) -> None:
        if foreign := sorted(it for it in paths if not self.repository.owns(it)):
            raise HalflifeError(
                "unpushed_commits",
                f"Commits that are not on {self.remote} change files outside the store "
                f"({one_line(', '.join(foreign), 200)}), and syncing would publish them. "
                "Push them yourself, then sync again. Nothing was changed.",
            )

    def _refuse_markers(self, paths: tuple[str, ...]) -> None:
        """Git commits a half-settled conflict without a word, and no clone could read the note."""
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
        if repository.try_output("check-ignore", "--", repository.owned[1]):
            message = f"Git ignores {repository.owned[1]}, so new notes cannot be shared."
            raise HalflifeError("ignored", f"{message} Remove the rule from .gitignore.")
        tree = repository.output("write-tree", index=index)
        if tree == repository.tree(head):
            return tree, ()
        trees.check_with_hook(repository, index)
        # The hook may have staged corrections. Only those to the store's files are taken.
        staged = repository.changes(tree, repository.output("write-tree", index=index))
        if corrected := [it for it in staged if repository.owns(it.path)]:
            repository.output("read-tree", tree, index=index)
            repository.stage(index, corrected)
            tree = repository.output("write-tree", index=index)
        return tree, self._paths(head, tree)

    def _describe(self, paths: tuple[str, ...]) -> str:
        what = paths[0] if len(paths) == 1 else plural(len(paths), "file")
        return f"Update memory: {what}\n\nSynced by {self.workspace.actor}."

    def _integrate(self, head: str, ours: str, tip: str, message: str) -> str:
        """The commit that holds both sides. It is a merge only if the user made commits."""
        repository = self.repository
        if repository.contains(ours, tip):
            return ours
        behind = repository.contains(tip, head)
        if behind and ours == head:
            return tip
        tree = trees.merge(repository, ours, tip)
        if not behind:
            return repository.commit(tree, [ours, tip], f"Merge {self.remote}", final=True)
        if tree == repository.tree(tip):
            return tip
        return repository.commit(tree, [tip], message, final=True)


def _conflict(
    repository: Repository, remote: Remote | None, found: dict[str, str]
) -> HalflifeError:
    lines = [f"  {path}: {what}" for path, what in sorted(found.items())][:_LISTED]
    lines += [f"  and {len(found) - _LISTED} more"] if len(found) > _LISTED else []
    owned = " ".join(map(shell_word, repository.owned))
    memory = f"memory --store {shell_word(str(repository.root))}"
    # Git merges nothing while other changes are staged, or where two clones each began the store.
    pull = "git pull --no-rebase --autostash"
    if remote:
        related = repository.try_output("merge-base", "HEAD", remote.tracking)
        pull += f"{'' if related else ' --allow-unrelated-histories'} {remote.words}"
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
