"""The failures in a command's output that could be worth a lesson. `learn` and the hook agree here.

A signature is what stays the same each time: a checker's rule, or the fixed words of an error.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory.arrival.errors import MAX_OUTPUT_LENGTH, fixed_words, is_error
from memory.conversations.sightings import key_of
from memory.harnesses.event import Event
from memory.language import command_output
from memory.support.text import COLOUR_CODE, both_ends, one_line

_MAX_LINE_LENGTH = 500
_LINES_AT_EACH_END = 1000
_MAX_FAILURES = 200
_MAX_CONTEXT_LINES = 6
_MIN_TELLING_WORDS = 2
_MAX_TERSE_LINES = 2
_STATUS_LINE = r"(?:Error: )?Exit code -?\d+"

_DECORATION = rf"{COLOUR_CODE}|</?tool_use_error>|(?m:^\[[\w:./-]+\] |^[\w:.-]+ +\| (?=\S))"
"""A colour code, or the name that a task runner puts before each line."""
_FROM_HARNESS = (
    r"(?i)\b(?:tool (?:use|call)|pretooluse|hook error|by (?:the )?user)\b"
    r"|^permission (?:to use|for this)|^command timed out|requires? approval|block list"
)
_TEST_REPORT = (
    r"(?m)^\s*(?:--- (?:FAIL|PASS)|=== RUN|FAIL(?:ED)?\b|PASS\b|not ok |ok\s+\S+\s+[\d(]|Tests?: )"
    r"|\b\d+ (?:passed|failed|passing|failing|examples|failures?)\b|^Ran \d+ tests?|_test\.\w+:\d"
)
_NAMED_EXCEPTION = r"[\w.:]*\w(?:Error|Exception)\b|[A-Z]\w*(?:::\w+)+: "
_ORDINARY_WORK = (
    # An assertion, or a slip in code that is being written.
    r"\b(?:Assertion\w*|Syntax|Indentation|Type|Name|Attribute|Reference|Key|Index|Value|NoMethod"
    r"|NullPointer)(?:Error|Exception)\b|^panic\b|^thread .* panicked"
    # The codes of compilers, and the words in which they and type checkers find fault.
    r"|\b(?:TS|CS)\d{4}\b|\[E0\d{3}\]|(?i:typecheck|syntax[ -]error|invalid-syntax|parsing error"
    r"|compil(?:e|ation)|undefined(?::| name| variable)|is not defined|incompatible (?:types?|ret)"
    r"|has no (?:attribute|\S+ member)|unsupported operand|not assignable|cannot find (?:name|sym)"
    r"|(?:too many|too few|missing \w+|unexpected keyword) arguments?\b.* (?:for|in|to) )"
)
_WRONG_PATH = (
    r"(?i)no such file|(?:file|directory|path)\b.*\b(?:not found|not exist)|(?:is|not) a directory"
    r"|did not match any|cannot find (?:the )?(?:path|file)|ENOENT|\b404\b|unknown revision"
)
_WARNING = r"(?i)^\W*(?:\S+ ){0,2}?[\w.:]*(?:warn|warning|hint|note|info|debug)\b"
_BANNER_WORDING = """
    a above an and at build check checks code command completed details did due err error errors
    execution exit exited fail failed failure failures fatal finished for found job lifecycle
    elifecycle log make more non not npm occurred of output process recipe returned run running
    script see some status step successfully target task test tests the there to was were with zero
"""
_BANNER_WORDS = frozenset(_BANNER_WORDING.split())


_LOCATION = (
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
_MAX_RUST_LINES = 40


class Failure(NamedTuple):
    key: str
    """The hash of its signature."""
    message: str
    context: str
    """The part of the output that tells of this failure."""
    rule: str = ""
    mark: str = ""
    """The part of `message` that names the rule."""


def failures_in(result: Event) -> list[Failure]:
    """Each place where a call broke a checker's rule or, if there is none, its first real error."""
    command, output, failed = result.command, result.output, result.failed
    if not (failed or (command and command_output.shows_trouble(command, output, result.status))):
        return []
    if result.edits and not command:
        return []  # An edit that did not apply is a slip, like a syntax error.
    first_line = output[:_MAX_LINE_LENGTH].partition("\n")[0]
    if result.status is None and re.search(_FROM_HARNESS, first_line):
        return []
    text = re.sub(_DECORATION, "", both_ends(output, MAX_OUTPUT_LENGTH))
    lines = [line[:_MAX_LINE_LENGTH].rstrip() for line in text.splitlines()]
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    said = [line for line in lines if line and not re.fullmatch(_STATUS_LINE, line)]
    # A call that failed and says little else has stated its error, in whatever words.
    stated = said[-1] if failed and 0 < len(said) <= _MAX_TERSE_LINES else ""
    found = list(_rule_failures(lines))[:_MAX_FAILURES] or _first_error(lines, stated)
    if not found or not command or not command_output.only_shows_text(command):
        return found
    if failed and not command_output.prints_a_file(command):
        return _first_error(lines, stated)
    return _first_error(command_output.own_complaints(command, text).splitlines())


