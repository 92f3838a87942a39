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


def repository_of(folder: Path) -> Path | None:
    """The root of the git checkout that holds `folder`, found without running git."""
    for candidate in (folder, *folder.parents):
        if os.path.exists(candidate / ".git"):
            return candidate
    return None
