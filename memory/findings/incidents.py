"""`incidents`: the problems that need a person now.

Incidents are not stored but derived from the files, so one disappears once its cause is fixed.
The checks of a note's age and of its supersession are here, and serve `review` and `lint` too.
"""

from collections.abc import Iterator
from itertools import combinations

from memory.errors import Finding, Reason
from memory.findings.conflicts import is_settled
from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences, prune
from memory.lifecycle.fields import placeholder
from memory.notes import ids
from memory.notes.model import Note, Record
from memory.notes.schema import IN_FORCE, LAYERS, PERSONAL, REQUIRED, RULE_TYPES, TEAM, UNKNOWN
from memory.notes.standing import confirm_command, unexpire_command
from memory.support.text import id_word, one_line, shell_word
from memory.workspace import Workspace

_ANYONE = "the store's maintainers"
_MAX_DISPUTE_LENGTH = 260


class Incident(Finding):
    """A problem that `owner` must act on. `command` settles it, and `message` ends with that.

    No text here counts days, so a briefing that quotes it stays the same from day to day.
    """

    command: str
    _json_fields = ("id", "kind", "owner", "message", "command", "choices")


def find(workspace: Workspace, view: View) -> list[Incident]:
    # No other rule can cause an incident, so the others are not even read.
    rules = view.with_written_status("convention", UNKNOWN)
    rules += view.with_written_status("decision", "accepted", "proposed", UNKNOWN)
    rules = [rule for rule in rules if rule.store in (TEAM, PERSONAL)]
    return [
        *(incident for rule in rules for incident in _rule_incidents(view, rule)),
        *_rival_successors(view),
        *_unreadable_decisions(view),
        *_deleted_decisions(workspace, view),
        *_conflicting_facts(view),
        *_pinned_over_cap(view),
        *_held_prunes(view),
    ]


def age_reason(note: Note) -> Reason:
    """Why a note that is due should be reviewed."""
    if note.expired:
        # Without its expiry date, the note may still be overdue for its age.
        steps = (unexpire_command(note), confirm_command(note))
        return Reason("age", f"expired on {note.expires}", steps[0], choices=(steps,))
    detail = f"not reviewed since {note.clock}" if note.clock else "undated"
    return Reason("age", detail, confirm_command(note))


def check_reference(view: View, written: str, subject: str) -> Finding | None:
    """What is wrong, unless `written` leads to exactly one note. `subject` opens the message."""
    matches = view.referents(written)
    if len(matches) > 1:
        listing = ", ".join(match.id for match in matches[:5])
        message = f"{subject} fits several notes. Write one of: {listing}."
        return Finding(kind="ambiguous", message=message)
    message = f"{subject} leads to no note. Correct it or remove it."
    return None if matches else Finding(kind="dead", message=message)


def check_supersession(view: View, record: Record, key: str) -> Iterator[Finding]:
    """What is wrong with the entries of `key`, which is `supersedes` or `superseded_by`."""
    for written in getattr(record, key):
        if finding := check_reference(view, written, f"`{written}` in `{key}`"):
            yield finding
        if (target := view.resolve(written)) is None:
            continue
        # The path is gone, and only the file name matched. A name that is a bare slug, with no
        # suffix to make it unique, may belong to a different note.
        if ids.slug_of(target.id) == ids.name_of(target.id) and not view.candidates(written):
            message = f"`{written}` is gone, and is taken for {target.id}. If so, write that."
            yield Finding(kind="moved", message=message)
        old, new = (target, record) if key == "supersedes" else (record, target)
        if old.id in view.cycle_of(new):
            message = f"a supersession cycle runs through {target.id}. Remove one of its steps."
            yield Finding(kind="cycle", severity="error", message=message)
        elif old.type == "decision" and new.type != "decision":
            message = f"only a decision can supersede the decision {old.id}. Remove the entry."
            yield Finding(kind="outranked", severity="error", message=message)


