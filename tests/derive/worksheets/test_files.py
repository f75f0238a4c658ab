import pickle
from pathlib import Path

import pytest

from derive import InputError, Objective
from derive.message import translate
from derive.sheets import mark
from derive.worksheets import check_file, check_text, limits
from tests.cases import OBJECTIVES, pitfalls

EXAMPLES = Path(__file__).parents[3] / "examples" / "derivations"
LS = "J(w) = norm2(X*w - y)^2\n"
G = "2*X'*(X*w - y)"
SIGNS = {"checked": "+", "failed": "x", "not checked": "?", "definition": "="}


def marks(text):
    return "".join(SIGNS[line.status] for line in check_text(text).lines)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.txt")), ids=lambda path: path.stem)
def test_the_examples_are_what_their_names_say(path):
    sheet = check_file(path)
    assert sheet.correct is not path.stem.startswith("wrong")
    assert len(sheet.numbers("failed")) == (not sheet.correct)
    assert sheet.final_right is sheet.correct


@pytest.mark.parametrize(
    "header",
    [
        "X: m x p\nw: p\ny: m\nc: scalar",
        "X is m×p, w is p×1, y is m x 1 and c is a scalar.",
        "X is an m by p matrix\nw is a p-vector; y is a vector of length m\nc is a real number",
        "X (m, p)  w (p,)  y (m,)  c ()",
        "X (m, p), w (p), y [m], c ()",
        "X in R^(m x p), w in R^p, y ∈ ℝ^m, c in R",
        "Let X ∈ R^{m×p} and w ∈ R^{p}, y in R^m. c is a positive scalar",
        "shape X = m,p\nshape w = p\nshape y = m\nshape c = scalar",
        "shapes: X=m,p w=p y=m c=",
        "X: m, p, w: p, y: m, c: 1",
        "X: mxp  w: p  y: m  c: scalar",
        "Shapes:\n- X: m-by-p design matrix\n- w: p\n- y: m\n- c: scalar > 0",
        "X.shape = (m, p)\nsize(w) = p\ny m\nc scalar",
        "X has m rows and p columns, w has p entries, y is m-dimensional, c is a positive number",
        "X：m×p，w：p，y：m，c：标量",
    ],
)
def test_spellings_of_shapes(header):
    sheet = check_text(f"{header}\nJ = norm2(X*w - y)^2 + c*w'*w\ndJ/dw = {G} + 2*c*w")
    assert sheet.setting[0] == "Shapes: X is m×p, w is p×1, y is m×1 and c is a scalar."
    assert sheet.correct


@pytest.mark.parametrize(
    ("remark", "assumed"),
    [
        ("assume A symmetric", True),
        ("Assume that A is symmetric.", True),
        ("assume A = A'", True),
        ("A is positive definite", True),
        ("A: d x d, symmetric", True),
        ("A is a symmetric d x d matrix", True),
        ("A is square and symmetric", True),
        ("Let A be symmetric positive semidefinite", True),
        ("A, B symmetric", True),
        ("A: d x d spd", True),
        ("A is not symmetric", False),
        ("A is a matrix that need not be symmetric", False),
        ("A note on symmetric matrices", False),
        ("# A is symmetric", False),
        ("B is symmetric", False),
    ],
)
def test_spellings_of_assumptions(remark, assumed):
    assert check_text(f"{remark}\nf(x) = x'*A*x + tr(B)\n∇f = 2*A*x").correct is assumed


def test_conditions_narrow_the_points():
    square = "J = norm2(X*w - y)^2\ndJ/dw = 2*X'*X*(w - inv(X'*X)*X'*y)\n"
    assert marks(square) == "=x"
    for remark in ("X has full column rank", "assume X'*X is invertible", "assume n > d"):
        assert marks(square + remark) == "=+"
    assert marks("abs(lam)*w = lam*w") == "x"
    assert marks("abs(lam)*w = lam*w, where lam > 0") == "+"


