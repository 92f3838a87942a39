"""`sync`: commit the store's files, integrate the remote, push.

A refusal leaves the files, git's index and the branch as they were. Its `code` gives the cause:
`conflict`, `unpushed_commits`, `needs_force`, `local_changes`, `bad_settings`, `unfinished` (a
merge or the like), `detached`, `ignored` (the knowledge folder), `hook`, `remote` or `git`.
`busy` means that a file kept changing while it was checked out, and the next sync carries on.
"""

import random
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.lifecycle.prune import MASS_ARCHIVE_COUNT, MASS_ARCHIVE_SHARE
from memory.notes import conflict_markers, ids
from memory.notes.markdown import conflict_line
from memory.notes.store import Store
from memory.settings import parse_settings
from memory.support.files import locked
from memory.support.text import decode, one_line, plural, shell_word
from memory.sync import checkout
from memory.sync.checkout import PlannedCheckout
from memory.sync.merge_trees import Conflicts, merge_commits
from memory.sync.remote import Remote
from memory.sync.repository import (
    Repository,
    TreeChange,
    clear_stale_locks,
    is_merged_by_key,
    left_in_former_folders,
)
from memory.sync.snapshot import after_pre_commit_hook, left_out_by_reason, take_snapshot
from memory.workspace import Workspace

_MAX_PUSH_ATTEMPTS = 30
_MAX_CONFLICTS_SHOWN = 10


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
    with locked(workspace.store.state_path("sync.lock"), timeout=300):
        repository = Repository(workspace.store)
        if unfinished := repository.unfinished_work():
            raise unfinished
        remote = Remote.for_current_branch(repository)
        clear_stale_locks(repository, remote.tracking_ref if remote else "")
        try:
            result = _Sync(workspace, repository, remote, message, force).run()
        except Conflicts as error:
            raise _conflict_error(repository, remote, error.by_path) from None
        finally:
            shutil.rmtree(repository.scratch.parent, ignore_errors=True)
    if stranded := one_line(", ".join(left_in_former_folders(workspace.store.root)), 500):
        advice = "Move them into the present one with `git mv`, commit and push"
        workspace.warn(
            f"Nothing reads these notes in a former knowledge folder. {advice}: {stranded}"
        )
    return result


