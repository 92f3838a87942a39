"""The engine: which notes an agent's work calls for, and which rules it breaks.

Hooks, the replay, `check --diff`, `list --path` and `skill match` all ask it.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from memory.arrival import forbids, matching
from memory.arrival.anchor_table import printed_errors
from memory.arrival.anchors import NAMES
from memory.arrival.checkout import PROSE_SUFFIXES, Checkout
from memory.arrival.edits import code_at_hand, file_edits
from memory.arrival.ledger import ContextState
from memory.arrival.matching import Anchored
from memory.arrival.offer import MAX_SKILLS, Offer, Refusal, SkillMatch
from memory.arrival.triggers import fired, is_user_only
from memory.errors import HalflifeError
from memory.harnesses import instruction_files
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.index.view import View
from memory.language import command_output
from memory.language.shell import printed_files
from memory.notes.credentials import masked
from memory.notes.model import Note
from memory.support.globs import matching_glob, relative_path, store_path
from memory.support.json_records import parsed
from memory.support.project import checkout_folder, worktree_of
from memory.support.text import one_line
from memory.workspace import Workspace

_MAX_PRINTED_FILES = 20
_MAX_PROMPT_LENGTH = 8192

# The causes of an offer, from the most specific to the least.
_ERROR, _COMMAND, _SYMBOL, _FILE, _FOLDER = range(5)

_Ranked = tuple[tuple[int, int], Offer]
"""An offer after its sort key: its cause, and its place among those of that cause."""


class Engine:
    """Answers for one moment in the workspace's folder. It reads the notes once, when needed."""

    def __init__(self, workspace: Workspace, checkout: Checkout | None = None) -> None:
        self._workspace = workspace
        self._root = workspace.store.root
        self._folder = checkout.folder if checkout else workspace.folder or Path.cwd()
        self.checkout = checkout or Checkout(checkout_folder(self._root, self._folder))

    @cached_property
    def view(self) -> View:
        return self._workspace.view()

    @cached_property
    def _conditioned(self) -> list[Note]:
        return self.view.with_conditions()

    # Prompts and tool calls

    def offers(self, harness: Harness, event: Event, state: ContextState) -> list[Offer]:
        """The notes that an event calls for in an agent's context, the most specific first."""
        if event.kind == "person":
            offers = self._for_prompt(event.text)
            offers = [offer for offer in offers if offer.note.id not in state.briefed_in_full]
        else:
            offers = self._for_call(harness, event, state)
        by_id: dict[str, Offer] = {}
        for offer in offers:
            if offer.note.id not in by_id and self._suits(harness, offer):
                by_id[offer.note.id] = offer
        return list(by_id.values())

    def _suits(self, harness: Harness, offer: Offer) -> bool:
        note = offer.note
        if not self._workspace.is_for_actor(note) or is_user_only(self._workspace.store, note):
            return False
        return offer.is_requested or not self.is_loaded_by(harness, note)

    def is_loaded_by(self, harness: Harness, note: Note) -> bool:
        """Whether a note is left to its own harness, or this one loads its original."""
        if not note.original:
            return False
        if note.placement.is_left_to_harness or note.placement.harness == harness.name:
            return True
        top = self._workspace.store.top
        path = relative_path(note.path, self._root, [top])
        is_rules = instruction_files.is_instruction_file(Path(path))
        if is_rules and (note.type, note.placement.status) != ("convention", "active"):
            return False  # The harness loads this file only on request.
        last_line = note.body_line + note.body.rstrip().count("\n")
        return not os.path.isabs(path) and instruction_files.is_loaded_by(
            harness, top, path, last_line
        )

    def _for_prompt(self, text: str) -> list[Offer]:
        """The notes that quote a pasted error, the skills that fire, and other close matches."""
        if not text:
            return []
        erring = list(map(_offer_of, matching.by_output(self.view, text)))
        if isinstance(parsed(text), dict | list):
            return erring  # A program sent this, and its words ask for nothing.
        from memory.arrival.prompts import matching_notes
        from memory.arrival.skills import closest_skills

        prompt = text[:_MAX_PROMPT_LENGTH].strip()
        fits = closest_skills(self._workspace, self.view.active("skill"), prompt)
        skills = [Offer(fit.skill, "it fits the prompt") for fit in fits]
        return [*erring, *skills, *matching_notes(self._workspace, self.view, prompt)]

    def _for_call(self, harness: Harness, event: Event, state: ContextState) -> list[Offer]:
        # A harness that takes no text before a call gets the answer to its input afterwards.
        answers_input = harness.takes_context_before_call == (event.kind == "call")
        call = event if answers_input and (event.command or event.paths) else None
        if not (call or self._may_show_error(event)):
            return []

        ranked = [*self._by_conditions(call, event), *self._by_output(event)]
        if call:
            ranked += self._by_files_and_symbols(call, state.detailed)
        ranked.sort(key=lambda ranked_offer: (ranked_offer[0], not ranked_offer[1].note.binding))
        # A rule for a folder matches at every edit there, and the ledger tells of that only once.
        withheld_before = set(state.detailed).intersection(state.skipped)
        return [one for _, one in ranked if one.is_for_error or one.note.id not in withheld_before]

    def _may_show_error(self, event: Event) -> bool:
        """False if the call succeeded and its output matches no note's error, as most do.

        The hook before the call has just looked at the notes' files, so the catalog is trusted.
        """
        if not event.output:
            return False
        catalog = self._workspace.catalog
        if _may_have_failed(event) or not catalog.is_built():
            return True
        return bool(printed_errors(catalog, event.output))

    def _by_conditions(self, call: Event | None, event: Event) -> Iterator[_Ranked]:
        command = call.command if call else ""
        paths = self._glob_paths(call.paths if call else ())
        error = event.output if _may_have_failed(event) else ""
        for match in fired(self._conditioned, command=command, paths=paths, error=error):
            if match.kind == "error" and _only_shows_text(event):
                continue
            note = match.note
            if match.kind == "command" and not self._concerns(note, command):
                continue
            literal = max(match.glob.split("*"), key=len).strip()
            offer = Offer(note, match.reason, max(note.body.find(literal), 0), is_requested=True)
            offer = offer._replace(is_for_error=match.kind == "error")
            cause = _ERROR if match.kind == "error" else _COMMAND
            if match.kind == "path":
                is_scope = match.glob in note.applies_to
                cause = _FOLDER if is_scope or "*" in match.glob else _FILE
                offer = offer._replace(path=match.path, is_requested=not is_scope)
            yield (cause, -len(match.glob.replace("*", ""))), offer

    def _concerns(self, note: Note, command: str) -> bool:
        """False if a note is for some paths, and the work at hand is plainly on others."""
        if not note.applies_to or not self.checkout.changed:
            return True
        changed = (self.checkout.folder / path for path in self.checkout.changed)
        named = re.findall(r"[^\s\"'=;&|]+", command)[:_MAX_PRINTED_FILES]
        paths = self._glob_paths(
            [*changed, self._folder / "-", *named, *(f"{one}/-" for one in named)]
        )
        return any(matching_glob(note.applies_to, path) for path in paths)

    def _by_output(self, event: Event) -> Iterator[_Ranked]:
        quoting = (
            matching.by_output(self.view, event.output, failed=event.failed) if event.output else []
        )
        if quoting and _only_shows_text(event):
            complaints = command_output.own_complaints(event.command, event.output)
            quoting = matching.by_output(self.view, complaints)
        return (((_ERROR, match.quoted_by), _offer_of(match)) for match in quoting)

    def _by_files_and_symbols(self, call: Event, known: Collection[str]) -> Iterator[_Ranked]:
        opened = [] if call.is_search else call.paths
        for written in (*opened, *printed_files(call.command)[:_MAX_PRINTED_FILES]):
            file = self._folder / written
            checkout = self._checkout_of(file)
            path = relative_path(written, self._folder, [checkout.folder])
            if not os.path.isabs(path):
                at_hand = code_at_hand(call, file)
                for match in matching.by_path(self.view, checkout, path, code=at_hand, known=known):
                    yield (_FILE, match.quoted_by), _offer_of(match, path)
        edits = file_edits(call, self._folder)
        if code := [edit for edit in edits if edit.file.suffix not in PROSE_SUFFIXES]:
            added = "\n".join(edit.added for edit in code)
            removed = "\n".join(edit.removed for edit in code)
            for match in matching.by_code(self.view, self.checkout, added, removed, known=known):
                yield (_SYMBOL, match.quoted_by), _offer_of(match)

    def refusals(self, call: Event) -> list[Refusal]:
        """One refusal for each rule that a coming call would break."""
        if not (call.command or call.edits):
            return []
        by_id: dict[str, Refusal] = {}
        for refusal in self._broken_rules(call):
            by_id.setdefault(refusal.rule.id, refusal)
        return list(by_id.values())

    def _broken_rules(self, call: Event) -> Iterator[Refusal]:
        rules = forbids.enforced(self._workspace, self._conditioned)
        for rule, glob in forbids.forbidding_command(rules, call.command):
            yield Refusal(rule, f"it forbids the command `{glob}`")
        edits = []
        for edit in file_edits(call, self._folder) if rules else ():
            checkout = worktree_of(edit.file, self.checkout.folder)
            file = forbids.GovernedFile(self._workspace.store, checkout, str(edit.file))
            edits.append((file, edit))
        for rule in rules:
            for glob, use in forbids.new_in_edits(rule, edits):
                line = one_line(masked(use.line.text), 120)
                yield Refusal(rule, f"it forbids `{glob}`, which this adds: {line}")

    # Commands

    def for_change(self, paths: Sequence[str], lines: Iterable[str]) -> list[Offer]:
        """The notes that name a changed file or symbol, and then those that cover a file."""
        lines = list(lines)
        code = "\n".join(lines)
        named = [
            match
            for path in paths
            for match in matching.by_path(self.view, self.checkout, path, code=code)
        ]
        named += matching.by_changed_lines(self.view, self.checkout, lines)
        covering = fired(self._conditioned, paths=self._glob_paths(paths))
        offers = [
            *map(_offer_of, named),
            *(Offer(note, f"{path} matches `{glob}`") for note, _, glob, path in covering),
        ]
        return [offer for offer in offers if self._workspace.is_for_actor(offer.note)]

    def on_file(self, notes: Sequence[Note], path: str | os.PathLike[str]) -> list[Note]:
        """Those of `notes` that name a file, however many, and then those that cover it."""
        in_checkout = relative_path(path, self._folder, [self.checkout.folder])
        naming = matching.naming_ids(self.view, self.checkout, in_checkout)
        covering = {match.note.id for match in fired(notes, paths=self._glob_paths([path]))}
        found = [note for note in notes if note.id in naming or note.id in covering]
        return sorted(found, key=lambda note: note.id not in naming)

    def skills(
        self,
        text: str | None,
        command: str | None,
        path: str | os.PathLike[str] | None,
        error: str | None,
    ) -> list[SkillMatch]:
        """The skills that fire: first those with an exact condition, then those close to `text`."""
        if all(argument is None for argument in (text, command, path, error)):
            message = "Nothing to match. Give a text, --command, --path or --error."
            raise HalflifeError("usage", message)
        skills = self.view.active("skill")
        paths = self._glob_paths([path] if path else [])
        exact = fired(skills, command=command, paths=paths, error=error)
        matches = {hit.note.id: SkillMatch(hit.note, 1.0, hit.reason) for hit in exact}
        if text and len(matches) < min(MAX_SKILLS, len(skills)):
            from memory.arrival.skills import closest_skills

            for skill, score, _, closest, _ in closest_skills(self._workspace, skills, text):
                kind = "example" if closest in skill.triggers.get("examples", ()) else "description"
                reason = f'the text is close to its {kind} "{one_line(closest, 80)}"'
                matches.setdefault(skill.id, SkillMatch(skill, score, reason))
        return list(matches.values())[:MAX_SKILLS]

    def _glob_paths(self, paths: Iterable[str | os.PathLike[str]]) -> list[str]:
        """The paths as globs are matched against them. One in a worktree counts from there."""
        glob_paths = []
        for path in paths:
            file = self._folder / path
            tree = self._checkout_of(file)
            is_here = tree is self.checkout
            glob_paths.append(
                store_path(self._root, *((path, self._folder) if is_here else (file, tree.folder)))
            )
        return glob_paths

    def _checkout_of(self, file: Path) -> Checkout:
        folder = worktree_of(file, self.checkout.folder)
        return self.checkout if folder == self.checkout.folder else Checkout(folder)


def _offer_of(match: Anchored, path: str = "") -> Offer:
    row = match.row
    if row.kind not in NAMES:
        return Offer(match.note, "it quotes this error", row.offset, is_for_error=True)
    return Offer(match.note, f"it names `{match.note.as_quoted(row.text)}`", row.offset, path)


def _may_have_failed(result: Event) -> bool:
    return result.failed or command_output.may_hide_failure(result.command, result.status)


def _only_shows_text(result: Event) -> bool:
    """Whether a call succeeded in showing what is written somewhere, and ran nothing else."""
    return not result.failed and command_output.only_shows_text(result.command)
