"""Running git. A store works without it, so `read` answers `None` where git cannot."""

import os
import subprocess
from pathlib import Path

from memory.errors import HalflifeError


def run(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run git in `folder`. Paths are taken literally, and its messages are in English."""
    fixed = {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        return subprocess.run(
            ["git", "-c", "core.quotepath=off", "-c", "log.showSignature=false", *arguments],
            cwd=folder,
            input=stdin,
            capture_output=True,
            env=os.environ | fixed | (env or {}),
            check=False,
        )
    except OSError as error:
        message = f"git could not be run ({error.strerror}). Install it, or add it to PATH."
        raise HalflifeError("no_git", message) from None


def read(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Git's output, or `None` if it is missing or fails."""
    try:
        done = run(folder, *arguments, stdin=stdin)
    except HalflifeError:
        return None
    return done.stdout if done.returncode == 0 else None


def line(folder: Path, *arguments: str) -> str:
    """Git's output as text, or nothing."""
    return (read(folder, *arguments) or b"").decode(errors="replace").strip()


def must(folder: Path, *arguments: str) -> str:
    """Git's output, or an error with what git said."""
    done = run(folder, *arguments)
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise HalflifeError("git", f"`git {arguments[0]}` failed in {folder}: {said}")
    return done.stdout.decode(errors="replace").strip()


def commit_files(folder: Path, paths: list[str], message: str) -> None:
    """Commit just these files. Whatever else is staged stays staged."""
    must(folder, "add", "--", *paths)
    must(folder, "commit", "--quiet", "--message", message, "--", *paths)
