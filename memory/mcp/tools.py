"""The tools. A method's docstring and signature are its definition, sent with every request."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from memory.api import Memory
from memory.conversations.recall import Recalled
from memory.errors import HalflifeError
from memory.harnesses.visible import visible
from memory.notes import display
from memory.results import Added, Event, Note
from memory.support.text import id_word

READING_TOOLS = ("search", "read", "context", "facts", "check", "recall")
WRITING_TOOLS = ("record", "handoff", "forget", "dispute")
MODEL_TOOLS = ("search", "context", "check", "recall", "record")
"""These may need the model, so the service runs them. A repeated `record` makes no second note."""
_MAX_WARNINGS = 5
_PAGE_CHARACTERS = 12_000
_MAX_HITS = 20

Type = Literal["lesson", "fact", "preference", "decision", "convention"]
# The schema asks for a list, but a lone glob is taken too.
Globs = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class Tools:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def search(self, query: str, k: int = 5, type: str = "", all: bool = False) -> str:
        """Find notes by meaning and keyword. `all` adds replaced and archived ones."""
        result = self._memory.search(query, min(k, _MAX_HITS), type=type or None, all=all)
        lines = []
        if not any(hit.strong for hit in result.hits):
            lines.append(display.NO_STRONG_MATCH)
            if self._memory.has_conversations():
                lines.append("It may have been said in a past conversation. Try `recall`.")
        for hit in result.hits:
            remarks = []
            if not hit.strong:
                remarks.append("weak match")
            if hit.via:
                remarks.append(f"replaces {hit.via}")
            lines.append(display.headline(hit.note, *remarks))
            if hit.snippet != hit.note.title:
                lines.append(f"  {hit.snippet}")
            if hit.note.said:
                lines.append(f"  {display.quotation(hit.note, 300)}")
        lines += [f"left out: {omission.id} ({omission.reason})" for omission in result.omitted]
        return "\n".join(lines)

    def read(self, id: str, offset: int = 0) -> str:
        """One note in full, by id or title."""
        note = self._memory.show(id)
        handoff = self._memory.handoff_show(note.id) if note.type == "handoff" else None
        # A page may start inside a comment.
        text = visible(handoff.text if handoff else _note_text(note))
        start = max(offset, 0)
        end = start + _PAGE_CHARACTERS
        if start >= len(text):
            return f"The note ends at offset {len(text)}."
        if end < len(text):
            return f"{text[start:end]}\n(The rest starts at offset {end}.)"
        return text[start:]

    def context(self, task: str = "") -> str:
        """The briefing: preferences, rules, notes on `task` and the last handoff."""
        handoff = self._memory.handoff_show()
        text = self._memory.context(task or None).text
        if handoff:
            text += f"\n{self.read(handoff.note.id)}"
        return text.strip() or "Nothing is recorded yet."

    def facts(self, entity: str, attribute: str = "", as_of: str = "") -> str:
        """The facts of an entity today, or `as_of` a date."""
        notes = self._memory.fact_get(entity, attribute or None, as_of=as_of or None)
        lines = (
            display.with_remarks(f"{note.attribute}: {note.value} (since {note.valid_from})", note)
            + f" [{note.id}]"
            for note in notes
        )
        return "\n".join(lines) or f"No fact on {entity} holds."

    def check(self, plan: str) -> str:
        """The rules, proposals and rejections that bear on a plan. You judge any conflict."""
        lines = []
        for bearing in self._memory.check(plan):
            note = bearing.note
            lines.append(display.headline(note, note.owner, f"{bearing.match} match"))
            lines.append(f"  bears on: {bearing.passage}")
            if note.said:
                lines.append(f"  {display.quotation(note, 300)}")
            if bearing.via:
                lines.append(f"  it replaced: {bearing.via.title}")
            if bearing.rejection:
                lines.append(f"  rejected because: {bearing.rejection}")
        return "\n".join(lines) or "No rule was found on this subject."

    def recall(self, query: str = "", k: int = 5, read: str = "", budget: int = 2000) -> str:
        """Find what was said in past conversations. It is talk, not rules. `read` opens one."""
        if read:
            return self._memory.recall_read(read, query, budget=budget).describe("budget=")
        if not query.strip():
            raise HalflifeError("usage", "Give `query`, or a conversation's id as `read`.")
        hits = self._memory.recall(query, min(k, _MAX_HITS))
        return Recalled.describe(hits, "`recall` again, with its conversation's id as `read`")

    def record(
        self,
        type: Type,
        title: str = "",
        body: str = "",
        said: str = "",
        examples: Globs = (),
        owner: str = "",
        source: str = "",
        supersedes: tuple[str, ...] = (),
        entity: str = "",
        attribute: str = "",
        value: str = "",
        on_command: Globs = (),
        on_path: Globs = (),
        on_error: Globs = (),
        forbid_command: Globs = (),
        forbid_code: Globs = (),
        personal: bool = False,
    ) -> str:
        """Record one thing: `title` states it, `body` says why. A fact takes entity, attribute and
        value instead. When the user decides or corrects something, give their exact words as
        `said`. `examples`: two requests that need the note, by someone unaware of it. A rule is a
        proposal until a person accepts it. `on_*` globs say when it is due (`git commit`), and
        `forbid_*` what a rule refuses. `personal` is for this user's tastes and machine."""
        keys: dict[str, Any] = {"owner": owner, "source": source, "personal": personal}
        globs: dict[str, Any] = {"on_command": on_command, "on_path": on_path, "on_error": on_error}
        globs |= {"forbid_command": forbid_command, "forbid_code": forbid_code}
        if type != "fact":
            keys |= {"said": said, "supersedes": supersedes, "examples": examples}
            return _describe_added(self._memory.add(type, title, body, **keys, **globs))
        if not (entity and attribute and value) or supersedes or body:
            message = "A fact takes entity, attribute and value, and no body or supersedes."
            raise HalflifeError("usage", f"{message} It replaces the last value by itself.")
        if any(globs.values()):
            message = "A fact takes no on_command, on_path, on_error or forbid_*."
            raise HalflifeError("usage", f"{message} Record a lesson to give it those.")
        return _describe_added(self._memory.fact_set(entity, attribute, value, **keys))

    def handoff(
        self,
        goal: str,
        decisions: tuple[str, ...] = (),
        constraints: tuple[str, ...] = (),
        next_steps: tuple[str, ...] = (),
        questions: tuple[str, ...] = (),
        dead_ends: tuple[str, ...] = (),
        thread: str = "",
    ) -> str:
        """Save the work's state for the next agent, in place of the thread's last handoff,
        and set the current goal. `decisions` are ids. Omit `thread` to use your own."""
        added = self._memory.handoff_save(
            goal,
            decisions=decisions,
            constraints=constraints,
            next_steps=next_steps,
            questions=questions,
            dead_ends=dead_ends,
            thread=thread or None,
        )
        return _describe_added(added)

    def forget(self, id: str, reason: str) -> str:
        """Archive a wrong or needless note, unless it binds."""
        return _describe_events(self._memory.forget(id, reason))

    def dispute(self, id: str, reason: str, against: str = "") -> str:
        """Flag any note that you found wrong. `against` is a note that says otherwise."""
        return _describe_events(self._memory.dispute(id, reason, against=against or None))


