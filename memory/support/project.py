"""The project that a store serves."""

import os
import re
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
    checkout = outer_checkout(Path(os.path.realpath(folder)))
    if checkout is None or checkout == Path.home().resolve():
        return project_folder(root)
    return checkout


def outer_checkout(folder: Path) -> Path | None:
    """The nearest checkout that holds `folder` and is no submodule."""
    checkout = repository_of(folder)
    while checkout and (outer := repository_of(checkout.parent)) and _is_submodule(checkout):
        checkout = outer
    return checkout


def notes_folder_in(checkout: Path, root: Path, knowledge: Path) -> str:
    """How the paths of the store's notes start in a checkout, with the closing slash.

    In a checkout that has no copy of the store, no path starts like that.
    """
    project = project_folder(root)
    has_store = (checkout / root.relative_to(project) / "memory.toml").exists()
    return f"{knowledge.relative_to(project).as_posix()}/" if has_store else "/"


def _is_submodule(checkout: Path) -> bool:
    git_folder = _linked_git_folder(checkout)
    return git_folder is not None and "modules" in git_folder.parts and not _is_worktree(git_folder)


def same_folder_in_main_checkout(folder: Path) -> Path | None:
    """If `folder` is in a linked worktree, the folder at the same place in the main checkout."""
    folder = folder.resolve()
    worktree = repository_of(folder)
    git_folder = _linked_git_folder(worktree) if worktree else None
    if worktree and git_folder and _is_worktree(git_folder):
        return git_folder.parent.parent.parent / folder.relative_to(worktree)
    return None


def worktree_of(file: Path, checkout: Path) -> Path:
    """The worktree of `checkout`'s repository that holds a file, or else `checkout` itself."""
    holder = repository_of(Path(os.path.realpath(file)).parent)
    if holder is None or holder == checkout:
        return checkout
    return holder if main_checkout(holder) == main_checkout(checkout) else checkout


def _is_worktree(git_folder: Path) -> bool:
    """Git keeps what it knows of a linked worktree in `MAIN/.git/worktrees/NAME`."""
    return git_folder.parent.name == "worktrees"


def _linked_git_folder(checkout: Path) -> Path | None:
    """Where `.git` points, if it is a file, as it is in a submodule and in a linked worktree."""
    link = checkout / ".git"
    if not link.is_file():
        return None
    return checkout / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()


def repository_of(folder: Path) -> Path | None:
    """The root of the git checkout that holds `folder`, found without running git."""
    for candidate in (folder, *folder.parents):
        if os.path.exists(candidate / ".git"):
            return candidate
    return None


def main_checkout(folder: Path) -> Path:
    """The folder itself or, in a linked worktree, the same one in the main checkout."""
    return (same_folder_in_main_checkout(folder) or folder).resolve()


def project_names(checkout: Path) -> list[str]:
    """The names to which a checkout answers in a note's `projects`, the one to write first.

    They are its remotes' addresses, `origin` first, and then the path of its main checkout.
    """
    main = main_checkout(checkout)
    git_folder = _linked_git_folder(main) or main / ".git"
    try:
        config = os.fsdecode((git_folder / "config").read_bytes())
    except OSError:
        config = ""
    remotes = re.findall(r'(?m)^\[remote "(.*)"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)', config)
    remotes.sort(key=lambda remote: remote[0] != "origin")
    return [project_name(address) for _, address in (*remotes, ("", main.as_posix()))]


def project_name(address: str) -> str:
    """A repository's address without what differs between clones: its scheme, user and port."""
    name = re.sub(r"^[\w+]+://|(?:/?\.git)?/*$", "", address.strip())
    if os.path.isabs(name):
        return name
    return re.sub(r"^(?:[^/]*@)?([^/:]+)(?::\d+/|:/?|/)", r"\1/", name).lower()
