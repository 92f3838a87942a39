"""What the agent gets back after a compaction, and what the person is told."""

import json
import os
from pathlib import Path

import logs
import pytest
from captures import save
from payloads import (
    SESSION,
    after,
    compacted,
    configure,
    context,
    decision,
    event,
    prompt,
    start,
    transcript,
)

from memory.tokens import estimate_tokens

ROSES = "Never prune the roses in winter."
TANK = "From now on, measure the tank in litres."


def said(reply):
    return [line[3:-1] for line in context(reply).splitlines() if line.startswith('- "')]


def fates(memory):
    entries = [entry for entry in memory.ledger(SESSION) if entry.id.startswith("said:")]
    return [(entry.action, *entry.reason.split(": ", 1)) for entry in entries]


def test_before_the_summary_is_known_the_best_come_and_the_notice_tells_the_loss(hook, memory):
    path = transcript(ROSES, ("agent", "Noted."), "run the tests", TANK)
    reply = hook(start("compact", transcript_path=path))
    assert said(reply) == [ROSES, "run the tests", TANK]
    assert "not the team's rules" in context(reply) and "`memory recall QUERY`" in context(reply)
    summary = f"<analysis>{ROSES}</analysis><summary>{TANK}</summary>"
    line = hook(compacted(summary, transcript_path=path))["systemMessage"]
    assert f'dropped 1 thing that you said ("{ROSES}"). The agent gets 1 back.' in line
    assert hook(after(transcript_path=path)) == {}
    assert fates(memory)[2:] == [
        ("lost", "not in the summary", ROSES),
        ("kept", "the summary states it", TANK),
    ]


def test_after_the_summary_only_what_it_dropped_comes_and_again_after_the_next(hook):
    path = transcript(TANK, ROSES)
    assert "dropped 1 thing" in hook(compacted(TANK, transcript_path=path))["systemMessage"]
    first = hook(start("compact", transcript_path=path))
    assert said(first) == [ROSES]
    transcript(TANK, ROSES, ("summary", TANK), f"{context(first)}\ngo on", ("agent", "Done."))
    hook(prompt("go on"))
    assert said(hook(start("compact", transcript_path=path))) == [TANK, ROSES, "go on"]


def test_a_summary_that_keeps_everything_causes_no_words(hook):
    path = transcript(ROSES)
    assert hook(compacted(f"The user said: {ROSES}", transcript_path=path)) == {}
    assert hook(start("compact", transcript_path=path)) == {}


def test_the_transcripts_summary_counts_only_for_its_own_compaction(hook):
    path = transcript(TANK, ROSES)
    line = hook(event("PostCompact", trigger="manual", transcript_path=path))["systemMessage"]
    assert "may have dropped 2 things" in line
    transcript(TANK, ROSES, ("summary", TANK))
    assert said(hook(start("compact", transcript_path=path))) == [ROSES]
    assert said(hook(start("compact", transcript_path=path))) == [TANK, ROSES]


def test_codex_gets_back_what_its_new_history_lacks(memory):
    told = [logs.codex_says("user", text) for text in (TANK, ROSES)]
    summary = logs.codex("compacted", message="", replacement_history=[told[0]["payload"]])
    path = save(logs.codex("session_meta", id=SESSION, cwd=os.getcwd()), *told, summary)
    reply = memory.hook(start("compact", transcript_path=str(path)), harness="codex")
    assert said(reply) == [ROSES]


def test_what_finds_no_room_is_listed_and_never_cut(hook, memory):
    rules = [f"Never plant {plant} in bed {number}." for number, plant in enumerate(PLANTS)]
    long = f"Never mix {', '.join(PLANTS * 9)}."
    reply = hook(start("compact", transcript_path=transcript(long, *rules)))
    given = said(reply)
    assert 300 < estimate_tokens(context(reply)) <= 400
    assert given == [rule for rule in rules if rule in given]
    told = {text: action for action, _, text in fates(memory)}
    for rule in rules:
        assert told[rule] == ("restated" if rule in given else "withheld")


def test_under_the_budget_a_licence_never_comes_without_its_withdrawal(hook):
    pairs = [
        (f"From now on always prune the {plant} without asking me.", f"Wait, not yet ({number}).")
        for number, plant in enumerate(PLANTS)
    ]
    path = transcript(*(text for pair in pairs for text in pair))
    given = said(hook(start("compact", transcript_path=path)))
    returned = [withdrawal for licence, withdrawal in pairs if licence in given]
    assert 3 < len(returned) < len(pairs) and set(returned) <= set(given)


