"""The lines around the standard objectives: where each comes from, and what follows from its derivatives.

A model's definition is typed here. Every derivative, matrix and closed form in these lines is derived, and
every line that claims something is checked.
"""

from __future__ import annotations

from derive.algebra import canonical as c
from derive.algebra.simplify import Simplifier
from derive.calculus.affine import quadratic_form
from derive.calculus.differential import per_unit
from derive.calculus.narrate import Narrator
from derive.calculus.partials import Differentials
from derive.calculus.problem import EMPTY, EQUALS, IMPLIES, Claim, Writer, formula
from derive.calculus.simplify import simplified
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.nodes import Apply, Named, Node, Sym
from derive.message import Math, Message
from derive.objective import Objective
from derive.step import Step

Steps = tuple[Step, ...]


def _solution(objective: Objective, name: str | None = None) -> Node | None:
    solution = objective.stationary_point(name)
    return None if solution is None else solution.expression


def shortest_solution() -> Steps:
    writer = Writer(Objective("norm2(X*w - y)^2", "w").problem)
    writer.state("theorem", Message("background.pseudo-inverse"), Sym("w"), Math("= pinv(X)*y", "= X^{+} y"))
    return writer.steps()


def straight_line() -> Steps:
    """The intercept for any slope, and then the slope with that intercept put in."""
    line = Objective("norm2(a*x + b - y)^2", ["a", "b"], {"x": ("n",), "y": ("n",), "a": (), "b": ()})
    centred = Objective("norm2(a*x_c - y_c)^2", "a", {"x_c": ("n",), "y_c": ("n",), "a": ()})
    first, second, writer = line.stationary_point("b"), centred.stationary_point(), Writer(line.problem)
    writer.state(
        "definition", Message("background.line"), line.problem.named, EQUALS, line.problem.expression
    )
    if first is None or second is None:
        return writer.steps()
    meanings = {
        centred.scope.names[f"{v}_c"]: Named(f"{v}_c", line.scope.parse(f"{v} - mean({v})")) for v in "xy"
    }
    put_in = nodes.replace(line.problem.expression, {line.variable("b"): first.expression})
    shown = nodes.replace(centred.problem.expression, meanings)
    writer.write(
        Message("background.centre"), line.problem.named, EQUALS, shown, claims=[Claim((put_in, shown))]
    )
    start, middle = writer.steps()
    return (start, *first.steps, middle, *second.steps)


def logistic_model() -> Steps:
    """From linear log-odds to the probability of one row."""
    shapes = {"x": ("d",), "w": ("d",), "y": ()}
    row = Objective("y*sigmoid(x'*w)", "w", shapes, {"y": "binary"})
    y, score = row.scope.names["y"], row.scope.parse("x'*w")
    p = Named("p", Apply("sigmoid", score))
    odds, mixture, power = Apply("log", p / (1 - p)), y * p + (1 - y) * (1 - p), p**y * (1 - p) ** (1 - y)
    writer = Writer(row.problem)
    writer.defined.add("p")
    writer.write(
        Message("background.log-odds"),
        odds,
        EQUALS,
        score,
        IMPLIES,
        p,
        EQUALS,
        p.arg,
        claims=[Claim((odds, score))],
    )
    chance = Math("P(y | x)", r"P(y \mid x)")
    writer.write(
        Message("background.bernoulli"),
        chance,
        EQUALS,
        mixture,
        EQUALS,
        power,
        claims=[Claim((mixture, power))],
    )
    first, second = writer.steps()
    return (first, *sigmoid_slope(), second)


def sigmoid_slope() -> Steps:
    """σ' from σ's definition, by the quotient rule and without the table of derivatives."""
    sigmoid = Objective("1/(1 + exp(-z))", "z", {"z": ()}, name="sigma")
    problem, z, writer = sigmoid.problem, sigmoid.variable(), Writer(sigmoid.problem)
    writer.state("definition", Message("background.sigmoid"), Apply("sigmoid", z), EQUALS, problem.expression)
    differential = Narrator(writer, Differentials(problem, z)).derive(problem.named, problem.expression)
    slope, _ = simplified(problem, per_unit(differential, z))
    shown = problem.present(slope)
    claim = Claim((differential, shown * nodes.delta(z)))
    writer.write(
        Message("background.slope"), Math("sigmoid'(z)", r"\sigma'(z)"), EQUALS, shown, claims=[claim]
    )
    return writer.steps()


def newton_step(objective: Objective) -> Steps:
    problem, w = objective.problem, objective.variable()
    gradient, hessian = objective.gradient(), objective.hessian()
    g, h = c.canonical(gradient.expression), c.canonical(hessian.expression)
    step = problem.present(c.product(c.MINUS_ONE, c.inverse(h), g))
    writer, arrow = Writer(problem), Math("<-", r"\leftarrow")
    general = formula(
        w,
        Math(
            f"- inv({hessian.subject})*{gradient.subject}",
            f"- {hessian.subject.latex}^{{-1}} {gradient.subject.latex}",
        ),
    )
    claim, checker = (
        Claim((-gradient.expression, hessian.expression * step)),
        Checker(problem.expression, step),
    )
    writer.write(
        Message("background.newton"), w, arrow, general, EQUALS, w + step, claims=[claim], checker=checker
    )
    return writer.steps()


