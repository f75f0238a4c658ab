"""The command line's words."""

from __future__ import annotations

import argparse
import glob
import os
import re
from pathlib import Path
from typing import Any, NoReturn

from derive.core.nodes import ASSUMPTIONS
from derive.errors import InputError
from derive.message import LANGUAGES, Message

_EXAMPLES = """examples:
  derivant serve
  derivant report -o report.html
  derivant grad "norm2(X*w - y)^2/n" --wrt w
  derivant check "w'*A*w" --wrt w --claim "2*A*w"
  derivant check homework/*.txt -o marked.html
  derivant fit linear houses.xlsx --target price -o houses.html
  derivant fit poisson claims.csv --target claims --offset log_years --predict new.csv

exit status: 0 done; 1 a check failed, or a fit has no finite or converged answer; 2 bad input"""

_SERVE = "open a local page on which to derive, check and fit"

_MODELS = (
    "linear, logistic, lda, poisson, gamma, negative-binomial, probit, student-t, huber, quantile, lasso, "
    "or an objective in X, y and w"
)

# argparse takes a word for a flag if it starts with a minus sign and holds no space.
_EXPRESSION = re.compile(r"-(?![oh]$|-[a-z-]*(=|$)|o\S+\.(html|md|tex)$)")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(Message("command.usage", problem=message, program=self.prog))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"derivant {version('derivant')}")
        parser.exit()


def _word(text: str) -> str:
    return text[1:] if text.startswith(" -") else text


def _path(text: str) -> Path:
    return Path(_word(text))


def _command(commands: Any, name: str, summary: str, output: Path | None = None) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.register("type", None, _word)
    where = "write a report: .html, .md or .tex" + (f" (default: {output})" if output else "")
    parser.add_argument("-o", "--output", type=_path, default=output, metavar="FILE", help=where)
    parser.add_argument("--lang", choices=LANGUAGES, default="en", help="the language of the text")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    return parser


def _objective_options(parser: argparse.ArgumentParser) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--wrt", metavar="NAME", help="the variable; repeat it for several", **repeated)
    parser.add_argument(
        "--shape",
        metavar="X=n,d",
        help="a shape: X=n,d, w=d, or b= for a scalar; those left out are inferred",
        **repeated,
    )
    parser.add_argument(
        "--assume", metavar="S=symmetric", help=f"one of {', '.join(ASSUMPTIONS)}", **repeated
    )
    parser.add_argument(
        "--subject-to", nargs="+", action="extend", default=[], metavar="RELATION", help="such as u'*u = 1"
    )
    parser.add_argument(
        "--maximize", action="store_const", const=True, help="under the constraints, seek the maximum"
    )


def _fit_options(fit: argparse.ArgumentParser) -> None:
    fit.add_argument("model", metavar="MODEL", help=_MODELS)
    fit.add_argument(
        "table",
        metavar="TABLE",
        type=_path,
        help="CSV, TSV, text, xlsx, ARFF, Stata or Parquet; also in .gz or .zip",
    )
    columns = fit.add_argument_group("columns", "COL is a name, or a position counted from 1.")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}
    columns.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    columns.add_argument("--features", help="default: all but row counters, dates and free text", **many)
    columns.add_argument("--categorical", help="columns of numbers that are categories", default=[], **many)
    columns.add_argument("--positive", metavar="LABEL", help="the class whose probability is modelled")
    columns.add_argument("--weights", metavar="COL", help="how many times each row counts")
    columns.add_argument("--offset", metavar="COL", help="added to X*w as it is, such as a log exposure")
    columns.add_argument(
        "--column", action="append", default=[], metavar="d=COL", help="a further column of a typed objective"
    )
    columns.add_argument(
        "--test-last", type=int, metavar="N", help="hold out the last N rows, and score the fit on them"
    )
    model = fit.add_argument_group("model")
    model.add_argument("--degree", type=int, default=1, metavar="K", help="add all monomials up to K")
    model.add_argument("--ridge", type=float, default=0.0, metavar="L", help="the weight of a ridge penalty")
    model.add_argument("--no-intercept", action="store_true", help="leave the column of ones out of X")
    model.add_argument(
        "--solver", default="auto", metavar="S", help="auto, normal, newton, gd, sgd, minibatch or adagrad"
    )
    model.add_argument(
        "--learning-rate", type=float, metavar="R", help="for descent, on the columns as they are"
    )
    model.add_argument("--max-iter", type=int, metavar="N", help="the most passes over the data")
    model.add_argument(
        "--set", action="append", default=[], metavar="lam=0.5", help="a given number, such as tau or lam"
    )
    model.add_argument(
        "--parameter", nargs="+", action="extend", default=[], metavar="NAME", help="fitted beside w"
    )
    model.add_argument(
        "--likelihood", action="store_true", help="the typed objective is a log-likelihood, or minus one"
    )
    model.add_argument("--robust", action="store_true", help="take the standard errors from the sandwich")
    goal = model.add_mutually_exclusive_group()
    goal.add_argument(
        "--maximize",
        action="store_const",
        const=True,
        help="of a typed objective (default: whichever has an optimum)",
    )
    goal.add_argument(
        "--minimize", action="store_const", const=False, dest="maximize", help="of a typed objective"
    )
    new = fit.add_argument_group("predicting")
    new.add_argument("--predict", type=_path, metavar="NEW_TABLE", help="a table with the same features")
    new.add_argument("--predictions", type=_path, metavar="OUT.csv", help="write them here, one for each row")
    new.add_argument("--formula", metavar="exp(X*w)", help="what a typed objective predicts (default: X*w)")
    reading = fit.add_argument_group("reading", "These are found from the file unless they are given.")
    reading.add_argument("--sheet", help="a sheet's name or position, or a file in a zip archive")
    reading.add_argument("--encoding", help="such as utf-8, gbk or cp1252")
    reading.add_argument("--separator", help="a character, tab, space or aligned")
    reading.add_argument("--decimal", help="point or comma")
    reading.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns"
    )


