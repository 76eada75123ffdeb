"""A kernel as a Python function: its parameters, its results and its docstring."""

from __future__ import annotations

import math

from .spec import Kernel, Scalar, Tensor

__all__ = ["default_of", "docstring", "text_signature", "typed_signature"]


def default_of(argument: Tensor | Scalar) -> str | None:
    """As a Python literal."""
    if isinstance(argument, Tensor):
        return "None" if argument.optional or argument.role == "out" else None
    value = argument.default
    if value is None or math.isfinite(value):
        return None if value is None else repr(value)
    return "..." if math.isnan(value) else f"{'-' * (value < 0)}1e999"


def _annotation(argument: Tensor | Scalar) -> str:
    return (
        "_Tensor"
        if isinstance(argument, Tensor)
        else f"_builtins.{argument.host_dtype.python_type}"
    )


def _parameters(kernel: Kernel, typed: bool) -> list[str]:
    words: list[str] = []
    after_default = False
    for argument in (*kernel.inputs, *kernel.outputs):
        if kernel.outputs and argument is kernel.outputs[0]:
            words.append("*")
        # Python cannot write a required parameter after one with a default.
        default = default_of(argument) or ("..." if after_default else None)
        after_default = default is not None
        word = argument.name
        if typed:
            word += f": {_annotation(argument)}{' | None' if default == 'None' else ''}"
        words.append(word if default is None else f"{word}{' = ' if typed else '='}{default}")
    return words


def text_signature(kernel: Kernel) -> str:
    """The form that `inspect.signature` reads from the docstring of a C function."""
    return f"{kernel.name}({', '.join(['$module', '/', *_parameters(kernel, typed=False)])})"


def typed_signature(kernel: Kernel) -> str:
    results = ["_Tensor | None" if tensor.optional else "_Tensor" for tensor in kernel.outputs]
    result = f"_builtins.tuple[{', '.join(results)}]" if len(results) > 1 else (*results, "None")[0]
    return f"{kernel.name}({', '.join(_parameters(kernel, typed=True))}) -> {result}"


def docstring(kernel: Kernel) -> str:
    arguments = [f"{a.name}: {a.declaration}" for a in (*kernel.inputs, *kernel.outputs)]
    return "\n\n".join(filter(None, (kernel.doc.replace("\0", " "), "\n".join(arguments))))
