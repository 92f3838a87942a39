"""The commands that a shell line runs. It is read in one pass and never executed.

`shlex` cannot do this: it knows neither `$(…)` nor here-documents, and fails on an open quote.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

_MAX_DEPTH = 16
_MAX_WRAPPERS = 8
_MAX_SHELLS = 3

_TOKEN = re.compile(
    r"""(?P<space>(?:[^\S\n]|\\\r?\n)+)
      | (?P<here><<-?(?!<)[ \t]*\\?(?P<mark>'[^'\n]*'|"[^"\n]*"|[^\W\d][\w.-]*))
      | (?P<inner>[$<>]\(|`)
      | (?P<redirect>&>>?|<<<|[<>][<>&|]?)
      | (?P<end>[;&|()\n])
      | \$'(?P<ansi>(?:[^'\\]|\\.)*+)'?
      | '(?P<single>[^']*)'?
      | (?P<double>")
      | \\(?P<escaped>[^\w])
      | (?P<plain>[^\s;&|()<>'"`$\\]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(r'\\(?P<escaped>["`$\\])|(?P<inner>\$\(|`)|[^"`$\\]+|.', re.DOTALL)
_ASSIGNMENT = re.compile(r"\w+\+?=")
_KEYWORDS = ("!", "{", "if", "then", "elif", "else", "while", "until", "do")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")

_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "nice": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
    "watch": "-n",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "--from --with",
    "uv run": "--with --project --directory --python --extra --group",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "stdbuf", "bunx"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "bundle exec", "pnpm exec"), ""),
    **dict.fromkeys(("python -m", "python3 -m"), ""),
}
"""Programs that run the rest of their line, each with those of its options that take a value."""

_BEFORE_SUBCOMMAND = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "docker": "-H -c --host --context --config",
    "kubectl": "-n --namespace --context --kubeconfig",
    "helm": "-n --namespace --kube-context",
    "npm": "-w --workspace --prefix",
    "pnpm": "-C -F --dir --filter",
    "make": "-C -f",
    "terraform": "",
}
"""Programs whose own options may stand before the subcommand, as in `git -C app push`."""


def commands(line: str, shells: int = 0) -> Iterator[str]:
    """Each command of `line`, as written and then without whatever only leads up to it."""
    reader = _Reader(line)
    reader.read()
    for words in reader.commands:
        forms = list(_forms(words))
        yield from map(" ".join, forms)
        if shells < _MAX_SHELLS and (script := _script(forms[-1])):
            yield from commands(script, shells + 1)


def _forms(words: list[str]) -> Iterator[list[str]]:
    yield words
    for _ in range(_MAX_WRAPPERS):
        starts = (n for n, it in enumerate(words) if not (it in _KEYWORDS or _ASSIGNMENT.match(it)))
        if not (words := words[next(starts, len(words)) :]):
            return
        yield words
        program = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe")
        yield (words := [program, *words[1:]])
        if program in _BEFORE_SUBCOMMAND:
            yield [program, *_after_options(words[1:], _BEFORE_SUBCOMMAND[program])]
        wrapper = program if program in _WRAPPERS else " ".join(words[:2])
        if wrapper not in _WRAPPERS or words[:2] in (["command", "-v"], ["command", "-V"]):
            return
        words = _after_options(words[len(wrapper.split()) :], _WRAPPERS[wrapper])
        words = words[1:] if wrapper == "timeout" else words


def _after_options(words: list[str], with_value: str) -> list[str]:
    at, valued = 0, with_value.split()
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _script(words: list[str]) -> str:
    """The text that `eval` or `sh -c` would run."""
    if words[0] == "eval":
        return " ".join(words[1:])
    if words[0] in _SHELLS:
        for option, script in pairwise(words[1:7]):
            if option[:1] == "-" and option[1:].isalpha() and "c" in option:
                return script
    return ""


class _Reader:
    """Collects the words of every simple command, those inside substitutions included."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.commands: list[list[str]] = []
        self._here_marks: list[str] = []

    def read(self, closer: str = "", depth: int = 0) -> None:
        words: list[str] = []
        word: list[str] = []
        redirected, brackets = False, 0
        while True:
            token = _TOKEN.match(self.text, self.at)
            kind, text = (token.lastgroup, token[0]) if token else ("end", "")
            self.at += len(text)
            closes = not token or (text == closer and not brackets)
            if token and not closes and kind not in ("space", "end", "redirect", "here"):
                if text[0] == "#" and not word:
                    self.at = self._line_end()
                else:
                    word.append(self._piece(token, depth))
                continue
            if word:
                is_descriptor = kind == "redirect" and word[0].isdigit()
                words += [] if redirected or is_descriptor else ["".join(word)]
                word, redirected = [], False
            redirected |= kind == "redirect"
            if token and kind == "here":
                self._here_marks.append(token["mark"].strip("'\""))
            if closes or kind == "end":
                self.commands += [words] if words else []
                words, redirected = [], False
                brackets = max(0, brackets + (text == "(") - (text == ")"))
            if closes:
                return
            if text == "\n":
                self._skip_here_documents()

    def _piece(self, token: re.Match[str], depth: int) -> str:
        if token.lastgroup == "double":
            pieces = []
            while (inner := _IN_QUOTES.match(self.text, self.at)) and inner[0] != '"':
                self.at = inner.end()
                pieces.append(self._piece(inner, depth))
            self.at = min(self.at + 1, len(self.text))
            return "".join(pieces)
        if token.lastgroup == "inner":
            if depth < _MAX_DEPTH:
                self.read("`" if token[0] == "`" else ")", depth + 1)
            return "$()"
        return token[token.lastgroup or 0]

    def _line_end(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end

    def _skip_here_documents(self) -> None:
        for mark in self._here_marks:
            line = None
            while line != mark and self.at < len(self.text):
                end = self._line_end()
                line, self.at = self.text[self.at : end].strip(), min(end + 1, len(self.text))
        self._here_marks = []
