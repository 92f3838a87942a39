"""The named rules in a linter's output. They are known by the shape of the line, not by a list."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LOCATION = (
    r"(?P<file>(?:[A-Za-z]:)?[^\s:(]*\.[A-Za-z]\w*|[^\s:(]*[a-z]file)"
    r"(?::\d+(?::\d+)?(?:-\d+)?:?|\(\d+,\d+\):) +"
)
"""`app.py:3:1: ` or `app.ts(3,1): `."""

_CODE = r"[A-Z]{1,5}\d{3,4}"
_NAME = r"[a-z@][\w@/-]*[a-z\d]"
# Each shape has the `rule`, and the `mark`: the rule with the punctuation that sets it apart.
_AFTER_LOCATION = (
    # pylint
    rf"[CRWEF]\d{{4}}: .* (?P<mark>\((?P<rule>{_NAME})\))",
    # rubocop
    r"[CRWEF]: (?:\[\w+\] )?(?P<mark>(?P<rule>[A-Z]\w+(?:/[A-Z]\w+)+):) .*",
    # ruff, flake8, hadolint, markdownlint
    rf"(?:error )?(?P<mark>(?P<rule>{_CODE}))[ /].*",
    # A linter with rules of its own under golangci-lint: `G304: Potential inclusion (gosec)`.
    rf"(?P<mark>(?P<rule>{_CODE}|[a-z]+(?:[A-Z-][a-z]+)+):) .* \((?P<checker>[a-z\d]+)\)",
    # golangci-lint, staticcheck, swiftlint
    rf".* (?P<mark>\((?P<rule>{_NAME}|{_CODE})\))",
    # mypy, clang-tidy, gcc, and the one-line formats of shellcheck and eslint
    rf".* (?P<mark>\[(?:Error/|Warning/)?(?P<rule>{_NAME}|{_CODE}|-W[\w=-]+)\])",
)
_WITHOUT_FILE = (
    # eslint, stylelint and yamllint, under a line that names the file
    rf" +\d+:\d+ +(?:error|warning|✖|⚠) +(?P<message>\S.*  \(?(?P<mark>(?P<rule>{_NAME}))\)?)",
    # shellcheck
    r" *\^[-^]* (?P<message>(?P<mark>(?P<rule>SC\d{4}))\b.*)",
)
_RULE_ABOVE_ARROW = rf"(?:(?:error|warning)\[)?(?P<rule>{_CODE})\b.*"
"""ruff puts the rule first, and the place on the next line after an arrow, as rustc does."""
_ARROW = r" *--> (?P<file>\S+?):\d+:\d+"
_RUST_LINT = r"index\.html#(\w+)|#\[(?:warn|deny)\((?:clippy::)?(\w+)\)\]` (?:on by|\(part)"
_FILE_HEADING = r"(?:In )?(?P<file>\S+\.\w+)(?: line \d+:)?"
_MAX_RUST_LINES = 40


class BrokenRule(NamedTuple):
    rule: str
    mark: str
    """The part of `message` that names the rule."""
    message: str
    """The line without its place."""
    printed: str
    """The line as it was printed, or the block of lines."""
    file: str
    source: str
    """The line of code that the checker shows with it, if it does."""


def broken_rules(lines: Sequence[str]) -> Iterator[BrokenRule]:
    heading = ""
    for position, line in enumerate(lines):
        following = lines[position + 1] if position + 1 < len(lines) else ""
        if place := re.match(LOCATION, line):
            message = line[place.end() :]
            if shape := _first_match(_AFTER_LOCATION, message):
                checker = shape.groupdict().get("checker")
                rule = f"{shape['rule']} ({checker})" if checker else shape["rule"]
                source = "" if re.match(LOCATION, following) else following
                yield BrokenRule(rule, shape["mark"], message, line, place["file"], source)
        elif shape := _first_match(_WITHOUT_FILE, line):
            yield BrokenRule(shape["rule"], shape["mark"], shape["message"], line, heading, "")
        elif arrow := re.fullmatch(_ARROW, following):
            block = lines[position + 2 : position + _MAX_RUST_LINES]
            yield from _above_arrow(line, arrow["file"], block)
        elif named := re.fullmatch(_FILE_HEADING, line):
            heading = named["file"]


def is_diagnostic(line: str, following: str) -> bool:
    """Whether a line speaks of a place in the code, as compilers, checkers and tests do."""
    return bool(re.match(LOCATION, line) or re.fullmatch(_ARROW, following))


def _first_match(shapes: Sequence[str], text: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(shape, text) for shape in shapes)), None)


def _above_arrow(line: str, file: str, following: Sequence[str]) -> Iterator[BrokenRule]:
    block = "\n".join(following).partition("\n\n")[0]
    shown = re.search(r"(?m)^ *\d+ \| (.*)\n *\| +[|_^]", block)
    source = shown[1] if shown else ""
    if lint := re.search(_RUST_LINT, block):
        rule = lint[1] or lint[2]
        yield BrokenRule(rule, rule, f"{line} … {rule}", f"{line}\n{block}", file, source)
    elif coded := re.fullmatch(_RULE_ABOVE_ARROW, line):
        yield BrokenRule(coded["rule"], coded["rule"], line, line, file, source)
