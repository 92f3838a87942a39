"""`binding`: the decisions and conventions that are in force."""

from memory.index.view import View
from memory.notes.globs import matching_glob
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES


def binding(view: View, path: str | None = None) -> list[Note]:
    """The rules in force, decisions first.

    With `path`, only the rules that cover it and those that name no path are returned.
    """
    rules = sorted(view.active(*RULE_TYPES), key=lambda rule: rule.type != "decision")
    if not path:
        return rules
    return [rule for rule in rules if not rule.applies_to or matching_glob(rule.applies_to, path)]
