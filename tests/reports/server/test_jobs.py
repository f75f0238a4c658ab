"""What each job answers, without a browser."""

import base64
import html
import io
import re
import zipfile
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from reports.server.examples import EXAMPLES

HOUSES = ("houses.csv", (Path(__file__).parents[3] / "examples" / "houses.csv").read_bytes())


def words(parts):
    markup = "".join(part.get("html") or part["problem"] for part in parts)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def copied(parts, title):
    found = (re.findall(rf'data-copy="([^"]*)" title="{title}', part["html"]) for part in parts)
    return [html.unescape(text) for texts in found for text in texts]


def downloaded(parts):
    (part,) = parts
    return part["file"], base64.b64decode(part["base64"])


@pytest.mark.parametrize(("job", "key"), [(job, key) for job in EXAMPLES for key in EXAMPLES[job]])
def test_every_example_has_a_result(ask, job, key):
    parts = ask(job=job, lang="zh", **EXAMPLES[job][key])
    assert next(part for part in parts if "problem" in part or part["region"] == "results").get("html")


@pytest.mark.parametrize(
    ("objective", "variables"),
    [
        ("norm2(A*x - b)^2", ["x"]),
        ("y'*X*beta", ["beta"]),
        ("sum_i (x_i - m)^2", ["m"]),
        ("f(A) = x'*A*x", ["A"]),
        (r"J(\theta_0, \theta_1) = \sum_i (\theta_0 + \theta_1 x_i - y_i)^2", ["theta_0", "theta_1"]),
        ("norm2(W2*tanh(W1*x) - y)^2", ["W2", "W1"]),
    ],
)
def test_the_variable_is_guessed_until_it_is_chosen(ask, objective, variables):
    names = next(ask(objective=objective, wrt="deleted", shape_gone="n x", assume_gone="symmetric"))
    assert re.findall(r'value="(\w+)" checked', names["html"]) == variables


@pytest.mark.parametrize("typed", ["3 x 4", "3x4", "3×4", "(3, 4)", "3*4"])
def test_a_shape_is_read_as_people_type_it(ask, typed):
    names = next(ask(objective="y'*X*w", shape_X=typed))
    assert re.findall(r'placeholder="([^"]*)"', names["html"]) == ["3", "3 × 4", "4"]


def test_a_shape_that_does_not_fit_can_still_be_corrected(ask):
    names, fault = ask(objective="y'*X*w", shape_X="3x4", shape_w="5")
    assert 'name="shape.w" value="5"' in names["html"]
    assert fault["field"] == "objective"
    assert "is undefined" in fault["problem"]


@pytest.mark.parametrize(
    ("fields", "field", "underlined"),
    [
        ({"objective": "θ'*θ + foo(θ)"}, "objective", "foo"),
        ({"objective": "w'*w", "constraints": "w'*w = 1\n\nfoo(w) <= 2"}, "constraints", "foo"),
        ({"job": "claim", "objective": "w'*A*w", "claim": "2*B*w"}, "claim", "B"),
    ],
)
def test_a_fault_is_placed_in_its_field(ask, fields, field, underlined):
    *_, fault = ask(**fields)
    assert fault["field"] == field
    assert fields[field][fault["start"] : fault["end"]].startswith(underlined)


def test_the_python_that_is_copied_runs_by_itself(ask):
    rng = np.random.default_rng(0)
    data = {
        "X": (X := rng.normal(size=(7, 3))),
        "y": (y := rng.normal(size=7)),
        "w": (w := rng.normal(size=3)),
    }
    p = 1 / (1 + np.exp(-X @ w))
    wanted = {
        "norm2(X*w - y)^2": {"solution": np.linalg.lstsq(X, y)[0], "hessian": 2 * X.T @ X},
        "sum(log(1 + exp(X*w))) - y'*X*w": {"gradient": X.T @ (p - y), "hessian": X.T * (p * (1 - p)) @ X},
    }
    for objective, values in wanted.items():
        functions = {}
        for source in copied(ask(objective=objective), "NumPy")[:-1]:
            exec(source, alone := {})
            functions |= alone
        for name, value in values.items():
            code = functions[name].__code__
            assert functions[name](*map(data.get, code.co_varnames[: code.co_argcount])) == pytest.approx(
                value
            )


def test_every_root_is_shown(ask):
    *_, solutions = islice(ask(objective="x^3 - 3*x", shape_x="1"), 4)
    assert sorted(copied([solutions], "The result, as")[0].splitlines()) == ["x = -1", "x = 1"]


