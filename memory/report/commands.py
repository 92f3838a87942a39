"""The commands that the report offers, made to work as pasted in any folder."""

import shlex

from memory.html_page import Content, Html, tag
from memory.notes.import_marks import original_file
from memory.notes.model import Note
from memory.report.overview import Overview
from memory.text import id_word, shell_word


def command(overview: Overview, *steps: str, label: str | None = None) -> Html:
    """One line that runs the steps in turn, with a button that copies it."""
    line: list[Content] = []
    for step in steps:
        line += [" && " if line else None, _for_any_folder(overview, step)]
    when = tag("span", label, class_="muted") if label else None
    return tag("p", when, tag("code", line), tag("button", "Copy", class_="copy"), class_="command")


def store_option(overview: Overview) -> str:
    return f"--store {shell_word(str(overview.root))}"


def confirm_line(note: Note) -> str:
    """The command that confirms a note, with those that it conflicts with: a pair needs both."""
    words = [id_word(note.id)]
    for reason in note.reasons:
        if reason.kind == "conflict":
            words += map(shell_word, shlex.split(reason.command)[2:])
    return " ".join(["memory confirm", *dict.fromkeys(words)])


def _for_any_folder(overview: Overview, line: str) -> Content:
    store = tag("span", f" {store_option(overview)}")
    if line.startswith("memory fact set -- "):
        return ["memory fact set", store, line.removeprefix("memory fact set")]
    if line == "memory import":
        # Without a path, it imports what it finds in the checkout around the current folder.
        return [f"(cd {shell_word(str(overview.checkout))} && {line}", store, ")"]
    if line.startswith("memory import "):
        original = original_file(overview.root, shlex.split(line)[2])
        return [f"memory import {shell_word(str(original))}", store]
    return [line, store]