@pytest.mark.parametrize(
    "lead",
    [
        *(
            "dJ/dw",
            "∂J/∂w",
            "dJ(w)/dw",
            "d J / d w",
            "d/dw J",
            "d/dw J(w)",
            "d/dw norm2(X*w - y)^2",
            "d(J)/dw",
        ),
        *(
            "∇J",
            "∇J(w)",
            "∇_w J",
            "∇_{w} J(w)",
            "nabla J",
            "grad J",
            "grad(J)",
            "grad(J, w)",
            "grad_w J",
            "grad_w(J)",
        ),
        *("grad", "gradient", "grad_w", "gradJ", "grad_J", "grad(w)", "J'(w)", "dw", "g = dJ/dw"),
        *(
            "So the gradient is dJ/dw",
            "Therefore, ∇J",
            "Step 2: grad J",
            "2. grad J",
            "Gradient: dJ/dw",
            "所以 ∇J",
        ),
    ],
)
def test_spellings_of_gradients(lead):
    assert marks(f"{LS}{lead} = {G}") == "=+"
    assert check_text(f"{LS}{lead} = -{G}").lines[-1].verdict.mistake == "sign"


@pytest.mark.parametrize(
    "lead",
    [
        "H",
        "∇²J",
        "∇^2 J",
        "∇_w^2 J",
        "hess J",
        "Hessian",
        "hessian(J, w)",
        "d^2J/dw^2",
        "d2J/dw2",
        "∂²J/∂w∂w'",
        "d²J/dw²",
    ],
)
def test_spellings_of_hessians(lead):
    assert marks(f"{LS}dJ/dw = {G}\n{lead} = 2*X'*X") == "=++"
    assert marks(f"{LS}dJ/dw = {G}\n{lead} = X'*X") == "=+x"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # Definitions and layout
        ("let r = X*w - y\nJ = r'*r\nwrt w\ngrad J = 2*X'*r", "==+"),
        ("r := X*w - y; J := r'*r\n∇J = 2*X'*r", "==+"),
        ("J = r'*r, where r = X*w - y\ndJ/dw = 2*X'*r.", "==+"),
        ("J = r'*r\nr = X*w - y\ndJ/dw = 2*X'*r", "==+"),
        ("minimize norm2(X*w - y)^2 over w\ngradient = " + G, "=+"),
        ("=====\nHomework 2 (due Friday)\nName: A. Student\n-----\n" + LS + "dJ/dw\n  = " + G, "=+"),
        (LS + "dJ/dw = 2*X'*X*w\n   - 2*X'*y    (expand)\n = 2*X'*(X*w -\n y) // factor", "=++"),
        ("J = norm2(X*w - y)^2 = w'*X'*X*w - 2*y'*X*w + y'*y", "+"),
        ("J(w) = sum(tanh(z))\nz = X*w\ndJ/dz = 1 - tanh(z).^2\ndz/dw = X\ndJ/dw = X'*dJ/dz", "==+++"),
        (
            "J(w, b) = sum((X*w + b - y).^2)\nb: scalar\n"
            "dJ/dw = 2*X'*(X*w + b - y)\ndJ/db = 2*mean(X*w + b - y)",
            "=+x",
        ),
        ("J(w) = (u'*w)^2/(w'*S*w)\nJ(3*w) = J(w)\nJ(w + u) = J(w)", "=+x"),
        (LS + "dJ = 2*r'*dr\nwhere r = X*w - y\n= 2*r'*X*dw\nd2J = 2*dw'*X'*X*dw", "=+=++"),
        ("J = norm2(X*θ - y)^2 + λ*θ'*θ\n∇J = 2*X'*(X*θ - y) + 2*λ*θ\nθ = inv(X'*X + λ*I)*X'*y", "=++"),
        (LS + f"Hessian: 2*X'*X\nThe gradient is -{G}.", "=+x"),
        ("X is the matrix of positive examples, w is multiplied by X\nabs(X)*w = X*w", "x"),
        ("X is 100 x 3\nn = 100\nJ(w) = mean(X*w)\n∇J = X'*ones(100)/n", "==+"),
        # Identities
        ("(A*B)' = B'*A'\ntr(A*B) = tr(B*A)", "++"),
        ("(A*B)' = A'*B'", "x"),
        ("inv(A*B) = inv(B)*inv(A)", "+"),
        ("d(inv(A)) = -inv(A)*dA*inv(A)", "+"),
        ("wrt A, B\nd(A*B) = dA*B", "x"),
        ("d/dx (x'*A*x) = (A + A')*x", "+"),
        ("d/dt sigmoid(t) = sigmoid(t)*(1 - sigmoid(t))\nt: scalar", "+"),
        (LS + "J = w'*X'*X*w + y'*y\n(X*w)'*y = y'*X*w", "=x+"),
        # One slip is counted once
        (LS + "= w'*X'*X*w - y'*X*w + y'*y\n= w'*X'*(X*w - y) + y'*y\ndJ/dw = 2*X'*X*w - X'*y", "=x++"),
        (LS + "dJ = (X*w - y)'*X*dw\n∇J = X'*(X*w - y)\nH = X'*X", "=x++"),
        (LS + "dJ/dw = X'*(X*w - y)\n= " + G + "\nH = 2*X'*X", "=x++"),
        (LS + "dJ/dw = X'*(X*w - y)\n= X'*X*w + X'*y\n= X'*(X*w + y)", "=xx+"),
        (LS + "dJ/dw = X'*(X*w - y)\ndJ/dw = X'*X*w - X'*y", "=x+"),
        (LS + "dJ/dw = 2*(X*w - y)*X'\n= " + G, "=x+"),
        (LS + "dJ/dw = 2*X*(X*w - y)\n= 2*X*X*w - 2*X*y\nw = inv(X*X)*X*y", "=x??"),
        (LS + "dJ/dw = 2*(X*w - y)'*X\n= 2*w'*X'*X - 2*y'*X\nw = inv(X'*X)*X'*y", "=x++"),
        ("r = X*w - y\nJ = r'*r\ndr = -X*dw\ndJ = 2*r'*dr\n= -2*r'*X*dw\n∇J = -2*X'*r", "==x+++"),
        (LS + "g = dJ/dw = X'*(X*w - y)\ndg = X'*X*dw\nH = X'*X", "=x++"),
        (LS + "(X*w - y)'*(X*w - y) = w'*X'*X*w + y'*y\nJ = w'*X'*X*w + y'*y\n∇J = 2*X'*X*w", "=x++"),
        # Solving
        (LS + f"dJ/dw = {G} = 0\n=> X'*X*w = X'*y\n=> w = inv(X'*X)*X'*y", "=+++"),
        (LS + f"set ∇J = 0\n{G} = 0\nw* = inv(X'*X)*X'*y\nJ(w*) = y'*y - y'*X*w_star", "==+++"),
        (LS + "Setting the gradient to zero gives w_hat = inv(X'*X)*X'*y", "=+"),
        ("J = norm2(X*w - y)^2\nThe closed form:\nw = inv(X'*X)*X'*y", "=+"),
        (LS + "0 = dJ/dw = " + G + "\nw = inv(X'*X)*X'*y\n= inv(2*X'*X)*2*X'*y", "=+++"),
        (LS + f"{G} = 0\nX'*X*w = -X'*y\nw = -inv(X'*X)*X'*y", "=+x+"),
        (LS + f"{G} = 0\nX*w = y", "=+x"),
        (LS + f"{G} = 0\nw = inv(X)*y", "=+x"),
        (LS + f"{G} = 0\nX*X*w = X'*y\nw = inv(X'*X)*X'*y", "=+x+"),
        (LS + "dJ/dw = 2*X'*(X*w + y) = 0\nw = -inv(X'*X)*X'*y", "=x+"),
        (LS + "dJ/dw = 2*X'*(X*w + y) = 0\nw = inv(X'*X)*X'*y", "=x+"),
        (LS + "dJ/dw = 0", "=?"),
        ("J(w) = w'*(A - A')*w\ndJ/dw = 0", "=+"),
        ("J(w) = sum(softplus(X*w)) - y'*X*w\n∇J = 0\nX'*sigmoid(X*w) = X'*y", "==+"),
        ("J(w) = sum(softplus(X*w)) - y'*X*w\n∇J = 0\nX'*sigmoid(X*w) = -X'*y", "==x"),
        ("A, B symmetric\nJ(w) = (w'*A*w)/(w'*B*w)\n∇J = 0\nA*w = J*B*w\ninv(B)*A*w = J*w", "==++"),
        ("m: scalar\nJ(m) = sum((x - m).^2)\ndJ/dm = -2*sum(x - m) = 0\nn*m = sum(x)\nm = mean(x)", "=+++"),
        (
            "s > 0, q > 0\ns, q: scalar\nJ(s) = log(s) + q/s\ndJ/ds = 1/s - q/s^2 = 0\ns - q = 0\ns = q",
            "=+++",
        ),
        ("S is positive definite\nJ(w) = (w'*u)^2/(w'*S*w)\n∇J = 0\nw ∝ inv(S)*u", "==+"),
        (LS + f"w = w - eta*{G}\nw = w - eta*2*X'*(X*w + y)", "=+x"),
        ("wrt x\nsolve A*x = b\nx = inv(A)*b\nA: n x n", "=+"),
    ],
)
def test_marks(text, expected):
    assert marks(text) == expected


