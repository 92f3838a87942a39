"""The store as one page. Python writes the summary, and scripts draw the notes."""

import os
from importlib.resources import files
from pathlib import Path

from memory.report import decisions, explorer, layers, reviews, summary
from memory.report.overview import Overview
from memory.support.html_page import page, page_file, write_page

_SCRIPTS = ("explorer.js", "reader.js", "address.js")


def write_report(overview: Overview, path: str | os.PathLike[str]) -> Path:
    """Write the page in one step, so that a web server never sees half of it."""
    target = page_file(path, "--out")
    body = [
        summary.header(overview),
        summary.incidents(overview),
        summary.unreadable(overview),
        reviews.evidence(overview),
        reviews.old_notes(overview),
        layers.always_loaded(overview),
        layers.decay(overview),
        summary.forgotten(overview),
        decisions.decisions(overview),
        explorer.explorer(overview),
    ]
    package = files("memory.report")
    style = package.joinpath("report.css").read_text("utf-8")
    script = "".join(package.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    title = f"{overview.name}: memory report"
    write_page(
        target, page(title, body, style=style, script=script, data=explorer.entries(overview))
    )
    return target
