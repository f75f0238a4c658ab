"""A right derivation with one step changed is never right, and one that is respelled is never wrong."""

import random
import re

import pytest

from derive.notation.syntax import read
from derive.worksheets import check_text

# The setting, the steps, and pairs of names that have one shape and different roles.
DERIVATIONS = {
    "ridge": (
        "X: n x d, w: d, v: d, y: n, lam > 0\nJ(w) = norm2(X*w - y)^2 + lam*norm2(w - v)^2",
        [
            "dJ = 2*(X*w - y)'*X*dw + 2*lam*(w - v)'*dw",
            "dJ/dw = 2*X'*(X*w - y) + 2*lam*(w - v) = 0",
            "X'*X*w + lam*w = X'*y + lam*v",
            "w = inv(X'*X + lam*I)*(X'*y + lam*v)",
        ],
        ("w", "v"),
    ),
    "quadratic": (
        "A: d x d, x: d, b: d\nf(x) = x'*A*x/2 - b'*x",
        ["df/dx = (A*x + A'*x)/2 - b = 0", "A*x + A'*x = 2*b", "f = -b'*inv(A + A')*b"],
        ("x", "b"),
    ),
    "eigenproblem": (
        "S, B: d x d\nS, B are positive definite\nL(u) = u'*S*u - lambda*(u'*B*u - 1)",
        ["dL/du = 2*S*u - 2*lambda*B*u = 0", "S*u = lambda*B*u", "inv(B)*S*u = lambda*u", "u'*S*u = lambda"],
        ("S", "B"),
    ),
    "dual": (
        "X: n x d, w: d, y: n, alpha: n, b: scalar\nL(w, b) = w'*w/2 + sum(alpha.*(1 - y.*(X*w + b)))",
        [
            "dL/dw = w - X'*(alpha.*y) = 0",
            "dL/db = -sum(y.*alpha) = 0",
            "L = sum(alpha) - norm2(X'*(alpha.*y))^2/2",
        ],
        ("sum(alpha)", "sum(y)"),
    ),
    "variance": (
        "x: n, mu: scalar, s: scalar, s > 0\nl(mu, s) = -n*log(s) - sum((x - mu).^2)/(2*s^2)",
        [
            "dl/dmu = sum(x - mu)/s^2 = 0",
            "dl/ds = -n/s + sum((x - mu).^2)/s^3 = 0",
            "n*mu = sum(x)",
            "s^2 = mean(x.^2) - mean(x)^2",
        ],
        ("mu", "s"),
    ),
    "logistic": (
        "X: n x d, w: d, y: n\np = sigmoid(X*w)\nL(w) = sum(softplus(X*w)) - y'*X*w",
        ["dL/dw = X'*(p - y) = 0", "hess L = X'*diag(p - p.^2)*X", "X'*p = X'*y"],
        ("y", "p.^2"),
    ),
}


def put(text, part, new):
    return f"{text[: part.start]}{new}{text[part.end :]}"


def slips(side, pair):
    """The kinds of slip, each at every place where it changes the value."""
    yield from (f"-({side})", f"3*({side})")
    if re.match(r"d\w+(/d\w+)?$|hess", side):
        return
    parts = list(read(side).walk())
    for term in (term for part in parts if part.kind == "+" for term in part.parts):
        term = term.parts[0] if term.kind == "neg" else term
        typed = side[term.start : term.end]
        yield from (put(side, term, f"({factor}*({typed}))") for factor in ("-1", "3", "0"))
    yield from (put(side, part, f"({part.token}')") for part in parts if part.token in ("X", "A"))
    for old, new in (pair, pair[::-1]):
        for found in re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", side):
            yield f"{side[: found.start()]}{new}{side[found.end() :]}"


def mutants(name):
    setting, steps, pair = DERIVATIONS[name]
    for k, step in enumerate(steps):
        sides = step.split(" = ")
        for j, side in enumerate(sides):
            for slip in slips(side, pair) if side != "0" else ():
                changed = " = ".join([*sides[:j], slip, *sides[j + 1 :]])
                yield "\n".join([setting, *steps[:k], changed])


@pytest.mark.parametrize("name", DERIVATIONS)
def test_a_changed_step_is_never_right(name):
    for text in random.Random(name).sample(list(mutants(name)), 3):
        assert check_text(text).correct is not True, text


def respelled(step, rng):
    sides = step.split(" = ")
    if len(sides) == 2 and not re.match(r"d\w|hess|\w+$", sides[0]):
        left, right = sides
        sides = rng.choice([[right, left], [f"{left} - ({right})", "0"], [f"({left})/2", f"0.5*({right})"]])
    elif sides[-1] != "0":
        sides[-1] = rng.choice(["-(-({}))", "2*({})/2", "({})"]).format(sides[-1])
    step = " = ".join(sides)
    changes = [
        (r"d(\w)/d(\w+)", rng.choice([r"∂\1/∂\2", r"∇_\2 \1", r"grad(\1, \2)", r"d\1_d\2"])),
        (r"'", rng.choice(["ᵀ", "^T", "’"])),
        (r" - ", rng.choice([" − ", "-"])),
        (r"^", rng.choice(["So ", "Hence, ", "2. ", "所以 ", "=> "])),
        (r"$", rng.choice([".", "   # as before", "  (by the above)"])),
    ]
    for pattern, spelling in rng.sample(changes, 3):
        step = re.sub(pattern, spelling, step)
    return step


@pytest.mark.parametrize("name", DERIVATIONS)
def test_a_respelled_derivation_is_right(name):
    setting, steps, _ = DERIVATIONS[name]
    rng = random.Random(name)
    sheet = check_text("\n".join([setting, *(respelled(step, rng) for step in steps)]))
    assert sheet.correct is True, str(sheet)
