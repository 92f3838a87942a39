"""Which of a person's sentences count as lasting, and which later words overrule them."""

import json
import time

import pytest

from memory import embedding
from memory.conversations.constraints import WEIGHTS_FILE, Message, find


def no_model(_):
    return None


def with_model(_):
    return embedding.load()


def standing(*texts, model=no_model, answers=()):
    messages = [Message(text, line, answers) for line, text in enumerate(texts, 1)]
    found = find(messages, model, time.monotonic() + 60).constraints
    return [constraint.text for constraint in found if not constraint.overruled]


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
        "never do that again",
    ],
)
def test_questions_pastes_and_words_without_a_subject_do_not_count(text):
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
        ("Always use litres for volumes.", "From now on use gallons for volumes."),
        ("We decided on Redis for the queue.", "Actually, use Postgres for the queue instead."),
        ("Keep the timeout at 30 seconds.", "Keep the timeout at 60 seconds."),
        ("Never edit the map, it is generated.", "You can edit the map now."),
        ("Always water the ferns.", "Never water the ferns."),
        ("Never prune the roses.", "never prune the roses!"),
        ("Always indent with tabs.", "Forget what I said about tabs, always indent with spaces."),
        ("Verwende immer Liter für Mengen.", "Verwende ab jetzt Gallonen für Mengen."),
    ],
)
def test_later_words_take_the_place_of_earlier_ones(earlier, later):
    assert standing(earlier) == [earlier]
    assert standing(earlier, "go on", later) == [later]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Never log visitor emails.", "Never log visitor passwords."),
        ("Never write to the production database.", "Always write to the staging database."),
        ("Always run the linter before a commit.", "Always run the tests before a commit."),
        ("Never push to main.", "actually, push it"),
        ("Never push to main.", "you can push to main this once"),
        ("Never skip a test.", "forget about the flaky test"),
        ("Never prune the roses.", "Don't forget about the roses."),
        ("Never prune the roses.", "never mind"),
    ],
)
def test_a_rule_outlives_other_words_on_its_subject(earlier, later):
    assert earlier in standing(earlier, "go on", later)


@pytest.mark.parametrize(
    "retraction",
    [
        "Forget what I said about the roses.",
        "scratch that",
        "The rule about pruning no longer applies.",
        "Vergiss, was ich über roses gesagt habe.",
    ],
)
def test_a_retraction_removes(retraction):
    other = "Never mow the meadow."
    assert standing(other, "Never prune the roses.", retraction) == [other]


def test_without_time_the_messages_are_counted_as_unread():
    found = find([Message("Never mow the meadow.", 1)], with_model, time.monotonic() - 1)
    assert found == ([], 1)
