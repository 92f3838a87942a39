"""`learn` through the real Claude Code and Codex, against a stand-in for the model.

Each runs only if CLAUDE_CLI or CODEX_CLI names the harness's program.
"""

import json
import os
from pathlib import Path

import pytest
import standin
from helpers import MEMORY
from talks import talk

NOTE = {
    "type": "decision",
    "title": "Half cents round down",
    "body": "As the ledger does.",
    "conversation": "a",
    "said": "the ledger rounds halves down",
    "replaces": None,
    "examples": [],
    "on_command": [],
    "personal": False,
}
TRIALS = {
    "claude-code": (os.environ.get("CLAUDE_CLI"), standin.call("StructuredOutput", notes=[NOTE])),
    "codex": (os.environ.get("CODEX_CLI"), standin.say(json.dumps({"notes": [NOTE]}))),
}


@pytest.mark.parametrize("harness", TRIALS)
def test_the_harness_answers_and_runs_no_hook_and_leaves_no_transcript(cli, memory, harness):
    program, answer = TRIALS[harness]
    if not program:
        pytest.skip("the harness's program is not named")
    talk("a", "No, the ledger rounds halves down.")
    ran = Path("ran").absolute()
    hooks = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    }
    for name in (".claude/settings.json", ".codex/hooks.json"):
        standin.write_in_home(name, json.dumps(hooks))
    with standin.model([answer]) as (url, requests):
        server = f'mcp_servers.own = {{command = "touch", args = ["{ran}"]}}\n'
        standin.write_in_home(".codex/config.toml", standin.codex_settings(url) + server)
        variables = standin.claude_variables(url)
        variables["PATH"] = f"{Path(program).parent}:{variables['PATH']}"
        standin.run([MEMORY, "learn", "--with", harness, "--from", "talks"], variables)
    assert cli.json("show", NOTE["title"])["note"]["said"]["quote"] == NOTE["said"]
    assert "PERSON: No, the ledger" in json.dumps(requests[0])
    assert not any(
        name in json.dumps(requests[0]) for name in ('"Bash"', "`exec_command`", "`view_image`")
    )
    assert not ran.exists()
    assert not [*Path.home().glob(".c*/projects/**/*.jsonl"), *Path.home().glob(".c*/sessions/*/*")]
