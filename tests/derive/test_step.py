"""What a marked line says of its proof, wherever it is shown."""

import pickle
from dataclasses import replace

import pytest

from derive import Objective, Step
from derive.check import checker
from derive.check.checker import Check
from derive.display import as_text, evidence
from derive.proof import Proof
from derive.worksheets import check_text


def test_a_line_is_proved_only_when_someone_asks(monkeypatch):
    asked, prove = [], checker.prove
    monkeypatch.setattr(checker, "prove", lambda *args, **options: asked.append(1) or prove(*args, **options))
    loss = Objective("sum(exp(X*w)) - y'*X*w", "w")
    assert loss.compile().source and loss.gradient().verified and not asked
    assert [step.proved for step in loss.gradient().steps[:2]] == [False, True] and len(asked) == 1


def test_a_line_that_failed_its_check_is_not_proved():
    step = Objective("w'*w", "w").gradient().steps[1]
    assert step.proved and not replace(step, check=Check("failed")).proved


def test_the_closing_sentence_is_true_of_the_lines():
    definition, *proved = Objective("w'*A*w", "w").gradient().steps
    checked = replace(proved[0], prove=Proof())
    assert evidence([definition, *proved]).key == "proofs.all"
    assert evidence([definition, checked]).key == "proofs.none"
    assert evidence([checked, *proved[:2]]).arguments == {"proved": 2, "checked": 1}
    assert "[checked]" in as_text([checked]) and "[已证明]" in as_text(proved, "zh")


def test_a_proof_names_its_conditions_in_the_terminal_and_the_notebook():
    derivation = Objective("det(X) + norm1(X)", "X").gradient()
    for shown in (" ".join(str(derivation).split()), derivation._repr_markdown_()):
        assert "proved" in shown and "is invertible, away from kinks" in shown


@pytest.mark.parametrize(
    ("claim", "of", "correct", "proved"),
    [
        ("2*X'*(X*w - y)", "gradient", True, True),
        ("2*X'*X", "hessian", True, True),
        ("X'*(X*w - y)", "gradient", False, False),
        ("2*X'*(X*w - y)*(1 + 1e-60)", "gradient", None, False),
        ("2*X'*(X*w - y) + relu(w - 1e40)", "gradient", False, False),
    ],
)
def test_a_verdict_tells_proved_from_checked(claim, of, correct, proved):
    verdict = Objective("norm2(X*w - y)^2", "w").check(claim, of=of)
    assert (verdict.correct, verdict.proved) == (correct, proved)
    assert ("proved" in str(verdict)) == proved and pickle.loads(pickle.dumps(verdict)).proved == proved


def test_the_lines_of_a_file_are_steps_and_are_proved():
    sheet = check_text("J = x'*A*x\ndJ/dx = (A + A')*x\n= (A + A')*x*(1 + 1e-60)\n= A*x\n= x + (A - I)*x")
    assert all(isinstance(line, Step) for line in sheet.lines)
    assert [(line.number, line.status, line.proved) for line in sheet.lines[1:]] == [
        (2, "checked", True),
        (3, "not checked", False),
        (4, "failed", False),
        (5, "checked", False),
    ]
