"""The notes that a tool call calls for, by their conditions and their anchors. No model loads."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from memory.arrival import matching
from memory.arrival.checkout import PROSE_SUFFIXES, Checkout
from memory.arrival.ledger import ContextState
from memory.arrival.matching import Anchored
from memory.arrival.triggers import fired
from memory.hooks import tool_results
from memory.hooks.call_notes import CallNotes
from memory.hooks.events import HookEvent
from memory.hooks.file_edits import file_edits
from memory.hooks.offers import Offer, suitable
from memory.index.view import View
from memory.language.shell import printed_files
from memory.notes.model import Note
from memory.support.globs import relative_path, store_path
from memory.workspace import Workspace

_MAX_PRINTED_FILES = 20

# The causes, from the most specific to the least.
_ERROR, _COMMAND, _SYMBOL, _FILE, _FOLDER = range(5)
_Ranked = tuple[tuple[int, int], Offer]
"""An offer after its sort key: its cause, and its place among those of that cause."""


def for_call(
    workspace: Workspace, notes: CallNotes, event: HookEvent, state: ContextState
) -> list[Offer]:
    """The offers before or after a call, the most specific first."""
    known = state.detailed
    call = _Call(workspace, event)
    if not (call.command or call.paths or call.output) or not notes.can_load_in_time:
        return []
    if notes.is_view_slow:
        candidates = call.by_conditions(notes.likely_with_conditions)
        if all(offer.note.id in known for _, offer in candidates):
            return []
    ranked = [*call.by_conditions(notes.with_conditions), *call.by_anchors(notes.view, known)]
    # A rule for a folder matches at every edit there, and the ledger tells of that only once.
    withheld_before = set(known).intersection(state.skipped)
    ranked = [(rank, offer) for rank, offer in ranked if offer.note.id not in withheld_before]
    if not ranked:
        return []
    ranked.sort(key=lambda ranked_offer: (ranked_offer[0], not ranked_offer[1].note.binding))
    return suitable(workspace, event, (offer for _, offer in ranked))


class _Call:
    """The parts of a call that this event is the moment to answer."""

    def __init__(self, workspace: Workspace, event: HookEvent) -> None:
        self._event = event
        self._root = workspace.store.root
        self._folder = event.working_folder(self._root)
        is_before = event.kind == "before"
        # A harness that takes no text before a call gets the answer to its input afterwards.
        takes_text_before = event.harness.hooks.takes_context_before_call
        answers_input = takes_text_before if is_before else not takes_text_before
        self.command = event.command if answers_input else ""
        self.paths = event.paths if answers_input else []
        self.output = "" if is_before else tool_results.output_of(event)

    @cached_property
    def _only_shows_text(self) -> bool:
        return tool_results.only_shows_text(self._event)

    def by_conditions(self, notes: Sequence[Note]) -> Iterator[_Ranked]:
        if not notes:
            return
        paths = [store_path(self._root, path, self._folder) for path in self.paths]
        # A pipe or a later command can hide a failure, so such lines are tried too.
        error = self.output if tool_results.could_be_failure(self._event) else ""
        for match in fired(notes, command=self.command, paths=paths, error=error):
            if match.kind == "error" and self._only_shows_text:
                continue
            note = match.note
            literal = max(match.glob.split("*"), key=len).strip()
            offer = Offer(note, match.reason, max(note.body.find(literal), 0), is_requested=True)
            cause = _ERROR if match.kind == "error" else _COMMAND
            if match.kind == "path":
                is_scope = match.glob in note.applies_to
                cause = _FOLDER if is_scope or "*" in match.glob else _FILE
                offer = offer._replace(path=match.path, is_requested=not is_scope)
            yield (cause, -len(match.glob.replace("*", ""))), offer

    def by_anchors(self, view: View, known: Collection[str]) -> Iterator[_Ranked]:
        quoting = matching.by_output(view, self.output) if self.output else []
        if quoting and self._only_shows_text:
            quoting = matching.by_output(view, tool_results.own_complaints(self._event))
        for match in quoting:
            yield _ranked(_ERROR, match, "it quotes this error")
        # A search in a file does not open it.
        opened = [] if "pattern" in self._event.input else self.paths
        opened = [*opened, *printed_files(self.command)[:_MAX_PRINTED_FILES]]
        if not opened:
            return
        checkout = Checkout(self._event.checkout(self._root))
        for written in opened:
            path = relative_path(written, self._folder, [checkout.folder])
            if not Path(path).is_absolute():
                for match in matching.by_path(view, checkout, path, known=known):
                    yield _ranked(_FILE, match, f"it names `{match.row.text}`", path)
        if not self.paths:
            return

        edits = file_edits(self._event, self._folder)
        if code := [edit for edit in edits if edit.file.suffix not in PROSE_SUFFIXES]:
            added = "\n".join(edit.added for edit in code)
            removed = "\n".join(edit.removed for edit in code)
            for match in matching.by_code(view, checkout, added, removed, known=known):
                yield _ranked(_SYMBOL, match, f"it names `{match.row.text}`")


def _ranked(cause: int, match: Anchored, why: str, path: str = "") -> _Ranked:
    return (cause, match.quoted_by), Offer(match.note, why, match.row.offset, path)
