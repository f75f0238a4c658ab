"""A claim's left side says what is claimed, and nothing in it is dropped."""

import pytest

from derive import InputError, Objective

LOSS = Objective(r"\frac{1}{2}\|X\theta-y\|^2", "theta")
GRADIENT = r"X^T(X\theta-y)"
RIGHT_SIDES = {"gradient": GRADIENT, "hessian": "X^TX", "solution": "(X^TX)^{-1}X^Ty"}
LEFT_SIDES = {
    "gradient": [
        r"\nabla_\theta J(\theta)", r"\nabla_{\boldsymbol\theta}\mathcal{L}(\boldsymbol{\theta}) &",
        r"\frac{\partial}{\partial \theta}J(\theta)", r"\dfrac{\mathrm{d}\ell}{\mathrm{d}\theta}", "∂J/∂θ",
        "dJ/dtheta", "grad J", "J'(theta)", "dtheta", "g",
    ],
    "hessian": ["H", r"\nabla_\theta^2 J", r"\frac{\partial^2 J}{\partial\theta\partial\theta^T}", "∇²J"],
    "solution": [r"\theta", r"\hat{\theta}_{\text{MLE}}", r"\theta^*", "θ̂", "theta*"],
}  # fmt: skip


@pytest.mark.parametrize(("of", "left"), [(of, left) for of, lefts in LEFT_SIDES.items() for left in lefts])
def test_it_says_what_is_claimed(of, left):
    claim = f"{left} = {RIGHT_SIDES[of]}"
    assert LOSS.check(claim).correct is True
    for other in RIGHT_SIDES.keys() - {of}:
        with pytest.raises(InputError, match="The left side is a"):
            LOSS.check(claim, of=other)


@pytest.mark.parametrize(
    "left",
    ["-dJ/dtheta", r"\frac12\nabla J", r"\nabla nJ", r"\nabla\log L", r"\nabla J(0)", r"\nabla J^T", "J",
     "dJ", r"\nabla J_i", r"\nabla_y J", r"2\theta", r"\theta_{t+1}", r"\hat y", r"\nabla J = 0",
     "dJ/dtheta_j"],
)  # fmt: skip
def test_one_that_says_more_is_refused(left):
    with pytest.raises(InputError, match=r"left side|one equals sign"):
        LOSS.check(f"{left} = {GRADIENT}")


def test_it_names_the_variable():
    loss = Objective("norm2(X*w + b - y)^2", ["w", "b"])
    assert loss.check("dJ/db = 2*sum(X*w + b - y)").correct is True
    assert loss.check("dJ/dw = 2*sum(X*w + b - y)").correct is False
    with pytest.raises(InputError, match="about b, but"):
        loss.check("dJ/db = 2*sum(X*w + b - y)", wrt="w")


def test_its_indices_are_the_axes_in_order():
    loss = Objective("a'*W*b", "W")
    assert loss.check(r"\frac{\partial J}{\partial W_{ji}} = a_jb_i").correct is True
    assert loss.check(r"\frac{\partial J}{\partial W_{ji}} = a_ib_j").correct is False
    assert Objective("2*sum(w)", "w").check(r"\frac{\partial J}{\partial w_j} = 2").correct is True


@pytest.mark.parametrize(
    "claim",
    [
        "r = X*theta - y; dJ/dtheta = X'*r",
        "H = X'*X; H*theta - X'*y",
        r"\nabla J = X^Tr \text{ where } r = X\theta-y",
        rf"$$\nabla J = {GRADIENT}$$",
    ],
)
def test_among_definitions_and_delimiters(claim):
    assert LOSS.check(claim).correct is True


def test_it_may_be_all_that_shows_latex():
    assert Objective("x'*A*x/2", "x", assume={"A": "symmetric"}).check(r"\nabla f = Ax").correct is True


def test_an_error_shows_the_claim_as_typed():
    with pytest.raises(InputError, match=r"dJ/dtheta = z\n {16}\^"):
        LOSS.check("dJ/dtheta = z")


def test_a_claim_in_matrices_keeps_its_capital_letter():
    verdict = Objective("sum_i y_i*w'*x_i - exp(w'*x_i)", "w").check("dJ/dw = X'*(y + exp(X*w))")
    assert (verdict.claim, verdict.mend) == ("X'*(y + exp(X*w))", "X'*(y - exp(X*w))")
