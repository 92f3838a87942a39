"""The commands that a shell line runs, as tree-sitter-bash reads it. Nothing is executed."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import dropwhile, pairwise
from typing import TYPE_CHECKING

from memory.support.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Node


_MAX_WRAPPERS = 8
_MAX_SHELLS = 3
_PARSE_STEP_BYTES = 2000
_SLOW_PARSE_SECONDS = 0.1
_COMMAND_NODES = ("command", "declaration_command", "unset_command")
_SUBSTITUTION_NODES = ("command_substitution", "process_substitution")
_REDIRECT_NODES = ("file_redirect", "herestring_redirect", "heredoc_redirect")

# A shell command that prints files. The group captures its arguments.
_PRINT_COMMAND = r"(?:^|[;&\n])\s{0,9}(?:cat|head|tail|nl|less|bat|sed -n)\s([^;&|\n]*)"
_MAX_SEARCHED_LENGTH = 20_000

_PLAIN_WORDS = r" *[\w./][\w ./=:,@+-]*"
"""A line with no shell syntax at all, for which the parser need not be loaded."""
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


_MAX_COMMAND_LENGTH = 64 * 2**10


def commands(line: str, shells: int = 0) -> Iterator[str]:
    """Each command of `line`, as written and then without whatever only leads up to it.

    `shells` counts the `sh -c` and `eval` calls that `line` is nested in.
    """
    for words in _simple_commands(line):
        forms = list(_forms(words))
        yield from map(" ".join, forms)
        if shells < _MAX_SHELLS and (script := _script(forms[-1])):
            yield from commands(script, shells + 1)


def programs(line: str, shells: int = 0) -> Iterator[list[str]]:
    """The words of each command that `line` runs in the end: `sudo git -C a log` as `git log`."""
    for words in _simple_commands(line):
        *_, innermost = _forms(words)
        if shells < _MAX_SHELLS and (script := _script(innermost)):
            yield from programs(script, shells + 1)
        else:
            yield innermost


def may_run(line: str, word: str) -> bool:
    """Whether a command of `line` could hold `word`. This is far quicker than parsing the line."""
    return _unquoted(word) in _unquoted(line)


def printed_files(line: str) -> list[str]:
    """The files that a shell line prints with `cat`, `head` and the like. It loads no parser."""
    files = []
    for arguments in re.findall(_PRINT_COMMAND, line[:_MAX_SEARCHED_LENGTH]):
        is_redirected = ">" in arguments.replace("2>", "") or "<<" in arguments
        if is_redirected:
            continue
        for word in arguments.split():
            name = word.strip("'\"")
            if re.fullmatch(r"[\w~./][\w@+./-]*", name) and "." in name:
                files.append(name)
    return files


def _unquoted(text: str) -> str:
    return re.sub(r"""\\\r?\n|["'\\$]""", "", text)


def _forms(words: list[str]) -> Iterator[list[str]]:
    """A command as written, and then with each thing that only leads up to it taken away.

    `CI=1 sudo /bin/git -C app push` ends as `git -C app push` and `git push`.
    """
    yield words
    for _ in range(_MAX_WRAPPERS):
        words = list(dropwhile(_is_keyword_or_assignment, words))
        if not words:
            return
        yield words
        program = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe")
        words = [program, *words[1:]]
        yield words
        if program in _BEFORE_SUBCOMMAND:
            yield [program, *_after_options(words[1:], _BEFORE_SUBCOMMAND[program])]
        wrapper = program if program in _WRAPPERS else " ".join(words[:2])
        only_looks_up = words[:2] in (["command", "-v"], ["command", "-V"])
        if wrapper not in _WRAPPERS or only_looks_up:
            return
        words = _after_options(words[len(wrapper.split()) :], _WRAPPERS[wrapper])
        if wrapper == "timeout":
            words = words[1:]  # The duration comes before the command.


def _is_keyword_or_assignment(word: str) -> bool:
    return word in _KEYWORDS or bool(_ASSIGNMENT.match(word))


def _after_options(words: list[str], options_with_value: str) -> list[str]:
    """`words` from the first one that is neither an option nor an option's value."""
    position = 0
    while position < len(words) and words[position].startswith("-"):
        if words[position] in options_with_value.split():
            position += 1
        position += 1
    return words[position:]


def _script(words: list[str]) -> str:
    """The text that `eval` or `sh -c` would run."""
    if words[0] == "eval":
        return " ".join(words[1:])
    if words[0] in _SHELLS:
        for option, script in pairwise(words[1:7]):
            if option[:1] == "-" and option[1:].isalpha() and "c" in option:
                return script
    return ""