@pytest.mark.parametrize("case", OBJECTIVES[::9], ids=lambda case: case["id"])
def test_derived_steps_pass_as_a_file(case):
    shapes = [f"{name}: {' x '.join(dims) or 'scalar'}" for name, dims in case["shapes"].items()]
    steps = Objective(case["expr"], case["wrt"], case["shapes"]).gradient().steps
    lines = [", where ".join([step.text, *step.where]) for step in steps]
    assert check_text("\n".join([*shapes, f"wrt {case['wrt']}", *lines])).correct


def test_the_pitfall_of_a_skipped_step():
    (case,) = [case["input"] for case in pitfalls("skipped-step") if "lines" in case["input"]]
    assert check_text("\n= ".join(case["lines"])).correct


def test_a_wrong_line_is_reported_as_it_was_typed():
    sheet = check_text(f"# title\n{LS}\ndJ/dw = X'*(X*w - y)   # chain rule\n   = X'*X*w - X'*y\n", "a.txt")
    wrong, carried = sheet.lines[1:]
    assert (sheet.name, sheet.correct, sheet.first_wrong, sheet.final_right) == ("a.txt", False, 4, False)
    assert (wrong.source, wrong.reason) == ("dJ/dw = X'*(X*w - y)   # chain rule", "chain rule")
    assert (wrong.verdict.mistake, wrong.verdict.mend) == ("factor", G)
    assert (wrong.lead.latex, carried.lead, carried.right) == (r"\nabla_{w} J", "", False)
    assert "Line 4 is wrong" in str(pickle.loads(pickle.dumps(sheet)))
    assert "第 4 行有误" in translate(sheet.message, "zh")
    assert "✗" in sheet._repr_markdown_()


