"""The standalone module: the generated functions, and public ones that check their arguments first."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import TYPE_CHECKING

from derive.codegen import arrays, support
from derive.codegen.kernel import SPECIAL
from derive.codegen.singular import TURN
from derive.message import topic
from derive.notation.text import text

if TYPE_CHECKING:
    from derive.codegen.program import Program
    from derive.codegen.programs import Programs

_LIBRARY = {
    name: value
    for module in (support, arrays)
    for name, value in vars(module).items()
    if inspect.isfunction(value) and value.__module__ == module.__name__ and value is not arrays.refusal
} | {"parted": arrays.parted}
_REFUSAL = "def refusal(key, **arguments):\n    return ValueError(MESSAGES[key].format(**arguments))"


def _comment(line: str) -> str:
    return textwrap.fill(
        line, 100, initial_indent="    # ", subsequent_indent="    #     ", break_long_words=False
    )


def kernel_source(compiled: Programs, name: str, function: str) -> str:
    """One generated function, with the formulas that it computes."""
    head, body = compiled.program(name).kernel.source(function).split("\n", 1)
    return "\n".join([head, *(_comment(text(formula)) for formula in compiled.formulas(name)), body.rstrip()])


def _call(compiled: Programs, name: str, given: str = "arrays", shapes: str = "SHAPES") -> list[str]:
    """The lines that leave what a generated function returns in `result`."""
    program, assumed = compiled.program(name), compiled.assumed_for(name)
    careful = f"_{name}_carefully" if program.careful.operations != program.operations else f"_{name}"
    careful = (
        f"lambda *given: around_singularity({careful}, *given)"
        if TURN in program.careful.parameters
        else careful
    )
    arguments = "".join(f", values[{key!r}]" for key in program.keys)
    return [
        f"values = read_arrays({given}, {shapes}, {sorted(program.loose)!r}, as_floats)",
        *[f"check_labels(values, {program.classes!r})"] * bool(program.classes),
        *[f"check_compared(values, {program.compared!r})"] * bool(program.compared),
        *[f"check_assumptions(values, {assumed!r})"] * bool(assumed),
        f"result = rescued(_{name}, {careful}{arguments})",
    ]


def _function(signature: str, doc: str, lines: list[str]) -> str:
    return "\n    ".join(
        [f"def {signature}:", f'"""{doc}"""', "arrays = by_own_names(arrays, SHAPES)", *lines]
    )


def _public(compiled: Programs) -> list[str]:
    first, *others = compiled.variables
    pick = "" if others else f"[{first!r}]"
    by_name = "{name: shaped_like(arrays[name], part) for name, part in zip(VARIABLES, result)}"
    shaped = by_name if others else f"shaped_like(arrays[{first!r}], result)"
    along = ", ".join(
        f"{symbol.name!r}: "
        + ("symmetrised({})" if symbol.symmetric else "{}").format(f"direction[{name!r}]")
        for name, symbol in compiled.directions.items()
    )
    moves = {symbol.name: compiled.variables[name] for name, symbol in compiled.directions.items()}
    if compiled.hessian_blocks:
        blocks = f"as_blocks(dict(zip({list(compiled.hessian_blocks)!r}, result)))" if others else "result"
        hessian = [*_call(compiled, "hessian"), f"return {blocks}"]
    else:
        hessian = [f"return from_products(_products, arrays, VARIABLES){pick * 2}"]
    direction = "direction" if others else f"{{{first!r}: direction}}"
    products = [
        *_call(compiled, "hvp", f"{{**arrays, {along}}}", f"SHAPES | {moves!r}"),
        f"return {by_name}" if others else f"return {{{first!r}: {shaped}}}",
    ]
    return [
        _function(
            "value(**arrays)",
            "The objective.",
            [*_call(compiled, "value"), "return np.asarray(result).item()"],
        ),
        _function(
            "gradient(**arrays)",
            "The gradient, shaped like the variable.",
            [*_call(compiled, "gradient"), f"return {shaped}"],
        ),
        _function("hessian(**arrays)", "The Hessian, whose shape is the variable's twice over.", hessian),
        _function(
            "hvp(direction, /, **arrays)",
            "The Hessian times a direction.",
            [f"return _products({direction}, arrays){pick}"],
        ),
        _function(
            "_products(direction, arrays)",
            "The Hessian times a direction, for each variable by name.",
            products,
        ),
    ]


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _code_objects(constant) if isinstance(constant, CodeType) else ()


def _needed(code: CodeType) -> list[CodeType]:
    """It, and each function of the library that it calls, directly or not."""
    found = list(_code_objects(code))
    for each in found:
        called = (inspect.unwrap(_LIBRARY[name]).__code__ for name in each.co_names if name in _LIBRARY)
        found += [part for new in called if new not in found for part in _code_objects(new)]
    return found


def _library(used: set[str]) -> list[str]:
    return [inspect.getsource(value).rstrip() for name, value in _LIBRARY.items() if name in used]


def _with_shapes(name: str, program: Program) -> str:
    head, body = program.kernel.source(name).rstrip().split("\n", 1)
    shapes = [
        f"{key}: {' x '.join(map(str, dims))}" for key in program.keys if (dims := program.shapes.get(key))
    ]
    return "\n".join([head, *[_comment(", ".join(shapes))] * bool(shapes), body])


def functions_source(programs: Mapping[str, Program]) -> str:
    """Functions that check nothing, by name, with the imports and the library that they need to run."""
    functions = [_with_shapes(name, program) for name, program in programs.items()]
    needed = _needed(compile("\n".join(functions), "<generated>", "exec"))
    used = {name for code in needed for name in code.co_names}
    imports = [
        *["from typing import Any\n"] * bool(_library(used)),
        "import numpy as np",
        *[f"from scipy import {SPECIAL}"] * (SPECIAL in used),
    ]
    return "\n\n\n".join(["\n".join(imports), *functions, *_library(used)]) + "\n"


def module_source(compiled: Programs) -> str:
    """Users' names reach the code only as validated identifiers, in comments, and through `repr`."""
    names = ["value", "gradient", *["hessian"] * bool(compiled.hessian_blocks), "hvp"]
    programs = {name: compiled.program(name) for name in names}
    careful = [
        program.careful.kernel.source(f"_{name}_carefully").rstrip()
        for name, program in programs.items()
        if program.careful.operations != program.operations
    ]
    functions = [*(kernel_source(compiled, name, f"_{name}") for name in names), *_public(compiled), *careful]
    needed = _needed(compile("\n".join(functions), "<generated>", "exec"))
    used = {name for code in needed for name in code.co_names}
    library = _library(used)
    messages = "".join(
        f"    {key!r}: {entry!r},\n"
        for key, entry in topic("en", "arrays").items()
        if _is_raised(key, needed)
    )
    imports = [
        "from collections.abc import Callable, Collection",
        "from typing import Any\n\nimport numpy as np",
        *[f"from scipy import {SPECIAL}"] * (SPECIAL in used),
    ]
    head = [
        '"""An objective and its derivatives, generated by Derivant. Pass the arrays by name."""',
        "\n".join(imports),
        f"SHAPES = {programs['value'].shapes!r}\nVARIABLES = {compiled.variables!r}",
    ]
    return (
        "\n\n\n".join(["\n\n".join(head), *functions, *library, _REFUSAL, f"MESSAGES = {{\n{messages}}}"])
        + "\n"
    )


def _is_raised(key: str, codes: list[CodeType]) -> bool:
    constants = (constant for code in codes for constant in code.co_consts)
    return any(key in (each if isinstance(each, tuple) else (each,)) for each in constants)
