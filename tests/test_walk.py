"""What git ignores is not read, unless it is named."""

from pathlib import Path

import pytest
from helpers import commit_all, git

from memory.window import digest

RULE = "- Store all timestamps in UTC, never in local time.\n"


def write(name, text=RULE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def project(memory):
    write(".gitignore", "dist/\n*.draft.md\n")
    write("AGENTS.md")
    write("docs/tracked.md", "# Tracked\n")
    write("docs/forced.draft.md", "# Tracked in spite of the rule\n")
    git("init", "-q")
    git("add", "--force", "docs/forced.draft.md")
    commit_all()
    write("docs/new/untracked.md", "# Not committed yet\n")
    write("docs/new/idea.draft.md", "# Ignored in a new folder\n")
    write("docs/dist/AGENTS.md")


READ = {"docs/tracked.md", "docs/forced.draft.md", "docs/new/untracked.md"}
IGNORED = {"docs/dist", "docs/new/idea.draft.md"}


def test_import_names_what_git_ignores_and_leaves_it(project, memory):
    imported = memory.import_notes("docs")
    assert {note.origin for note in imported.notes} == READ
    assert {file.path: file.reason for file in imported.skipped} == dict.fromkeys(
        IGNORED, "ignored by git"
    )


def test_digest_names_what_git_ignores_and_leaves_it(project):
    page = digest("timestamps", "docs", model=None)
    assert page.files == len(READ)
    assert {file.path for file in page.skipped if file.reason == "ignored by git"} == IGNORED


def test_overlap_leaves_what_git_ignores(project, memory):
    assert memory.overlap() == memory.overlap("docs") == []


@pytest.mark.parametrize("named", ["docs/dist", "docs/dist/deep", "docs/dist/deep/AGENTS.md"])
def test_what_is_named_is_read_although_git_ignores_it(project, memory, named):
    write("docs/dist/deep/AGENTS.md")
    assert len(memory.overlap(named)) == 1
    assert digest("timestamps", named, model=None).passages
    assert memory.import_notes(named).notes


def test_a_nested_repository_has_its_own_rules(project):
    write("docs/vendored/.gitignore", "out.md\n")
    write("docs/vendored/out.md")
    write("docs/vendored/kept.md")
    git("init", "-q", cwd="docs/vendored")
    page = digest("timestamps", "docs", model=None)
    assert [passage.path for passage in page.passages] == ["docs/vendored/kept.md"]


def test_outside_a_repository_everything_is_read():
    write("docs/.gitignore", "*\n")
    write("docs/one.md")
    assert digest("timestamps", "docs", model=None).files == 1
