"""Whether a command's output tells of a failure that the agent met, or is text that it read."""

import re

from memory.language import shell
from memory.support.files import SPILL_SUFFIX
from memory.support.text import both_ends

_MAX_COMMAND_LENGTH = 2**16
_MAX_GLANCED_LENGTH = 2**16
_MAX_GLANCED_LINE_LENGTH = 300
_MAX_LABEL_WORDS = 4
_FILE_PRINTERS = ("cat", "bat", "head", "tail", "less", "more", "nl", "type", "get-content", "gc")
_TEXT_PROGRAMS = (
    *_FILE_PRINTERS,
    *("grep", "egrep", "rg", "ag", "sed", "awk", "jq", "yq", "cut", "sort", "uniq", "wc", "tr"),
    *("diff", "find", "fd", "ls", "cd", "pwd", "echo", "printf", "true", "test", "memory"),
)
_GIT_READERS = ("show", "diff", "log", "grep", "blame", "status", "ls-files", "cat-file")
_OPTION_OR_COUNT = r"-.*|\+?\d+[kKmM]?"
"""A word of a command that is not a file name, such as `-n`, `20`, `+5` or `4k`."""
_TROUBLE_WORDS = (
    *("error", "exception", "fatal", "panic", "fail", "cannot", "could not", "unable", "denied"),
    *("refused", "rejected", "invalid", "unknown", "not found", "already in use", "timed out"),
)
_SEARCH_HIT = r"\S+\.[a-z]{1,4}[:-]\S|[0-9a-f]{7,} "
"""A line that grep found in a file, or a commit in a log."""
_CHECKER_HINT = (
    r":\d+:\d+[:\s]|\n +\d+:\d+  "  # a line and a column
    r"|:\d+:? (?:[A-Z]+\d|\S.{0,400} [(\[][\w-]+[)\]]\n)"  # a line, and a rule first or last
    r"|[-^] SC\d"  # shellcheck's pointer
)


def may_hide_failure(command: str, status: int | None) -> bool:
    """Whether a command may have failed unreported. Codex never says, and `| tail` hides it."""
    return status is None or bool(re.search(r"[|;\n]", command.strip()))


def shows_trouble(command: str, output: str, status: int | None) -> bool:
    """Whether the output suggests a failure that was not reported. No parser is loaded."""
    if not may_hide_failure(command, status):
        return False
    text = both_ends(output, _MAX_GLANCED_LENGTH)
    if any(map(_may_be_complaint, text.splitlines())):
        return True
    return re.search(_CHECKER_HINT, f"\n{text}\n") is not None


def _may_be_complaint(line: str) -> bool:
    """Whether a line has a word of trouble, at its start or with a label such as `pip:`."""
    # Indented lines, numbered ones and those of a patch or of JSON are quotations.
    if line[:1] in ' \t+-0123456789{"':
        return False
    lower = line[:_MAX_GLANCED_LINE_LENGTH].lower()
    if lower.startswith(_TROUBLE_WORDS) or " ERROR " in line:
        return True
    label, colon, _ = lower.partition(": ")
    is_labelled = bool(colon) and label.count(" ") < _MAX_LABEL_WORDS
    if not is_labelled or not any(word in lower for word in _TROUBLE_WORDS):
        return False
    return not re.match(_SEARCH_HIT, line)


def _shows_text(words: list[str]) -> bool:
    """Whether a command does nothing but show what is written somewhere."""
    program, *arguments = words
    is_git_reading = program == "git" and bool(arguments) and arguments[0] in _GIT_READERS
    is_gh_reading = program == "gh" and not {"view", "diff", "api"}.isdisjoint(arguments[:2])
    return is_git_reading or is_gh_reading or program.lower() in _TEXT_PROGRAMS


def only_shows_text(command: str) -> bool:
    """Whether an error in this line's output is only text that the agent reads."""
    return all(map(_shows_text, shell.programs(command[:_MAX_COMMAND_LENGTH])))


def own_complaints(command: str, output: str) -> str:
    """Of the output of a line that only shows text, what git says in its own voice."""
    if "git" not in command or prints_a_file(command):
        return ""
    return "\n".join(re.findall(r"(?m)^(?:fatal|error|warning): .*", output))


def prints_a_file(command: str) -> bool:
    """Whether a shell line asks for the very text of a file, a note or a spilled result."""
    if SPILL_SUFFIX in command:
        return True
    line = command[:_MAX_COMMAND_LENGTH]
    printers = (*_FILE_PRINTERS, "sed", "git", "memory")
    if not any(shell.may_run(line.lower(), program) for program in printers):
        return False
    commands = filter(None, map(str.split, shell.commands(line)))
    return any(_prints_operand(program, arguments) for program, *arguments in commands)


def _prints_operand(program: str, arguments: list[str]) -> bool:
    operands = [word for word in arguments if not re.fullmatch(_OPTION_OR_COUNT, word)]
    if program.lower() in _FILE_PRINTERS:
        return bool(operands)
    if program == "sed":
        return len(operands) > 1  # The first operand is the script.
    if program == "git":
        return operands[:1] == ["show"] and ":" in operands[-1]  # As in `git show HEAD:app.py`.
    if program == "memory":
        return any(word in ("show", "context", "digest") for word in operands[:3])
    return False
