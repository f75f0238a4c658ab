"""Inputs with right answers: model-labelled, and checked numerically."""

import json
from pathlib import Path


def _load(name):
    lines = Path(__file__).with_name(f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


OBJECTIVES = _load("objectives")
CLAIMS = _load("claims")
PITFALLS = _load("pitfalls")
FAULTS = _load("faults")
INDEXED = _load("indexed")
SOLUTIONS = _load("solutions")


def pitfalls(kind):
    return [case for case in PITFALLS if case["kind"] == kind]


def faults(*kinds):
    return [case for case in FAULTS if case["kind"] in kinds]
