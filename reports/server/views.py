"""The page, and the parts of an answer. Each part is a line of JSON, which static/page.js puts in place."""

from __future__ import annotations

import base64
import json
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from derive.message import Message
from reports.document import Document
from reports.formats import html, templating
from reports.server import examples
from reports.server.form import MOST_BYTES


@cache
def _environment(lang: str) -> jinja2.Environment:
    environment = templating.environment(lang, html.filters(lang), "reports.server")
    environment.globals["word"] = lambda key, **arguments: html.inline(
        Message(f"page.{key}", **arguments), lang
    )
    return environment


@cache
def page(lang: str) -> str:
    return (
        _environment(lang)
        .get_template("page.html.j2")
        .render(examples=examples.shown(), notation=examples.notation(), limit=MOST_BYTES)
    )


@cache
def report_style() -> str:
    return (files("reports.formats") / "templates" / "report.css").read_text(encoding="utf-8")


def _line(**part: Any) -> bytes:
    return json.dumps(part).encode() + b"\n"


def region(name: str, template: str, lang: str, document: Document | None = None, **context: Any) -> bytes:
    """The first part for a region replaces what is in it, and later ones are added below."""
    filled = _environment(lang).get_template(f"{template}.html.j2").render(document=document, **context)
    return _line(region=name, html=filled)


def problem(message: str, lang: str, hint: str = "", **place: Any) -> bytes:
    """`place` has the `field` at fault, and the `start` and `end` of the fault, in characters."""
    filled = _environment(lang).get_template("problem.html.j2").render(message=message, hint=hint)
    return _line(problem=filled, **place)


def download(name: str, content: bytes) -> bytes:
    return _line(file=name, base64=base64.b64encode(content).decode())
