"""derivant report"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from reports import formats
from reports.cli.cores import on_cores
from reports.cli.outcome import Outcome
from reports.document import Notes, Section, Table, leaves
from reports.standard import PARTS, standard_document, standard_sections


def run(options: Namespace) -> Outcome:
    made: dict[str, Section] = {}
    for sections in on_cores(standard_sections, PARTS, options.cores):
        made |= sections
        formats.draw_ahead(sections.values(), options.output, options.lang)
    page = standard_document(made)
    chapters = [
        {
            "title": section.title,
            "passed": section.passed,
            "lines": [
                {"text": line.whole, "status": line.status, "proved": line.proved} for line in section.lines
            ],
            "checks": [
                {"label": m.label, "error": m.error, "tolerance": m.tolerance, "status": m.status}
                for m in section.measurements
            ],
        }
        for section in page.sections
    ]
    summary = [block for block in leaves(page.opening) if isinstance(block, Notes | Table)]
    data = {"verified": page.passed, "output": str(options.output), "chapters": chapters}
    return Outcome(replace(page, opening=summary, sections=()), data, page.passed, page)
