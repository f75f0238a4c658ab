"""What the templates share."""

from __future__ import annotations

from typing import Any

import jinja2

from derive.message import Message
from derive.step import MARKS
from reports.document import Document, leaves


def environment(lang: str, filters: dict[str, Any], *packages: str, **syntax: Any) -> jinja2.Environment:
    """It has the reports' templates, and those of any other `packages`."""
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in ("reports.formats", *packages)]),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **syntax,
    )
    made.filters |= filters
    made.globals |= {"lang": lang, "say": Message, "marks": MARKS, "leaves": leaves}
    return made


def fill(template: str, document: Document, lang: str, filters: dict[str, Any], **syntax: Any) -> str:
    return environment(lang, filters, **syntax).get_template(template).render(document=document)