@pytest.mark.parametrize("text", ["", "# a remark\n", "Just prose.\nX: n x d\n", LS, LS + "let g = 2*w"])
def test_nothing_to_check_is_not_correct(text):
    sheet = check_text(text)
    assert sheet.correct is None
    assert "nothing to check" in sheet.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, ending):
    text = f"最小二乘法的梯度推导\nX: n×d\n{LS}dJ/dw = -{G}  # 链式法则\n"
    path = tmp_path / "saved.txt"
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    assert check_file(path) == check_text(text, str(path))


@pytest.mark.parametrize(
    ("text", "line", "said", "marked"),
    [
        (LS + "\n∇_w J = 2*X'*(X?w - y)", 3, "notation", "?"),
        (LS + "∇J = 2*X'*(X*w - yy)", 2, "Did you mean y", "yy"),
        (LS + "∇J = 2*X'*(X*w - y\nH = X", 2, "never closed", "("),
        (LS + "∇J = 2*X'*X*w\n - 2 X'*y", 3, "operator is missing", "X"),
        (LS + "∇J =", 2, "Nothing follows", "="),
        (LS + G, 2, "no equals sign", G),
        (LS + f"dL/dw = {G}", 2, "L is not defined", "dL/dw"),
        (LS + f"∇L = {G}", 2, "L is not defined", "∇L"),
        (LS + "dL = 2*w'*dw", 2, "L is not defined", "dL"),
        ("X: n x\n" + LS, 1, "not understood", ": n x"),
        ("X is triangular\n" + LS, 1, "not understood", "is triangular"),
        ("X: n x d\nX is symmetric\n" + LS, 2, "not square", "is symmetric"),
        ("let r = u\nlet r = v", 2, "defined twice", "r"),
        ("J(w, b) = w'*b\n∇J = b", 2, "which variable", "∇J"),
    ],
)
def test_an_unreadable_line_is_not_checked_and_says_why(text, line, said, marked):
    sheet = check_text(text)
    (note,) = [row.note for row in sheet.lines if row.number == line]
    assert (sheet.correct, said in note, f"Cannot read {marked}." in note) == (None, True, True)


