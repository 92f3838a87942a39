"""What `overlap` finds.

    python benchmarks/overlap.py DATA

The rewordings below are model-written, and were not used to choose the thresholds.
"""

import argparse
import tempfile
from pathlib import Path

from memory import Memory

# Each row has one rule in three wordings, then another rule on a neighbouring subject.
RULES = """
Pull requests stay under 400 changed lines | Keep each PR below 400 lines of changes. \
| A pull request may change at most 500 lines. | Give every pull request a description.
Rotate API keys every 90 days | API keys must be rotated after 90 days. \
| Replace each API key every 30 days. | Keep API keys in the vault.
Logs are kept for 30 days | Retain logs for 30 days. | Log retention is 14 days. \
| Backups are kept for 30 days.
Format Python code with ruff | Run ruff to format all Python files. \
| Python code is formatted with black. | Add type hints to Python code.
Never force-push to a shared branch | Do not use force push on shared branches. \
| Force-pushing to branches that others use is forbidden. | Delete a branch after it is merged.
Passwords have at least 12 characters | Require a minimum password length of 12 characters. \
| A password must be 16 characters or longer. | Hash passwords with argon2.
Money is stored as integer cents | Store monetary amounts in cents, as integers. \
| Never use floats for money; use whole cents. | Show prices with their currency symbol.
List endpoints return at most 50 items a page | Paginate list endpoints at 50 items per page. \
| The maximum page size for list endpoints is 100 items. | Version every endpoint in its URL.
Pin dependencies to exact versions | Always pin exact dependency versions. \
| Do not use version ranges for dependencies. | Update dependencies once a month.
Unit tests make no network calls | Never access the network from a unit test. \
| Unit tests must not call external services. | Name unit tests after the behaviour.
Containers run as a non-root user | Never run containers as root. \
| Docker containers must not run as the root user. | Containers need a health check.
Sessions expire after 15 minutes of inactivity | Idle sessions time out after 15 minutes. \
| End a session when it has been inactive for 30 minutes. | Session cookies are HttpOnly.
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def quality(data):
    rows = [[cell.strip() for cell in line.split("|")] for line in RULES.strip().split("\n")]
    rule_of = {
        text: (rule_number, column == 3)
        for rule_number, row in enumerate(rows)
        for column, text in enumerate(row)
    }
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        found = memory.overlap(data / "markdown/cursor-rules")
        print(f"cursor-rules: {len(found)} groups")
        for number, row in enumerate(rows):
            write(memory.root / f"knowledge/conventions/{number}.md", f"# {row[0]}\n")
        for column, name in enumerate(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), 1):
            write(memory.root / name, "".join(f"- {row[column]}\n" for row in rows))
        for loose in (False, True):
            groups = [
                [rule_of[member.text] for member in group.members]
                for group in memory.overlap(loose=loose)
            ]
            counts = [
                max([0, *(group_rules.count((rule_number, False)) for group_rules in groups)])
                for rule_number in range(len(rows))
            ]
            print(
                f"loose={loose}: of {len(rows)} rules, {counts.count(3)} found whole and "
                f"{counts.count(2)} in part; "
                f"{sum(len({*group_rules}) > 1 for group_rules in groups)} mixed"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    quality(parser.parse_args().data)
