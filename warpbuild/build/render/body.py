"""Runs Jinja on a template's body, for one variant."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes

from ...base.errors import BuildError, Location, fail, suggest, unknown
from ...model.dtypes import DTYPES, DType
from ...model.expr import FUNCTIONS, ArithmeticFault, Value, device_number
from ...model.spec import Kernel
from ...model.spec.yaml_reader import read_text
from .budget import Budget, OverBudget, guard_growth
from .comparisons import DTypeName, Word, guard_comparisons, install_comparisons
from .lines import Line, add_marks, read_marks, without_false_tags
from .literals import TypedLiterals, keep_types

__all__ = ["Body"]


@dataclass(frozen=True)
class _Target:
    name: object
    vendor: object
    max_shared_bytes: object

    def __eq__(self, other: object) -> bool:
        remedy = "Compare target.name, or target.vendor."
        raise fail(f"`target` is no text, so it is never {other!r}", remedy=remedy)


class _Opening:
    """`{{ kernel }}` and `{{ kernel("step") }}`. Records the steps that the body opens."""

    def __init__(self, signatures: Mapping[str, str]) -> None:
        self._signatures = signatures
        self.opened: set[str] = set()

    def __call__(self, step: str = "") -> str:
        if step not in self._signatures:
            if not step:
                first = next(iter(self._signatures))
                raise fail("this kernel has `steps`", remedy=f'Write {{{{ kernel("{first}") }}}}.')
            if "" in self._signatures:
                raise fail("this kernel has no `steps`", remedy="Write {{ kernel }}.")
            raise unknown("step", str(step), list(self._signatures))
        self.opened.add(step)
        return self._signatures[step]

    def __str__(self) -> str:
        return self()


def _finalize(value: object) -> object:
    return device_number(value) if isinstance(value, int | float) else value


def _sizeof(dtype: object) -> int:
    if not isinstance(dtype, str) or dtype not in DTYPES:
        raise fail(
            f"'{dtype}' is not a dtype", remedy="For a C++ type, write sizeof outside {{ }}."
        )
    return DTYPES[dtype].size


class _Loader(jinja2.BaseLoader):
    """Finds what a template imports or includes, and marks the lines of each file."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.files = [kernel.path]
        self.looked_for: set[Path] = set()
        self.header_names = {"warp_size", "target", "case"}
        for case in kernel.cases:
            self.header_names |= {axis.name for axis in case.axes}
            self.header_names |= {constant.name for constant in case.constants}

    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, Any] | None = None,
    ) -> jinja2.Template:
        path, source = self.kernel.path, self.kernel.body
        if name != path.name:
            candidates = [Path(os.path.normpath(d / name)) for d in self.kernel.include_dirs]
            self.looked_for.update(candidates)
            if not (found := next(filter(Path.is_file, candidates), None)):
                raise jinja2.TemplateNotFound(name, f"cannot find '{name}' beside the template")
            path, source = found, read_text(found)
            self.files.append(path)
        if "\0" in source:
            at = Location(path, source.count("\n", 0, source.index("\0")) + 1)
            raise fail("the template holds a NUL byte", at, "Remove it.")
        tree = environment.parse(without_false_tags(source), name, str(path))
        _refuse_swallowed_braces(tree, path)
        guard_comparisons(tree, self.header_names, is_shared=path != self.kernel.path)
        keep_types(tree)
        guard_growth(tree)
        add_marks(tree, self.files.index(path))
        tree.set_environment(environment)
        code = environment.compile(tree, name, str(path))
        return jinja2.Template.from_code(environment, code, globals or {})


def _refuse_swallowed_braces(tree: nodes.Template, path: Path) -> None:
    def is_literal(node: nodes.Node) -> bool:
        if isinstance(node, nodes.Neg | nodes.Pos):
            return is_literal(node.node)
        return isinstance(node, nodes.Const | nodes.Tuple | nodes.Dict)

    for output in tree.find_all(nodes.Output):
        for node in filter(is_literal, output.nodes):
            raise fail(
                "this {{ }} holds only a literal, so Jinja would drop the braces",
                Location(path, node.lineno),
                "For C++ braces, put a space between them: { {1} }.",
            )


