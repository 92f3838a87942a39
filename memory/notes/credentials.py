"""Spotting credentials before they reach git, where they would stay for good."""

import re
from collections.abc import Iterator
from itertools import pairwise

from memory.errors import HalflifeError

# What stands between a name and its value: `:`, `=` or ` is`, amid quotes and markdown emphasis.
_ASSIGNMENT = r"[\"'`* ]{0,6}(?:[:=]| is)[\"'`* ]{0,8}"
# A pattern with a named group knows a credential only by the text around it. The group's value
# must then also pass `_looks_real`. Any other match counts, unless it says that it is an example.
_PATTERNS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a Slack token": r"\bxox[abeprs]-[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"\b[rs]k_live_\w{16,}",
    "a Google API key": r"\bAIza[\w-]{35}",
    "an API key": r"(?<![\w-])sk-(?=[\w-]{0,80}[A-Z0-9]{2})(?P<prefixed>[\w-]{24,})",
    "an access token": r"\b(?:hf_|npm_)[A-Za-z0-9]{30,}|\bpypi-AgE[\w-]{40,}",
    "a SendGrid key": r"\bSG\.[\w-]{20,}\.[\w-]{30,}",
    "a signed web token": r"(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
    "a password in a URL": r"://([^\s:/@]{0,64}):(?!\1@)(?P<secret>[^\s/@]{6,200})@",
    "an authorization header": r"(?:\b[Bb]earer|: *Basic) +(?P<random>[\w.~+/=-]{16,})",
    "a password": rf"(?i:passw(?:or)?d){_ASSIGNMENT}(?P<password>[\w+/=!@#%^&*~-]{{8,}})",
    "a key": (
        rf"(?i:secret|token|(?:api|access|secret|private)[ _-]?key){_ASSIGNMENT}"
        r"(?P<random>[\w+/=!@#%^&*~-]{12,})"
    ),
}
_CLUES = {
    "an AWS access key": ("akia", "asia"),
    "a GitHub token": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    "a GitLab token": ("glpat-",),
    "a Slack token": ("xox", "hooks.slack"),
    "a Stripe key": ("k_live_",),
    "a Google API key": ("aiza",),
    "an API key": ("sk-",),
    "an access token": ("hf_", "npm_", "pypi-"),
    "a SendGrid key": ("sg.",),
    "a signed web token": ("eyj",),
    "an authorization header": ("bearer", "basic"),
    "a password": ("passw",),
    "a key": ("secret", "token", "key"),
}
"""Every match of a kind holds one of these. Looking for them first masks a transcript eight
times as fast."""
_PLACEHOLDER = re.compile(r"(?i)^[$<{%*\[]|password|secret|redacted|changeme|example|your|xxx")
# For each named group, how often its value must switch between letters and digits.
_MIN_SWITCHES = {"secret": 0, "password": 1, "random": 2}
_PART_OF_NAME = r"(?:[a-z]+|[A-Z]+)\d{0,2}|[a-z]\d{1,2}[a-z]|\d{1,4}"
"""A word, or one such as `v3`, `k8s` or `2024`."""
_BLANKED_OUT = r"EXAMPLE|(?i:x{8}|your[_-]\w*(?:key|token))"
_MASK = "[masked]"
_REST_OF_VALUE = r"(?:[^\s\"'`]{0,4096}[\w=])?"
# Up to the closing line. If the key was cut off, as far as the text looks like a key.
_REST_OF_PRIVATE_KEY = (
    r"(?s:(?:(?!-----BEGIN ).)*?-----END [A-Z ]{0,30}-----)"
    r"|(?:(?:[\s>]|\\[rn])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version): \S+))*+"
)
_MIN_SHARE_IN_ORDER = 0.75
_MIN_COUNTED_LENGTH = 12


def find_credentials(text: str) -> Iterator[tuple[int, str]]:
    """Yield where each credential starts in `text`, and what kind it seems to be."""
    for match, kind in _matches(text):
        yield match.start(), kind


def masked(text: str) -> str:
    """The text with `[masked]` in place of each whole credential. Its label stays."""
    pieces = []
    position = 0
    for start, end in sorted(_extent(match) for match, _ in _matches(text)):
        if start >= position:
            pieces += [text[position:start], _MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _extent(match: re.Match[str]) -> tuple[int, int]:
    """Where a credential starts and ends. A pattern may match only as much as gives it away."""
    group = match.lastgroup
    if group == "secret":
        # A password in a URL may itself hold an `@`.
        rest = r"(?:[^\s/]{0,200}(?=@))?"
    elif match[0].startswith("-----BEGIN"):
        rest = _REST_OF_PRIVATE_KEY
    else:
        rest = _REST_OF_VALUE
    start, end = match.span(group) if group and group != "prefixed" else match.span()
    tail = re.compile(rest).match(match.string, end)
    return start, tail.end() if tail else end


def _matches(text: str) -> Iterator[tuple[re.Match[str], str]]:
    folded = text.casefold()
    for kind, pattern in _PATTERNS.items():
        if kind in _CLUES and not any(clue in folded for clue in _CLUES[kind]):
            continue
        for match in re.finditer(pattern, text):
            group = match.lastgroup
            if group and not _looks_real(match[group], group):
                continue
            if group or not re.search(_BLANKED_OUT, match[0]):
                yield match, kind


def _looks_real(value: str, group: str) -> bool:
    """Whether a value looks like a real secret, and not like a placeholder or a name."""
    if group == "prefixed":
        return not _is_example(value)
    if _PLACEHOLDER.search(value):
        return False
    # People do choose passwords that are made of words, or that count up.
    if group == "random" and (_is_name(value) or _is_example(value)):
        return False
    # The first part of a web token is the same in a real one and in an example.
    own_part = re.sub(r"^eyJ[\w-]+(?:\.|$)", "", value)
    switches = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", own_part))
    return switches >= _MIN_SWITCHES[group]


def _is_name(value: str) -> bool:
    """Whether a value is words joined by hyphens or the like, as the name of a secret is."""
    parts = re.split(r"[-_/]", value)
    words = [part for part in parts if re.fullmatch(r"(?i)(?=.*[aeiouy])[a-z]{3,}", part)]
    return len(words) >= 2 and all(re.fullmatch(_PART_OF_NAME, part) for part in parts)


def _is_example(key: str) -> bool:
    """Whether a key is plainly made up: it says so, or it runs through the alphabet and digits."""
    if re.search(_BLANKED_OUT, key):
        return True
    # A prefix such as `sk_live_` is the same in a real key.
    characters = re.sub(r"^(?:[a-z]{2,6}[_-]){1,2}", "", key).lower()
    letters = re.findall(r"[a-z]", characters)
    digits = re.findall(r"[0-9]", characters)
    if len(letters) + len(digits) < _MIN_COUNTED_LENGTH:
        return False
    pairs = [*pairwise(letters), *pairwise(digits)]
    in_order = [pair for pair in pairs if "".join(pair) in "abcdefghijklmnopqrstuvwxyz 01234567890"]
    return len(in_order) >= _MIN_SHARE_IN_ORDER * len(pairs)


def refuse_credentials(*texts: object, can_override: bool = True) -> None:
    """Raise if any of the texts holds a credential. The message never repeats it."""
    for _, kind in find_credentials("\n".join(str(text) for text in texts if text)):
        override = ", or pass --allow-secrets if it is not one" if can_override else ""
        raise HalflifeError(
            "credential",
            f"The text seems to hold {kind}, so nothing was written. Say where the secret is "
            f"kept instead{override}.",
        )
