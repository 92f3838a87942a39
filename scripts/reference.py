"""Write the generated part of docs/reference.md from the code, or with --check, compare it."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from memory import Memory, results, window
from memory.cli.app import MENU, root
from memory.notes.schema import arguments_of

PAGE = Path(__file__).parents[1] / "docs/reference.md"
MARK = "<!-- scripts/reference.py writes the rest of this page. -->\n"
GLOBAL = ("json", "store", "today")
METHODS = """
    init close add show anchors edit list fact_set fact_get fact_unset search related context
    binding check check_diff accept reject incidents review dispute confirm forget restore prune log
    skill_promote skill_match skill_test skill_export overlap import_notes share sync
    install_merge_driver handoff_save handoff_show goal ledger recall recall_read
    index_conversations learn learn_with unread_conversations dismiss setup hook index verify_index
    lint evaluate evaluate_beir replay cron run_job overview usage
"""
"""The public methods of `Memory`. Any other serves the project's own adapters."""


def prose(text: str | None) -> str:
    paragraphs = inspect.cleandoc(text or "").replace("\b\n", "").split("\n\n")
    return " ".join(" ".join(paragraphs).split())


def command(name: str, cli_command: click.Command) -> Iterator[str]:
    context = click.Context(cli_command)
    if isinstance(cli_command, click.Group):
        for inner, subcommand in cli_command.commands.items():
            yield from command(f"{name} {inner}", subcommand)
        return
    yield (
        f"#### `{' '.join([name, *cli_command.collect_usage_pieces(context)[1:]])}`\n\n"
        f"{prose(cli_command.help)}\n"
    )
    records = (
        param.get_help_record(context) for param in cli_command.params if param.name not in GLOBAL
    )
    options = [f"- `{record[0]}`: {prose(record[1])}" for record in records if record and record[1]]
    if options:
        yield "\n".join(options) + "\n"


def signature(function: object) -> str:
    whole = inspect.signature(function)
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in whole.parameters.values()
        if parameter.name != "self"
    ]
    returned = inspect.formatannotation(whole.return_annotation).strip("'")
    arrow = (
        "" if whole.return_annotation is whole.empty or returned == "None" else f" -> {returned}"
    )
    return re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(bare))) + re.sub(
        r"\b(?:\w+\.)+", "", arrow
    )


def members(name: str, kind: type, public: list[str]) -> Iterator[str]:
    yield f"- `{name}{signature(kind.__init__)}`: {prose(kind.__init__.__doc__ or kind.__doc__)}"
    for inner in public:
        member = getattr(kind, inner)
        shown = signature(member)
        if "**keys" in shown:
            shown = shown.replace("**keys", ", ".join(f"{one}=" for one in arguments_of(inner)))
        yield f"- `.{inner}{shown}`: {prose(member.__doc__)}".removesuffix(": ")


def fields(kind: type) -> str:
    names = list(getattr(kind, "_fields", None) or kind.__dataclass_fields__)
    names = list(getattr(kind, "_json_fields", names))
    names += [name for name, member in inspect.getmembers(kind) if isinstance(member, property)]
    return ", ".join(f"`{name}`" for name in names if not name.startswith("_"))


def generated() -> Iterator[str]:
    yield "\n## Commands\n"
    for job, names in MENU.items():
        yield f"### {job}\n"
        for name in names:
            yield from command(name, root.get_command(click.Context(root), name))
    yield "## Library\n\n### `memory.Memory`\n"
    yield from members("Memory", Memory, METHODS.split())
    yield "\n### `memory.results`\n\n| class | attributes |\n|---|---|"
    for name, kind in inspect.getmembers(results, inspect.isclass):
        yield f"| `{name}` | {fields(kind)} |"
    yield "\n### `memory.window`\n"
    for name in window.__all__:
        exported = getattr(window, name)
        if dataclasses.is_dataclass(exported):
            yield f"- `{name}` has {fields(exported)}."
        elif inspect.isclass(exported):
            routines = inspect.getmembers(exported, inspect.isroutine)
            lines = members(name, exported, [inner for inner, _ in routines if inner[0] != "_"])
            yield from (line.replace("- `.", f"- `{name}.") for line in lines)
        else:
            yield f"- `{name}{signature(exported)}`: {prose(exported.__doc__)}"


def main() -> str | None:
    old = PAGE.read_text()
    new = old.partition(MARK)[0] + MARK + "\n".join(generated()) + "\n"
    if "--check" not in sys.argv:
        PAGE.write_text(new)
    elif new != old:
        return "docs/reference.md is out of date. Run scripts/reference.py."
    return None


if __name__ == "__main__":
    sys.exit(main())