@pytest.mark.parametrize(
    ("text", "line", "said", "marked"),
    [
        ("= w", 1, "no formula above", "="),
        ("X: n x d\nw: n\n" + LS, 3, "undefined", "X*w"),
        ("a = b + 1\nb = a + 1", 2, "in terms of itself", "a"),
    ],
)
def test_a_file_with_no_readable_formula_is_refused(text, line, said, marked):
    with pytest.raises(InputError, match=said) as caught:
        check_text(text, "a.txt")
    error = caught.value
    assert str(error).startswith(f"a.txt, line {line}: ")
    assert error.text[error.start : error.end] == marked


def test_files_that_are_not_derivations(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    for path, said in (
        (tmp_path, "folder"),
        (tmp_path / "none.txt", "no such file"),
        (tmp_path / "a.png", "not a text"),
    ):
        with pytest.raises(InputError, match=said):
            check_file(path)


@pytest.mark.parametrize(
    "text",
    [
        "#" * (limits.CHARACTERS + 1),
        "x = y" + "\n + y" * (limits.WIDTH // 3),
        "\n" * limits.LINES,
        "x = y\n" + "= y\n" * limits.FORMULAS,
        "a0 = x\n" + "".join(f"a{k + 1} = a{k} + a{k}\n" for k in range(60)),
        "a0 = x\n" + "".join(f"a{k + 1} = sin(a{k})\n" for k in range(200)),
        "".join(f"a{k} = a{k + 1}\n" for k in range(200)),
        "J(t) = sin(t)\nt: scalar\nd(d(d(d(J)))) = 0",
    ],
    ids=["characters", "width", "lines", "formulas", "doubling", "nesting", "forward", "order"],
)
def test_limits(text):
    with pytest.raises(InputError, match="limit"):
        check_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LS}dJ/dw = {G}\nw = w - alpha*{G}", "=++"),
        (f"{LS}dJ/dw = {G}\nw = w + alpha*{G}", "=+x"),
        (f"{LS}grad J = {G}\nw ← w + eta*grad J", "=+x"),
        (f"{LS}grad J = {G}\nw <- w - eta*grad J", "=++"),
        (f"{LS}grad J = {G}\nw_new = w + eta*grad J", "=+x"),
        (f"{LS}grad J = {G}\nw_new = w - eta*grad J\nw_new - w = -eta*{G}", "=+++"),
        ("J(m, c) = sum((y - m*x - c).^2)\ndJ/dc = -2*sum(y - m*x - c)", "=+"),
        (f"{LS}grad J = {G}\nw := w - alpha*grad J", "=++"),
        (f"J(w) = -norm2(X*w - y)^2\ndJ/dw = -{G}\nw = w - 0.1*grad J", "=+x"),
        (f"n > d\n{LS}dJ/dw = {G} = 0\nw = X'*inv(X*X')*y", "=+x"),
        (f"{LS}dJ/dw = {G} = 0\nw_hat = inv(X'*X)*y", "=+x"),
        (f"{LS}dJ/dw = {G}\nH = X*inv(X'*X)*X'\nH*X = X", "=+=+"),
        ("x: scalar\nf(x) = 1/(1 + e^(-x))\ndf/dx = f*(1 - f)", "=+"),
        ("J(w, b) = norm2(X*w + b - y)^2\ndJ/db = 2*sum(X*w + b - y)", "=+"),
        ("J(b0, b1) = sum((y - b0 - b1*x).^2)\ndJ/db0 = -2*sum(y - b0 - b1*x)", "=+"),
        ("f(x) = x'*A*x\nSince A is symmetric, grad f = 2*A*x", "=+"),
        ("A = A'\nf(x) = x'*A*x\ngrad f = 2*A*x", "=+"),
        ("y in {-1, 1}\nJ(w) = sum(exp(-y.*(X*w)))\nhess J = X'*diag(exp(-y.*(X*w)))*X", "=+"),
    ],
)
def test_what_students_write(text, expected):
    assert marks(text) == expected


