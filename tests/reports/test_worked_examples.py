"""Each worked example writes a page on which every line is checked, and finds the right numbers."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from reports.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "worked"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def example(name, *formulas):
        monkeypatch.chdir(tmp_path)
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        page = Path(f"{name}.html").read_text(encoding="utf-8")
        assert "checks passed" in page and all(words in page for words in formulas)
        return names

    return example


def test_pca(run):
    names = run("pca", "Rayleigh")
    np.testing.assert_allclose(
        np.abs(names["found"]["u"]), np.abs(np.linalg.eigh(np.cov(names["x"].T))[1][:, -1])
    )


def test_the_svm_dual(run):
    names = run("svm_dual", "The dual problem", "Complementary slackness")
    peer = SVC(kernel="linear", tol=1e-9).fit(names["data"]["x"], names["y"])
    np.testing.assert_allclose(names["found"]["w"], peer.coef_[0], atol=1e-4)


def test_a_gaussian(run):
    names = run("gaussian", "global maximum")
    np.testing.assert_allclose(names["found"]["Sigma"], np.cov(names["x"].T, ddof=0))


def test_a_mixture(run):
    names = run("mixture", "global maximum")
    x, gamma, found = (names[name] for name in ("x", "gamma", "found"))
    np.testing.assert_allclose(found["pi"], gamma.mean(axis=0))
    np.testing.assert_allclose(found["mu"], [np.average(x, 0, weights) for weights in gamma.T])
    np.testing.assert_allclose(found["Sigma"], [np.cov(x.T, aweights=weights, ddof=0) for weights in gamma.T])
    assert "lambda = N" in [step.text for step in names["expected"].stationary_point().steps]


def test_a_network(run):
    names = run("network", "back through")
    arrays, value, step = names["arrays"], names["loss"].compile().value, 1e-6
    ends = [
        [value(**arrays | {"b_1": arrays["b_1"] + sign * step * e}) for e in np.eye(3)] for sign in (1, -1)
    ]
    np.testing.assert_allclose(names["found"]["b_1"], np.subtract(*ends) / (2 * step), atol=1e-8)


def test_grad_takes_constraints_and_gives_their_dual(capsys):
    assert main(["grad", "c'*x", "--wrt", "x", "--subject-to", "A*x = b", "-x <= 0", "--dual", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["dual"], found["dual_subject_to"]) == ("b'*lambda", ["A'*lambda <= c"])
    assert found["solution"] is None and "depends on the data" in found["no_solution"]
    assert main(["grad", "c'*x", "--wrt", "x", "--dual"]) == 2
    assert "--subject-to" in capsys.readouterr().err


def test_grad_gives_the_form_that_is_asked_for(capsys):
    assert main(["grad", "norm2(X*w - y)^2", "--wrt", "w", "--form", "index", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["solution"] == "inv(sum_i x_i*x_i')*sum_i y_i*x_i"