def test_the_form_the_constraints_and_the_goal_reach_the_library(ask):
    assert "sum_" in copied(islice(ask(objective="norm2(X*w - y)^2", form="index"), 3), "The result, as")[0]
    shown = words(ask(objective="c'*w - w'*w", constraints="w >= 0", goal="maximum", dual=1))
    assert "KKT conditions for a maximum" in shown
    assert "The dual problem" in shown


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ({}, ["linear"]),
        (
            {"target": "sold", "positive": "no", "ridge": "0.5"},
            ["logistic", "--target=sold", "--positive=no", "--ridge=0.5"],
        ),
        (
            {"model": "quantile", "value_tau": "0.8", "role_district": "omit", "test-last": "5"},
            ["quantile", "--set=tau=0.8", "--features=area,age,sold", "--test-last=5"],
        ),
    ],
)
def test_a_fit_downloads_as_the_very_report_that_the_command_writes(ask, derivant, fields, flags):
    Path(HOUSES[0]).write_bytes(HOUSES[1])
    derivant("fit", flags[0], HOUSES[0], *flags[1:], "-o", "fit.tex")
    assert downloaded(ask([HOUSES], job="fit", download="tex", **fields))[1] == Path("fit.tex").read_bytes()


@pytest.mark.parametrize(
    ("of", "claim", "outcome"),
    [("solution", "a/(a'*a)", "Right"), ("solution", "a", "Wrong"), ("gradient", "2*w", "Right")],
)
def test_a_claim_is_judged_under_the_constraints(ask, of, claim, outcome):
    parts = list(ask(job="claim", objective="w'*w", constraints="a'*w = 1", of=of, claim=claim))
    assert words(parts[2:3]).split()[1] == outcome
    assert "Show the derivation" in parts[3]["html"]
    fields = {"objective": "w'*w", "constraints": "a'*w = 1", "of": of, "claim": claim}
    assert b"subject to" in downloaded(ask(job="claim", download="md", **fields))[1]


@pytest.mark.parametrize("claim", ["H = 2*X'*X", "dJ/db = 2*sum(X*w + b - y)", "b^* = mean(y - X*w)"])
def test_a_left_side_chooses_what_is_claimed(ask, claim):
    parts = list(ask(job="claim", objective="norm2(X*w + b - y)^2", claim=claim))
    assert words(parts[2:3]).split()[1] == "Right"


def test_a_set_question_judges_the_final_answer(ask):
    notes = r"$$J = x^T A x$$ so $$\nabla_x J = (A + A^T) x$$"
    for question, tone in (("x'*A*x", "good"), ("x'*A*x/2", "bad")):
        *_, marked = ask(job="notes", notes=notes, question=question)
        assert re.search(r'class="notes (\w+)"', marked["html"])[1] == tone


def test_markdown_comes_with_its_plots(ask):
    name, content = downloaded(ask([HOUSES], job="fit", download="md"))
    archive = zipfile.ZipFile(io.BytesIO(content))
    images = re.findall(r"\]\((\S+\.svg)\)", archive.read("derivant-fit.md").decode())
    assert name == "derivant-fit.zip"
    assert images
    assert sorted(archive.namelist()) == sorted([*images, "derivant-fit.md"])


def test_the_table_shows_numbers_as_they_were_read(ask):
    table = next(ask([("t.csv", "Größe;y\n1.234,5;1\n2,25;2\n".encode("cp1252"))], job="fit"))
    assert re.findall(r'<td class="as-number n">([^<]*)', table["html"]) == ["1234.5", "2.25"]
    assert "Größe" in table["html"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"job": "dance"}, "not one of the choices"),
        ({"objective": "1 + 2"}, "no name here"),
        ({"job": "fit"}, "one table"),
        ({"job": "fit", "sample": "../../pyproject"}, "not one of the choices"),
        ({"job": "fit", "sample": "iris", "degree": "two"}, "two is not a whole number"),
        (
            {"job": "fit", "sample": "iris", "model": "typed", "loss": "w'*w", "values": "lam"},
            "has no name and =",
        ),
        ({"job": "fit", "sample": "diabetes", "model": "logistic"}, "looks like a measurement"),
        ({"job": "fit", "files": [("a.csv", b"")]}, "a.csv is empty"),
    ],
)
def test_bad_input_is_told_its_cause(ask, fields, said):
    assert said in words(list(ask(**fields))[-1:])