def call_tool(
    memory: Memory,
    name: str,
    arguments: dict[str, Any],
    actor: str | None = None,
    today: str | None = None,
) -> tuple[bool, str]:
    """Whether a tool succeeded, and its text with any warnings, or else its error."""
    warnings: list[str] = []
    workspace, own_actor = memory.workspace, memory.workspace.fixed_actor
    try:
        workspace.reset(today, warnings.append)
        workspace.serves_tool_call = True
        workspace.fixed_actor = actor or own_actor
        text = getattr(Tools(memory), name)(**arguments)
    except (HalflifeError, OSError) as error:
        return False, visible(str(error))
    finally:
        workspace.fixed_actor = own_actor  # The service's next client may be a person.
    latest = list(dict.fromkeys(warnings))[-_MAX_WARNINGS:]
    return True, visible("\n".join([text, *(f"warning: {warning}" for warning in latest)]))


def _describe_events(events: list[Event]) -> str:
    return "\n".join(f"{event.action} {event.id}" for event in events) or "Nothing changed."


def _note_text(note: Note) -> str:
    keys = [f"{key}: {value}" for key, value in display.key_values(note, display.MAIN_KEYS)]
    return "\n".join([display.headline(note), *keys, note.body.strip()]).strip()


def _describe_added(added: Added) -> str:
    note = added.note
    lines = [f"{added.result} {note.id} ({note.status})"]
    if note.status == "proposed" and note.said:
        lines.append("It reaches agents as the user's words, and binds once a person accepts it.")
    elif note.status == "proposed":
        lines.append(f"It has no effect until a person runs `memory accept {id_word(note.id)}`.")
    lines += [f"{event.action} {event.id}" for event in added.events]
    lines += [f"pushed out: {omission.id} ({omission.reason})" for omission in added.displaced]
    for similar in added.similar:
        lines.append(f"similar: {display.headline(similar)}")
        if statement := display.statement(similar):
            lines.append(f"  says: {statement}")
    if added.similar:
        lines.append(
            f"If one is now wrong, `dispute` it with against={note.id}, "
            "or `record` again with its id in `supersedes`."
        )
    return "\n".join(lines)
