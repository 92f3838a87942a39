"""The commands that a shell line runs, as tree-sitter-bash reads it. Nothing is executed."""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import dropwhile, pairwise, product, takewhile
from typing import TYPE_CHECKING

from memory.support.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Node


_MAX_DEPTH = 8
_MAX_FORMS = 100
_MAX_COMMAND_LENGTH = 64 * 2**10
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

_LAUNCHERS = {
    "sudo|doas": "-u -g -h -p -C -D",
    "env": "-u -C",
    "time": "-f -o",
    "timeout|flock": "-k -s -w",
    "nice|watch": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
    "exec": "-a",
    "command|builtin|nohup|setsid|stdbuf|eval|source|corepack|cross-env|memory spill": "",
    "npx|bunx|uvx|(npm|pnpm|yarn|bun|bundle) (exec|dlx|x)": "-p -w",
    "(uv|poetry|pipenv|pipx|pdm|hatch|pixi|conda|mamba|micromamba) run": "-p -n -e -w",
    "python|py|node|ruby|php": "-W -X -c -e -r",
    "|".join(_SHELLS): "-o -O",
    "ssh": "-i -p -l -o -F -J -L -R",
    "(docker|podman|kubectl|docker-compose) (exec|run)": "-e -u -w -v -p -l -m -h -n -c",
}
"""Programs that run the rest of their line, each with its short options that take a value."""
_AFTER_ONE_OPERAND = ("timeout", "flock", "ssh", "docker", "podman", "kubectl", "docker-compose")
"""The launchers that are first given a duration, a file, a host or a container."""
_BEFORE_SUBCOMMAND = {
    "git": "-C -c",
    "docker": "-H -c",
    "docker-compose": "-f -p",
    "kubectl": "-n",
    "helm": "-n",
    "npm": "-w",
    "pnpm": "-C -F",
    "uv": "",
    "terraform": "",
}
"""The same for the options that stand before a subcommand, as in `git -C app push`."""
_WITHOUT_VALUE = r"--|--(no-.*|rm|yes|quiet|silent|verbose|frozen|locked|interactive|tty|detach)"
_TAKES_MESSAGE = r"\b(commit|tag|stash|create|comment|git merge)\b"
_MESSAGE_OPTION = r"-[a-z]{0,3}m|--(message|title|body|notes|grep)"
_WITHOUT_BUNDLES = ("find", "go", "java", "terraform", "gcc", "clang", "ffmpeg", "openssl")
"""Programs whose long options have one dash, such as `find -name`."""


def commands(line: str) -> Iterator[str]:
    """Each command of `line`, as written and then without whatever only leads up to it."""
    return (" ".join(form) for words in _simple_commands(line) for form in _forms(words))


def programs(line: str) -> Iterator[list[str]]:
    """The words of each command that `line` runs in the end: `sudo git -C a log` as `git log`."""
    for words in _simple_commands(line):
        yield from _forms(words, only_innermost=True)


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


def _forms(words: list[str], depth: int = 0, *, only_innermost: bool = False) -> list[list[str]]:
    """A command as written, and then with each thing that only leads up to it taken away.

    `CI=1 sudo /bin/git -C app push` ends as `git -C app push` and `git push`.
    """
    forms = [words]
    if bare := list(dropwhile(_is_keyword_or_assignment, words)):
        name, rest = _base_name(bare[0]), bare[1:]
        forms += [bare, [name, *rest]]
        if name == "docker" and "compose" in rest[:3]:
            name, rest = "docker-compose", rest[rest.index("compose") + 1 :]
            forms.append(["docker", "compose", *rest])
        readings = [rest]
        if name in _BEFORE_SUBCOMMAND:
            readings = list(_from_first_operand(rest, _BEFORE_SUBCOMMAND[name]))
            forms += [[name, *reading] for reading in reversed(readings)]
        launched = (one for reading in readings for one in _launched(name, reading))
        inner: list[list[str]] = []
        for command in launched if depth < _MAX_DEPTH else ():
            inner += _forms(command, depth + 1, only_innermost=only_innermost)
            if len(inner) > _MAX_FORMS:
                break
        if inner:
            return inner if only_innermost else forms + inner
    return forms[-1:] if only_innermost else forms


def _launched(name: str, words: list[str]) -> Iterator[list[str]]:
    """The commands that the program `name` may start, if it is given these words."""
    if name == "find":
        starts = (place for place, word in enumerate(words, 1) if word in ("-exec", "-execdir"))
        yield from (list(takewhile(lambda word: word not in ";+", words[at:])) for at in starts)
    if " ".join([name, *words[:1]]) in ("command -v", "command -V", "bash -n", "sh -n"):
        return  # These only look at what they are given.
    for (launcher, options), length in product(_LAUNCHERS.items(), (0, 1)):
        if re.fullmatch(launcher, " ".join([_without_version(name), *words[:length]])):
            rests = _from_first_operand(words[length:], options)
            if name in _AFTER_ONE_OPERAND:
                rests = (one for rest in rests for one in _from_first_operand(rest[1:], options))
            for rest in rests:
                if name in _SHELLS:
                    yield from _simple_commands(" ".join([rest[0], *map(shlex.quote, rest[1:])]))
                elif name in ("eval", "ssh", "watch"):
                    yield from _simple_commands(" ".join(rest))
                else:
                    yield rest


