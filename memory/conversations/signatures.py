"""The failures in a command's output that could be worth a lesson. `learn` and the hook agree here.

A signature is what stays the same each time: a checker's rule, or the fixed words of an error.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory.anchors.error_lines import MAX_OUTPUT_LENGTH, fixed_words
from memory.anchors.error_wording import is_error
from memory.conversations.checker_rules import broken_rules, is_diagnostic
from memory.conversations.sightings import key_of
from memory.language import command_output
from memory.text import COLOUR_CODE, both_ends, one_line

_MAX_LINE_LENGTH = 500
_LINES_AT_EACH_END = 1000
_MAX_FAILURES = 200
_MAX_CONTEXT_LINES = 6
_MIN_TELLING_WORDS = 2

_DECORATION = rf"{COLOUR_CODE}|(?m:^\[[\w:./-]+\] |^[\w:.-]+ +\| (?=\S))"
"""A colour code, or the name that a task runner puts before each line."""
_FROM_HARNESS = (
    r"(?i)<tool_use_error>|\b(?:tool (?:use|call)|pretooluse|hook error|by (?:the )?user)\b"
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


class Failure(NamedTuple):
    key: str
    """The hash of its signature."""
    message: str
    context: str
    """The part of the output that tells of this failure."""
    rule: str = ""
    mark: str = ""
    """The part of `message` that names the rule."""
    file: str = ""
    source: str = ""
    """The line of code that a checker found fault with, if it showed one."""


def failures_in(command: str, output: str, *, status: int | None, failed: bool) -> list[Failure]:
    """Each place where a checker's rule was broken or, if there is none, the first real error."""
    if not command or not (failed or command_output.shows_trouble(command, output, status)):
        return []
    first_line = output[:_MAX_LINE_LENGTH].partition("\n")[0]
    if status is None and re.search(_FROM_HARNESS, first_line):
        return []
    text = re.sub(_DECORATION, "", both_ends(output, MAX_OUTPUT_LENGTH))
    lines = [line[:_MAX_LINE_LENGTH].rstrip() for line in text.splitlines()]
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    found = list(_rule_failures(lines))[:_MAX_FAILURES] or _first_error(lines)
    if not found or not command_output.only_shows_text(command):
        return found
    if failed and not command_output.prints_a_file(command):
        return _first_error(lines)
    return _first_error(command_output.own_complaints(command, text).splitlines())


def _rule_failures(lines: Sequence[str]) -> Iterator[Failure]:
    if any(re.search(r"^\s*--- FAIL|^=== RUN", line) for line in lines):
        # What a test prints has a place too, and may end in a word in brackets.
        lines = [line for line in lines if not line.startswith("    ")]
    for rule, mark, message, printed, file, source in broken_rules(lines):
        if not re.search(_ORDINARY_WORK, message):
            key = key_of("rule", rule)
            yield Failure(key, one_line(message), printed, rule, mark, file, source.strip())


def _first_error(lines: Sequence[str]) -> list[Failure]:
    """One failure often prints several errors. The first is the nearest to its cause."""
    is_test_report = bool(re.search(_TEST_REPORT, "\n".join(lines)))
    for position, line in enumerate(lines):
        line = re.sub(r"^E {3}| (?=! \[)", "", line)  # As pytest and `git push` mark an error.
        # Tests print errors that they cause on purpose, but an exception is one that they met.
        if is_test_report and not re.match(_NAMED_EXCEPTION, line):
            continue
        following = lines[position + 1 : position + _MAX_CONTEXT_LINES]
        if not _states_error(line) or is_diagnostic(line, "".join(following[:1])):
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
