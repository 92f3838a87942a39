"""What every page shares: escaping, the shell, its security policy and the look.

Pages are built from `tag` calls. A plain string is always text; only `Html` is markup. The policy
allows just the page's own style and script, by hash, so `style` attributes have no effect.
"""

import base64
import hashlib
import html
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Union

from memory.errors import HalflifeError
from memory.support.files import write_atomic
from memory.support.text import printable


class Html(str):
    """Markup that is already safe."""


Content = Union[str, int, None, Iterable["Content"]]  # noqa: UP007

_VOID_ELEMENTS = ("br", "hr", "input", "meta")

STYLE = """
:root {
  color-scheme: light dark;
  --page: #fbfaf8; --card: #fff; --text: #1d2025; --muted: #5b626d; --rule: #dedcd6;
  --blue: #3b76c4; --teal: #1f9488; --amber: #c98410; --grey: #a2a7b0;
  --red: #c22f2f; --green: #24753a; --violet: #7a4fc9;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #15171b; --card: #1e2127; --text: #e7e8ea; --muted: #a0a7b2; --rule: #363b44;
    --blue: #5c96e0; --teal: #3dbbad; --amber: #e3a63c; --grey: #656c78;
    --red: #ff8078; --green: #6fcb86; --violet: #b79af2;
  }
}
* { box-sizing: border-box; }
body {
  margin: 0 auto; padding: 1.5rem 1rem 3rem; max-width: 60rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 16px/1.5 system-ui, sans-serif;
}
h1 { font-size: 1.6rem; line-height: 1.2; margin: 0 0 .25rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 .75rem; }
h3 { font-size: 1rem; margin: 0; }
p { margin: .35rem 0; }
a { color: var(--blue); }
code, pre { font: .875em/1.45 ui-monospace, Menlo, Consolas, monospace; }
pre { margin: .5rem 0; padding: .5rem .75rem; white-space: pre-wrap; background: var(--page); }
summary { cursor: pointer; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .4rem; border-bottom: 1px solid var(--rule); text-align: left; }
tr:last-child td { border-bottom: 0; }
th, .muted { color: var(--muted); font-size: .875rem; font-weight: normal; }
.number { text-align: right; white-space: nowrap; }
.card {
  margin: .75rem 0; padding: .75rem 1rem; background: var(--card);
  border: 1px solid var(--rule); border-radius: .5rem;
}
"""


def markup(content: Content) -> Html:
    """`content` as markup: text is escaped, None is left out, and collections are joined."""
    if isinstance(content, Html):
        return content
    if isinstance(content, str | int):
        return Html(html.escape(printable(str(content))))
    return Html("".join(map(markup, content or ())))


def tag(name: str, /, *children: Content, **attributes: str | float | None) -> Html:
    """An element. Write `class_` for `class` and `aria_label` for `aria-label`.

    An attribute that is None is left out. Never make a link's address from a user's text.
    """
    attribute_text = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in _VOID_ELEMENTS:
        return Html(f"<{name}{attribute_text}>")
    return Html(f"<{name}{attribute_text}>{markup(children)}</{name}>")


def with_code(text: str) -> Html:
    """One of Halflife's messages, with what stands between backticks set as code."""
    parts = re.split(r"`([^`]+)`", text)
    return markup(tag("code", part) if place % 2 else part for place, part in enumerate(parts))


def page(
    title: str, body: Content, *, style: str = "", script: str = "", data: object = None
) -> str:
    """A whole document that loads nothing. `style` and `script` must hold no user's text.

    The script finds `data` as JSON in the element `#data`.
    """
    style = STYLE + style
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'"
    policy += f"; style-src {_hash_source(style)}"
    if script:
        policy += f"; script-src {_hash_source(script)}"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(style)),
    ]
    # The data can be many megabytes, and each `tag` around it would copy it.
    parts = ['<!doctype html>\n<html lang="en">', tag("head", head), "<body>", tag("main", body)]
    if data is not None:
        parts += ['<script type="application/json" id="data">', _embedded_json(data), "</script>"]
    if script:
        parts.append(tag("script", Html(script)))
    return "".join([*parts, "</body></html>\n"])


def _embedded_json(data: object) -> str:
    """JSON that is safe in a script element: `</` could end it, and `<!` keep it from ending."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.replace("</", "<\\/").replace("<!", "\\u003c!")


def page_file(path: str | os.PathLike[str], option: str) -> Path:
    """The file that `path` means. Raise if it exists and is neither an HTML file nor empty.

    The error tells the user to name another file with `option`.
    """
    file = Path(os.path.realpath(os.path.expanduser(path)))
    is_html = file.suffix.lower() in (".html", ".htm")
    if file.exists() and not (file.is_file() and (is_html or file.stat().st_size == 0)):
        message = f"{os.fspath(path)} exists and is not an HTML file. Name another with {option}."
        raise HalflifeError("usage", message)
    return file


def write_page(path: Path, document: str) -> None:
    write_atomic(path, document.encode("utf-8", "replace"))


def _hash_source(code: str) -> str:
    """The entry in a Content-Security-Policy that allows exactly this style or script."""
    digest = hashlib.sha256(code.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
