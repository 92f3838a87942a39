import json
from pathlib import Path

import pytest
from helpers import write_note

from memory.search.eval import scores

CASES = """\
k: 1
cases:
  - query: revert my latest git commit
    expect: [undo]
  - query: who painted the Mona Lisa
    expect: []
"""
MISS = "  - query: Undo the last commit\n    expect: bread\n"


@pytest.fixture
def cases(memory):
    write_note("lessons/undo", "`git reset --soft HEAD~1`", title="Undo the last commit")
    write_note("lessons/bread", "An hour under a damp cloth.", title="Let the dough rest")
    return Path("knowledge/eval.yaml")


def test_the_measures_match_a_ranking_worked_by_hand():
    found = scores(["x", "a", "y", "b"], {"a": 1, "b": 2, "c": 1}, 10)
    ndcg = (1 / 1.58496 + 2 / 2.32193) / (2 + 1 / 1.58496 + 1 / 2)
    assert found == pytest.approx({"recall": 2 / 3, "mrr": 0.5, "ndcg": ndcg}, abs=1e-4)


def test_eval_passes_names_each_miss_and_fails_below_a_threshold(cases, cli):
    cases.write_text(CASES)
    assert (
        cli("eval").out == "2 questions: recall@1 1.000, MRR 1.000, nDCG@1 1.000, silence 1.000\n"
    )
    cases.write_text(CASES + MISS)
    printed = cli("eval", status=3).out
    assert "wanted: lessons/bread\n  found:  lessons/undo" in printed
    assert "recall is 0.500, below its threshold of 1." in printed
    cases.write_text("thresholds: {recall: 50%}\n" + CASES + MISS)
    assert cli.json("eval")["recall"] == 0.5


def test_a_strong_hit_fails_a_question_that_must_find_nothing(cases, cli):
    cases.write_text(CASES.replace("[undo]", "[]"))
    assert cli.json("eval", status=3)["silence"] == 0.5


def test_the_file_may_come_from_any_editor(cases, cli):
    cases.write_bytes(CASES.replace("query", "Query").replace("\n", "\r\n").encode("utf-16"))
    assert cli.json("eval")["queries"] == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("expect: [undo]", "expcet: [undo]", "eval.yaml:4: unknown key `expcet`. Did you mean"),
        ("[undo]", "[gone]", "eval.yaml:4: No note is called `gone`"),
        ("[undo]", "", "eval.yaml:4: `expect` must list ids"),
        ("k: 1", "k: 0", "eval.yaml:1: `k` must be"),
        ("k: 1", "thresholds: {mrr: 90}", "eval.yaml:1: `mrr` must be a number from 0 to 1"),
        (CASES, "", "it lists no cases"),
    ],
)
def test_a_mistake_in_the_file_is_an_error_with_its_line(cases, cli, old, new, message):
    cases.write_text(CASES.replace(old, new))
    assert message in cli("eval", status=1).err


def test_a_beir_set_runs_without_a_store(cli):
    corpus = [
        {"_id": "../a", "title": "Undo: the last commit", "text": "---\nUse git reset."},
        {"_id": 7, "text": "Let the dough rest for an hour."},
    ]
    queries = [{"_id": "q1", "text": "revert a git commit"}, {"_id": "q2", "text": "baking bread"}]
    Path("set/qrels").mkdir(parents=True)
    for name, rows in (("corpus", corpus), ("queries", queries)):
        Path(f"set/{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("set/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\t../a\t1\nq2\t7\t1\n")

    assert cli.json("eval", "--beir", "set")["ndcg"] == 1
    by_keyword = cli.json("eval", "--beir", "set", "--mode", "keyword")
    assert by_keyword["misses"] == [{"query": "baking bread", "missing": ["7"], "found": []}]
    assert "corpus.jsonl" in cli("eval", "--beir", "nowhere", status=1).err
