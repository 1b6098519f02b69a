"""Fill in a template, and save the page."""

import os
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.metadata import distribution
from math import isnan
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bot.errors import InputError
from bot.market.timeframes import iso
from bot.ops.readable import reason_text

_SIGNATURE = b" tradesieve</title>"  # in base.html
# Each may use those before it.
_SCRIPTS = "data format gestures pane plot lines signals marks candles details table explorer"
_TEMPLATES = Environment(
    loader=PackageLoader("bot.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = lambda x, spec: "-" if x is None or isnan(x) else format(x, spec)
_TEMPLATES.filters["reason"] = reason_text
_TEMPLATES.filters["minute"] = lambda server_time: iso(server_time)[:16].replace("T", " ")


def _unbroken(text: str) -> Markup:
    """Keep each date and option on one line.

    >>> print(_unbroken("<b> --limits"))
    &lt;b&gt; <span class="unbroken">--limits</span>
    """
    marked = r'<span class="unbroken">\g<0></span>'
    return Markup(re.sub(r"\d{4}-\d\d-\d\d|(?<!\S)--[a-z-]{1,20}", marked, str(escape(text))))


_TEMPLATES.filters["unbroken"] = _unbroken


def render(template: str, **values: Any) -> str:
    """Fill in a template that extends `base.html`. Every value stays text."""
    return _TEMPLATES.get_template(template).render(values, scripts=_scripts())


@cache
def _scripts() -> dict[str, Markup]:
    """Return Bokeh's script and then the page's own, by the digests that allow them to run."""
    installed = distribution("bokeh").locate_file("bokeh/server/static/js")  # importing it is slow
    bokeh = [Path(str(installed)) / f"{name}.min.js" for name in ("bokeh", "bokeh-api")]
    own = [Path(__file__).with_name("scripts") / f"{name}.js" for name in _SCRIPTS.split()]
    texts = ["\n".join(file.read_text("utf-8") for file in group) for group in (bokeh, own)]
    return {b64encode(sha256(text.encode()).digest()).decode(): Markup(text) for text in texts}


def check_destination(path: Path) -> None:
    """Refuse, before any long work, a name that is a folder or may be some other file."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is not an HTML file; give a file name that ends in .html.")
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(f"{blocker} is a file, not a folder; choose another place for the page.")
    check_replaceable(path)


def check_replaceable(path: Path) -> None:
    """Keep a page from anywhere else, such as a broker's statement."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(10_000):
                raise InputError(f"{path} is not tradesieve's page. Move it, or change --out.")


def write_page(path: Path, html: str) -> None:
    """Replace the page in one step, so that a browser never loads half of it."""
    check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(html, encoding="utf-8", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
