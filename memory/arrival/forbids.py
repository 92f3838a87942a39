"""What a binding rule forbids: commands, and code that a change adds within the rule's paths."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.language.shell import ShellLine, contains, longest_literal
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES
from memory.notes.store import Store
from memory.support.git import Git
from memory.support.globs import matching_glob, relative_path, store_path
from memory.support.project import notes_folder_in, repository_of
from memory.support.text import one_line, plural
from memory.workspace import Workspace

_MAX_PLACES_SHOWN = 3


class Breach(NamedTuple):
    """An added line that a rule forbids. `position` is its place among the added lines."""

    rule: Note
    glob: str
    position: int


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

    def breaches(
        self, rules: Iterable[Note], added: Sequence[str], removed: Sequence[str]
    ) -> Iterator[Breach]:
        """The added lines that break a rule. Moving or changing a line that did is no addition."""
        for rule in rules:
            for glob in rule.forbids.get("code", ()):
                new_lines = _matching_lines(glob, added)
                old_lines = Counter(_matching_lines(glob, removed).values())
                if len(new_lines) <= old_lines.total() or not self.is_governed_by(rule):
                    continue
                for position, line in new_lines.items():
                    old_lines[line] -= 1
                    if old_lines[line] < 0:
                        yield Breach(rule, glob, position)


def _matching_lines(glob: str, lines: Sequence[str]) -> dict[int, str]:
    """The lines that match, by position. White space is collapsed, as it is in a glob."""
    literal = longest_literal(glob)
    candidates = ((place, one_line(line)) for place, line in enumerate(lines) if literal in line)
    return {position: line for position, line in candidates if contains(line, glob)}


def require_rule(note_type: str, fields: Mapping[str, object]) -> None:
    if fields.get("forbids") and note_type not in RULE_TYPES:
        message = f"A {note_type} does not bind, so it cannot forbid anything."
        raise HalflifeError("usage", f"{message} Add a decision or a convention.")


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
    options = ("-I", "-z", "--line-number", "--no-column", "--no-color", "--untracked", "-F")
    output = Git(checkout).try_output("grep", *options, "-e", longest_literal(glob))
    found = re.findall(r"([^\0]+)\0(\d+)\0(.*)\n?", output)
    matching = [found[position] for position in _matching_lines(glob, [row[2] for row in found])]
    paths = {path for path, _, _ in matching}
    governed = {path for path in paths if GovernedFile(store, checkout, path).is_governed_by(rule)}
    return [f"{path}:{number}" for path, number, _ in matching if path in governed]
