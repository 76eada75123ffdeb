"""What a kernel's lists, words and tunables demand of its header as a whole."""

from __future__ import annotations

from ...base.errors import fail, unknown
from .. import limits
from ..expr import Needs
from .arguments import Word
from .types import Kernel

__all__ = ["check_lists", "check_tuned_macros", "check_words"]


def check_lists(kernel: Kernel) -> None:
    if not kernel.lists:
        return
    for tensor in kernel.tensors:
        if not tensor.is_input:
            cause = f"a kernel with lists allocates nothing, so '{tensor.name}' cannot be "
            remedy = "Declare it `inout`, and pass it in."
            raise fail(f"{cause}`{tensor.role}`", tensor.declaration, remedy)
    names = [*(one.name for one in kernel.arguments), *(axis.name for axis in kernel.choices)]
    for name in (*names, *kernel.dimensions):
        if name == "items":
            raise fail("in C, 'items' is the length of the lists", name, "Choose another name.")
    for case in kernel.cases:
        if name := case.steps[0].name:
            remedy = "Use `launch`, and make each step a kernel of its own."
            raise fail("a kernel with lists cannot have `steps`", name, remedy)
        if (
            len(kernel.lists) + len(kernel.dimensions) + len(case.lets)
            >= limits.ITEM_TABLE_WORDS - 1
        ):
            cause = "one item has more tensors, dimensions and `let` values than a launch can pass"
            raise fail(cause, kernel.lists[0].declaration, "Split the kernel.")


def check_tuned_macros(kernel: Kernel) -> None:
    """Headers are compiled once for all variants, so they would miss it, and use any default."""
    for case in kernel.cases if kernel.includes or kernel.sources else ():
        for name, value in case.defines.items():
            if value.needs & Needs.TUNING:
                cause = f"the macro '{name}' depends on a tunable, so no included file would see it"
                remedy = "Pass the value from the body, as in `run<{{ per_thread }}>(x)`."
                raise fail(cause, name, remedy)


def check_words(kernel: Kernel) -> None:
    for argument in kernel.arguments:
        if isinstance(argument, Word):
            words = kernel.word_choices[argument.name]
            if argument.default is not None and argument.default not in words:
                raise unknown("word", argument.default, words)
            if len({word.upper() for word in words}) < len(words):
                cause = f"two words of '{argument.name}' would have one name in C's enum"
                raise fail(cause, argument.declaration, "Let them differ in more than case.")
