"""`handoff save` and `handoff show`: the state of a piece of work, for the next agent to act on."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.add import Added
from memory.lifecycle.supersession import check_agents_titles, refuse_naming, stamp_predecessors
from memory.notes.credentials import refuse_credentials
from memory.notes.markdown import after_title, prose_lines
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES
from memory.support.text import as_list, fold, id_word, one_line
from memory.workspace import Workspace

HEADINGS = {
    "decisions": "Decisions",
    "constraints": "Constraints",
    "next_steps": "Next steps",
    "questions": "Open questions",
    "dead_ends": "Dead ends",
    "done": "Done",
}
"""The lists of a handoff: what binds, then what to do, then what happened."""
_SECTION_OF = {fold(heading): name for name, heading in HEADINGS.items()}
_SECTION_OF |= {"goal": "goal", "questions": "questions", "dead-ends": "dead_ends"}
_SECTION_OF |= dict.fromkeys(("next", "todo", "to do"), "next_steps")
_LABEL = r"(?:#{1,6} +)?[*_]*([A-Za-z -]{4,16}?)[*_]*(?::[*_]* *(.*))?"
"""A line that may open a section, such as `## Next steps` or `**Goal:** ship it`.

The groups are the label and any text after its colon.
"""
_BULLET = r"\s*(?:[-*+]|\d+[.)])\s+"


@dataclass(frozen=True)
class Cited:
    """A decision that a handoff names, as it stands today. Its status may be `missing`."""

    id: str
    title: str
    status: str
    binding: bool = False
    replaced_by: tuple["Cited", ...] = ()

    def __str__(self) -> str:
        text = f"{self.status}: {self.title} [{self.id}]" if self.title else f"missing: {self.id}"
        return text + "".join(f"; in its place, {successor}" for successor in self.replaced_by)


@dataclass(frozen=True)
class Handoff:
    """A handoff note, read into its lists.

    `remarks` is the text that fits no list. `others` are the other handoffs that are still open.
    """

    note: Note
    goal: str
    decisions: tuple[Cited, ...]
    constraints: tuple[str, ...]
    next_steps: tuple[str, ...]
    questions: tuple[str, ...]
    dead_ends: tuple[str, ...]
    done: tuple[str, ...]
    remarks: str
    others: tuple[Note, ...]

    @property
    def text(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        note = self.note
        labels = [origin(note), note.label if note.active else note.status, *note.doubts]
        yield f"# Handoff ({', '.join(filter(None, labels))}) [{note.id}]"
        yield f"Goal: {self.goal}"
        binding = [decision for decision in self.decisions if decision.binding]
        lists: dict[str, Sequence[object]] = {
            "Still binding": [*binding, *self.constraints],
            "Not binding": [decision for decision in self.decisions if not decision.binding],
        }
        for name, heading in HEADINGS.items():
            if name not in ("decisions", "constraints"):
                lists[heading] = getattr(self, name)
        for heading, entries in lists.items():
            if entries:
                yield from ["", f"## {heading}"]
                yield from (f"- {entry}" for entry in entries)
        if self.remarks:
            yield from ["", "## Remarks", self.remarks]
        if self.others:
            yield from ["", "## Other open handoffs"]
            for other in self.others:
                yield f"- {other.title} (thread {other.thread}) [{other.id}]"


def origin(note: Note) -> str:
    """A handoff's thread, its date and, if that is known, its author."""
    text = f"thread {note.thread}, {note.created or 'undated'}"
    author = note.history[0].by if note.history else None
    return f"{text}, by {author}" if author else text


def save(
    workspace: Workspace,
    goal: str,
    lists: Mapping[str, Sequence[str]],
    thread: str,
    *,
    allow_secrets: bool,
) -> Added:
    """Write a handoff that supersedes the open ones of its thread."""
    goal = one_line(goal)
    if not goal:
        raise HalflifeError("usage", "The goal is empty. Say in one line what the work is for.")
    entries = {
        name: list(dict.fromkeys(filter(None, map(one_line, as_list(items)))))
        for name, items in lists.items()
    }
    if not allow_secrets:
        refuse_credentials(goal, thread, *(item for items in entries.values() for item in items))
    with workspace.writing() as view:
        check_agents_titles(workspace, view, goal)
        cited = [view.find(reference) for reference in entries["decisions"]]
        for decision in cited:
            refuse_naming(decision, workspace.store.name)
        cited_ids = dict.fromkeys(decision.id for decision in cited)
        entries["decisions"] = [f"[[{note_id}]]" for note_id in cited_ids]
        body = "\n\n".join(
            "\n".join([f"## {heading}", *(f"- {entry}" for entry in entries[name])])
            for name, heading in HEADINGS.items()
            if entries[name]
        )
        own = (old for old in view.active("handoff") if old.store == workspace.store.name)
        previous = [old for old in own if fold(old.thread) == fold(thread)]
        if len(previous) == 1:
            old = previous[0]
            if old.title == goal and old.body.strip() == body and old.clock == workspace.today:
                return Added("duplicate", old)
        fields = {
            "type": "handoff",
            "title": goal,
            "status": "active",
            "thread": thread,
            "supersedes": [old.id for old in previous],
        }
        note = workspace.reread(workspace.create(fields, body))
        carried_over = {*cited_ids, *entries["constraints"]}
        for last in (read(view, old) for old in previous):
            binding = [*(rule.id for rule in last.decisions if rule.binding), *last.constraints]
            if dropped := [entry for entry in binding if entry not in carried_over]:
                workspace.warn(
                    f"Not carried over from the last handoff: {'; '.join(dropped)}. "
                    f"`memory handoff show {id_word(last.note.id)}` still has them."
                )
        return Added("created", note, events=tuple(stamp_predecessors(workspace, note, previous)))


