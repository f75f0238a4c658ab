"""derivant fit with named and typed models, predictions, and the pages on models and results."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import reports
from derive import Objective
from numeric import Model, minimize


@pytest.fixture
def claims(derivant):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.choice(["east", "north", "west"], 90), "age": rng.normal(size=90)})
    frame["claims"], frame["years"] = rng.poisson(np.exp(frame.age / 2 + 1)), rng.uniform(0, 1, 90)
    frame["count"] = rng.integers(1, 4, 90)
    frame.to_csv("claims.csv", index=False)
    return frame


def test_weights_an_offset_and_predictions_for_a_table_in_another_order(derivant, claims):
    Path("new.csv").write_text("years,note,AGE,area\n0.5,a,1.5,West\n0.1,b,,north\n0,c,-1,west\n")
    words = ["--weights", "count", "--offset", "years", "--predict", "new.csv", "--predictions", "out.csv"]
    run = derivant("fit", "poisson", "claims.csv", *words, "--json", "-o", "out.md")
    repeated = claims.loc[claims.index.repeat(claims["count"])].reset_index()
    expected = smf.poisson("claims ~ age + area", repeated, offset=repeated.years).fit(disp=False)
    assert (run.status, run.json["rows_used"], run.json["stderr_kind"]) == (0, 90, "inverse-hessian")
    assert run.json["terms"] == ["intercept", "age", "area_north", "area_west"]
    assert_allclose(run.json["stderr"], expected.bse.iloc[[0, 3, 1, 2]], rtol=1e-6)
    first, last = expected.predict(pd.DataFrame({"age": [1.5, -1], "area": "west"}), offset=[0.5, 0])
    assert_allclose(pd.read_csv("out.csv").prediction, [first, np.nan, last], rtol=1e-6)
    assert run.json["predictions"][1] is None and "is the offset" in Path("out.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("area,age\nwest,1\nsouth,2\n", "line 3"),
        ("area,years\nwest,1\n", "age"),
        ("area,age\nwest,old\n", "old"),
    ],
)
def test_a_new_table_that_does_not_match_writes_nothing(derivant, claims, table, said):
    Path("new.csv").write_text(table)
    words = [
        "--target",
        "claims",
        "--features",
        "area,age",
        "--predict",
        "new.csv",
        "--predictions",
        "out.csv",
    ]
    run = derivant("fit", "linear", "claims.csv", *words)
    assert (
        run.status == 2 and "new.csv" in run.err and said in run.err.lower() and not Path("out.csv").exists()
    )


def test_a_classifier_predicts_classes_and_probabilities_and_no_formulas(derivant):
    Path("t.csv").write_text("1,=a()\n2,b\n3,=a()\n4,b\n6,b\n")
    Path("new.csv").write_text("-5\n9\n")
    assert (
        derivant("fit", "logistic", "t.csv", "--predict", "new.csv", "--predictions", "out.csv").status == 0
    )
    found = pd.read_csv("out.csv")
    assert found.prediction.tolist() == ["'=a()", "b"] and found.probability_b.round().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("model", "fit"), [("linear", smf.ols), ("logistic", smf.logit), ("probit", smf.probit)]
)
def test_robust_errors(derivant, claims, model, fit):
    claims.assign(many=np.where(claims.claims > 2, "yes", "no")).to_csv("t.csv", index=False)
    words = ["--features", "age", "--robust", "--json", *["--positive", "yes"] * (model == "linear")]
    data = derivant("fit", model, "t.csv", *words).json
    expected = fit("y ~ age", claims.assign(y=1 * (claims.claims > 2))).fit(cov_type="HC0", disp=False)
    assert data["stderr_kind"] == "sandwich"
    assert_allclose([data["coef"], data["stderr"]], [expected.params, expected.bse], rtol=1e-6)


@pytest.mark.parametrize("sign", ["", "-"])
def test_a_likelihood_with_a_parameter_goes_the_way_that_has_an_optimum(derivant, claims, sign):
    text = f"{sign}(n*log(s) + norm2(X*w - y)^2/(2*s^2))"
    words = ["--target", "claims", "--features", "age", "--parameter", "s", "--likelihood", "--json"]
    run = derivant("fit", text, "claims.csv", *words, "-o", "out.md")
    s = np.sqrt(smf.ols("claims ~ age", claims).fit().ssr / 90)
    assert (run.status, run.json["maximized"], run.json["terms"]) == (
        0,
        bool(sign),
        ["intercept", "age", "s"],
    )
    assert_allclose([run.json["parameters"]["s"], run.json["stderr"][-1]], [s, s / np.sqrt(180)], rtol=1e-6)


def test_lda_states_the_scale_and_the_sign_that_it_uses(derivant, claims):
    words = ["fit", "lda", "claims.csv", "--target", "area", "--features", "age,years"]
    out = derivant(*words).out
    assert "within-class variance of 1" in out and "last class, west, above that of the first, east" in out
    scores = (claims[["age", "years"]] @ derivant(*words, "--json").json["directions"][0]).groupby(
        claims.area
    )
    assert ((scores.obj - scores.transform("mean")) ** 2).sum() / (90 - 3) == pytest.approx(1)
    assert scores.mean().west > scores.mean().east


def test_a_negative_weight_is_named_by_its_line(derivant):
    Path("t.csv").write_text("a,y,c\n1,2,1\n2,,1\n4,3,-1\n5,3,1\n")
    run = derivant("fit", "linear", "t.csv", "--weights", "c")
    assert run.status == 2 and "line 4" in run.err.lower() and "negative" in run.err


def test_the_page_on_a_model_of_a_data_frame(claims):
    model = Model("gamma", ridge=1).fit(
        claims[["area", "age"]], claims.claims + 1, claims["count"], claims.years
    )
    page = reports.write(model, "page.md").read_text("utf-8")
    assert all(
        word in page for word in ("Gamma regression", "area&#95;west", f"{model.parameters_['shape']:.6g}")
    )
    assert "vanishes at the fitted" in page and "✗" not in page and "figure-1" in page
    assert "none of its rows" in reports.write(pickle.loads(pickle.dumps(model)), "page.md").read_text(
        "utf-8"
    )


def test_the_page_on_a_result(derivant):
    result = minimize(Objective("sum(exp(a*t)) - a*sum(t.^2)", "a"), {"t": np.array([1.0, 2.0])})
    page = reports.write(result, "fit.html").read_text("utf-8")
    assert f"{result.solution['a']:.6g}" in page and "Hessian" in page and "<svg" in page
