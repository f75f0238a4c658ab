"""derivant report"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from reports.cli.outcome import Outcome
from reports.document import Notes, Table, leaves
from reports.standard import standard_document


def run(options: Namespace) -> Outcome:
    page = standard_document()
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
