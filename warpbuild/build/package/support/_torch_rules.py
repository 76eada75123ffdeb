"""What torch_ops.py is written in: the functions of shapes, on symbolic sizes, and registration."""

from __future__ import annotations

import ctypes
import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any

from ._dtypes import FRAMEWORK_NAMES
from ._torch_state import autograd_objection, is_at_least, torch

DTYPES = {short: getattr(torch, name, None) for short, name in FRAMEWORK_NAMES.items()}

product = math.prod
min = torch.sym_min
max = torch.sym_max


def single(value: float) -> float:
    return ctypes.c_float(float(value)).value


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b if b > 0 else -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


def log2(a: int) -> int:
    """By comparisons, so that a compiled graph is guarded on a range rather than on one size."""
    exponent = 0
    while a >= 2 << exponent:
        exponent += 1
    return exponent


def prev_pow2(a: int) -> int:
    return 1 << log2(a)


def next_pow2(a: int) -> int:
    return 1 if a <= 1 else 2 << log2(a - 1)


def register(
    library: Any, schema: str, run: Callable[..., object], fake: Callable[..., object]
) -> None:
    name = schema.partition("(")[0]
    parsed = torch._C.parse_schema(schema)
    # Compilers delete a call that returns and mutates nothing, unless it is said to have an effect.
    only_effects = not parsed.returns and not parsed.is_mutable

    # A compiled graph runs its kernels with grad mode off, and would lose the gradient silently.
    def checked_fake(*args: object, **kwargs: object) -> object:
        for argument, tensor in _tensors(parsed, args, kwargs):
            _check_autograd(name, argument, tensor)
        return fake(*args, **kwargs)

    # Without this tag, Inductor may hand over a tensor with other strides than the program's.
    tag = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    library.define(schema, "CONSERVATIVE" * only_effects, tags=(tag, torch.Tag.pt2_compliant_tag))
    library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{library.ns}::{name}", checked_fake, lib=library)
    packet = getattr(getattr(torch.ops, library.ns), parsed.name)
    operator = getattr(packet, parsed.overload_name or "default")
    _guard_transforms(library, name, operator)
    if only_effects:
        effects = importlib.import_module("torch._higher_order_ops.effects")
        effects._register_effectful_op(operator, effects._EffectType.ORDERED)
        torch.fx.node.has_side_effect(operator)
        torch.fx.node.has_side_effect(packet)


def _tensors(
    schema: Any, args: tuple[object, ...], kwargs: dict[str, object]
) -> Iterator[tuple[Any, Any]]:
    for index, argument in enumerate(schema.arguments):
        value = args[index] if index < len(args) else kwargs.get(argument.name)
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, torch.Tensor):
                yield argument, item


def _check_autograd(operator: str, argument: Any, tensor: Any) -> None:
    if objection := autograd_objection(tensor):
        raise ValueError(f"{operator}: '{argument.name}' {objection}")


def _guard_transforms(library: Any, name: str, operator: Any) -> None:
    """torch.func unwraps its tensors before a kernel sees them, and takes no formula for zero.

    The Autograd key is left free for the user's formula.
    """
    if is_at_least(2, 9):
        key = "FuncTorchDynamicLayerFrontMode"  # only calls under a transform pass through it
        proceed = torch.library.get_kernel(operator, key).call_boxed
    else:
        key = "ADInplaceOrView"

        def proceed(keys: Any, /, *args: object, **kwargs: object) -> object:
            return operator.redispatch(
                keys & torch._C._after_ADInplaceOrView_keyset, *args, **kwargs
            )

    def guard(keys: Any, /, *args: object, **kwargs: object) -> object:
        for argument, tensor in _tensors(operator._schema, args, kwargs):
            if torch._C._functorch.is_gradtrackingtensor(tensor):
                _check_autograd(name, argument, tensor)
                if argument.alias_info:  # the wrapper has a version of its own
                    torch.autograd.graph.increment_version(tensor)
        return proceed(keys, *args, **kwargs)

    library.impl(name, guard, key, with_keyset=True)


def register_out(library: Any, schema: str, kernel: Callable[..., object]) -> None:
    def run(*args: object, **kwargs: object) -> None:
        kernel(*args, **kwargs)

    register(library, schema, run, lambda *args, **kwargs: None)
