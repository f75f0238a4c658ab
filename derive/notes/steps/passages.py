"""A document's steps, judged in order. What each statement establishes is kept for those after it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.documents.excerpt import Sources
from derive.documents.formulas.symbols import is_symbol, name_of
from derive.documents.statements import EQUALS, Section, Side, Statement
from derive.notation.declarations import is_square
from derive.notation.resolve import sums
from derive.notation.syntax.tree import Syntax, whole
from derive.notes import prose
from derive.notes.comments import Comments
from derive.notes.reading.context import Context
from derive.notes.reading.glossary import Meaning, can_be_defined, key_of, keys_in, solved
from derive.notes.reading.plan import family
from derive.notes.steps.finding import Finding, Sign
from derive.notes.steps.judge import judge
from derive.notes.steps.layouts import Judged, in_one_layout
from derive.notes.steps.record import Fact, Record, is_constant, usual_condition
from derive.notes.steps.roles import is_derivative
from derive.notes.steps.senses import is_optimum

_AHEAD = 4  # statements in which a "where" may still explain a formula


class Passages:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.record, self.comments = sources, Record(), Comments()
        self.stated = prose.Ranks()
        self.variable: Syntax | None = None
        self.unknowns: set[str] = set()
        self.columns: set[str] = set()
        self.drawn: dict[str, tuple[str, int]] = {}  # such as symmetric, with the section that said so
        self.context: Context | None = None  # that of the last step
        self.seen: set[str] = set()  # the names in the statements so far
        self.logistic = False
        self.previous = ""  # the text of the section before

    def line(self, side: Side) -> int:
        return self.sources.place((side.excerpt.origins or side.piece.excerpt.origins)[0]).line

    def judged(self, section: Section) -> list[Judged]:
        known = len(self.comments.equations)
        self.comments.read(section)
        statements = [each for each in section.statements if each.has_steps]
        for left, right in self.comments.equations[known:]:
            self.assume(left, right, statements[0].order if statements else 0)
        for each in section.statements:
            self._note_density(each)
        self.logistic |= prose.speaks_of_the_sigmoid(section)
        self.stated |= (own := prose.stated_ranks(section))
        matrices = {key: axes for key, axes in own.items() if axes == (2,)}
        ranks = self.stated | prose.transposed_ranks(section) | matrices
        repeated = prose.sums_repeated_indices(section)
        found, text = list[Judged](), self.previous + section.text
        for k, statement in enumerate(statements):
            self._look_ahead(statement, statements[k + 1 : k + 1 + _AHEAD])
            findings: dict[int, Finding] = {}
            for number in (n for n, sign in enumerate(statement.signs, 1) if sign in EQUALS):
                self._note_variables(statement.sides[number - 1].tree)
                assume = self.conditions(section) | self.comments.assume
                self.context = context = Context(
                    self.record.glossary,
                    section.lettering,
                    statement.order,
                    section.number,
                    ranks,
                    self.comments.shapes,
                    self.variable,
                    repeated,
                    self.columns,
                    self.unknowns,
                    frozenset(name for name, kind in assume.items() if is_square(kind)),
                    self.logistic,
                    frozenset(matrices),
                    text,
                )
                line = self.line(statement.sides[number])
                findings[number] = judge(
                    Sign(statement, number, dict(findings), self.record, context, assume, text, line)
                )
            self._keep(statement, findings)
            self.seen.update(key for side in statement.sides if side.tree for key in keys_in(side.tree))
            found += [(statement, number, finding) for number, finding in findings.items()]
        self.previous = section.text
        return in_one_layout(found)

    def conditions(self, section: Section) -> dict[str, str]:
        return {name: kind for name, (kind, number) in self.drawn.items() if section.number - number <= 1}

    def assume(self, left: Side, right: Side, order: int) -> None:
        assert left.tree and right.tree
        number, line = left.section.number, self.line(left)
        if can_be_defined(left.tree) and key_of(left.tree) not in keys_in(right.tree):
            self.record.glossary.add(Meaning(left.tree, right.tree, order, number, line))
        else:
            self.record.assumed.append(Fact(left.tree, right.tree, order, number, line))

    def _note_density(self, statement: Statement) -> None:
        name, law = (side.tree for side in statement.sides) if statement.signs == [r"\sim"] else (None, None)
        if name and law and is_symbol(name) and law.token == "," and name_of(law.parts[0]) == "N":
            body = law.to("apply", law.parts[0], name, *law.parts[1:], token="|,")
            line = self.line(statement.sides[1])
            self.record.glossary.densities[name_of(name)] = Meaning(
                name, body, statement.order, statement.section.number, line
            )

    def _note_variables(self, tree: Syntax | None) -> None:
        for part in tree.walk() if tree else ():
            primed = part.kind == "apply" and is_derivative(part)
            if part.kind == "derivative" or primed or is_optimum(part):
                own = [each for each in part.parts[1:] if is_symbol(each)]
                self.variable, self.unknowns = (
                    (own[0], set(map(name_of, own))) if own else (self.variable, self.unknowns)
                )

    def _look_ahead(self, statement: Statement, later: Sequence[Statement]) -> None:
        lead, self.record.glossary.later = statement.sides[0].tree, []
        new = (m for each in later if not prose.follows(each) for m in self._meanings(each, {}))
        self.record.glossary.ahead = [
            m for m in new if m.key not in self.seen and not is_derivative(m.target)
        ]
        for each in later:
            if not prose.explains(each) and not (
                self.record.glossary.later and not each.display and len(each.before) < 12
            ):
                break
            own = (m for m in self._meanings(each, {}) if lead is None or m.key != key_of(lead))
            self.record.glossary.later += [m for m in own if not is_derivative(m.target)][:1]

    def _runs(self, statement: Statement) -> Iterator[list[int]]:
        """The numbers of the sides that equals signs join, and that can be read."""
        run = [0]
        for number, sign in enumerate([*statement.signs, ""], 1):
            if sign not in EQUALS:
                yield [k for k in run if statement.sides[k].tree]
                run = []
            run.append(number)

    def _meanings(self, statement: Statement, findings: dict[int, Finding]) -> Iterator[Meaning]:
        """A name in a chain stands for the chain's first formula, and failing that for its last."""
        for run in self._runs(statement):
            trees = {k: tree for k in run if (tree := statement.sides[k].tree) and not is_optimum(tree)}
            optima = {k: tree.parts[0] for k in run if (tree := statement.sides[k].tree) and is_optimum(tree)}
            if (
                optima
                and (first := optima[min(optima)]).kind == "apply"
                and not self.record.glossary.of(key_of(first))
            ):
                trees, run = optima, list(optima)  # argmax J(w) = argmax ... says what J is
            names = [
                k
                for k, tree in trees.items()
                if can_be_defined(tree)
                and (k == run[0] or k not in findings or findings[k].status == "definition")
                and (k == run[0] or not is_constant(tree))
            ]
            if (lead := trees.get(run[0]) if run else None) and not names and trees.keys() - {run[0]}:
                pairs = {k: solved(lead, tree) for k, tree in trees.items() if k != run[0]}
                if all(can_be_defined(name) for name, _ in pairs.values()):
                    trees, names = (
                        {run[0]: pairs[max(pairs)][0]} | {k: pair[1] for k, pair in pairs.items()},
                        run[:1],
                    )
            for k in names:
                key = key_of(trees[k])
                others = [j for j in trees if j != k and key not in keys_in(trees[j])]
                formulas = [
                    j
                    for j in others
                    if j not in names
                    and not (
                        is_constant(trees[j])
                        and (others[1:] or is_derivative(trees[k]))
                        and whole(trees[j]) == 0
                    )
                ]
                options = (formulas or [j for j in others if j > k and keys_in(trees[j])])[:1] + formulas[1:][
                    -1:
                ]
                for j in options:
                    own = findings.get(j) if j > k else None
                    free = sums.subscripted(trees[j]) & sums.USUAL - sums.subscripted(trees[k])
                    if free and own and own.kind == "consequence":
                        continue  # C = αᵢ + μᵢ does not say what C is
                    sound = True if own is None or own.status == "definition" else own.right
                    sound = (
                        None
                        if sound
                        and is_derivative(trees[k])
                        and any(findings[i].status == "not checked" for i in findings if i <= j)
                        else sound
                    )
                    yield Meaning(
                        trees[k],
                        trees[j],
                        statement.order,
                        statement.section.number,
                        self.line(statement.sides[j]),
                        sound,
                        statement.sides[j].text,
                    )

    def _keep(self, statement: Statement, findings: dict[int, Finding]) -> None:
        if statement.skipped:
            findings = {number: Finding("definition") for number in findings}
        for meaning in reversed(list(self._meanings(statement, findings))):
            stack = meaning.body.parts[0] if meaning.body.kind == "'" else meaning.body
            members = {family(key) for key in keys_in(stack)}
            if stack.kind == "stack" and is_symbol(stack.parts[2]) and members == {family(meaning.key)}:
                across = (stack.style == "across") == (stack is meaning.body)
                (self.columns.add if across else self.columns.discard)(meaning.key)
            else:
                self.record.glossary.add(meaning)
        for run in self._runs(statement):
            trees = [tree for k in run if (tree := statement.sides[k].tree)]
            if len(trees) < 2 or any(map(is_optimum, trees)):
                continue
            first, last = findings[run[1]], findings[run[-1]]
            fact = Fact(
                trees[0],
                trees[-1],
                statement.order,
                statement.section.number,
                self.line(statement.sides[run[-1]]),
            )
            if first.status != "checked" and (usual := usual_condition(trees[0], trees[-1])):
                self.drawn[usual[0]] = usual[1], statement.section.number
            elif is_derivative(trees[0]):
                zero = trees[0].to("number", token="0")
                value = [tree for tree in trees if whole(tree) != 0][-1]
                if trees[0].kind != "differential":
                    self.record.add(
                        replace(
                            fact,
                            left=value,
                            right=zero,
                            stationary=True,
                            sound=all(findings[k].right is not False for k in run[-2:] if k in findings),
                            tacit=whole(trees[-1]) != 0,
                        )
                    )
            elif first.kind == "consequence":
                self.record.add(
                    replace(
                        fact,
                        stationary=first.rests_on[0].stationary,
                        sound=first.right is not False,
                        derived=first.status == "checked",
                    )
                )
            elif last.kind == "condition":
                self.record.add(replace(fact, left=trees[-2]))
            elif (
                first.kind == "condition"
                or (first.status == "not checked" and not can_be_defined(trees[0]))
                or (first.kind == "definition" and not can_be_defined(trees[0]))
            ):
                self.record.add(replace(fact, right=trees[1]))
