"""What got past a failure: the calls between it and the next run of that program without it.

Codex's newer transcripts name the files of an edit but lack its text, so no edit is quoted there.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from memory.conversations.proposals import shareable
from memory.conversations.signatures import Failure
from memory.harnesses.event import Edit, Event
from memory.language import command_output
from memory.support.text import shared_length

_MAX_CALLS_TO_RERUN = 60
_MAX_CALLS_TO_CHANGED_COMMAND = 8
_MAX_COMMANDS_BETWEEN = 2
_MAX_SHOWN_LENGTH = 200
_MAX_COMPARED = 50
_MIN_SOURCE_LENGTH = 6
_TYPICAL_SHARE = 0.8

Program = tuple[str, ...]
"""A program and its subcommands, such as `npm run lint`."""


class Remedy(NamedTuple):
    failure: Failure
    text: str
    """What was done, in words that follow "What got past it:"."""
    new_words: frozenset[str]


@dataclass
class _Unsolved:
    failure: Failure
    command: str
    programs: list[Program]
    is_alone_in_file: bool
    calls: int = 0
    edits: list[Edit] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


class RemedyFinder:
    """Follows the results of one transcript, in order."""

    def __init__(self) -> None:
        self._unsolved: dict[tuple[str, str], _Unsolved] = {}
        self._solved: dict[tuple[str, str], Remedy] = {}

    @property
    def remedies(self) -> list[Remedy]:
        return list(self._solved.values())

    def see(self, result: Event, failures: Sequence[Failure]) -> None:
        if not (self._unsolved or failures):
            return
        programs = _programs(result.command)
        edits = [] if result.failed else [edit for edit in result.edits if edit.replaces != "file"]
        keys = {failure.key for failure in failures}
        for place, unsolved in list(self._unsolved.items()):
            unsolved.calls += 1
            unsolved.edits += [edit for edit in edits if _is_in(edit, unsolved.failure.file)]
            is_rerun = any(_is_same(one, other) for one in programs for other in unsolved.programs)
            # A checker may well go on to fail for another rule. Any other command has to succeed.
            has_passed = not result.failed or bool(unsolved.failure.rule and result.status)
            if is_rerun and has_passed and unsolved.failure.key not in keys:
                if remedy := _remedy(unsolved, result.command):
                    self._solved[place] = remedy
                del self._unsolved[place]
            elif unsolved.calls > _MAX_CALLS_TO_RERUN:
                del self._unsolved[place]
            elif result.command and not result.failed and not is_rerun:
                unsolved.commands.append(result.command)
        for failure in failures:
            place = failure.key, failure.file
            if place in self._solved and self._solved[place].failure.source == failure.source:
                del self._solved[place]  # It is back, so that run had only not come as far.
            is_alone = all(other.key == failure.key for other in failures if other.file == place[1])
            self._unsolved[place] = _Unsolved(failure, result.command, programs, is_alone)


def typical(remedies: Sequence[Remedy]) -> Remedy | None:
    """The shortest of the remedies that are most like the others."""
    remedies = remedies[-_MAX_COMPARED:]
    scores = [sum(_likeness(one, other) for other in remedies) for one in remedies]
    bar = _TYPICAL_SHARE * max(scores, default=0)
    usual = [remedy for remedy, score in zip(remedies, scores, strict=True) if score >= bar]
    return min(usual, key=lambda remedy: (len(remedy.text), remedy.text), default=None)


def _likeness(first: Remedy, second: Remedy) -> float:
    return len(first.new_words & second.new_words) / max(len(first.new_words | second.new_words), 1)


def _programs(command: str) -> list[Program]:
    """The programs that do a line's work. Those that show text count only if there is no other."""
    every = [words for words in command_output.programs(command) if words and words[0] != "cd"]
    working = [words for words in every if not command_output.shows_text(words)] or every[:1]
    return [(words[0], *takewhile(_is_subcommand, words[1:3])) for words in working]


def _is_subcommand(word: str) -> bool:
    return re.fullmatch(r"[a-z][a-z:-]*", word) is not None


def _is_same(first: Program, second: Program) -> bool:
    shared = min(len(first), len(second))
    return first[:shared] == second[:shared]


def _is_in(edit: Edit, file: str) -> bool:
    """Whether an edit is in the file that a failure names. One of the paths may be relative."""
    paths = (re.sub(r"^(?:\.{0,2}/)*", "/", path.replace("\\", "/")) for path in (edit.path, file))
    shorter, longer = sorted(paths, key=len)
    return bool(file) and longer.endswith(shorter)


def _remedy(unsolved: _Unsolved, rerun: str) -> Remedy | None:
    failure = unsolved.failure
    if failure.rule and unsolved.edits:
        return _by_edit(unsolved)
    if unsolved.calls > _MAX_CALLS_TO_CHANGED_COMMAND:
        return None
    before, after = _as_run(unsolved.command), _as_run(rerun)
    between = [line for line in unsolved.commands if not command_output.only_shows_text(line)]
    if 0 < len(between) <= _MAX_COMMANDS_BETWEEN and before == after:
        first = " and ".join(map(_as_run, between))
        return _if_short(failure, f"running {first} first", "", first)
    # A checker that is run on less finds less, so only asking it to mend the code is a remedy.
    if not between and before != after and (not failure.rule or re.search(r"fix|correct", after)):
        return _if_short(failure, f"running {after} in place of {before}", before, after)
    return None


def _by_edit(unsolved: _Unsolved) -> Remedy | None:
    """The edit that changed the line at fault, or else the only one that can have been the cure."""
    failure = unsolved.failure
    changes = [_changed_lines(edit) for edit in unsolved.edits]
    source = " ".join(failure.source.split())
    at_fault = [change for change in changes if source in change[0]]
    if len(source) >= _MIN_SOURCE_LENGTH and at_fault:
        removed, added = at_fault[-1]
    elif unsolved.is_alone_in_file and len(changes) == 1:
        removed, added = changes[0]
    else:
        return None
    if removed and added:
        return _if_short(failure, f"changing «{removed}» to «{added}»", removed, added)
    if removed or added:
        text = f"adding «{added}»" if added else f"removing «{removed}»"
        return _if_short(failure, text, removed, added)
    return None


def _changed_lines(edit: Edit) -> tuple[str, str]:
    """The old and the new text of an edit, each on one line, without the lines that stayed."""
    old, new = edit.old.splitlines(), edit.new.splitlines()
    start = shared_length(old, new)
    old, new = old[start:], new[start:]
    end = shared_length(old[::-1], new[::-1])
    return _joined(old[: len(old) - end]), _joined(new[: len(new) - end])


def _joined(lines: Sequence[str]) -> str:
    return " ⏎ ".join(" ".join(line.split()) for line in lines if line.strip())


def _as_run(command: str) -> str:
    """A shell line without the change of folder before it, and what trims its output after."""
    command = re.sub(r"^\s*cd \S+ *(?:&&|;) *", "", command)
    command = re.sub(r"(?: +2>&1)?(?: *\| *(?:head|tail)\b[^|;&]*)?\s*$", "", command[:2000])
    return f"«{_joined(command.splitlines())}»"


def _if_short(failure: Failure, text: str, before: str, after: str) -> Remedy | None:
    if max(len(before), len(after)) > _MAX_SHOWN_LENGTH:
        return None
    new_words = set(re.findall(r"\w+", after)) - set(re.findall(r"\w+", before))
    return Remedy(failure, shareable(text), frozenset(new_words))
