"""Telling a program's error message from code and prose."""

import re

from memory.anchors.error_lines import MIN_WORDS, fixed_words

_ERROR_WORDING = (
    r"(?i:\b(?:errors?|err|exception|fatal|panic|fail(?:s|ed|ure)?|cannot|can't"
    r"|could(?: not|n't)|unable|denied|refused|rejected|invalid|unexpected|undefined"
    r"|unknown|missing|timed out|no such|already (?:exists|in use)|violates|warning"
    r"|not (?:found|exist|allowed|permitted|supported|defined))\b)"
    r"|\w(?:Error|Exception|Warning)\b"
)
# What marks an error even where it stands among code, as in a REPL session.
_ERROR_LABEL = (
    r"^\W*(?:\S+ )?[\w.:]*(?i:error|exception|fatal|panic|warning)"
    r"(?: ?\[?[A-Z]*\d+\]?)?(?::| \()\s*\S"
    r"|\(\w+(?:Error|Exception)\)"  # Ruby and Elixir put the error's class in brackets.
    r"|^[\w.]+(?:Error|Exception) \w+ \w"
    r"|^\W*[A-Z]\w*(?:::\w+)+: \w+ \w"  # `Orders::Locked: order is locked`
)
# How a program signs its message: `zsh: no matches found`.
_PROGRAM_LABEL = r"[a-z][\w-]*: \w+ \w"
_SENTENCE_WORDING = r"\b(?:is|are|was|has|not|no|too|must|does|by|the|of|out|been)\b"
_CODE_OR_COMMAND = (
    r"^(?:[$%❯>] |if\b|return\b|raise\b|throw\b|echo\b|except\b|catch\b|rescue\b)"
    r"|[{(\[;]$| :?= | \| | && "
)
_TALLY = r"\d (?:passed|failed|failures?|errors?)\b"
"""The summary of a test run is the same whatever went wrong."""
_OUTPUT_LANGUAGES = ("", "text", "txt", "plain", "plaintext", "console", "output", "log")
_SHELL_LANGUAGES = ("sh", "bash", "zsh", "shell", "shell-session")


def is_error(text: str, *, language: str = "", stands_alone: bool = False) -> bool:
    """Whether a line reads as a program's message.

    `language` is that of the code block around it. It `stands_alone` in a code span, or in a block
    that has nothing else.
    """
    if " " not in text or len(fixed_words(text)) < MIN_WORDS:
        return False
    if re.search(_CODE_OR_COMMAND, text) or re.search(_TALLY, text):
        return False
    if re.search(_ERROR_LABEL, text):
        return True
    if text.startswith(("#", "//", "--")):
        return False
    if language not in _OUTPUT_LANGUAGES + _SHELL_LANGUAGES:
        # Among code, only a line of nothing but words and quoted names can be a message.
        is_plain = re.fullmatch(r"""[\w "'`.]+""", text)
        return bool(is_plain and re.search(_ERROR_WORDING, " ".join(fixed_words(text))))
    wording = " ".join(word for word in text.split() if not word.startswith("-"))
    if re.search(_ERROR_WORDING, wording):
        return True
    # Many errors use none of those words. A sentence counts too, if it stands alone or is signed.
    is_sentence = bool(re.search(_SENTENCE_WORDING, " ".join(fixed_words(wording))))
    return is_sentence and (stands_alone or bool(re.match(_PROGRAM_LABEL, text)))