def open_notes(workspace: Workspace, view: View) -> list[Note]:
    """The active handoffs that are meant for the actor, newest first."""
    notes = [
        note
        for note in view.active("handoff")
        if workspace.is_for_actor(note) and note.store == workspace.store.name
    ]
    return sorted(notes, key=lambda note: _written_at(workspace, note), reverse=True)


def _written_at(workspace: Workspace, note: Note) -> tuple[str, int]:
    """A sort key for when a handoff was written.

    The file's modification time only orders undated handoffs and those of the same second.
    """
    modified = 0
    with contextlib.suppress(OSError):
        modified = (workspace.store.root / note.path).stat().st_mtime_ns
    timestamp = note.history[0].at if note.history else str(note.created or "")
    return timestamp, modified


def read(view: View, note: Note, others: Sequence[Note] = ()) -> Handoff:
    """Read a handoff note into its lists, and look up the decisions that it cites."""
    sections, remarks = _split_sections(note)
    cited = {}
    for reference in _rule_references(view, note, sections["decisions"]):
        if record := view.resolve(reference):
            cited[record.id] = _cite(view, view.as_note(record))
        elif reference.startswith("[[") or " " not in reference:
            cited[reference] = Cited(reference.strip("[]"), "", "missing")
        else:
            remarks += f"\nDecided, with no note to check it against: {reference}"
    lists = {name: tuple(sections[name]) for name in HEADINGS if name != "decisions"}
    goal = " ".join(sections["goal"]) or note.title
    return Handoff(
        note, goal, tuple(cited.values()), **lists, remarks=remarks.strip(), others=tuple(others)
    )


def _rule_references(view: View, note: Note, decision_entries: list[str]) -> list[str]:
    """What a handoff lists under Decisions, and then every rule that it links to."""
    references = []
    for entry in decision_entries:
        wiki_links = re.findall(r"\[\[.+?\]\]", entry)
        references += wiki_links or [entry.strip("`")]
    # A link to a rule counts anywhere in the note, because a free-form handoff has no such list.
    for link in note.links:
        target = view.resolve(link.target)
        if target and target.type in RULE_TYPES:
            references.append(target.id)
    return references


def _cite(view: View, note: Note) -> Cited:
    latest = (one for one in view.latest(note) if one.id != note.id)
    successors = tuple(Cited(one.id, one.title, one.status, one.binding) for one in latest)
    return Cited(note.id, note.title, note.status, note.binding, successors)


def _split_sections(note: Note) -> tuple[dict[str, list[str]], str]:
    """The entries under each known heading, and all the other text."""
    sections: dict[str, list[str]] = {name: [] for name in ("goal", *HEADINGS)}
    body = note.body[after_title(note.body, note.title) :]
    prose_numbers = {number for number, _ in prose_lines(body, 0)}
    other_lines = []
    section = ""
    in_entry = False  # Whether a line without a bullet continues the last entry.
    for number, line in enumerate(body.split("\n")):
        is_prose = number in prose_numbers
        text = line.strip()
        label = re.fullmatch(_LABEL, text) if is_prose else None
        if label and fold(label[1]) in _SECTION_OF:
            heading, first_entry = label.groups()
            section = _SECTION_OF[fold(heading)]
            in_entry = False
            if first_entry:
                sections[section].append(first_entry)
        elif not is_prose or not section or re.match("#{1,6} ", line):
            section = ""
            other_lines.append(line)
        elif bullet := re.match(_BULLET, line):
            sections[section].append(line[bullet.end() :].strip())
            in_entry = True
        elif not text:
            in_entry = False
        elif in_entry:
            sections[section][-1] += f" {text}"
        else:
            sections[section].append(text)
            in_entry = True
    return sections, "\n".join(other_lines).strip()
