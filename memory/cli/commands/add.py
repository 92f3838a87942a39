"""`memory add`."""

from typing import Any

import click

from memory.cli.base import Run, command, text_or_stdin
from memory.cli.options import complete_type, key_options, personal_option, secrets_option
from memory.cli.rows import emit_added


@command(
    "add",
    example='memory add lesson "Retries need idempotency keys" --body "Timeouts hide success."\n'
    'memory add lesson "Rebuild the schema first" --on-command "git commit"\n'
    'memory add decision "Jobs run on PostgreSQL" --owner platform --source docs/queue.md',
)
@click.argument("kind", metavar="TYPE", shell_complete=complete_type)
@click.argument("title")
@click.option("--body", default="", metavar="TEXT", help="The text; - reads standard input.")
@key_options("add")
@click.option("--said", metavar="QUOTE", help="The person's exact words, in this conversation.")
@personal_option
@secrets_option
def add(run: Run, kind: str, title: str, body: str, **options: Any) -> None:
    """Record a lesson, decision, convention or preference.

    A decision is a proposal, unless given --status accepted with --owner and --source. A proposal
    with the person's words reaches agents at once, as something that was said. An exact repeat
    makes no second note.
    """
    emit_added(run, run.memory.add(kind, title, text_or_stdin(body), **options))
