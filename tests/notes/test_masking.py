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


@pytest.mark.parametrize(
    "form",
    [
        *("mysql -u root -p{} shop", "mysqldump -P3306 -p'{}'", "sshpass -p {} ssh box"),
        *("redis-cli -a {} ping", "docker login -p {}", "curl -u admin:{} localhost"),
        *("psql --password {}", "vault login --token {}", "DB_PASS={}", "export PGPASSWORD='{}'"),
        *("CREATE USER a WITH PASSWORD '{}'", "alter user a identified by '{}';"),
        *("Server=db;Uid=sa;Pwd={};", "redis://:{}@cache/0", "<password>{}</password>"),
        *('{{"apiKey": "{}"}}', "X-Api-Key: {}", "Authorization: Token {}", "Cookie: sid={}"),
        *("SECRET_KEY_BASE={}", "password:\n  {}", "machine box login pat password {}"),
        *("the password for staging is {}.", "use {} as the password", "log in with pw {}"),
        *("Das Passwort für die Datenbank lautet {}", "le mot de passe est {}", "пароль: {}"),
        *("数据库密码是{}，别告诉别人", "パスワードは{}です", "İlk şifre {} olsun"),
    ],
)
@pytest.mark.parametrize("secret", ["Wq5nRt8zKd2vB", "otter42", "Fjord$7pine!x"])
def test_what_follows_a_word_for_a_secret_is_masked(form, secret):
    result = masked(form.format(secret))
    assert "[masked]" in result and secret[:5] not in result and secret[-2:] not in result
    assert masked(result) == result


@pytest.mark.parametrize(
    "text",
    ["the password is swordfish", "DB_PASS=swordfish", "mysql -pswordfish", 'pwd = "a sword fish"'],
)
def test_a_password_of_plain_words_is_masked_but_not_refused(text):
    assert "fish" not in masked(text) and not list(find_credentials(text))


@pytest.mark.parametrize(
    "text", ["mysql -pWq5nRt8zKd2vB", "curl -u a:Wq5nRt8zKd2vB", "Passwort: Wq5nRt8zKd2vB"]
)
def test_a_note_refuses_a_likely_password_in_a_command_or_another_language(text):
    assert list(find_credentials(text))


def test_a_random_word_is_masked_and_a_hash_only_after_a_word_for_a_secret():
    commit, uuid = "9f8a7b6c5d" * 4, "7c1e9b40-aa3f-4d02-beef-face01d2c9e7"
    assert masked("Try Wq5nRt8zKd2vB/u7Yc+4LmXe0Pa9GhSj3Nf6Tz next") == "Try [masked] next"
    for word in (commit, commit[:12], uuid):
        assert masked(f"See {word}.") == f"See {word}."
        assert masked(f"The token is {word}.") == "The token is [masked]."


@pytest.mark.parametrize(
    "text",
    [
        "The password is wrong, and the token is expired. Passwords are hashed with argon2id.",
        "max_tokens=4096, key=lambda note: note.id, password = os.environ['DB_PASSWORD']",
        "mkdir -p build/x86 && docker run -u 1000:1000 -p 8080:80 web && find . -print0",
        "getUserAccountByIdAndRegion in src/v2/HTTPSConnectionPool.ts, at 20260601T120000Z",
    ],
)
def test_ordinary_talk_stays(text):
    assert masked(text) == text
