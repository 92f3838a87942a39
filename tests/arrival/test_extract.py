"""What counts as an anchor."""

import pytest
from helpers import write_note

from memory.arrival.errors import Output, fixed_words

IN_USE = 'database "shop" is being accessed by other users'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("See `billing/usage.py:42`.", [("path", "billing/usage.py")]),
        ("See `./Dockerfile` and `.env`.", [("path", "Dockerfile"), ("path", ".env")]),
        ("See `billing\\usage.py`.", [("path", "billing/usage.py")]),
        ("See [it](../../größe/maß.py#L3) and [that](other.md).", [("path", "größe/maß.py")]),
        ("Run `python scripts/seed.py --all`.", [("path", "scripts/seed.py")]),
        ("Use `utc_now()`, not `os.Getwd`.", [("symbol", "utc_now"), ("symbol", "os.Getwd")]),
        ("```python\ntotal = round_cents(x)\n```", [("symbol", "round_cents")]),
        (f"It says `{IN_USE}`.", [("error", IN_USE)]),
        (f"```\n{IN_USE}\n```", [("error", IN_USE)]),
        (f"It says:\n\n    ERROR: {IN_USE}", [("error", f"ERROR: {IN_USE}")]),
        (
            f"- So:\n  ~~~sh\n  $ dropdb shop\n  fatal: {IN_USE}\n  ~~~",
            [("error", f"fatal: {IN_USE}")],
        ),
        ("```sql\n> drop x;\nERROR:  x\xa0is in use\n```", [("error", "ERROR: x is in use")]),
        ("```ruby\nclass LockError < StandardError\nrescue Shop::Error => e\n```", []),
        ("Run `make lint`, or `git push --no-verify origin main`, if `true`.", []),
        ("```js\n// this cannot fail at all\nthrow new Error('no such user')\n```", []),
        (
            "<!-- `billing/usage.py` -->\n\nSee <https://example.org/a/b.py> or billing/usage.py.",
            [],
        ),
    ],
)
def test_show_lists_what_a_note_quotes(cli, memory, body, expected):
    write_note("lessons/one", body)
    anchors = cli.json("show", "one")["note"]["anchors"]
    assert [(anchor["kind"], anchor["text"]) for anchor in anchors] == expected


@pytest.mark.parametrize(
    ("printed", "matches"),
    [
        ('dropdb: error: ERROR:  database "crm test" is being accessed by other users', True),
        ("\x1b[31mdatabase 'x' is being accessed by 3 other users\x1b[0m\r\n", True),
        ("database is being\naccessed by other users", False),
        ("users other by accessed being is database", False),
        (" and so on and so forth ".join(IN_USE.split()), False),
    ],
)
def test_an_error_is_known_by_its_fixed_words_in_order(printed, matches):
    assert Output(f"ok\n{printed}\n").has_error(IN_USE, fixed_words(IN_USE)) is matches
