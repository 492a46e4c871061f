"""Writing the HTML pages. Every value is escaped, so users' text stays text."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from stylemend.store.entries import write_bytes

_templates = Environment(
    loader=PackageLoader("stylemend", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    def link(file: Path) -> str:
        return quote(os.fsencode(os.path.relpath(file, path.parent)))

    page = _templates.get_template(template).render(link=link, **values)
    write_bytes(path, page.encode(errors="replace"))
