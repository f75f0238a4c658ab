"""Formulas, with the definitions that come with them, as one program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from derive.notation.functions import function_named
from derive.notation.program import Defined, Program, Setting, Source
from derive.notation.resolve import sums
from derive.notation.resolve.expressions import Expressions
from derive.notation.resolve.names import Survey, bare, joined, split
from derive.notation.resolve.tables import with_entries
from derive.notation.syntax.tree import Syntax, fault, is_name, whole, with_exp

MAX_WRITTEN_DEPTH = 250  # with the definitions written out


@dataclass(frozen=True)
class _Definition:
    text: str
    head: Syntax
    name: str
    letters: tuple[Syntax, ...]
    parameters: tuple[str, ...]
    body: Syntax


def resolve(sources: Sequence[Source], setting: Setting) -> Program:
    if "e" not in setting.words:
        sources = [replace(source, tree=with_exp(source.tree)) for source in sources]
    sources = with_entries(sources, setting)
    parts = [part for source in sources for part in source.tree.walk()]
    letters = {index.name for index in setting.indices}
    for over in (part for part in parts if part.kind in sums.OVER):
        letters.update(sums.named_below(over, sums.subscripted(over.parts[2])))
    survey = Survey(setting.words, letters, set(_values(parts)), sizes=set(setting.counts))
    barred = {part.parts[0] for part in parts if part.kind == "bars" and part.parts[0].kind == "name"}
    others = {part.token for part in parts if part.kind == "name" and part not in barred}
    survey.barred = {name.token for name in barred if name.token[0].isupper()} - others - setting.words
    program = _resolved(sources, setting, survey)
    # Whether w_1 is an entry, or π a constant, is known only once all the families have been met.
    unsure = {name.rpartition("_")[0] for name in program.subscripts} | {"pi"}
    if unsure & survey.families.keys() or (survey.sizes and "T" in survey.sizes):
        lengths = {each.size for each in program.ranges.values() if not each.limits}
        program = _resolved(
            sources, setting, replace(survey, words=setting.words, sizes=survey.sizes - lengths)
        )
    return program


def _values(parts: list[Syntax]) -> Iterator[str]:
    """The names that stand where only a value can."""
    others = set()
    for part in parts:  # each comes before its own parts
        if part.kind == "apply" or (part.kind == "'" and part in others):
            others.add(part.parts[0])
        elif part.kind == "^" and is_name((part.parts[1].parts or part.parts[1:])[0], "T"):
            others.update(part.parts[1].walk() if part.parts[1].kind in ("name", "neg") else ())
        elif part.kind == "subscript":
            others.update(part.parts)
        if part not in others and part.kind in ("name", "subscript"):
            yield joined(*split(part)) or ""


def _resolved(sources: Sequence[Source], setting: Setting, survey: Survey) -> Program:
    program, definitions, mains = Program(setting), dict[str, _Definition](), []
    survey.defined.clear()
    free = survey.letters | sums.USUAL
    for source in sources:
        statements = source.tree.parts if source.tree.kind == "statements" else (source.tree,)
        if source.role == "relation":
            mains.append(statements)
            continue
        own = [
            _definition(source.text, each, free)
            for each in statements
            if each.kind == "relation" and not each.grouped
        ]
        rest = [each for each in statements if each.kind != "relation" or each.grouped]
        if source.role == "definition":
            rest = [*rest, source.tree.to("list")]
        if not rest:
            last = _last(source, own)
            own.remove(last)
            program.label, rest = program.label or last.name, [last.body]
            program.arguments = program.arguments or last.parameters
        if rest[1:]:
            raise fault(source.text, rest[0], "not-a-definition")
        for each in own:
            if (
                each.name in definitions
                or each.name in setting.variables
                or function_named(each.name) == each.name
            ):
                raise fault(each.text, each.head, "defined-twice", name=each.name)
            definitions[each.name] = each
            survey.defined[each.name] = len(each.parameters) or None
        mains.append(tuple(rest))
    resolved = {
        name: _defined(each, Expressions(program, survey, each.text)) for name, each in definitions.items()
    }
    program.definitions = _in_order(resolved, definitions)
    for source, statements in zip(sources, mains, strict=True):
        resolver = Expressions(program, survey, source.text, _free_in(source, setting, survey))
        resolver.subscripted = sums.subscripted(source.tree)
        if source.role == "definition":
            program.sources.append(replace(source, tree=statements[0]))
            continue
        tree = (
            _relations(resolver, statements)
            if source.role == "relation"
            else resolver.tree(statements[0], {})
        )
        program.sources.append(replace(source, tree=tree))
        survey.words = survey.words | {name for name, counts in program.subscripts.items() if counts == {0}}
    return program


def _free_in(source: Source, setting: Setting, survey: Survey) -> set[str]:
    """The letters that are indices in it though no sum binds them."""
    if not _may_be_free(source, setting, survey):
        return set()
    spare = sums.SPARE - survey.words if setting.closed and setting.indices else set()
    return (survey.letters | sums.USUAL | spare & sums.subscripted(source.tree)) - {source.summed}


def _may_be_free(source: Source, setting: Setting, survey: Survey) -> bool:
    """In an expression with no sum, x_i is a name of its own unless x is declared."""
    if source.role != "expression":
        return source.role != "objective"
    stems = (split(part) for part in source.tree.walk())
    return bool(survey.letters) or any(items and base.token in setting.shapes for base, items in stems)


def _definition(text: str, statement: Syntax, free: set[str]) -> _Definition:
    head, body = statement.parts[0], statement.parts[-1]
    target, given = head, head.parts
    if head.kind == "call":
        target = head.to("name", token=head.token)
    elif head.kind == "apply":
        target, given = head.parts[0], head.parts[1:]
    else:
        given = ()
    parameters = [joined(*split(part)) or "" for part in given]
    base, items = split(target)
    inside = free & sums.subscripted(body)
    letters = [] if given else [item for item in items if is_name(bare(item), *inside)]
    labels = [item for item in items if item not in letters]
    name = joined(base, [item for item in labels if item.kind != "list"])  # E_{(w,b)} is E
    if (
        statement.token != "="
        or not name
        or not all(parameters)
        or (head.kind == "call" and function_named(name))
    ):
        raise fault(text, statement, "not-an-expression")
    return _Definition(text, head, name, tuple(letters), tuple(parameters), body)


def _last(source: Source, definitions: list[_Definition]) -> _Definition:
    """Of J(w) = ... with other definitions before or after it, the one that no other uses."""
    used = {
        name
        for each in definitions
        for part in each.body.walk()
        for name in (part.token, split(part)[0].token, joined(*split(part)))
    }
    last = next((each for each in reversed(definitions) if each.name not in used), None)
    if last is None or last.letters or source.role == "result":
        raise fault(source.text, source.tree, "not-an-expression")
    return last


def _defined(definition: _Definition, resolver: Expressions) -> Defined:
    bound: dict[str, str] = {}
    for item in definition.letters:
        bound[bare(item).token] = key = resolver.new_range(bare(item).token, item, bound)
        resolver.program.ranges[key].raised = item.kind == "raised"
    resolver.parameters, resolver.free = definition.parameters, resolver.survey.letters
    resolver.defining = True
    tree = resolver.tree(definition.body, bound)
    for letter, key in resolver.loose.items():
        raise resolver.fault(
            resolver.program.ranges[key].place, "loose-index", name=definition.name, letter=letter
        )
    return Defined(definition.text, tree, tuple(bound.values()), definition.parameters)


def _in_order(resolved: dict[str, Defined], written: dict[str, _Definition]) -> dict[str, Defined]:
    uses = {
        name: [p.token for p in each.tree.walk() if p.kind in ("defined", "invoked") and p.token in resolved]
        for name, each in resolved.items()
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as cycle:
        first = written[cycle.args[1][0]]
        raise fault(first.text, first.head, "circular", name=first.name) from None
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = 2 + written[name].body.depth + max(map(depths.__getitem__, uses[name]), default=0)
        if depths[name] > MAX_WRITTEN_DEPTH:
            raise fault(written[name].text, written[name].head, "written-too-deep", limit=MAX_WRITTEN_DEPTH)
    return {name: resolved[name] for name in order}


def _relations(resolver: Expressions, statements: Sequence[Syntax]) -> Syntax:
    """A list of the relations in chains, after which "for all i" or "i = 1, ..., n" may follow."""
    chains, ending = list(statements), None
    if len(chains) > 3 and chains[-2].token == "...":
        start = max(k for k, each in enumerate(chains) if each.kind == "relation" or not k)
        chains, ending = chains[:start], (chains[start], chains[-1])
        if ending[0].token != "=" or not sums.is_letter(ending[0].parts[0]) or whole(ending[0].parts[1]) != 1:
            raise resolver.fault(ending[0], "bad-limit")
    named = [ending[0].parts[0]] if ending else []
    while chains[1:] and sums.is_letter(chains[-1]):
        named.append(chains.pop())
    resolver.free = {*resolver.free, *(letter.token for letter in named)}
    for chain in chains or statements:
        if chain.kind != "relation" or not chains:
            raise resolver.fault(chain, "not-a-relation")
    found = [relation for chain in chains for relation in resolver.relations(chain, {})]
    if ending and (key := resolver.loose.get(named[0].token)):
        if (sums.offset(ending[1]) or (None, 1))[1] or not sums.is_letter(ending[1]):
            raise resolver.fault(ending[1], "bad-limit")
        resolver.limit(key, sums.Limits(named[0].token, None, ending[1]), {})
    return statements[0].to("list", *found)