def test_an_equation_after_setting_the_gradient_to_zero_is_a_step_of_solving():
    sheet = check_text(f"{LS}dJ/dw = {G} = 0\nX*w = y")
    assert "does not follow" in sheet.lines[-1].verdict.message


def test_a_condition_is_shown_as_it_was_stated():
    assert "n > d" in " ".join(check_text(f"X: n x d\nn > d\n{LS}dJ/dw = {G}").setting)


@pytest.mark.parametrize(
    ("line", "said"),
    [("J(w) = norm2(X*w - y)^2 + lam*w'*w", "another name"), ("dJ/dw = 2*X'*(Xw - y)", "X*w")],
)
def test_an_unknown_name_gets_the_likely_mend(line, said):
    assert said in check_text(LS + line).lines[-1].note


@pytest.mark.parametrize("condition", ["", "X has full column rank", "X: n x d\nn > d"])
def test_a_condition_is_not_taken_for_the_objective_of_an_update(condition):
    assert marks(f"{condition}\nwrt w\nsolve X'*X*w = X'*y\nw = w + 2*(X'*X*w - X'*y)") == "=+"


@pytest.mark.parametrize(
    ("text", "in_a_file", "as_marked"),
    [
        ("J(w) = norm2(Xw - y)^2\ndJ/dw = 2*X'*(Xw - y)", None, True),
        ("J(w) = norm2(Xw - y)^2\ndJ/dw = X'*(Xw - y)", None, False),
        ("J(w) = norm2(Xw - y)^2\ndJ/dw = 0", None, None),
        ("J(b) = norm2(Ab - y)^2 + b'*b\ndJ/db = 2*A'*(Ab - y) + 2*b", None, True),
        ("J(w) = w'*S*w + w'*Sw*w\ndJ/dw = (S + S' + Sw + Sw')*w", True, True),
        ("J(w) = w'*Sb*w + w'*Sw*w\ndJ/dw = (Sb + Sw)*w", False, False),
    ],
)
def test_no_verdict_rests_on_a_product_that_was_read_as_one_name(text, in_a_file, as_marked):
    assert (check_text(text).correct, mark(text, "homework.txt").correct) == (in_a_file, as_marked)
