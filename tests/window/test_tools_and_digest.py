import itertools
import json
import os
import uuid
from pathlib import Path

import pytest
from captures import SHAPES, request, save

from memory import embedding
from memory.errors import HalflifeError
from memory.index.database import VERSION
from memory.tokens import estimate_tokens
from memory.window import ToolSearch, digest
from memory.window.digesting import MAX_BYTES

DESCRIPTIONS = {
    "get_forecast": "Tell the weather for a city.",
    "send_mail": "Send an e-mail message.",
    "convertCurrency": "Exchange an amount of money at today's rate.",
    "merge_pull_request": "Merge a pull request.",
}
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
MCP = [
    {"name": name, "description": description, "inputSchema": SCHEMA}
    for name, description in DESCRIPTIONS.items()
]
ANTHROPIC = [
    {"name": name, "description": description, "input_schema": SCHEMA}
    for name, description in DESCRIPTIONS.items()
]
LISTS = [MCP, {"tools": MCP}, {"jsonrpc": "2.0", "result": {"tools": MCP}}]
LISTS += [request(tools=ANTHROPIC, shape=shape) for shape in SHAPES]


@pytest.mark.parametrize("listed", LISTS, ids=range(len(LISTS)))
def test_tools_are_found_by_meaning_in_every_format(cli, listed):
    Path("tools.json").write_text(json.dumps(listed, indent=1))
    found = cli.json("tools", "Wie wird das Wetter in Köln?", "--from", "tools.json", "-k", 2)[
        "tools"
    ]
    assert (len(found), found[0]["name"]) == (2, "get_forecast")


def test_a_file_without_tools_and_a_wrong_core_are_errors(cli):
    assert "holds no tools" in cli("tools", "x", "--from", save({"name": "a"}), status=1).err
    with pytest.raises(HalflifeError, match="Did you mean `send_mail`"):
        ToolSearch(MCP, ["send_mial"])


@pytest.mark.parametrize("query", ['"', "a OR", "*", "NEAR(", "\ud800", "mail\0"], ids=range(6))
def test_any_query_is_plain_words(query):
    assert len(ToolSearch(MCP).search(query, 3)) == 3


def test_definitions_take_the_api_shape_and_hosted_tools_stay():
    hosted = {"type": "web_search_20250305", "name": "web_search"}
    search = ToolSearch([*MCP, hosted], ["send_mail"], model=None)
    assert search.definitions()[1:4] == [
        ANTHROPIC[1],
        hosted,
        ANTHROPIC[0] | {"defer_loading": True},
    ]
    assert [match.name for match in search.search("send mail or currency")] == ["convertCurrency"]


class Counting:
    def __init__(self):
        self.model, self.texts = embedding.load(), 0

    def __getattr__(self, name):
        return getattr(self.model, name)

    def embed(self, texts):
        self.texts += len(texts)
        return self.model.embed(texts)


def test_vectors_are_cached_by_text_and_by_model(monkeypatch):
    model = Counting()
    monkeypatch.setenv("MEMORY_CACHE", "cache")

    def embedded(tools):
        model.texts = 0
        assert ToolSearch(tools, model=model).search("rain")[0].name == "get_forecast"
        return model.texts

    assert [embedded(MCP[:3]), embedded(MCP[:3]), embedded(MCP)] == [3, 0, 1]
    Path(f"cache/vectors-{VERSION}/memory.db").write_bytes(b"damaged" * 100)
    assert embedded(MCP) == 4
    model.key = "another model"
    assert embedded(MCP) == 4


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def docs():
    for number in range(49):
        write(f"docs/{number}.md", f"Shelf {number} of the warehouse holds boxes of screws.\n")
    write(
        "docs/keys.md",
        "Warehouse doors are green. " * 16
        + "\n\n# Keys\n\n"
        + "Signing keys are rotated every ninety days. " * 6,
    )


