"""The calls that a kernel's test file lists under `shapes`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..base.errors import fail, unknown
from ..model.expr import spell
from ..model.spec import Kernel, Scalar, Word
from ..testing.calls import Call, Purpose, default_values
from ..testing.hints import Hints, read_hints

__all__ = ["with_shapes"]


def with_shapes(
    kernels: Sequence[Kernel], are_named: bool = False
) -> list[tuple[Hints, list[Call]]]:
    """For each kernel that lists any. Those that the user has named all must."""
    hinted = [(kernel, read_hints(kernel)) for kernel in kernels]
    lacking = [(kernel, hints) for kernel, hints in hinted if not hints.shapes]
    if lacking and (are_named or len(lacking) == len(hinted)):
        kernel, hints = lacking[0]
        example = [dict.fromkeys(kernel.dimensions, 4096)]
        remedy = f"Add `shapes = {example}` to {hints.path.name}."
        raise fail(f"{kernel.name} lists no `shapes`", remedy=remedy)
    return [
        (hints, [_call(kernel, shape, hints) for shape in hints.shapes])
        for kernel, hints in hinted
        if hints.shapes
    ]


def _call(kernel: Kernel, shape: Mapping[str, object], hints: Hints) -> Call:
    at = hints.definition("shapes")
    axes = {axis.name: {spell(v): v for v in axis.values} for axis in kernel.choices}
    others = [one for one in kernel.inputs if isinstance(one, Scalar | Word)]
    optional = [tensor.name for tensor in kernel.tensors if tensor.optional]
    numbers = [*kernel.dimensions, *(one.name for one in others)]
    values = default_values(kernel)
    for name, value in shape.items():
        if name in axes and isinstance(value, str):
            if value not in axes[name]:
                raise unknown(f"value of {name}", value, list(axes[name]), at)
            values[name] = axes[name][value]
        elif name in numbers and isinstance(
            value, int if name in kernel.dimensions else int | float
        ):
            values[name] = value
        elif name not in (*axes, *numbers, *optional):
            raise unknown("dimension, scalar or axis", str(name), [*axes, *numbers, *optional], at)
        elif name not in optional or value is not None:
            remedy = "Give a size or scalar a number, a dtype its name, and an absent tensor None."
            raise fail(f"in `shapes`, '{name}' cannot be {value!r}", at, remedy)
    if missing := [name for name in numbers if name not in values]:
        raise fail(f"{dict(shape)} does not give '{missing[0]}'", at, "Add it to that shape.")
    absent = tuple(name for name in optional if name in shape)
    call = Call(kernel, values, absent=absent, purpose=Purpose.TIMING)
    if call.slots is None:
        raise fail(f"with {dict(shape)}, some tensor has no shape", at, "Correct the sizes.")
    return call