def _syntax_remedy(message: str, line: str) -> str:
    if "end of comment" in message:
        return "Jinja reads {# as a comment. If it is C++, put a space between them: { #."
    if re.match(r"unexpected (char )?'[<>&]'", message):
        return "Jinja has no <<, >> or &. Compute it under `constants`, or outside the {{ }}."
    if "{{" in line and "{%" not in line and not message.startswith("No "):  # as in "No filter"
        return "If these are C++ braces, put a space between them: { {."
    return ""


class Body:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._loader = _Loader(kernel)
        self._environment = jinja2.Environment(
            loader=self._loader,
            undefined=jinja2.StrictUndefined,
            finalize=_finalize,
            auto_reload=False,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", TypedLiterals],
        )
        functions: dict[str, Callable[..., int]] = {**FUNCTIONS, "sizeof": _sizeof}
        self._environment.globals |= functions | {name: DTypeName(name) for name in DTYPES}
        self.budget = Budget()
        self.budget.install(self._environment)
        install_comparisons(self._environment)

    @property
    def files(self) -> list[Path]:
        """The template, then each file that it has loaded so far. Lines index this list."""
        return self._loader.files

    @property
    def looked_for(self) -> set[Path]:
        """Each place where it has sought a file so far, found or not."""
        return self._loader.looked_for

    def render(self, values: Mapping[str, Value], signatures: Mapping[str, str]) -> list[Line]:
        """`signatures` gives the text that opens each step."""
        opening = _Opening(signatures)
        context = {name: self._for_jinja(name, value) for name, value in values.items()}
        context["target"] = _Target(
            *(context.pop(f"target.{key}") for key in _Target.__annotations__)
        )
        context["kernel"] = opening
        try:
            template = self._environment.get_template(self._kernel.path.name)
            rendered = self.budget.collect(template.generate(context))
        except Exception as error:  # a template is code, and can raise anything
            raise self._explain(error, context) from None
        for step in signatures:
            if step not in opening.opened:
                call = f'kernel("{step}")' if step else "kernel"
                at = step or Location(self._kernel.path, self._first_line())
                remedy = f"Start the kernel's code with `{{{{ {call} }}}} {{`."
                raise fail(f"the body has no {{{{ {call} }}}}", at, remedy)
        return list(read_marks(rendered))

    def _for_jinja(self, name: str, value: Value) -> object:
        if isinstance(value, DType):
            return DTypeName(value.name)
        return Word(value, self._kernel.words[name]) if isinstance(value, str) else value

    def _first_line(self) -> int:
        body = self._kernel.body
        return body[: len(body) - len(body.lstrip())].count("\n") + 1

    def _explain(self, error: Exception, context: Mapping[str, object]) -> BuildError:
        if isinstance(error, jinja2.TemplateSyntaxError):
            at = Location(Path(error.filename or self._kernel.path), error.lineno)
            remedy = _syntax_remedy(error.message or "", at.source_line())
            return fail(f"invalid Jinja: {error.message}", at, remedy)
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if Path(frame.filename) in self.files]
        at = (
            Location(Path(ours[-1].filename), ours[-1].lineno or 0)
            if ours
            else Location(self.files[0])
        )
        if isinstance(error, RecursionError | SyntaxError):  # Python limits nested blocks too
            return fail("the template nests too deeply", at, "Flatten it, or end the recursion.")
        if isinstance(error, OverBudget):
            self.budget.exceeded = True
        if isinstance(error, BuildError):
            problem = error.problems[0]
            return fail(problem.cause, problem.at or at, problem.remedy)
        if isinstance(error, jinja2.UndefinedError):
            if match := re.fullmatch(r"'(\w+)' is undefined", str(error)):
                return fail(f"unknown name '{match[1]}'", at, self._remedy(match[1], context))
            if match := re.search(r"_Target object' has no attribute '(\w+)'", str(error)):
                return unknown("attribute of target", match[1], list(_Target.__annotations__), at)
        cause = f"the expression {error}" if isinstance(error, ArithmeticFault) else str(error)
        return fail(cause or type(error).__name__, at)

    def _remedy(self, name: str, context: Mapping[str, object]) -> str:
        kernel = self._kernel
        lets = [let for case in kernel.cases for let in case.lets]
        if name in (*(argument.name for argument in kernel.arguments), *kernel.dimensions, *lets):
            return "It is known only in a call. C++ sees it: write it without {{ }}."
        if name in context:
            return "An imported file sees it only if it is imported `with context`."
        known = [*context, *self._environment.globals]
        return suggest(name, known) or f"Jinja sees: {', '.join(context)}."
