"""The store as one page. Python writes the summary, and `explorer.js` the list of notes."""

import os
from importlib.resources import files
from pathlib import Path

from memory.errors import HalflifeError
from memory.html_page import page, write_page
from memory.report import explorer, layers, reviews, summary
from memory.report.overview import Overview


def write_report(overview: Overview, path: str | os.PathLike[str]) -> Path:
    """Write the page in one step, so that a web server never sees half of it."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not _may_overwrite(target):
        message = f"{os.fspath(path)} exists and is not an HTML file. Name another with --out."
        raise HalflifeError("usage", message)
    body = [
        summary.header(overview),
        summary.incidents(overview),
        reviews.reviews(overview),
        layers.always_loaded(overview),
        layers.decay(overview),
        summary.forgotten(overview),
        summary.decisions(overview),
        explorer.explorer(overview),
    ]
    package = files("memory.report")
    style = package.joinpath("report.css").read_text("utf-8")
    script = package.joinpath("explorer.js").read_text("utf-8")
    write_page(target, page(f"{overview.name}: memory report", body, style=style, script=script))
    return target


def _may_overwrite(path: Path) -> bool:
    """Whether `path` is an HTML file or an empty file."""
    if not path.is_file():
        return False
    return path.suffix.lower() in (".html", ".htm") or path.stat().st_size == 0
