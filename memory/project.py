"""The project that a store serves."""

import os
from pathlib import Path


def project_folder(root: Path) -> Path:
    """The repository that holds the store at `root`, or else the store's own folder.

    A home folder that is kept in git is no project.
    """
    repository = repository_of(root)
    if repository is None or repository == Path.home().resolve():
        return root
    return repository


def checkout_folder(root: Path, folder: Path) -> Path:
    """The checkout in which an agent or a command works, when it runs in `folder`.

    That may be any worktree or clone, since a store of its own serves them all. A submodule counts
    as part of the checkout around it. Outside any checkout, it is the store's project.
    """
    checkout = repository_of(Path(os.path.realpath(folder)))
    while checkout and (outer := repository_of(checkout.parent)) and _is_submodule(checkout):
        checkout = outer
    if checkout is None or checkout == Path.home().resolve():
        return project_folder(root)
    return checkout


def _is_submodule(checkout: Path) -> bool:
    """The `.git` of a submodule is a file that points into `modules`, and a worktree's is not."""
    link = checkout / ".git"
    return link.is_file() and b"/modules/" in link.read_bytes()


def repository_of(folder: Path) -> Path | None:
    """The root of the git checkout that holds `folder`, found without running git."""
    for candidate in (folder, *folder.parents):
        if os.path.exists(candidate / ".git"):
            return candidate
    return None
