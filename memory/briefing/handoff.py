"""Handoffs: the state of a piece of work, as entries that the next agent can act on."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.add import Added
from memory.lifecycle.supersession import stamp_predecessors
from memory.notes.credentials import refuse_credentials
from memory.notes.markdown import after_title, prose_lines
from memory.notes.model import Note
from memory.text import fold, one_line, shell_word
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
        said = f"{self.status}: {self.title} [{self.id}]" if self.title else f"missing: {self.id}"
        return said + "".join(f"; in its place, {it}" for it in self.replaced_by)


@dataclass(frozen=True)
class Handoff:
    """`remarks` is the text that fits no list. `others` are the other handoffs still open."""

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
        author = next((f"by {it.by}" for it in note.history[:1] if it.by), None)
        labels = [f"thread {note.thread}", str(note.created or "undated"), author]
        labels.append(note.label if note.active else note.status)
        yield f"# Handoff ({', '.join(filter(None, labels))}) [{note.id}]"
        yield f"Goal: {self.goal}"
        holding = [it for it in self.decisions if it.binding]
        lists: dict[str, Sequence[object]] = {
            "Still binding": [*holding, *self.constraints],
            "Not binding": [it for it in self.decisions if not it.binding],
        }
        lists |= {HEADINGS[name]: getattr(self, name) for name in list(HEADINGS)[2:]}
        for heading, entries in lists.items():
            yield from ["", f"## {heading}", *(f"- {it}" for it in entries)] if entries else ()
        yield from ["", "## Remarks", self.remarks] if self.remarks else ()
        yield from ["", "## Other open handoffs"] if self.others else ()
        yield from (f"- {it.title} (thread {it.thread}) [{it.id}]" for it in self.others)


def save(
    workspace: Workspace,
    goal: str,
    lists: Mapping[str, Sequence[str]],
    thread: str,
    *,
    allow_secrets: bool,
) -> Added:
    goal, thread = one_line(goal), one_line(thread) or "main"
    if not goal:
        raise HalflifeError("usage", "The goal is empty. Say in one line what the work is for.")
    entries = {
        name: list(dict.fromkeys(filter(None, map(one_line, [it] if isinstance(it, str) else it))))
        for name, it in lists.items()
    }
    if not allow_secrets:
        refuse_credentials(goal, thread, *(it for items in entries.values() for it in items))
    with workspace.writing() as view:
        cited = dict.fromkeys(view.find(it).id for it in entries["decisions"])
        entries["decisions"] = [f"[[{note_id}]]" for note_id in cited]
        body = "\n\n".join(
            "\n".join([f"## {heading}", *(f"- {it}" for it in entries[name])])
            for name, heading in HEADINGS.items()
            if entries[name]
        )
        last = [it for it in view.active("handoff") if fold(it.thread) == fold(thread)]
        if [(it.title, it.body.strip(), it.clock) for it in last] == [
            (goal, body, workspace.today)
        ]:
            return Added("duplicate", last[0])
        fields = {"type": "handoff", "title": goal, "status": "active", "thread": thread}
        note = workspace.reread(
            workspace.create(fields | {"supersedes": [it.id for it in last]}, body)
        )
        for old in last:
            _warn_of_dropped(workspace, _read(view, old), {*cited, *entries["constraints"]})
        return Added("created", note, events=tuple(stamp_predecessors(workspace, note, last)))


def _warn_of_dropped(workspace: Workspace, old: Handoff, kept: set[str]) -> None:
    bound = [*(it.id for it in old.decisions if it.binding), *old.constraints]
    if dropped := [it for it in bound if it not in kept]:
        workspace.warn(
            f"Not carried over from the last handoff: {'; '.join(dropped)}. "
            f"`memory handoff show {shell_word(old.note.id)}` still has them."
        )


def show(
    workspace: Workspace, view: View, reference: str | None, thread: str | None
) -> Handoff | None:
    """The handoff named, else the newest one that is active, of `thread` or of any."""
    notes = [note for note in view.active("handoff") if workspace.is_for_actor(note)]
    notes.sort(key=lambda note: _written_at(workspace, note), reverse=True)
    wanted = (it for it in notes if not thread or fold(it.thread) == fold(thread))
    chosen = view.find(reference) if reference else next(wanted, None)
    if chosen is None:
        return None
    if chosen.type != "handoff":
        raise HalflifeError("usage", f"{chosen.id} is a {chosen.type}. `memory show` prints it.")
    return _read(view, chosen, [it for it in notes if it.id != chosen.id])


def _written_at(workspace: Workspace, note: Note) -> tuple[str, int]:
    """The file's time only orders handoffs of one second, and undated ones."""
    changed = 0
    with contextlib.suppress(OSError):
        changed = workspace.store.file(note.path).stat().st_mtime_ns
    return next((it.at for it in note.history), str(note.created or "")), changed


def _read(view: View, note: Note, others: Sequence[Note] = ()) -> Handoff:
    found, remarks = _sections(note)
    # A link to a rule counts wherever it stands, since free text has no list of them.
    linked = (view.resolve(link.target) for link in note.links)
    rules = [it.id for it in linked if it and it.type in ("decision", "convention")]
    written = (re.findall(r"\[\[.+?\]\]", it) or [it.strip("`")] for it in found["decisions"])
    cited = {}
    for reference in (*(it for group in written for it in group), *rules):
        if record := view.resolve(reference):
            cited[record.id] = _cite(view, view.as_note(record))
        elif reference.startswith("[[") or " " not in reference:
            cited[reference] = Cited(reference.strip("[]"), "", "missing")
        else:
            remarks += f"\nDecided, with no note to check it against: {reference}"
    lists = {name: tuple(found[name]) for name in list(HEADINGS)[1:]}
    goal = " ".join(found["goal"]) or note.title
    return Handoff(
        note, goal, tuple(cited.values()), **lists, remarks=remarks.strip(), others=tuple(others)
    )


def _cite(view: View, note: Note) -> Cited:
    latest = (it for it in view.latest(note) if it.id != note.id)
    successors = tuple(Cited(it.id, it.title, it.status, it.binding) for it in latest)
    return Cited(note.id, note.title, note.status, note.binding, successors)


def _sections(note: Note) -> tuple[dict[str, list[str]], str]:
    """The entries under each known heading, and all the other text."""
    found: dict[str, list[str]] = {name: [] for name in ("goal", *HEADINGS)}
    body = note.body[after_title(note.body, note.title) :]
    prose = {number for number, _ in prose_lines(body, 0)}
    rest, current, continues = [], "", False
    for number, line in enumerate(body.split("\n")):
        label = re.fullmatch(_LABEL, line.strip()) if number in prose else None
        if label and fold(label[1]) in _SECTION_OF:
            current, continues = _SECTION_OF[fold(label[1])], False
            found[current] += [label[2]] if label[2] else []
        elif number not in prose or not current or re.match("#{1,6} ", line):
            current = ""
            rest.append(line)
        elif (bullet := re.match(_BULLET, line)) or (line.strip() and not continues):
            found[current].append(line[bullet.end() if bullet else 0 :].strip())
            continues = True
        elif continues := bool(line.strip()):
            found[current][-1] += f" {line.strip()}"
    return found, "\n".join(rest).strip()
