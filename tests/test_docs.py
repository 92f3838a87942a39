"""The manual is true: its examples run, its links lead somewhere, and it covers the product."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import MEMORY, PROJECT, git

from memory import Memory
from memory.cli.app import COMMANDS
from memory.notes.schema import KEYS
from memory.settings import DEFAULTS

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def steps(block):
    """Each command, with the lines shown under it. A `\\` or a here-document continues one."""
    lines = block.splitlines()
    while lines:
        command = lines.pop(0).removeprefix("$ ")
        while command.endswith("\\"):
            command += "\n" + lines.pop(0)
        if end := re.search(r"<<-? ?['\"]?(\w+)", command):
            while not command.endswith(f"\n{end[1]}"):
                command += "\n" + lines.pop(0)
        shown = []
        while lines and not lines[0].startswith("$ "):
            shown.append(lines.pop(0))
        yield command, shown


def pattern(shown):
    """`...` stands for anything, and one random end of an id for any other."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.sub(r"(?<=-)[0-9a-f]{4}\b", "[0-9a-f]{4}", ".*".join(parts))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(MEMORY).parent}{os.pathsep}{os.environ['PATH']}")
    git("init", "-q")
    for command, shown in (step for block in blocks(page, "console") for step in steps(block)):
        done = subprocess.run(
            ["sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode in (0, 3), f"$ {command}\n{done.stdout}"
        printed = (" ".join(line.split()) for line in done.stdout.splitlines())
        for line in shown:
            if line.strip() not in ("", "..."):
                found = any(re.fullmatch(pattern(line), output) for output in printed)
                assert found, f"$ {command}\n{done.stdout}\nlacks: {line}"


@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in blocks(page, "python") if "Memory" in code]
)
def test_the_library_examples_run(memory, code):
    """Those that need a model's API are fragments. `examples/` has them whole."""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_settings_page_shows_the_defaults():
    Path("memory.toml").write_text(blocks(PROJECT / "docs/settings.md", "toml")[0])
    settings = Memory().settings
    assert settings.warnings == ()
    shown = {key: value for key, value in DEFAULTS.items() if not key.startswith("learn.")}
    assert settings.values == {key: value for key, value in shown.items() if value is not None}


def test_every_key_is_documented():
    page = (PROJECT / "docs/notes.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in page] == []


def test_the_reference_is_that_of_the_code():
    script = [sys.executable, PROJECT / "scripts/reference.py", "--check"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_architecture_names_every_command_and_only_files_that_exist():
    page = (PROJECT / "docs/architecture.md").read_text()
    table = page.partition("## Where a command lives")[2].partition("## Reading")[0]
    assert [name for name in COMMANDS if f"`{name}`" not in table] == []
    package = Path(inspect.getfile(Memory)).parent
    paths = re.findall(r"`([a-z_/]+(?:/|\.py))`", table.replace("`memory/`", ""))
    assert [path for path in paths if not any(package.rglob(path.rstrip("/")))] == []
