"""Which of a person's sentences count as lasting, and which other words come with them."""

import json
import time

import pytest

from memory import embedding
from memory.conversations.constraints import WEIGHTS_FILE, Message, find, quoted


def no_model(_):
    return None


def with_model(_):
    return embedding.load()


def standing(*texts, model=no_model, answers=()):
    messages = [Message(text, line, answers) for line, text in enumerate(texts, 1)]
    found = find(messages, model, time.monotonic() + 60).constraints
    return [constraint.text for constraint in found]


def back(*texts):
    messages = [Message(text, line) for line, text in enumerate(texts, 1)]
    found = find(messages, no_model, time.monotonic() + 60).constraints
    return list(quoted({quote for one in found for quote in one.quote.with_followers()}))


@pytest.mark.parametrize("model", [no_model, with_model])
def test_rules_count_and_steering_does_not(model):
    rules = [
        "Never water the orchids with tap water.",
        "From now on, print the labels in Latin.",
        "We decided on clay pots for the whole greenhouse.",
        "nevre let the cacti freeze",
        "Die Heizung darf nachts nicht ausgehen.",
    ]
    chatter = ["ok, go on", "fix the failing test", "don't commit yet", "I think it never fires"]
    assert standing(*chatter, *rules, "thanks, push it", model=model) == rules


def test_the_model_finds_a_constraint_without_a_cue():
    rule = "The seed catalogue belongs to the botanists and is read-only for us."
    assert standing(rule) == [] and standing(rule, model=with_model) == [rule]


def test_a_sentence_without_spaces_stands_by_itself():
    rule = "温室的门必须始终保持关闭。"
    assert standing(f"I think the pump test is failing. {rule}", model=with_model) == [rule]


def test_the_weights_are_for_the_default_model():
    assert json.loads(WEIGHTS_FILE.read_text())["model"] == embedding.known_key()


@pytest.mark.parametrize(
    "text",
    [
        "Why must we never cache the forecast?",
        "should we always round the rainfall",
        "look:\n```\n# Never edit this file by hand\n```",
        "> You must always close the valve.",
        "error: the valve must never be open twice",
        "12:01:07 pump started\nThe valve must always be closed first\n12:01:09 pump stopped",
        "// Never call this from the main thread",
    ],
)
def test_questions_and_pastes_do_not_count(text):
    assert standing(text) == []


def test_the_agents_words_are_not_the_persons():
    answers = ["Note that you must **never** open `valve_two` during a frost."]
    own = "Never open the vents in a storm."
    pasted = f"you must never open valve_two during a frost.\n{own}"
    assert standing(pasted, answers=answers) == [own]


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("Fix it. Never log plots. Legal said no.", "Never log plots. Legal said no."),
        ("The east tank is shared. Never drain it.", "The east tank is shared. Never drain it."),
        ("Why did you edit the map? Never do that.", "Why did you edit the map? Never do that."),
        ("Never touch:\n- pumps.toml\n- the map\n\nGo on", "Never touch: - pumps.toml - the map"),
        ("Never touch these:\npumps.toml\nmap.svg", "Never touch these: pumps.toml map.svg"),
        ("Always start with:\n```sh\nmake prime\n```", "Always start with: `make prime`"),
        (
            "The sprinklers in the northern beds must never run\nfor longer than an hour.",
            "The sprinklers in the northern beds must never run for longer than an hour.",
        ),
        ("Could you please never prune the roses?", "Could you please never prune the roses?"),
    ],
)  # fmt: skip
def test_a_sentence_comes_with_what_it_leans_on(text, statement):
    assert standing(text) == [statement]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Never drain the east tank.", "You can drain the west tank."),
        ("Never log visitor emails.", "Forget about the visitor emails bug, it is fixed."),
        ("We decided on Redis for the queue.", "Actually, use Postgres for the queue instead."),
        ("Never edit the map, it is generated.", "You can edit the map now."),
        ("Always water the ferns.", "Never water the ferns."),
        ("Never prune the roses.", "Forget what I said about the roses."),
        ("Verwende immer Liter für Mengen.", "Verwende ab jetzt Gallonen für Mengen."),
    ],
)
def test_a_rule_comes_with_the_next_message_and_later_words_on_its_subject(earlier, later):
    assert back("hello", earlier, "hold on", "run it", later) == [earlier, "hold on", later]


def test_a_much_discussed_subject_brings_only_its_latest_messages():
    remarks = [f"how is rose {number}?" for number in range(30)]
    rule, licence = "Never prune the roses.", "you can cut the roses now"
    assert back(rule, "ok", *remarks, licence) == [rule, "ok", *remarks[-3:], licence]


def test_only_an_exact_repeat_is_merged():
    rule, alike = "Never prune the roses.", "Never ever prune the roses."
    assert standing(rule, alike, rule.lower()) == [alike, rule.lower()]


def test_a_short_message_comes_whole_and_a_long_one_with_its_opening():
    opening, rule = "Is this leaflet right?", "Never water the cacti."
    assert back(f"{opening}\n\n{rule} Buy ours.") == [f"{opening} {rule} Buy ours."]
    filler = "The shop opened in spring. " * 5
    assert back(f"{opening}\n\n{filler}{rule} {filler}") == [f"{opening} […] {rule} […]"]
    second = "Never prune the roses."
    assert back(f"{rule} {filler * 2}{second}") == [f"{rule} […] {second}"]


def test_without_time_the_messages_are_counted_as_unread():
    found = find([Message("Never mow the meadow.", 1)], with_model, time.monotonic() - 1)
    assert found == ([], 1)
