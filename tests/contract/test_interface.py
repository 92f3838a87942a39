"""Nothing that a program may rely on disappears or changes shape.

`interface.txt` has a line for each command, option, default, JSON field, parameter, attribute,
error code, MCP tool, environment variable, key and setting. It only grows, at its end.
"""

import hashlib
from pathlib import Path

from contract.surface import all_lines

RECORDED = Path(__file__).with_name("interface.txt").read_text(encoding="utf-8").splitlines()

# For each addition to the list: how many lines it then had, and their checksum. Add an entry
# when you add lines. Never change or remove one.
SEALS = {
    1499: "7cd3f3a081371c3b",
    2164: "9e2c0c9e95342e78",
    2226: "ba12a584e7cb6054",
    2303: "e3b40ce8d66ef10e",
    2682: "f5c186e955c28af1",
}


def checksum(lines):
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def test_the_interface_is_the_recorded_one(frozen, cli):
    current = all_lines(cli)
    # What was required may become optional. The list then holds it to that.
    kept = current | {f"{line}, required" for line in current}
    gone = "\n".join(sorted(set(RECORDED) - kept))
    new = "\n".join(sorted(current - set(RECORDED)))
    Path("new.txt").write_text(new + "\n", encoding="utf-8")
    assert not gone, f"This breaks programs that rely on:\n{gone}"
    assert not new, f"Append these, also in {Path('new.txt').absolute()}, to interface.txt:\n{new}"


def test_no_released_line_has_left_the_list():
    for count, sealed in SEALS.items():
        assert checksum(RECORDED[:count]) == sealed, f"One of the first {count} lines has changed."
    entry = f'{len(RECORDED)}: "{checksum(RECORDED)}"'
    assert max(SEALS) == len(RECORDED), f"Seal the new lines: add {entry} to SEALS."
