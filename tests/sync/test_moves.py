"""A change follows its note through a move, and never lands on another."""

import subprocess

import pytest
from helpers import commit_all

BRIEF = "preferences/brief"
STEPS = "Tag the release, wait for the build to turn green, and only then announce it."


def pull(clone):
    clone.install_merge_driver()
    commit_all(cwd=clone.top)
    command = ["git", "pull", "--no-rebase", "--no-edit"]
    return subprocess.run(command, cwd=clone.top, capture_output=True, text=True)


def test_a_look_alike_is_not_the_deleted_note_for_sync_or_for_the_driver(team, ana):
    keys = {"owner": "platform", "source": "the planning call", "status": "accepted"}
    old = ana.add("decision", "Mail goes by SMTP", **keys).note.id
    ana.sync()
    ben = team.clone("ben")
    ana.file(old).unlink()
    new = ana.add("decision", "Builds run at night", **keys).note.id
    assert ana.sync().deleted == (f"knowledge/{old}.md",)
    ben.forget(old, "We use an API now")
    assert f"{old}.md: deleted or moved on one side" in ben.refusal().message

    assert "git took another note for it" in pull(ben).stderr
    assert ana.file(new).read_text() in ben.file(new).read_text()


def test_the_driver_follows_a_note_that_was_moved_and_edited(ana, ben):
    ana.file(BRIEF).rename(ana.file("preferences/short"))
    assert ana.sync().deleted == ()
    ben.edit(BRIEF, body="Be terse.")
    ben.sync()
    ana.sync()
    ana.write("lessons/ship", STEPS, title="Ship")
    ana.sync()
    ben.sync()
    ana.file("lessons/ship").unlink()
    ana.write("lessons/release", STEPS, title="Release")
    ana.sync()
    ben.edit("ship", append="Not on Fridays.")
    assert pull(ben).returncode == 0
    assert ben.show("release").body.endswith("Not on Fridays.")
    assert ben.show("short").body == "Be terse."


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_note_that_is_moved_over_another_does_not_take_its_changes(team, ana, by_hand):
    for second, name in enumerate(("tea", "coffee")):
        history = {"history": f"[{{at: 2026-01-01T09:00:0{second}Z, action: created}}]"}
        ana.write(
            f"lessons/{name}", f"On {name}.", title=name.upper(), **{} if by_hand else history
        )
    ana.sync()
    ben = team.clone("ben")
    ana.file("lessons/coffee").rename(ana.file("lessons/tea"))
    ana.sync()
    ben.edit("lessons/tea", tags=["green"])
    assert "tea.md: replaced by another note" in ben.refusal().message


def test_a_move_without_proof_does_not_undo_a_deletion(team, ana):
    ana.write("lessons/tea", "Brew it.", title="Tea")
    ana.sync()
    ben = team.clone("ben")
    for clone in (ana, ben):
        clone.file("lessons/tea").unlink()
    ana.sync()
    ben.write("lessons/drinks", "Brew it briefly.", title="Tea")
    assert "perhaps moved to knowledge/lessons/drinks.md" in ben.refusal().message


def test_a_skill_moves_or_goes_as_a_whole(team, ana):
    ana.write("skills/ship/SKILL", STEPS, name="ship", description="Release a version")
    ana.sync()
    ben = team.clone("ben")
    skills = ana.root / "knowledge/skills"
    (skills / "ship").rename(skills / "release")
    ana.write("skills/release/SKILL", STEPS, name="release", description="Release a version")
    ana.sync()
    ben.confirm("skills/ship")
    (ben.root / "knowledge/skills/ship/tag.sh").write_text("git tag\n")
    ben.sync()
    names = {path.removeprefix("knowledge/skills/") for path in ben.files() if "skills" in path}
    assert names == {"release/SKILL.md", "release/memory.yaml", "release/tag.sh"}

    ana.file("skills/release/SKILL").unlink()
    assert "skills/release: deleted or moved on one side" in ana.refusal().message


def test_a_file_and_a_folder_of_one_name_conflict(ana, ben):
    (ana.root / "knowledge/pictures").write_text("None yet.\n")
    ana.sync()
    ben.write("pictures/logo")
    assert "knowledge/pictures: a file on one side" in ben.refusal().message


def test_a_deletion_holds_across_two_merge_bases(ana, ben):
    for clone in (ana, ben):
        clone.write(f"lessons/{clone.top.name}", f"By {clone.top.name}.")
        commit_all(cwd=clone.top)
    ana.git("push", "-q")
    ben.git("push", "-q", "origin", "HEAD:side")
    for clone, other in ((ben, "main"), (ana, "side")):
        clone.git("pull", "-q", "--no-rebase", "--no-edit", "origin", other)
    ana.file("lessons/ben").unlink()
    ana.push()
    ben.file("lessons/founder").unlink()
    ben.sync()
    assert [note.id for note in ben.list()] == [BRIEF]


def test_code_holds_across_two_merge_bases(ana, ben):
    for clone, name in ((ana, "app.py"), (ben, "lib.py")):
        (clone.top / name).write_text("two\n")
        commit_all(cwd=clone.top)
    ana.git("push", "-q")
    ben.git("push", "-q", "origin", "HEAD:side")
    for clone, other in ((ben, "main"), (ana, "side")):
        clone.git("pull", "-q", "--no-rebase", "--no-edit", "origin", other)
    (ana.top / "lib.py").write_text("three\n")
    ana.push()
    ben.write("lessons/new")
    assert ben.sync().pushed == ("knowledge/lessons/new.md",)
    assert (ben.files()["app.py"], ben.files()["lib.py"]) == (b"two\n", b"three\n")


def test_a_file_of_code_comes_from_the_side_that_changed_it(ana, ben):
    from memory.notes.store import Store
    from memory.sync.merge_trees import Conflicts, merge_commits
    from memory.sync.repository import Repository

    for clone, name in ((ana, "app.py"), (ben, "lib.py")):
        (clone.top / name).write_text("two\n")
        clone.confirm(BRIEF)
    ana.push()
    commit_all(cwd=ben.top)
    ben.git("fetch", "-q")
    repository = Repository(Store(ben.root))
    tree = merge_commits(repository, "HEAD", "origin/main")
    assert [ben.git("show", f"{tree}:{name}") for name in ("app.py", "lib.py")] == ["two", "two"]
    assert ben.git("show", f"{tree}:knowledge/{BRIEF}.md").count("confirmed") == 2
    (ben.top / "app.py").write_text("three\n")
    commit_all(cwd=ben.top)
    with pytest.raises(Conflicts) as caught:
        merge_commits(repository, "HEAD", "origin/main")
    assert list(caught.value.by_path) == ["app.py"]
