"""The project that a store serves."""

from pathlib import Path

from memory.files import repository_of


def project_folder(root: Path) -> Path:
    """The repository that holds the store. A home folder that is kept in git is no project."""
    found = repository_of(root) or root
    return root if found == Path.home().resolve() else found