def test_a_digest_quotes_with_file_and_line(cli, docs):
    page = cli.json("digest", "Wie oft wechseln wir die Signaturschlüssel?", "docs")
    best = page["passages"][0]
    assert (best["path"], best["line"], page["files"]) == ("docs/keys.md", 3, 50)
    for passage in page["passages"]:
        lines = Path(passage["path"]).read_text().splitlines(keepends=True)
        assert "".join(lines[passage["line"] - 1 :]).startswith(passage["text"])
    named = [skip["path"] for skip in page["skipped"]] + list(
        {passage["path"] for passage in page["passages"]}
    )
    assert len(named) == 50


@pytest.mark.parametrize("budget", [100, 250, 800])
def test_the_whole_page_keeps_to_the_budget(cli, docs, budget):
    out = cli("digest", "where are the screws?", "docs", "--budget", budget).out
    assert budget * 0.6 < estimate_tokens(out.strip()) <= budget
    assert "screws" in out
    assert "over the budget" in out


def test_the_rare_line_of_a_log_is_found_without_a_word_of_the_question():
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(3000)]
    lines = [
        f"{number} INFO GET /deploy/{number} id={request_id} 200"
        for number, request_id in enumerate(ids)
    ]
    lines[1700] = "1700 ERROR could not connect to postgres: connection refused"
    write("app.log", "\n".join(lines))
    page = digest("why did the deploy fail after status 200?", "app.log")
    assert (1701, lines[1700]) in [(passage.line, passage.text) for passage in page.passages]
    assert "2,997 routine lines" in page.text
    asked = digest(f"what became of {ids[900].hex[:8]}?", "app.log", model=None)
    assert (asked.passages[0].line, asked.passages[0].text) == (901, lines[900])


def test_keywords_narrow_a_large_text_and_its_repeated_lines_stay():
    names = ["".join(letters) for letters in itertools.product("klmnopqrstuv", repeat=4)][:6000]
    write("a.py", "".join(f"def {name}():\n    call({name})\n    return 0\n" for name in names))
    model = Counting()
    page = digest(f"what does {names[4000]} do?", "a.py", model=model)
    assert f"call({names[4000]})\n    return 0" in page.text
    assert model.texts < 200
    assert "narrowed by keywords" in page.text and "routine" not in page.text


def test_a_long_log_with_windows_line_ends():
    lines = [
        f"{number} INFO database request served in {number % 90} ms" for number in range(25_000)
    ]
    lines[17_000] = "17000 FATAL the database refused the connection: certificate expired"
    write("app.log", "\r\n".join(lines))
    model = Counting()
    page = digest("why was the database connection refused?", "app.log", model=model)
    best = page.passages[0]
    assert best.text.splitlines()[17_001 - best.line] == lines[17_000]
    assert model.texts < 200
    assert "25,000 lines in 1 file" in page.text


def test_it_says_what_it_skipped():
    write("d/a.txt", "Größe der Pumpe".encode("utf-16"))
    write("d/logo.png", b"\x89PNG" + bytes(5000))
    write("d/.env", "Pumpe=secret")
    write("d/empty.txt", "")
    write("outside.txt", "Pumpe outside")
    Path("d/link.txt").symlink_to("../outside.txt")
    os.mkfifo("d/pipe")
    page = digest("Pumpe", ["d", "d/a.txt"], model=None)
    assert [passage.text for passage in page.passages] == ["Größe der Pumpe"]
    reasons = ["hidden or generated", "empty", "not a plain file", "binary", "not a plain file"]
    assert [skip.reason for skip in page.skipped] == reasons
    assert "logo.png (binary)" in page.text


def test_an_unrelated_text_is_called_weak(cli):
    out = cli("digest", "How do volcanoes form?", "-", stdin="Invoices are due in a month.").out
    assert "Nothing matches well" in out


def test_input_past_the_limit_or_missing_is_refused(cli):
    with open("huge.log", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert cli.json("digest", "x", "huge.log", status=1)["error"]["code"] == "too_large"
    assert "gone.txt" in cli("digest", "x", "gone.txt", status=1).err


def test_without_a_model_keywords_still_answer(cli, monkeypatch):
    monkeypatch.setenv("MEMORY_CACHE", os.devnull)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = cli("digest", "pump", "-", stdin="The pump leaks.")
    assert "The pump leaks." in result.out
    assert "keywords alone" in result.err
