import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.arrival.triggers import fired
from memory.language.shell import commands
from memory.notes.model import Note


def note(name="a", applies_to=(), **triggers):
    keys = {"triggers": {kind: (glob,) for kind, glob in triggers.items()}}
    return Note(name, f"{name}.md", "skill", name, "active", applies_to=applies_to, **keys)


@pytest.mark.parametrize("glob", ["git push", "git push*", "git push *"])
@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "git   push origin main",
        "cd app && git push",
        "cd app;git push||echo failed",
        "make test\ngit push",
        "git \\\n  push",
        "GIT_TRACE=1 A='b c' git push",
        "sudo -u deploy env A=1 timeout 5 git push",
        "(cd app && git push) 2>&1 | tail",
        "{ git push; }",
        "if true; then git push; fi",
        'for r in a b; do git push "$r"; done',
        'echo "result: $(git push 2>&1)"',
        "echo `git push`",
        "diff <(git push -n) old",
        "bash -lc 'cd app && git push'",
        'eval "git push"',
        "/usr/bin/git push",
        r"C:\tools\git.exe push",
        "git -C app -c a=b --no-pager push",
        "2>/dev/null git push",
        "git 'push'",
        "echo $((1 << 2)); git push",
        "# it's time\ngit push",
        "x=$((1<<n))\ngit push",
        "function f { git push; }",
        "case $1 in up) git push;; esac",
        "cat <<END; git push\ntext\nEND",
        "cat <<END\n$(git push)\nEND",
        "cat <<END >notes; git push\ntext\nEND",
        "cat <<END|sh\ntext\nEND\ngit push",
        "git >log push",
        "echo issue#4 && git push",
        "git commit -m \"$(cat <<'END'\nDon't (ever) stop\nEND\n)\" && git push",
    ],
)
def test_a_command_is_seen_wherever_the_shell_would_run_it(line, glob):
    assert [firing.reason for firing in fired([note(commands=glob)], command=line)] == [
        f"the command matches `{glob}`"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "git pull",
        "git stash push",
        "git pushd",
        "echo git push",
        'git commit -m "test && git push"',
        "git commit -m 'a; git push $(git push)'",
        'git commit -m "say \\"; git push"',
        'git commit -m "left open; git push',
        r"echo a \; git push",
        "ls # && git push",
        "cat > notes.txt <<END\ngit push\nEND",
        "git commit -m \"$(cat <<'END'\nExplain\n\ngit push fails\nEND\n)\"",
        "grep -c 'git push' log",
        "command -v git push",
    ],
)
def test_a_command_that_is_only_mentioned_is_not_seen(line):
    assert fired([note(commands="git push")], command=line) == []


@pytest.mark.parametrize(
    ("glob", "line", "fires"),
    [
        ("git push*--force*", "git push origin --force-with-lease", True),
        ("git push*--force*", "git push && npm i --force", False),
        ("rm -rf *", "ls\n\\rm -rf build", True),
        ("sudo *", "cd /; sudo ls", True),
        ("./deploy.sh", "DRY=1 ./deploy.sh prod", True),
        ("pytest", "uv run python -m pytest -q", True),
        ("curl * | sh", "cd /tmp && curl -s example.org | sh", True),
        ("curl * | sh", "curl -s example.org | shasum", False),
        ("psql*DROP TABLE*", 'psql -c "DROP TABLE users"', True),
        ('git commit -m "wip*"', "git commit -m 'wip: later'", True),
    ],
)
def test_command_globs(glob, line, fires):
    assert bool(fired([note(commands=glob)], command=line)) == fires


@pytest.mark.parametrize(
    ("glob", "fires"),
    [
        ("econnreset", True),
        ("[Errno 104] *by peer", True),
        ("Error: read", True),
        ("[Errno 2]", False),
        ("peer*Errno", False),
    ],
)
def test_an_error_glob_matches_anywhere_in_any_case(glob, fires):
    error = "Trace\n\x1b[31mError:\x1b[0m read ECONNRESET\n[Errno 104] Reset\n  by peer\nmore"
    assert bool(fired([note(errors=glob)], error=error)) == fires


def test_paths_fire_rules_too_and_the_most_specific_comes_first():
    notes = [note("rule", applies_to=("*.sql",)), note("skill", paths="db/migrations/**")]
    found = fired(notes, paths=["README.md", "db/migrations/1.sql"])
    assert [firing.note.id for firing in found] == ["skill", "rule"]
    assert fired(notes, paths=["db/seed.py"], command="db/migrations/1.sql") == []


@pytest.mark.parametrize(
    "piece", ["$(", '"', "'", "<<'", "<<a\n", "sudo ", "eval ", "a;", "a|", ">{ `", "`", "a"]
)
def test_very_long_input_is_answered(piece):
    glob, text = "*a*a*a*a*a*a*a*ab", piece * 300_000
    found = fired(
        [note("no", commands=glob, errors=glob, paths=glob), note("yes", commands="git push")],
        command=f"git push; echo b; {text}",
        error=f"ab{text}",
        paths=[text],
    )
    assert [firing.note.id for firing in found] == ["yes"]


@pytest.mark.parametrize("start", ["\\\n", "\\\n  ", "\\\r\n", "\\"])
def test_a_line_that_starts_with_a_backslash_is_a_command_of_its_own(start):
    assert {"ls -l", "rm -rf a"} <= set(commands(f"ls \\\n -l\n{start}rm -rf a"))


@given(st.lists(st.sampled_from([*"\"'`$()<>&|;#\\\n =-", "<<", "a", "sh", "-c", "env", "git"])))
def test_whatever_follows_a_command_cannot_hide_it(pieces):
    assert "git push" in list(commands("git push\n" + "".join(pieces)))
