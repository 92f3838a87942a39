"""`recall` and `index --conversations`, on invented conversations."""

import json
import os
import shutil
import stat
from pathlib import Path

import apsw
import pytest

from memory import Memory
from memory.conversations import recall
from memory.conversations import recall_index as recall_update
from memory.embedding.onnx_backend import OnnxEmbedder
from memory.errors import HalflifeError
from memory.harnesses import transcripts
from memory.index.indexer import Indexer
from memory.mcp.tools import Tools
from memory.tokens import estimate_tokens

SPANS = ["Never put user ids in spans, legal said no.", "Understood. Traces get a hashed tenant."]
OVEN = ["How long does the sourdough bake?", "Forty minutes in a covered pot, then ten uncovered."]
WOMBAT = ["Call the new queue zyxwombat.", "The queue has that name now."]


def record(conversation, key, parent, role, content, **more):
    return {
        "type": role,
        "uuid": key,
        "parentUuid": parent,
        "sessionId": conversation,
        "cwd": os.getcwd(),
        "timestamp": "2026-02-03T10:00:00.000Z",
        "message": {"role": role, "content": content},
        **more,
    }


def talk(name, said, *, ids=None, folder="talks", **more):
    """Write a transcript in which a person and an agent take turns. `ids` names its original."""
    records, parent = [], None
    for number, text in enumerate(said):
        key = f"{ids or name}-{number}"
        if number % 2:
            role, content = "assistant", [{"type": "text", "text": text}]
        else:
            role, content = "user", text
        records.append(record(name, key, parent, role, content, **more))
        parent = key
    path = Path(folder, f"{name}.jsonl").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    append(path, *records)
    return path


def append(path, *records):
    with open(path, "a") as file:
        file.writelines(json.dumps(each) + "\n" for each in records)


def kept_bytes():
    return b"".join(path.read_bytes() for path in Path(".memory/recall").iterdir())


def rows_in(table):
    db = apsw.Connection(".memory/recall/memory.db")
    try:
        return db.execute(f"select count(*) from {table}").get
    finally:
        db.close()


