"""The commands that the report offers, made to work as pasted in any folder."""

import shlex

from memory.notes.import_marks import original_file
from memory.notes.model import Note
from memory.notes.reviews import unexpire_command
from memory.report.overview import Overview
from memory.support.html_page import Content, Html, tag
from memory.support.text import id_word, shell_word


def command(overview: Overview, *steps: str, label: str | None = None) -> Html:
    """One line that runs the steps in turn, with a button that copies it."""
    line: list[Content] = []
    for step in steps:
        line += [" && " if line else None, _for_any_folder(overview, step)]
    when = tag("span", label, class_="muted") if label else None
    return tag("p", when, tag("code", line), tag("button", "Copy", class_="copy"), class_="command")


def store_option(overview: Overview) -> str:
    return f"--store {shell_word(str(overview.root))}"


def keeping_steps(note: Note) -> list[str]:
    """The commands that confirm a note, with those that it conflicts with: a pair needs both."""
    words = [id_word(note.id)]
    for reason in note.reasons:
        if reason.kind == "conflict":
            words += map(shell_word, shlex.split(reason.command)[2:])
    confirming = " ".join(["memory confirm", *dict.fromkeys(words)])
    return [unexpire_command(note), confirming] if note.expired else [confirming]


def _for_any_folder(overview: Overview, line: str) -> Content:
    store = tag("span", f" {store_option(overview)}")
    if line.startswith("memory fact set -- "):
        return ["memory fact set", store, line.removeprefix("memory fact set")]
    if line == "memory import":
        # Without a path, it imports what it finds in the checkout around the current folder.
        return [f"(cd {shell_word(str(overview.checkout))} && {line}", store, ")"]
    if line.startswith("memory import "):
        _, _, origin, *options = shlex.split(line)
        original = shell_word(str(original_file(overview.root, origin)))
        return [" ".join(["memory import", original, *options]), store]
    return [line, store]
