"""What the templates share."""

from __future__ import annotations

from typing import Any

import jinja2

from derive.message import Message
from derive.step import MARKS
from reports.document import Document, leaves


def fill(template: str, document: Document, lang: str, filters: dict[str, Any], **syntax: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reports.formats"),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **syntax,
    )
    environment.filters |= filters
    return environment.get_template(template).render(
        document=document, lang=lang, say=Message, marks=MARKS, leaves=leaves
    )
