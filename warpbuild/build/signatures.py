"""A kernel as a Python function: its parameters, its results and its docstring."""

from __future__ import annotations

import json
import textwrap

from ..base.generator import WIDTH
from ..model.spec import Kernel

__all__ = ["docstring", "stub", "text_signature"]


def _parameters(kernel: Kernel, typed: bool) -> list[str]:
    words: list[str] = []
    after_default = False
    for argument in (*kernel.inputs, *kernel.outputs):
        if kernel.outputs and argument is kernel.outputs[0]:
            words.append("*")
        # Python cannot write a required parameter after one with a default.
        default = argument.python_default or ("..." if after_default else None)
        after_default = default is not None
        word = argument.name
        if typed:
            word += f": {argument.python_annotation}{' | None' if default == 'None' else ''}"
        words.append(word if default is None else f"{word}{' = ' if typed else '='}{default}")
    return words


def text_signature(kernel: Kernel) -> str:
    """The form that `inspect.signature` reads from the docstring of a C function."""
    return f"{kernel.name}({', '.join(['$module', '/', *_parameters(kernel, typed=False)])})"


def stub(kernel: Kernel) -> str:
    """Its definition in the package's .pyi file."""
    results = ["_Tensor | None" if tensor.optional else "_Tensor" for tensor in kernel.outputs]
    words = _parameters(kernel, typed=True)
    result = (*results, "None")[0]
    if len(results) > 1:
        result = _bracketed("_builtins.tuple[", results, "]", room=WIDTH - len(") -> :"))
    head = _bracketed(f"def {kernel.name}(", words, f") -> {result}:", room=WIDTH)
    lines = [json.dumps(line, ensure_ascii=False)[1:-1] for line in docstring(kernel).split("\n")]
    room = WIDTH - len('    """')
    pieces = (piece for line in lines for piece in _wrap(line, room) or [""])
    text = textwrap.indent('"""' + "\n".join(pieces) + '\n"""', "    ")
    return f"{head}\n{text}"


def _bracketed(opening: str, items: list[str], closing: str, room: int) -> str:
    if len(line := f"{opening}{', '.join(items)}{closing}") <= room:
        return line
    return "\n".join([opening, *(f"    {item}," for item in items), closing])


def _wrap(line: str, room: int) -> list[str]:
    return textwrap.wrap(line, room, break_long_words=False, break_on_hyphens=False)


def docstring(kernel: Kernel) -> str:
    arguments = [f"{a.name}: {a.declaration}" for a in (*kernel.inputs, *kernel.outputs)]
    return "\n\n".join(filter(None, (kernel.doc.replace("\0", " "), "\n".join(arguments))))
