"""Finding, creating and configuring a store, and staying inside it."""

from pathlib import Path

import pytest
from helpers import commit_all, git, write_note

from memory import HalflifeError, Memory
from memory.support.globs import matching_glob


def test_the_store_is_the_option_then_the_variable_then_the_nearest(cli, monkeypatch, tmp_path):
    for name in "abc":
        Memory.init(name)
        write_note(f"lessons/{name}", "Text", root=name)
    assert cli.json("list", status=1)["error"]["code"] == "no_store"
    monkeypatch.chdir("a/knowledge/lessons")
    assert cli.json("list")["notes"][0]["id"] == "lessons/a"
    monkeypatch.setenv("MEMORY_STORE", str(tmp_path / "b"))
    assert cli.json("list")["notes"][0]["id"] == "lessons/b"
    assert cli.json("list", "--store", tmp_path / "c")["notes"][0]["id"] == "lessons/c"


def test_init_leaves_folders_that_it_did_not_make(cli):
    for name in ("index", "knowledge"):
        Path(name).mkdir()
        Path(name, "theirs.md").write_text("# Theirs")
    made = cli.json("init")
    assert (made["knowledge"], made["index"]) == ("memory-knowledge", "memory-index")
    cli("fact", "set", "a", "b", "c")
    assert cli.json("init") == made
    commit_all()
    tracked = git("ls-files").split()
    assert {"index/theirs.md", "knowledge/theirs.md", "memory.toml"} < set(tracked)
    assert len(tracked) == 4


def test_init_says_when_it_cannot_do_what_was_meant(memory, cli):
    assert "[paths]" in cli("init", "--knowledge", "notes", status=2).err
    assert "hides it" in cli("init", "inner").err


def test_a_foreign_index_folder_is_neither_used_nor_ignored(cli):
    Path("memory.toml").write_text("format = 1\n")
    Path("index").mkdir()
    Path("index/page.html").write_text("theirs")
    write_note("lessons/a", "Text")
    result = cli("list")
    assert "lessons/a" in result.out and "paths.index" in result.err
    assert [path.name for path in Path("index").iterdir()] == ["page.html"]


@pytest.mark.parametrize("key", ["knowledge", "index"])
@pytest.mark.parametrize("path", ["../outside", "link", "link/inner", ".git/hooks", "."])
def test_a_setting_cannot_lead_outside(cli, tmp_path, key, path):
    Path("outside").mkdir()
    Path("store").mkdir()
    Path("store/link").symlink_to(tmp_path / "outside")
    Path("store/memory.toml").write_text(f'[paths]\n{key} = "{path}"\n')
    failure = cli.json("fact", "set", "a", "b", "c", "--store", "store", status=1)
    assert failure["error"]["code"] == "outside_store"
    assert not list(Path("outside").iterdir())


def test_links_and_ids_cannot_lead_outside(cli, tmp_path, monkeypatch):
    Path("outside").mkdir()
    Path("outside/private.md").write_text("# Private")
    Memory.init("store")
    monkeypatch.chdir("store")
    Path("knowledge/lessons/file.md").symlink_to(tmp_path / "outside/private.md")
    Path("knowledge/facts").rmdir()
    Path("knowledge/facts").symlink_to(tmp_path / "outside")
    listed = cli("list")
    assert "Private" not in listed.out and listed.err.count("links are not followed") == 2
    cli("show", "../../outside/private", status=1)
    cli("fact", "set", "a", "b", "c", status=1)
    for name in (".memory", "index"):
        Path(name).rename(f"old-{name}")
        Path(name).symlink_to(tmp_path / "outside")
        cli("prune", status=1)
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["private.md"]


def test_a_model_folder_outside_is_only_the_users_to_name(memory, monkeypatch, tmp_path):
    Path("memory.toml").write_text(f'[model]\nname = "{tmp_path.parent}"\n')
    with pytest.raises(HalflifeError, match="MEMORY_MODEL"):
        _ = Memory().settings.model
    monkeypatch.setenv("MEMORY_MODEL", str(tmp_path.parent))
    assert Memory().settings.model == str(tmp_path.parent)


def test_a_newer_format_is_refused_before_any_write(cli):
    Path("memory.toml").write_text("format = 3\n[layers]\nfacts = 3\n")
    for command in (["init"], ["list"], ["add", "lesson", "x"]):
        assert cli.json(*command, status=1)["error"]["code"] == "newer_format"
    assert [path.name for path in Path().iterdir()] == ["memory.toml"]


@pytest.mark.parametrize(
    "data",
    [
        b"[layers.facts]\nhalf_life = 10\n",
        b'\xef\xbb\xbfformat = "1"\r\n[Layers.Facts]\r\nHalf-Life = "10 days"',
        "layers.facts.half_life = 10.0".encode("utf-16"),
    ],
)
def test_settings_as_people_save_them(data):
    Path("memory.toml").write_bytes(data)
    assert Memory().settings.layer("facts").half_life == 10


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[layers.facts]\nhalf_life = 0", "above 0"),
        ("[layers.facts]\nhalf_life = nan", "above 0"),
        ("[model]\nbackend = 'gpu'", "onnx"),
        ("[index]\nschedule = '''a\nb'''", "one line"),
        ("format = ", "line 1"),
    ],
)
def test_a_bad_setting_names_its_fix(cli, text, said):
    Path("memory.toml").write_text(text + "\n")
    assert said in cli("list", status=1).err


def test_an_unknown_setting_is_a_warning_with_a_suggestion(cli):
    Path("memory.toml").write_text("[layers.facts]\nhalflife = 10")
    assert "`layers.facts.half_life`" in cli("list").err


@pytest.mark.parametrize(
    ("glob", "path", "covers"),
    [
        ("*.py", "a/b/c.py", True),
        ("src/*.py", "src/a/b.py", False),
        ("src/**/*.py", "src/b.py", True),
        ("src/**", "lib/src/b.py", False),
        ("src/", "src/a/b.py", True),
        ("**/*.{ts,tsx}", "a/b.tsx", True),
        ("app/[id]/page.ts", "app/[id]/page.ts", True),
        ("**/" * 200 + "x", "a/" * 200, False),
    ],
)
def test_globs(glob, path, covers):
    assert bool(matching_glob([glob], path)) == covers
