"""Telling a credential from its name and from an example."""

import pytest

from memory.notes.credentials import find_credentials


@pytest.mark.parametrize(
    "text",
    [
        "The secret is orders-pg14-v2-login in the vault",
        "token: CI_DEPLOY_TOKEN_EU2_V3",
        'api_key = "abcd1234efgh5678"',
        "sk-" + "1234567890abcdefghijklmnop",
        "ghp_" + "x" * 36,
        "AKIA" + "Q7Q7Q7Q7QEXAMPLE",
        "Authorization: Bearer eyJhbGciOiJIUzI1NiJ9.payload.signature",
    ],
)
def test_names_and_examples_pass(text):
    assert list(find_credentials(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "The secret is orders-prod-" + "q7zk2m9xw4",
        "token: " + "7c1e9b40-aa3f-4d02-beef-face01d2c9e7",
        'api_key = "' + 'abc9x4Tq71mZp0e"',
        "password: " + "blue-horse7-stable",
        "password: " + "abcdef123456",
        "sk-" + "Zr81Kq0vT3mW9xLp27NcYd5B",
        "Bearer eyJhbGciOiJkaXIifQ." + "k3J9x0Qm7Tz1.p8W2",
    ],
)
def test_what_looks_real_is_found(text):
    assert list(find_credentials(text))


RANDOM = "Zr81Kq0vT3mW9xLp27NcYd5B" * 2


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        *((f"gh{letter}_", "a GitHub token") for letter in "pousr"),
        ("github_pat_", "a GitHub token"),
        ("glpat-", "a GitLab token"),
        ("xoxb-", "a Slack token"),
        ("hooks.slack.com/services/T1/B2/", "a Slack token"),
        ("rk_live_", "a Stripe key"),
        ("AIza", "a Google API key"),
        ("sk-", "an API key"),
        *((start, "an access token") for start in ("hf_", "npm_", "pypi-AgE")),
        (f"SG.{RANDOM}.", "a SendGrid key"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.", "a signed web token"),
        *((f"Authorization: {word} ", "an authorization header") for word in ("Bearer", "Basic")),
        ("PASSWD=", "a password"),
        *((f"{name}=", "a key") for name in ("SECRET", "TOKEN", "ACCESS_KEY")),
    ],
)
def test_each_kind_is_found_by_each_of_its_starts(start, kind):
    assert kind in {found for _, found in find_credentials(start + RANDOM)}


@pytest.mark.parametrize("start", ["AKIA", "ASIA"])
def test_an_aws_key_is_found(start):
    assert list(find_credentials(start + RANDOM[:16].upper())) == [(0, "an AWS access key")]
