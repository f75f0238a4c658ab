"""The `derivant` command."""

from __future__ import annotations

import json
import math
import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from derive import DerivationError, InputError
from derive.display import printable
from derive.message import LANGUAGES, Message, translate
from derive.streams import encodable
from reports import files, formats
from reports.cli.arguments import parse
from reports.formats.terminal import as_text


def main(argv: Sequence[str] | None = None, cores: int = 1) -> int:
    """0 when done; 1 when a check failed or a fit has no finite or converged answer; 2 for bad input.

    More `cores` start processes, which on Windows and macOS import the caller's script again.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    # A mistake in the words is told in their language too.
    asked = re.search(r"--lang[ =](\w+)", " ".join(words))
    lang = asked[1] if asked and asked[1] in LANGUAGES else "en"
    try:
        options = parse(words)
        lang, options.cores = options.lang or lang, cores
        if options.command == "serve":
            from reports.cli.serve import serve

            serve(options, lambda message: _say(translate(message, lang), sys.stdout))
            return 0
        return _run(options)
    except (InputError, DerivationError) as error:
        text = error.worded(partial(translate, lang=lang)) if isinstance(error, InputError) else str(error)
        _say(f"derivant: {text}", sys.stderr)
        if "--json" in words:
            _say(json.dumps({"error": text}), sys.stdout)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


def _run(options: Namespace) -> int:
    if options.output:
        formats.check_target(
            options.output, options.lang, options.inputs, options.command == "check" and options.claim is None
        )
    outcome = import_module(f"reports.cli.{options.command}").run(options)
    written = dict(outcome.files)
    if options.output:
        written |= formats.render(outcome.page or outcome.shown, options.output, options.lang)
    files.save(written, options.inputs)
    if options.json:
        _say(json.dumps(_plain(outcome.data, options.lang), allow_nan=False), sys.stdout)
    else:
        lines = [printable(translate(line, options.lang)) for line in outcome.lines]
        named = [path for path in (options.output, *outcome.files) if path]
        wrote = [translate(Message("report.wrote", path=str(path)), options.lang) for path in named]
        _say(
            "\n\n".join(
                filter(None, ["\n".join(lines), as_text(outcome.shown, options.lang), "\n".join(wrote)])
            ),
            sys.stdout,
        )
    for problem in outcome.problems:
        _say(f"derivant: {translate(problem, options.lang)}", sys.stderr)
    return 2 if outcome.problems else 0 if outcome.passed else 1


def _plain(value: Any, lang: str) -> Any:
    """Strict JSON: an infinite or undetermined number is null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item, lang) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, lang) for item in value]
    if isinstance(value, str):
        return translate(value, lang)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _say(text: str, stream: Any) -> None:
    """A reader that has left is no error."""
    try:
        print(encodable(text, stream), file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