def _serve_options(serve: argparse.ArgumentParser) -> None:
    serve.add_argument(
        "--port", type=int, default=8642, metavar="N", help="0 takes any free one (default: %(default)s)"
    )
    serve.add_argument("--no-browser", action="store_true", help="only print the page's address")
    serve.add_argument("--lang", choices=LANGUAGES, help="the page's language (default: the browser's)")
    serve.add_argument(
        "--time-limit",
        type=float,
        default=120,
        metavar="SECONDS",
        help="for one answer (default: %(default)s)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="derivant",
        description="Derive machine-learning formulas, check every line, and run what was derived.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _command(commands, "report", "write the standard report", Path("report.html"))

    grad = _command(commands, "grad", "derive the gradient of an objective")
    grad.add_argument("objective", metavar="OBJECTIVE", help="such as norm2(X*w - y)^2/n")
    _objective_options(grad)
    grad.add_argument("--hessian", action="store_true", help="also derive the Hessian and the convexity")
    grad.add_argument("--form", choices=("index", "matrix"), help="default: that of the objective")
    grad.add_argument("--dual", action="store_true", help="also derive the Lagrange dual")
    grad.add_argument("--code", type=_path, metavar="FILE.py", help="write a standalone NumPy module")

    check = _command(commands, "check", "check a claimed gradient, or the steps in notes and homework")
    check.add_argument("subjects", nargs="+", metavar="OBJECTIVE | FILE")
    _objective_options(check)
    check.add_argument("--claim", metavar="GRADIENT", help="the expression to check")
    check.add_argument(
        "--of",
        choices=("gradient", "hessian", "solution", "dual"),
        help="what is claimed or asked for: by default what the claim's left side says, or else the gradient",
    )
    check.add_argument(
        "--question", metavar="OBJECTIVE", help="what was set: each file must end with its answer"
    )
    check.add_argument(
        "--unchecked", action="store_true", help="also list each step that was not checked, and why"
    )

    _fit_options(_command(commands, "fit", "fit a model to a table, and derive it"))
    _serve_options(commands.add_parser("serve", help=_SERVE, description=f"{_SERVE.capitalize()}."))
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    """`inputs` are the files that the command reads."""
    parser = _parser()
    options, extras = parser.parse_known_args([" " + w if _EXPRESSION.match(w) else w for w in words])
    for extra in map(_word, extras):
        # Several values after one flag, as in --wrt w b --shape X=n,d y=n.
        if extra.startswith("-") or not hasattr(options, "wrt"):
            parser.error(f"unrecognized argument: {extra}")
        value = extra.partition("=")[2]
        loose = (
            options.wrt
            if options.command == "grad" or (options.wrt and not getattr(options, "question", None))
            else options.subjects
        )
        (options.assume if value in ASSUMPTIONS else options.shape if "=" in extra else loose).append(extra)
    marking = options.command == "check" and options.claim is None
    if marking:
        options.subjects = [path for word in options.subjects for path in _matching(word)]
    tables = [options.table, *filter(None, [options.predict])] if options.command == "fit" else []
    options.inputs = list(map(Path, options.subjects)) if marking else tables
    return options


def _matching(word: str) -> list[str]:
    """The files that a pattern such as *.txt stands for. Windows' shells leave that to the program."""
    return [word] if os.path.lexists(word) else sorted(glob.glob(word.replace("[", "[[]"))) or [word]


def assignments(words: list[str], flag: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words:
        name, equals, value = (part.strip() for part in word.partition("="))
        if not equals or not name:
            raise InputError(Message("command.assignment", flag=flag, word=word, example=example))
        if found.setdefault(name, value) != value:
            raise InputError(Message("command.twice", flag=flag, name=name, first=found[name], second=value))
    return found
