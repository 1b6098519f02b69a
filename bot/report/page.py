"""Fill in a template, and save the page."""

import os
from math import isnan
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.errors import InputError
from bot.market.timeframes import iso
from bot.ops.readable import reason_text

_SIGNATURE = b" tradesieve</title>"  # in base.html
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


def render(template: str, **values: Any) -> str:
    """Fill in a template that extends `base.html`. Every value but a chart stays text."""
    return _TEMPLATES.get_template(template).render(values)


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
