"""What `sync` says about a conflict."""

from memory.errors import HalflifeError
from memory.support.text import shell_word
from memory.sync.remote import Remote
from memory.sync.repository import Repository

_MAX_CONFLICTS_SHOWN = 10


def conflict_error(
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