def _from_first_operand(words: list[str], with_value: str | None) -> Iterator[list[str]]:
    """`words` from each one that may be the first operand, and not the value of an option.

    `with_value` lists the short options that take one, if those are known.
    """
    previous = ""
    for position, word in enumerate(words):
        is_short = re.fullmatch(r"-[A-Za-z]{1,4}", previous)
        if is_short and with_value and f"-{previous[-1]}" in with_value.split():
            word = ""
        elif not word.startswith(("-", "+")):
            yield words[position:]
            is_unknown = previous.startswith("--" if with_value is not None else "-")
            if not is_unknown or "=" in previous or re.fullmatch(_WITHOUT_VALUE, previous):
                return
        previous = word


def _is_keyword_or_assignment(word: str) -> bool:
    return word in _KEYWORDS or bool(_ASSIGNMENT.match(word))


def _base_name(program: str) -> str:
    return re.split(r"[/\\]", program)[-1].removesuffix(".exe")


def _without_version(name: str) -> str:
    """`python3.12`, `gcc-13` and `prisma@latest` without what follows the name."""
    return re.sub(r"(?<=[a-z+])(-?\d[\d.]*|@.+)$", "", name)


def _simple_commands(line: str) -> Iterator[list[str]]:
    """The words of every command, also of those in functions, loops and substitutions."""
    if re.fullmatch(_PLAIN_WORDS, line):
        yield line.split()
        return
    line = re.sub(r"(?m)^[ \t]*\\\r?\n", "", line)  # The grammar stumbles over a lone backslash.
    root = _parse(source := line.encode(errors="replace"))
    if root.has_error and "<<" in line:
        root = _parse(source := _with_plain_here_documents(line).encode(errors="replace"))
    # Each node goes with the words that follow its redirections, as `b` does in `a >log b`.
    pending: list[tuple[Node, list[Node]]] = [(root, [])]
    while pending:
        node, late_words = pending.pop()
        children = node.children
        if node.type in _COMMAND_NODES:
            words = [child for child in children if child.type not in _REDIRECT_NODES]
            lines = _split_at_line_ends(words + late_words, source)
            if lines and any(_base_name(word) in (*_SHELLS, "ssh") for word in lines[-1]):
                lines[-1] += _script_on_input(node)
            yield from lines
        late_words = [
            word
            for redirect in node.children_by_field_name("redirect")
            for word in redirect.children_by_field_name("destination")[1:]
        ]
        pending += [(child, late_words) for child in reversed(children)]


def _script_on_input(command: Node) -> list[str]:
    """The here-document or here-string that a command is given, if any."""
    statement = command
    while statement.parent and statement.parent.type == "list" and not statement.next_sibling:
        statement = statement.parent
    for redirect in (*command.children, statement.next_sibling):
        if redirect and redirect.type == "herestring_redirect":
            return [_word(redirect.children[-1])]
        if redirect and redirect.type == "heredoc_redirect":
            return [_word(part) for part in redirect.children if part.type == "heredoc_body"]
    return []


def _with_plain_here_documents(line: str) -> str:
    """The grammar fails on `a <<END; b` and `a <<END|b`, but reads `a <<END && b`."""
    opening = r"""(?<!<)(<<-?[ \t]*['"\\]?[\w.-]+['"]?)(.*)"""
    return re.sub(opening, lambda match: f"{match[1]} {match[2].replace(';', ' && ')}", line)


def _split_at_line_ends(nodes: list[Node], source: bytes) -> list[list[str]]:
    """The grammar wrongly joins a line that starts with a backslash to the line before it."""
    lines: list[list[str]] = []
    for place, node in enumerate(nodes):
        gap = source[nodes[place - 1].end_byte : node.start_byte + 1] if place else b"\n"
        if starts_line := re.search(rb"(?<![\\\r])\r?\n", gap):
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


def _parse(data: bytes) -> Node:
    """The syntax tree of a line, or of as much of its start as can be parsed in time.

    On some bad syntax the parser's time and memory grow with the square of the length, and it
    cannot be interrupted. So it is given a little more of the line each time.
    """
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    parser = Parser(Language(tree_sitter_bash.language()))
    length = 0
    while True:
        length += _PARSE_STEP_BYTES
        started = time.process_time()
        root = parser.parse(data[:length]).root_node
        if length >= len(data) or time.process_time() - started > _SLOW_PARSE_SECONDS:
            return root