def test_followers_are_cut_before_a_prohibition_is(hook):
    rules = [f"Never water the {plant} at noon." for plant in PLANTS[:4]]
    remarks = [
        f"how are the {plant} doing in bed {bed}, the one behind the old shed by the gravel path?"
        for bed in range(6)
        for plant in PLANTS[:4]
    ]
    given = said(hook(start("compact", transcript_path=transcript(*rules, *remarks))))
    assert given[:4] == rules and set(remarks[-4:]) <= set(given)


def test_a_prohibition_comes_with_only_its_latest_follower_if_more_do_not_fit(hook):
    later = [f"{subject}{' 1A2B' * 15}" for subject in ("ferns", "roses")]
    assert estimate_tokens(later[0]) > 170
    given = said(hook(start("compact", transcript_path=transcript(ROSES, *later))))
    assert given == [ROSES, later[1]]


def test_a_programs_instructions_come_back_too(hook):
    path = save(logs.user("u1", None, ROSES, entrypoint="sdk-cli"))
    assert said(hook(start("compact", transcript_path=str(path)))) == [ROSES]


def test_claude_code_is_asked_in_plain_text_to_state_what_binds_first(cli, memory):
    before = event("PreCompact", trigger="auto", custom_instructions="")
    printed = cli("hook", "--harness", "claude-code", stdin=json.dumps(before)).out
    assert printed.startswith("Begin the summary with what still binds")
    assert memory.hook(before, harness="claude-code") == {"stdout": printed.strip()}
    assert memory.hook(before, harness="codex") == {}
    assert not Path(".memory/conversations", SESSION).exists()
    cli("setup", "claude-code")
    assert "PreCompact" in json.loads(Path(".claude/settings.json").read_text())["hooks"]


PLANTS = """asters beans chives dahlias endives fennel garlic hops irises juniper kale leeks mint
nettles onions peas quinces radishes sage thyme tulips violets wheat yarrow zinnias basil cress dill
lupins mallows oats poppies""".split()  # noqa: SIM905


def test_a_credential_is_masked_for_the_agent_the_person_and_the_ledger(hook):
    key = "ghp_" + "a1B2c3" * 6
    path = transcript(f"Never share {key} with the nursery.")
    replies = [
        hook(start("compact", transcript_path=path)),
        hook(compacted("", transcript_path=path)),
    ]
    stored = [file.read_text() for file in Path(".memory/conversations", SESSION).iterdir()]
    assert all("[masked]" in json.dumps(reply) for reply in replies)
    assert key not in json.dumps([replies, stored])


def test_a_subagent_gets_none_and_a_cleared_context_neither(hook):
    path = transcript(ROSES)
    assert hook(start("compact", transcript_path=path, agent_id="a1")) == {}
    hook(compacted("", transcript_path=path))
    assert hook(start("clear", transcript_path=path)) == {}


@pytest.mark.parametrize("content", [None, b"\x00\xff", b'{"weather": "fine"}\n'])
def test_a_missing_or_foreign_transcript_costs_the_briefing_nothing(hook, content):
    decision("queue", "Jobs run on PostgreSQL")
    if content:
        Path("talk.jsonl").write_bytes(content)
    assert "PostgreSQL" in context(hook(start("compact", transcript_path="talk.jsonl")))
    assert "talk.jsonl" in Path(".memory/hook-failures.jsonl").read_text()


def test_without_the_model_the_cues_decide_and_nothing_is_fetched(hook, own_cache):
    assert said(hook(start("compact", transcript_path=transcript("go on", ROSES)))) == [ROSES]
    assert not list(own_cache.rglob("*.onnx"))


@pytest.mark.parametrize("reason", ["deleted", "turned off"])
def test_a_ledger_that_quotes_a_transcript_goes_with_it(hook, reason):
    path = transcript(ROSES)
    hook(start("compact", transcript_path=path))
    hook(start(session="other"))
    folder = Path(".memory/conversations", SESSION)
    assert folder.exists() and not any(file.stat().st_mode & 0o077 for file in folder.iterdir())
    if reason == "deleted":
        os.remove(path)
    else:
        configure("[conversations]\nenabled = false")
    hook(start(session="third"))
    assert not folder.exists() and folder.with_name("other").exists()
    assert hook(start("compact", transcript_path=path)) == {}


def test_no_note_is_called_kept_on_a_few_shared_words(hook, memory):
    decision("errors", "Error handling")
    decision("tests", "Run tests with the race detector")
    hook(start())
    hook(compacted("We improved error handling. Then we had to run tests, and lost a race."))
    assert "kept" not in [entry.action for entry in memory.ledger(SESSION)]
