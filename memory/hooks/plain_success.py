"""Telling the calls that need no answer, which are most calls, before any note is loaded."""

from memory.arrival.anchor_table import printed_errors
from memory.hooks import tool_results
from memory.hooks.events import HookEvent
from memory.index.catalog import Catalog


def is_plain_success(event: HookEvent, catalog: Catalog) -> bool:
    """Whether all that is left to answer is an output with no error that a note quotes.

    The hook before the call has just looked at the notes' files, so this trusts the catalog and
    saves a second look.
    """
    input_was_answered = event.harness.hooks.takes_context_before_call
    if not input_was_answered and (event.command or event.paths):
        return False
    if tool_results.could_be_failure(event):
        return False
    output = tool_results.output_of(event)
    return not output or (catalog.is_built() and not printed_errors(catalog, output))
