"""Writing the HTML pages. Every value is escaped, so users' text stays text."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("stylemend", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(folder: Path, template: str, /, **values: Any) -> bytes:
    """A page that will lie in `folder`. In its template, `link` gives a file's address."""

    def link(file: Path) -> str:
        return quote(os.fsencode(os.path.relpath(file, folder)))

    page = _templates.get_template(template).render(link=link, **values)
    return page.encode(errors="backslashreplace")
