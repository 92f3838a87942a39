"""The store as one page. Python writes the summary, and `explorer.js` the list of notes."""

import os
from importlib.resources import files
from pathlib import Path

from memory.errors import HalflifeError
from memory.html_page import page, write_page
from memory.report import explorer, layers, summary
from memory.report.overview import Overview


def write_report(overview: Overview, path: str | os.PathLike[str]) -> Path:
    """Write the page in one step, so that a web server never sees half of it."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    is_page = target.suffix.lower() in (".html", ".htm")
    if target.exists() and not (target.is_file() and (is_page or not target.stat().st_size)):
        message = f"{os.fspath(path)} exists and is not an HTML file. Name another with --out."
        raise HalflifeError("usage", message)
    body = [
        summary.header(overview),
        summary.incidents(overview),
        summary.reviews(overview),
        layers.always_loaded(overview),
        layers.decay(overview),
        summary.forgotten(overview),
        summary.decisions(overview),
        explorer.explorer(overview),
    ]
    style, script = (
        files("memory.report").joinpath(name).read_text("utf-8")
        for name in ("report.css", "explorer.js")
    )
    write_page(target, page(f"{overview.name}: memory report", body, style=style, script=script))
    return target