@dataclass
class _Sync:
    """One run of `sync`.

    Throughout, `head` is the local branch's commit and `tip` is the remote branch's. Either is
    empty if there is no such commit yet.
    """

    workspace: Workspace
    repository: Repository
    remote: Remote | None
    message: str | None
    force: bool

    def run(self) -> SyncResult:
        repository = self.repository
        tip = self._fetch()
        checkout.resume(repository, tip)
        head = repository.resolve("HEAD")
        tip, unpushed = self._compare_histories(head, tip)
        snapshot, committed, left_out = self._snapshot(head)
        outgoing = tuple(sorted({*unpushed, *committed}))
        _refuse_conflict_markers(repository, outgoing)
        subject = committed[0] if len(committed) == 1 else plural(len(committed), "file")
        default_message = f"Update memory: {subject}\n\nSynced by {self.workspace.actor}."
        message = (self.message or "").strip() or default_message
        ours = repository.commit(snapshot, [head], message, final=True) if committed else head
        for attempt in range(_MAX_PUSH_ATTEMPTS):
            commit = self._integrate(head, ours, tip, message)
            published = repository.changes(tip or head, commit)
            _refuse_bad_settings(repository, published, snapshot)
            deleted = self._deletions(tip or head, published)
            planned = PlannedCheckout(repository.branch, head, snapshot, commit)
            if commit != head:
                checkout.refuse_overwrite(repository, planned)
                checkout.write_journal(repository, planned)
            if not self.remote or commit == tip or self.remote.push(commit, tip):
                break
            # Someone else pushed first. Back off for a random time, and merge their commit.
            time.sleep(random.uniform(0, min(1.0, 0.05 * 2**attempt)))
            tip, _ = self._compare_histories(head, self._fetch())
        else:
            message = f"Others won {_MAX_PUSH_ATTEMPTS} races to push. Sync again."
            raise HalflifeError("busy", message)
        if commit != head:
            checkout.check_out(repository, planned)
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
            _refuse_dropped_commits(remote, head, tip)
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
        if outside := sorted(path for path in paths if not self.repository.owns(path)):
            raise HalflifeError(
                "unpushed_commits",
                f"Commits that are not on {remote} change files outside the store "
                f"({one_line(', '.join(outside), 200)}), and syncing would publish them. "
                "Push them yourself, then sync again. Nothing was changed.",
            )
        return tip, paths

    def _deletions(self, before: str, published: list[TreeChange]) -> tuple[str, ...]:
        """The paths that a push would delete for others. Too many of them need `force`."""
        if not self.remote:
            return ()
        moved = self.repository.moves(published)
        gone = [change.path for change in published if change.deleted]
        deleted = tuple(path for path in gone if path not in moved)
        if deleted and not self.force:
            _refuse_mass_deletion(self.repository, before, deleted)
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

    def _snapshot(self, head: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        """The tree of `head` with the store's files, the paths that differ, and those left out."""
        repository = self.repository
        with self.workspace.store.lock():
            notes = self.workspace.store.scan().stamps
            snapshot = take_snapshot(repository, head)
        if repository.try_output("check-ignore", "--", repository.knowledge_path):
            message = f"Git ignores {repository.knowledge_path}, so new notes cannot be shared."
            raise HalflifeError("ignored", f"{message} Remove the rule from .gitignore.")
        left_out = left_out_by_reason(repository, notes, snapshot)
        for reason, paths in left_out.items():
            self.workspace.warn(f"Not shared, {reason}: {one_line(', '.join(paths), 500)}")
        left_out_paths = tuple(sorted(path for paths in left_out.values() for path in paths))
        if snapshot.tree == repository.tree(head):
            return snapshot.tree, (), left_out_paths
        tree = after_pre_commit_hook(repository, snapshot)
        return tree, self._changed_paths(head, tree), left_out_paths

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


def _refuse_conflict_markers(repository: Repository, paths: Iterable[str]) -> None:
    """Refuse a file with conflict markers. Git would commit it, and every clone would read them."""
    for path in paths:
        file = repository.folder / path
        if file.is_symlink() or not file.is_file():
            continue
        text = decode(file.read_bytes())
        if "<<<<<<<" not in text:
            continue
        in_prose = conflict_line(text) if is_merged_by_key(path) else None
        if line := in_prose or conflict_markers.left_by_merge(file):
            raise HalflifeError(
                "unfinished",
                f"{path}:{line} still has conflict markers. {conflict_markers.ADVICE} "
                "Then sync again. Nothing was changed.",
            )


def _refuse_bad_settings(repository: Repository, outgoing: list[TreeChange], snapshot: str) -> None:
    """Refuse settings that don't load, since they would stop every command in every clone."""
    root = repository.store.root
    for change in outgoing:
        if change.path != repository.settings_path or not change.new.is_file:
            continue
        try:
            Store(root, parse_settings(root, repository.contents([change])[change.new.blob]))
        except HalflifeError as error:
            is_merged = repository.resolve(f"{snapshot}:{change.path}") != change.new.blob
            if is_merged and error.code != "newer_format":
                raise Conflicts({change.path: "together, the changes do not load"}) from None
            message = f"{error} These settings were not shared, and nothing was changed."
            raise HalflifeError(error.code, message) from None


def _refuse_mass_deletion(repository: Repository, before: str, deleted: tuple[str, ...]) -> None:
    """Refuse to delete much of the store or of one of its folders, as a mishap on disk would."""
    leaving = _notes_by_folder(repository, deleted)
    if leaving[repository.knowledge_path] <= MASS_ARCHIVE_COUNT:
        return
    listing = ("ls-tree", "-r", "-z", "--name-only", before)
    sizes = _notes_by_folder(repository, repository.paths(*listing))
    for folder, count in leaving.items():
        if count > MASS_ARCHIVE_COUNT and count > sizes[folder] * MASS_ARCHIVE_SHARE:
            raise HalflifeError(
                "needs_force",
                f"Syncing would delete {count:,} of the {sizes[folder]:,} notes in {folder} for "
                f"everyone ({one_line(', '.join(deleted), 200)}). Nothing was changed. "
                "Put them back or, if they should go, sync with --force.",
            )


def _notes_by_folder(repository: Repository, paths: Iterable[str]) -> Counter[str]:
    """How many of the paths are notes, in the knowledge folder and in each folder at its top."""
    prefix = repository.knowledge_path
    counts: Counter[str] = Counter()
    for path in paths:
        if note_id := ids.id_under(prefix, path):
            counts[prefix] += 1
            if "/" in note_id:
                counts[f"{prefix}/{note_id.partition('/')[0]}"] += 1
    return counts


def _refuse_dropped_commits(remote: Remote, head: str, tip: str) -> None:
    """Refuse to push again what someone removed from the remote, perhaps to purge a secret."""
    dropped = remote.dropped_commits(head, tip)
    if not dropped:
        return
    if tip:
        advice = (
            f"To drop them here too and keep your own changes, in {remote.repository.folder} run\n"
            f"  git rebase --autostash --onto {shell_word(str(remote))} {dropped[0][:12]}\n"
        )
    else:
        advice = "The whole branch was deleted. To leave it so, switch to another.\n"
    raise HalflifeError(
        "needs_force",
        f"This clone has {plural(len(dropped), 'commit')} that someone removed from {remote}, and "
        f"syncing would bring them back. Nothing was changed. {advice}"
        "To publish them again, sync with --force.",
    )


def _conflict_error(
    repository: Repository, remote: Remote | None, conflicts: dict[str, str]
) -> HalflifeError:
    """The error that lists the conflicts, and the commands with which to resolve them."""
    shown = sorted(conflicts.items())[:_MAX_CONFLICTS_SHOWN]
    listing = "".join(f"  {path}: {description}\n" for path, description in shown)
    if len(conflicts) > len(shown):
        listing += f"  and {len(conflicts) - len(shown)} more\n"
    owned = " ".join(map(shell_word, repository.owned_paths))
    memory = f"memory --store {shell_word(str(repository.store_root))}"
    # Without --autostash, git refuses to merge while other changes are staged.
    pull = "git pull --no-rebase --autostash"
    if remote:
        # Two clones that each created the store have no commit in common.
        if not repository.try_output("merge-base", "HEAD", remote.tracking_ref):
            pull += " --allow-unrelated-histories"
        pull += f" {shell_word(remote.name)} {shell_word(remote.branch)}"
    return HalflifeError(
        "conflict",
        f"This clone and {remote} made different changes to:\n{listing}"
        f"Nothing here was changed. To settle it, in {repository.folder} run\n"
        f"  {memory} merge-driver --install\n"
        f"  git add -- {owned} && git commit -m Notes -- {owned}\n"
        f"  {pull}\n"
        "then keep one side of each marked conflict, and run\n"
        f"  git add -- {owned} && git commit --no-edit\n"
        f"  {memory} sync",
    )
