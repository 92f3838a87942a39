"""The words of a `memory add` line for something that recurs, and whether a note has it already."""

import re
from collections.abc import Sequence

from memory.arrival import matching
from memory.arrival.errors import fixed_words
from memory.arrival.triggers import fired
from memory.conversations.signatures import Failure
from memory.index.view import View
from memory.notes.credentials import masked
from memory.support.text import fold, one_line, printable

_MAX_GLOB_WORDS = 12
_MAX_TITLE_LENGTH = 110
_ABSOLUTE_PATH = r"""(?<![\w./*~<-])(?:~|[A-Za-z]:|file://)?(?:[/\\][\w.@+~-]+){2,}[/\\]?"""
_HOME_FOLDER = r"(?i)(?:[A-Za-z]:)?[/\\](?:home|users)[/\\][^/\\]+[/\\]?"
_SPECIAL_IN_DOUBLE_QUOTES = r"""["“”„`$\\!%]"""
_WORD_OR_QUOTATION = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)\S*|\S+"""


def shareable(text: str) -> str:
    """`text` on one line, without credentials, and with only the name of each absolute path."""
    return printable(one_line(re.sub(_ABSOLUTE_PATH, _last_part, masked(text))))


def _last_part(path: re.Match[str]) -> str:
    if path[0] == "/dev/null":
        return path[0]
    if re.fullmatch(_HOME_FOLDER, path[0]):
        return "~"
    return "…/" + re.split(r"[/\\]", path[0].rstrip("/\\"))[-1]


def quoted(text: str) -> str:
    """`text` as one word that sh, bash, zsh, fish and PowerShell all read alike.

    They escape a quote in different ways, so where none will do, the text gets other quotes.
    """
    if not re.search(_SPECIAL_IN_DOUBLE_QUOTES, text):
        return f'"{text}"'
    text = re.sub(r"(?<=\w)['’](?=\w)", "ʼ", text)
    text = re.sub(r"['‘’‚‛]", '"', text)
    # Even in single quotes, fish reads a backslash before another or before the closing quote.
    text = re.sub(r"\\(?=\\|$)", r"\\ ", text)
    return f"'{text}'"


def lesson_command(title: str, body: str, glob: str) -> str:
    return f"memory add lesson {quoted(title)} --body {quoted(body)} --on-error {quoted(glob)}"


def error_glob(failures: Sequence[Failure]) -> str:
    """The words that all these messages have, in order, with a `*` wherever they have others."""
    first = failures[0]
    messages = [masked(failure.message) for failure in failures]
    words = re.findall(_WORD_OR_QUOTATION, messages[0])
    is_recurrence = len(failures) > 1
    glob = ""
    kept_count = 0
    gap = ""
    for word in words:
        names_rule = bool(first.mark) and first.mark in word
        word = word if _is_plain(word) or not names_rule else first.mark
        # A quoted name belongs in the glob only if it is known to be the same each time.
        is_fixed = bool(fixed_words(word)) or word.startswith("--")
        is_same_name = is_recurrence and not re.search(r"[\d/\\]", word)
        is_wanted = (is_fixed or is_same_name) and kept_count < _MAX_GLOB_WORDS
        joints = [gap, "*"] if names_rule or (is_wanted and _is_plain(word)) else []
        longer = (f"{glob}{joint}{word}".lstrip("* ") for joint in joints)
        if fitting := next((one for one in longer if _fits_all(one, messages)), None):
            glob, gap = fitting, " "
            kept_count += 1
        else:
            gap = "*"
    # A command line takes a leading dash for an option.
    return glob.lstrip("-* ") or "*".join(fixed_words(messages[0]))


def _is_plain(word: str) -> bool:
    is_special = re.search(_SPECIAL_IN_DOUBLE_QUOTES, word) or re.search(r"[*?…]|\[masked\]", word)
    return not is_special and word.isprintable() and not re.search(_ABSOLUTE_PATH, word)


def _fits_all(glob: str, messages: Sequence[str]) -> bool:
    """Whether each message has the glob's parts in order, and as whole words."""
    for message in map(fold, messages):
        position = 0
        for part in fold(glob).split("*"):
            found = re.compile(rf"(?<!\w){re.escape(part)}(?!\w)").search(message, position)
            if not found:
                return False
            position = found.end()
    return True


def title_of(failure: Failure, glob: str) -> str:
    """A line that states the failure."""
    wording = glob.replace("*", " … ")
    wording = re.sub(r"\([^()…]* …(?![^()]*\))", "…", wording)  # A bracket that lost its end.
    if not failure.message.lstrip("-").startswith(glob.partition("*")[0]):
        wording = f"… {wording}"
    if not failure.rule:
        return one_line(wording, _MAX_TITLE_LENGTH)
    for name in (failure.mark, *failure.rule.split()[1:]):
        wording = re.sub(rf"(?<!\S){re.escape(name)}(?!\S)", " ", wording)
    wording = re.sub(r"…(?: +…)+", "…", wording).strip(" :")
    title = f"The check {failure.rule} fails"
    is_telling = len(fixed_words(wording)) > 1
    return one_line(f"{title}: {wording}" if is_telling else title, _MAX_TITLE_LENGTH)


def is_covered(view: View, failure: Failure) -> bool:
    """Whether a note would arrive on this failure, by its trigger or by an error that it quotes."""
    if fired(view.with_conditions(), error=failure.context):
        return True
    return bool(matching.by_output(view, failure.context, failed=True))
