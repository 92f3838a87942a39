"""`sync` between real clones."""

import shlex
import subprocess
import sys

import pytest
from helpers import PROJECT, commit_all, day, git

from memory import HalflifeError, Memory

BRIEF = "preferences/brief"


def hook(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("store", [".", "docs/team [memory]"])
def test_only_the_stores_files_travel(make_team, store, cli):
    team = make_team(store).found()
    ana, ben = team.member("founder"), team.clone("ben")
    ana.write("lessons/Größe 测试")
    (ana.file(BRIEF).parent / "brief.md~").write_text("an editor's backup")
    (ana.top / "app.py").write_text("staged\n")
    ana.git("add", "app.py")
    (ana.top / "app.py").write_text("unstaged\n")
    (ana.top / "scratch.txt").write_text("untracked\n")
    ben.write("lessons/bens")
    ben.sync()

    done = cli.json("--store", ana.root, "sync", "-m", "A lesson")
    assert [path.rpartition("/")[2] for path in done["pushed"]] == ["Größe 测试.md"]
    assert [path.rpartition("/")[2] for path in done["pulled"]] == ["bens.md"]
    assert ana.git("status", "--porcelain", "-uno") == "MM app.py"
    assert (ana.git("show", ":app.py"), ana.files()["app.py"]) == ("staged", b"unstaged\n")
    assert ana.git("log", "-1", "--format=%s") == "A lesson"
    assert not ana.git("log", "--merges")
    ben.sync()
    assert {path.rpartition("/")[2] for path in ana.files().keys() - ben.files().keys()} == {
        "scratch.txt",
        "brief.md~",
    }
    assert cli("--store", ben.root, "sync").out == "Up to date with origin/main.\n"


def test_concurrent_changes_to_one_note_join_and_follow_a_move(ana, ben):
    ana.confirm(BRIEF, today=3)
    ana.sync()
    ben.confirm(BRIEF, today=2)
    ben.sync()
    ana.file(BRIEF).rename(ana.file("preferences/short"))
    ana.sync()
    note = ana.show("short")
    assert (str(note.reviewed), [event.by for event in note.history]) == (
        day(3),
        ["ben", "founder"],
    )
    assert not ana.file(BRIEF).exists()
    assert not ana.git("status", "--porcelain")


@pytest.mark.parametrize("pruner_first", [True, False])
def test_a_stale_clones_pruning_does_not_outvote_a_confirm(ana, ben, pruner_first):
    ana.confirm(BRIEF, today=55)
    assert [event.action for event in ben.prune(today=61)] == ["archived"]
    for clone in (ben, ana, ben) if pruner_first else (ana, ben, ana):
        clone.sync()
    assert ana.files() == ben.files()
    assert ana.show(BRIEF, today=62).status == "active"


def test_two_values_of_a_fact_both_survive_as_an_incident(ana, ben):
    ana.fact_set("api", "port", "80")
    ana.sync()
    ben.sync()
    ana.fact_set("api", "port", "81", today=1)
    ben.fact_set("api", "port", "82", today=2)
    ana.sync()
    ben.sync()
    assert {fact.value for fact in ben.fact_get("api", "port", today=3)} == {"81", "82"}
    assert [incident.kind for incident in ben.incidents(today=3)] == ["conflicting_facts"]


def follow(error, clone):
    """Run a conflict's steps up to the merge. Returns a function that runs the rest."""
    path = f"PATH={shlex.quote(sys.executable.rpartition('/')[0])}:$PATH"

    def run(text):
        steps = [line for line in text.splitlines() if line.startswith(("  git", "  memory"))]
        script = "\n".join([path, *steps])
        return subprocess.run(script, shell=True, cwd=clone.top, capture_output=True, text=True)

    merging, finishing = error.message.split("then keep one side")
    run(merging)
    return lambda: run(finishing)


def test_a_conflict_changes_nothing_and_its_advice_settles_it(ana, ben):
    ana.edit(BRIEF, body="Be terse.")
    ana.sync()
    ben.edit(BRIEF, body="Be thorough.")
    ben.write("lessons/other")
    (ben.top / "new.py").write_text("mine\n")
    ben.git("add", "new.py")
    error = ben.refusal()
    assert error.code == "conflict"
    assert "knowledge/preferences/brief.md: body" in error.message

    finish = follow(error, ben)
    assert ben.refusal().code == "unfinished"
    marked = "<<<<<<< ours\nBe thorough.\n=======\nBe terse.\n>>>>>>> theirs\n"
    ben.file(BRIEF).write_text(ben.file(BRIEF).read_text().replace(marked, "Be clear.\n"))
    assert finish().returncode == 0
    ana.sync()
    assert (ana.show(BRIEF).body, len(ana.show(BRIEF).history)) == ("Be clear.", 2)
    assert ben.git("status", "--porcelain") == "A  new.py"


def test_markers_that_were_left_in_are_not_published(make_team):
    team = make_team()
    git("init", "-q", "--bare", team.remote)
    ana, ben = (team.clone(name) for name in ("ana", "ben"))
    for clone in (ana, ben):
        Memory.init(clone.root).close()
        clone.write(BRIEF, f"Ask {clone.top.name}.")
    ana.sync()
    with pytest.raises(HalflifeError) as caught:
        ben.sync()
    finish = follow(caught.value, ben)
    assert "still has conflict markers" in finish().stderr
    assert ana.sync().pulled == ()

    ben.write(BRIEF, "Git marks a conflict so:\n```\n<<<<<<< a\n=======\n>>>>>>> b\n```")
    assert ben.sync().pushed == ana.sync().pulled == (f"knowledge/{BRIEF}.md",)


def test_a_deletion_does_not_silently_beat_a_confirm(ana, ben):
    ana.confirm(BRIEF)
    ana.sync()
    ben.file(BRIEF).unlink()
    assert "brief.md: deleted or moved on one side" in ben.refusal().message


def test_plain_git_merges_with_the_installed_driver(make_team):
    team = make_team("our [notes] 100%").found()
    ana, ben = team.member("founder"), team.clone("ben")
    attributes = ben.install_merge_driver().read_text()
    assert ben.install_merge_driver().read_text() == attributes
    for clone, today in ((ana, 1), (ben, 2)):
        clone.confirm(BRIEF, today=today)
        commit_all(cwd=clone.top)
    ana.git("push", "-q")
    ben.git("pull", "-q", "--no-rebase", "--no-edit")
    assert len(ben.show(BRIEF).history) == 2
    ana.confirm(BRIEF, today=3)
    ana.sync()
    assert ben.sync().pushed
    assert len(ben.show(BRIEF).history) == 3


def test_unpushed_code_is_never_published_even_if_reverted(ana):
    (ana.top / "secret.py").write_text("draft\n")
    commit_all(cwd=ana.top)
    ana.git("revert", "--no-edit", "HEAD")
    ana.write("lessons/new")
    error = ana.refusal()
    assert (error.code, "secret.py" in error.message) == ("unpushed_commits", True)


@pytest.mark.parametrize("name", ["app.py", "new.py", "folder"])
def test_incoming_code_arrives_but_never_over_the_users_work(ana, ben, name):
    (ana.top / "folder").mkdir()
    for path in ("app.py", "new.py", "folder/inner.py"):
        (ana.top / path).write_text("two\n")
    (ana.top / "lib.py").unlink()
    (ana.top / "link").symlink_to("app.py")
    commit_all(cwd=ana.top)
    ana.git("push", "-q")
    (ben.top / name).write_text("mine\n")
    ben.write("lessons/new")
    error = ben.refusal()
    assert (error.code, name in error.message) == ("local_changes", True)
    ben.git("stash", "-u", "--", name)
    ben.sync()
    ana.sync()
    assert (ben.files(), ben.git("status", "--porcelain")) == (ana.files(), "")


def test_a_lost_race_is_retried_and_a_write_meanwhile_is_kept(ana, ben):
    ana.confirm(BRIEF, today=1)
    commit_all(cwd=ana.top)
    ben.write("lessons/new")
    once = ben.top / ".git/hooks/pre-push"
    meanwhile = f"{sys.executable} -m memory --today {day(2)} confirm brief"
    hook(once, f"rm {once}; unset GIT_DIR; git -C {ana.top} push -q; {meanwhile}")
    assert ben.sync().pulled == ("knowledge/preferences/brief.md",)
    assert len(ben.show(BRIEF).history) == 2
    assert ben.git("status", "--porcelain") == "M knowledge/preferences/brief.md"


def test_refusals_of_hooks_and_remotes_are_reported(team, ana):
    ana.write("lessons/new")
    hook(ana.top / ".git/hooks/pre-commit", "git diff --cached --name-only; exit 1")
    assert "knowledge/lessons/new.md" in ana.refusal().message
    (ana.top / ".git/hooks/pre-commit").unlink()
    hook(team.remote / "hooks/pre-receive", "echo protected branch; exit 1")
    assert "protected branch" in ana.refusal().message
    team.remote.rename(team.folder / "gone")
    assert ana.refusal().code == "remote"
    ana.git("checkout", "-q", "--detach")
    assert ana.refusal().code == "detached"


def test_a_store_without_a_repository_or_a_remote(memory, cli):
    assert "git init" in cli("sync", status=1).err
    git("init", "-q")
    assert cli("sync").out == "Committed 1 file. There is no remote to push to.\n"
    assert not git("status", "--porcelain")


def test_two_clones_of_an_empty_remote_may_both_start_the_store(make_team):
    team = make_team()
    git("init", "-q", "--bare", team.remote)
    clones = [team.clone(name) for name in ("ana", "ben")]
    for clone in clones:
        Memory.init(clone.root).close()
        clone.write(f"lessons/{clone.top.name}")
    for clone in (*clones, clones[0]):
        clone.sync()
    assert [len(clone.list()) for clone in clones] == [2, 2]


def test_a_shallow_clone_with_crlf_checkouts(team, ana):
    ben = team.clone("ben", "--depth=1", "-c", "core.autocrlf=true")
    for clone in (ana, ben):
        clone.confirm(BRIEF)
        clone.sync()
    data = ben.file(BRIEF).read_bytes()
    assert (data.count(b"\n"), len(ben.show(BRIEF).history)) == (data.count(b"\r\n"), 2)
    assert not ben.git("status", "--porcelain")


def test_a_linked_worktree_syncs_its_branch_and_reuses_the_vectors(team, ana):
    assert ana.index().embedded == 1
    ana.git("worktree", "add", "-q", "-b", "feature", team.folder / "feature")
    feature, before = team.member("feature"), ana.state()
    assert feature.index().embedded == 0
    feature.write("lessons/new")
    warnings = []
    with Memory(feature.root, on_warning=warnings.append) as memory:
        done, _ = memory.sync(), memory.sync()
    assert (done.remote, done.pushed) == ("origin/feature", ("knowledge/lessons/new.md",))
    assert [
        "had no branch feature" in warning and "on main" in warning for warning in warnings
    ] == [True]
    assert git("rev-parse", "feature", cwd=team.remote) == feature.git("rev-parse", "HEAD")
    assert (ana.state(), feature.git("status", "--porcelain")) == (before, "")


def test_the_pruning_clone_syncs_before_and_after(ana, ben):
    ana.write("preferences/stale", reviewed=day(0))
    (ana.root / "memory.toml").write_text("[prune]\nsync = true\n")
    ana.sync()
    ben.sync()
    ana.confirm(BRIEF, today=50)
    ana.sync()
    assert ben.run_job("prune-preferences", today=61).message == "Archived 1 note."
    ana.sync()
    assert [note.id for note in ana.list(today=61)] == [BRIEF]


MEMBER = """
import sys
from memory import Memory
with Memory(actor=sys.argv[1]) as memory:
    for number in range(25):
        name = f"{sys.argv[1]} {number}"
        memory.confirm(memory.fact_set(name, "number", str(number)).note.id, "brief")
        if number % 5 == 4:
            memory.sync()
"""


def test_four_clones_at_once_end_with_the_same_hundred(team):
    clones = [team.clone(name) for name in "abcd"]
    members = [
        subprocess.Popen([sys.executable, "-c", MEMBER, f"service {clone.top.name}"], cwd=clone.top)
        for clone in clones
    ]
    assert [member.wait() for member in members] == [0] * 4
    for clone in clones:
        clone.sync()
        assert (clone.files(), clone.git("status", "--porcelain")) == (clones[0].files(), "")
    facts = clones[0].list(type="fact")
    assert [[event.action for event in note.history] for note in facts] == [
        ["created", "confirmed"]
    ] * 100
    assert len(clones[0].show(BRIEF).history) == 100


def test_the_pre_commit_definition_fails_on_a_broken_note(memory, cli):
    import yaml

    definitions = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    (definition,) = (found for found in definitions if found["id"] == "memory-lint")
    program, *arguments = definition["entry"].split()
    assert (program, definition["pass_filenames"]) == ("memory", False)
    cli(*arguments)
    (memory.root / "knowledge/lessons/broken.md").write_text("---\ntitle: [x\ntitle: y\n---\n")
    cli(*arguments, status=3)


def test_sources_and_what_two_people_add_to_an_original_are_merged(ana, ben):
    (ana.top / "AGENTS.md").write_text("## Git\n\nNever force a push.\n")
    ana.push()
    ana.import_notes(ana.top / "AGENTS.md")
    ana.sync()
    ben.sync()
    ana.edit("Git", owner="ops")
    ben.edit("Git", tags=["safety"])
    ana.sync()
    ben.sync()
    note = ben.show("Git")
    assert (note.binding, note.owner, note.tags, ben.lint()) == (True, "ops", ("safety",), [])
