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
