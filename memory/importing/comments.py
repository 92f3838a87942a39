"""HTML comments on lines of their own, which a harness strips before an agent reads a rule."""

import re

from memory.notes.markdown import prose_lines


def without_comments(text: str) -> str:
    """`text` without such comments. One in code, or one that never ends, stays."""
    if "<!--" not in text:
        return text
    lines = text.split("\n")
    openings = {number for number, line in prose_lines(text, 0) if re.match(r"\s*<!--", line)}
    kept: list[str] = []
    comment: list[str] = []
    follows_comment = False
    for number, line in enumerate(lines):
        if comment or number in openings:
            comment.append(line)
            if "-->" in line:
                rest = re.sub(r"^(?:\s*<!--.*?-->)*", "", line.partition("-->")[2]).strip()
                if rest:
                    kept.append(rest)
                comment = []
                follows_comment = not rest
            continue
        doubles_a_gap = follows_comment and not line.strip() and not (kept and kept[-1].strip())
        if not doubles_a_gap:
            kept.append(line)
            follows_comment = False
    return "\n".join(kept + comment).rstrip()