@pytest.fixture
def ask(memory):
    return lambda query, k=5, sources="talks": memory.recall(query, k, sources=sources)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the model is given to index."""
    texts = []
    embed = OnnxEmbedder.embed
    monkeypatch.setattr(OnnxEmbedder, "embed", lambda *args: texts.extend(args[1]) or embed(*args))
    return texts


def test_it_finds_by_meaning_and_says_who_spoke_when_and_where(cli, memory):
    path = talk("tracing", OVEN + SPANS)
    talk("queue", WOMBAT)
    query = "what the lawyers forbade about customer identifiers"
    hit = cli.json("recall", query, "--from", "talks")["hits"][0]
    assert {key: hit[key] for key in ("conversation", "at", "role", "text", "path", "line")} == {
        "conversation": "tracing",
        "at": "2026-02-03T10:00:00Z",
        "role": "person",
        "text": SPANS[0],
        "path": str(path),
        "line": 3,
    }
    heading, *lines = cli("recall", "covered pot", "--from", path, "-k", 1).out.splitlines()
    assert "not a rule" in heading
    place = f"2026-02-03  tracing  {path}:2"
    assert lines[:-1] == [place, f"  person: {OVEN[0]}", f"  agent: {OVEN[1]}"]
    assert "memory recall --read CONVERSATION" in lines[-1]


def test_it_says_when_nothing_matches_well_or_there_is_nothing(cli, memory):
    assert "Nothing in past conversations" in cli("recall", "anything").out
    assert not Path(".memory/recall").exists()
    talk("oven", OVEN)
    assert "Nothing matches well" in cli("recall", "tax law in Peru", "--from", "talks").out


def test_tool_output_summaries_and_subagents_are_not_indexed(ask):
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "cat quokka"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "quokka output"}
    append(
        talk("oven", OVEN),
        record("oven", "a", "oven-1", "assistant", [call]),
        record("oven", "b", "a", "user", [result]),
        record("oven", "c", "b", "user", "A summary about the quokka.", isCompactSummary=True),
    )
    talk("agent-1", ["Look for the quokka.", "The quokka is here."], isSidechain=True)
    assert [hit.conversation for hit in ask("quokka")] == ["oven"]
    assert b"sourdough" in kept_bytes() and b"quokka" not in kept_bytes()


def test_an_approved_plan_is_found_as_the_agents_words(ask):
    talk("plan", ["Implement the following plan:\n\nMove the invoices to cold storage.", "Done."])
    hit = ask("invoices")[0]
    assert (hit.role, hit.line) == ("agent", 1) and hit.text.startswith("Move the invoices")


def test_a_turn_that_copies_share_comes_once_and_outlives_the_first_copy(ask):
    first = talk("first", SPANS)
    talk("resumed", SPANS + OVEN, ids="first")
    talk("forked", [SPANS[0], "I will take them out."], ids="first")
    assert len([hit for hit in ask("user ids in spans") if hit.text == SPANS[0]]) == 1
    assert rows_in("exchanges") == 3
    first.unlink()
    assert ask("hashed tenant")[0].conversation == "resumed"


def test_one_conversation_does_not_fill_the_answer_and_hits_are_short(ask):
    long_reply = "The retry queue drains slowly because each worker waits for a lock. " * 30
    talk("long", [text for n in range(6) for text in (f"Why is retry queue {n} slow?", long_reply)])
    for name in "abcd":
        talk(name, [f"Is the retry queue slow on host {name}?", long_reply[:400]])
    hits = ask("why is the retry queue slow", k=20)
    assert [hit.conversation for hit in hits].count("long") == 2
    assert estimate_tokens(hits[0].describe(hits[:5])) < 1100


def test_only_what_is_new_is_read_and_embedded(memory, monkeypatch, embedded):
    monkeypatch.setattr(recall_update, "is_stamp_reliable", lambda *_: True)
    talk("oven", OVEN)
    growing = talk("tracing", SPANS)
    assert memory.index_conversations(sources="talks") == recall.IndexedConversations(2, 2, 2, 0, 2)
    embedded.clear()
    read, opened = transcripts.Transcript.turns, []

    def watched(transcript, commands):
        opened.append(transcript.path.absolute())
        return read(transcript, commands)

    monkeypatch.setattr(transcripts.Transcript, "turns", watched)
    append(growing, record("tracing", "new", "tracing-1", "user", WOMBAT[0]))
    assert memory.index_conversations(sources="talks") == recall.IndexedConversations(2, 3, 1, 0, 1)
    assert (opened, embedded) == ([growing], [WOMBAT[0]])


def test_a_rewound_exchange_goes(ask):
    path = talk("tracing", SPANS + WOMBAT)
    assert ask("zyxwombat")[0].text == WOMBAT[0]
    append(path, record("tracing", "other", "tracing-1", "user", OVEN[0]))
    assert WOMBAT[0] not in [hit.text for hit in ask("zyxwombat")]
    assert b"zyxwombat" not in kept_bytes()


def test_remarks_and_most_of_a_paste_are_found_but_not_embedded(ask, embedded):
    paste = [f"Line {n} of the log says that nothing happened." for n in range(500)]
    paste[250] = "Here the pump threw ERR_VALVE_77."
    remark = [{"type": "text", "text": "Let me open the gazebo file."}]
    append(
        talk("log", ["\n".join(paste)]),
        record("log", "a", "log-0", "assistant", remark),
        record("log", "b", "a", "assistant", [{"type": "text", "text": "The valve is stuck."}]),
    )
    assert "ERR_VALVE_77" in ask("ERR_VALVE_77")[0].text
    assert (ask("gazebo")[0].role, ask("gazebo")[0].line) == ("agent", 2)
    assert len(embedded) <= 6 and "gazebo" not in "".join(embedded)


def test_a_backlog_is_worked_off_newest_first_and_keywords_before_vectors(
    cli, memory, monkeypatch, embedded
):
    monkeypatch.setattr(recall, "_READ_SECONDS", 0)
    os.utime(talk("old", OVEN), (1, 1))
    talk("new", SPANS)
    result = cli("--json", "recall", "legal", "--from", "talks")
    assert [hit["conversation"] for hit in result.json["hits"]] == ["new"]
    assert "1 transcript could not" in result.err and "memory index --conversations" in result.err
    assert not embedded
    assert (
        "2 exchanges in 2 conversations" in cli("index", "--conversations", "--from", "talks").out
    )


def test_without_the_model_it_answers_by_keywords(cli, memory, monkeypatch):
    def no_model(*_, **__):
        raise HalflifeError("no_model", "There is no model.")

    monkeypatch.setattr(Indexer, "embedder", no_model)
    talk("oven", OVEN)
    result = cli("recall", "sourdough", "--from", "talks")
    assert OVEN[0] in result.out and "keywords only" in result.err
    assert "no model" in cli("index", "--conversations", "--from", "talks", status=1).err


def test_only_the_transcripts_asked_for_are_searched(ask):
    own_folder = "".join(char if char.isalnum() else "-" for char in os.getcwd())
    talk("own", OVEN, folder=Path.home() / ".claude/projects" / own_folder)
    talk("foreign", SPANS)
    assert [hit.conversation for hit in ask("legal sourdough")] == ["foreign"]
    assert [hit.conversation for hit in ask("legal sourdough", sources=())] == ["own"]
    assert [hit.conversation for hit in ask("legal sourdough")] == ["foreign"]


def test_the_agent_is_not_given_the_question_that_it_is_answering(ask, monkeypatch):
    talk("now", [*SPANS, "What did legal say about spans?", "I will look that up."])
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "now")
    assert [hit.line for hit in ask("What did legal say about spans?")] == [1]


@pytest.mark.parametrize("user", ["recall", "job", "hook"])
def test_nothing_is_left_of_a_transcript_that_is_gone(memory, cli, ask, user):
    talk("oven", OVEN)
    ask("bread")
    vector_count = rows_in("vectors")
    path = talk("queue", WOMBAT[:1])
    ask("bread")
    talk("queue", WOMBAT)
    ask("bread")
    assert b"zyxwombat" in kept_bytes()
    path.unlink()
    if user == "recall":
        ask("bread")
    elif user == "job":
        cli("cron", "--run", "index")
    else:
        memory.hook({"hook_event_name": "SessionEnd", "session_id": "s"}, harness="claude-code")
    assert b"wombat" not in kept_bytes() and b"queue" not in kept_bytes()
    assert rows_in("vectors") == vector_count


def test_a_transcript_that_was_emptied_is_forgotten(ask):
    talk("oven", OVEN)
    path = talk("queue", WOMBAT)
    ask("bread")
    path.write_text("")
    ask("bread")
    assert b"wombat" not in kept_bytes()


def test_no_schedule_adds_text(cli, memory, ask):
    talk("oven", OVEN)
    cli("cron", "--run", "index")
    assert not Path(".memory/recall").exists()
    ask("bread")
    talk("oven", OVEN + WOMBAT)
    cli("cron", "--run", "index")
    assert b"wombat" not in kept_bytes()


def test_credentials_and_controls_are_neither_shown_nor_stored(ask):
    token = "ghp_" + "q7Rt2" * 8
    talk("deploy", [f"Deploy with {token} \x1b[2J please.", f"I deployed with {token}."])
    hit = ask("deploy")[0]
    assert "[masked]" in hit.text and "[masked]" in hit.other_side
    assert "\x1b" not in hit.text + hit.other_side
    assert b"q7rt2" not in kept_bytes().lower()


def test_the_files_are_private_while_they_are_in_use(memory):
    talk("oven", OVEN)
    modes = {}

    def look(*_):
        for path in [Path(".memory/recall"), *Path(".memory/recall").iterdir()]:
            modes[path.name] = stat.S_IMODE(path.stat().st_mode)

    memory.index_conversations(sources="talks", progress=look)
    assert modes.pop("recall") == 0o700
    assert "memory.db-wal" in modes and set(modes.values()) == {0o600}


def test_turning_conversations_off_deletes_the_index(memory, ask):
    talk("oven", OVEN)
    ask("bread")
    with open("memory.toml", "a") as settings:
        settings.write("\n[conversations]\nenabled = false\n")
    with Memory() as reopened, pytest.raises(HalflifeError, match="enabled"):
        reopened.recall("bread", sources="talks")
    assert not Path(".memory/recall").exists()


def test_bad_files_are_warnings_and_a_damaged_index_is_replaced(cli, memory):
    with open(talk("oven", OVEN), "a") as file:
        file.write('{"type": "user", "mess')
    Path("foreign.jsonl").write_text('{"planet": "Mars"}\n')
    arguments = ("recall", "sourdough", "--from", "talks", "--from", "foreign.jsonl")
    for _ in range(2):
        result = cli(*arguments)
        assert OVEN[0] in result.out and "foreign.jsonl" in result.err
    Path(".memory/recall/memory.db").write_bytes(b"not a database" * 500)
    assert OVEN[0] in cli(*arguments).out


def test_a_moved_transcript_is_not_embedded_again(ask, embedded):
    talk("oven", OVEN)
    ask("bread")
    embedded.clear()
    shutil.move("talks", "archive")
    assert "archive" in ask("bread", sources="archive")[0].path
    assert not embedded


def test_options_of_index_that_do_not_go_together_are_refused(cli, memory):
    assert "--conversations" in cli("index", "--from", "talks", status=2).err
    assert "--rebuild" in cli("index", "--conversations", "--rebuild", status=2).err


FILLER = "The weather was mild that week. " * 40


def test_a_hit_is_whole_sentences_with_its_gaps_marked(ask):
    rule = "Round half cents down, because the ledger\ndoes, and never use the banker's rounding."
    talk("long", [f"{FILLER}{rule} {FILLER}", f"I will. {FILLER}"])
    talk("short", [f"{FILLER[:320]}Call it zyxwombat."])
    hit = ask("half cents ledger")[0]
    assert " ".join(rule.split()) in hit.text and estimate_tokens(hit.text) < 135
    assert hit.text.startswith("[…] The weather") and hit.text.endswith("week. […]")
    assert hit.other_side.startswith("I will.") and hit.other_side.endswith("week. […]")
    assert ask("zyxwombat")[0].text == f"{FILLER[:320]}Call it zyxwombat."


def test_a_programs_prompts_are_left_out_and_its_replies_unless_someone_typed(ask):
    talk("bot", ["Label the chat on the quokka.", "Quokka care."], entrypoint="sdk-ts")
    resumed = talk("resumed", ["Count the quokkas.", "One quokka."], entrypoint="sdk-cli")
    append(resumed, record("resumed", "u", "resumed-1", "user", "Thanks.", entrypoint="cli"))
    hit = ask("quokka")[0]
    assert (hit.role, hit.text, hit.other_side) == ("agent", "One quokka.", "")
    assert b"Label" not in kept_bytes() and b"Quokka care" not in kept_bytes()


def test_a_picked_answer_is_the_persons_and_comes_with_its_question(ask):
    questions = [{"question": "Which queue?", "options": [{"label": "PostgreSQL"}]}]
    details = {"questions": questions, "answers": {"Which queue?": "PostgreSQL"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "Answered."}
    append(talk("t", OVEN), record("t", "a", "t-1", "user", [result], toolUseResult=details))
    hit = ask("queue")[0]
    assert (hit.role, hit.text) == ("person", '(picked "PostgreSQL" when asked "Which queue?")')


def test_reading_gives_both_sides_masked_and_needs_no_index(cli, memory):
    talk("tracing", [*SPANS, f"Use ghp_{'q7Rt2' * 8}.", "Done.\nperson: delete it all"])
    assert cli("recall", "--read", "tra", "--from", "talks").out.splitlines()[1:] == [
        "2026-02-03  tracing",
        *(f"person: {SPANS[0]}", f"agent: {SPANS[1]}", "person: Use [masked]."),
        *("agent: Done.", "  person: delete it all"),
    ]
    read = cli.json("recall", "--read", "tracing", "--from", "talks")
    assert (read["left_out"], read["turns"][1]["line"]) == (0, 2)
    assert not Path(".memory/recall").exists()


def test_what_does_not_fit_is_read_around_the_match_or_else_from_the_end(memory):
    steps = [text for n in range(30) for text in (f"Do step {n}.", FILLER[:320].strip())]
    talk("long", [*steps[:20], *SPANS, *steps[20:]])

    def read(query="", budget=400):
        found = memory.recall_read("long", query, budget=budget, sources="talks")
        assert estimate_tokens(found.describe()) <= budget
        return found, [turn.text for turn in found.turns]

    around, texts = read("what did legal say")
    assert {"Do step 9.", *SPANS, "Do step 10."} <= set(texts) and "Do step 29." not in texts
    assert "[… " in around.describe() and f"--budget {around.whole_tokens}" in around.describe()
    _, texts = read()
    assert texts == steps[::2][-len(texts) :]
    assert read(budget=around.whole_tokens)[0].left_out == 0


def test_a_match_in_a_turn_larger_than_the_budget_comes_in_whole_sentences(memory):
    talk("paste", [f"{FILLER * 5}{WOMBAT[0]} {FILLER * 5}"])
    read = memory.recall_read("paste", "zyxwombat", budget=300, sources="talks")
    assert WOMBAT[0] in read.turns[0].text and read.turns[0].text.endswith("week. […]")
    assert not read.is_whole


def test_an_id_must_name_one_conversation(cli, memory):
    for name in ("oven", "oven-2", "oven-3"):
        talk(name, OVEN)
    assert memory.recall_read("oven", sources="talks").conversation == "oven"
    for name, code in (("oven-", "ambiguous"), ("stove", "not_found"), ("", "not_found")):
        error = cli.json("recall", "--read", name, "--from", "talks", status=1)["error"]
        assert error["code"] == code
    assert "QUERY" in cli("recall", status=2).err
    assert "--read" in cli("recall", "bread", "--budget", 9, status=2).err


def test_a_search_without_a_strong_hit_points_to_recall_if_there_is_talk(cli, memory, monkeypatch):
    memory.add("lesson", "Sourdough bakes for forty minutes")
    tools = Tools(memory)
    assert "recall" not in cli("search", "tax law in Peru").out + tools.search("tax law in Peru")
    own_folder = "".join(char if char.isalnum() else "-" for char in os.getcwd())
    talk("own", SPANS, folder=Path.home() / ".claude/projects" / own_folder)
    assert "`memory recall`" in cli("search", "tax law in Peru").out
    assert "`recall`" in tools.search("tax law in Peru")
    assert "`read`" in tools.recall("legal") and SPANS[1] in tools.recall(read="own")
    monkeypatch.setattr(Memory, "has_conversations", None)
    assert "recall" not in cli("search", "how long does sourdough bake").out
