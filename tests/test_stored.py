"""What a release stored opens whole, and what is stored now names no internal class."""

import copy
import io
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy

import numeric
import reports
from derive import InputError, Objective
from derive.message import LANGUAGES, Message, topic, translate
from numeric import stored

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

FIRST = Path(__file__).with_name("stored") / "99d26b3"
EXPECTED, SUMMARIES, MESSAGES = (
    json.loads((FIRST / f"{name}.json").read_text()) for name in ("expected", "summaries", "messages")
)


def opened(name):
    return pickle.loads((FIRST / f"{name}.pickle").read_bytes())


def named_by(value):
    """The classes and functions that loading the pickle of `value` looks up, apart from NumPy's."""
    names = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(value))).load()
    return {name for name in names if not name.startswith("numpy.")}


def refitted(model):
    X = np.random.default_rng(0).normal(size=(40, model.n_features_in_))
    y = np.resize(model.classes_, 40) if hasattr(model, "classes_") else X.sum(axis=1) + np.arange(40) % 3
    return model.fit(X, y), type(model)(**model.get_params()).fit(X, y)


def assert_gives(model, expected):
    gives = getattr(model, expected["method"])(np.array(expected["rows"]))
    np.testing.assert_allclose(gives, expected["gives"], rtol=1e-11)
    np.testing.assert_array_equal(model.coef_, expected["coef"])
    assert [finding.kind for finding in model.findings_] == expected["findings"]
    assert model.converged_ == expected["converged"]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_model_predicts_as_it_did_and_after_pickling_again(name):
    assert_gives(opened(name), EXPECTED[name])
    assert_gives(pickle.loads(pickle.dumps(opened(name))), EXPECTED[name])


@pytest.mark.parametrize("again", [False, True])
@pytest.mark.parametrize("name", SUMMARIES)
def test_a_released_model_keeps_its_summary_history_findings_and_report(name, again, tmp_path):
    model, expected = opened(name), dict(SUMMARIES[name])
    model = pickle.loads(pickle.dumps(model)) if again else model
    assert [record.value for record in model.history_] == pytest.approx(expected.pop("history"), nan_ok=True)
    assert [finding.kind for finding in model.findings_] == expected.pop("findings")
    summary = model.summary()
    assert list(summary.terms) == expected.pop("terms")
    for figure, value in expected.items():
        np.testing.assert_allclose(getattr(summary, figure), value, rtol=1e-12)
    for finding in model.findings_:
        assert isinstance(finding, numeric.Finding)
        assert str(finding) != translate(finding.message, "zh") in summary.text("zh")
    if not again:
        report = reports.write(model, tmp_path / "fit.md").read_text(encoding="utf-8")
        assert all(term in report.replace("\\", "") for term in model.columns_)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_model_has_all_that_a_new_one_has_and_fits_again(name):
    """If this fails, a fit keeps a new attribute, and `numeric.stored.MIGRATIONS` must supply it."""
    had = set(vars(opened(name)))
    old, new = refitted(opened(name))
    assert set(vars(new)) - had <= {"sample_"}
    np.testing.assert_array_equal(old.coef_, new.coef_)
    assert named_by(new) == {f"numeric.{type(new).__name__}"}


def test_a_model_that_was_not_fitted_keeps_its_parameters():
    assert repr(opened("unfitted")) == "LogisticRegression(ridge=2.0)"


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_pickle_names_only_the_public_class(name):
    assert named_by(opened(name)) == {f"numeric.{type(opened(name)).__name__}"}


def test_version_1_opens_when_every_module_that_it_names_is_gone(monkeypatch):
    models = [getattr(numeric, name) for name in stored.FIRST_ESTIMATORS]
    homes = [*stored.FIRST_ESTIMATORS.values(), *(home for home, *_ in stored.FIRST_RECORDS.values())]
    for home in homes:
        monkeypatch.setitem(sys.modules, home, None)  # An import of it now fails.
    stored.publish(*models)
    assert not callable(sys.modules["numeric.estimators.base"].Scorer())
    for name, expected in EXPECTED.items():
        assert_gives(opened(name), expected)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_messages_that_a_release_stored_can_still_be_worded(lang):
    for key, arguments in MESSAGES.items():
        name, entry = key.split(".")
        assert set(re.findall(r"\{(\w+)", topic(lang, name)[entry])) <= set(arguments), key