def _incident(
    about: Record | str, kind: str, problem: str, command: str, *choices: tuple[str, ...]
) -> Incident:
    """An incident about a note, or about a layer given by name."""
    name, owner = (about, None) if isinstance(about, str) else (about.id, about.answerable)
    return Incident(
        id=name,
        kind=kind,
        severity="error",
        owner=owner or _ANYONE,
        message=f"{problem}: `{command}`",
        command=command,
        choices=choices,
    )


def _missing_options(note: Note) -> dict[str, str]:
    """For each key that the note needs and lacks, the option of `edit` that gives it."""
    return {
        key: f"--{key} {shell_word(placeholder(key))}"
        for key in REQUIRED.get(note.type, ())
        if not getattr(note, key) and not note.original
    }


def accepting_steps(note: Note) -> tuple[str, ...]:
    """The commands that put a note into force. It may first need an owner or a source."""
    name, options = id_word(note.id), " ".join(_missing_options(note).values())
    accept = f"memory accept {name}"
    return (f"memory edit {name} {options}", accept) if options else (accept,)


def _rule_incidents(view: View, note: Note) -> Iterator[Incident]:
    name = id_word(note.id)
    title = f'"{note.title}"'
    if note.status == UNKNOWN:
        problem = f"{title} has an unknown status, so it does not bind. Reject it, or accept it"
        reject = f"memory reject {name} --reason 'It was never agreed'"
        accepting = accepting_steps(note)
        yield _incident(note, "unknown_status", problem, accepting[-1], accepting, (reject,))
    if note.overdue and (note.expired or not note.original):
        age = age_reason(note)
        kind, advice = "overdue", "Supersede it, or"
        if note.expired:
            kind, advice = "expired", "A person can end it, give it a new date, or drop the date"
        problem = f"{title} still binds, {age.message}. {advice}"
        yield _incident(note, kind, problem, age.command, *age.choices)
    disputes = [reason for reason in note.reasons if reason.kind == "disputed"]
    if note.binding and disputes:
        latest = one_line(disputes[0].message, _MAX_DISPUTE_LENGTH)
        problem = f"{title} still binds, but is disputed: {latest}. Supersede it, or"
        yield _incident(note, "disputed", problem, disputes[0].command, *disputes[0].choices)
    if note.active:
        yield from _unclear_supersession(view, note, "supersedes", "ambiguous")
    yield from _unclear_supersession(view, note, "superseded_by", "cycle")
    if note.status != "superseded":
        for key, option in _missing_options(note).items():
            problem = f"{title} has no {key}. Give it one"
            yield _incident(note, f"no_{key}", problem, f"memory edit {name} {option}")


def _unclear_supersession(view: View, note: Note, key: str, kind: str) -> Iterator[Incident]:
    """The first fault of this `kind` under `key`, as an incident."""
    for fault in check_supersession(view, note, key):
        if fault.kind == kind:
            problem = (
                f'"{note.title}" has an unclear supersession, so the wrong decision may bind: '
                f"{fault.message} For the line"
            )
            yield _incident(note, "unclear_supersession", problem, "memory lint")
            return


def _rival_successors(view: View) -> Iterator[Incident]:
    """The rules that bind side by side in the place of one, as when two clones replaced it."""
    pairs: dict[tuple[Note, Note], Note] = {}
    for rule_type in RULE_TYPES:
        for old in view.with_written_status(rule_type, "superseded", *IN_FORCE):
            ends = view.latest(old) if old.status == "superseded" else []
            rivals = [note for note in ends if note.binding and note.store in (TEAM, PERSONAL)]
            pairs |= dict.fromkeys(combinations(sorted(rivals, key=lambda note: note.id), 2), old)
    for (first, second), old in pairs.items():
        if not is_settled(first, second):
            problem = (
                f'"{first.title}" and "{second.title}" both replace {old.id}, and both bind. '
                "A person has to end one or, if both hold"
            )
            yield _incident(first, "rival_successors", problem, confirm_command(first, second))


