"""What a binding rule forbids: commands, and code that a change adds within the rule's paths."""

import os
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memory.arrival.edits import FileEdit
from memory.errors import HalflifeError
from memory.language.shell import ShellLine
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES
from memory.notes.store import Store
from memory.support.git import Git
from memory.support.globs import matching_glob, relative_path, store_path
from memory.support.patches import Line, contents, numbered
from memory.support.project import notes_folder_in, repository_of
from memory.support.text import one_line, plural
from memory.workspace import Workspace

_MAX_PLACES_SHOWN = 3
_MAX_STAR_LENGTH = 2000
_BREAK_IN_STATEMENT = r"(?:(?<=[(\[{,:=&|+\\])|(?<==>))\n|\n(?=[)\]}.?&|])"
"""A line break that a formatter may have added. A glob's `*` crosses no other."""


def enforced(workspace: Workspace, notes: Iterable[Note]) -> list[Note]:
    """Those of `notes` that forbid the actor something. A proposal forbids nothing."""
    return [
        note for note in notes if note.forbids and note.binding and workspace.is_for_actor(note)
    ]


def forbidding_command(rules: Iterable[Note], line: str) -> Iterator[tuple[Note, str]]:
    """Each rule that forbids a command of a shell line, with the glob that matches."""
    shell_line = ShellLine(line)
    for rule in rules:
        if glob := next(filter(shell_line.runs, rule.forbids.get("commands", ())), None):
            yield rule, glob


class GovernedFile:
    """A file in a checkout. `path` is absolute, or relative to the checkout."""

    def __init__(self, store: Store, checkout: Path, path: str) -> None:
        self._store = store
        self._checkout = checkout
        self._given_path = path

    @cached_property
    def _path(self) -> str:
        return relative_path(self._given_path, self._checkout, [self._checkout])

    def is_governed_by(self, rule: Note) -> bool:
        """A note may quote what it forbids, and so may the file from which it was imported."""
        root, checkout = self._store.root, self._checkout
        file = checkout / self._path
        notes_folder = notes_folder_in(checkout, root, self._store.knowledge)
        is_note = file.is_relative_to(self._store.knowledge) or self._path.startswith(notes_folder)
        is_outside = os.path.isabs(self._path) or self._path.startswith("../")
        if (
            is_note
            or is_outside
            or self._path == relative_path(rule.origin_file, root, [self._store.top])
        ):
            return False
        scope = rule.applies_to
        return not scope or bool(matching_glob(scope, store_path(root, self._path, checkout)))


class Use(NamedTuple):
    """Code that a glob matches. `line` is the first of its lines that a change touches."""

    path: str
    line: Line
    code: str
    """Its lines without white space and commas, which a formatter may change."""


def uses(glob: str, path: str, lines: Sequence[Line]) -> list[Use]:
    """The matches of a code glob that have a changed line, one for each such line."""
    if not any(longest_literal(glob) in line.text for line in lines):
        return []
    text = "\n".join(one_line(line.text) for line in lines)
    text = re.sub(_BREAK_IN_STATEMENT, "\r", text)
    starts = [0, *(match.end() for match in re.finditer(r"[\r\n]", text))]
    found = {}
    for match in re.finditer(_code_pattern(glob), text):
        span = lines[bisect(starts, match.start()) - 1 : bisect(starts, match.end() - 1)]
        if (changed := next((line for line in span if line.edit), None)) and changed not in found:
            code = re.sub(r"[\s,]", "", "".join(line.text for line in span))
            found[changed] = Use(path, changed, code)
    return list(found.values())


def new_uses(before: Iterable[Use], after: Iterable[Use]) -> list[Use]:
    """The uses after a change that were neither moved from any file, nor edited in place."""
    old, new = list(before), list(after)
    keys: tuple[Callable[[Use], object], ...] = (
        lambda use: (use.path, use.line.edit, use.code),
        lambda use: use.code,
        lambda use: (use.path, use.line.edit),
    )
    for key in keys:
        old, new = _unpaired(old, new, key), _unpaired(new, old, key)
    return new


def _unpaired(own: list[Use], others: list[Use], key: Callable[[Use], object]) -> list[Use]:
    partners, left = Counter(map(key, others)), []
    for use in own:
        partners[key(use)] -= 1
        left += [use] if partners[key(use)] < 0 else []
    return left


def longest_literal(glob: str) -> str:
    """The longest word of a code glob. Every match has it, within one line."""
    return str(max(re.findall(r"\w+", glob) or re.findall(r"[^\s*?]", glob) or [""], key=len))


def _code_pattern(glob: str) -> str:
    """A pattern for whole words at the glob's ends, which allows line breaks between its tokens."""
    pieces = []
    for piece in one_line(glob).strip("*").split("*"):
        tokens = re.findall(r"[\w?]+|.", piece)
        patterns = (r"\s" if one == " " else re.escape(one).replace(r"\?", ".") for one in tokens)
        pieces.append(r"(?:,?[\r\n]+)??".join(patterns))
    pieces[-1] += r"(?!\w)" if re.search(r"\w$", glob) else ""
    start = r"(?<!\w)" if re.match(r"\w", glob) else ""
    # Each `*` takes the shortest text and keeps to it, so that no glob is slow.
    return start + pieces[0] + "".join(f"(?>.{{0,{_MAX_STAR_LENGTH}}}?{one})" for one in pieces[1:])


def require_rule(note_type: str, fields: Mapping[str, object]) -> None:
    if fields.get("forbids") and note_type not in RULE_TYPES:
        message = f"A {note_type} does not bind, so it cannot forbid anything."
        raise HalflifeError("usage", f"{message} Add a decision or a convention.")


def new_in_edits(
    rule: Note, edits: Sequence[tuple[GovernedFile, FileEdit]]
) -> Iterator[tuple[str, Use]]:
    """What the edits of one tool call add against a rule, each with the glob that matches."""
    for glob in rule.forbids.get("code", ()):
        before, after = [], []
        for file, edit in edits:
            if longest_literal(glob) in edit.added + edit.removed and file.is_governed_by(rule):
                before += uses(glob, str(edit.file), numbered(edit.removed))
                after += uses(glob, str(edit.file), numbered(edit.added))
        yield from ((glob, use) for use in new_uses(before, after))


def tell_reach(workspace: Workspace, rule: Note) -> None:
    """Say how many lines a rule's code globs match today, which shows one that is too wide."""
    globs = rule.forbids.get("code", ())
    checkout = workspace.settings.repository() if globs else None
    if checkout and repository_of(checkout) is None:
        workspace.warn(f"The lines that it forbids were not counted: {checkout} is not in git.")
    elif checkout:
        for glob in globs:
            places = _existing_places(workspace.store, checkout, rule, glob)
            examples = f", such as {', '.join(places[:_MAX_PLACES_SHOWN])}" if places else ""
            count = plural(len(places), "existing line")
            workspace.warn(f"`{glob}` matches {count}{examples}. Only new ones are refused.")


def _existing_places(store: Store, checkout: Path, rule: Note, glob: str) -> list[str]:
    literal = longest_literal(glob)
    paths = Git(checkout).try_output("grep", "-zlIF", "--untracked", "-e", literal).split("\0")
    return [
        f"{path}:{use.line.number}"
        for path in filter(None, paths)
        if GovernedFile(store, checkout, path).is_governed_by(rule)
        for use in uses(glob, path, numbered(os.fsdecode(contents(checkout, path))))
    ]
