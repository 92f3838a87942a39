"""One conversation in each real harness, against a stand-in for the model.

Each runs only if CLAUDE_CLI, CODEX_CLI, GEMINI_CLI or COPILOT_PROGRAM names the harness's program.
(Copilot sets COPILOT_CLI itself.) None needs an account, and each gets a HOME of its own. For
example:

    CODEX_CLI=$(command -v codex) pytest tests/hooks/test_trials.py
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import standin
from helpers import MEMORY, commit_all, git, write_note
from standin import call, say

from memory.setup.hook_failures import recent_failures

CONSTRAINT = "Never mail real customers from a test."


class ClaudeCode:
    name = "claude-code"
    program = os.environ.get("CLAUDE_CLI")

    def shell(self, command):
        return call("Bash", command=command)

    def write(self, path, line):
        return call("Write", file_path=os.path.abspath(path), content=f"{line}\n")

    def start(self, url, prompt):
        return standin.claude(self.program, url, prompt, "--allowedTools", "Bash,Write")

    def compact_and_go_on(self, url):
        standin.claude(self.program, url, "/compact", "--continue")
        standin.claude(self.program, url, "Go on", "--continue")


class Codex:
    name = "codex"
    program = os.environ.get("CODEX_CLI")

    def script(self, tool, arguments):
        return call("exec", source=f"text(await tools.{tool}({json.dumps(arguments)}));")

    def shell(self, command):
        return self.script("exec_command", {"cmd": command})

    def write(self, path, line):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return self.script("apply_patch", patch)

    def start(self, url, prompt):
        return standin.codex(self.program, url, prompt)

    def compact_and_go_on(self, url):
        # It keeps the latest 20,000 tokens of the user's messages, so a long paste comes first.
        standin.codex(self.program, url, "resume", "--last", "12:00:01 INFO sent\n" * 5000)
        limit = "model_auto_compact_token_limit=100"
        standin.codex(self.program, url, "-c", limit, "resume", "--last", "Go on")


class Gemini:
    name = "gemini"
    program = os.environ.get("GEMINI_CLI")

    def shell(self, command):
        return call("run_shell_command", command=command)

    def write(self, path, line):
        return call("write_file", file_path=path, content=f"{line}\n")

    def start(self, url, prompt):
        return standin.gemini(self.program, url, "-p", prompt)

    def compact_and_go_on(self, url):
        # Without a terminal, it takes `/compress` for a prompt.
        with standin.gemini_in_terminal(self.program, url, "-r", "latest") as enter:
            enter("/compress", until="history compressed")
            enter("Go on", until="Type your message")


class Copilot:
    name = "copilot"
    program = os.environ.get("COPILOT_PROGRAM")

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def write(self, path, line):
        Path(path).parent.mkdir(exist_ok=True)
        return call("create", path=os.path.abspath(path), file_text=f"{line}\n")

    def start(self, url, prompt):
        return standin.copilot(self.program, url, "-p", prompt)

    def compact_and_go_on(self, url):
        # Without a terminal, it waits for a minute after `/compact`.
        with standin.copilot_in_terminal(self.program, url, "--continue") as enter:
            enter("/compact", until="Compaction completed")
            enter("Go on", until="open sidebar")


def trial(harness):
    skip = pytest.mark.skipif(not harness.program, reason=f"no program is named for {harness.name}")
    return pytest.param(harness, id=harness.name, marks=skip)


TRIALS = [trial(ClaudeCode()), trial(Codex()), trial(Gemini()), trial(Copilot())]


def installed(*arguments):
    subprocess.run([MEMORY, *arguments], check=True, capture_output=True)


@pytest.fixture
def notes(memory, on_path):
    write_note("decisions/queue", title="Jobs run on PostgreSQL", status="accepted", owner="ops")
    write_note("lessons/cents", "`billing/usage.py` counts tenths of a cent, as `list<int>`.")
    error = 'database "shop" is being accessed by other users'
    write_note("lessons/drop", f"On `{error}`, stop the mail worker first.")
    Path("reset.sh").write_text(f"echo 'ERROR: {error}'; exit 1")
    for name, title, forbids, why in [
        ("stamp", "Releases are stamped by CI", "{commands: ['touch release*']}", "It signs them."),
        ("zones", "Times carry their zone", "{code: ['utcnow(']}", "Auckland was billed late."),
    ]:
        write_note(f"conventions/{name}", why, title=title, forbids=forbids, applies_to="ops/**")
    commit_all()
    installed("index")


@pytest.mark.parametrize("harness", TRIALS)
def test_what_the_harness_sends_to_the_model(notes, harness):
    installed("setup", harness.name, "--spill")
    converse(harness)


@pytest.mark.skipif(not Copilot.program, reason="no program is named for copilot")
@pytest.mark.parametrize("names", [["claude-code"], ["claude-code", "copilot"]], ids="+".join)
def test_copilot_with_claude_codes_hooks(notes, names):
    for name in names:
        installed("setup", name)
    converse(Copilot())


@pytest.mark.skipif(not Copilot.program, reason="no program is named for copilot")
def test_copilot_in_a_subfolder_briefs_a_subagent_and_records_what_was_typed(
    notes, memory, monkeypatch
):
    for name in ("claude-code", "copilot"):
        installed("setup", name)
    monkeypatch.chdir("knowledge")
    script = [
        call("task", agent_type="general-purpose", name="a", description="Look", prompt="Look"),
        say("Nothing."),
        Copilot().shell(f"memory add convention 'Mail nobody' --said '{CONSTRAINT}'"),
        call("memory-record", type="lesson", title="The mailer is slow", body="It polls."),
        say("All recorded."),
    ]
    with (
        standin.model(script) as (url, requests),
        standin.copilot_in_terminal(Copilot.program, url) as enter,
    ):
        enter(CONSTRAINT, until="open sidebar")
    monkeypatch.chdir("..")
    assert [json.dumps(sent).count("## Binding") for sent in requests[:2]] == [1, 1]
    assert CONSTRAINT in Path(memory.show("mail-nobody").path).read_text()
    assert "by: copilot" in Path(memory.show("the-mailer-is-slow").path).read_text()
    assert not recent_failures(memory.workspace.store.root)


def converse(harness):
    script = [
        harness.write("billing/usage.py", "RATE = 3"),
        harness.shell("sh reset.sh"),
        harness.shell("touch release.stamp"),
        harness.write("ops/clock.py", "now = utcnow()"),
        harness.shell("touch other.stamp"),
        say("Done."),
    ]
    with standin.model(script) as (url, requests):
        harness.start(url, f"Port the mailer. {CONSTRAINT}")
        sent = [json.dumps(request) for request in requests]
        harness.compact_and_go_on(url)

    def first_request_with(text):
        return next((number for number, request in enumerate(sent) if text in request), None)

    assert first_request_with("Jobs run on PostgreSQL") == 0
    assert sent[0].count("## Binding") == 1
    assert first_request_with("This project keeps its long-term memory") == 0
    assert first_request_with("tenths of a cent") == 1
    assert "list<int>" in sent[1] or "stand for plain angle brackets" in sent[1]
    assert first_request_with("stop the mail worker") == 2
    assert first_request_with("It signs them.") == 3
    assert first_request_with("Auckland was billed late.") == 4
    assert Path("billing/usage.py").exists() and Path("other.stamp").exists()
    assert not Path("release.stamp").exists() and not Path("ops/clock.py").exists()

    compacted = json.dumps(requests[-1])
    assert standin.SUMMARY in compacted and "RATE = 3" not in compacted
    assert "Jobs run on PostgreSQL" in compacted
    # Copilot puts the person's messages into its summary, so ours would be a repetition.
    restated = compacted.count(json.dumps(f'- "Port the mailer. {CONSTRAINT}"')[1:-1])
    assert restated == (harness.name != "copilot") and CONSTRAINT in compacted


@pytest.mark.skipif(not ClaudeCode.program, reason="no program is named for claude-code")
def test_lessons_arrive_in_a_new_worktree_where_nobody_ran_index(
    notes, monkeypatch, tmp_path_factory
):
    example = "{examples: [the customer was charged twice]}"
    write_note("lessons/keys", "Send an idempotency key.", title="Retry safely", triggers=example)
    installed("setup", "claude-code")
    commit_all()
    installed("index")
    tree = tmp_path_factory.mktemp("trees") / "new"
    git("worktree", "add", "-q", tree)
    monkeypatch.chdir(tree)
    claude = ClaudeCode()
    with standin.model([claude.write("billing/usage.py", "RATE = 3"), say("Done.")]) as (url, sent):
        claude.start(url, "A customer says that we charged her twice")
    assert "idempotency key" in json.dumps(sent[0]) and "tenths of a cent" in json.dumps(sent[1])


@pytest.mark.parametrize("harness", TRIALS)
def test_a_colleague_without_the_program_sees_no_error_of_the_hooks(notes, harness):
    installed("setup", harness.name, "--command", "halflife-is-absent")
    with standin.model([harness.shell("touch other.stamp")]) as (url, requests):
        shown = harness.start(url, "Port the mailer.")
    assert Path("other.stamp").exists()
    assert not re.search(r"absent: (command )?not found|(?i:hook.*fail)", shown)
    assert not re.search(r"absent: (command )?not found", json.dumps(requests))
