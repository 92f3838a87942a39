"""What `sync` refuses to publish. Each check raises before anything is changed."""

from collections import Counter
from collections.abc import Iterable

from memory.errors import HalflifeError
from memory.lifecycle.prune import MASS_ARCHIVE_COUNT, MASS_ARCHIVE_SHARE
from memory.notes import conflict_markers, ids
from memory.notes.markdown import conflict_line
from memory.notes.store import Store
from memory.settings import parse_settings
from memory.support.text import decode, one_line, plural, shell_word
from memory.sync.merge_trees import Conflicts
from memory.sync.remote import Remote
from memory.sync.repository import Repository, TreeChange, is_merged_by_key


def refuse_outside_store(repository: Repository, remote: Remote | None, paths: set[str]) -> None:
    if outside := sorted(path for path in paths if not repository.owns(path)):
        raise HalflifeError(
            "unpushed_commits",
            f"Commits that are not on {remote} change files outside the store "
            f"({one_line(', '.join(outside), 200)}), and syncing would publish them. "
            "Push them yourself, then sync again. Nothing was changed.",
        )


def refuse_conflict_markers(repository: Repository, paths: Iterable[str]) -> None:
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


def refuse_bad_settings(repository: Repository, outgoing: list[TreeChange], snapshot: str) -> None:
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


def refuse_mass_deletion(repository: Repository, before: str, deleted: tuple[str, ...]) -> None:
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


def refuse_dropped_commits(remote: Remote, head: str, tip: str) -> None:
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
