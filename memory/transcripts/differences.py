"""Describing where and how a request's tools or system prompt differ from the previous ones."""

from memory.text import shared_length


def tools_change(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> tuple[str, str]:
    """Where two lists of tool names and definitions first differ, and what changed."""
    before, after = dict(old), dict(new)
    names_by_verb = {
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
        "redefined": [name for name in after if name in before and after[name] != before[name]],
    }
    changes = [f"{verb} {', '.join(names)}" for verb, names in names_by_verb.items() if names]
    old_order = [name for name in before if name in after]
    new_order = [name for name in after if name in before]
    if old_order != new_order:
        changes.append("reordered")
    return f"tools[{shared_length(old, new)}]", "; ".join(changes)


def system_change(old: str, new: str) -> tuple[str, str]:
    """Where two system prompts first differ, and a short diff.

    The first difference is what breaks the cache, so the diff shows only the text near it.
    """
    import difflib

    shared = old[: shared_length(old, new)]
    line_number = shared.count("\n") + 1
    column = len(shared) - shared.rfind("\n")
    old_lines = _lines_from(old, line_number, column)
    new_lines = _lines_from(new, line_number, column)
    diff = [line[:240] for line in difflib.unified_diff(old_lines, new_lines, n=0, lineterm="")]
    # The first two lines of a unified diff are its file headers.
    changed = [line for line in diff[2:] if not line.startswith("@@")]
    return f"system prompt, line {line_number}, column {column}", "\n".join(changed[:20])


def _lines_from(text: str, line_number: int, column: int) -> list[str]:
    """A line, from at most 100 characters before `column`, and the 200 lines after it."""
    lines = text.split("\n")[line_number - 1 : line_number + 200]
    if column > 100:
        lines[0] = "…" + lines[0][column - 100 :]
    return lines
