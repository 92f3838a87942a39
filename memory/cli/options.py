"""Options that several commands share."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from memory.api import Memory
from memory.cli.base import Run
from memory.errors import HalflifeError
from memory.notes.ids import name_of
from memory.notes.schema import KEYS, TYPES, arguments_of
from memory.support.text import one_line, printable, shell_word

POSITIVE = click.IntRange(min=1)


def complete_type(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [name for name in TYPES if name.startswith(typed)]


transcripts_option = click.option(
    "--from",
    "sources",
    multiple=True,
    type=click.Path(),
    metavar="PATH",
    help="A transcript or a folder of them, instead of this repository's. May be repeated.",
)
type_option = click.option(
    "--type",
    multiple=True,
    metavar="TYPE",
    shell_complete=complete_type,
    help="Only this type. May be repeated.",
)
layer_option = click.option(
    "--layer", multiple=True, metavar="LAYER", help="Only this layer. May be repeated."
)
tag_option = click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="Only with this tag. May be repeated."
)
entity_option = click.option("--entity", metavar="NAME", help="Only notes about this entity.")
personal_option = click.option(
    "--personal", is_flag=True, help="Keep it in your own store, where only your agents see it."
)
secrets_option = click.option(
    "--allow-secrets", is_flag=True, help="Write what looks like a credential."
)
no_prune_option = click.option(
    "--no-prune", is_flag=True, help="Leave the pruning to another clone."
)
conversation_option = click.option(
    "--conversation", metavar="ID", help="Whose goal it is.  [default: the calling agent's]"
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["hybrid", "semantic", "keyword"], case_sensitive=False),
    default="hybrid",
    help="Rank by meaning and keywords (the default), or by one of them.",
)
rerank_option = click.option(
    "--rerank", is_flag=True, help="Blend in a cross-encoder. Needs sentence-transformers."
)


def key_options(command: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give the command `add` or `edit` its options for a note's keys."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        for argument, (name, option) in reversed(arguments_of(command).items()):
            key, flag, help = KEYS[name], option.flag, option.help
            if key.kind == "flag" and command == "edit":
                flag, help = f"{flag}/--no-{flag[2:]}", f"{help.removesuffix('.')}, or not."
            function = click.option(
                flag,
                argument,
                help=help,
                metavar=option.metavar,
                default=None,
                is_flag=key.kind == "flag",
                multiple=key.kind == "list" or bool(key.parts),
                type=float if key.kind == "days" else None,
            )(function)
        return function

    return decorate


def complete_id(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """Return the ids that start with what was typed, or else the file names that do.

    Pass it as `shell_complete` to an argument that takes a note's id.
    """
    store = context.ensure_object(Run).store
    try:
        with Memory(store, on_warning=lambda _: None, passive=True) as memory:
            notes = memory.list(all=True)
    except (HalflifeError, OSError):
        return []
    # Shells insert a completion as it is, so an id that would need quotes is not offered.
    titles = {note.id: note.title for note in notes if shell_word(note.id) == note.id}
    if not any(note_id.startswith(typed) for note_id in titles):
        titles = {name_of(note_id): title for note_id, title in titles.items()}
    return [
        CompletionItem(name, help=printable(one_line(title, 60)))
        for name, title in titles.items()
        if name.startswith(typed)
    ]