class _Command:
    """The words of a command or of a glob, sorted into options and operands."""

    def __init__(self, words: list[str]) -> None:
        self.program, *self.arguments = words
        if words[:2] == ["docker", "compose"]:
            self.program, self.arguments = "docker-compose", words[2:]
        self.options: set[str] = set()
        self.operands: list[str] = []
        self.values: list[str] = []
        """The words that follow an option. Any but a message may as well be an operand."""
        has_messages = re.search(_TAKES_MESSAGE, " ".join(words))
        has_script = not {*_SHELLS, "ssh"}.isdisjoint(words)
        plain_words = words[: len(words) - len(self.arguments)]
        for previous, word in pairwise(["", *self.arguments]):
            option, _, value = word.partition("=")
            is_message = has_messages and re.fullmatch(_MESSAGE_OPTION, previous)
            if has_messages and (attached := re.match(r"-[a-z]{0,3}?m", word)):
                option = attached[0]
            if is_message or "--" in self.options or not re.fullmatch(r"-\S+", option):
                self.operands += [] if is_message else [word]
                self.values += [word] if previous.startswith("-") else []
                option = ""
            elif re.fullmatch(r"-[A-Za-z]{2,5}", option) and self.program not in _WITHOUT_BUNDLES:
                self.options.update(f"-{letter}" for letter in option[1:])
            else:
                self.options.add(option)
                self.values += [value] if value else []
            if not has_script and (is_message or re.search(r"\s", word)):
                word = option + re.sub(r"(?<![\w-])-+", "\0", word.removeprefix(option))
            plain_words.append(word)
        self.text = one_line(" ".join(plain_words))
        """The words, but without the dashes that would make a part of a message an option."""

    def is_matched_by(self, glob: _Command) -> bool:
        """Whether it has the glob's program, its options anywhere and its other words in order."""
        name = self.program
        wanted = glob.program if "*" in glob.program else _base_name(glob.program)
        # `pip` is `pip3` and `python3` is `python3.12`, but `python2` is not `python3`.
        spellings = (name, _without_version(name), re.sub(r"(?<=\d)\.[\d.]+$", "", name))
        if not _any_matches(spellings, wanted) and name != _without_version(wanted):
            return False
        in_order = [word for word in glob.operands if word not in ("*", *glob.values)]
        # A subcommand comes first: `git stash push` is no `git push`. Targets come in any order.
        if in_order and re.fullmatch(r"[a-z][a-z-]*\*?", glob.arguments[0]) and name != "make":
            rests = _from_first_operand(self.arguments, _BEFORE_SUBCOMMAND.get(name))
            if not _any_matches((rest[0] for rest in rests), in_order[0]):
                return False
        remaining = iter(self.operands)
        return (
            all(_any_matches(self.options, option) for option in glob.options)
            and all(_any_matches([*self.values, *self.operands], value) for value in glob.values)
            and all(_any_matches(remaining, word) for word in in_order)
        )


class ShellLine:
    """A line that an agent runs. It is parsed only if some glob might match."""

    def __init__(self, line: str) -> None:
        self._line = line[:_MAX_COMMAND_LENGTH]

    @cached_property
    def _commands(self) -> list[_Command]:
        forms = (form for words in _simple_commands(self._line) for form in _forms(words))
        return [_Command(list(form)) for form in dict.fromkeys(map(tuple, forms)) if form]

    def runs(self, glob: str) -> bool:
        """Whether a command has the glob's words, or starts with its text up to a word's end."""
        # A glob with a shell operator, such as `curl * | sh`, is matched against the whole line.
        has_operator = re.search(r"[|&;<>]", glob)
        if has_operator and contains(f" {one_line(self._line)} ", f" {glob} "):
            return True
        written = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", glob.removesuffix(" *"))
        words = [re.sub(r"""(["'])(.*?)\1""", r"\2", word) for word in written]
        if not words or not self._line:
            return False
        # `push*--force` is `push*` and `--force`.
        split = [part for word in words for part in re.split(r"(?<=\*)(?=-)", word)]
        parsed, text = _Command(split), _Command(words).text
        needed = " ".join([_without_version(_base_name(split[0])), *parsed.operands])
        return all(may_run(self._line, word) for word in re.split(r"[\s*?]", needed)) and any(
            command.is_matched_by(parsed) or _matches(f"{command.text} ", f"{text} *")
            for command in self._commands
        )


def _any_matches(words: Iterable[str], glob: str) -> bool:
    return any(_matches(word, glob) for word in words)


def contains(text: str, glob: str) -> bool:
    """Whether the glob matches anywhere in `text`."""
    return _matches(text, f"*{glob}*")


def _matches(text: str, glob: str) -> bool:
    """Brackets are literal, because error messages and code are full of them: `[Errno 2]`."""
    # Looking for the literal parts is much faster than compiling the glob, and usually says no.
    if not all(part in text for part in re.split(r"[*?]", glob)):
        return False
    return fnmatchcase(text, glob.replace("[", "[[]"))
