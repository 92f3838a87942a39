import pytest

from memory.notes.credentials import find_credentials, masked

KEY_START = "-----BEGIN " + "PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n"
TOKEN = "ghp_" + "k3Jd92LmQz" * 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Use {TOKEN}, or token={TOKEN}.", "Use [masked], or token=[masked]."),
        (f"Key: {KEY_START}Zq==\n-----END PRIVATE KEY----- is old", "Key: [masked] is old"),
        (f"{KEY_START}and there it ends", "[masked]\nand there it ends"),
        ("postgres://shop:h7tRw2@x9@db/shop", "postgres://shop:[masked]@db/shop"),
        ("The password is Tr0ub4dor.x9$z for now", "The password is [masked] for now"),
        ("Set the password to $DB_PASSWORD.", "Set the password to $DB_PASSWORD."),
    ],
)
def test_each_whole_credential_is_masked(text, expected):
    assert masked(text) == expected
    assert not list(find_credentials(expected))
