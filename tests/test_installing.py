"""Pythons, systems and versions of git: what works, and what is said about the rest."""

import ntpath
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import PROJECT, commit_all, git, write_note

from memory.embedding import platforms
from memory.embedding.platforms import Platform
from memory.errors import HalflifeError
from memory.support import files

LINUX = Platform((3, 14), True, "Linux", "x86_64", (2, 36))
MAC = Platform((3, 14), True, "Darwin", "arm64", (23, 0))


@pytest.fixture
def program(tmp_path_factory, monkeypatch):
    """Writes a shell script into a folder at the front of PATH."""
    folder = tmp_path_factory.mktemp("programs")
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder

    return write


def problems(cli, part, status=0):
    found = cli.json("doctor", status=status)["problems"]
    return " ".join(problem["message"] for problem in found if problem["path"] == part)


@pytest.mark.parametrize(
    ("platform", "told"),
    [
        (LINUX._replace(python=(3, 15)), "3.11 to 3.14"),
        (LINUX._replace(system_version=()), "Alpine"),
        (LINUX._replace(is_standard_build=False), "free-threaded"),
        (LINUX._replace(system="Windows", processor="ARM64"), "Windows on ARM64"),
        (MAC._replace(processor="x86_64"), "3.11 to 3.13"),
        (MAC._replace(system_version=(22, 6)), "3.11 to 3.13"),
        (MAC._replace(system_version=(21, 6), python=(3, 12)), "macOS 13"),
    ],
)
def test_a_platform_without_wheels_is_explained(platform, told):
    assert told in platforms.obstacle(platform)
    assert not platforms.obstacle(LINUX) + platforms.obstacle(MAC)


def test_the_scripts_pass_over_a_python_that_is_too_new(program):
    pretend = (
        "import runpy, sys; sys.version_info = (3, 15); runpy.run_path(sys.argv[1], {}, '__main__')"
    )
    folder = program(
        "python3", f'[ "$1" = -I ] || exit 0; exec {sys.executable} -c "{pretend}" "$2"'
    )
    (folder / "dirname").symlink_to(shutil.which("dirname"))
    script = PROJECT / "scripts/environment.sh"

    def find_python():
        command = ["/bin/sh", "-euc", '. "$0"; find_python', script]
        return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True)

    refused = find_python()
    assert refused.returncode == 1
    assert "python3: this is Python 3.15" in refused.stderr
    program("python3.12", f'exec {sys.executable} "$@"')
    assert find_python().stdout == "python3.12\n"


def test_doctor_names_an_unsupported_system_and_a_runtime_that_is_missing(memory, cli, monkeypatch):
    monkeypatch.setattr(platforms, "current", lambda: LINUX._replace(system_version=()))
    assert "Alpine" in problems(cli, "system")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "does not load" in problems(cli, "system", status=3)


def test_doctor_names_what_an_old_git_cannot_do(memory, cli, program):
    commit_all()
    real = shutil.which("git")
    program("git", f'case "$*" in *version) echo git version 2.30.2;; *) exec {real} "$@";; esac')
    assert problems(cli, "git") == "this is git 2.30, and `sync` needs 2.38. Upgrade it."


def test_a_git_that_fails_is_not_taken_for_an_empty_history(memory, cli, program):
    git("init", "-q")
    assert cli.json("restore", "cask", status=1)["error"]["code"] == "not_found"
    note = write_note("lessons/cask", "# Casks leak")
    commit_all()
    note.unlink()
    commit_all()
    real = shutil.which("git")
    program("git", f'case "$*" in *" log "*) echo worn out >&2; exit 128;; esac; exec {real} "$@"')
    error = cli.json("restore", "cask", status=1)["error"]
    assert error["code"] == "git"
    assert "worn out" in error["message"]
    assert "worn out" in problems(cli, "git", status=3)


def test_restore_says_when_the_clone_lacks_a_deleted_note(memory, cli):
    note = write_note("lessons/cask", "# Casks leak")
    commit_all()
    blob = git("hash-object", note)
    note.unlink()
    commit_all()
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "shallow")
    assert "--unshallow" in cli("restore", "cask", "--store", "shallow", status=1).err
    Path(".git/objects", blob[:2], blob[2:]).unlink()
    assert "cannot read these deleted notes: lessons/cask" in cli("restore", "cask", status=1).err


@pytest.fixture
def reader(monkeypatch):
    """Makes the next rename fail, as Windows does while a reader has the file open."""

    def hold(platform, meanwhile=lambda: None):
        real_replace = os.replace

        def refuse_once(source, target):
            monkeypatch.setattr(os, "replace", real_replace)
            meanwhile()
            raise PermissionError(13, "Access is denied")

        monkeypatch.setattr(files, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(os, "replace", refuse_once)

    return hold


def test_only_windows_waits_for_a_reader_and_keeps_a_save_made_meanwhile(reader):
    path = Path("cask.md")
    reader("win32")
    files.write_atomic(path, b"first")
    assert path.read_bytes() == b"first"
    reader("linux")
    with pytest.raises(PermissionError):
        files.write_atomic(path, b"second")
    reader("win32", meanwhile=lambda: path.write_bytes(b"theirs"))
    with pytest.raises(HalflifeError, match="changed by someone else"):
        files.write_atomic(path, b"second", was=b"first")
    assert path.read_bytes() == b"theirs"


def test_a_path_on_another_drive_is_given_whole(monkeypatch):
    monkeypatch.setattr(files, "os", SimpleNamespace(path=ntpath, sep=ntpath.sep))
    assert files.path_from(r"C:\shop\src", r"C:\shop\notes") == "../notes"
    assert files.path_from(r"C:\shop", r"D:\notes") == "D:/notes"
