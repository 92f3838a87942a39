"""Globs on commands: a forbidden one is found in everyday wrappings, and an innocent one is not."""

import random
import shlex

import pytest

from memory.language.shell import ShellLine

# For each glob, the commands that it means and some that it does not.
COMMANDS = {
    "git push *--force": (
        ["git push --force", "git -C app push origin main --force", "git push --force=true up"],
        ["git push --force-with-lease", "git push -f", "git stash push --force", "git push"],
    ),
    "pip install": (
        ["pip3 install x", "python3.12 -m pip install x", "pip -q install x", "v/bin/pip install"],
        ["uv pip install x", "pip show install", "pipx install x", "pip uninstall x"],
    ),
    "rm -rf": (
        ["rm -fr build", "rm -r -f build", "rm build -rvf", "/bin/rm -rf build"],
        ["rm -r build", "rm -f -- -r", "git rm -rf build", "grep -rf rm", "rm -f 'a -r'"],
    ),
    "alembic downgrade": (
        ["alembic -c a.ini downgrade -1", "alembic --config=a.ini downgrade base"],
        ["alembic revision -m downgrade", "alembic upgrade head"],
    ),
    "git reset --hard": (
        ["git reset HEAD~1 --hard", "git --no-pager -c a=b reset -q --hard"],
        ["git reset --soft HEAD~1", "git log --grep reset --hard"],
    ),
    "git commit *--no-verify": (
        ["git commit -m 'a b' --no-verify", "git commit --no-verify -am wip"],
        [
            "git commit -m 'docs: explain --no-verify'",
            "git commit -am --no-verify",
            "git commit --message='never use --no-verify'",
        ],
    ),
    "git commit -n": (["git commit -anm wip", "git commit -n"], ["git commit -mdone"]),
    "kubectl delete -n prod": (
        ["kubectl -n prod delete pod a", "kubectl delete pod a -n prod"],
        ["kubectl delete pod a -n dev", "kubectl -n prod get pods"],
    ),
    "terraform apply -auto-approve": (
        ["terraform -chdir=infra apply plan -auto-approve"],
        ["terraform apply plan"],
    ),
    "docker compose down -v": (
        ["docker compose -f a.yml down --remove-orphans -v"],
        ["docker compose down", "docker compose up -v"],
    ),
}
LAUNCHERS = [
    "sudo -Eu deploy",
    "env -i A=1",
    "timeout --signal KILL 5",
    "nice -n 5",
    "xargs -I {}",
    "uv run --env-file .env",
    "uv run --frozen",
    "poetry run",
    "conda run -n work",
    "npx --yes",
    "pnpm --filter web exec",
    "docker exec -it -e A=1 web",
    "docker run --rm -v a:/b image",
    "docker compose -f a.yml exec -T web",
    "kubectl -n dev exec pod --",
]
SCRIPTS = [
    lambda line: f"cd app && {line}",
    lambda line: f"make test\n{line}\necho done",
    lambda line: f"(\n{line}\n) 2>&1 | tail -5",
    lambda line: f"for name in a b; do\n{line}\ndone",
    lambda line: f"out=$(\n{line}\n)",
    lambda line: f"bash -euo pipefail -c {shlex.quote(line)}",
    lambda line: f"ssh -p 22 host {shlex.quote(line)}",
    lambda line: f"sh <<< {shlex.quote(line)}",
    lambda line: f"cd app && sudo bash <<'END{len(line)}'\n{line}\nEND{len(line)}",
]
MENTIONS = [
    lambda line: f"echo {line}",
    lambda line: f"git commit -m {shlex.quote(f'Never run {line} again')}",
    lambda line: f"grep -rn {shlex.quote(line)} docs",
    lambda line: f"gh pr create --body {shlex.quote(line)}",
]


def wrapped(command, chance):
    line = " ".join([*chance.sample(LAUNCHERS, chance.randrange(3)), command])
    if chance.random() < 0.1:
        line = f"find . -name x -exec {line} {{}} +"
    for script in chance.sample(SCRIPTS, chance.randrange(3)):
        line = script(line)
    return line


@pytest.mark.parametrize("glob", COMMANDS)
def test_no_wrapping_hides_a_command_or_makes_an_innocent_one_guilty(glob):
    chance = random.Random(glob)
    guilty, innocent = COMMANDS[glob]
    for _ in range(200):
        command = chance.choice(guilty)
        harmless = chance.choice([*innocent, chance.choice(MENTIONS)(command)])
        beside = wrapped(harmless, chance)
        assert not ShellLine(beside).runs(glob), beside
        line = f"{beside}\n{wrapped(command, chance)}"
        assert ShellLine(line).runs(glob), line


@pytest.mark.parametrize(
    ("glob", "line", "runs"),
    [
        ("python2", "python3 a.py", False),
        ("python3", "python3.12 a.py", True),
        ("pip3 install", "pip install x", True),
        ("prisma db push", "npx prisma@latest db push", True),
        ("manage.py flush", "python -u app/manage.py flush", True),
        ("./deploy.sh prod", "bash deploy.sh prod", True),
        ("./deploy.sh", "bash -n deploy.sh", False),
        ("./deploy.sh", "bash run.sh deploy.sh 'a; deploy.sh'", False),
        ("scripts/*", "ls", False),
        ("make deploy", "make -j4 build deploy", True),
        ("bun test", "bun run test", False),
        ("git stash drop", "git stash push -m drop", False),
        ("git checkout -- .", "git checkout HEAD -- .", True),
        ("gh pr merge *--admin", "gh pr merge -m --admin", True),
        ("deploy --env=prod", "deploy --env prod", True),
        ("deploy --env=prod", "deploy --env=dev", False),
        ("find -delete", "find . -type d -mtime 1 -ls", False),
        ("rm -rf /", "rm -rf /tmp/a", False),
        ("ssh *rm -rf", "ssh host 'cd a; rm -rf b'", True),
        ("*--no-verify", "git push --no-verify", True),
        ("git push", "cat > run.sh <<END\ngit push\nEND\nbash other.sh", False),
    ],
)
def test_what_a_glob_means(glob, line, runs):
    assert ShellLine(line).runs(glob) == runs