def _as_quadratic_form(text: str, name: str, shapes: dict[str, tuple[str, ...]], reason: Message) -> Steps:
    """An expression written as w'Sw, with the S that the rules find in it."""
    form = Objective(text, "w", shapes)
    problem, w = form.problem, form.variable()
    matrix = quadratic_form(c.canonical(problem.expression), w)
    writer = Writer(problem)
    if matrix is not None:
        shown = (
            w.T * Named(name, problem.spelled(problem.present(Simplifier(problem.expression)(matrix)))) * w
        )
        writer.write(
            reason, EMPTY, problem.expression, EQUALS, shown, claims=[Claim((problem.expression, shown))]
        )
    return writer.steps()


def scatters() -> Steps:
    """The gap between two projected classes and the spread within classes, each as a quadratic form."""
    gap = _as_quadratic_form(
        "(w'*(mu_1 - mu_0))^2", "S_b", {"mu_0": ("d",), "mu_1": ("d",)}, Message("background.gap")
    )
    spread = "sum_k sum_i y_ik*(w'*(x_i - mu_k))^2"
    return gap + _as_quadratic_form(spread, "S_w", {"mu": ("K", "d")}, Message("background.spread"))


def scale_invariance(quotient: Objective) -> Steps:
    problem, w = quotient.problem, quotient.variable()
    scaled = nodes.replace(problem.expression, {w: Sym("c") * w})
    writer = Writer(problem)
    left, right = (Math(f"{problem.label}({k}{w})", f"{problem.label}({k}{w})") for k in ("c", ""))
    writer.write(
        Message("background.direction-only"),
        left,
        EQUALS,
        scaled,
        EQUALS,
        right,
        claims=[Claim((problem.expression, scaled))],
    )
    return writer.steps()


def between_classes() -> Steps:
    between = "sum_k n_k*(w'*(mu_k - m))^2"
    shapes: dict[str, tuple[str, ...]] = {"n": ("K",), "mu": ("K", "d"), "m": ("d",)}
    return _as_quadratic_form(between, "S_b", shapes, Message("background.between"))


def descent_error(objective: Objective) -> Steps:
    """What one step of descent does to the distance from the minimum of a quadratic."""
    problem, w, eta = objective.problem, objective.variable(), Sym("eta")
    gradient, solution = objective.gradient(), _solution(objective)
    writer, after = Writer(problem), Named("w_next", w - eta * gradient.expression)
    writer.state(
        "definition",
        Message("background.descent"),
        after,
        EQUALS,
        w,
        Math("- eta", r"- \eta"),
        gradient.subject,
        EQUALS,
        after.arg,
    )
    if solution is not None:
        best, hessian = Named("w_min", solution), Named("H", objective.hessian().expression)
        shrunk = (nodes.Eye(w.shape[0]) - eta * hessian) * (w - best)
        checker = Checker(problem.expression, solution)
        writer.write(
            Message("background.error"),
            EMPTY,
            after - best,
            EQUALS,
            shrunk,
            claims=[Claim((after - best, shrunk))],
            checker=checker,
        )
    bound = Math("0 < eta < 2/lambda_max", r"0 < \eta < 2/\lambda_{\max}")
    writer.state("theorem", Message("background.bound"), EMPTY, bound)
    return writer.steps()


def descent_family(objective: Objective) -> Steps:
    writer, w = Writer(objective.problem), objective.variable()
    rules = {
        "background.stochastic": (r"\leftarrow w - \eta \nabla J_{B}", "<- w - eta*grad(J_B)"),
        "background.decay": (
            r"\leftarrow w - \frac{\eta}{\sqrt{t + 1}} \nabla J_{B}",
            "<- w - eta/sqrt(t + 1)*grad(J_B)",
        ),
        "background.adagrad": (
            r"\leftarrow w - \eta\, g_t \oslash \sqrt{g_0^2 + \cdots + g_t^2}",
            "<- w - eta*g_t./sqrt(g_0.^2 + ... + g_t.^2)",
        ),
    }
    for key, (latex, text) in rules.items():
        writer.state("definition", Message(key), w, Math(text, latex))
    return writer.steps()


def rescaled_columns() -> Objective:
    """The mean squared error once column j is multiplied by s_j."""
    return Objective("norm2(X*diag(s)*w - y)^2/n", "w", {"X": ("n", "d")})


def ridge() -> Objective:
    return Objective("norm2(X*w - y)^2 + lam*w'*D*w", "w", assume={"D": "symmetric", "lam": "positive"})


def squares_by_index() -> Objective:
    return Objective("h(x) = w'*x; sum_{i=1}^n (h(x_i) - y_i)^2/n", "w")


def likelihood_by_index() -> Objective:
    """The logarithm of the product of the rows' probabilities."""
    text = "p_i = sigmoid(w'*x_i); log(prod_{i=1}^n p_i^y_i*(1 - p_i)^(1 - y_i))"
    return Objective(text, "w", name="ell")


def log_likelihood() -> Objective:
    """The same in matrix form."""
    return Objective("y'*log(sigmoid(X*w)) + (1 - y)'*log(1 - sigmoid(X*w))", "w", name="ell")