def _simple_commands(line: str) -> Iterator[list[str]]:
    """The words of every command, also of those in functions, loops and substitutions."""
    if re.fullmatch(_PLAIN_WORDS, line):
        yield line.split()
        return
    root = _parse(line)
    if root.has_error and "<<" in line:
        root = _parse(_with_plain_here_documents(line))
    # Each node goes with the words that follow its redirections, as `b` does in `a >log b`.
    pending: list[tuple[Node, list[Node]]] = [(root, [])]
    while pending:
        node, late_words = pending.pop()
        children = node.children
        if node.type in _COMMAND_NODES:
            words = [child for child in children if child.type not in _REDIRECT_NODES]
            yield from _split_at_line_ends(words + late_words)
        late_words = [
            word
            for redirect in node.children_by_field_name("redirect")
            for word in redirect.children_by_field_name("destination")[1:]
        ]
        pending += [(child, late_words) for child in reversed(children)]


def _with_plain_here_documents(line: str) -> str:
    """The grammar fails on `a <<END; b` and `a <<END|b`, but reads `a <<END && b`."""
    opening = r"""(?<!<)(<<-?[ \t]*['"\\]?[\w.-]+['"]?)(.*)"""
    return re.sub(opening, lambda match: f"{match[1]} {match[2].replace(';', ' && ')}", line)


def _split_at_line_ends(nodes: list[Node]) -> list[list[str]]:
    """The grammar wrongly joins a line that starts with a backslash to the line before it."""
    lines: list[list[str]] = []
    for node in nodes:
        starts_line = (node.text or b"").startswith(b"\n")
        if starts_line or not lines:
            lines.append([])
        lines[-1].append(_word(node).lstrip("\n") if starts_line else _word(node))
    return lines


def _word(node: Node) -> str:
    """A word as the program would get it, but with `$()` for each substitution."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in _SUBSTITUTION_NODES:
        return "$()"
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(_word(child) for child in node.children)
    if node.type in ("raw_string", "ansi_c_string"):
        return text.partition("'")[2].removesuffix("'")
    if node.type == "string":
        for child in node.children:
            if child.type in _SUBSTITUTION_NODES:
                text = text.replace((child.text or b"").decode(errors="replace").strip(), "$()")
        return re.sub(r'\\(["`$\\])', r"\1", text.partition('"')[2].removesuffix('"'))
    # A backslash before a letter stays, since it is more likely part of a Windows path.
    return re.sub(r"\\(\W)", r"\1", text)


def _parse(line: str) -> Node:
    """The syntax tree of a line, or of as much of its start as can be parsed in time.

    On some bad syntax the parser's time and memory grow with the square of the length, and it
    cannot be interrupted. So it is given a little more of the line each time.
    """
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    parser = Parser(Language(tree_sitter_bash.language()))
    data = line.encode(errors="replace")
    length = 0
    while True:
        length += _PARSE_STEP_BYTES
        started = time.process_time()
        root = parser.parse(data[:length]).root_node
        if length >= len(data) or time.process_time() - started > _SLOW_PARSE_SECONDS:
            return root


class ShellLine:
    """A line that an agent runs. It is parsed only if some glob might match."""

    def __init__(self, line: str) -> None:
        self._line = line[:_MAX_COMMAND_LENGTH]

    @cached_property
    def _commands(self) -> set[str]:
        """The commands of the line, each with a space after its last word."""
        return {f"{one_line(command)} " for command in commands(self._line)}

    def runs(self, glob: str) -> bool:
        """Whether the glob matches from a command's start to the end of any of its words."""
        if not self._line:
            return False
        # A glob with a shell operator, such as `curl * | sh`, is matched against the whole line.
        has_operator = re.search(r"[|&;<>]", glob)
        if has_operator and contains(f" {one_line(self._line)} ", f" {glob} "):
            return True
        # Parsed commands have lost their quotes, so the glob must lose its own.
        pattern = re.sub(r"""(["'])(.*?)\1""", r"\2", glob).removesuffix(" *")
        if not all(may_run(self._line, word) for word in re.split(r"[\s*?]", pattern)):
            return False
        return any(_matches(command, f"{pattern} *") for command in self._commands)


def contains(text: str, glob: str) -> bool:
    """Whether the glob matches anywhere in `text`."""
    return _matches(text, f"*{glob}*")


def longest_literal(glob: str) -> str:
    """The longest run of characters that every match has."""
    return max(re.split(r"[\s*?]", glob), key=len)


def _matches(text: str, glob: str) -> bool:
    """Brackets are literal, because error messages and code are full of them: `[Errno 2]`."""
    # Looking for the literal parts is much faster than compiling the glob, and usually says no.
    if not all(part in text for part in re.split(r"[*?]", glob)):
        return False
    return fnmatchcase(text, glob.replace("[", "[[]"))
