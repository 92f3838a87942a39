"""The tools. A method's docstring and signature are its definition, sent with every request."""

from typing import TYPE_CHECKING, Literal

from memory.api import Memory
from memory.errors import HalflifeError
from memory.mcp import guard
from memory.notes import display

if TYPE_CHECKING:
    from memory.results import Added

READING = ("search", "read", "context", "facts", "check")
WRITING = ("record", "handoff", "forget")
_PAGE = 12_000
_MOST_HITS = 20

Type = Literal["lesson", "fact", "preference", "decision", "convention"]


class Tools:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def search(self, query: str, k: int = 5, type: str = "", all: bool = False) -> str:
        """Find notes by meaning and keyword. `all` adds proposed, replaced and archived ones."""
        found = self._memory.search(query, min(k, _MOST_HITS), type=type or None, all=all)
        lines = [] if any(it.strong for it in found.hits) else [display.NO_STRONG_MATCH]
        for hit in found.hits:
            marks = [] if hit.strong else ["weak match"]
            lines.append(
                display.headline(hit.note, *marks, *([f"replaces {hit.via}"] if hit.via else []))
            )
            lines += [] if hit.snippet == hit.note.title else [f"  {hit.snippet}"]
        return "\n".join([*lines, *(f"left out: {it.id} ({it.reason})" for it in found.omitted)])

    def read(self, id: str, offset: int = 0) -> str:
        """One note in full, by id or title."""
        note = self._memory.show(id)
        handoff = self._memory.handoff_show(note.id) if note.type == "handoff" else None
        keys = [f"{key}: {value}" for key, value in display.key_values(note, display.MAIN_KEYS)]
        lines = [display.headline(note), *keys, note.body.strip()]
        text, start = handoff.text if handoff else "\n".join(lines).strip(), max(offset, 0)
        more = f"\n(The rest starts at offset {start + _PAGE}.)" if text[start + _PAGE :] else ""
        return text[start : start + _PAGE] + more or f"The note ends at offset {len(text)}."

    def context(self, task: str = "") -> str:
        """The briefing: preferences, what binds, what bears on `task`, and the latest handoff."""
        handoff = self._memory.handoff_show()
        text = self._memory.context(task or None).text
        text += f"\n{self.read(handoff.note.id)}" if handoff else ""
        return text.strip() or "Nothing is recorded yet."

    def facts(self, entity: str, attribute: str = "", as_of: str = "") -> str:
        """What holds for an entity today, or on the date `as_of`."""
        notes = self._memory.fact_get(entity, attribute or None, as_of=as_of or None)
        lines = (f"{it.attribute}: {it.value} (since {it.valid_from}) [{it.id}]" for it in notes)
        return "\n".join(lines) or f"No fact on {entity} holds."

    def check(self, plan: str) -> str:
        """The binding rules and rejected proposals that bear on a plan. You judge any conflict."""
        lines = []
        for it in self._memory.check(plan):
            marks = filter(None, [it.note.owner, f"{it.match} match"])
            lines += [display.headline(it.note, *marks), f"  bears on: {it.passage}"]
            lines += [f"  it replaced: {it.via.title}"] if it.via else []
            lines += [f"  rejected because: {it.rejection}"] if it.rejection else []
        return "\n".join(lines) or "No rule was found on this subject."

    def record(
        self,
        type: Type,
        title: str = "",
        body: str = "",
        owner: str = "",
        source: str = "",
        supersedes: tuple[str, ...] = (),
        entity: str = "",
        attribute: str = "",
        value: str = "",
    ) -> str:
        """Record one thing. `title` states it in a line and `body` says why. A fact takes entity,
        attribute and value instead. A decision needs owner and source. Decisions, conventions and
        notes that supersede one are proposals until a person accepts them."""
        memory = self._memory
        if type == "fact":
            if not (entity and attribute and value) or supersedes or body:
                message = "A fact takes entity, attribute and value, and no body or supersedes."
                raise HalflifeError("usage", f"{message} It replaces the last value by itself.")
            for name in (f"{entity} {attribute}", f"{entity} {attribute} {value}"):
                memory.check_title(name)
            return _added(memory.fact_set(entity, attribute, value, owner=owner, source=source))
        if type == "decision" and not (owner.strip() and source.strip()):
            message = "A decision needs `owner` (who answers for it) and `source` (its origin)."
            raise HalflifeError("incomplete", f"{message} Nothing was written.")
        replaced = [memory.show(it) for it in supersedes]
        status = guard.status_of_new(type, replaced)
        memory.check_title(title, proposal=status == "proposed")
        old = [it.id for it in replaced]
        added = memory.add(
            type, title, body, owner=owner, source=source, status=status, supersedes=old
        )
        return _added(added)

    def handoff(
        self,
        goal: str,
        decisions: tuple[str, ...] = (),
        constraints: tuple[str, ...] = (),
        next_steps: tuple[str, ...] = (),
        questions: tuple[str, ...] = (),
        dead_ends: tuple[str, ...] = (),
        thread: str = "main",
    ) -> str:
        """Save the state of the work for the next agent, in place of the thread's last handoff,
        and set the current goal. `decisions` are ids."""
        self._memory.check_title(goal)
        added = self._memory.handoff_save(
            goal,
            decisions=decisions,
            constraints=constraints,
            next_steps=next_steps,
            questions=questions,
            dead_ends=dead_ends,
            thread=thread,
        )
        return _added(added)

    def forget(self, id: str, reason: str) -> str:
        """Archive a note that is wrong or no longer needed. Not for one that is binding."""
        events = self._memory.forget(guard.forgettable(self._memory, id), reason)
        return "\n".join(f"{it.action} {it.id}" for it in events) or "Nothing changed."


def _added(added: "Added") -> str:
    note = added.note
    lines = [f"{added.result} {note.id} ({note.status})"]
    if note.status == "proposed":
        lines.append(f"It has no effect until a person runs `memory accept {note.id}`.")
    lines += [f"{it.action} {it.id}" for it in added.events]
    lines += [f"pushed out: {it.id} ({it.reason})" for it in added.displaced]
    return "\n".join([*lines, *(f"similar: {display.headline(it)}" for it in added.similar)])
