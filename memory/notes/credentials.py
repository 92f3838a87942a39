"""Spotting credentials: the likely ones, which a note refuses, and all that talk should mask."""

import re
from collections.abc import Iterator
from itertools import pairwise

from memory.errors import HalflifeError

_SHAPES = {
    "a private key": (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        # Up to the closing line. If the key was cut off, as far as the text looks like a key.
        r"(?:(?s:(?:(?!-----BEGIN ).)*?-----END [A-Z ]{0,30}-----)"
        r"|(?:(?:[\s>]|\\[rn])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version): \S+))*+)"
    ),
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a Slack token": r"\bxox[abeprs]-[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"\b[rs]k_live_\w{16,}",
    "a Google API key": r"\bAIza[\w-]{35,}",
    "an API key": r"(?<![\w-])sk-(?=[\w-]{0,80}[A-Z0-9]{2})[\w-]{24,}",
    "an access token": r"\b(?:hf_|npm_|hvs\.|do[op]_v1_|shpat_)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{40,}",
    "a SendGrid key": r"\bSG\.[\w-]{20,}\.[\w-]{30,}",
    "a signed web token": r"(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
}
# The words and labels are matched against a text in lower case, which is several times as fast.
_PASSWORD = (
    r"pass(?:w(?:or)?[dt]|phrase|code|ord)|_pass|_pw|pwd|kennwort|mot de passe|contraseña|senha"
    r"|wachtwoord|lösenord|salasana|has[łl]o|heslo|jelszó|şifre|parola|kata sandi|mật khẩu"
    r"|парол[ьяе]|密[码碼]|口令|パスワード|비밀번호|पासवर्ड|كلمة (?:المرور|السر)|סיסמה"
)
_SECRET = (
    r"secret|token|api[ _-]?key|access[ _-]?key|private[ _-]?key|токен|密钥|令牌|トークン|토큰"
)
_MAY_BE_SECRET = (
    r"key|credential|cookie|auth|sig=|pass(?<!--- pass)|pw|mdp|clé|clave|chave|chiave|jeton"
    r"|schlüssel|geheimnis|ключ|секрет|キー"
)
# What joins a word to its value: a sign, ` for staging is `, or a space before a quotation mark.
_LINK = (
    r"[\"'`*\]) ]{0,6}(?:[:=]=?>?|[：>|是为は는은])[ \t*]{0,8}| to | (?=[\"'`])"
    r"|(?: [^\s,;:]{1,30}){0,4}? (?:is|was|ist|lautet|est|es|é|è|är|jest|это)(?: now)?:? \**"
)
_VALUE = (
    r"(?:(?P<quote>[\"'`])(?![\s,]))?"
    r"(?P<value>(?(quote)[^\"'`\n]{1,200}|[!#-&(-_a-~\xa1-\u052f]{1,200}))"
)
# The text before a value, its kind, and whether even a plain word is masked there.
# A value without a kind is only masked, and never refused.
_LABELS = (
    (rf"(?:{_PASSWORD})(?:{_LINK})", "a password", True),
    (r"--[\w-]{0,20}(?:pass(?:word|wd|phrase)?|pwd) +|identified by (?=[\"'])", "a password", True),
    (r"(?:mysql|mariadb)[^\n|;]{0,200}? -p(?!\d{4,5}\b)|sshpass -p ?", "a password", True),
    (r"-(?<!\S-)(?:u ?|-(?:proxy-)?user[ =])[\"']?[\w.@-]{0,64}:(?!\d+ )", "a password", True),
    (r"bearer +|authorization\W{1,4}\w{3,12} +", "an authorization header", False),
    (rf"(?:{_SECRET})(?:[_-]key\w{{0,9}})?(?:{_LINK})", "a key", False),
    (rf"(?:{_PASSWORD}|{_SECRET}|{_MAY_BE_SECRET})\w{{0,20}}(?:{_LINK}|[:,]?\s+)", "", False),
    (r"-(?<!\S-)[paw] ?", "", False),
)
_IN_URL = r"://([^\s:/@]{0,64}):(?!\1@|\$[{A-Z])(?P<value>[^\s/]{1,200})[@…]"
_PLACEHOLDER = r"(?i)^[$<{%*\[]|password|secret|redacted|changeme|example|your|xxx"
# What stands in a secret's place and is none: a variable, a path, a call, or an everyday word.
_NO_VALUE = (
    r"\$[A-Z_{(].*|\$[a-z_]+|[<{(\[-].*|\W*|[~.a-z_]*/[\w./-]*|[\w.]+[(\[].*|[a-z_]+(?:\.[a-z_]+)+"
    r"|(?i:[a-z]+(?:ed|ing|ly)|[a-z]{1,3}|none|null|true|false|string|empty|wrong|invalid|correct"
    r"|that|this|what|only|still|never|always|also|from|with|your|sent|kept|read|been|have"
    r"|(?:sha|base|argon|oauth|[hre]s|aes|utf)-?\d+\w{0,2})"
)
_PART_OF_NAME = r"(?:[a-z]+|[A-Z]+)\d{0,2}|[a-z]\d{1,2}[a-z]|\d{1,4}"
"""A word, or one such as `v3`, `k8s` or `2024`."""
_BLANKED_OUT = r"EXAMPLE|(?i:x{8}|your[_-]\w*(?:key|token))"
_HASH = r"(?i)[0-9a-f]{1,20}|[0-9a-f]{40}|[0-9a-f]{64}|\d{8}T\d+Z?"
_LONE_WORD = r"(?a)(?<![\w/.:-])[A-Za-z0-9][A-Za-z0-9!@#$%^&*+?]{5,200}+(?![/_(-])"
_NEARBY_CHARACTERS = 60
_MAX_RANDOM_RUN = 3
_MIN_SHARE_IN_ORDER = 0.75
_MIN_COUNTED_LENGTH = 12


def find_credentials(text: str) -> Iterator[tuple[int, str]]:
    """Yield where each likely credential starts in `text`, and what kind it seems to be."""
    for start, end, kind in _candidates(text):
        if kind and _is_likely(text[start:end], kind):
            yield start, kind


def masked(text: str) -> str:
    """The text with `[masked]` in place of all that may be a credential. Its label stays."""
    spans = [(start, end) for start, end, _ in _candidates(text)]
    for pattern in (r"[A-Za-z0-9_-]{12,}", r"[A-Za-z0-9+/]{32,}=*"):
        spans += (word.span() for word in re.finditer(pattern, text) if _is_random(word[0]))
    for label in re.finditer(_PASSWORD, _lowered(text)):
        # Prose can put a password anywhere near the word for it, in any language.
        nearby = max(0, label.start() - _NEARBY_CHARACTERS), label.end() + _NEARBY_CHARACTERS
        words = re.compile(_LONE_WORD)
        whole = (words.match(text, word.start()) for word in words.finditer(text, *nearby))
        spans += (word.span() for word in whole if word and _is_odd(word[0]))
    pieces = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], "[masked]"]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _candidates(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of all that has a credential's shape or stands in its place."""
    # Every shape has such a long word, and most texts have none.
    for kind, shape in _SHAPES.items() if re.search(r"[\w-]{20}|-----BEGIN", text) else ():
        yield from ((*match.span(), kind) for match in re.finditer(shape, text))
    for match in re.finditer(_IN_URL, text):
        yield *match.span("value"), "a password in a URL"
    lowered = _lowered(text)
    for label, kind, takes_any in _LABELS:
        for match in re.finditer(f"(?:{label})(?={_VALUE})", lowered):
            start, end = match.span("value")
            value = text[start:end].rstrip("" if match["quote"] else ".,;:)}*")
            if _is_odd(value) or (takes_any and not re.fullmatch(_NO_VALUE, value)):
                yield start, start + len(value), kind


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # That letter alone would become two, and shift offsets.


def _switches(value: str) -> int:
    return len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))