def _unreadable_decisions(view: View) -> Iterator[Incident]:
    """The decisions whose file, or a value that says whether they bind, cannot be read."""
    for record in view.with_errors():
        if record.type == "decision" and record.unread:
            where = record.unread[0]
            effect = "it does not bind" if record.broken else "its standing may be wrong"
            problem = f"{where.path}:{where.line} cannot be read, so {effect}. Mend it as told by"
            yield _incident(record, "unreadable", problem, "memory lint")


def _deleted_decisions(workspace: Workspace, view: View) -> Iterator[Incident]:
    for revision, record in deletions.deleted_while_binding(workspace, view):
        when = f"by {revision.by} on {revision.at[:10]}" if revision.commit else "in this checkout"
        problem = (
            f'"{record.title}" was deleted {when} while it was binding. '
            "Bring it back. If it should go, a person then forgets it with a reason"
        )
        yield _incident(record, "deleted", problem, f"memory restore {id_word(record.id)}")


def _conflicting_facts(view: View) -> Iterator[Incident]:
    for rivals in fact.conflicts(view.contested_facts()):
        if len({note.store for note in rivals}) > 1:
            continue  # One person's value may well differ from the team's. `review` shows both.
        entity, attribute = str(rivals[0].entity), str(rivals[0].attribute)
        values = " and ".join(f'"{note.value}"' for note in rivals)
        problem = f"{entity} {attribute} is {values} at once. State the right value"
        command = _fact_set(entity, attribute, placeholder("value"))
        distinct = dict.fromkeys(note.value for note in rivals if note.value)
        choices = [(_fact_set(entity, attribute, value),) for value in distinct]
        yield _incident(rivals[0], "conflicting_facts", problem, command, *choices)


def _fact_set(*arguments: str) -> str:
    """A `fact set` command. After `--`, a value such as `--json` is not an option."""
    dashes = ["--"] if any(argument.startswith("-") for argument in arguments) else []
    return " ".join(["memory fact set", *dashes, *map(shell_word, arguments)])


def _pinned_over_cap(view: View) -> Iterator[Incident]:
    briefings = preferences.by_reader([note for note in view.active("preference") if note.pinned])
    briefings.sort(key=_total_tokens, reverse=True)
    total, cap = _total_tokens(briefings[0]), preferences.cap(view)
    if total > cap:
        excess = _largest_in_excess(briefings, cap)
        problem = (
            f"Pinned preferences take {total:,} tokens, over the cap of {cap:,}."
            " Shorten some, raise `layers.preferences.max_tokens`, or unpin the largest"
        )
        steps = tuple(f"memory edit {id_word(note.id)} --no-pinned" for note in excess)
        choices = [steps] if len(steps) > 1 else []
        yield _incident(excess[0], "pinned_over_cap", problem, steps[0], *choices)


def _largest_in_excess(briefings: list[list[Note]], cap: int) -> list[Note]:
    """The notes that have to go, largest first, for each briefing to fit within `cap`."""
    excess: dict[str, Note] = {}
    for briefing in briefings:
        staying = [note for note in briefing if note.id not in excess]
        total = _total_tokens(staying)
        for note in sorted(staying, key=preferences.token_count, reverse=True):
            if total > cap:
                excess[note.id] = note
                total -= preferences.token_count(note)
    return list(excess.values())


def _total_tokens(notes: list[Note]) -> int:
    return sum(map(preferences.token_count, notes))


def _held_prunes(view: View) -> Iterator[Incident]:
    """The layers where `prune` would stop because it would archive too much."""
    for layer in LAYERS:
        if warning := prune.mass_archive_warning(view, layer, prune.plan(view, layer)):
            problem = f"{warning} It waits until you confirm what holds (`memory review`), or"
            yield _incident(layer, "prune_held", problem, f"memory prune --layer {layer} --force")