def test_a_message_that_left_the_catalogue_stays_in_english():
    model = opened("linear_collinear")
    version, state = model.__getstate__()
    state["findings_"][0]["message"]["key"] = "fits.gone"
    other = type(model)()
    other.__setstate__((version, state))
    assert str(model.findings_[0]) in other.summary().text("zh")


def test_released_objectives_open():
    X, w, y = np.array([[1.0, 2], [3, 5]]), np.array([1.0, -2]), np.array([0.5, 2])
    for again in (lambda value: value, lambda value: pickle.loads(pickle.dumps(value))):
        ridge = again(opened("objective"))
        gradient = ridge.compile().gradient(X=X, w=w, y=y, lam=3.0)
        np.testing.assert_allclose(gradient, 2 * X.T @ (X @ w - y) + 6 * w)
        assert ridge.gradient().verified
        assert ridge.convexity().kind == "convex"  # It is so only if lam is still positive.
        np.testing.assert_allclose(again(opened("compiled")).gradient(A=X, w=w), (X + X.T) @ w)
        assert sympy.MatrixSymbol("A", 2, 2) in again(opened("sympy")).gradient().result.free_symbols
    assert named_by(ridge) == {"derive.Objective"}
    assert named_by(ridge.compile()) == {"derive.Objective", "operator.methodcaller"}


def test_an_objective_keeps_its_shapes_when_others_would_be_inferred():
    shapes = {"x": ("n",), "c": ()}
    objective = Objective("sum((x - c).^2)", "c", shapes)
    shapes["c"] = ("n",)
    assert copy.deepcopy(objective).shapes["c"] == ()
    for shape in [(), ("n",)]:
        version, state = Objective("sum((x - c).^2)", "c", {"x": ("n",), "c": shape}).__getstate__()
        state["arguments"]["shapes"] = None
        other = Objective.__new__(Objective)
        other.__setstate__((version, state))
        assert other.shapes["c"] == shape


@pytest.mark.parametrize("name", ["linear", "objective"])
def test_a_pickle_from_a_newer_version_asks_for_an_upgrade(name, monkeypatch):
    value = opened(name)
    version, state = value.__getstate__()
    monkeypatch.setattr(type(value), "__getstate__", lambda self: (version + 1, state))
    with pytest.raises(InputError, match=f"newer Derivant.*version {version + 1}") as caught:
        pickle.loads(pickle.dumps(value))
    assert isinstance(caught.value.args[0], Message)


class Noted(numeric.LinearRegression):
    pass


def test_a_subclass_and_attributes_of_ones_own_are_kept():
    model = Noted().fit([[0.0], [1], [3]], [1.0, 3, 7])
    model.version, model.itself = Path("v3"), model
    other = pickle.loads(pickle.dumps(model))
    assert (type(other), other.version, other.itself) == (Noted, Path("v3"), other)
    assert other.predict([[2.0]]) == pytest.approx([5])


@pytest.mark.parametrize(
    ("text", "constraints"),
    [
        ("norm2(w)^2/2 + C*sum(xi)", ["y.*(X*w + b) >= 1 - xi", "xi >= 0"]),
        ("norm2(w)^2/2 + C*sum_i xi_i", ["y_i*(w'*x_i + b) >= 1 - xi_i", "xi_i >= 0"]),
    ],
)
def test_a_derived_objective_is_stored_as_text(text, constraints):
    primal = Objective(text, ["w", "b", "xi"], assume={"y": "sign"}, subject_to=constraints)
    for derived in primal.lagrangian(), primal.dual().objective:
        data = pickle.dumps(derived)
        again = pickle.loads(data)
        assert b"derive.core" not in data
        assert (repr(again), again.shapes) == (repr(derived), derived.shapes)
        assert again.problem.arrays == derived.problem.arrays