def _is_odd(value: str) -> bool:
    """Whether a value mixes letters with digits or signs, as no word or usual name does."""
    is_mixed = _switches(value) or re.search(r"[A-Za-z][!@#$%^&*+]+\w", value)
    if not is_mixed or len(value) < 6 or " " in value:
        return False
    return not (_is_name(value) or re.fullmatch(_NO_VALUE, value))


def _is_random(word: str) -> bool:
    """Whether a part of a word keeps changing between capitals, small letters and digits."""
    for part in re.split(r"[_-]", word):
        if len(part) < 12 or (len(part) < 20 and _switches(part) < 2) or re.fullmatch(_HASH, part):
            continue
        if len(part) < _MAX_RANDOM_RUN * len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", part)):
            return True
    return False


def _is_likely(value: str, kind: str) -> bool:
    """Whether a candidate looks like a real secret, and not like a placeholder or a name."""
    if kind in _SHAPES:
        return not (_is_example(value) if kind == "an API key" else re.search(_BLANKED_OUT, value))
    if re.search(_PLACEHOLDER, value) or " " in value:
        return False
    # People do choose passwords that are made of words, or that count up.
    if kind == "a password in a URL":
        return len(value) >= 6
    if kind == "a password":
        return len(value) >= 8 and _switches(value) >= 1
    # The first part of a web token is the same in a real one and in an example.
    own_part = re.sub(r"^eyJ[\w-]+(?:\.|$)", "", value)
    return len(value) >= 12 and _switches(own_part) >= 2 and not _is_example(value)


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