def _rule_failures(lines: Sequence[str]) -> Iterator[Failure]:
    if any(re.search(r"^\s*--- FAIL|^=== RUN", line) for line in lines):
        # What a test prints has a place too, and may end in a word in brackets.
        lines = [line for line in lines if not line.startswith("    ")]
    for rule, mark, message, printed in _broken_rules(lines):
        if not re.search(_ORDINARY_WORK, message):
            key = key_of("rule", rule)
            yield Failure(key, one_line(message), printed, rule, mark)


def _first_error(lines: Sequence[str], stated: str = "") -> list[Failure]:
    """One failure often prints several errors. The first is the nearest to its cause.

    The line `stated` counts as an error, whatever its words.
    """
    is_test_report = bool(re.search(_TEST_REPORT, "\n".join(lines)))
    for position, line in enumerate(lines):
        line = re.sub(r"^E {3}| (?=! \[)", "", line)  # As pytest and `git push` mark an error.
        # Tests print errors that they cause on purpose, but an exception is one that they met.
        if is_test_report and not re.match(_NAMED_EXCEPTION, line):
            continue
        following = lines[position + 1 : position + _MAX_CONTEXT_LINES]
        is_stated = line == stated != "" and not re.search(_WARNING, line)
        if not (is_stated or _states_error(line)) or _is_diagnostic(line, "".join(following[:1])):
            continue
        if re.search(_WRONG_PATH, line) or re.search(_ORDINARY_WORK, line):
            return []  # What follows is its consequence.
        words = fixed_words(line)
        if len(set(words) - _BANNER_WORDS) >= _MIN_TELLING_WORDS:
            context = "\n".join([line, *following])
            return [Failure(key_of("error", " ".join(words)), one_line(line), context)]
    return []


def _states_error(line: str) -> bool:
    if line[:1] in " \t+->|" or re.search(_WARNING, line):
        return False
    return is_error(one_line(line))


class _BrokenRule(NamedTuple):
    rule: str
    mark: str
    """The part of `message` that names the rule."""
    message: str
    """The line without its place."""
    printed: str
    """The line as it was printed, or the block of lines."""


def _broken_rules(lines: Sequence[str]) -> Iterator[_BrokenRule]:
    for position, line in enumerate(lines):
        following = lines[position + 1] if position + 1 < len(lines) else ""
        if place := re.match(_LOCATION, line):
            message = line[place.end() :]
            if shape := _first_match(_AFTER_LOCATION, message):
                checker = shape.groupdict().get("checker")
                rule = f"{shape['rule']} ({checker})" if checker else shape["rule"]
                yield _BrokenRule(rule, shape["mark"], message, line)
        elif shape := _first_match(_WITHOUT_FILE, line):
            yield _BrokenRule(shape["rule"], shape["mark"], shape["message"], line)
        elif re.fullmatch(_ARROW, following):
            yield from _above_arrow(line, lines[position + 2 : position + _MAX_RUST_LINES])


def _is_diagnostic(line: str, following: str) -> bool:
    """Whether a line speaks of a place in the code, as compilers, checkers and tests do."""
    return bool(re.match(_LOCATION, line) or re.fullmatch(_ARROW, following))


def _first_match(shapes: Sequence[str], text: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(shape, text) for shape in shapes)), None)


def _above_arrow(line: str, following: Sequence[str]) -> Iterator[_BrokenRule]:
    block = "\n".join(following).partition("\n\n")[0]
    if lint := re.search(_RUST_LINT, block):
        rule = lint[1] or lint[2]
        yield _BrokenRule(rule, rule, f"{line} … {rule}", f"{line}\n{block}")
    elif coded := re.fullmatch(_RULE_ABOVE_ARROW, line):
        yield _BrokenRule(coded["rule"], coded["rule"], line, line)
