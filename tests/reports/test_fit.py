"""derivant fit, on saved files with known answers and on tables of our own."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

HOUSES = Path(__file__).parents[2] / "examples" / "houses.csv"
FRAME = pd.read_csv(HOUSES)
DESIGN = sm.add_constant(FRAME[["area", "age"]]).to_numpy()
NUMBERS = ["--features", "area", "age"]


def test_every_saved_file_gives_its_fit_with_no_reading_option(derivant, reference):
    folder = reference / "saved_files"
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(cases) >= 11
    for name, case in cases.items():
        columns = [
            "--target",
            case["target_index"] + 1,
            "--features",
            *(k + 1 for k in case["feature_indexes"]),
        ]
        run = derivant("fit", case["model"], folder / name, *columns, "--json")
        if "beer" in name and run.status == 2:
            assert "decimal" in run.err
            continue
        assert (run.status, run.json["rows_used"]) == (0, case["rows_used"]), name
        assert not case["has_header"] or run.json["terms"] == case.get("terms", run.json["terms"])
        for key in case.keys() & {"coef", "stderr", "r2", "loglik", "proportion_of_trace", "training_errors"}:
            np.testing.assert_allclose(run.json[key], case[key], rtol=1e-6, err_msg=name)
        if "directions" in case:
            np.testing.assert_allclose(np.abs(run.json["directions"]), np.abs(case["directions"]), rtol=1e-6)


def test_the_default_fit_uses_categories_and_leaves_the_counter_out(derivant):
    data = derivant("fit", "linear", HOUSES, "--json").json
    dummies = pd.get_dummies(FRAME.drop(columns=["id", "price"]), drop_first=True, dtype=float)
    expected = sm.OLS(FRAME.price, sm.add_constant(dummies)).fit()
    assert data["terms"] == ["intercept", *dummies.columns]
    np.testing.assert_allclose([data["coef"], data["stderr"]], [expected.params, expected.bse], rtol=1e-9)
    assert [(f["kind"], f["columns"]) for f in data["findings"]] == [("ignored-column", ["id"])]


def test_the_page_derives_exactly_the_model_that_was_fitted(derivant):
    def page(*options):
        assert derivant("fit", "linear", HOUSES, *NUMBERS, *options, "-o", "out.md").status == 0
        return Path("out.md").read_text(encoding="utf-8")

    plain, ridge = page(), page("--ridge", "2.5", "--degree", "2", "--no-intercept")
    assert r"\lambda" not in plain and "intercept" in plain and "Digits" in plain
    assert "The objective is convex" in plain and "The objective is convex" in ridge
    assert r"\lambda" in ridge and "2.5" in ridge and "| intercept" not in ridge


def test_the_positive_class_can_be_either(derivant):
    words = ["fit", "logistic", HOUSES, "--target", "SOLD ", *NUMBERS, "--json"]
    expected = sm.Logit(FRAME.sold == "yes", DESIGN).fit(disp=False).params
    np.testing.assert_allclose(derivant(*words).json["coef"], expected, rtol=1e-7)
    np.testing.assert_allclose(derivant(*words, "--positive", "no").json["coef"], -expected, rtol=1e-7)


def test_one_class_against_the_rest(derivant):
    words = ["fit", "logistic", HOUSES, "--target", "district", *NUMBERS, "--positive", "centre", "--json"]
    expected = sm.Logit(FRAME.district == "centre", DESIGN).fit(disp=False).params
    np.testing.assert_allclose(derivant(*words).json["coef"], expected, rtol=1e-7)


@pytest.mark.parametrize("text", ["sum(exp(X*w)) - y'*X*w", "-sum(exp(X*w))+y'*X*w"])
def test_a_typed_objective_is_fitted_in_the_direction_that_has_an_optimum(derivant, text):
    run = derivant("fit", text, HOUSES, *NUMBERS, "--json", "-o", "out.html")
    expected = sm.GLM(FRAME.price, DESIGN, family=sm.families.Poisson()).fit(tol=1e-13, cov_type="HC0")
    assert (run.status, run.json["stderr_kind"]) == (0, "sandwich")
    np.testing.assert_allclose(
        [run.json["coef"], run.json["stderr"]], [expected.params, expected.bse], rtol=1e-6
    )


@pytest.mark.parametrize("text", ["norm2(X*w - y)^2 + lam*w'*D*w", "-norm2(X*w - y)^2 - lam*w'*D*w"])
def test_a_typed_penalty_agrees_with_the_built_in_one(derivant, text):
    typed = derivant("fit", text, HOUSES, *NUMBERS, "--set", "lam=900", "--json")
    built_in = derivant("fit", "linear", HOUSES, *NUMBERS, "--ridge", "900", "--json")
    np.testing.assert_allclose(typed.json["coef"], built_in.json["coef"], rtol=1e-9)


def test_a_kink_leaves_no_standard_errors(derivant):
    words = ["norm2(X*w - y)^2 + lam*norm1(D*w)", HOUSES, "--features", "area,age", "--set", "lam=1e5"]
    data = derivant("fit", *words, "--json").json
    assert (data["converged"], data["stderr"]) == (True, [None] * 3)


def test_held_out_rows_are_scored_and_not_fitted(derivant):
    data = derivant("fit", "linear", HOUSES, *NUMBERS, "--test-last", "10", "--json").json
    coef = np.linalg.lstsq(DESIGN[:50], FRAME.price[:50])[0]
    assert data["rows_used"] == 50
    assert data["test_mse"] == pytest.approx(np.mean((DESIGN[50:] @ coef - FRAME.price[50:]) ** 2))


@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_three_classes(derivant, model):
    run = derivant("fit", model, HOUSES, "--target", "district", *NUMBERS, "-o", "out.html", "--json")
    assert run.status == 0 and run.json["classes"] == ["centre", "harbour", "suburb"]
    assert "<svg" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("table", "options", "kind"),
    [
        ("hours,passed\n1,0\n2,0\n3,0\n4,1\n5,1\n6,1\n", ["logistic"], "separation"),
        (
            "area,price\n50,150\n80,235\n110,330\n",
            ["linear", "--solver", "gd", "--learning-rate", "0.01"],
            "diverged",
        ),
    ],
)
def test_a_fit_without_an_answer_has_status_1_and_still_a_page(derivant, table, options, kind):
    Path("t.csv").write_text(table)
    run = derivant("fit", options[0], "t.csv", *options[1:], "--json", "-o", "out.html")
    assert (run.status, run.json["converged"]) == (1, False)
    assert kind in [finding["kind"] for finding in run.json["findings"]]
    assert 'class="notes bad"' in Path("out.html").read_text(encoding="utf-8")


def test_one_held_out_row_has_no_r2(derivant):
    assert derivant("fit", "linear", HOUSES, "--test-last", "1", "--json").json["test_r2"] is None


def test_descent_cut_short_on_separated_rows_claims_nothing_for_its_coefficients(derivant):
    Path("t.csv").write_text("hours,pass\n1,0\n2,0\n3,1\n4,1\n")
    assert "give the right classes" in derivant("fit", "logistic", "t.csv").out
    out = derivant("fit", "logistic", "t.csv", "--learning-rate", "0.1", "--max-iter", "5").out
    assert "where descent stopped" in out and "give the right classes" not in out


def test_one_class_is_refused(derivant):
    Path("t.csv").write_text("a,y\n1,p\n2,p\n4,p\n")
    run = derivant("fit", "logistic", "t.csv", "--positive", "p")
    assert run.status == 2 and "class" in run.err


def test_an_undetermined_standard_error_is_null(derivant):
    Path("t.csv").write_text("a,b,y\n1,2,1\n2,4,3\n4,8,2\n7,14,6\n")
    run = derivant("fit", "linear", "t.csv", "--json")
    assert (run.status, run.json["stderr"][1:]) == (0, [None, None])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["lda"], "looks like a measurement"),
        (["liner"], "Did you mean linear?"),
        (["linear", "--target", "prize"], "price"),
        (["linear", "--degree", "1000"], "from 1 to 30"),
        (["linear", "--ridge", "-1"], "ridge"),
        (["linear", "--solver", "magic"], "magic"),
        (["linear", "--test-last", "60"], "--test-last"),
        (["norm2(X*w - y)^2 + lam*w'*w"], "--set lam="),
        (["poisson", "--offset", "price", "--target", "price"], "two roles"),
        (["probit"], "0 or 1, but price holds"),
        (["probit", "--target", "district"], "district has 3"),
        (["lda", "--robust"], "--robust is not for lda"),
        (["linear", "--predictions", "out.csv"], "--predict NEW_TABLE"),
        (["linear", "--predict", HOUSES, "--predictions", HOUSES], "also an input"),
        (["w'*w"], "does not use X"),
        (["norm2(X*b - y)^2"], "the coefficients w"),
        (["norm2(X*w - y)^2", "--target", "sold"], "--positive"),
        (["sum(relu(1 - y.*(X*w)))", "--target", "sold", "--positive", "yes"], "(2*y - 1)"),
    ],
)
def test_bad_options_name_their_cause(derivant, words, said):
    run = derivant("fit", words[0], HOUSES, *words[1:])
    assert run.status == 2 and said in run.err


def test_a_report_on_a_million_rows_is_small(derivant):
    rows = "".join(f"{k % 97},{k * k % 89},{k % 97 + k % 5}\n" for k in range(10_000))
    Path("large.csv").write_text("a,b,y\n" + rows * 100)
    run = derivant("fit", "linear", "large.csv", "-o", "out.html", "--json")
    assert (run.status, run.json["rows_used"]) == (0, 1_000_000)
    assert Path("out.html").stat().st_size < 3e6
